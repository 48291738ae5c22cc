"""The array conventions for images, checked in one place."""

import struct
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from PIL import Image

from ffcore.images.levels import from_unit, to_unit, white_level

MAX_PIXELS = 500_000_000
_FLOAT_SLACK = 0.25  # resampling and sharpening overshoot 0..1 a little
# `shrink` turns an image of up to this many pixels into floats whole, and a larger one in bands.
_WHOLE_PIXELS, _BAND_PIXELS = 2**22, 2**18


def check_size(height: int, width: int, name: str) -> None:
    """Refuse an image that is empty or past the pixel limit.

    Args:
        height: in pixels.
        width: in pixels.
        name: what the error calls the image.
    """
    if not 0 < height * width <= MAX_PIXELS:
        raise ValueError(f"{name} is {width} x {height}; it must have 1 to {MAX_PIXELS:,} pixels")


def as_array(image: ArrayLike, name: str = "image") -> np.ndarray:
    """An image as an array of a valid shape and type, without checking its values.

    Args:
        image: an array or a Pillow image. The latter is turned upright and converted to sRGB, as
            its file would be. The masked pixels of a masked array become transparent.
        name: what errors call it.

    Returns:
        `(H, W)`, `(H, W, 3)` or `(H, W, 4)`; uint8, uint16 or float.
    """
    array = _from_pillow(image, name) if isinstance(image, Image.Image) else np.asarray(image)
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        channels_first = array.ndim == 3 and array.shape[0] in (1, 3, 4)
        raise ValueError(
            f"{name} must be (H, W), (H, W, 3) or (H, W, 4), not {array.shape}"
            + ("; it looks channels-first, so move that axis last" if channels_first else "")
        )
    check_size(array.shape[0], array.shape[1], name)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype not in (np.uint8, np.uint16) and array.dtype.kind != "f":
        raise ValueError(f"{name} must be uint8, uint16 or float, not {array.dtype}")
    hidden = masked_pixels(image)
    return array if hidden is None else _transparent_where(hidden, array)


def masked_pixels(image: ArrayLike) -> np.ndarray | None:
    """Where any channel of a masked array is masked.

    Args:
        image: an image in any form.

    Returns:
        A bool `(H, W)` array, or None if no pixel is masked.
    """
    if not (isinstance(image, np.ma.MaskedArray) and np.ma.is_masked(image)):
        return None
    return np.asarray(np.atleast_3d(image.mask).any(axis=2))


def _from_pillow(picture: Image.Image, name: str) -> np.ndarray:
    from ffcore.images.stored import from_pillow  # arrays need no colour management

    name = str(getattr(picture, "filename", "") or name)
    check_size(picture.height, picture.width, name)
    try:
        return from_pillow(picture)
    except (OSError, ValueError, struct.error) as error:
        raise ValueError(f"cannot read {name}: {error}") from error


def _transparent_where(hidden: np.ndarray, image: np.ndarray) -> np.ndarray:
    """An RGBA copy in which the hidden pixels are transparent black."""
    result = np.full((*image.shape[:2], 4), white_level(image.dtype), image.dtype)
    result[..., : 3 if alpha(image) is None else 4] = np.atleast_3d(image)
    result[hidden] = 0
    return result


def check_values(values: np.ndarray, name: str) -> None:
    """Refuse floats that are not finite or plainly do not span 0..1.

    Args:
        values: pixel values of any shape and type.
        name: what the error calls them.
    """
    if values.dtype.kind != "f":
        return
    low, high = values.min(), values.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError(f"{name} holds NaN or infinity")
    if low < -_FLOAT_SLACK or high > 1 + _FLOAT_SLACK:
        raise ValueError(
            f"{name} is float, so it must span 0..1, not {low:.4g}..{high:.4g}; "
            "divide values in 0..255 by 255"
        )


def as_image(image: ArrayLike, name: str = "image") -> np.ndarray:
    """An image as an array, with its shape, type and values checked.

    Args:
        image: anything that `as_array` takes.
        name: what errors call it.

    Returns:
        `(H, W)`, `(H, W, 3)` or `(H, W, 4)`; uint8, uint16, or floats in about 0..1.
    """
    array = as_array(image, name)
    check_values(array, name)
    return array


def check_aligned(first: np.ndarray, second: np.ndarray) -> None:
    """Refuse two images that cannot correspond pixel by pixel.

    Args:
        first: `(H, W, ...)`.
        second: likewise.
    """
    if first.shape[:2] != second.shape[:2]:
        sizes = " and ".join(f"{a.shape[1]} x {a.shape[0]}" for a in (first, second))
        raise ValueError(f"the images are {sizes}; they must be aligned, and so of the same size")


def rgb(image: np.ndarray) -> np.ndarray:
    """An `(H, W, 3)` view: grey is repeated and alpha is dropped.

    Args:
        image: grey, RGB or RGBA.

    Returns:
        The view, which may be read-only.
    """
    if image.ndim == 2:
        return np.broadcast_to(image[..., None], (*image.shape, 3))
    return image[..., :3]


def colour_copy(image: np.ndarray) -> np.ndarray:
    """A new array in which grey is repeated and alpha is kept.

    Args:
        image: grey, RGB or RGBA.

    Returns:
        `(H, W, 3)` or `(H, W, 4)`.
    """
    return np.array(rgb(image) if image.ndim == 2 else image, order="C")


def alpha(image: np.ndarray) -> np.ndarray | None:
    """The alpha channel, if there is one.

    Args:
        image: grey, RGB or RGBA.

    Returns:
        An `(H, W)` view, or None.
    """
    return image[..., 3] if image.ndim == 3 and image.shape[2] == 4 else None


def flatten(image: np.ndarray, background: float = 0.5) -> np.ndarray:
    """The image without alpha: laid on grey, so that hidden colours cannot be seen.

    Args:
        image: grey, RGB or RGBA.
        background: the level of that grey, 0..1.

    Returns:
        `(H, W)` or `(H, W, 3)`, of the same type.
    """
    if alpha(image) is None:
        return image
    unit = to_unit(image)
    return from_unit(background + (unit[..., :3] - background) * unit[..., 3:], image.dtype)


def resample(function: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    """Resize, blur or warp an image by `function`, with each colour weighted by its opacity.

    Args:
        function: a linear filter, from image to image.
        image: grey, RGB or RGBA.

    Returns:
        The filtered image, of the same type.
    """
    if alpha(image) is None:
        return function(image)
    return _unweighted(function(_weighted(image)), image.dtype)


def _weighted(image: np.ndarray) -> np.ndarray:
    """A float32 copy in 0..1, in which any alpha is multiplied into the colours."""
    unit = to_unit(image)
    if alpha(unit) is not None:
        unit[..., :3] *= unit[..., 3:]
    return unit


def _unweighted(unit: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Undo `_weighted`, in place as far as the type allows."""
    if alpha(unit) is None:
        return unit
    unit[..., :3] /= np.maximum(unit[..., 3:], 1e-9)
    return from_unit(unit, dtype)


def visible(
    first: np.ndarray, second: np.ndarray, mask: ArrayLike | None = None
) -> np.ndarray | None:
    """Where `mask` holds and both images are at least half opaque; None if that is everywhere.

    Args:
        first: grey, RGB or RGBA.
        second: likewise, and of the same size.
        mask: `(H, W)`, True where a pixel may count.

    Returns:
        A bool `(H, W)` array, or None.
    """
    known = None if mask is None else np.asarray(np.ma.filled(mask, False), dtype=bool)
    if known is not None and known.shape != first.shape[:2]:
        raise ValueError(f"mask must be {first.shape[:2]}, like the images, not {known.shape}")
    for image in (first, second):
        if (opacity := alpha(image)) is not None:
            opaque = opacity >= white_level(image.dtype) / 2
            known = opaque if known is None else known & opaque
    return known


def grey8(image: np.ndarray) -> np.ndarray:
    """Luma as a contiguous uint8 array.

    Args:
        image: grey, RGB or RGBA.

    Returns:
        `(H, W)`.
    """
    image = flatten(image)
    if image.dtype != np.uint8:
        image = from_unit(to_unit(image))
    image = np.ascontiguousarray(image)
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def shrink(image: np.ndarray, longest: float) -> np.ndarray:
    """The image, averaged down if need be so that its longer side is at most `longest`.

    Args:
        image: grey, RGB or RGBA.
        longest: in pixels.

    Returns:
        The image itself if it is small enough, or else a smaller one. Floats are then float32.
    """
    height, width = image.shape[:2]
    factor = longest / max(height, width)
    if factor >= 1:
        return image
    new_height, new_width = max(1, round(height * factor)), max(1, round(width * factor))

    def averaged(array: np.ndarray, n_rows: int) -> np.ndarray:
        return cv2.resize(array, (new_width, n_rows), interpolation=cv2.INTER_AREA)

    dtype = np.dtype(np.float32) if image.dtype.kind == "f" else image.dtype
    if alpha(image) is None and image.dtype == dtype:
        return averaged(image, new_height)
    if height * width <= _WHOLE_PIXELS:
        return _unweighted(averaged(_weighted(image), new_height), dtype)
    # A float copy of it all would take up to 16 bytes a pixel, so narrow it a band at a time.
    narrow = np.empty((height, new_width, *image.shape[2:]), np.float32)
    band_rows = max(1, _BAND_PIXELS // width)
    for top in range(0, height, band_rows):
        band = image[top : top + band_rows]
        narrow[top : top + band_rows] = averaged(_weighted(band), len(band))
    return _unweighted(averaged(narrow, new_height), dtype)
