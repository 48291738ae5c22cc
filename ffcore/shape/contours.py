"""From an edge map to contours: chains of oriented points, cut at their corners."""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from skimage.morphology import skeletonize

from ffcore import images, limits
from ffcore.compute import allocating

WORKING_SIZE = 800  # larger edge maps are traced at this size
WEAKEST = 0.04
CORNER_TOLERANCE = 4.0


@dataclass(frozen=True, eq=False)
class Contours:
    """An image as oriented points, grouped in pieces that are selected or dropped whole.

    Attributes:
        points: `(N, 2)` positions in pixels, in order along each piece.
        angles: the direction of travel at each point, in radians.
        strengths: edge strength, 0..1.
        lengths: the length of contour, in pixels, that each point stands for.
        pieces: the index of each point's piece.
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

    @property
    def tangents(self) -> np.ndarray:
        """Unit vectors along the direction of travel, `(N, 2)`."""
        return np.stack([np.cos(self.angles), np.sin(self.angles)], axis=1)

    def take(self, which: np.ndarray) -> Self:
        """The points that an index or mask picks."""
        index = np.flatnonzero(which) if which.dtype == bool else which
        arrays = self.points, self.angles, self.strengths, self.lengths, self.pieces
        points, angles, strengths, lengths, pieces = (array.take(index, 0) for array in arrays)
        return type(self)(points, angles, strengths, lengths, pieces, self.sides)

    def within(self, box: np.ndarray, spacing: float = 0.0) -> Self:
        """The points inside `(x0, y0, x1, y1)`, merged so that they are about `spacing` apart."""
        index, lengths = _gather(self.points, self.lengths, self.pieces, box, spacing)
        return replace(self.take(index), lengths=lengths)

    def transformed(self, matrix: ArrayLike, shift: ArrayLike = (0, 0)) -> Self:
        """The contours under `point @ matrix + shift`."""
        linear = np.array(matrix, dtype=float)
        (a, b), (c, d) = linear.tolist()
        points, angles, lengths = self.points @ linear + shift, self.angles, self.lengths * a
        if not (a == d > 0 and b == c == 0):
            cos, sin = np.cos(self.angles), np.sin(self.angles)
            dx, dy = a * cos + c * sin, b * cos + d * sin
            angles, lengths = np.arctan2(dy, dx), self.lengths * np.sqrt(dx * dx + dy * dy)
        sides = (
            self.sides[:, ::-1].copy() if self.sides is not None and a * d < b * c else self.sides
        )
        return type(self)(points, angles, self.strengths, lengths, self.pieces, sides)

    def resized(self, old: tuple[int, ...], new: tuple[int, ...]) -> Self:
        """The contours of an image of shape `old`, in that image resampled to shape `new`."""
        factors = np.divide(new[1::-1], old[1::-1])
        return self.transformed(np.diag(factors), (factors - 1) / 2)


def as_line_map(lines: ArrayLike, name: str) -> np.ndarray:
    """A drawing or edge map, checked.

    Args:
        lines: `(H, W)`, high on the line. A Pillow image is turned upright, and the masked pixels
            of a masked array are not on any line.
        name: what errors call it.

    Returns:
        `(H, W)` float32, in 0..1.
    """
    if isinstance(lines, Image.Image):
        array = images.as_array(lines, name)
        if lines.mode == "P":  # one channel of indices, which stand for colours
            array = images.flatten(array, background=0).max(axis=2)
    else:
        array = np.asarray(np.ma.filled(lines, 0))
    if array.ndim != 2:
        raise ValueError(f"{name} must be (H, W) and high on the line, not {array.shape}")
    limits.check_dense(array.shape, name)
    if array.dtype == bool or (array.dtype == np.uint8 and array.max(initial=0) == 1):
        array = array.astype(np.float32)
    return images.to_unit(images.as_image(array, name))


def shrink_lines(lines: np.ndarray, longest: float) -> np.ndarray:
    """A line map no larger than `longest`, in which thin lines keep their strength."""
    if (factor := max(lines.shape) / longest) <= 1:
        return lines
    side = 2 * math.ceil(factor / 2) - 1 if factor > 2 else 1
    small = images.shrink(cv2.dilate(lines, np.ones((side, side), np.uint8)), longest)
    return np.minimum(small * (lines.max() / max(small.max(), 1e-6)), 1)


def trace(edges: ArrayLike, *, longest: float = WORKING_SIZE) -> Contours:
    """Thin an edge map, follow its lines, and cut them where they bend.

    Args:
        edges: `(H, W)`, high on the line.
        longest: a larger map is traced at this size. Positions are always in its own pixels.
    """
    full = as_line_map(edges, "edges")
    strength = shrink_lines(full, longest)
    found = trace_thin(skeletonize(strength > WEAKEST), cv2.dilate(strength, np.ones((3, 3))))
    return found.resized(strength.shape, full.shape)


def trace_thin(
    thin: np.ndarray,
    strength: np.ndarray,
    *,
    tolerance: float = CORNER_TOLERANCE,
    shortest: int = 4,
) -> Contours:
    """Contours of lines one pixel wide. No piece strays more than `tolerance` from its chord."""
    rows, columns = np.nonzero(thin)
    seeds = np.stack([columns, rows], 1)[np.argsort(-strength[rows, columns], kind="stable")]
    pixels, starts = _follow(np.pad(thin, 1), seeds + 1, shortest)
    pixels -= 1
    return from_chains(
        pixels.astype(float), starts, strength[pixels[:, 1], pixels[:, 0]], tolerance
    )


def from_chains(
    pixels: np.ndarray, starts: np.ndarray, strengths: np.ndarray, tolerance: float
) -> Contours:
    """Contours from chains of neighbouring pixels; chain i is `starts[i]:starts[i + 1]`."""
    points, tangents, lengths = _smooth(pixels, starts)
    pieces = np.cumsum(_corners(points, starts, tolerance)) - 1
    angles = np.arctan2(tangents[:, 1], tangents[:, 0])
    return Contours(points, angles, strengths.astype(float), lengths, pieces)


@allocating
def _gather(
    points: np.ndarray, lengths: np.ndarray, pieces: np.ndarray, box: np.ndarray, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    """The middle point and the total length of each short run of a piece, if it is in the box."""
    index, totals = np.empty(len(points), np.int64), np.empty(len(points))
    count, first, total = 0, 0, 0.0
    for n in range(len(points)):
        total += lengths[n]
        if total >= spacing or n + 1 == len(points) or pieces[n + 1] != pieces[n]:
            middle = (first + n) // 2
            if box[0] < points[middle, 0] < box[2] and box[1] < points[middle, 1] < box[3]:
                index[count], totals[count] = middle, total
                count += 1
            first, total = n + 1, 0.0
    return index[:count], totals[:count]


@allocating
def _follow(unvisited: np.ndarray, seeds: np.ndarray, shortest: int) -> tuple[np.ndarray, ...]:
    """Walk both ways from each seed, going straightest at junctions."""
    pixels = np.empty((len(seeds), 2), np.int64)
    starts, end = [0], 0
    for seed in seeds:
        if not unvisited[seed[1], seed[0]]:
            continue
        unvisited[seed[1], seed[0]] = False
        start = end
        pixels[end] = seed
        end += 1
        for _ in range(2):
            while True:
                x, y = pixels[end - 1]
                past_x, past_y = pixels[max(start, end - 5)]
                best, next_x, next_y = -np.inf, 0, 0
                for dy in range(-1, 2):
                    for dx in range(-1, 2):
                        if unvisited[y + dy, x + dx]:
                            ahead = (dx * (x - past_x) + dy * (y - past_y)) / (dx * dx + dy * dy)
                            if ahead > best:
                                best, next_x, next_y = ahead, x + dx, y + dy
                if best == -np.inf:
                    break
                unvisited[next_y, next_x] = False
                pixels[end, 0], pixels[end, 1] = next_x, next_y
                end += 1
            pixels[start:end] = pixels[start:end][::-1].copy()
        if end - start >= shortest:
            starts.append(end)
        else:
            end = start
    return pixels[:end], np.array(starts)


@allocating
def _smooth(pixels: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Take the staircase out of each chain, and measure its tangents and arc length."""
    points, tangents, lengths = np.zeros_like(pixels), np.zeros_like(pixels), np.zeros(len(pixels))
    for chain in range(len(starts) - 1):
        first, last = starts[chain], starts[chain + 1] - 1
        for n in range(first, last + 1):
            radius = min(2, n - first, last - n)
            for step in range(-radius, radius + 1):
                for d in range(2):
                    points[n, d] += pixels[n + step, d] * (radius + 1 - abs(step))
            points[n] /= (radius + 1) ** 2
        for n in range(first, last + 1):
            for d in range(2):
                tangents[n, d] = points[min(n + 3, last), d] - points[max(n - 3, first), d]
            a, b = max(n - 1, first), min(n + 1, last)
            span = math.hypot(points[b, 0] - points[a, 0], points[b, 1] - points[a, 1])
            lengths[n] = span / max(b - a, 1)
    return points, tangents, lengths


@allocating
def _corners(points: np.ndarray, starts: np.ndarray, tolerance: float) -> np.ndarray:
    """Mark the first point of every piece (Douglas and Peucker's splitting)."""
    begins = np.zeros(len(points), np.bool_)
    for chain in range(len(starts) - 1):
        first, end = starts[chain], starts[chain + 1] - 1
        begins[first] = True
        while first < end:
            last = first + 1
            while last < end and not begins[last]:
                last += 1
            dx, dy = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
            worst, corner = tolerance, first
            for n in range(first + 1, last):
                x, y = points[n, 0] - points[first, 0], points[n, 1] - points[first, 1]
                along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-9), 0.0), 1.0)
                distance = math.hypot(x - along * dx, y - along * dy)
                if distance > worst:
                    worst, corner = distance, n
            if corner > first:
                begins[corner] = True
            else:
                first = last
    return begins
