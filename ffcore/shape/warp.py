"""Smooth maps of the plane: an affine part plus a bump at each control point."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import allocating
from ffcore.shape.contours import Contours

WIDTH = 24.0  # of a bump, in units


@dataclass(frozen=True, eq=False)
class Warp:
    """The map `[x, y, 1] @ affine + sum_k weights[k] / (1 + |(x, y) - centres[k]|^2 / width^2)`."""

    affine: np.ndarray
    centres: np.ndarray
    weights: np.ndarray
    width: float = WIDTH

    @classmethod
    def from_affine(cls, affine: ArrayLike, centres: np.ndarray, width: float = WIDTH) -> Self:
        """A `(3, 2)` affine map, with control points that can bend it later."""
        return cls(np.asarray(affine, dtype=float), centres, np.zeros_like(centres), width)

    def __call__(self, points: ArrayLike) -> np.ndarray:
        """Map `(..., 2)` points."""
        array = np.asarray(points, dtype=float)
        if array.shape[-1:] != (2,):
            raise ValueError(f"points must be (..., 2), not {array.shape}")
        flat = np.ascontiguousarray(array.reshape(-1, 2))
        return _evaluate(flat, *self._parts).reshape(array.shape)

    @property
    def _parts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        return self.affine, self.centres, self.weights, self.width

    def carry(self, contours: Contours) -> Contours:
        """Map contours, turning and stretching their tangents too."""
        points, angles, stretch = _carry(contours.points, contours.angles, *self._parts)
        lengths = contours.lengths * stretch
        return Contours(
            points, angles, contours.strengths, lengths, contours.pieces, contours.sides
        )

    def then(self, matrix: ArrayLike, shift: ArrayLike = (0, 0)) -> Self:
        """This map followed by `point @ matrix + shift`."""
        affine = self.affine @ matrix
        affine[2] += shift
        return type(self)(affine, self.centres, self.weights @ matrix, self.width)

    def towards(self, targets: np.ndarray, trust: np.ndarray | float, bend: float) -> Self:
        """Adjust the map so that its control points come near `targets` (kernel ridge regression).

        Args:
            targets: `(K, 2)`, where the control points should go.
            trust: the inverse variance of each target.
            bend: the prior variance of the change's non-affine part. 0 changes only the affine.
        """
        trusts = np.full(len(targets), trust, dtype=float)
        affine, weights = _regress(targets, trusts, float(bend), *self._parts)
        return type(self)(affine, self.centres, weights, self.width)

    def inverse(self) -> Self:
        """A map of the same kind that undoes this one at and around the control points."""
        return type(self)(*_invert(*self._parts))

    def scale(self) -> float:
        """By how much lengths grow: the root of the control points' growth in area."""
        return _growth(self.centres, self(self.centres))


@allocating
def _spread(points: np.ndarray) -> float:
    """The determinant of the points' covariance."""
    x, y = points[:, 0] - points[:, 0].mean(), points[:, 1] - points[:, 1].mean()
    return abs((x * x).mean() * (y * y).mean() - (x * y).mean() ** 2)


@allocating
def _growth(before: np.ndarray, after: np.ndarray) -> float:
    return max((_spread(after) / _spread(before)) ** 0.25, 1e-6)


@allocating
def _invert(
    affine: np.ndarray, centres: np.ndarray, weights: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    moved, ones = _evaluate(centres, affine, centres, weights, width), np.ones(len(centres))
    width *= _growth(centres, moved)
    back = np.ascontiguousarray(np.linalg.lstsq(np.column_stack((moved, ones)), centres)[0])
    back, weights = _regress(centres, 10 * ones, 10.0, back, moved, 0 * weights, width)
    return back, moved, weights, width


@allocating
def _evaluate(
    points: np.ndarray, affine: np.ndarray, centres: np.ndarray, weights: np.ndarray, width: float
) -> np.ndarray:
    x, y, mapped = points[:, 0].copy(), points[:, 1].copy(), np.empty_like(points)
    u = affine[0, 0] * x + affine[1, 0] * y + affine[2, 0]
    v = affine[0, 1] * x + affine[1, 1] * y + affine[2, 1]
    squared = width * width
    for k in range(len(centres)):
        cx, cy, wu, wv = centres[k, 0], centres[k, 1], weights[k, 0], weights[k, 1]
        if wu != 0 or wv != 0:
            for n in range(len(x)):
                bump = squared / (squared + (x[n] - cx) ** 2 + (y[n] - cy) ** 2)
                u[n] += wu * bump
                v[n] += wv * bump
    mapped[:, 0], mapped[:, 1] = u, v
    return mapped


@allocating
def _carry(
    points: np.ndarray,
    angles: np.ndarray,
    affine: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray,
    width: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    step, ahead = width / 1000, points.copy()
    for n, angle in enumerate(angles):
        ahead[n, 0] += step * math.cos(angle)
        ahead[n, 1] += step * math.sin(angle)
    mapped = _evaluate(points, affine, centres, weights, width)
    change = _evaluate(ahead, affine, centres, weights, width) - mapped
    dx, dy = change[:, 0], change[:, 1]
    return mapped, np.arctan2(dy, dx), np.sqrt(dx * dx + dy * dy) / step


@allocating
def _regress(
    targets: np.ndarray,
    trust: np.ndarray,
    bend: float,
    affine: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray,
    width: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The affine part and the weights, after their most probable changes."""
    slope, shift = 10.0, 100.0  # prior variances of the affine change: all but free
    mean_x, mean_y = centres[:, 0].mean(), centres[:, 1].mean()
    x, y = (centres[:, 0] - mean_x) / width, (centres[:, 1] - mean_y) / width
    covariance = np.empty((len(x), len(x)))
    for i in range(len(x)):
        u, v = x[i], y[i]
        for j in range(len(x)):
            bump = 1 / (1 + (u - x[j]) ** 2 + (v - y[j]) ** 2)
            covariance[i, j] = bend * bump + slope * (u * x[j] + v * y[j]) + shift
        covariance[i, i] += 1 / max(trust[i], 1e-6)
    misses = targets - _evaluate(centres, affine, centres, weights, width)
    pull, change = np.linalg.solve(covariance.T, misses).copy(), np.empty((3, 2))
    for d in range(2):
        change[0, d] = slope * (x * pull[:, d]).sum() / width
        change[1, d] = slope * (y * pull[:, d]).sum() / width
        change[2, d] = shift * pull[:, d].sum() - mean_x * change[0, d] - mean_y * change[1, d]
    return affine + change, weights + bend * pull
