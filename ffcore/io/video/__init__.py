"""Video files and folders of frames, read and written one frame at a time."""

from ffcore.io.video.folders import FrameFolder
from ffcore.io.video.grading import map_video
from ffcore.io.video.reading import Video, read_video

__all__ = ["FrameFolder", "Video", "map_video", "read_video"]
