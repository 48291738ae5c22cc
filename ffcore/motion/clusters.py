"""The memo's "simple variant of K-means", which it does not spell out. This one is ours."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ffcore.compute import one_blas_thread


class Round(NamedTuple):
    """One round of `peel`, which clusters a part of every flow.

    Attributes:
        start: the first direction that it sees, counting from 0.
        stop: the first after that which it does not see; or None, to see all the rest.
        share: the most of the clusters that it may take.
    """

    start: int
    stop: int | None
    share: float


# Chosen on the rendered room and four real clips, by `python -m benchmarks.tuning.clusters`.
ROUNDS = Round(0, 2, 5 / 16), Round(2, 5, 5 / 16), Round(3, 7, 1)
_DAMPING = 1  # the power of its roughness by which a direction is scaled down

# These were set by hand.
_SPARE_ROUND = Round(1, None, 1)  # for a camera that moves in too few ways to fill the others
_UNDAMPED = 3  # of the smoothest directions, whose roughness may be zero
_RESTARTS = 20  # from random lines, of which the best is kept
_MAX_ITERATIONS = 30  # of each
_SAME_COSINE = 0.97  # two means with a higher |cosine| are one mode

# These only guard against rounding.
_LEAST_IMPROVEMENT = 1e-9  # by which a restart must beat the best so far
_LEAST_NORM = 1e-12  # that a vector is divided by


@one_blas_thread()
def cluster_lines(points: np.ndarray, k: int, *, seed: int = 0) -> np.ndarray:
    """K-means in which a point and its negative are the same.

    Each point joins the line through the origin that lies nearest to it, and is flipped if need be
    before it is averaged.

    Args:
        points: `(N, D)`.
        k: the most clusters to find.
        seed: for the random starts.

    Returns:
        The `(up to k, D)` means, of the largest cluster first.
    """
    rng = np.random.default_rng(seed)
    best_fit = -1.0
    means = points[:0]
    for _ in range(_RESTARTS):
        starts = rng.choice(len(points), min(k, len(points)), replace=False)
        members, fit = _settle(points, _directions(points[starts]))
        if fit > best_fit + _LEAST_IMPROVEMENT:
            best_fit = fit
            sizes = np.abs(members).sum(axis=0)
            largest_first = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            sums = members.T @ points
            means = sums[largest_first] / sizes[largest_first, None]
    return means


def cluster_smoothest_first(
    coefficients: np.ndarray,
    components: np.ndarray,
    n_clusters: int,
    *,
    rounds: Sequence[Round] = (*ROUNDS, _SPARE_ROUND),
    damping: float = _DAMPING,
    seed: int = 0,
) -> np.ndarray:
    """Cluster the smoothest part of every flow, and then rougher parts of it.

    A hand-held camera always pans, and the pan drowns all else: plain clusters are pans in
    different directions. So later rounds do not see the smoothest directions. Roughness is the
    summed squared difference between neighbouring arrows, which knows nothing of geometry.

    Args:
        coefficients: `(N, D)` flows on their principal components.
        components: those, as `(D, h, w, 2)` orthonormal flows.
        n_clusters: the most means to find.
        rounds: which directions each round sees, counting from the smoothest.
        damping: more leaves less of parallax and noise in the means; 0 leaves all.
        seed: for the random starts.

    Returns:
        `(up to n_clusters, D)` distinct means of norm 1, on the same components.
    """
    steps = [np.diff(components, axis=axis).reshape(len(components), -1) for axis in (1, 2)]
    differences = np.hstack(steps)
    roughness, directions = np.linalg.eigh(differences @ differences.T)  # smoothest first
    least_roughness = max(roughness[:_UNDAMPED].max(), _LEAST_NORM)
    weights = (least_roughness / roughness.clip(least_roughness)) ** damping
    smoothed = coefficients @ directions * weights
    means = peel(smoothed, n_clusters, rounds, seed=seed) @ directions.T

    # A line has no sign: fix it so that results are the same on every machine.
    largest_entries = np.take_along_axis(means, np.abs(means).argmax(axis=1)[:, None], axis=1)
    return means * np.sign(largest_entries)


def peel(
    points: np.ndarray, n_clusters: int, rounds: Sequence[Round], *, seed: int = 0
) -> np.ndarray:
    """Cluster in rounds, each of which sees only some of the coordinates.

    Args:
        points: `(N, D)`.
        n_clusters: the most means to find.
        rounds: what each sees, and how many clusters it gets.
        seed: for the random starts.

    Returns:
        `(up to n_clusters, D)` distinct means of norm 1.
    """
    means = points[:0]
    for start, stop, share in rounds:
        k = min(math.ceil(share * n_clusters), n_clusters - len(means))
        parts = np.zeros_like(points)
        parts[:, start:stop] = points[:, start:stop]
        if k == 0 or not parts.any():
            continue
        found = cluster_lines(_directions(parts), k, seed=seed)
        for line in _directions(found):
            is_new = np.abs(means @ line).max(initial=0) < _SAME_COSINE
            if is_new:
                means = np.vstack([means, line])
    return means


def _settle(points: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, float]:
    """K-means from these `(k, D)` lines.

    Returns:
        `(N, k)` memberships, which are 1, or -1 if the point is flipped, or 0; and the fit, which
        is the summed length of the points along their lines.
    """
    for _ in range(_MAX_ITERATIONS):
        along = points @ lines.T
        nearest = np.abs(along).argmax(axis=1)
        is_member = nearest[:, None] == np.arange(len(lines))
        members = np.sign(along) * is_member
        previous, lines = lines, _directions(members.T @ points)
        if np.array_equal(lines, previous):
            break
    return members, np.abs(along).max(axis=1).sum()


def _directions(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(_LEAST_NORM)
