"""A video as a list of coarse flows, one for each pair of frames in which the camera moves."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.compute import spread
from ffcore.flows.field import FeatureFlow
from ffcore.motion.frames import shrunk_frame
from ffcore.motion.grids import centred_nodes
from ffcore.motion.optical import Method, correspondences

# These were set by hand.
LEARNING_SIDE = 320  # pixels: longer frames are shrunk to this, and flows are in its pixels
STILL = 0.04  # RMS motion, in those pixels, that noise alone can give
_NODES = 16  # of a flow's grid, along the frame's longer side
_SIGMA = 0.6  # of equation 3, in the spacing of those nodes; more gives smoother flows
_LEAST_IN_VIEW = 0.5  # the share of matches that must stay inside the frame
_CUT_BLUR = (5, 5)  # pixels that are averaged before two matched frames are compared
_LEAST_CONTRAST = 1  # in levels of 255: a frame that varies less is blank
_LEAST_CORRELATION = 0.8  # frames that correlate less, once matched, are of different shots


def video_flows(frames: Iterable[ArrayLike], *, method: Method = "dis") -> np.ndarray:
    """The flows between successive frames, on a coarse grid.

    Pairs that span a cut are left out, and so are pairs in which nothing moves.

    Args:
        frames: a video's frames, which are read one at a time.
        method: as for `optical_flow`.

    Returns:
        `(N, h, w, 2)` as `(dx, dy)`, in the pixels of a frame shrunk to `LEARNING_SIDE`.
    """
    small = _small_frames(frames)
    # Each frame is made grey once, unless its alpha is needed to say which pixels count.
    plain = (images.grey8(frame) if images.alpha(frame) is None else frame for frame in small)
    flows = list(spread(partial(_pair_flow, method=method), pairwise(plain)))
    if len(flows) < 2:
        raise ValueError("too few frames: learning modes takes at least 3")
    measured = [flow for flow in flows if flow is not None]
    moving = [flow for flow in measured if np.sqrt((flow**2).mean()) > STILL]
    if len(moving) < 2:
        raise ValueError("no motion to learn: the camera is still, or the frames are unrelated")
    return np.array(moving)


def _small_frames(frames: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
    """Each frame, shrunk to `LEARNING_SIDE`. One that does not suit is refused by its own size."""
    for number, frame in enumerate(frames):
        name = f"frame {number}"
        image = images.as_image(frame, name)
        small = shrunk_frame(image, LEARNING_SIDE, name)
        size = f"{image.shape[1]} x {image.shape[0]}"
        if number == 0:
            first_size, small_shape = size, small.shape[:2]
        if small.shape[:2] != small_shape:
            raise ValueError(
                f"{name} is {size}, but frame 0 is {first_size}; they must be of the same size"
            )
        yield small


def _pair_flow(pair: tuple[np.ndarray, np.ndarray], method: Method) -> np.ndarray | None:
    """The `(h, w, 2)` flow between two frames, or None if they are not of one shot."""
    first, second = pair
    height, width = first.shape[:2]
    before, after = correspondences(first, second, method=method)
    x, y = after.T
    in_view = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)
    if in_view.sum() < max(_LEAST_IN_VIEW * len(in_view), 2):
        return None
    before = before.compress(in_view, axis=0)
    after = after.compress(in_view, axis=0)
    if not _look_alike(_levels_at(first, before), _levels_at(second, after)):
        return None

    spacing = max(width, height) / _NODES
    axes = [centred_nodes(max(round(side / spacing), 2), spacing, side) for side in (width, height)]
    flow = FeatureFlow.estimate(before, after, axes=axes, sigma=_SIGMA * spacing)
    return flow.vectors.swapaxes(0, 1)


def _levels_at(frame: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The blurred frame's grey levels at `(N, 2)` points."""
    blurred = cv2.blur(images.grey8(frame), _CUT_BLUR)
    x, y = np.rint(points).astype(int).T
    return blurred[y, x].astype(float)


def _look_alike(first_levels: np.ndarray, second_levels: np.ndarray) -> bool:
    if min(first_levels.std(), second_levels.std()) < _LEAST_CONTRAST:
        return False
    return np.corrcoef(first_levels, second_levels)[0, 1] >= _LEAST_CORRELATION
