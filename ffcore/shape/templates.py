"""Where to try the programme: rigid templates slid over maps of oriented edges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import allocating, in_threads
from ffcore.shape.boxes import area, bounding_box, suppress
from ffcore.shape.contours import Contours
from ffcore.shape.histograms import ORIENTATIONS, splat
from ffcore.shape.model import SIZE, Model
from ffcore.shape.warp import Warp

SCALES_PER_OCTAVE = 5
_CELL = 4.0  # units
_OVERHANG = 3  # cells by which a template may stick out of the searched region
_PEAKS = 12  # kept for each pose and scale
_FAVOUR_LARGE = 0.02  # per e-fold of size: small windows are many, and match by chance


@dataclass(frozen=True, eq=False)
class Candidate:
    """A pose of the model, placed in an image.

    Attributes:
        start: from the canonical frame to image pixels.
        box: around the placed outline.
        score: the rigid template's response.
        pose: the index of the pose.
    """

    start: Warp
    box: np.ndarray
    score: float
    pose: int


class Templates:
    """Poses of a model, each a warp that keeps its size in units, ready to slide."""

    def __init__(self, model: Model, poses: Sequence[Warp]) -> None:
        self.poses = poses
        placed = [pose.carry(model.bins) for pose in poses]
        points, angles = np.array([p.points for p in placed]), np.array([p.angles for p in placed])
        self._corners = points.min(axis=1)
        self._cells = np.rint((points - self._corners[:, None]) / _CELL).astype(np.int64)
        self._sectors = np.rint(angles / np.pi * ORIENTATIONS).astype(np.int64) % ORIENTATIONS
        self._boxes = np.array([bounding_box(pose(model.outline.points)) for pose in poses])

    def scan(
        self, contours: Contours, region: np.ndarray, units: ArrayLike, count: int, overlap: float
    ) -> list[Candidate]:
        """The best placements within the box `region`, best first.

        Args:
            units: the scales to search, in pixels per unit.
            count: the most to return.
            overlap: no two of their boxes have an IoU above this.
        """

        def peaks_at(unit: float) -> np.ndarray:
            peaks = _peaks(_orientation_maps(contours, region, unit), self._cells, self._sectors)
            return np.column_stack([peaks, np.full(len(peaks), unit)])

        table = np.concatenate([np.empty((0, 5)), *in_threads(peaks_at, np.ravel(units).tolist())])
        table[:, 0] += _FAVOUR_LARGE * np.log(table[:, 4] * SIZE / np.sqrt(area(region)))
        table = table[np.argsort(-table[:, 0], kind="stable")[: 30 * count]]
        scores, which, sizes = table[:, 0], table[:, 1].astype(int), table[:, 4:]
        shifts = ((table[:, 2:4] - _OVERHANG) * _CELL - self._corners[which]) * sizes + region[:2]
        boxes = self._boxes[which] * sizes + np.tile(shifts, 2)
        return [
            Candidate(
                self.poses[which[i]].then(np.eye(2) * sizes[i], shifts[i]),
                boxes[i],
                float(scores[i]),
                int(which[i]),
            )
            for i in suppress(boxes, scores, overlap, count)
        ]


def scales(height: int, width: int) -> np.ndarray:
    """Pixels per unit, from a shape that fills the image down to 1/16 of it, or 36 pixels."""
    largest, smallest = 1.1 * math.sqrt(height * width), max(36, max(height, width) / 16)
    steps = np.arange(math.floor(SCALES_PER_OCTAVE * math.log2(largest / smallest)) + 1)
    return largest / SIZE * 0.5 ** (steps / SCALES_PER_OCTAVE)


def _orientation_maps(contours: Contours, region: np.ndarray, unit: float) -> np.ndarray:
    """`(8, h, w)`: how far edges of each orientation stand out from their surroundings."""
    cell = _CELL * unit
    width, height = np.ceil((region[2:] - region[:2]) / cell).astype(int) + 2 * _OVERHANG
    places = (contours.points - region[:2]) / cell + _OVERHANG
    weights = contours.lengths / cell * np.sqrt(contours.strengths)
    maps = splat(places, contours.angles, weights, height, width)
    maps = cv2.GaussianBlur(maps, (5, 5), 0.9, borderType=cv2.BORDER_CONSTANT)
    maps, energy = _mix_orientations(maps)
    maps *= 1 / np.sqrt(cv2.GaussianBlur(energy, (0, 0), 3) + 0.06**2)
    return np.sqrt(maps, out=maps)


@allocating
def _mix_orientations(maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orientations first, each with a little of its neighbours; and their summed squares."""
    height, width, count = maps.shape
    planes, mixed = maps.transpose(2, 0, 1).copy(), np.empty((count, height, width), np.float32)
    energy = np.zeros((height, width), np.float32)
    for o in range(count):
        own, before, after = planes[o], planes[o - 1], planes[(o + 1) % count]
        for y in range(height):
            for x in range(width):
                mixed[o, y, x] = value = own[y, x] + np.float32(0.1) * (before[y, x] + after[y, x])
                energy[y, x] += value * value
    return mixed, energy


@allocating
def _peaks(maps: np.ndarray, cells: np.ndarray, sectors: np.ndarray) -> np.ndarray:
    """Each template's best local maxima of response, as rows (score, template, x, y)."""
    (_, height, width), n_bins = maps.shape, cells.shape[1]
    peaks, count = np.empty((len(cells) * _PEAKS, 4)), 0
    flat = maps.ravel()
    for t in range(len(cells)):
        rows, columns = height - cells[t, :, 1].max(), width - cells[t, :, 0].max()
        if rows < 1 or columns < 1:
            continue
        response, used = np.zeros(rows * width, np.float32), (rows - 1) * width + columns
        firsts = ((sectors[t] * height + cells[t, :, 1]) * width + cells[t, :, 0]).astype(np.uint64)
        for k in range(0, n_bins - 3, 4):  # four at once, to go over `response` less often
            a, b, c, d = firsts[k], firsts[k + 1], firsts[k + 2], firsts[k + 3]
            for i in range(np.uint64(used)):
                response[i] += (flat[a + i] + flat[b + i]) + (flat[c + i] + flat[d + i])
        for first in firsts[n_bins - n_bins % 4 :]:
            for i in range(np.uint64(used)):
                response[i] += flat[first + i]
        count += _best_maxima(response.reshape(rows, width), columns, n_bins, t, peaks[count:])
    return peaks[:count]


@allocating
def _best_maxima(sums: np.ndarray, columns: int, n_bins: int, t: int, peaks: np.ndarray) -> int:
    """Write the first `columns` columns' highest local maxima to `peaks`, and count them."""
    weakest, bar = 0, 0.0
    peaks[:_PEAKS, 0] = 0
    for y in range(len(sums)):
        for x in range(columns):
            if sums[y, x] <= bar:
                continue
            around = sums[y, x]
            for row in range(max(y - 1, 0), min(y + 2, len(sums))):
                for column in range(max(x - 1, 0), min(x + 2, columns)):
                    around = max(around, sums[row, column])
            if sums[y, x] >= around:
                for i, value in enumerate((sums[y, x] / n_bins, float(t), float(x), float(y))):
                    peaks[weakest, i] = value
                for i in range(_PEAKS):
                    if peaks[i, 0] < peaks[weakest, 0]:
                        weakest = i
                bar = peaks[weakest, 0] * n_bins
    return (peaks[:_PEAKS, 0] > 0).sum()
