"""The array conventions for images, checked in one place."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

MAX_PIXELS = 500_000_000
_FLOAT_SLACK = 0.25  # resampling and sharpening overshoot 0..1 a little


def check_size(height: int, width: int, name: str) -> None:
    """Refuse an image that is empty or past the pixel limit."""
    if not 0 < height * width <= MAX_PIXELS:
        raise ValueError(f"{name} is {width} x {height}; it must have 1 to {MAX_PIXELS:,} pixels")


def as_array(image: ArrayLike, name: str = "image") -> np.ndarray:
    """An image as an array of a valid shape and type, without reading its values."""
    if getattr(image, "mode", "L") not in ("L", "RGB", "RGBA", "F", "I;16", "I;16B"):
        # A Pillow image whose raw values are not RGB: a palette, CMYK and the like.
        mode = "RGBA" if image.has_transparency_data else "RGB"  # type: ignore[union-attr]
        image = image.convert(mode)  # type: ignore[union-attr]
    array = np.asarray(image)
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
    return array


def check_values(values: np.ndarray, name: str) -> None:
    """Refuse floats that are not finite or plainly do not span 0..1."""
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
    """An image as an array, with its shape, type and values checked."""
    array = as_array(image, name)
    check_values(array, name)
    return array


def check_aligned(first: np.ndarray, second: np.ndarray) -> None:
    """Refuse two images that cannot correspond pixel by pixel."""
    if first.shape[:2] != second.shape[:2]:
        sizes = " and ".join(f"{a.shape[1]} x {a.shape[0]}" for a in (first, second))
        raise ValueError(f"the images are {sizes}; they must be aligned, and so of the same size")


def white_level(dtype: DTypeLike) -> int:
    """The value that stands for white."""
    return 256 ** np.dtype(dtype).itemsize - 1 if np.dtype(dtype).kind == "u" else 1


def to_unit(values: np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Pixel values as floats in 0..1."""
    return np.divide(values, white_level(values.dtype), dtype=dtype)


def from_unit(values: np.ndarray, dtype: DTypeLike = np.uint8) -> np.ndarray:
    """Floats, clipped to 0..1, as pixel values of the given type."""
    scaled = np.clip(values, 0, 1) * white_level(dtype)
    return (np.rint(scaled) if np.dtype(dtype).kind == "u" else scaled).astype(dtype)


def rgb(image: np.ndarray) -> np.ndarray:
    """An `(H, W, 3)` view: grey is repeated and alpha is dropped."""
    if image.ndim == 2:
        return np.broadcast_to(image[..., None], (*image.shape, 3))
    return image[..., :3]


def colour_copy(image: np.ndarray) -> np.ndarray:
    """A new array in which grey is repeated and alpha is kept."""
    return np.array(rgb(image) if image.ndim == 2 else image, order="C")


def alpha(image: np.ndarray) -> np.ndarray | None:
    """The alpha channel, if there is one."""
    return image[..., 3] if image.ndim == 3 and image.shape[2] == 4 else None


def flatten(image: np.ndarray) -> np.ndarray:
    """The image without alpha: laid on mid-grey, so that hidden colours cannot be seen."""
    if alpha(image) is None:
        return image
    unit = to_unit(image)
    return from_unit(0.5 + (unit[..., :3] - 0.5) * unit[..., 3:], image.dtype)


def resample(function: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    """Resize, blur or warp an image by `function`, with each colour weighted by its opacity."""
    if alpha(image) is None:
        return function(image)
    unit = to_unit(image)
    unit[..., :3] *= unit[..., 3:]
    mixed = function(unit)
    mixed[..., :3] /= np.maximum(mixed[..., 3:], 1e-9)
    return from_unit(mixed, image.dtype)


def visible(
    first: np.ndarray, second: np.ndarray, mask: ArrayLike | None = None
) -> np.ndarray | None:
    """Where `mask` holds and both images are at least half opaque; None if that is everywhere."""
    known = None if mask is None else np.asarray(mask).astype(bool, copy=False)
    if known is not None and known.shape != first.shape[:2]:
        raise ValueError(f"mask must be {first.shape[:2]}, like the images, not {known.shape}")
    for image in (first, second):
        if (opacity := alpha(image)) is not None:
            opaque = opacity >= white_level(image.dtype) / 2
            known = opaque if known is None else known & opaque
    return known


def grey8(image: np.ndarray) -> np.ndarray:
    """Luma as a contiguous uint8 array."""
    image = flatten(image)
    if image.dtype != np.uint8:
        image = from_unit(to_unit(image))
    image = np.ascontiguousarray(image)
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def shrink(image: np.ndarray, longest: float) -> np.ndarray:
    """The image, averaged down if need be so that its longer side is at most `longest`."""
    factor = longest / max(image.shape[:2])
    if factor >= 1:
        return image
    size = [max(1, round(side * factor)) for side in image.shape[1::-1]]
    if image.dtype.kind == "f":
        image = image.astype(np.float32, copy=False)
    return resample(lambda array: cv2.resize(array, size, interpolation=cv2.INTER_AREA), image)
