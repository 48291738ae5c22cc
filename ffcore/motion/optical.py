"""Optical flow between two frames: the feature flow whose feature is position (memo section 3)."""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.compute import compiled
from ffcore.field import FeatureFlow, grid_nodes

Method = Literal["dis", "template"]

SMALLEST_FRAME = 32


def optical_flow(first: ArrayLike, second: ArrayLike, *, method: Method = "dis") -> np.ndarray:
    """How far each pixel of `first` moves to reach `second`: `(H, W, 2)` as `(dx, dy)`.

    Args:
        method: "dis" is OpenCV's dense inverse search. "template" is the memo's block matching,
            interpolated by equation 3; it sees shifts of up to 12 pixels.
    """
    a, b = _grey_pair(first, second)
    if method == "template":
        before, after = match_blocks(a, b)
        axes = [np.arange(side) for side in a.shape[::-1]]
        flow = FeatureFlow.estimate(before, after, axes=axes, sigma=8)
        return np.ascontiguousarray(flow.vectors.swapaxes(0, 1), dtype=np.float32)
    if method != "dis":
        raise ValueError(f'method must be "dis" or "template", not {method!r}')
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    return search.calc(a, b, None)  # type: ignore[call-overload]


def correspondences(
    first: ArrayLike, second: ArrayLike, *, method: Method = "dis"
) -> tuple[np.ndarray, np.ndarray]:
    """A quick, sparse flow: `(N, 2)` positions in the first frame, and in the second."""
    a, b = _grey_pair(first, second)
    if method == "template":
        return match_blocks(a, b)
    if method != "dis":
        raise ValueError(f'method must be "dis" or "template", not {method!r}')
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    shifts = search.calc(a, b, None)[2::4, 2::4].swapaxes(0, 1)  # type: ignore[call-overload]
    before = grid_nodes([np.arange(2.0, side, 4) for side in a.shape[::-1]])
    return before.reshape(-1, 2), (before + shifts).reshape(-1, 2)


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
    a, b = _grey_pair(first, second)
    if not 2 <= block <= min(*a.shape, 128) or radius < 1:
        raise ValueError("block must be 2 to 128 and fit in the frame, and radius at least 1")
    shifts = _best_shifts(a, b, block, min(radius, max(a.shape)), refine).swapaxes(0, 1)
    centres = grid_nodes([(np.arange(n) + 0.5) * block - 0.5 for n in shifts.shape[:2]])
    return centres.reshape(-1, 2), (centres + shifts).reshape(-1, 2)


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """A float32 image read at each pixel plus its flow: the second frame, pulled back."""
    y, x = np.indices(flow.shape[:2], np.float32)
    dx, dy = np.moveaxis(flow.astype(np.float32), 2, 0)
    return cv2.remap(image, x + dx, y + dy, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _grey_pair(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    a, b = images.as_image(first, "the first frame"), images.as_image(second, "the second frame")
    images.check_aligned(a, b)
    if min(a.shape[:2]) < SMALLEST_FRAME:
        raise ValueError(f"frames must be at least {SMALLEST_FRAME} pixels on each side")
    return images.grey8(a), images.grey8(b)


@compiled
def _best_shifts(
    first: np.ndarray, second: np.ndarray, block: int, radius: int, refine: bool
) -> np.ndarray:
    height, width = first.shape
    shifts = np.zeros((height // block, width // block, 2))
    costs = np.empty((width // block, 2 * radius + 3, 2 * radius + 3), np.float64)
    columns = np.empty(width, np.int32)
    for row in range(len(shifts)):
        top = row * block
        costs[:] = np.inf
        for dy in range(max(-radius, -top), min(radius, height - top - block) + 1):
            for dx in range(-min(radius, width - block), min(radius, width - block) + 1):
                # One pass along the whole row of blocks, which vectorises well.
                left, right = max(0, -dx), min(width, width - dx)
                sums = columns[left:right]
                sums[:] = 0
                for y in range(top, top + block):
                    a, b = first[y, left:right], second[y + dy, left + dx : right + dx]
                    for x in range(len(sums)):
                        difference = np.int32(np.int32(a[x]) - np.int32(b[x]))
                        sums[x] += np.int32(difference * difference)
                nudge = 1e-4 * (abs(dx) + abs(dy))  # a tie goes to the smaller shift
                for column in range(-(-left // block), right // block):
                    part, total = columns[column * block : (column + 1) * block], 0
                    for x in range(block):
                        total += part[x]
                    costs[column, dy + radius + 1, dx + radius + 1] = total + nudge
        for column, cost in enumerate(costs):
            y, x = divmod(cost.argmin(), 2 * radius + 3)
            for axis, (best, line) in enumerate(((x, cost[y].copy()), (y, cost[:, x].copy()))):
                shifts[row, column, axis] = best - radius - 1
                curvature = line[best - 1] - 2 * line[best] + line[best + 1]
                if refine and line[best] >= 1 and 1 <= curvature < np.inf:
                    shifts[row, column, axis] += (line[best - 1] - line[best + 1]) / (2 * curvature)
    return shifts
