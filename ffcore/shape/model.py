"""A drawing as a shape model: its bins, their affine anchors, and its silhouette."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from skimage.morphology import skeletonize

from ffcore.compute import allocating
from ffcore.shape.contours import Contours, as_line_map, shrink_lines, trace_thin

SIZE = 64.0  # a shape's box has an area of SIZE x SIZE units, wherever it is placed
_RASTER = 256  # every drawing is traced at this size, so its own size does not matter
_MARGIN = 4
_NEIGHBOURS = 20


@dataclass(frozen=True, eq=False)
class Model:
    """A shape in its canonical frame: centred on the origin, in units.

    Attributes:
        outline: every point of the drawing's lines.
        bins: evenly spaced points of the outline, the model side of the histogram flow.
        anchors: `(K, 3)`, the other bins from which each bin's place is predicted.
        alpha: `(K, 3)`, the slides' alpha: a bin's position as a mix of its anchors'.
        gamma: `(K, 3)`, the slides' beta - alpha: its tangent as a mix of their positions.
        inside: +1 where the shape lies to the right of a bin's tangent, -1 left, 0 on no border.
        silhouette: the closed borders of the filled shape, each `(n, 2)`.
        to_pixels: `(3, 2)`, the affine map from this frame to the drawing's pixels.
    """

    outline: Contours
    bins: Contours
    anchors: np.ndarray
    alpha: np.ndarray
    gamma: np.ndarray
    inside: np.ndarray
    silhouette: tuple[np.ndarray, ...]
    to_pixels: np.ndarray

    @classmethod
    def from_drawing(cls, drawing: ArrayLike, *, n_bins: int = 64) -> Self:
        """Model a line drawing or a filled silhouette, `(H, W)` and high on the ink."""
        lines, factors, corner = _raster(as_line_map(drawing, "drawing"))
        thin = skeletonize(lines)
        traced = trace_thin(thin, np.ones(thin.shape), tolerance=np.inf, shortest=10)
        if len(traced) < n_bins or np.linalg.eigvalsh(np.cov(traced.points.T))[0] < 1:
            raise ValueError("the drawing is a dot or a straight line, which has no shape to align")
        low, high = traced.points.min(axis=0), traced.points.max(axis=0)
        centre, unit = (low + high) / 2, math.sqrt(np.prod(high - low)) / SIZE
        outline = traced.transformed(np.eye(2) / unit, -centre / unit)

        along = np.cumsum(outline.lengths)
        picks = np.searchsorted(along, (np.arange(n_bins) + 0.5) / n_bins * along[-1])
        bins = outline.take(picks)
        bins.lengths[:] = along[-1] / n_bins

        filled = _fill(thin, traced)
        across = traced.tangents[picks] @ [[0, 3], [-3, 0]]
        right, left = (
            ndimage.map_coordinates(filled, (traced.points[picks] + side).T[::-1], order=0)
            for side in (across, -across)
        )
        borders = cv2.findContours(filled, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        anchors, alpha, gamma = choose_anchors(bins.points, bins.tangents)
        return cls(
            outline,
            bins,
            anchors,
            alpha,
            gamma,
            right.astype(int) - left,
            tuple((border[:, 0] - centre) / unit for border in borders),
            np.vstack([np.diag(unit / factors), corner + (centre + 0.5 - _MARGIN) / factors - 0.5]),
        )

    @cached_property
    def extent(self) -> np.ndarray:
        """The width and height of the outline."""
        return np.ptp(self.outline.points, axis=0)

    def from_pixels(self, points: ArrayLike) -> np.ndarray:
        """Points of the drawing, in the canonical frame."""
        return (np.asarray(points) - self.to_pixels[2]) / self.to_pixels.diagonal()


def _raster(drawing: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lines cropped and resized to a fixed size, with that map's factors and corner."""
    if drawing.max() <= drawing.min():
        raise ValueError("the drawing is empty: it has no lines")
    ink = drawing > (drawing.max() + drawing.min()) / 2
    border = np.concatenate([ink[0], ink[-1], ink[:, 0], ink[:, -1]])
    if border.all() and ink.mean() > 0.5:
        raise ValueError("the drawing must be high on the line, but it is high all round the edge")
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink.astype(np.uint8))
    spans = stats[1:, 2:4].max(axis=1)
    ink = np.r_[False, spans > spans.max() / 40][labels]  # specks would stretch the box
    x, y, width, height = cv2.boundingRect(ink.astype(np.uint8))
    crop = ink[y : y + height, x : x + width].astype(np.float32)
    size = np.maximum(np.rint(np.multiply((width, height), _RASTER / max(width, height))), 1)
    if max(width, height) > _RASTER:
        lines = shrink_lines(crop, _RASTER) > 0.2
    else:
        lines = cv2.resize(crop, size.astype(int).tolist(), interpolation=cv2.INTER_LINEAR) > 0.3
    factors = np.divide(lines.shape[::-1], (width, height))
    lines = np.pad(lines, _MARGIN)
    depth = cv2.distanceTransform(lines.astype(np.uint8), cv2.DIST_L2, 5)
    ridge = depth[skeletonize(lines)]
    # A pen's stroke is thin and of even width. Anything else is a filled area: take its border.
    if depth.max() > _RASTER / 12 or depth.max() > max(_RASTER / 25, 2.5 * np.median(ridge)):
        lines &= depth < 1.5
    return lines, factors, np.array([x, y])


def _fill(thin: np.ndarray, traced: Contours) -> np.ndarray:
    """What the lines enclose, once each loose end is joined to the nearest other."""
    closed = np.zeros(thin.shape, np.uint8)
    pixels = np.rint(traced.points).astype(np.int32)
    chains = np.split(pixels, np.flatnonzero(np.diff(traced.pieces)) + 1)
    cv2.polylines(closed, chains, False, 1, 2)
    crowd = ndimage.convolve(thin.astype(int), np.ones((3, 3), int))
    tips = np.array([chain[end] for chain in chains for end in (0, -1)])
    tips = tips[crowd[tips[:, 1], tips[:, 0]] <= 2]
    gaps = np.linalg.norm(tips[:, None] - tips, axis=2) + np.diag(np.full(len(tips), np.inf))
    for _ in range(len(tips) // 2):
        pair = list(np.unravel_index(gaps.argmin(), gaps.shape))
        cv2.polylines(closed, [tips[pair]], False, 1, 2)
        gaps[pair], gaps[:, pair] = np.inf, np.inf
    return ndimage.binary_fill_holes(closed | thin).astype(np.uint8)


def choose_anchors(points: np.ndarray, tangents: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each point, three others and the mixes of them that give its position and tangent."""
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    order = np.argsort(distances.round(6), axis=1, kind="stable")
    ranks = np.unique(np.geomspace(1, len(points) - 1, 2 * _NEIGHBOURS).astype(int))
    return _best_triples(points, tangents, order[:, ranks])


@allocating
def _best_triples(
    points: np.ndarray, tangents: np.ndarray, neighbours: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Pick the triple whose prediction errs least, given noisy positions and a gentle bend."""
    anchors = np.zeros((len(points), 3), np.int64)
    alpha, gamma = np.zeros((len(points), 3)), np.zeros((len(points), 3))
    for k, near in enumerate(neighbours):
        x, y = points[near, 0] - points[k, 0], points[near, 1] - points[k, 1]
        error = 1 + ((x * x + y * y) / 200) ** 2
        tx, ty = tangents[k]
        best = np.inf
        for a in range(len(near)):
            for b in range(a):
                for c in range(b):
                    area = (x[b] - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (y[b] - y[a])
                    if abs(area) < 1e-6:
                        continue
                    cost, corners = 0.0, ((a, b, c), (b, c, a), (c, a, b))
                    for i, j, m in corners:
                        place = (x[j] * y[m] - x[m] * y[j]) / area
                        slope = ((y[j] - y[m]) * tx + (x[m] - x[j]) * ty) / area
                        cost += (place**2 + 100 * slope**2) * error[i]
                    if cost < best:
                        best = cost
                        for slot, (i, j, m) in enumerate(corners):
                            anchors[k, slot] = near[i]
                            alpha[k, slot] = (x[j] * y[m] - x[m] * y[j]) / area
                            gamma[k, slot] = ((y[j] - y[m]) * tx + (x[m] - x[j]) * ty) / area
    return anchors, alpha, gamma
