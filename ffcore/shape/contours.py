"""Contours: chains of oriented points. Position and orientation are the slides' attributes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import brief


@dataclass(frozen=True, eq=False)
class Contours:
    """An image as oriented points, grouped in pieces that are selected or dropped whole.

    Attributes:
        points: `(N, 2)` positions in pixels, in order along each piece.
        angles: `(N,)`, the direction of travel at each point, in radians.
        strengths: `(N,)`, edge strength, 0..1.
        lengths: `(N,)`, the length of contour, in pixels, that each point stands for.
        pieces: `(N,)`, the index of each point's piece.
        sides: for segments, the `(pieces, 2)` segments to the right and left of each piece.
            None for plain contours, where a piece is itself what gets selected.
    """

    points: np.ndarray
    angles: np.ndarray
    strengths: np.ndarray
    lengths: np.ndarray
    pieces: np.ndarray
    sides: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def owners(self) -> tuple[np.ndarray, int]:
        """What selects each piece, and how many such there are: its `sides`, or else itself."""
        n_pieces = self.pieces.max(initial=-1) + 1
        owners = np.arange(n_pieces)[:, None] if self.sides is None else self.sides
        return owners, int(owners.max(initial=-1)) + 1

    @property
    def tangents(self) -> np.ndarray:
        """Unit vectors along the direction of travel, `(N, 2)`."""
        return np.stack([np.cos(self.angles), np.sin(self.angles)], axis=1)

    def take(self, which: np.ndarray) -> Self:
        """Pick some points.

        Args:
            which: their indices, or an `(N,)` mask.

        Returns:
            Those points, in the pieces that they were in.
        """
        index = np.flatnonzero(which) if which.dtype == bool else which
        arrays = self.points, self.angles, self.strengths, self.lengths, self.pieces
        points, angles, strengths, lengths, pieces = (array.take(index, 0) for array in arrays)
        return type(self)(points, angles, strengths, lengths, pieces, self.sides)

    def within(self, box: np.ndarray, spacing: float = 0.0) -> Self:
        """Pick the points inside a box, and thin them out.

        Args:
            box: `(x0, y0, x1, y1)`.
            spacing: points are merged until they are about this many pixels apart.

        Returns:
            The middle point of each run, with the run's whole length.
        """
        index = np.empty(len(self), np.int64)
        lengths = np.empty(len(self))
        count = _merge_runs(self.points, self.lengths, self.pieces, box, spacing, index, lengths)
        return replace(self.take(index[:count]), lengths=lengths[:count])

    def transformed(self, matrix: ArrayLike, shift: ArrayLike = (0, 0)) -> Self:
        """Move the contours by `point @ matrix + shift`.

        Args:
            matrix: `(2, 2)`.
            shift: `(x, y)`, in pixels.

        Returns:
            The moved contours. A mirroring swaps each border's sides.
        """
        linear = np.array(matrix, dtype=float)
        points = self.points @ linear + shift
        (a, b), (c, d) = linear.tolist()
        only_scales = a == d > 0 and b == c == 0
        if only_scales:
            angles, lengths = self.angles, self.lengths * a
        else:
            cos, sin = np.cos(self.angles), np.sin(self.angles)
            dx = a * cos + c * sin
            dy = b * cos + d * sin
            angles = np.arctan2(dy, dx)
            lengths = self.lengths * np.sqrt(dx * dx + dy * dy)
        sides = self.sides
        if sides is not None and a * d < b * c:
            sides = sides[:, ::-1].copy()
        return type(self)(points, angles, self.strengths, lengths, self.pieces, sides)

    def resized(self, old: tuple[int, ...], new: tuple[int, ...]) -> Self:
        """Follow the resampling of the contours' image.

        Args:
            old: its `(H, W)`.
            new: its `(H, W)` afterwards.

        Returns:
            The contours in the new pixels.
        """
        factors = np.divide(new[1::-1], old[1::-1])
        return self.transformed(np.diag(factors), (factors - 1) / 2)


@brief
def _merge_runs(
    points: np.ndarray,
    lengths: np.ndarray,
    pieces: np.ndarray,
    box: np.ndarray,
    spacing: float,
    middles: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Note the middle and the length of each short run that is in the box, and count them."""
    count = first = 0
    total = 0.0
    for n in range(len(points)):
        total += lengths[n]
        if total >= spacing or n + 1 == len(points) or pieces[n + 1] != pieces[n]:
            middle = (first + n) // 2
            if box[0] < points[middle, 0] < box[2] and box[1] < points[middle, 1] < box[3]:
                middles[count] = middle
                totals[count] = total
                count += 1
            first = n + 1
            total = 0.0
    return count
