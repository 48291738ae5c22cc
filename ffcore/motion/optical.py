"""Optical flow between two frames: the feature flow whose feature is position (memo section 3)."""

import math
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore.flows.field import FeatureFlow, grid_nodes
from ffcore.motion.blocks import match_blocks
from ffcore.motion.frames import SMALLEST_FRAME, checked_pair, grey_frame, measurable
from ffcore.motion.grids import resize_flow
from ffcore.motion.warping import LONGEST_REMAP

Method = Literal["dis", "template"]

# A dense flow is found at no more pixels than this, at 200 bytes each. Full HD is below it.
MAX_FLOW_PIXELS = 2_500_000

# These were set by hand.
_BLOCK_SIGMA = 8  # pixels, in equation 3: half a block, so that neighbouring blocks just blend
_SPARSE_STEP = 4  # pixels between the matches that `correspondences` takes from a dense flow


def optical_flow(first: ArrayLike, second: ArrayLike, *, method: Method = "dis") -> np.ndarray:
    """How far each pixel of `first` moves to reach `second`.

    Past `MAX_FLOW_PIXELS`, the flow is found on a coarser grid and interpolated.

    Args:
        first: a frame, at least 32 pixels a side.
        second: another, of the same size.
        method: "dis" is OpenCV's dense inverse search. "template" is the memo's block matching,
            interpolated by equation 3; it sees shifts of up to 12 pixels.

    Returns:
        float32 `(H, W, 2)` as `(dx, dy)`, in the frames' own pixels.
    """
    first, second = checked_pair(first, second)
    if method == "dis":
        return _inverse_search(first, second, cv2.DISOPTICAL_FLOW_PRESET_MEDIUM, halvings=0)
    before, after = correspondences(first, second, method=method)
    if not len(before):
        raise ValueError("no block can be matched: the frames are transparent")

    # Put the nodes where `cv2.resize` expects its pixels. Their vectors need no scaling.
    size = first.shape[1], first.shape[0]
    axes = [
        (np.arange(nodes) + 0.5) * (side / nodes) - 0.5
        for side, nodes in zip(size, _reduced_size(size, MAX_FLOW_PIXELS), strict=True)
    ]
    flow = FeatureFlow.estimate(before, after, axes=axes, sigma=_BLOCK_SIGMA)
    rows_first = np.ascontiguousarray(flow.vectors.swapaxes(0, 1), dtype=np.float32)
    return cv2.resize(rows_first, size)


def correspondences(
    first: ArrayLike, second: ArrayLike, *, method: Method = "dis"
) -> tuple[np.ndarray, np.ndarray]:
    """A quick, sparse flow. No match starts on or beside a transparent pixel.

    Args:
        first: a frame, at least 32 pixels a side.
        second: another, of the same size.
        method: as for `optical_flow`.

    Returns:
        `(N, 2)` positions in the first frame, and in the second, as `(x, y)` in pixels.
    """
    first, second = checked_pair(first, second)
    if method == "template":
        before, after = match_blocks(first, second)
    elif method == "dis":
        before, after = _sparse_inverse_search(first, second)
    else:
        raise ValueError(f'method must be "dis" or "template", not {method!r}')
    known = measurable(first, second)
    if known is None:
        return before, after
    x, y = before.astype(int).T
    kept = known[y, x]
    return before[kept], after[kept]


def _reduced_size(size: tuple[int, int], pixels: int) -> tuple[int, int]:
    """The width and height, reduced if need be to about so many pixels, and to suit OpenCV."""
    factor = min(1, math.sqrt(pixels / math.prod(size)))
    sides = (round(side * factor) for side in size)
    width, height = (min(max(side, SMALLEST_FRAME), LONGEST_REMAP) for side in sides)
    return width, height


def _inverse_search(
    first: np.ndarray, second: np.ndarray, preset: int, halvings: int
) -> np.ndarray:
    """OpenCV's dense flow, whose finest search is on frames halved so many times."""
    search = cv2.DISOpticalFlow.create(preset)
    search.setFinestScale(halvings)
    size = first.shape[1], first.shape[0]
    reduced = _reduced_size(size, MAX_FLOW_PIXELS * 4**halvings)
    first_grey, second_grey = (
        cv2.resize(grey_frame(frame), reduced, interpolation=cv2.INTER_AREA)
        for frame in (first, second)
    )
    flow = search.calc(first_grey, second_grey, None)  # type: ignore[call-overload]
    return flow if reduced == size else resize_flow(flow, first.shape)


def _sparse_inverse_search(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced points of the first frame, and where a quick dense flow takes them."""
    flow = _inverse_search(first, second, cv2.DISOPTICAL_FLOW_PRESET_FAST, halvings=1)
    sampled = slice(_SPARSE_STEP // 2, None, _SPARSE_STEP)
    height, width = first.shape[:2]
    before = grid_nodes([np.arange(side, dtype=float)[sampled] for side in (width, height)])
    after = before + flow[sampled, sampled].swapaxes(0, 1)
    return before.reshape(-1, 2), after.reshape(-1, 2)
