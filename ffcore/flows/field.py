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

from ffcore.flows.sums import weighted_sums

MAX_DIMENSION = 12
MAX_NODES = 2**24
_SIGMA_RANGE = 1e-100, 1e100  # sigma is kept within this, so that its square is a finite number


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
            source: `(N, D)` features before the change, the memo's f(p1).
            target: `(N, D)` features after it, the memo's f(p2).
            axes: node coordinates along each of the D dimensions.
            sigma: the memo's sigma, in feature units. Towards 0 each node takes its nearest
                observation's vector; towards infinity all take the mean vector.

        Returns:
            The flow, the memo's Phi.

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
        narrowest, widest = _SIGMA_RANGE
        sharpness = 0.5 / min(max(float(sigma), narrowest), widest) ** 2

        sums = weighted_sums(before, after, grid, sharpness)
        total_weights, weighted_changes = sums[:, :1], sums[:, 1:]
        vectors = np.ascontiguousarray(weighted_changes / total_weights)
        return cls(grid, vectors.reshape(*map(len, grid), len(grid)))

    @property
    def nodes(self) -> np.ndarray:
        """The coordinates of every node, in the shape of `vectors`."""
        return grid_nodes(self.axes)

    def at(self, features: ArrayLike) -> np.ndarray:
        """The displacement at any features: linear between nodes, and constant beyond them.

        Args:
            features: `(..., D)`, in the units of `axes`.

        Returns:
            The displacements, of the same shape.
        """
        from scipy.ndimage import map_coordinates

        points = self._points(features)
        columns = points.reshape(-1, len(self.axes)).T
        in_nodes = [
            np.interp(column, axis, np.arange(len(axis)))
            for column, axis in zip(columns, self.axes, strict=True)
        ]
        planes = np.moveaxis(self.vectors, -1, 0)
        moves = [map_coordinates(plane, in_nodes, order=1, mode="nearest") for plane in planes]
        return np.stack(moves, axis=-1).reshape(points.shape)

    def _points(self, features: ArrayLike) -> np.ndarray:
        """`(..., D)` features as floats, checked."""
        points = np.asarray(features, dtype=float)
        dimension = len(self.axes)
        if points.shape[-1:] != (dimension,):
            raise ValueError(f"features must be (..., {dimension}), not {points.shape}")
        _checked_features(points.reshape(-1, dimension), dimension, "features")
        return points

    def __call__(self, features: ArrayLike) -> np.ndarray:
        """Move features by the flow.

        Args:
            features: `(..., D)`, in the units of `axes`.

        Returns:
            Each plus its displacement, in the same shape.
        """
        return np.asarray(features) + self.at(features)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vectors, dtype=dtype, copy=copy)


def grid_nodes(axes: Sequence[np.ndarray]) -> np.ndarray:
    """The coordinates of a grid's nodes.

    Args:
        axes: the coordinates along each of D axes.

    Returns:
        `(len(axes[0]), ..., len(axes[-1]), D)`.
    """
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def _checked_axes(axes: Sequence[ArrayLike]) -> tuple[np.ndarray, ...]:
    if not 1 <= len(axes) <= MAX_DIMENSION:
        raise ValueError(f"there must be 1 to {MAX_DIMENSION} axes, not {len(axes)}")
    grid = tuple(np.array(axis, dtype=float) for axis in axes)
    for axis in grid:
        is_row = axis.ndim == 1 and axis.size > 0
        if not (is_row and np.isfinite(axis).all() and (np.diff(axis) > 0).all()):
            raise ValueError("each of the axes must be a 1-D array of increasing coordinates")
    count = math.prod(map(len, grid))
    if count > MAX_NODES:
        raise ValueError(f"the grid has {count:,} nodes; the limit is {MAX_NODES:,}")
    return grid


def _checked_features(features: ArrayLike, dimension: int, name: str) -> np.ndarray:
    array = np.asarray(features)
    if array.ndim != 2 or array.shape[1] != dimension or not len(array):
        raise ValueError(f"{name} must be (N, {dimension}) with N >= 1, not {array.shape}")
    if array.dtype not in (np.uint8, np.float32):  # these are widened later, a part at a time
        array = array.astype(float, copy=False)
    if array.dtype != np.uint8 and not np.isfinite([array.min(), array.max()]).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return array
