"""Keeping tones in order where a fitted colour table has little evidence."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ffcore.compute import allocating

# Set by hand, on two thirds of the real scenes in docs/results.md.
_NEGATIVE_CORRELATION = -0.8  # brightness that correlates below this is a negative's
_TOO_FEW_PIXELS = 20  # with no more than these, such a correlation may be chance

_FLAT = 1e-9  # a covariance this small is only rounding


def is_negative(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether one image is plainly the other's negative, so that tones are meant to be reversed.

    Args:
        before: `(N, 3)`, the source's colours in 0..1.
        after: `(N, 3)`, the target's.

    Returns:
        True if brightness falls in one as it rises in the other.
    """
    if len(before) <= _TOO_FEW_PIXELS:
        return False
    covariance = np.cov(before.mean(axis=1), after.mean(axis=1), bias=True)
    if_correlated = np.sqrt(covariance[0, 0] * covariance[1, 1])
    return bool(covariance[0, 1] < _NEGATIVE_CORRELATION * if_correlated - _FLAT)


def keep_order(table: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Undo reversals of tone in an `(n, n, n, 3)` table, except where pixels vouch for them.

    Raising a channel must not lower that channel, and adding grey must not lower any.

    Args:
        support: `(n, n, n)`, the number of pixels at each node. The less, the more it gives way.
    """
    weights = gaussian_filter(support, 0.7, mode="constant").ravel() + 1e-6
    size, channels = len(table), np.moveaxis(table, 3, 0).reshape(3, -1).copy()
    places = np.indices(support.shape).reshape(3, -1)
    for own, channel in zip(np.eye(3, dtype=bool), channels, strict=True):
        for way in (own, np.ones(3, bool)):
            firsts = np.flatnonzero(places[way].min(axis=0) == 0)
            lengths = size - places[way][:, firsts].max(axis=0)
            _make_rising(channel, weights, firsts, lengths, int(way @ [size * size, size, 1]))
    return np.ascontiguousarray(channels.T).reshape(table.shape)


@allocating
def _make_rising(
    values: np.ndarray, weights: np.ndarray, firsts: np.ndarray, lengths: np.ndarray, stride: int
) -> None:
    """Move each line of values towards its weighted isotonic fit (pool adjacent violators)."""
    means, masses = np.empty(lengths.max()), np.empty(lengths.max())
    ends = np.empty(lengths.max(), np.int64)
    for line, first in enumerate(firsts):
        top = 0
        for n in range(lengths[line]):
            node = first + n * stride
            means[top], masses[top], ends[top] = values[node], weights[node], n + 1
            while top and means[top - 1] > means[top]:
                total = masses[top - 1] + masses[top]
                means[top - 1] += (means[top] - means[top - 1]) * masses[top] / total
                masses[top - 1], ends[top - 1] = total, ends[top]
                top -= 1
            top += 1
        block = 0
        for n in range(lengths[line]):
            block += n == ends[block]
            node = first + n * stride
            values[node] += (1 - min(weights[node], 1.0) ** 2) * (means[block] - values[node])
