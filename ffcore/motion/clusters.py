"""The memo's "simple variant of K-means", which it does not spell out. This one is ours."""

import math

import numpy as np

from ffcore.compute import one_blas_thread

# The variant was chosen on the rendered room and on one real kitchen (docs/results.md).
_RESTARTS = 20  # from random lines, of which the best is kept
_MAX_ITERATIONS = 30  # of each
_ROUND_SHARES = 3 / 16, 1 / 8, 1  # the most of the clusters that each round of `peel` may take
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


def peel(coefficients: np.ndarray, n_clusters: int, *, seed: int = 0) -> np.ndarray:
    """Cluster in three rounds, each time taking the strongest direction out of every flow.

    A hand-held camera always pans, and the pan drowns all else: plain clusters are pans in
    different directions. So the first two rounds get a few clusters, and the last the rest.

    Args:
        coefficients: `(N, D)` flows on their principal components, strongest first.
        n_clusters: the most means to find.
        seed: for the random starts.

    Returns:
        `(up to n_clusters, D)` distinct means of norm 1, in the same coordinates.
    """
    remainders = coefficients.copy()
    means = coefficients[:0]
    for strongest, share in enumerate(_ROUND_SHARES[: coefficients.shape[1]]):
        k = min(math.ceil(share * n_clusters), n_clusters - len(means))
        if k == 0:
            break
        found = cluster_lines(_directions(remainders), k, seed=seed)
        for line in _directions(found):
            is_new = np.abs(means @ line).max(initial=0) < _SAME_COSINE
            if is_new:
                largest_entry = line[np.abs(line).argmax()]
                means = np.vstack([means, line * np.sign(largest_entry)])
        remainders[:, strongest] = 0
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
