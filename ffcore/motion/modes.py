"""Modes of image motion, learned from video with no knowledge of geometry (memo section 3.1)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ffcore import limits
from ffcore.flows.basis import FlowBasis
from ffcore.io import locations
from ffcore.motion.clusters import cluster_smoothest_first
from ffcore.motion.footage import LEARNING_SIDE, STILL, video_flows
from ffcore.motion.grids import at_pixels, covering_axes
from ffcore.motion.optical import Method

MAX_CLUSTERS = 1000  # each holds a number for every flow
_PIXELS_AT_ONCE = 2**20  # at which modes are interpolated, which bounds the memory

# These were set by hand.
_MAX_MODES = 12  # principal flows; twice the number that affine maps need
_LEAST_MOTION = STILL / 2  # RMS, in pixels: a mode that moves less is noise
_LEAST_SHARE = 0.025**2  # of the variance: so is a mode that explains less
_TYPICAL_FRAMES = 3.0  # a motion of typical size is this many frames of the camera's usual one


@dataclass(frozen=True, eq=False)
class MotionModes:
    """The common ways in which a video's picture moves.

    Attributes:
        cluster_means: `(K, h, w, 2)`, each of norm 1.
        basis: the principal flows.
    """

    cluster_means: np.ndarray
    basis: FlowBasis

    @property
    def components(self) -> np.ndarray:
        """The principal flows, `(K, h, w, 2)`, strongest first."""
        return self.basis.components


def learn_modes(
    frames: Iterable[ArrayLike], *, n_clusters: int = 16, method: Method = "dis", seed: int = 0
) -> MotionModes:
    """Cluster and analyse the flows between successive frames.

    Args:
        frames: a video's frames, which are read one at a time.
        n_clusters: the most cluster means to find.
        method: as for `optical_flow`.
        seed: for the clusters' random starts.

    Returns:
        The cluster means and the principal flows.
    """
    limits.check_count(n_clusters, "n_clusters", 1, MAX_CLUSTERS)
    return find_modes(video_flows(frames, method=method), n_clusters=n_clusters, seed=seed)


def find_modes(flows: np.ndarray, *, n_clusters: int = 16, seed: int = 0) -> MotionModes:
    """The cluster means and principal components of `(N, h, w, 2)` flows.

    The means are of smoothed parts of flows, which brings out a camera's weaker motions.
    `cluster_lines` gives means of whole flows.

    Args:
        flows: as `video_flows` gives them.
        n_clusters: the most cluster means to find.
        seed: for the clusters' random starts.

    Returns:
        The cluster means and the principal flows.
    """
    limits.check_count(n_clusters, "n_clusters", 1, MAX_CLUSTERS)
    basis, coefficients = principal_flows(flows)
    means = cluster_smoothest_first(coefficients, basis.components, n_clusters, seed=seed)
    return MotionModes(basis.synthesise(means), basis)


def principal_flows(flows: np.ndarray) -> tuple[FlowBasis, np.ndarray]:
    """The principal components of flows that stand above their noise.

    Fast flows are scaled down first, so that a few jolts do not decide the modes.

    Args:
        flows: `(N, h, w, 2)`, as `video_flows` gives them.

    Returns:
        The basis, and the `(N, K)` coefficients of the scaled flows on it.
    """
    flows = np.asarray(flows)
    if flows.ndim != 4 or flows.shape[3] != 2 or not flows.size:
        raise ValueError(f"flows must be (N, h, w, 2), not {flows.shape}")
    if not np.isfinite([flows.min(), flows.max()]).all():
        raise ValueError("flows hold NaN or infinity")
    speeds = np.sqrt((flows**2).mean(axis=(1, 2, 3), keepdims=True))
    if not speeds.any():
        raise ValueError("no motion to learn: every flow is zero")
    usual_speed = np.median(speeds[speeds > 0])
    evened = flows * (2 * usual_speed / (speeds + usual_speed))  # none is over twice the usual

    basis = FlowBasis.learn(evened, n_modes=_MAX_MODES, centre=False)
    mean_squares = basis.variances / flows[0].size
    above_noise = (mean_squares > _LEAST_MOTION**2) & (basis.explained > _LEAST_SHARE)
    count = max(1, np.count_nonzero(above_noise))
    basis = replace(basis, components=basis.components[:count], variances=basis.variances[:count])
    return basis, basis.project(evened)


@cache
def default_modes() -> FlowBasis:
    """The shipped modes.

    Returns:
        The principal flows that notebook 02 learns from the rendered room.
    """
    return FlowBasis.load(locations.DATA / "motion_modes.npz")


def dense_modes(basis: FlowBasis, shape: tuple[int, ...]) -> np.ndarray:
    """A basis's flows at every pixel of an image, `(K, H, W, 2)`, each one standard deviation.

    The image is laid over the middle of the video's frame, as large as fits without stretching.
    Values are in the pixels of the flows that were learned from, whatever the image's size.

    Args:
        basis: of `(h, w, 2)` flows.
        shape: the image's `(H, W, ...)`.

    Returns:
        The flows, as float32.
    """
    if basis.mean.ndim != 3 or basis.mean.shape[2] != 2:
        raise ValueError(f"basis must hold (h, w, 2) optical flows, not {basis.mean.shape}")
    if np.ndim(shape) != 1 or len(shape) < 2 or np.asarray(shape).dtype.kind not in "iu":
        raise ValueError(f"shape must be an image's (H, W, ...), in whole pixels, not {shape}")
    limits.check_dense(shape, "the image")
    limits.check_sides(shape, "the image")
    height, width = shape[:2]
    axes = covering_axes(basis.mean.shape, shape)
    deviations = np.sqrt(basis.variances).reshape(-1, 1, 1, 1)
    planes = np.moveaxis(basis.components * deviations, 3, 0)  # all the dx, and all the dy
    modes = np.empty((len(basis), height, width, 2), np.float32)
    for rows, columns in limits.windows(shape, _PIXELS_AT_ONCE):
        y, x = np.arange(height)[rows], np.arange(width)[columns]
        for axis, plane in enumerate(planes):
            modes[:, rows, columns, axis] = at_pixels(plane, axes, y, x)
    return modes


def motion_scale(shape: tuple[int, ...]) -> float:
    """The factor from a learned mode to a motion of typical size.

    Args:
        shape: the `(H, W, ...)` of the image that is to move.

    Returns:
        Its pixels for each pixel of the mode.
    """
    return _TYPICAL_FRAMES * max(shape[:2]) / LEARNING_SIDE


def motion_tangents(basis: FlowBasis, shape: tuple[int, ...]) -> np.ndarray:
    """Learned modes as motions of an image, each of a typical size.

    Args:
        basis: of `(h, w, 2)` flows.
        shape: the image's `(H, W, ...)`.

    Returns:
        float32 `(K, H, W, 2)` flows, in the image's pixels.
    """
    return dense_modes(basis, shape) * np.float32(motion_scale(shape))
