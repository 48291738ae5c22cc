"""Searching one photo for one shape: propose candidates, and align and describe each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import in_threads
from ffcore.shape.contours import Contours, trace
from ffcore.shape.detection import features
from ffcore.shape.edges import edges_of
from ffcore.shape.flow.alignment import Alignment, chosen, misfit
from ffcore.shape.flow.deform import Flow, deform
from ffcore.shape.flow.programme import Settings
from ffcore.shape.model import Model
from ffcore.shape.placements import into_box
from ffcore.shape.segments import find_segments, segment_borders
from ffcore.shape.templates import Candidate, Templates, scales
from ffcore.shape.warp import Warp

CANDIDATES = 30  # per photo, for one view
_CANDIDATE_OVERLAP = 0.6
_GAP = 0.04  # ranking candidates needs no closer optimum


@dataclass(frozen=True, eq=False)
class Scene:
    """A photo as the detector sees it: its contours, and what the programme selects among."""

    shape: tuple[int, ...]
    contours: Contours
    choices: Contours

    @classmethod
    def of(cls, photo: ArrayLike, edges: ArrayLike | None = None, *, segments: bool) -> Self:
        """Trace the given edges, or else our own."""
        lines, shape = edges_of(photo, edges)
        contours = choices = trace(lines).resized(lines.shape, shape)
        if segments:
            choices = segment_borders(find_segments(lines), lines).resized(lines.shape, shape)
        return cls(shape, contours, choices)

    def transformed(self, matrix: np.ndarray, shift: ArrayLike = (0, 0)) -> Self:
        """The same scene with its points moved."""
        contours = self.contours.transformed(matrix, shift)
        plain = self.choices is self.contours
        choices = contours if plain else self.choices.transformed(matrix, shift)
        return replace(self, contours=contours, choices=choices)

    def flipped(self, signs: tuple[int, int]) -> Self:
        """The scene mirrored along each axis whose sign is -1."""
        return self.transformed(
            np.diag(signs), np.subtract(self.shape[::-1], 1) * np.less(signs, 0)
        )


class Match(NamedTuple):
    """An aligned candidate with its untrained score, and its blocks of features."""

    alignment: Alignment
    blocks: dict[str, np.ndarray]


class Search:
    """Looks for each of a model's upright `poses`, under each of some `views`.

    A view is a turn or a mirroring, as a matrix. Undoing it before a candidate is described lets
    one classifier serve every view. If `settings` is None, nothing is aligned.
    """

    def __init__(
        self,
        model: Model,
        poses: Sequence[Warp],
        views: Sequence[np.ndarray],
        settings: Settings | None,
    ) -> None:
        self.model, self.poses, self.views, self.settings = model, poses, views, settings
        self._templates = Templates(model, [pose.then(view) for view in views for pose in poses])

    def with_poses(self, poses: Sequence[Warp]) -> Self:
        """The same search for other poses."""
        return type(self)(self.model, poses, self.views, self.settings)

    def propose(self, scene: Scene) -> list[Candidate]:
        """The rigid templates' best placements."""
        region, units = np.array([0, 0, *scene.shape[::-1]]), scales(*scene.shape)
        count = round(CANDIDATES * len(self.views) ** 0.5)
        return self._templates.scan(scene.contours, region, units, count, _CANDIDATE_OVERLAP)

    def examine(
        self, scene: Scene, candidates: Sequence[Candidate], *, describe: bool
    ) -> list[Match]:
        """Align each candidate, and compute its features if asked."""
        used = {candidate.pose // len(self.poses) for candidate in candidates}
        upright = {index: scene.transformed(self.views[index].T) for index in used}

        def match(candidate: Candidate) -> Match:
            view = self.views[index := candidate.pose // len(self.poses)]
            seen, start = upright[index], candidate.start.then(view.T)
            warp, flows = self._deform(start, seen)
            score, objective, blocks = candidate.score, np.nan, {}
            if flows:
                score = 1 - misfit(flows) + candidate.score / 2
                objective = flows[0].solution.objective
            if describe:
                extent = math.sqrt(math.prod(scene.shape))
                blocks = features.describe(self.model, start, warp, flows, seen.contours, extent)
            selected = chosen(flows[-1]) if flows else seen.contours.take(np.arange(0))
            placed, selected = warp.then(view), selected.transformed(view)
            return Match(
                Alignment(score, objective, self.model, placed, scene.shape, selected), blocks
            )

        return in_threads(match, candidates)

    def explain(self, scene: Scene, box: np.ndarray) -> tuple[Candidate, Warp]:
        """The pose and view that best fill a true box, and the upright warp that they lead to."""
        trials = []
        for index, pose in enumerate(self._templates.poses):
            start = into_box(self.model, pose, box)
            warp, flows = self._deform(start, scene)
            upright = into_box(self.model, warp, box).then(self.views[index // len(self.poses)].T)
            cost = sum(flow.solution.objective for flow in flows)
            trials.append((cost, Candidate(start, box, 0.0, index), upright))
        return min(trials, key=lambda trial: trial[0])[1:]

    def _deform(self, start: Warp, scene: Scene) -> tuple[Warp, list[Flow]]:
        if self.settings is None:
            return start, []
        return deform(self.model, start, scene.choices, self.settings, gap=_GAP)
