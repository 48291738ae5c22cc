"""Moving an image by a flow: OpenCV's `remap`, for images of any size and in bounded memory."""

import math

import cv2
import numpy as np

from ffcore import images, limits

LONGEST_REMAP = 32_766  # pixels a side: OpenCV's `remap` holds positions in 16 bits
_REMAP_TYPES = np.uint8, np.uint16, np.int16, np.float32, np.float64  # what it interpolates
_REMAP_CHANNELS = 4  # the most that it takes at once
_PIXELS_AT_ONCE = 2**18  # that are moved, which bounds the memory


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Read an image at each pixel plus its flow: the second frame, pulled back.

    Args:
        image: `(H, W)` or `(H, W, channels)`. Its border repeats outwards.
        flow: `(H, W, 2)` as `(dx, dy)`, in pixels.

    Returns:
        An image of the same shape and type, interpolated linearly.
    """
    image, flow = np.asarray(image), np.asarray(flow)
    if image.ndim not in (2, 3) or not image.size:
        raise ValueError(f"image must be (H, W) or (H, W, channels), not {image.shape}")
    height, width = image.shape[:2]
    images.check_size(height, width, "image")
    if flow.shape != (height, width, 2):
        raise ValueError(f"flow must be {(height, width, 2)} for this image, not {flow.shape}")
    if image.dtype == np.float16:
        return warp(image.astype(np.float32), flow).astype(np.float16)
    if image.dtype.type not in _REMAP_TYPES:
        raise ValueError(f"image must be uint8, uint16 or float, not {image.dtype}")
    if image.ndim == 3 and image.shape[2] > _REMAP_CHANNELS:
        return np.dstack([warp(channel, flow) for channel in np.moveaxis(image, 2, 0)])

    image = np.ascontiguousarray(image, image.dtype.type)  # in this machine's byte order
    result = np.empty_like(image)
    for window in limits.windows(image.shape, _PIXELS_AT_ONCE):
        _warp_window(image, flow, window, result)
    return result


def _warp_window(
    image: np.ndarray, flow: np.ndarray, window: limits.Window, result: np.ndarray
) -> None:
    """Fill one window of `result`, in halves if it, or what it reads, is too long for OpenCV."""
    rows, columns = window
    height, width = image.shape[:2]
    shifts = flow[window].astype(np.float32, copy=False)
    reach = float(np.abs(shifts).max())
    if not math.isfinite(reach):
        raise ValueError("flow holds NaN or infinity")
    longest = max(height, width)
    if reach > longest:  # it leaves the image either way, and OpenCV would overflow
        shifts = shifts.clip(-longest, longest)

    down = np.arange(rows.start, rows.stop)[:, None]
    across = np.arange(columns.start, columns.stop)
    y, read_rows = _places(down, shifts[..., 1], height)
    x, read_columns = _places(across, shifts[..., 0], width)
    source = image[read_rows, read_columns]
    if max(*source.shape[:2], *x.shape) <= LONGEST_REMAP:
        cv2.remap(source, x, y, cv2.INTER_LINEAR, result[window], cv2.BORDER_REPLICATE)
    elif len(down) > len(across):
        for half in _halves(rows):
            _warp_window(image, flow, (half, columns), result)
    else:
        for half in _halves(columns):
            _warp_window(image, flow, (rows, half), result)


def _places(pixels: np.ndarray, shifts: np.ndarray, side: int) -> tuple[np.ndarray, slice]:
    """Along one side: where pixels read from, within a stretch of the image; and that stretch."""
    if side <= LONGEST_REMAP:
        return pixels.astype(np.float32) + shifts, slice(0, side)
    exact = np.add(pixels, shifts, dtype=float).clip(0, side - 1)
    first = int(exact.min())
    last = int(exact.max()) + 1
    return (exact - first).astype(np.float32), slice(first, last + 1)


def _halves(run: slice) -> tuple[slice, slice]:
    middle = (run.start + run.stop) // 2
    return slice(run.start, middle), slice(middle, run.stop)
