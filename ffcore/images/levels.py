"""Pixel values of any type, to and from floats in 0..1."""

import numpy as np
from numpy.typing import DTypeLike


def white_level(dtype: DTypeLike) -> int:
    """The value that stands for white.

    Args:
        dtype: the type of the pixels.

    Returns:
        An unsigned type's largest value, or else 1.
    """
    return 256 ** np.dtype(dtype).itemsize - 1 if np.dtype(dtype).kind == "u" else 1


def to_unit(values: np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Pixel values as floats in 0..1.

    Args:
        values: of any shape.
        dtype: the float type wanted.

    Returns:
        A new array of the same shape.
    """
    return np.divide(values, white_level(values.dtype), dtype=dtype)


def from_unit(values: np.ndarray, dtype: DTypeLike = np.uint8) -> np.ndarray:
    """Floats, clipped to 0..1, as pixel values.

    Args:
        values: of any shape.
        dtype: the type wanted.

    Returns:
        A new array of the same shape.
    """
    scaled = np.clip(values, 0, 1) * white_level(dtype)
    return (np.rint(scaled) if np.dtype(dtype).kind == "u" else scaled).astype(dtype)


def to_full_range(values: np.ndarray, bits: int) -> np.ndarray:
    """Stretch integers of any depth, such as 4 or 12 bits, so that white fills their type.

    Args:
        values: of any shape, in 0 to `2**bits - 1`.
        bits: their depth, 1 to 16.

    Returns:
        uint8 for up to 8 bits, or else uint16.
    """
    if bits in (8, 16):
        return values
    table = from_unit(np.linspace(0, 1, 2**bits), np.uint8 if bits < 8 else np.uint16)
    return table[values.astype(table.dtype, copy=False)]
