"""Optical flow between two frames: the feature flow whose feature is position (memo section 3)."""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.compute import compiled, in_threads
from ffcore.field import FeatureFlow, grid_nodes

Method = Literal["dis", "template"]

SMALLEST_FRAME = 32
MAX_RADIUS = 500
_PART = 80_000  # pixels that one thread matches at a time


def optical_flow(first: ArrayLike, second: ArrayLike, *, method: Method = "dis") -> np.ndarray:
    """How far each pixel of `first` moves to reach `second`: `(H, W, 2)` as `(dx, dy)`.

    Args:
        method: "dis" is OpenCV's dense inverse search. "template" is the memo's block matching,
            interpolated by equation 3; it sees shifts of up to 12 pixels.
    """
    a, b = _checked_pair(first, second)
    if method == "dis":
        return _inverse_search(a, b, cv2.DISOPTICAL_FLOW_PRESET_MEDIUM, 0)
    before, after = correspondences(a, b, method=method)
    if not len(before):
        raise ValueError("no block can be matched: the frames are transparent")
    axes = [np.arange(side) for side in a.shape[1::-1]]
    flow = FeatureFlow.estimate(before, after, axes=axes, sigma=8)
    return np.ascontiguousarray(flow.vectors.swapaxes(0, 1), dtype=np.float32)


def correspondences(
    first: ArrayLike, second: ArrayLike, *, method: Method = "dis"
) -> tuple[np.ndarray, np.ndarray]:
    """A quick, sparse flow: `(N, 2)` positions in the first frame, and in the second.

    None starts on or beside a transparent pixel.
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


def _inverse_search(first: np.ndarray, second: np.ndarray, preset: int, finest: int) -> np.ndarray:
    search = cv2.DISOpticalFlow.create(preset)
    search.setFinestScale(finest)
    return search.calc(images.grey8(first), images.grey8(second), None)  # type: ignore[call-overload]


def match_blocks(
    first: ArrayLike, second: ArrayLike, *, block: int = 16, radius: int = 12, refine: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The memo's template matching: the `(N, 2)` centres of blocks, and where each one went.

    Args:
        block: the side of the square blocks that tile the first frame.
        radius: each is compared, by summed squared difference, with every shift up to this size
            that stays inside the second frame.
        refine: go below a whole pixel, by a parabola through the best shift and its neighbours.
    """
    a, b = map(images.grey8, _checked_pair(first, second))
    if not (2 <= block <= min(*a.shape, 128) and 1 <= radius <= MAX_RADIUS):
        raise ValueError(f"block must be 2 to 128 and fit the frame, and radius 1 to {MAX_RADIUS}")
    lefts = np.arange(a.shape[1] // block) * block
    parts = np.array_split(lefts, -(-a.size // _PART))
    shifts = np.concatenate(
        in_threads(lambda x: _best_shifts(a, b, x, block, radius, refine), parts)
    )
    centres = grid_nodes([(np.arange(n) + 0.5) * block - 0.5 for n in shifts.shape[:2]])
    return centres.reshape(-1, 2), (centres + shifts).reshape(-1, 2)


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """An image read at each pixel plus its flow: the second frame, pulled back."""
    y, x = np.indices(flow.shape[:2], np.float32)
    dx, dy = np.moveaxis(flow.astype(np.float32), 2, 0)
    return cv2.remap(image, x + dx, y + dy, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _checked_pair(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    a, b = images.as_image(first, "the first frame"), images.as_image(second, "the second frame")
    images.check_aligned(a, b)
    if min(a.shape[:2]) < SMALLEST_FRAME:
        raise ValueError(f"frames must be at least {SMALLEST_FRAME} pixels on each side")
    return a, b


@compiled
def _copy_strip(frame: np.ndarray, left: int, strip: np.ndarray) -> None:
    for y in range(len(strip)):
        for x in range(strip.shape[1]):
            strip[y, x] = frame[y, np.uint64(left + x)]


@compiled
def _best_shifts(
    first: np.ndarray, second: np.ndarray, lefts: np.ndarray, block: int, radius: int, refine: bool
) -> np.ndarray:
    """The `(columns, rows, 2)` shifts of the columns of blocks that start at `lefts`.

    A column is copied to a strip, in which a block at any height is one run of memory.
    """
    (height, width), rows = first.shape, len(first) // block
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
                top = row * block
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
