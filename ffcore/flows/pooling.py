"""Observations sorted by their feature, with equal ones merged, so that they can share work."""

from typing import NamedTuple

import numpy as np

from ffcore.compute import compiled

MAX_POOLED = 2**20  # observations in one call; each one's index is the low digit of its sort key
LEVELS = 256  # of an 8-bit feature
_KEY_RANGE = 2**62  # sort keys stay below this, and so fit in 64 bits


class Pooled(NamedTuple):
    """Distinct points in sorted order.

    Attributes:
        levels: for each axis, the values that occur.
        codes: `(M, D)`, each point as indices into `levels`.
        totals: `(M, 1 + D)`, the number of observations at each, and their summed changes.
    """

    levels: list[np.ndarray]
    codes: np.ndarray
    totals: np.ndarray


def pool(before: np.ndarray, after: np.ndarray) -> Pooled:
    """Equations 1 and 2: plant each observed change at the feature's first value.

    Args:
        before: `(N, D)` features, with N up to `MAX_POOLED`.
        after: `(N, D)`, the same features after the change.

    Returns:
        The distinct values of `before`, and the changes seen at each.
    """
    before, after = _for_compiler(before), _for_compiler(after)
    count, dimension = before.shape
    if before.dtype == np.uint8:
        levels = [np.arange(float(LEVELS))] * dimension
        codes = before
    else:
        uniques = [np.unique(column, return_inverse=True) for column in before.T]
        levels = [values for values, _ in uniques]
        codes = np.stack([indices for _, indices in uniques], axis=1)

    order = _sorted_order(codes, levels)
    distinct = np.empty((count, dimension), np.uint32)
    totals = np.zeros((count, 1 + dimension))
    n_distinct = _merge(before, after, codes, order, distinct, totals)
    return Pooled(levels, distinct[:n_distinct], totals[:n_distinct])


def _for_compiler(features: np.ndarray) -> np.ndarray:
    """The features as one of two kinds of array, since each kind is compiled for separately."""
    dtype = np.uint8 if features.dtype == np.uint8 else float
    return np.require(features, dtype, requirements=("C", "W"))


def _sorted_order(codes: np.ndarray, levels: list[np.ndarray]) -> np.ndarray:
    """The points' indices, ordered by their codes along as many axes as fit in one number."""
    # Sorting such numbers is much quicker than `np.lexsort`.
    keys = codes[:, 0].astype(np.int64)
    key_range = MAX_POOLED * len(levels[0])
    for axis in range(1, len(levels)):
        key_range *= len(levels[axis])
        if key_range >= _KEY_RANGE:
            break
        keys *= len(levels[axis])
        keys += codes[:, axis]
    keys *= MAX_POOLED
    keys += np.arange(len(keys), dtype=np.int32)
    keys.sort()
    keys &= MAX_POOLED - 1
    return keys.view(np.uint64)


@compiled
def _merge(
    before: np.ndarray,
    after: np.ndarray,
    codes: np.ndarray,
    order: np.ndarray,
    distinct: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Fill a row of `distinct` and of `totals` for each run of equal codes, and count the runs."""
    dimension = codes.shape[1]
    row = np.uint64(0)
    previous = order[0]
    for position in range(len(order)):
        n = order[position]
        is_new = False
        for d in range(dimension):
            is_new |= codes[n, d] != codes[previous, d]
        row += np.uint64(is_new)
        previous = n
        totals[row, 0] += 1
        for d in range(dimension):
            distinct[row, d] = codes[n, d]
            totals[row, d + 1] += np.float64(after[n, d]) - np.float64(before[n, d])  # equation 1
    return np.int64(row) + 1  # type: ignore[return-value]
