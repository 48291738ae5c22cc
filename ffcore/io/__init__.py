"""Files in and out: images, video, drawings and saved models, and where they are kept."""
