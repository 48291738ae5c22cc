"""The Gaussian-weighted sums of equation 3, exactly, at every node of a grid.

A Gaussian is a product of one factor per axis. Observations are sorted, so that those which agree
along an axis share its factor. Nodes so far away that every weight underflows are summed again.
"""

import math

import numpy as np

from ffcore.compute import compiled, in_batches
from ffcore.flows.far_nodes import far_sums
from ffcore.flows.pooling import LEVELS, MAX_POOLED, Pooled, pool
from ffcore.limits import runs

# These bound the memory and share out the work. They were set by hand.
_MAX_FACTORS = 2**23  # in one part's tables, in 67 MB
_WORTH_SPLITTING = 2**16  # more observations than this are shared between two threads
_PARTS_AT_ONCE = 4  # the most parts that are held side by side
_SUMS_AT_ONCE = 2**25  # the most sums that those hold, in 270 MB
_FAR_AT_ONCE = 2**21  # the most nodes that are summed again in one pass

_CACHE_LINE = 64  # bytes
_UNDERFLOW = 1e-280  # a total weight below this may have lost terms that matter

Grid = tuple[np.ndarray, ...]
Part = tuple[np.ndarray, np.ndarray]  # some of the features, before and after the change


def weighted_sums(
    before: np.ndarray, after: np.ndarray, grid: Grid, sharpness: float
) -> np.ndarray:
    """The denominator and the numerators of equation 3.

    Args:
        before: `(N, D)` features.
        after: `(N, D)`, the same features after the change.
        grid: the nodes' coordinates along each of the D axes.
        sharpness: `1 / (2 sigma^2)`. The weight at a distance d is `exp(-sharpness * d^2)`.

    Returns:
        `(nodes, 1 + D)`, each row up to a factor of its own.
    """
    sizes = tuple(len(axis) for axis in grid)
    parts = _split(before, after, sum(sizes))
    sums, kept_pools = _sum_parts(parts, grid, sharpness)

    underflowed = np.flatnonzero(sums[:, 0] < _UNDERFLOW)
    for run in runs(len(underflowed), _FAR_AT_ONCE):
        far = underflowed[run]
        indices = np.unravel_index(far, sizes)
        nodes = np.stack([axis[i] for axis, i in zip(grid, indices, strict=True)], axis=1)
        pools = kept_pools or (pool(*part) for part in parts)
        sums[far] = far_sums(pools, nodes, sharpness)
    return sums


def _split(before: np.ndarray, after: np.ndarray, factors_per_point: int) -> list[Part]:
    """Cut the observations into parts whose tables of factors fit in memory."""
    if before.dtype == np.uint8 and LEVELS * factors_per_point > _MAX_FACTORS:
        before = before.astype(np.float32)  # long axes leave no room for every level's factors
    part_size = MAX_POOLED
    if before.dtype != np.uint8:
        part_size = min(part_size, _MAX_FACTORS // factors_per_point + 1)
    count = math.ceil(len(before) / part_size)
    if len(before) > _WORTH_SPLITTING:
        count = max(count, 2)
    return list(zip(np.array_split(before, count), np.array_split(after, count), strict=True))


def _sum_parts(parts: list[Part], grid: Grid, sharpness: float) -> tuple[np.ndarray, list[Pooled]]:
    """The `(nodes, 1 + D)` sums over all parts; and the parts pooled, if they are few."""

    def sum_part(part: Part) -> tuple[Pooled, np.ndarray]:
        pooled = pool(*part)
        return pooled, _separable_sums(pooled, grid, sharpness)

    n_columns = 1 + len(grid)
    total = np.zeros(n_columns * math.prod(map(len, grid)))
    at_once = max(1, min(_PARTS_AT_ONCE, _SUMS_AT_ONCE // len(total)))
    kept_pools = []
    for pooled, part_sums in in_batches(sum_part, parts, at_once):
        total += part_sums
        del part_sums  # as large as the result, so free it before the next is made
        if len(parts) <= _PARTS_AT_ONCE:
            kept_pools.append(pooled)
    by_node = total.reshape(-1, n_columns, len(grid[-1])).swapaxes(1, 2)
    return by_node.reshape(-1, n_columns), kept_pools


def _separable_sums(pooled: Pooled, grid: Grid, sharpness: float) -> np.ndarray:
    """One part's sums, flat, in the order `(*all axes but the last, 1 + D, the last axis)`."""
    sizes = np.array([len(axis) for axis in grid])

    # Each axis has a `(levels, nodes)` table of factors. The tables lie end to end.
    table_sizes = sizes * [len(levels) for levels in pooled.levels]
    table_starts = np.cumsum([0, *table_sizes])
    factors = _aligned_zeros(table_starts[-1])
    for d, (levels, axis) in enumerate(zip(pooled.levels, grid, strict=True)):
        exponents = -sharpness * (levels[:, None] - axis) ** 2
        np.exp(exponents.ravel(), out=factors[table_starts[d] : table_starts[d + 1]])

    # So do the stages of the sum. Stage d spans the nodes of axis d and of all later axes.
    stage_sizes = (1 + len(grid)) * np.cumprod(sizes[::-1])[::-1]
    stage_starts = np.cumsum([0, *stage_sizes])
    stages = _aligned_zeros(stage_starts[-1])

    layout = [offsets.astype(np.uint64) for offsets in (sizes, table_starts, stage_starts)]
    _sum_by_axis(pooled.codes, pooled.totals, factors, stages, *layout)
    return stages[: stage_sizes[0]]


def _aligned_zeros(count: int) -> np.ndarray:
    """Zeros that start on a cache line, which takes a quarter off the time of `_sum_by_axis`."""
    item_size = np.dtype(float).itemsize
    spare = np.zeros(count + _CACHE_LINE // item_size)
    bytes_to_line = -spare.ctypes.data % _CACHE_LINE
    first = bytes_to_line // item_size
    return spare[first : first + count]


@compiled
def _sum_by_axis(
    codes: np.ndarray,
    totals: np.ndarray,
    factors: np.ndarray,
    stages: np.ndarray,
    sizes: np.ndarray,
    table_starts: np.ndarray,
    stage_starts: np.ndarray,
) -> None:
    """Sum one axis at a time, from the last, and leave the result in stage 0.

    Stage d sums the current run of points that agree on the axes before d. When the run ends it
    is multiplied by their shared factor once, not once per point.
    """
    count, dimension = codes.shape
    last = dimension - 1
    width = sizes[last]
    for n in range(count):
        # Add the point to the last stage, by its factors along the last axis.
        own_factors = table_starts[last] + codes[n, last] * width
        row = stage_starts[last]
        for c in range(dimension + 1):
            total = totals[n, c]
            for j in range(width):
                stages[row + j] += total * factors[own_factors + j]
            row += width

        shared = 0  # the leading axes on which the next point agrees with this one
        while shared < last and n + 1 < count and codes[n + 1, shared] == codes[n, shared]:
            shared += 1

        # Along the other axes a run ends here: pass each one's stage on, and empty it.
        for d in range(last - 1, shared - 1, -1):
            finished = stage_starts[d + 1]
            length = stage_starts[d + 2] - finished
            own_factors = table_starts[d] + codes[n, d] * sizes[d]
            row = stage_starts[d]
            for node in range(sizes[d]):
                factor = factors[own_factors + node]
                if factor != 0:
                    for j in range(length):
                        stages[row + j] += factor * stages[finished + j]
                row += length
            for j in range(length):
                stages[finished + j] = 0.0
