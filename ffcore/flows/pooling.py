"""Observations sorted by their feature, with equal ones merged, so that they can share work."""

import math
from typing import NamedTuple

import numpy as np

from ffcore.compute import compiled

_INDEX_BITS = 20  # the low bits of a sort key, which hold the observation's index
MAX_POOLED = 2**_INDEX_BITS  # observations in one call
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

    keys, n_keyed = _sorted_keys(codes, levels)
    distinct = np.empty((count, dimension), np.uint32)
    totals = np.zeros((count, 1 + dimension))
    n_distinct = _merge(before, after, codes, keys, n_keyed, distinct, totals)
    return Pooled(levels, distinct[:n_distinct], totals[:n_distinct])


def _for_compiler(features: np.ndarray) -> np.ndarray:
    """The features as one of two kinds of array, since each kind is compiled for separately."""
    dtype = np.uint8 if features.dtype == np.uint8 else float
    return np.require(features, dtype, requirements=("C", "W"))


def _sorted_keys(codes: np.ndarray, levels: list[np.ndarray]) -> tuple[np.ndarray, int]:
    """Sort the points by one number each, which is much quicker than `np.lexsort`.

    Returns:
        Keys whose digits are a point's codes and then its index; and how many axes' codes fit.
    """
    n_keyed = len(levels)
    while MAX_POOLED * math.prod(map(len, levels[:n_keyed])) >= _KEY_RANGE:
        n_keyed -= 1
    keys = codes[:, 0].astype(np.int64)
    for axis in range(1, n_keyed):
        keys *= len(levels[axis])
        keys += codes[:, axis]
    keys <<= _INDEX_BITS
    keys += np.arange(len(keys))
    keys.sort()
    return keys, n_keyed


@compiled
def _merge(
    before: np.ndarray,
    after: np.ndarray,
    codes: np.ndarray,
    keys: np.ndarray,
    n_keyed: int,
    distinct: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Fill a row of `distinct` and of `totals` for each run of equal codes, and count the runs."""
    dimension = codes.shape[1]
    n_distinct = 0
    previous_digits = -1
    previous = np.uint64(0)
    for position in range(len(keys)):
        digits = keys[position] >> _INDEX_BITS
        n = np.uint64(keys[position] & (MAX_POOLED - 1))
        is_new = digits != previous_digits
        for d in range(n_keyed, dimension):
            is_new |= codes[n, d] != codes[previous, d]
        n_distinct += is_new
        previous_digits, previous = digits, n

        row = np.uint64(n_distinct - 1)
        totals[row, 0] += 1
        for d in range(dimension):
            distinct[row, d] = codes[n, d]
            totals[row, d + 1] += np.float64(after[n, d]) - np.float64(before[n, d])  # equation 1
    return n_distinct
