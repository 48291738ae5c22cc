"""Image files, in and out."""

from pathlib import Path

import cv2
import numpy as np
import pyvips
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.storage import PathLike, atomic


def read_image(path: PathLike) -> np.ndarray:
    """Read an image upright and in sRGB, keeping its integer depth and its alpha.

    Returns:
        `(H, W)`, `(H, W, 3)` or `(H, W, 4)`; uint8, uint16, or float32 for a float TIFF.
    """
    content = Path(path).read_bytes()
    try:
        image = pyvips.Image.new_from_buffer(content, "", fail_on="truncated")
        images.check_size(image.height, image.width, str(path))
        image = image.autorot()
        deep = image.format == "ushort"
        if image.format in ("uchar", "ushort"):
            if image.get_typeof("icc-profile-data") and image.bands >= 3:
                image = image.icc_transform("srgb", embedded=True, depth=16 if deep else 8)
            elif image.bands > 1:
                image = image.colourspace("rgb16" if deep else "srgb")
        array = image.numpy()
    except pyvips.Error as error:
        raise ValueError(f"cannot read {path} as an image: {error.detail.strip()}") from error
    return images.as_image(array.reshape(image.height, image.width, *array.shape[2:]), str(path))


def write_image(path: PathLike, image: ArrayLike) -> None:
    """Write an image in the format that the suffix names.

    PNG and TIFF keep 16 bits, and store floats as 16 bits. Other formats take 8.
    """
    array, suffix = images.as_image(image), Path(path).suffix.lower()
    deep = array.dtype != np.uint8 and suffix in (".png", ".tif", ".tiff")
    if array.dtype != np.uint8:
        array = images.from_unit(images.to_unit(array), np.uint16 if deep else np.uint8)
    grey, coloured = ("grey16", "rgb16") if deep else ("b-w", "srgb")
    space = grey if array.ndim == 2 else coloured
    options = {"Q": 95} if suffix in (".jpg", ".jpeg", ".webp") else {}
    try:
        picture = pyvips.Image.new_from_array(array, interpretation=space)
        content = picture.write_to_buffer(suffix, **options)
    except pyvips.Error as error:
        raise ValueError(f"cannot write {path}: {error.detail.strip() or error.message}") from error
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def read_drawing(path: PathLike) -> np.ndarray:
    """Read a drawing as a bool `(H, W)` array that is True on the ink, whatever its colour.

    The paper is whatever most of the picture's edge shows, be it light, dark or transparent.
    """
    image = images.to_unit(read_image(path))
    layers = images.rgb(image)
    if (opacity := images.alpha(image)) is not None:
        layers = np.dstack([layers * opacity[..., None], opacity])
    edge = np.concatenate([layers[0], layers[-1], layers[:, 0], layers[:, -1]])
    contrast = np.abs(layers - np.median(edge, axis=0)).max(axis=2)
    if contrast.max() < 0.1:
        raise ValueError(f"the drawing {path} is empty: it has no lines")
    level = cv2.threshold(images.from_unit(contrast), 0, 1, cv2.THRESH_OTSU)[0] / 255
    return contrast > max(level + 0.002, contrast.max() / 4)
