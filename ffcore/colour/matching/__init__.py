"""Finding the one colour flow that turns an image into another."""
