"""Finding a drawing's shape anywhere in a photo."""
