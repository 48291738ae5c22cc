"""Keeping tones in order where a fitted colour table has little evidence."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import isotonic_regression

# Set by hand, on the tuning scenes that notebook 22 describes.
_NEGATIVE_CORRELATION = -0.8  # brightness that correlates below this is a negative's
_TOO_FEW_PIXELS = 20  # with no more than these, such a correlation may be chance
_SUPPORT_BLUR = 0.7  # nodes: the sigma by which a pixel vouches for the nodes around it
_LEAST_SUPPORT = 1e-6  # pixels: the weight of a node that is far from all of them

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
        table: the output colour at each node.
        support: `(n, n, n)`, the number of pixels at each node. The less, the more it gives way.

    Returns:
        The mended table, of the same shape.
    """
    weights = gaussian_filter(support, _SUPPORT_BLUR, mode="constant").ravel() + _LEAST_SUPPORT
    give = 1 - np.minimum(weights, 1) ** 2  # a node with a whole pixel behind it stays
    mended = table.reshape(-1, 3).copy()
    for channel, values in enumerate(mended.T):
        for rising_channels in ((channel,), (0, 1, 2)):
            nodes, lines = _lines(len(table), rising_channels)
            nodes, lines = _reversed_lines(values, nodes, lines)
            if len(nodes):
                rising = _isotonic_lines(values[nodes], weights[nodes], lines)
                values[nodes] += give[nodes] * (rising - values[nodes])
    return mended.reshape(table.shape)


@cache
def _lines(size: int, channels: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """A grid's nodes, in lines along which `channels` rise together; and each one's line."""
    places = np.indices((size, size, size)).reshape(3, -1)
    steps_taken = places[list(channels)].min(axis=0)
    places[list(channels)] -= steps_taken
    lines = np.array([size * size, size, 1]) @ places  # each is known by its first node
    nodes = np.argsort(lines, kind="stable")
    return nodes, lines[nodes]


def _reversed_lines(
    values: np.ndarray, nodes: np.ndarray, lines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What `_lines` gave, for only those lines along which `values` somewhere fall."""
    falls = (np.diff(values[nodes]) < 0) & (lines[1:] == lines[:-1])
    is_reversed = np.zeros(len(values), bool)
    is_reversed[lines[1:][falls]] = True
    kept = is_reversed[lines]
    return nodes[kept], lines[kept]


def _isotonic_lines(values: np.ndarray, weights: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The weighted isotonic fit to each of many lines, which are laid end to end."""
    # With each line lifted clear above the last, one regression does them all. Lifting costs
    # digits, so it only decides which values are pooled, and their means are taken afresh.
    clearance = np.ptp(values) + 1
    starts = isotonic_regression(values + clearance * lines, weights=weights).blocks
    totals = np.add.reduceat(weights * values, starts[:-1])
    means = totals / np.add.reduceat(weights, starts[:-1])
    return np.repeat(means, np.diff(starts))
