"""Optical flow between two frames: the feature flow whose feature is position (memo section 3)."""

import math
from itertools import product
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.compute import allocating, in_threads
from ffcore.flows.field import FeatureFlow, grid_nodes
from ffcore.motion.remapping import LONGEST_REMAP, REMAP_TYPES, remap

Method = Literal["dis", "template"]

SMALLEST_FRAME = 32
MAX_RADIUS = 500
MAX_BLOCK = 128  # pixels a side, whose squared differences still sum in 32 bits
# A dense flow is found at no more pixels than this, at 200 bytes each. Full HD is below it.
WORKING_PIXELS = 2_500_000
_PART = 80_000  # pixels that one thread matches at a time
_COSTS = 2**22  # costs of shifts that one thread holds, in 34 MB
_GREY_RUN = 2**20  # pixels that are made grey at a time


def optical_flow(first: ArrayLike, second: ArrayLike, *, method: Method = "dis") -> np.ndarray:
    """How far each pixel of `first` moves to reach `second`.

    Past `WORKING_PIXELS`, the flow is found on a coarser grid and interpolated.

    Args:
        first, second: two frames of one size, at least 32 pixels a side.
        method: "dis" is OpenCV's dense inverse search. "template" is the memo's block matching,
            interpolated by equation 3; it sees shifts of up to 12 pixels.

    Returns:
        float32 `(H, W, 2)` as `(dx, dy)`, in the frames' own pixels.
    """
    a, b = _checked_pair(first, second)
    if method == "dis":
        return _inverse_search(a, b, cv2.DISOPTICAL_FLOW_PRESET_MEDIUM, 0)
    before, after = correspondences(a, b, method=method)
    if not len(before):
        raise ValueError("no block can be matched: the frames are transparent")
    size = a.shape[1], a.shape[0]
    axes = [
        (np.arange(nodes) + 0.5) * (side / nodes) - 0.5
        for side, nodes in zip(size, _working_size(size, WORKING_PIXELS), strict=True)
    ]
    flow = FeatureFlow.estimate(before, after, axes=axes, sigma=8)
    return cv2.resize(np.ascontiguousarray(flow.vectors.swapaxes(0, 1), dtype=np.float32), size)


def correspondences(
    first: ArrayLike, second: ArrayLike, *, method: Method = "dis"
) -> tuple[np.ndarray, np.ndarray]:
    """A quick, sparse flow. No match starts on or beside a transparent pixel.

    Args:
        first, second: two frames of one size, at least 32 pixels a side.
        method: as for `optical_flow`.

    Returns:
        `(N, 2)` positions in the first frame, and in the second.
    """
    a, b = _checked_pair(first, second)
    if method == "template":
        before, after = match_blocks(a, b)
    elif method == "dis":
        shifts = _inverse_search(a, b, cv2.DISOPTICAL_FLOW_PRESET_FAST, 1)[2::4, 2::4]
        before = grid_nodes([np.arange(2.0, side, 4) for side in a.shape[1::-1]]).reshape(-1, 2)
        after = before + shifts.swapaxes(0, 1).reshape(-1, 2)
    else:
        raise ValueError(f'method must be "dis" or "template", not {method!r}')
    if (known := measurable(a, b)) is None:
        return before, after
    kept = known[tuple(before.astype(int).T[::-1])]
    return before[kept], after[kept]


def measurable(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Where a block about the pixel is opaque in both frames; None if they have no alpha."""
    known = images.visible(first, second)
    return None if known is None else cv2.erode(known.view(np.uint8), np.ones((17, 17))) > 0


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


def _working_size(size: tuple[int, int], pixels: int) -> tuple[int, int]:
    """The width and height, reduced if need be to about so many pixels, and to suit OpenCV."""
    factor = min(1, math.sqrt(pixels / math.prod(size)))
    width, height = (min(max(round(side * factor), SMALLEST_FRAME), LONGEST_REMAP) for side in size)
    return width, height


def _grey(frame: np.ndarray) -> np.ndarray:
    """`images.grey8`, with no float copy of the whole frame."""
    if frame.shape[0] * frame.shape[1] <= _GREY_RUN:
        return images.grey8(frame)
    grey = np.empty(frame.shape[:2], np.uint8)
    for window in limits.windows(frame.shape, _GREY_RUN):
        grey[window] = images.grey8(frame[window])
    return grey


def _inverse_search(first: np.ndarray, second: np.ndarray, preset: int, finest: int) -> np.ndarray:
    search = cv2.DISOpticalFlow.create(preset)
    search.setFinestScale(finest)
    size = first.shape[1], first.shape[0]
    working = _working_size(size, WORKING_PIXELS * 4**finest)  # each scale halves both sides
    a, b = (
        cv2.resize(_grey(frame), working, interpolation=cv2.INTER_AREA) for frame in (first, second)
    )
    flow = search.calc(a, b, None)  # type: ignore[call-overload]
    if working == size:
        return flow
    flow *= np.divide(size, working)
    return cv2.resize(flow, size)


def match_blocks(
    first: ArrayLike, second: ArrayLike, *, block: int = 16, radius: int = 12, refine: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The memo's template matching.

    Args:
        first, second: two frames of one size, at least 32 pixels a side.
        block: the side of the square blocks that tile the first frame.
        radius: each is compared, by summed squared difference, with every shift up to this size
            that stays inside the second frame.
        refine: go below a whole pixel, by a parabola through the best shift and its neighbours.

    Returns:
        The `(N, 2)` centres of the blocks, and where each one went.
    """
    a, b = map(_grey, _checked_pair(first, second))
    height, width = a.shape
    try:
        limits.check_count(block, "block", 2, min(height, width, MAX_BLOCK))
        limits.check_count(radius, "radius", 1, MAX_RADIUS)
    except ValueError as error:
        raise ValueError(
            f"block must be 2 to {MAX_BLOCK} and fit the {width} x {height} frames, and radius "
            f"1 to {MAX_RADIUS}, in whole pixels; they are {block!r} and {radius!r}"
        ) from error
    shifts = np.empty((width // block, height // block, 2))

    def match_part(part: limits.Window) -> None:
        columns, rows = part
        top = max(rows.start * block - radius, 0)
        band = slice(top, rows.stop * block + radius)
        lefts = np.arange(columns.start, columns.stop) * block
        tops = np.arange(rows.start, rows.stop) * block - top
        shifts[part] = _best_shifts(a[band], b[band], lefts, tops, block, radius, refine)

    n_columns, n_rows = shifts.shape[:2]
    columns_in_part = math.ceil(n_columns / math.ceil(a.size / _PART))
    rows_in_part = _COSTS // (2 * radius + 3) ** 2
    parts = product(limits.runs(n_columns, columns_in_part), limits.runs(n_rows, rows_in_part))
    in_threads(match_part, list(parts))
    centres = grid_nodes([(np.arange(n) + 0.5) * block - 0.5 for n in shifts.shape[:2]])
    return centres.reshape(-1, 2), (centres + shifts).reshape(-1, 2)


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Read an image at each pixel plus its flow: the second frame, pulled back.

    Args:
        image: `(H, W)` or `(H, W, channels)`. Its border repeats outwards.
        flow: `(H, W, 2)` as `(dx, dy)`, in pixels.

    Returns:
        An image of the same shape and type, interpolated linearly.
    """
    array, shifts = np.asarray(image), np.asarray(flow)
    if array.ndim not in (2, 3) or not array.size:
        raise ValueError(f"image must be (H, W) or (H, W, channels), not {array.shape}")
    images.check_size(array.shape[0], array.shape[1], "image")
    if shifts.shape != (*array.shape[:2], 2):
        raise ValueError(f"flow must be {(*array.shape[:2], 2)} for this image, not {shifts.shape}")
    if array.dtype == np.float16:
        return warp(array.astype(np.float32), shifts).astype(np.float16)
    if array.dtype.type not in REMAP_TYPES:
        raise ValueError(f"image must be uint8, uint16 or float, not {array.dtype}")
    if array.ndim == 3 and array.shape[2] > 4:
        return np.dstack([warp(channel, shifts) for channel in np.moveaxis(array, 2, 0)])
    return remap(array, shifts)


def _checked_pair(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    a, b = images.as_image(first, "the first frame"), images.as_image(second, "the second frame")
    images.check_aligned(a, b)
    limits.check_sides(a.shape, "each frame", SMALLEST_FRAME)
    return a, b


@allocating
def _copy_strip(frame: np.ndarray, left: int, strip: np.ndarray) -> None:
    for y in range(len(strip)):
        for x in range(strip.shape[1]):
            strip[y, x] = frame[y, np.uint64(left + x)]


@allocating
def _best_shifts(
    first: np.ndarray,
    second: np.ndarray,
    lefts: np.ndarray,
    tops: np.ndarray,
    block: int,
    radius: int,
    refine: bool,
) -> np.ndarray:
    """The `(columns, rows, 2)` shifts of the blocks that start at `lefts` and `tops`.

    A column is copied to a strip, in which a block at any height is one run of memory.
    """
    (height, width), rows = first.shape, len(tops)
    shifts = np.zeros((len(lefts), rows, 2))
    costs = np.empty((rows, 2 * radius + 3, 2 * radius + 3))
    own, other = np.empty((height, block), np.uint8), np.empty((height, block), np.uint8)
    a, b = own.ravel(), other.ravel()
    for column, left in enumerate(lefts):
        costs[:] = np.inf
        _copy_strip(first, left, own)
        for dx in range(max(-radius, -left), min(radius, width - left - block) + 1):
            _copy_strip(second, left + dx, other)
            for row in range(rows):
                top = tops[row]
                for dy in range(max(-radius, -top), min(radius, height - top - block) + 1):
                    i, j = np.uint64(top * block), np.uint64((top + dy) * block)
                    total = np.int32(0)
                    for n in range(np.uint64(block * block)):
                        difference = np.int32(a[i + n]) - np.int32(b[j + n])
                        total = np.int32(total + difference * difference)
                    nudge = 1e-4 * (abs(dx) + abs(dy))  # a tie goes to the smaller shift
                    costs[row, dy + radius + 1, dx + radius + 1] = total + nudge
        for row, cost in enumerate(costs):
            y, x = divmod(cost.argmin(), 2 * radius + 3)
            for axis, (best, line) in enumerate(((x, cost[y].copy()), (y, cost[:, x].copy()))):
                shifts[column, row, axis] = best - radius - 1
                curvature = line[best - 1] - 2 * line[best] + line[best + 1]
                if refine and line[best] >= 1 and 1 <= curvature < np.inf:
                    shifts[column, row, axis] += (line[best - 1] - line[best + 1]) / (2 * curvature)
    return shifts
