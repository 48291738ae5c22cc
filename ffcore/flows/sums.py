"""The Gaussian-weighted sums of equation 3, exactly, at every node of a grid.

A Gaussian is a product of one factor per axis. Observations are sorted, so that those which agree
along an axis share its factor. Nodes so far away that every weight underflows are summed again.
Per-axis values reach the compiled loops as tuples, whose length is a constant to the compiler.
"""

import math
from typing import NamedTuple

import numpy as np

from ffcore.compute import allocating, in_threads
from ffcore.limits import runs

_CHUNK = 2**20  # the most observations in one part, which bounds the memory
_TABLE = 2**23  # the most factors in one part's tables
_WORTH_SPLITTING = 2**16
_PARTS_AT_ONCE = 4
_SUMS_AT_ONCE = 2**25  # the most sums that parts hold side by side, in 270 MB
_FAR_AT_ONCE = 2**21  # the most nodes that are summed again in one pass
_LEVELS = 256  # of an 8-bit feature
_UNDERFLOW = 1e-280  # a total weight below this may have lost terms that matter
_NEGLIGIBLE = 45  # exp(-45) of the largest weight is below rounding
_BLOCK = 64


class _Pooled(NamedTuple):
    """Distinct points in sorted order.

    Attributes:
        levels: for each axis, the values that occur.
        codes: `(M, D)`, each point as indices into `levels`.
        totals: `(M, 1 + D)`, the number of observations at each, and their summed changes.
    """

    levels: list[np.ndarray]
    codes: np.ndarray
    totals: np.ndarray


def weighted_sums(
    before: np.ndarray, after: np.ndarray, grid: tuple[np.ndarray, ...], sharpness: float
) -> np.ndarray:
    """Each node's denominator and numerators, `(nodes, 1 + D)`, up to a factor that they share.

    The weight at a distance d is `exp(-sharpness * d^2)`.
    """
    sizes = tuple(len(axis) for axis in grid)
    if before.dtype == np.uint8 and _LEVELS * sum(sizes) > _TABLE:
        before = before.astype(np.float32)  # long axes leave no room for every level's factors
    most = _CHUNK if before.dtype == np.uint8 else min(_CHUNK, _TABLE // sum(sizes) + 1)
    count = max(-(-len(before) // most), 1 + (len(before) > _WORTH_SPLITTING))
    parts = list(zip(np.array_split(before, count), np.array_split(after, count), strict=True))

    def sum_part(part: tuple[np.ndarray, np.ndarray]) -> tuple[_Pooled, np.ndarray]:
        pooled = _pool(*part)
        tables = tuple(
            np.exp(-sharpness * (levels[:, None] - axis) ** 2)
            for levels, axis in zip(pooled.levels, grid, strict=True)
        )
        return pooled, _contract(pooled.codes, pooled.totals, tables)

    pools, total = [], np.zeros((len(grid) + 1) * math.prod(sizes))
    for batch in runs(count, min(_PARTS_AT_ONCE, _SUMS_AT_ONCE // len(total))):
        for pooled, found in in_threads(sum_part, parts[batch]):
            pools += [pooled] if count <= _PARTS_AT_ONCE else []
            total += found
        del found  # as large as the result, and so freed at once, like `total` below
    sums = total.reshape(-1, len(grid) + 1, sizes[-1]).swapaxes(1, 2).reshape(-1, len(grid) + 1)
    del total

    underflowed = np.flatnonzero(sums[:, 0] < _UNDERFLOW)
    for run in runs(len(underflowed), _FAR_AT_ONCE):
        far = underflowed[run]
        indices = np.unravel_index(far, sizes)
        nodes = np.stack([axis[i] for axis, i in zip(grid, indices, strict=True)], axis=1)
        least, again = np.full(len(far), np.inf), np.zeros((len(far), len(grid) + 1))
        for levels, codes, totals in pools or (_pool(*part) for part in parts):
            points = tuple(values[code] for values, code in zip(levels, codes.T, strict=True))
            _add_near(points, totals, nodes, sharpness, least, again)
        sums[far] = again
    return sums


def _pool(before: np.ndarray, after: np.ndarray) -> _Pooled:
    before, after = (
        np.require(part, np.uint8 if part.dtype == np.uint8 else float, requirements=("C", "W"))
        for part in (before, after)
    )
    if before.dtype == np.uint8:
        levels, codes = [np.arange(float(_LEVELS))] * before.shape[1], before
    else:
        levels, columns = zip(*(np.unique(c, return_inverse=True) for c in before.T), strict=True)
        codes = np.stack(columns, axis=1)
    counts = tuple(len(values) for values in levels)
    keys = _sort_keys(codes, counts)
    keys.sort()
    return _Pooled(list(levels), *_merge(before, after, codes, counts, keys))


@allocating
def _sort_keys(codes: np.ndarray, counts: tuple[int, ...]) -> np.ndarray:
    """Each point's codes, for as many axes as fit, and then its index, as digits of one number."""
    keys, span = np.zeros(len(codes), np.int64), float(_CHUNK)
    for d, count in enumerate(counts):
        span *= count
        for n in range(len(keys) if span < 2.0**62 else 0):
            keys[n] = keys[n] * count + codes[n, d]
    for n in range(len(keys)):
        keys[n] = keys[n] * _CHUNK + n
    return keys


@allocating
def _merge(
    before: np.ndarray,
    after: np.ndarray,
    codes: np.ndarray,
    counts: tuple[int, ...],
    keys: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    dimension = len(counts)
    distinct = np.empty_like(codes)
    totals, count, previous = np.zeros((len(keys), dimension + 1)), np.uint64(0), np.uint64(0)
    for position, key in enumerate(keys):
        n, new = np.uint64(key % _CHUNK), position == 0
        for d in range(dimension):
            new |= codes[n, d] != codes[previous, d]
        count, previous = count + np.uint64(new), n
        m = count - np.uint64(1)
        totals[m, 0] += 1
        for d in range(dimension):
            distinct[m, d] = codes[n, d]
            totals[m, d + 1] += np.float64(after[n, d]) - np.float64(before[n, d])  # equation 1
    return distinct[:count], totals[:count]


@allocating
def _contract(codes: np.ndarray, totals: np.ndarray, tables: tuple[np.ndarray, ...]) -> np.ndarray:
    """Sum one axis at a time, from the last. `tables[d][code]` is a point's factors along axis d.

    Level d of `partial` sums the current run of points that agree on the axes before d. When the
    run ends it is multiplied by their shared factor once, not once per point.
    """
    last, innermost = len(tables) - 1, tables[-1].ravel()
    sizes = np.array([table.shape[1] for table in tables])
    lengths, width = np.cumprod(sizes[::-1])[::-1] * (last + 2), np.uint64(sizes[last])
    ends = np.cumsum(lengths)
    partial = np.zeros(ends[-1])
    for n in range(len(totals)):
        factors, row = np.uint64(codes[n, last]) * width, np.uint64(ends[last] - lengths[last])
        for c in range(last + 2):
            total = totals[n, c]
            for j in range(width):
                partial[row + j] += total * innermost[factors + j]
            row += width
        shared = 0
        while shared < last and n + 1 < len(totals) and codes[n + 1, shared] == codes[n, shared]:
            shared += 1
        for d in range(last - 1, shared - 1, -1):
            run, length = np.uint64(ends[d]), np.uint64(lengths[d + 1])
            row = np.uint64(ends[d] - lengths[d])
            for factor in tables[d][codes[n, d]]:
                for j in range(length if factor else np.uint64(0)):
                    partial[row + j] += factor * partial[run + j]
                row += length
            for j in range(length):
                partial[run + j] = 0
    return partial[: ends[0]]


@allocating
def _add_near(
    points: tuple[np.ndarray, ...],
    totals: np.ndarray,
    nodes: np.ndarray,
    sharpness: float,
    least: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add points directly, passing over blocks whose bounding box is too far to count.

    A node's sums are kept divided by the weight at `least`, its smallest squared distance so far.
    """
    dimension, count, margin = len(points), len(totals), _NEGLIGIBLE / sharpness
    low, high = np.empty((2, dimension, -(-count // _BLOCK)))
    for d, block in np.ndindex(low.shape):
        values = points[d][block * _BLOCK : (block + 1) * _BLOCK]
        low[d, block], high[d, block] = values.min(), values.max()
    squares, near, near_squares = np.empty(_BLOCK), np.empty(count, np.uint32), np.empty(count)
    gaps, nearest = np.empty(low.shape[1]), 0
    for m in range(len(nodes)):
        gaps[:], closest = 0, 0.0
        for d in range(dimension):
            x, lows, highs = nodes[m, d], low[d], high[d]
            closest += (points[d][nearest] - x) ** 2  # the last node's nearest is a good guess
            for block in range(len(gaps)):
                gaps[block] += max(lows[block] - x, x - highs[block], 0.0) ** 2
        reach, found = min(closest, least[m]) + margin, np.uint64(0)
        for block in range(len(gaps)):
            if gaps[block] > reach:
                continue
            first, size = np.uint64(block * _BLOCK), np.uint64(min(_BLOCK, count - block * _BLOCK))
            hits = 0
            for i in range(size):
                squared = 0.0
                for d in range(dimension):
                    squared += (points[d][first + i] - nodes[m, d]) ** 2
                squares[i] = squared
                hits += squared <= reach
            for i in range(size if hits else np.uint64(0)):
                near[found], near_squares[found] = first + i, squares[i]
                found += np.uint64(squares[i] <= reach)
                if squares[i] < closest:
                    closest, nearest = squares[i], int(np.int64(first + i))
                    reach = min(reach, closest + margin)
        if closest < least[m]:
            sums[m] *= math.exp(-sharpness * (least[m] - closest))
            least[m] = closest
        for i in range(found):
            if near_squares[i] <= reach:
                weight = math.exp(-sharpness * (near_squares[i] - least[m]))
                for c in range(dimension + 1):
                    sums[m, c] += weight * totals[near[i], c]
