"""Modes of image motion, learned from video with no knowledge of geometry (memo section 3.1)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline

from ffcore import images, limits
from ffcore.compute import spread
from ffcore.flows.basis import FlowBasis
from ffcore.flows.field import FeatureFlow
from ffcore.io import locations
from ffcore.motion.clusters import peel
from ffcore.motion.optical import Method, correspondences, shrunk_frame

WORKING_SIZE = 320  # larger frames are shrunk to this
NODES = 16  # along the frame's longer side
MAX_CLUSTERS = 1000  # each holds a number for every flow
_RUN = 2**20  # pixels at which modes are interpolated at a time
_STILL = 0.04  # RMS motion, in working pixels, that noise alone can give
_FAINTEST = 0.025**2  # the least share of the variance that counts as a mode
_CUT = 0.8  # frames that correlate less than this, once matched, are of different shots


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


def video_flows(frames: Iterable[ArrayLike], *, method: Method = "dis") -> np.ndarray:
    """The flows between successive frames on a coarse grid, `(N, h, w, 2)`, in working pixels.

    Pairs that span a cut are left out, and so are pairs in which nothing moves.
    """
    small = _working_frames(frames)
    # Each frame is made grey once, unless its alpha is needed to say which pixels count.
    plain = (images.grey8(frame) if images.alpha(frame) is None else frame for frame in small)
    flows = list(spread(partial(_pair_flow, method=method), pairwise(plain)))
    if len(flows) < 2:
        raise ValueError("too few frames: learning modes takes at least 3")
    moving = [flow for flow in flows if flow is not None and np.sqrt((flow**2).mean()) > _STILL]
    if len(moving) < 2:
        raise ValueError("no motion to learn: the camera is still, or the frames are unrelated")
    return np.array(moving)


def find_modes(flows: np.ndarray, *, n_clusters: int = 16, seed: int = 0) -> MotionModes:
    """The cluster means and principal components of `(N, h, w, 2)` flows.

    Fast flows are scaled down first, so that a few jolts do not decide the modes.

    Args:
        flows: as `video_flows` gives them.
        n_clusters: the most cluster means to find.
        seed: for the clusters' random starts.

    Returns:
        The cluster means and the principal flows.
    """
    limits.check_count(n_clusters, "n_clusters", 1, MAX_CLUSTERS)
    flows = np.asarray(flows)
    if flows.ndim != 4 or flows.shape[3] != 2 or not flows.size:
        raise ValueError(f"flows must be (N, h, w, 2), not {flows.shape}")
    if not np.isfinite([flows.min(), flows.max()]).all():
        raise ValueError("flows hold NaN or infinity")
    speeds = np.sqrt((flows**2).mean(axis=(1, 2, 3), keepdims=True))
    if not speeds.any():
        raise ValueError("no motion to learn: every flow is zero")
    usual = np.median(speeds[speeds > 0])
    evened = flows * (2 * usual / (speeds + usual))
    basis = FlowBasis.learn(evened, n_modes=12, centre=False)
    audible = basis.variances / flows[0].size > (_STILL / 2) ** 2
    count = max(1, np.count_nonzero(audible & (basis.explained > _FAINTEST)))
    basis = replace(basis, components=basis.components[:count], variances=basis.variances[:count])
    means = peel(basis.project(evened), n_clusters, seed=seed)
    return MotionModes(basis.synthesise(means), basis)


@cache
def default_modes() -> FlowBasis:
    """The shipped principal flows, which notebook 02 learns from the rendered room."""
    return FlowBasis.load(locations.DATA / "motion_modes.npz")


def dense_modes(basis: FlowBasis, shape: tuple[int, ...]) -> np.ndarray:
    """A basis's flows at every pixel of an image, `(K, H, W, 2)`, each one standard deviation.

    The image is laid over the middle of the video's frame, as large as fits without stretching.
    Values are in the video's working pixels, whatever the image's size.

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
    nodes, pixels = np.array(basis.mean.shape[:2]), np.array(shape[:2])
    step = ((nodes - 1) / pixels).min()
    down, across = (
        make_interp_spline(np.arange(n), np.eye(n), k=1)(
            (np.arange(p) - (p - 1) / 2) * step + (n - 1) / 2
        )
        for n, p in zip(nodes, pixels, strict=True)
    )
    deviations = np.sqrt(basis.variances)
    modes = np.empty((len(basis), len(down), len(across), 2), np.float32)
    for rows in limits.runs(len(down), _RUN // len(across)):
        factors = down[rows], across, basis.components, deviations
        modes[:, rows] = np.einsum("yi,xj,kijd,k->kyxd", *factors, optimize=True)
    return modes


def _working_frames(frames: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
    """Each frame at the working size. One that does not suit is refused by its own size."""
    for number, frame in enumerate(frames):
        name = f"frame {number}"
        image = images.as_image(frame, name)
        small = shrunk_frame(image, WORKING_SIZE, name)
        size = f"{image.shape[1]} x {image.shape[0]}"
        if not number:
            first_size, working_shape = size, small.shape[:2]
        if small.shape[:2] != working_shape:
            raise ValueError(
                f"{name} is {size}, but frame 0 is {first_size}; they must be of the same size"
            )
        yield small


def _pair_flow(pair: tuple[np.ndarray, np.ndarray], method: Method) -> np.ndarray | None:
    before, after = correspondences(*pair, method=method)
    size = np.array(pair[0].shape[1::-1])
    seen = ((after >= 0) & (after <= size - 1)).all(axis=1)
    if seen.sum() < max(len(seen) / 2, 2):
        return None
    before, after = before[seen], after[seen]
    first, second = (
        cv2.blur(images.grey8(frame), (5, 5))[tuple(np.rint(points).astype(int).T[::-1])] / 1.0
        for frame, points in zip(pair, (before, after), strict=True)
    )
    if min(first.std(), second.std()) < 1 or np.corrcoef(first, second)[0, 1] < _CUT:
        return None
    step = size.max() / NODES
    counts = np.maximum(np.rint(size / step), 2).astype(int)
    axes = [
        (side - 1) / 2 + step * (np.arange(n) - (n - 1) / 2)
        for side, n in zip(size, counts, strict=True)
    ]
    return FeatureFlow.estimate(before, after, axes=axes, sigma=0.6 * step).vectors.swapaxes(0, 1)
