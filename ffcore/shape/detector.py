"""Simultaneous detection and alignment: candidates, a flow for each, a score in canonical space."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import spread
from ffcore.shape import features
from ffcore.shape.alignment import Alignment, as_boxes, chosen, misfit
from ffcore.shape.candidates import Candidate, Templates, scales
from ffcore.shape.classifier import Classifier
from ffcore.shape.contours import Contours, as_line_map, trace
from ffcore.shape.deform import deform
from ffcore.shape.edges import edges_of
from ffcore.shape.model import Model
from ffcore.shape.poses import affine_pose, into_box, rotation, typical_poses
from ffcore.shape.programme import Settings
from ffcore.shape.scoring import bounding_box, iou, suppress
from ffcore.shape.segments import find_segments, segment_borders
from ffcore.shape.warp import Warp
from ffcore.storage import PathLike, load_model, save_model

W = dict(C=.6, count=20, K=5, gap=.04, pos=.65, neg=.4, nms=.15, aspects=(.7, 1, 1.4), shears=(-.2, 0, .2), rigid=.5, cnms=.7)
_NEGATIVE_IMAGES = 100  # images without the class are flipped until there are about this many
_MAX_NEGATIVES = 8000


@dataclass(frozen=True, eq=False)
class Scene:
    """A photo as the detector sees it: its contours, and what the programme selects among."""

    shape: tuple[int, ...]
    contours: Contours
    choices: Contours

    def transformed(self, matrix: np.ndarray, shift: ArrayLike = (0, 0)) -> Self:
        """The same scene with its points moved."""
        contours = self.contours.transformed(matrix, shift)
        plain = self.choices is self.contours
        choices = contours if plain else self.choices.transformed(matrix, shift)
        return replace(self, contours=contours, choices=choices)


class Detector:
    """Finds a drawing's shape in photos. It works from the drawing alone, and better after `fit`.

    Args:
        drawing: `(H, W)`, high on the line.
        mirror: also look for the mirror image.
        rotations: the turns to look for, in degrees clockwise. Each covers about 15 either way.
        segments: select among regions instead of among contours.
        aligned: if False, solve no programme and score the rigid candidates: the baseline.
        settings: the programme's sizes and prices.
    """

    def __init__(
        self,
        drawing: ArrayLike,
        *,
        mirror: bool = False,
        rotations: Iterable[float] = (0,),
        segments: bool = False,
        aligned: bool = True,
        settings: Settings | None = None,
    ) -> None:
        self.drawing = as_line_map(drawing, "drawing")
        self.model = Model.from_drawing(self.drawing)
        self.mirror, self.rotations = mirror, [float(turn) for turn in rotations]
        if not self.rotations or not np.isfinite(self.rotations).all():
            raise ValueError("rotations must be one or more angles, in degrees")
        self.segments, self.aligned, self.settings = segments, aligned, settings or Settings()
        flips = [1, -1] if mirror else [1]
        self._views = [np.diag([f, 1]) @ rotation(turn) for f in flips for turn in self.rotations]
        self.classifier: Classifier | None = None
        self._adopt([affine_pose(self.model, aspect=a, shear=s) for a in W['aspects'] for s in W['shears']])

    def detect(self, photo: ArrayLike, edges: ArrayLike | None = None) -> list[Alignment]:
        """Every distinct match, best first. After `fit`, a score near or above 0 is a sure one.

        Args:
            edges: the photo's edge map. By default, `find_edges` makes one.
        """
        return self._detect(self._scene(photo, edges))

    def _detect(self, scene):
        found, blocks = self._examine(scene, self._propose(scene), self.classifier is not None)
        if not found:
            return []
        if self.classifier is not None:
            scores = self.classifier(np.array([np.concatenate([*b.values()]) for b in blocks]))
            found = [replace(a, score=float(s)) for a, s in zip(found, scores, strict=True)]
        boxes, scores = np.array([a.box for a in found]), np.array([a.score for a in found])
        return [found[i] for i in suppress(boxes, scores, W['nms'])]

    def fit(
        self,
        photos: Iterable[ArrayLike],
        boxes: Iterable[ArrayLike],
        edges: Iterable[ArrayLike] | None = None,
    ) -> Self:
        """Learn the class's typical poses, then an SVM over the candidates that they give.

        Args:
            boxes: for each photo, the `(n, 4)` boxes of every instance; `n` may be 0.
            edges: for each photo, its edge map. By default, `find_edges` makes them.
        """
        if edges is None:
            scenes = list(spread(self._scene, photos))
        else:
            scenes = list(spread(self._scene, photos, edges))
        return self._fit(scenes, boxes)

    def _fit(self, scenes, boxes):
        if len(truth := list(boxes)) != len(scenes):
            raise ValueError(f"there are {len(scenes)} photos but {len(truth)} sets of boxes")
        examples = [(s, as_boxes(b, s.shape)) for s, b in zip(scenes, truth, strict=True)]
        instances = [(scene, box) for scene, found in examples for box in found]
        if not instances:
            raise ValueError("fit needs at least one box")

        poses = [affine_pose(self.model)]
        for _ in range(2):
            warps = spread(lambda pair, poses=poses: self._instance(*pair, poses)[1], instances)
            poses = [*typical_poses(self.model, list(warps), W['K']), poses[-1]]
        self._adopt(poses[:-1])

        empty = [scene for scene, found in examples if not len(found)]
        flipped = (
            (scene.transformed(np.diag(signs), (np.subtract(scene.shape[::-1], 1)) * np.less(signs, 0)), np.empty((0, 4)))
            for signs in ((-1, 1), (1, -1), (-1, -1))
            for scene in empty
        )
        examples += islice(flipped, max(0, _NEGATIVE_IMAGES - len(empty)))
        labelled = [row for rows in spread(self._label, *zip(*examples, strict=True)) for row in rows]
        labelled.sort(key=lambda row: (not row[0], -row[1]))
        del labelled[sum(row[0] for row in labelled) + _MAX_NEGATIVES :]
        if labelled[-1][0]:
            raise ValueError("fit found no background to learn from: add photos without the shape")
        first = labelled[0][2]
        self.classifier = Classifier.train(
            np.array([np.concatenate([*row[2].values()]) for row in labelled]),
            np.array([row[0] for row in labelled]),
            [len(block) for block in first.values()],
            [features.WEIGHTS[name] for name in first],
            W['C'] if self.aligned else 10,
        )
        return self

    def save(self, path: PathLike) -> None:
        """Write the detector to `path` as an `.npz`."""
        arrays = {name: getattr(self, name) for name in _OPTIONS}
        arrays |= {f"settings.{name}": value for name, value in self.settings._asdict().items()}
        arrays["drawing"] = self.drawing
        arrays["poses"] = [np.vstack([pose.affine, pose.weights]) for pose in self.poses]
        if self.classifier is not None:
            arrays |= {f"svm.{name}": value for name, value in vars(self.classifier).items()}
        save_model(path, "Detector", arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a detector that `save` wrote."""
        with load_model(path, "Detector") as saved:
            settings = Settings(*(saved[f"settings.{name}"].item() for name in Settings._fields))
            options = {name: saved[name].tolist() for name in _OPTIONS}
            detector = cls(saved["drawing"], settings=settings, **options)
            centres = detector.model.bins.points
            detector._adopt([Warp(pose[:3], centres, pose[3:]) for pose in saved["poses"]])
            if "svm.bias" in saved:
                detector.classifier = Classifier(*(saved[f"svm.{f.name}"] for f in fields(Classifier)))
            return detector

    def _adopt(self, poses: Sequence[Warp]) -> None:
        self.poses = poses
        self._templates = Templates(self.model, [p.then(v) for v in self._views for p in poses])

    def _scene(self, photo: ArrayLike, edges: ArrayLike | None = None) -> Scene:
        lines, shape = edges_of(photo, edges), np.shape(photo)[:2]
        contours = choices = trace(lines).resized(lines.shape, shape)
        if self.segments:
            choices = segment_borders(find_segments(lines), lines).resized(lines.shape, shape)
        return Scene(shape, contours, choices)

    def _propose(self, scene: Scene) -> list[Candidate]:
        region, count = np.array([0, 0, *scene.shape[::-1]]), round(W['count'] * len(self._views) ** 0.5)
        return self._templates.scan(scene.contours, region, scales(*scene.shape), count, W['cnms'])

    def _examine(
        self, scene: Scene, candidates: Sequence[Candidate], describe: bool
    ) -> tuple[list[Alignment], list[dict[str, np.ndarray]]]:
        """Align each candidate and score it without training; and describe it, if asked."""
        found, blocks, upright = [], [], {}
        for candidate in candidates:
            index = candidate.pose // len(self.poses)
            view = self._views[index]
            if index not in upright:
                upright[index] = scene.transformed(view.T)
            seen, start = upright[index], candidate.start.then(view.T)
            warp, flows = deform(self.model, start, seen.choices, self.settings, passes=2 * self.aligned, gap=W['gap'])
            score, objective, selected = candidate.score, np.nan, seen.contours.take(np.arange(0))
            if flows:
                score = 1 - misfit(flows) + W['rigid'] * candidate.score
                objective, selected = flows[0].solution.objective, chosen(flows[-1])
            found.append(Alignment(score, objective, self.model, warp.then(view), scene.shape, selected.transformed(view)))
            if describe:
                extent = np.sqrt(np.prod(scene.shape))
                blocks.append(features.describe(self.model, start, warp, flows, seen.contours, extent))
        return found, blocks

    def _instance(self, scene: Scene, box: np.ndarray, poses: Sequence[Warp]) -> tuple[Candidate, Warp]:
        """The start that best explains a true box, and the upright warp that it leads to."""
        trials = []
        for index, view in enumerate(self._views):
            for pose in poses:
                start = into_box(self.model, pose.then(view), box)
                warp, flows = deform(self.model, start, scene.choices, self.settings, passes=2 * self.aligned, gap=W['gap'])
                cost = sum(flow.solution.objective for flow in flows)
                candidate = Candidate(start, box, 0.0, index * len(self.poses))
                trials.append((cost, candidate, into_box(self.model, warp, box).then(view.T)))
        return min(trials, key=lambda trial: trial[0])[1:]

    def _label(self, scene: Scene, boxes: np.ndarray) -> list[tuple[bool, float, dict[str, np.ndarray]]]:
        """(is it the class, untrained score, features) for each candidate that is clearly either."""
        found, blocks = self._examine(scene, self._propose(scene), True)
        least = W['pos'] if self.aligned else .55
        overlaps = iou([alignment.box for alignment in found], boxes)
        rows = [
            (bool(overlap > least), alignment.score, block)
            for overlap, alignment, block in zip(overlaps.max(axis=1, initial=0), found, blocks, strict=True)
            if not W['neg'] <= overlap <= least
        ]
        missed = boxes[overlaps.max(axis=0, initial=0) <= least]
        starts = [self._instance(scene, box, self.poses)[0] for box in missed]
        return rows + [(True, 0.0, block) for block in self._examine(scene, starts, True)[1]]


_OPTIONS = ("mirror", "rotations", "segments", "aligned")
