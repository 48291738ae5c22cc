"""Small PNGs of figures that hold photos, with every pixel within a few levels of the truth.

A palette of 256 colours shifts hues and speckles smooth areas, and colour is what these figures
are about. So they stay in full colour. PNG stores each value as its difference from a prediction,
and those differences are rounded here to a few sizes, which pack well. Any viewer reads the result.
"""

import imagecodecs
import numpy as np

_WHITE = 255
_EFFORT = 7  # zlib's level; 9 saves 3% more, and takes five times as long


def encode(pixels: np.ndarray, tolerance: int = 0) -> bytes:
    """Pack a picture as a PNG that holds nothing but its pixels.

    Args:
        pixels: `(H, W, 3)` uint8.
        tolerance: the most that a value may change, in levels of 255. More gives a smaller file.
            Pure white never changes.

    Returns:
        The file's content.
    """
    if tolerance == 0:
        return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))
    rounded = _round_differences(pixels, tolerance)
    return bytes(imagecodecs.png_encode(rounded, level=_EFFORT, filter=imagecodecs.PNG.FILTER.AVG))


def _round_differences(pixels: np.ndarray, tolerance: int) -> np.ndarray:
    """Move each value to a whole number of steps from the mean of those left of it and above it."""
    height, width = pixels.shape[:2]
    step = 2 * tolerance + 1
    padded = np.pad(pixels, ((1, 0), (1, 0), (0, 0))).astype(np.int16)  # PNG's border is black
    values = padded.reshape(-1, 3)
    is_paper = (values == _WHITE).all(axis=1, keepdims=True)
    # A pixel needs its two neighbours' rounded values, so one diagonal can be done at a time.
    for diagonal in range(2, height + width + 1):
        rows = np.arange(max(1, diagonal - width), min(height, diagonal - 1) + 1)
        here = rows * (width + 1) + (diagonal - rows)
        left, above = values.take(here - 1, axis=0), values.take(here - (width + 1), axis=0)
        predicted = (left + above) // 2
        exact = values.take(here, axis=0)
        n_steps = (exact - predicted + tolerance) // step
        rounded = (predicted + n_steps * step).clip(0, _WHITE)
        values[here] = np.where(is_paper[here], exact, rounded)
    return padded[1:, 1:].astype(np.uint8)
