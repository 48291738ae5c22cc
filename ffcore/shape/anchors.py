"""Anchors: three other bins, of which each bin is a mix that any affine map keeps."""

from typing import NamedTuple

import numpy as np

from ffcore.compute import compiled

# Set by hand. Lengths are in units.
_CANDIDATES = 40  # at most, among a bin's neighbours: all of the nearest, and fewer further off
_BEND_AREA = 200  # at this squared distance, a gentle bend errs as much as a position's noise
_TANGENT_WEIGHT = 100  # of a tangent's squared error, against a position's
_SMALLEST_AREA = 1e-6  # three points that span less lie in a line


class Anchors(NamedTuple):
    """How each of K bins is predicted from three others.

    Attributes:
        indices: `(K, 3)`, the other bins.
        alpha: `(K, 3)`, the bin's position as a mix of theirs.
        beta_minus_alpha: `(K, 3)`, its unit tangent as a mix of their positions. The slides' beta
            is the mix that gives the point one step along that tangent.
    """

    indices: np.ndarray
    alpha: np.ndarray
    beta_minus_alpha: np.ndarray


def choose_anchors(points: np.ndarray, tangents: np.ndarray) -> Anchors:
    """Pick the triples whose predictions err least, given noisy positions and a gentle bend.

    Args:
        points: `(K, 2)`, in units.
        tangents: `(K, 2)`, of length 1.

    Returns:
        The anchors.
    """
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    by_distance = np.argsort(distances.round(6), axis=1, kind="stable")
    ranks = np.unique(np.geomspace(1, len(points) - 1, _CANDIDATES).astype(int))
    neighbours = by_distance.take(ranks, axis=1)
    x, y = (axis[neighbours] - axis[:, None] for axis in points.T)
    variances = 1 + ((x * x + y * y) / _BEND_AREA) ** 2

    triples = np.zeros((len(points), 3), np.int64)
    _choose_triples(x, y, variances, tangents, triples)

    # Barycentric coordinates: each corner's weight comes from the side opposite to it.
    x, y = (np.take_along_axis(axis, triples, axis=1) for axis in (x, y))
    x_next, y_next = np.roll(x, -1, axis=1), np.roll(y, -1, axis=1)
    x_last, y_last = np.roll(x, -2, axis=1), np.roll(y, -2, axis=1)
    area = ((x_next - x) * (y_last - y) - (x_last - x) * (y_next - y))[:, :1]
    area[np.abs(area) < _SMALLEST_AREA] = np.inf  # no triple was found, so nothing is predicted
    alpha = (x_next * y_last - x_last * y_next) / area
    slopes = (y_next - y_last) * tangents[:, :1] + (x_last - x_next) * tangents[:, 1:]
    return Anchors(np.take_along_axis(neighbours, triples, axis=1), alpha, slopes / area)


@compiled
def _choose_triples(
    xs: np.ndarray, ys: np.ndarray, variances: np.ndarray, tangents: np.ndarray, triples: np.ndarray
) -> None:
    """Try every triple of each bin's neighbours, whose places are given from that bin."""
    n_bins, n_neighbours = xs.shape
    for k in range(n_bins):
        x, y = xs[k], ys[k]
        least = np.inf
        for a in range(n_neighbours):
            for b in range(a):
                for c in range(b):
                    area = (x[b] - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (y[b] - y[a])
                    if abs(area) < _SMALLEST_AREA:
                        continue
                    error = 0.0
                    i, j, m = a, b, c
                    for _ in range(3):
                        alpha = (x[j] * y[m] - x[m] * y[j]) / area
                        across = (y[j] - y[m]) * tangents[k, 0] + (x[m] - x[j]) * tangents[k, 1]
                        slope = across / area
                        gain = alpha * alpha + _TANGENT_WEIGHT * (slope * slope)
                        error += gain * variances[k, i]
                        i, j, m = j, m, i
                    if error < least:
                        least = error
                        triples[k, 0], triples[k, 1], triples[k, 2] = a, b, c
