"""Equation 3's sums at nodes so far from every observation that all their weights underflow.

Each node's weights are divided by its largest, which changes no ratio. Only the observations that
are nearly as close as its nearest then count, and most of the others are never looked at.
"""

import math
from collections.abc import Iterable

import numpy as np

from ffcore.compute import compiled
from ffcore.flows.pooling import Pooled

_NEGLIGIBLE = 45  # exp(-45) of the largest weight is below rounding
_BLOCK = (
    64  # successive points that share a bounding box; set by hand, and only speed depends on it
)


def far_sums(pools: Iterable[Pooled], nodes: np.ndarray, sharpness: float) -> np.ndarray:
    """Sum over the observations directly.

    Args:
        pools: the observations, in parts.
        nodes: `(F, D)` coordinates. It is quickest if each lies near the one before.
        sharpness: `1 / (2 sigma^2)`.

    Returns:
        `(F, 1 + D)`: each node's denominator and numerators, over its largest weight.
    """
    sums = np.zeros((len(nodes), 1 + nodes.shape[1]))
    least = np.full(len(nodes), np.inf)
    for levels, codes, totals in pools:
        points = np.array([values[code] for values, code in zip(levels, codes.T, strict=True)])
        block_starts = np.arange(0, len(totals), _BLOCK)
        low = np.minimum.reduceat(points, block_starts, axis=1)
        high = np.maximum.reduceat(points, block_starts, axis=1)
        gaps = np.empty(len(block_starts))
        squares = np.empty(len(totals))
        near = np.empty(len(totals), np.uint32)
        _add_near(points, totals, low, high, nodes, sharpness, gaps, squares, near, least, sums)
    return sums


@compiled
def _add_near(
    points: np.ndarray,
    totals: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    nodes: np.ndarray,
    sharpness: float,
    gaps: np.ndarray,
    squares: np.ndarray,
    near: np.ndarray,
    least: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add `(D, M)` points to `sums`, passing over blocks whose box is too far to count.

    All distances are squared. `low` and `high` are the boxes' corners. A node's sums are kept
    divided by the weight at `least`, its smallest distance so far. The loop works in `gaps` (the
    distance to each box), `squares` (to each point) and `near` (the points that may count).
    """
    dimension, count = points.shape
    margin = _NEGLIGIBLE / sharpness
    nearest = np.uint64(0)
    for m in range(len(nodes)):
        # Measure to every box, and to the last node's nearest point, which is a good first guess.
        closest = 0.0
        for block in range(len(gaps)):
            gaps[block] = 0.0
        for d in range(dimension):
            x = nodes[m, d]
            offset = points[d, nearest] - x
            closest += offset * offset
            for block in range(len(gaps)):
                gap = max(max(low[d, block] - x, x - high[d, block]), 0.0)
                gaps[block] += gap * gap
        reach = min(closest, least[m]) + margin

        # List the points within reach, which shrinks as nearer ones turn up.
        n_near = np.uint64(0)
        for block in range(len(gaps)):
            if gaps[block] > reach:
                continue
            first = np.uint64(block * _BLOCK)
            stop = np.uint64(min((block + 1) * _BLOCK, count))
            for n in range(first, stop):
                squares[n] = 0.0
            for d in range(dimension):
                x = nodes[m, d]
                for n in range(first, stop):
                    offset = points[d, n] - x
                    squares[n] += offset * offset
            hits = 0
            for n in range(first, stop):
                hits += squares[n] <= reach
            if not hits:
                continue
            for n in range(first, stop):
                near[n_near] = n
                n_near += np.uint64(squares[n] <= reach)
                if squares[n] < closest:
                    closest = squares[n]
                    nearest = np.uint64(n)
                    reach = min(reach, closest + margin)

        if closest < least[m]:
            rescale = math.exp(-sharpness * (least[m] - closest))
            for c in range(dimension + 1):
                sums[m, c] *= rescale
            least[m] = closest
        for i in range(n_near):
            point = near[i]
            if squares[point] <= reach:
                weight = math.exp(-sharpness * (squares[point] - least[m]))
                for c in range(dimension + 1):
                    sums[m, c] += weight * totals[point, c]
