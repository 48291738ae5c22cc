"""The memo's "simple variant of K-means", which it does not spell out. This one is ours."""

import math

import numpy as np

_RESTARTS = 20
_ITERATIONS = 30
_SAME = 0.97  # two means with a higher |cosine| are one mode


def cluster_lines(points: np.ndarray, k: int, *, seed: int = 0) -> np.ndarray:
    """K-means in which a point and its negative are the same. Returns the means, largest first.

    Each of the `(N, D)` points joins the line through the origin that lies nearest to it, and is
    flipped if need be before it is averaged.
    """
    rng = np.random.default_rng(seed)
    best, means = -1.0, points[:0]
    for _ in range(_RESTARTS):
        lines = _directions(points[rng.choice(len(points), min(k, len(points)), replace=False)])
        for _ in range(_ITERATIONS):
            along = points @ lines.T
            members = np.sign(along) * (np.abs(along).argmax(1)[:, None] == np.arange(len(lines)))
            lines = _directions(members.T @ points)
        if (fit := np.abs(along).max(axis=1).sum()) > best + 1e-9:
            sizes = np.abs(members).sum(axis=0)
            order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            best, means = fit, (members.T @ points)[order] / sizes[order, None]
    return means


def peel(coefficients: np.ndarray, n_clusters: int, *, seed: int = 0) -> np.ndarray:
    """Cluster in three rounds, each time taking the strongest direction out of every flow.

    A hand-held camera always pans, and the pan drowns all else: plain clusters are pans in
    different directions. So the first two rounds get a few clusters, and the last the rest.

    Args:
        coefficients: `(N, D)` flows on their principal components, strongest first.

    Returns:
        At most `n_clusters` distinct means of norm 1, in the same coordinates.
    """
    left, means = coefficients.copy(), coefficients[:0]
    budgets = [math.ceil(n_clusters * 3 / 16), math.ceil(n_clusters / 8), n_clusters]
    for strongest, budget in enumerate(budgets[: coefficients.shape[1]]):
        if k := min(budget, n_clusters - len(means)):
            for line in _directions(cluster_lines(_directions(left), k, seed=seed)):
                if np.abs(means @ line).max(initial=0) < _SAME:
                    means = np.vstack([means, line * np.sign(line[np.abs(line).argmax()])])
        left[:, strongest] = 0
    return means


def _directions(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
