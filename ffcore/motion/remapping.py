"""OpenCV's `remap`, for images of any size and in bounded memory."""

import cv2
import numpy as np

from ffcore import limits

LONGEST_REMAP = 32_766  # pixels a side: OpenCV's `remap` holds positions in 16 bits
_WINDOW = 2**18  # pixels that are moved at a time
REMAP_TYPES = np.uint8, np.uint16, np.int16, np.float32, np.float64  # what `remap` interpolates


def remap(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Read an image at each pixel plus its flow, a window at a time.

    Args:
        image: `(H, W)` or `(H, W, 1 to 4)`, of one of `REMAP_TYPES`.
        flow: `(H, W, 2)` as `(dx, dy)`, in pixels.

    Returns:
        An image of the same shape and type.
    """
    array = np.ascontiguousarray(image, image.dtype.type)
    result = np.empty_like(array)
    for window in limits.windows(array.shape, _WINDOW):
        _warp_window(array, flow, window, result)
    return result


def _warp_window(
    image: np.ndarray, flow: np.ndarray, window: limits.Window, result: np.ndarray
) -> None:
    """Fill one window of `result`, in halves if it, or what it reads, is too long for OpenCV."""
    rows, columns = window
    shifts = flow[window].astype(np.float32, copy=False)
    reach = max(-shifts.min(), shifts.max())
    if not np.isfinite(reach):
        raise ValueError("flow holds NaN or infinity")
    if reach > max(image.shape[:2]):  # it leaves the image either way, and OpenCV would overflow
        shifts = shifts.clip(-max(image.shape[:2]), max(image.shape[:2]))
    down, across = np.arange(rows.start, rows.stop), np.arange(columns.start, columns.stop)
    y, read_rows = _places(down[:, None], shifts[..., 1], image.shape[0])
    x, read_columns = _places(across, shifts[..., 0], image.shape[1])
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
    first, last = int(exact.min()), int(exact.max()) + 1
    return (exact - first).astype(np.float32), slice(first, last + 1)


def _halves(run: slice) -> tuple[slice, slice]:
    middle = (run.start + run.stop) // 2
    return slice(run.start, middle), slice(middle, run.stop)
