"""Searching one photo for one shape: propose candidates, and align and describe each."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ffcore.compute import in_threads
from ffcore.shape.detection import features
from ffcore.shape.detection.photo import TracedPhoto
from ffcore.shape.flow.alignment import Alignment
from ffcore.shape.flow.deform import HistogramFlow, deform
from ffcore.shape.flow.settings import Settings
from ffcore.shape.model import SIZE, Model
from ffcore.shape.placements import into_box
from ffcore.shape.templates import Candidate, Templates
from ffcore.shape.warp import Warp

# Tuned on ETHZ's training images; that search was not kept.
CANDIDATES = 30  # per photo, for one view; it grows as the root of the number of views
_CANDIDATE_OVERLAP = 0.6  # no two have a higher IoU
_GAP = 0.04  # ranking candidates needs no closer optimum
_TEMPLATE_SHARE = 0.5  # of the rigid template's response, in the score before any training
_SCALES_PER_OCTAVE = 5
# A shape's size is the root of its box's area.
_LARGEST = 1.1  # times the photo's size
_SMALLEST_SHARE = 1 / 16  # of the photo's longer side
_SMALLEST_PIXELS = 36


class Match(NamedTuple):
    """An aligned candidate.

    Attributes:
        alignment: with the score that needs no training.
        blocks: its features, if they were asked for.
    """

    alignment: Alignment
    blocks: features.Blocks


def scales(height: int, width: int) -> np.ndarray:
    """List the scales at which a photo is searched.

    Args:
        height: in pixels.
        width: in pixels.

    Returns:
        Pixels per unit, from a shape that fills the photo down to the smallest.
    """
    largest = _LARGEST * math.sqrt(height * width)
    smallest = max(_SMALLEST_PIXELS, _SMALLEST_SHARE * max(height, width))
    steps = np.arange(math.floor(_SCALES_PER_OCTAVE * math.log2(largest / smallest)) + 1)
    return largest / SIZE * 0.5 ** (steps / _SCALES_PER_OCTAVE)


class Search:
    """Looks for each of a model's upright poses, under each of some views.

    Undoing the view before a candidate is described lets one classifier serve every view.

    Args:
        model: the shape.
        poses: warps of it that keep its size, in units.
        views: turns and mirrorings, each a `(2, 2)` matrix.
        settings: the programme's. If None, nothing is aligned.
    """

    def __init__(
        self,
        model: Model,
        poses: Sequence[Warp],
        views: Sequence[np.ndarray],
        settings: Settings | None,
    ) -> None:
        self.model = model
        self.poses = poses
        self.views = views
        self.settings = settings
        self._templates = Templates(model, [pose.then(view) for view in views for pose in poses])

    def with_poses(self, poses: Sequence[Warp]) -> Self:
        """Search in the same way for other poses.

        Args:
            poses: the new upright poses.

        Returns:
            The new search.
        """
        return type(self)(self.model, poses, self.views, self.settings)

    def propose(self, photo: TracedPhoto) -> list[Candidate]:
        """Slide the rigid templates over a photo.

        Args:
            photo: the photo.

        Returns:
            Their best placements, best first.
        """
        height, width = photo.shape
        region = np.array([0, 0, width, height])
        count = round(CANDIDATES * len(self.views) ** 0.5)
        units = scales(height, width)
        return self._templates.scan(photo.contours, region, units, count, _CANDIDATE_OVERLAP)

    def examine(
        self, photo: TracedPhoto, candidates: Sequence[Candidate], *, describe: bool
    ) -> list[Match]:
        """Align candidates.

        Args:
            photo: the photo.
            candidates: as from `propose`.
            describe: whether to compute their features too.

        Returns:
            A match for each.
        """
        used = {self._view_of(candidate.pose) for candidate in candidates}
        upright_photos = {index: photo.transformed(self.views[index].T) for index in used}
        extent = math.sqrt(math.prod(photo.shape))

        def match(candidate: Candidate) -> Match:
            index = self._view_of(candidate.pose)
            view, upright = self.views[index], upright_photos[index]
            start = candidate.start.then(view.T)
            warp, flows = self._deform(start, upright)
            if flows:
                score = 1 - flows[-1].solution.objective + _TEMPLATE_SHARE * candidate.score
                objective = flows[0].solution.objective
                selected = flows[-1].selected_contours
            else:
                score, objective = candidate.score, np.nan
                selected = upright.contours.take(np.arange(0))
            blocks = {}
            if describe:
                blocks = features.describe(self.model, start, warp, flows, upright.contours, extent)
            alignment = Alignment(
                score=score,
                objective=objective,
                model=self.model,
                to_image=warp.then(view),
                image_shape=photo.shape,
                selected=selected.transformed(view),
            )
            return Match(alignment, blocks)

        return in_threads(match, candidates)

    def explain(self, photo: TracedPhoto, box: np.ndarray) -> tuple[Candidate, Warp]:
        """Find the pose and view that best fill a true box.

        Args:
            photo: the photo.
            box: `(x0, y0, x1, y1)`.

        Returns:
            That candidate, and the upright warp that it leads to.
        """
        trials = []
        for index, pose in enumerate(self._templates.poses):
            start = into_box(self.model, pose, box)
            warp, flows = self._deform(start, photo)
            view = self.views[self._view_of(index)]
            upright = into_box(self.model, warp, box).then(view.T)
            cost = sum(flow.solution.objective for flow in flows)
            trials.append((cost, Candidate(start, box, 0.0, index), upright))
        _, candidate, upright = min(trials, key=lambda trial: trial[0])
        return candidate, upright

    def _view_of(self, template: int) -> int:
        return template // len(self.poses)

    def _deform(self, start: Warp, photo: TracedPhoto) -> tuple[Warp, list[HistogramFlow]]:
        if self.settings is None:
            return start, []
        return deform(self.model, start, photo.choices, self.settings, gap=_GAP)
