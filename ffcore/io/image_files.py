"""Image files, in and out."""

import os
from pathlib import Path

import numpy as np
import pyvips
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.io.paths import PathLike, atomic

FORMATS = "JPEG, PNG, TIFF, WebP, AVIF or GIF"

pyvips.cache_set_max(0)  # its cache of operations would keep recent files open and in memory


def read_image(path: PathLike) -> np.ndarray:
    """Read an image upright and in sRGB, keeping its integer depth and its alpha.

    Returns:
        `(H, W)`, `(H, W, 3)` or `(H, W, 4)`; uint8, uint16, or float32 for a float TIFF.
    """
    try:
        source = pyvips.Source.new_from_file(os.fsencode(Path(path).resolve(strict=True)))
        image = pyvips.Image.new_from_source(source, "", fail_on="truncated")
        images.check_size(image.height, image.width, str(path))
        image = _in_srgb(image.autorot())
        array = image.numpy()
    except pyvips.Error as error:
        cause = error.detail.strip().partition("\n")[0]
        raise ValueError(f"cannot read {path} as {FORMATS}: {cause}") from error
    return images.as_image(array.reshape(image.height, image.width, *array.shape[2:]), str(path))


def _in_srgb(image: pyvips.Image) -> pyvips.Image:
    deep = image.format == "ushort"
    if image.bands == 1 or not (deep or image.format == "uchar"):
        return image
    if image.get_typeof("icc-profile-data") and image.bands >= 3:
        return image.icc_transform("srgb", embedded=True, depth=16 if deep else 8)
    if image.interpretation == "cmyk":  # with no profile, inks are ideal, as in browsers and Pillow
        white = 65535 if deep else 255
        colours = ((white - image[:3]) * (white - image[3]) / white).rint().cast(image.format)
        return colours.bandjoin(image[4]) if image.bands > 4 else colours
    return image.colourspace("rgb16" if deep else "srgb")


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
