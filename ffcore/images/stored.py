"""From pixels as a file or Pillow holds them to the picture that a viewer shows."""

import os
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from ffcore.images import png, profiles
from ffcore.images.levels import from_unit, to_unit, white_level

_PLAIN_MODES = "L", "LA", "RGB", "RGBA", "CMYK", "F"  # Pillow's, whose values we take as they are


def shown(
    pixels: np.ndarray,
    profile: bytes | None = None,
    orientation: int = 1,
    *,
    inks: bool = False,
    premultiplied: bool = False,
) -> np.ndarray:
    """Apply what an image's metadata says of its pixels.

    Args:
        pixels: `(H, W)` or `(H, W, channels)`: grey, RGB or CMYK, and then alpha if there is any.
        profile: their ICC profile, or None for sRGB.
        orientation: the EXIF orientation, 1 to 8.
        inks: whether they are CMYK.
        premultiplied: whether the colours have been multiplied by alpha.

    Returns:
        `(H, W)`, `(H, W, 3)` or `(H, W, 4)`: upright, in sRGB, and of the same type.
    """
    layers = np.atleast_3d(pixels)
    n_colours = 4 if inks else 3 if layers.shape[2] >= 3 else 1
    stored, opacity = layers[..., :n_colours], layers[..., n_colours:]
    colours = stored
    if premultiplied and opacity.size:
        divisor = np.where(opacity > 0, to_unit(opacity), 1)
        colours = from_unit(to_unit(stored) / divisor, stored.dtype)
    colours = profiles.to_srgb(colours, profile)
    if not opacity.size:
        image = colours[..., 0] if n_colours == 1 else colours
    elif colours is stored and n_colours == 3:
        image = layers
    else:
        image = np.dstack([np.broadcast_to(colours, (*layers.shape[:2], 3)), opacity])
    return np.require(upright(image, orientation), requirements=["C", "W"])


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Turn and mirror stored pixels.

    Args:
        pixels: `(H, W, ...)`.
        orientation: the EXIF orientation, 1 to 8. Any other value means upright, as in viewers.

    Returns:
        A view of them.
    """
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def orientation_in(exif: bytes | None) -> int:
    """Find which way up an image is.

    Args:
        exif: its EXIF block, if it has one.

    Returns:
        The EXIF orientation. It is 1, for upright, if the block has none that can be read.
    """
    tags = Image.Exif()
    with suppress(SyntaxError, struct.error):
        tags.load(exif or b"")
    return tags.get(ExifTags.Base.Orientation, 1)


def from_pillow(picture: Image.Image) -> np.ndarray:
    """A Pillow image as its file would be read. The image itself is left as it is.

    Args:
        picture: in any mode.

    Returns:
        `(H, W)`, `(H, W, 3)` or `(H, W, 4)`: upright, and in sRGB.
    """
    picture.load()  # now Pillow finds a PNG's late metadata, and itself turns a TIFF
    orientation = orientation_in(picture.info.get("exif"))
    if picture.mode == "LAB":
        return shown(profiles.lab_to_srgb(np.asarray(picture), 255), None, orientation)
    return shown(
        _pixels_of(picture), _profile_of(picture), orientation, inks=picture.mode == "CMYK"
    )


def _profile_of(picture: Image.Image) -> bytes | None:
    """Pillow drops the colour codes of PNG and AVIF, so those are sought in the image's file."""
    path = Path(os.fsdecode(getattr(picture, "filename", "")))
    if picture.format not in ("PNG", "AVIF") or "icc_profile" in picture.info or not path.is_file():
        return profiles.stated_in(picture.info)
    if picture.format == "PNG":
        return png.profile_in(png.chunks_in(path.read_bytes()))
    import pi_heif

    return profiles.stated_in(pi_heif.open_heif(path).info)


def _pixels_of(picture: Image.Image) -> np.ndarray:
    """Grey, RGB or CMYK values, with any transparency as a last channel."""
    if picture.mode.startswith("I"):  # Pillow holds 16-bit grey in several integer modes
        values = np.asarray(picture)
        if values.min() < 0 or values.max() > white_level(np.uint16):
            raise ValueError("it holds integers beyond 0..65535")
        grey = values.astype(np.uint16)
        if "transparency" not in picture.info:
            return grey
        return np.dstack([grey, from_unit(grey != picture.info["transparency"], np.uint16)])
    if picture.mode in _PLAIN_MODES and "transparency" not in picture.info:
        return np.asarray(picture)
    mode = "L" if picture.mode in ("1", "L", "La") else "RGB"
    return np.asarray(picture.convert(mode + "A" if picture.has_transparency_data else mode))
