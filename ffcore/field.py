"""A feature flow field in any feature space.

Miller, Tieu and Stauffer, "Learning Object-Independent Modes of Variation with Feature Flow
Fields", MIT AI Memo 2001-021, equations 1 to 3.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ffcore.compute import compiled

MAX_DIMENSION = 12
MAX_NODES = 2**24

_CHUNK = 2**19  # observations summed at a time, which bounds the memory
_UNDERFLOW = 1e-280  # a total weight below this may have lost terms that matter
_NEGLIGIBLE = 45  # exp(-45) of the largest weight is below rounding
_BLOCK = 128


@dataclass(frozen=True, eq=False)
class FeatureFlow:
    """A displacement at every node of a grid over a D-dimensional feature space.

    Attributes:
        axes: the D increasing arrays of node coordinates.
        vectors: the displacements, `(len(axes[0]), ..., len(axes[-1]), D)`.
    """

    axes: tuple[np.ndarray, ...]
    vectors: np.ndarray

    @classmethod
    def estimate(
        cls, source: ArrayLike, target: ArrayLike, *, axes: Sequence[ArrayLike], sigma: float
    ) -> Self:
        """Equation 3: at each node, the Gaussian-weighted mean of the observed changes.

        The sum is exact. It is fastest when feature values repeat, as 8-bit colours do.

        Args:
            source, target: `(N, D)` features before and after the change.
            axes: node coordinates along each of the D dimensions.
            sigma: the memo's sigma, in feature units. Towards 0 each node takes its nearest
                observation's vector; towards infinity all take the mean vector.

        >>> flow = FeatureFlow.estimate([[0], [2]], [[1], [5]], axes=[[0, 1, 2]], sigma=0.01)
        >>> flow.vectors.ravel().tolist()
        [1.0, 2.0, 3.0]
        """
        grid = _checked_axes(axes)
        before = _checked_features(source, len(grid), "source")
        after = _checked_features(target, len(grid), "target")
        if before.shape != after.shape:
            raise ValueError(f"source is {before.shape} but target is {after.shape}")
        if not sigma > 0:
            raise ValueError(f"sigma must be positive, not {sigma}")
        sharpness = 0.5 / min(max(float(sigma), 1e-100), 1e100) ** 2

        sums = np.zeros((len(grid) + 1, math.prod(map(len, grid))))
        for start in range(0, len(before), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            sums += _weighted_sums(before[chunk], after[chunk], grid, sharpness)
        sums = sums.T
        if (far := sums[:, 0] < _UNDERFLOW).any():
            nodes = grid_nodes(grid).reshape(-1, len(grid))[far]
            sums[far] = _stabilised_sums(before, after, nodes, sharpness)
        vectors = np.ascontiguousarray(sums[:, 1:] / sums[:, :1])
        return cls(grid, vectors.reshape(*map(len, grid), len(grid)))

    @property
    def nodes(self) -> np.ndarray:
        """The coordinates of every node, in the shape of `vectors`."""
        return grid_nodes(self.axes)

    def at(self, features: ArrayLike) -> np.ndarray:
        """The displacement at `(..., D)` features: linear between nodes, constant beyond them."""
        from scipy.ndimage import map_coordinates

        points = np.asarray(features, dtype=float)
        flat = _checked_features(points.reshape(-1, points.shape[-1]), len(self.axes), "features")
        index = [np.interp(x, a, np.arange(len(a))) for x, a in zip(flat.T, self.axes, strict=True)]
        parts = np.moveaxis(self.vectors, -1, 0)
        moves = [map_coordinates(part, index, order=1, mode="nearest") for part in parts]
        return np.stack(moves, axis=-1).reshape(points.shape)

    def __call__(self, features: ArrayLike) -> np.ndarray:
        """Where the flow carries `(..., D)` features: each plus its displacement."""
        return np.asarray(features) + self.at(features)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vectors, dtype=dtype, copy=copy)


def grid_nodes(axes: Sequence[np.ndarray]) -> np.ndarray:
    """The coordinates of a grid's nodes, `(len(axes[0]), ..., len(axes[-1]), D)`."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def _checked_axes(axes: Sequence[ArrayLike]) -> tuple[np.ndarray, ...]:
    if not 1 <= len(axes) <= MAX_DIMENSION:
        raise ValueError(f"there must be 1 to {MAX_DIMENSION} axes, not {len(axes)}")
    grid = tuple(np.array(axis, dtype=float) for axis in axes)
    for axis in grid:
        if axis.ndim != 1 or not (axis.size and np.isfinite(axis).all() and all(np.diff(axis) > 0)):
            raise ValueError("each of the axes must be a 1-D array of increasing coordinates")
    if (count := math.prod(map(len, grid))) > MAX_NODES:
        raise ValueError(f"the grid has {count:,} nodes; the limit is {MAX_NODES:,}")
    return grid


def _checked_features(features: ArrayLike, dimension: int, name: str) -> np.ndarray:
    array = np.asarray(features)
    if array.ndim != 2 or array.shape[1] != dimension or not len(array):
        raise ValueError(f"{name} must be (N, {dimension}) with N >= 1, not {array.shape}")
    if array.dtype != np.uint8:
        array = array.astype(float, copy=False)
        if not np.isfinite(array).all():
            raise ValueError(f"{name} holds NaN or infinity")
    return array


def _weighted_sums(
    before: np.ndarray, after: np.ndarray, grid: tuple[np.ndarray, ...], sharpness: float
) -> np.ndarray:
    """Equation 3's denominator and numerators at every node, `(1 + D, nodes)`.

    The Gaussian is a product of one factor per axis, which is tabulated per distinct value.
    """
    codes, tables = [], []
    for column, axis in zip(before.T, grid, strict=True):
        if column.dtype == np.uint8:
            levels, code = np.arange(256.0), column
        else:
            levels, code = np.unique(column, return_inverse=True)
        codes.append(code)
        tables.append(np.exp(-sharpness * (levels[:, None] - axis) ** 2).ravel())
    order = np.lexsort(codes[-2::-1]) if len(grid) > 1 else np.arange(len(before))
    sizes = np.array([len(axis) for axis in grid])
    starts = np.cumsum([0, *map(len, tables)])
    sums = _contract(
        before, after, np.stack(codes, 1), order, np.concatenate(tables), starts, sizes
    )
    return np.moveaxis(sums.reshape(-1, len(grid) + 1, sizes[-1]), 1, 0).reshape(len(grid) + 1, -1)


@compiled
def _add_outer(left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
    for i in range(len(left)):
        row, factor = total[i * len(right) : (i + 1) * len(right)], left[i]
        for j in range(len(right)):
            row[j] += factor * right[j]


@compiled
def _contract(
    before: np.ndarray,
    after: np.ndarray,
    codes: np.ndarray,
    order: np.ndarray,
    tables: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
) -> np.ndarray:
    """Sum one axis at a time, from the last, over observations sorted by the earlier axes.

    `partial[d]` sums the current run of observations that agree on the axes before d. When the
    run ends it is multiplied by their shared factor once, not once per observation.
    """
    last = len(sizes) - 1
    partial = [np.zeros(np.prod(sizes[d:]) * (last + 2)) for d in range(last + 1)]
    innermost, width = partial[last], sizes[last]
    change = np.ones(last + 2)
    for position, n in enumerate(order):
        for d in range(last + 1):
            change[d + 1] = np.float64(after[n, d]) - np.float64(before[n, d])  # equation 1
        start = starts[last] + np.int64(codes[n, last]) * width
        _add_outer(change, tables[start : start + width], innermost)
        shared = 0
        if position + 1 < len(order):
            while shared < last and codes[order[position + 1], shared] == codes[n, shared]:
                shared += 1
        for d in range(last - 1, shared - 1, -1):
            start = starts[d] + np.int64(codes[n, d]) * sizes[d]
            _add_outer(tables[start : start + sizes[d]], partial[d + 1], partial[d])
            partial[d + 1][:] = 0
    return partial[0]


def _stabilised_sums(
    before: np.ndarray, after: np.ndarray, nodes: np.ndarray, sharpness: float
) -> np.ndarray:
    """The same sums, `(nodes, 1 + D)`, each divided by its largest weight so none underflows."""
    from scipy.spatial import KDTree

    tree = KDTree(before, leafsize=_BLOCK, balanced_tree=False)
    points = tree.data[tree.indices]  # neighbours in space are now neighbours in memory
    starts = np.arange(0, len(points), _BLOCK)
    low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    nearest = tree.data[tree.query(nodes)[1]]
    return _sum_near(points, after[tree.indices] - points, low, high, nodes, nearest, sharpness)


@compiled
def _sum_near(
    points: np.ndarray,
    changes: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    nodes: np.ndarray,
    nearest: np.ndarray,
    sharpness: float,
) -> np.ndarray:
    """The direct sum, passing over blocks of points whose bounding box is too far to count."""
    dimension = points.shape[1]
    sums = np.zeros((len(nodes), dimension + 1))
    for m, node in enumerate(nodes):
        least = 0.0
        for d in range(dimension):
            least += (nearest[m, d] - node[d]) ** 2
        for block in range(len(low)):
            gap = 0.0
            for d in range(dimension):
                gap += max(low[block, d] - node[d], node[d] - high[block, d], 0.0) ** 2
            if (gap - least) * sharpness > _NEGLIGIBLE:
                continue
            for n in range(block * _BLOCK, min((block + 1) * _BLOCK, len(points))):
                squared = 0.0
                for d in range(dimension):
                    squared += (points[n, d] - node[d]) ** 2
                weight = math.exp(-sharpness * max(squared - least, 0.0))
                sums[m, 0] += weight
                for d in range(dimension):
                    sums[m, d + 1] += weight * changes[n, d]
    return sums
