"""Where to try the programme: rigid templates slid over maps of oriented edges."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import compiled, in_threads
from ffcore.shape.boxes import area, bounding_box, suppress
from ffcore.shape.contours import Contours
from ffcore.shape.histograms import ORIENTATIONS, splat
from ffcore.shape.model import SIZE, Model
from ffcore.shape.warp import Warp

# Tuned on ETHZ's training images; that search was not kept.
_CELL = 4.0  # units; the lengths below are in these cells
_OVERHANG = 3  # by which a template may stick out of the searched region
_BLUR = 0.9  # the sigma that lets an edge be a little out of place
_NEXT_ORIENTATION = np.float32(0.1)  # what an edge counts for in the orientations beside its own
_SURROUNDINGS = 3  # the sigma over which clutter is measured
_QUIET = 0.06  # clutter counts as at least this, so that a faint edge on its own stays faint
_PEAKS = 12  # kept for each pose and scale
_PEAKS_PER_CANDIDATE = 30  # of those, the best that go on to be compared
_FAVOUR_LARGE = 0.02  # per e-fold of size: small windows are many, and match by chance


@dataclass(frozen=True, eq=False)
class Candidate:
    """A pose of the model, placed in an image.

    Attributes:
        start: from the canonical frame to image pixels.
        box: `(x0, y0, x1, y1)` around the placed outline.
        score: the rigid template's response.
        pose: the index of the pose.
    """

    start: Warp
    box: np.ndarray
    score: float
    pose: int


class Templates:
    """Poses of a model, ready to slide.

    Args:
        model: the shape.
        poses: warps of it that keep its size, in units.
    """

    def __init__(self, model: Model, poses: Sequence[Warp]) -> None:
        self.poses = poses
        placed = [pose.carry(model.bins) for pose in poses]
        points = np.array([bins.points for bins in placed])
        angles = np.array([bins.angles for bins in placed])
        self._corners = points.min(axis=1)
        self._cells = np.rint((points - self._corners[:, None]) / _CELL).astype(np.int64)
        self._spans = self._cells.max(axis=1)
        self._sectors = np.rint(angles / np.pi * ORIENTATIONS).astype(np.int64) % ORIENTATIONS
        self._boxes = np.array([bounding_box(pose(model.outline.points)) for pose in poses])

    def scan(
        self, contours: Contours, region: np.ndarray, units: ArrayLike, count: int, overlap: float
    ) -> list[Candidate]:
        """Find the best placements.

        Args:
            contours: the image.
            region: the box to search, `(x0, y0, x1, y1)`.
            units: the scales to search, in pixels per unit.
            count: the most to return.
            overlap: no two of their boxes have an IoU above this.

        Returns:
            The candidates, best first.
        """

        def peaks_at(unit: float) -> np.ndarray:
            peaks = self._peaks(_orientation_maps(contours, region, unit))
            return np.column_stack([peaks, np.full(len(peaks), unit)])

        by_scale = in_threads(peaks_at, np.ravel(units).tolist())
        table = np.concatenate([np.empty((0, 5)), *by_scale])  # score, pose, x, y, unit
        table[:, 0] += _FAVOUR_LARGE * np.log(table[:, 4] * SIZE / np.sqrt(area(region)))
        table = table[np.argsort(-table[:, 0], kind="stable")[: _PEAKS_PER_CANDIDATE * count]]

        scores, poses = table[:, 0], table[:, 1].astype(int)
        cells, scales = table[:, 2:4], table[:, 4:]
        shifts = ((cells - _OVERHANG) * _CELL - self._corners[poses]) * scales + region[:2]
        boxes = self._boxes[poses] * scales + np.tile(shifts, 2)
        candidates = []
        for i in suppress(boxes, scores, overlap, count):
            start = self.poses[poses[i]].then(np.eye(2) * scales[i], shifts[i])
            candidates.append(Candidate(start, boxes[i], float(scores[i]), int(poses[i])))
        return candidates

    def _peaks(self, maps: np.ndarray) -> np.ndarray:
        """Each template's best local maxima of response, as rows (score, pose, x, y)."""
        _, height, width = maps.shape
        rows = self._sectors * height + self._cells[..., 1]
        offsets = (rows * width + self._cells[..., 0]).astype(np.uint64)  # of each bin, in the maps
        response = np.empty(height * width, np.float32)
        peaks = np.zeros((len(offsets), _PEAKS, 4))
        _fill_peaks(maps.ravel(), height, width, offsets, self._spans, response, peaks)
        return peaks[peaks[..., 0] > 0]


def _orientation_maps(contours: Contours, region: np.ndarray, unit: float) -> np.ndarray:
    """`(8, h, w)`: how far edges of each orientation stand out from their surroundings."""
    cell = _CELL * unit
    width, height = np.ceil((region[2:] - region[:2]) / cell).astype(int) + 2 * _OVERHANG
    places = (contours.points - region[:2]) / cell + _OVERHANG
    weights = contours.lengths / cell * np.sqrt(contours.strengths)
    counts = splat(places, contours.angles, weights, height, width)
    blurred = cv2.GaussianBlur(counts, (5, 5), _BLUR, borderType=cv2.BORDER_CONSTANT)

    maps = np.empty((ORIENTATIONS, height, width), np.float32)
    energy = np.empty((height, width), np.float32)
    _mix_orientations(blurred, maps, energy)
    clutter = cv2.GaussianBlur(energy, (0, 0), _SURROUNDINGS)
    maps *= 1 / np.sqrt(clutter + _QUIET**2)
    return np.sqrt(maps, out=maps)


@compiled
def _mix_orientations(counts: np.ndarray, maps: np.ndarray, energy: np.ndarray) -> None:
    """Put orientations first, each with a little of its neighbours; and sum their squares."""
    height, width, orientations = counts.shape
    for y in range(height):
        for x in range(width):
            total = np.float32(0)
            for own in range(orientations):
                before, after = own - 1, own + 1 - orientations  # negative indices wrap round
                beside = counts[y, x, before] + counts[y, x, after]
                mixed = counts[y, x, own] + _NEXT_ORIENTATION * beside
                maps[own, y, x] = mixed
                total += mixed * mixed
            energy[y, x] = total


@compiled
def _fill_peaks(
    maps: np.ndarray,
    height: int,
    width: int,
    offsets: np.ndarray,
    spans: np.ndarray,
    response: np.ndarray,
    peaks: np.ndarray,
) -> None:
    """Slide each template over the flattened maps, and keep its highest local maxima."""
    n_poses, n_bins = offsets.shape
    for pose in range(n_poses):
        rows, columns = height - spans[pose, 1], width - spans[pose, 0]
        if (rows < 1) | (columns < 1):
            continue

        used = np.uint64((rows - 1) * width + columns)
        for i in range(used):
            response[i] = 0
        for k in range(0, n_bins - 3, 4):  # four at once, to go over `response` less often
            a, b = offsets[pose, k], offsets[pose, k + 1]
            c, d = offsets[pose, k + 2], offsets[pose, k + 3]
            for i in range(used):
                response[i] += (maps[a + i] + maps[b + i]) + (maps[c + i] + maps[d + i])
        for k in range(n_bins - n_bins % 4, n_bins):
            a = offsets[pose, k]
            for i in range(used):
                response[i] += maps[a + i]

        kept = peaks[pose]
        weakest, to_beat = 0, 0.0
        for y in range(rows):
            for x in range(columns):
                value = response[y * width + x]
                if value <= to_beat:
                    continue
                is_peak = True
                for row in range(y - (y > 0), y + 1 + (y + 1 < rows)):
                    for column in range(x - (x > 0), x + 1 + (x + 1 < columns)):
                        is_peak &= response[row * width + column] <= value
                if is_peak:
                    kept[weakest, 0], kept[weakest, 1] = value / n_bins, pose
                    kept[weakest, 2], kept[weakest, 3] = x, y
                    for slot in range(_PEAKS):
                        if kept[slot, 0] < kept[weakest, 0]:
                            weakest = slot
                    to_beat = kept[weakest, 0] * n_bins
