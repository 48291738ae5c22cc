"""From an edge map to contours: follow its lines, smooth them, and cut them at their corners."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike
from skimage.morphology import skeletonize

from ffcore.compute import compiled
from ffcore.shape.contours import Contours
from ffcore.shape.lines import FAINTEST_LINE, TRACING_SIDE, as_line_map, shrink_lines

# In pixels of the map that is traced; set by hand.
_CORNER_TOLERANCE = 4.0  # a chain is cut where it strays this far from its chord
_SHORTEST_CHAIN = 4
_LOOK_BACK = 5  # at a junction, the heading is taken over this many pixels
_SMOOTHING = 2  # the radius of the triangular window that takes out the staircase
_TANGENT_SPAN = 3  # either way


def trace(edges: ArrayLike, *, longest: float = TRACING_SIDE) -> Contours:
    """Thin an edge map, follow its lines, and cut them where they bend.

    Args:
        edges: `(H, W)`, high on the line.
        longest: a map with more pixels a side is traced at this size.

    Returns:
        The contours, always in the map's own pixels.
    """
    full = as_line_map(edges, "edges")
    small = shrink_lines(full, longest)
    thin = skeletonize(small > FAINTEST_LINE)
    strength = cv2.dilate(small, np.ones((3, 3)))  # the skeleton may pass beside the crest
    return trace_thin(thin, strength).resized(small.shape, full.shape)


def trace_thin(
    thin: np.ndarray,
    strength: np.ndarray,
    *,
    tolerance: float = _CORNER_TOLERANCE,
    shortest: int = _SHORTEST_CHAIN,
) -> Contours:
    """Follow lines that are one pixel wide, the strongest first.

    Args:
        thin: bool `(H, W)`.
        strength: `(H, W)`, read along the lines.
        tolerance: no piece strays more than this many pixels from its chord.
        shortest: a chain of fewer pixels is left out.

    Returns:
        The contours.
    """
    rows, columns = np.nonzero(thin)
    order = np.argsort(-strength[rows, columns], kind="stable")
    seeds = np.stack([columns, rows], axis=1)[order] + 1  # in the padded map
    unvisited = np.ascontiguousarray(np.pad(thin, 1))
    pixels = np.empty_like(seeds)
    starts = np.zeros(len(seeds) + 1, np.int64)
    n_chains = _follow(unvisited, seeds, shortest, pixels, starts)

    pixels = pixels[: starts[n_chains]] - 1
    strengths = strength[pixels[:, 1], pixels[:, 0]]
    return from_chains(pixels, starts[: n_chains + 1], strengths, tolerance)


def from_chains(
    pixels: np.ndarray, starts: np.ndarray, strengths: np.ndarray, tolerance: float
) -> Contours:
    """Smooth chains of neighbouring pixels, and cut them into pieces.

    Args:
        pixels: `(N, 2)`, as `(x, y)`, chain after chain.
        starts: chain i is `starts[i]:starts[i + 1]`.
        strengths: `(N,)`, in 0..1.
        tolerance: no piece strays more than this many pixels from its chord.

    Returns:
        The contours.
    """
    points, tangents = np.empty((2, len(pixels), 2))
    lengths = np.empty(len(pixels))
    _smooth(pixels.astype(float), starts, points, tangents, lengths)
    begins_piece = np.zeros(len(pixels), bool)
    _mark_corners(points, starts, tolerance, begins_piece)
    angles = np.arctan2(tangents[:, 1], tangents[:, 0])
    return Contours(points, angles, strengths.astype(float), lengths, np.cumsum(begins_piece) - 1)


@compiled
def _follow(
    unvisited: np.ndarray, seeds: np.ndarray, shortest: int, pixels: np.ndarray, starts: np.ndarray
) -> int:
    """Walk both ways from each seed, going straightest at junctions. Count the chains."""
    n_chains = 0
    for seed in range(len(seeds)):
        x, y = seeds[seed, 0], seeds[seed, 1]
        if not unvisited[y, x]:
            continue
        start = end = starts[n_chains]
        for _ in range(2):
            can_go_on = True
            while can_go_on:
                unvisited[y, x] = False
                pixels[end, 0], pixels[end, 1] = x, y
                end += 1
                past = max(start, end - _LOOK_BACK)
                heading_x, heading_y = x - pixels[past, 0], y - pixels[past, 1]
                straightest, step_x, step_y = -np.inf, 0, 0
                for neighbour in range(9):
                    dx, dy = neighbour % 3 - 1, neighbour // 3 - 1
                    if unvisited[y + dy, x + dx]:
                        ahead = (dx * heading_x + dy * heading_y) / (dx * dx + dy * dy)
                        if ahead > straightest:
                            straightest, step_x, step_y = ahead, dx, dy
                can_go_on = straightest > -np.inf
                x, y = x + step_x, y + step_y

            # Turn the chain round, and stand on its other end.
            for i in range((end - start) // 2):
                a, b = start + i, end - 1 - i
                for axis in range(2):
                    pixels[a, axis], pixels[b, axis] = pixels[b, axis], pixels[a, axis]
            end -= 1
            x, y = pixels[end, 0], pixels[end, 1]
        if end + 1 - start >= shortest:
            n_chains += 1
            starts[n_chains] = end + 1
    return n_chains


@compiled
def _smooth(
    pixels: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    tangents: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Take the staircase out of each chain, and measure its tangents and arc length."""
    for chain in range(len(starts) - 1):
        first, last = starts[chain], starts[chain + 1] - 1
        for n in range(first, last + 1):
            radius = min(min(n - first, last - n), _SMOOTHING)
            x = y = 0.0
            for step in range(-radius, radius + 1):
                weight = radius + 1 - abs(step)
                x += weight * pixels[n + step, 0]
                y += weight * pixels[n + step, 1]
            total_weight = (radius + 1) * (radius + 1)
            points[n, 0], points[n, 1] = x / total_weight, y / total_weight
        for n in range(first, last + 1):
            behind, ahead = max(n - _TANGENT_SPAN, first), min(n + _TANGENT_SPAN, last)
            tangents[n, 0] = points[ahead, 0] - points[behind, 0]
            tangents[n, 1] = points[ahead, 1] - points[behind, 1]
            behind, ahead = max(n - 1, first), min(n + 1, last)
            dx, dy = points[ahead, 0] - points[behind, 0], points[ahead, 1] - points[behind, 1]
            lengths[n] = math.hypot(dx, dy) / (2 if ahead - behind == 2 else 1)


@compiled
def _mark_corners(
    points: np.ndarray, starts: np.ndarray, tolerance: float, begins_piece: np.ndarray
) -> None:
    """Mark the first point of every piece (Douglas and Peucker's splitting)."""
    for chain in range(len(starts) - 1):
        first, end = starts[chain], starts[chain + 1] - 1
        begins_piece[first] = True
        while first < end:
            last = first + 1
            while last < end and not begins_piece[last]:
                last += 1
            chord_x = points[last, 0] - points[first, 0]
            chord_y = points[last, 1] - points[first, 1]
            chord_squared = chord_x * chord_x + chord_y * chord_y + 1e-9
            farthest, corner = tolerance, first
            for n in range(first + 1, last):
                x, y = points[n, 0] - points[first, 0], points[n, 1] - points[first, 1]
                along = min(max((x * chord_x + y * chord_y) / chord_squared, 0.0), 1.0)
                distance = math.hypot(x - along * chord_x, y - along * chord_y)
                if distance > farthest:
                    farthest, corner = distance, n
            if corner > first:
                begins_piece[corner] = True
            else:
                first = last
