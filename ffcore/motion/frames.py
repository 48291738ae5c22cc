"""Frames made ready for measuring motion: checked, shrunk and grey."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits

SMALLEST_FRAME = 32  # pixels a side: two blocks of the usual size
_OPAQUE_SIDE = 17  # pixels: the usual block, made odd so that it has a middle
_GREY_AT_ONCE = 2**20  # pixels, which bounds the memory


def checked_pair(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Refuse two frames between which no motion can be measured.

    Args:
        first: a frame, as the user gave it.
        second: the next.

    Returns:
        Both, as arrays.
    """
    first = images.as_image(first, "the first frame")
    second = images.as_image(second, "the second frame")
    images.check_aligned(first, second)
    limits.check_sides(first.shape, "each frame", SMALLEST_FRAME)
    return first, second


def shrunk_frame(frame: np.ndarray, longest: int, name: str) -> np.ndarray:
    """Shrink a frame for optical flow, or refuse it by its own size.

    Args:
        frame: as the user gave it.
        longest: the most pixels along the result's longer side.
        name: what an error calls the frame.

    Returns:
        The frame, at a size that `optical_flow` takes.
    """
    small = images.shrink(frame, longest)
    if min(small.shape[:2]) < SMALLEST_FRAME:
        raise ValueError(
            f"{name} is {frame.shape[1]} x {frame.shape[0]}; its shorter side must be at least "
            f"{SMALLEST_FRAME} pixels, and at least 1/{longest // SMALLEST_FRAME} of the longer"
        )
    return small


def grey_frame(frame: np.ndarray) -> np.ndarray:
    """`images.grey8`, with no float copy of the whole frame.

    Args:
        frame: grey, RGB or RGBA.

    Returns:
        uint8 `(H, W)`.
    """
    if frame.shape[0] * frame.shape[1] <= _GREY_AT_ONCE:
        return images.grey8(frame)
    grey = np.empty(frame.shape[:2], np.uint8)
    for window in limits.windows(frame.shape, _GREY_AT_ONCE):
        grey[window] = images.grey8(frame[window])
    return grey


def measurable(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Where a block about the pixel is opaque in both frames.

    Args:
        first: grey, RGB or RGBA.
        second: likewise, and of the same size.

    Returns:
        A bool `(H, W)` array, or None if the frames have no alpha.
    """
    opaque = images.visible(first, second)
    if opaque is None:
        return None
    block = np.ones((_OPAQUE_SIDE, _OPAQUE_SIDE))
    return cv2.erode(opaque.view(np.uint8), block) > 0
