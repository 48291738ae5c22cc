"""Smooth maps of the plane, the slides' T: an affine part plus a bump at each control point."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import brief, compiled, subroutine
from ffcore.shape.contours import Contours

# Set by hand. A saved `Detector` depends on these.
_BUMP_WIDTH = 24.0  # units
_SLOPE_VARIANCE = 10.0  # of the prior on a change of the affine part, which leaves it all but free
_SHIFT_VARIANCE = 100.0
_INVERSE_TRUST = 10.0  # as in `towards`, when fitting an inverse
_INVERSE_BEND = 10.0
_STEPS_PER_WIDTH = 1000  # a tangent is carried by a step this much shorter than a bump
_TINY = 1e-6  # the least trust, and the least scale


@dataclass(frozen=True, eq=False)
class Warp:
    """The map `[x, y, 1] @ affine + sum_k weights[k] / (1 + |(x, y) - centres[k]|^2 / width^2)`.

    Attributes:
        affine: `(3, 2)`.
        centres: `(K, 2)`, the control points.
        weights: `(K, 2)`, the height of each one's bump.
        width: of every bump, in the units of the centres.
    """

    affine: np.ndarray
    centres: np.ndarray
    weights: np.ndarray
    width: float = _BUMP_WIDTH

    @classmethod
    def from_affine(cls, affine: ArrayLike, centres: np.ndarray) -> Self:
        """Make an affine map that can be bent later.

        Args:
            affine: `(3, 2)`.
            centres: `(K, 2)`, the control points.

        Returns:
            The warp.
        """
        return cls(np.asarray(affine, dtype=float), centres, np.zeros_like(centres))

    @property
    def is_mirrored(self) -> bool:
        """Whether the affine part turns a shape over."""
        return bool(np.linalg.det(self.affine[:2]) < 0)

    @cached_property
    def _moved_centres(self) -> np.ndarray:
        return self(self.centres)

    def __call__(self, points: ArrayLike) -> np.ndarray:
        """Map points.

        Args:
            points: `(..., 2)`, as `(x, y)`.

        Returns:
            The same shape.
        """
        array = np.asarray(points, dtype=float)
        if array.shape[-1:] != (2,):
            raise ValueError(f"points must be (..., 2), not {array.shape}")
        flat = np.ascontiguousarray(array.reshape(-1, 2))
        result = np.empty(flat.shape)
        places, mapped = np.empty((2, len(flat))), np.empty((2, len(flat)))
        _fill_points(
            flat, self.affine, self.centres, self.weights, self.width, places, mapped, result
        )
        return result.reshape(array.shape)

    def carry(self, contours: Contours) -> Contours:
        """Map contours, turning and stretching their tangents too.

        Args:
            contours: in the warp's own frame.

        Returns:
            Their image.
        """
        count = len(contours)
        points, angles, lengths = np.empty((count, 2)), np.empty(count), np.empty(count)
        places, mapped = np.empty((2, 2 * count)), np.empty((2, 2 * count))
        _fill_carried(
            contours.points, contours.angles, contours.lengths,
            self.affine, self.centres, self.weights, self.width,
            places, mapped, points, angles, lengths,
        )  # fmt: skip
        return Contours(
            points, angles, contours.strengths, lengths, contours.pieces, contours.sides
        )

    def then(self, matrix: ArrayLike, shift: ArrayLike = (0, 0)) -> Self:
        """Follow this map by `point @ matrix + shift`.

        Args:
            matrix: `(2, 2)`.
            shift: `(x, y)`.

        Returns:
            The combined map.
        """
        affine = self.affine @ matrix
        affine[2] += shift
        return type(self)(affine, self.centres, self.weights @ matrix, self.width)

    def towards(self, targets: np.ndarray, trust: np.ndarray | float, bend: float) -> Self:
        """Adjust the map so that its control points come near targets (kernel ridge regression).

        Args:
            targets: `(K, 2)`, where the control points should go.
            trust: the inverse variance of each target.
            bend: the prior variance of the change's non-affine part. 0 changes only the affine.

        Returns:
            The most probable map.
        """
        count = len(targets)
        trusts = np.full(count, trust, dtype=float)
        middle = self.centres.sum(axis=0) / count
        places = ((self.centres - middle) / self.width).T.copy()
        covariance = np.empty((count, count))
        _fill_covariance(places, trusts, float(bend), covariance)
        pulls = np.linalg.solve(covariance, targets - self._moved_centres)

        affine = self.affine.copy()
        _add_affine_change(places, pulls, middle, self.width, affine)
        return type(self)(affine, self.centres, self.weights + bend * pulls, self.width)

    def inverse(self) -> Self:
        """Undo the map, at and around the control points.

        Returns:
            A map of the same kind, whose control points are the images of these.
        """
        moved = self._moved_centres
        width = self.width * _growth(self.centres, moved)
        design = np.ones((len(moved), 3))
        design[:, :2] = moved
        affine = np.ascontiguousarray(np.linalg.lstsq(design, self.centres)[0])
        rough = type(self)(affine, moved, np.zeros_like(moved), width)
        return rough.towards(self.centres, _INVERSE_TRUST, _INVERSE_BEND)

    def scale(self) -> float:
        """Measure by how much lengths grow.

        Returns:
            The root of the control points' growth in area.
        """
        return _growth(self.centres, self._moved_centres)


def _growth(before: np.ndarray, after: np.ndarray) -> float:
    return max((_scatter(after) / _scatter(before)) ** 0.25, _TINY)


@brief
def _scatter(points: np.ndarray) -> float:
    """The determinant of the points' covariance."""
    count = len(points)
    sum_x = sum_y = xx = xy = yy = 0.0
    for n in range(count):
        sum_x += points[n, 0]
        sum_y += points[n, 1]
    for n in range(count):
        x, y = points[n, 0] - sum_x / count, points[n, 1] - sum_y / count
        xx += x * x
        xy += x * y
        yy += y * y
    return abs((xx / count) * (yy / count) - (xy / count) * (xy / count))


@brief
def _fill_points(
    points: np.ndarray,
    affine: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray,
    width: float,
    places: np.ndarray,
    mapped: np.ndarray,
    result: np.ndarray,
) -> None:
    for n in range(len(points)):
        places[0, n], places[1, n] = points[n, 0], points[n, 1]
    _map(places, affine, centres, weights, width, mapped)
    for n in range(len(points)):
        result[n, 0], result[n, 1] = mapped[0, n], mapped[1, n]


@compiled
def _fill_carried(
    points: np.ndarray,
    angles: np.ndarray,
    lengths: np.ndarray,
    affine: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray,
    width: float,
    places: np.ndarray,
    mapped: np.ndarray,
    new_points: np.ndarray,
    new_angles: np.ndarray,
    new_lengths: np.ndarray,
) -> None:
    """Map each point, and a second one a short step along its tangent."""
    count, step = len(points), width / _STEPS_PER_WIDTH
    for n in range(count):
        places[0, n], places[1, n] = points[n, 0], points[n, 1]
        places[0, count + n] = points[n, 0] + step * math.cos(angles[n])
        places[1, count + n] = points[n, 1] + step * math.sin(angles[n])
    _map(places, affine, centres, weights, width, mapped)
    for n in range(count):
        dx = mapped[0, count + n] - mapped[0, n]
        dy = mapped[1, count + n] - mapped[1, n]
        new_points[n, 0], new_points[n, 1] = mapped[0, n], mapped[1, n]
        new_angles[n] = math.atan2(dy, dx)
        new_lengths[n] = lengths[n] * (math.sqrt(dx * dx + dy * dy) / step)


@subroutine
def _map(
    places: np.ndarray,
    affine: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray,
    width: float,
    mapped: np.ndarray,
) -> None:
    """Map `(2, N)` places, a layout in which the loops vectorise."""
    x, y, u, v = places[0], places[1], mapped[0], mapped[1]
    for axis in range(2):
        by_x, by_y, shift = affine[0, axis], affine[1, axis], affine[2, axis]
        for n in range(len(x)):
            mapped[axis, n] = by_x * x[n] + by_y * y[n] + shift
    squared_width = width * width
    for k in range(len(centres)):
        centre_x, centre_y = centres[k, 0], centres[k, 1]
        weight_u, weight_v = weights[k, 0], weights[k, 1]
        if (weight_u != 0) | (weight_v != 0):
            for n in range(len(x)):
                dx, dy = x[n] - centre_x, y[n] - centre_y
                bump = squared_width / (squared_width + dx * dx + dy * dy)
                u[n] += weight_u * bump
                v[n] += weight_v * bump


@brief
def _fill_covariance(
    places: np.ndarray, trusts: np.ndarray, bend: float, covariance: np.ndarray
) -> None:
    """Between the changes at control points: a bump, a slope, a shift, and each target's noise."""
    x, y = places[0], places[1]
    for i in range(len(x)):
        u, v = x[i], y[i]
        for j in range(len(x)):
            dx, dy = u - x[j], v - y[j]
            bump = 1 / (1 + dx * dx + dy * dy)
            slope = u * x[j] + v * y[j]
            covariance[i, j] = bend * bump + _SLOPE_VARIANCE * slope + _SHIFT_VARIANCE
        covariance[i, i] += 1 / max(trusts[i], _TINY)


@brief
def _add_affine_change(
    places: np.ndarray, pulls: np.ndarray, middle: np.ndarray, width: float, affine: np.ndarray
) -> None:
    """The slope's and the shift's shares of the regression, about the true origin."""
    for axis in range(2):
        by_x = by_y = total = 0.0
        for k in range(len(pulls)):
            by_x += places[0, k] * pulls[k, axis]
            by_y += places[1, k] * pulls[k, axis]
            total += pulls[k, axis]
        slope_x = _SLOPE_VARIANCE * by_x / width
        slope_y = _SLOPE_VARIANCE * by_y / width
        affine[0, axis] += slope_x
        affine[1, axis] += slope_y
        affine[2, axis] += _SHIFT_VARIANCE * total - middle[0] * slope_x - middle[1] * slope_y
