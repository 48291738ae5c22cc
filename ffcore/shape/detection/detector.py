"""Simultaneous detection and alignment: candidates, a flow for each, a score in canonical space."""

from collections.abc import Iterable, Sized
from dataclasses import fields, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import one_blas_thread, spread
from ffcore.io.models import load_model, save_model
from ffcore.io.paths import PathLike
from ffcore.shape.boxes import suppress
from ffcore.shape.contours import as_line_map
from ffcore.shape.detection import features, training
from ffcore.shape.detection.classifier import Classifier
from ffcore.shape.detection.search import Scene, Search
from ffcore.shape.flow.alignment import Alignment, as_boxes
from ffcore.shape.flow.programme import Settings
from ffcore.shape.model import Model
from ffcore.shape.placements import affine_pose, rotation
from ffcore.shape.warp import Warp

_OVERLAP = 0.15  # no two detections have a higher IoU
_OPTIONS = ("mirror", "rotations", "segments", "aligned")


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
        self.mirror, self.rotations = mirror, [float(turn) for turn in rotations]
        if not (1 <= len(self.rotations) <= 360 and np.isfinite(self.rotations).all()):
            raise ValueError("rotations must be 1 to 360 angles, in degrees")
        self.segments, self.aligned, self.settings = segments, aligned, settings or Settings()
        model, flips = Model.from_drawing(self.drawing), [1, -1] if mirror else [1]
        poses = [
            affine_pose(model, aspect=a, shear=s) for a in (0.7, 1, 1.4) for s in (-0.2, 0, 0.2)
        ]
        views = [np.diag([flip, 1]) @ rotation(turn) for flip in flips for turn in self.rotations]
        self.search = Search(model, poses, views, self.settings if aligned else None)
        self.classifier: Classifier | None = None

    @one_blas_thread()
    def detect(self, photo: ArrayLike, edges: ArrayLike | None = None) -> list[Alignment]:
        """Every distinct match, best first. After `fit`, a score near or above 0 is a sure one.

        Args:
            edges: the photo's edge map. By default, `find_edges` makes one.
        """
        scene = Scene.of(photo, edges, segments=self.segments)
        candidates = self.search.propose(scene)
        matches = self.search.examine(scene, candidates, describe=self.classifier is not None)
        found = [match.alignment for match in matches]
        if found and self.classifier is not None:
            trained = self.classifier(features.as_rows([match.blocks for match in matches]))
            found = [replace(a, score=float(s)) for a, s in zip(found, trained, strict=True)]
        boxes, scores = np.array([a.box for a in found]), np.array([a.score for a in found])
        return [found[i] for i in suppress(boxes, scores, _OVERLAP)]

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
        inputs = [photos] if edges is None else [photos, edges]
        if len({len(given) for given in inputs if isinstance(given, Sized)}) > 1:
            raise ValueError("there must be one edge map for each photo")
        scenes = list(spread(partial(Scene.of, segments=self.segments), *inputs))
        if len(truth := list(boxes)) != len(scenes):
            raise ValueError(f"there are {len(scenes)} photos but {len(truth)} sets of boxes")
        examples = [(s, as_boxes(b, s.shape)) for s, b in zip(scenes, truth, strict=True)]
        if not any(len(found) for _, found in examples):
            raise ValueError("fit needs at least one box")
        search = training.learn_poses(self.search, examples)
        self.classifier, self.search = training.learn_classifier(search, examples), search
        return self

    def save(self, path: PathLike) -> None:
        """Write the detector to `path` as an `.npz`."""
        arrays = {name: getattr(self, name) for name in ("drawing", *_OPTIONS)}
        arrays |= {f"settings.{name}": value for name, value in self.settings._asdict().items()}
        arrays["poses"] = [np.vstack([pose.affine, pose.weights]) for pose in self.search.poses]
        if self.classifier is not None:
            arrays |= {f"svm.{name}": value for name, value in vars(self.classifier).items()}
        save_model(path, "Detector", arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a detector that `save` wrote."""
        with load_model(path, "Detector") as saved:
            settings = Settings(*(saved[f"settings.{name}"].item() for name in Settings._fields))
            options = {name: saved[name].tolist() for name in _OPTIONS}
            self = cls(saved["drawing"], settings=settings, **options)
            if len(saved["poses"]) != len(self.search.poses) or "svm.scale" in saved:  # fitted
                self.classifier = Classifier(*(saved[f"svm.{f.name}"] for f in fields(Classifier)))
            centres = self.search.model.bins.points
            self.search = self.search.with_poses(
                [Warp(p[:3], centres, p[3:]) for p in saved["poses"]]
            )
            return self
