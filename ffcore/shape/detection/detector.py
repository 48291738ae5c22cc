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
from ffcore.shape.boxes import as_boxes, suppress
from ffcore.shape.detection import features, training
from ffcore.shape.detection.classifier import Classifier
from ffcore.shape.detection.photo import TracedPhoto
from ffcore.shape.detection.search import Search
from ffcore.shape.flow.alignment import Alignment
from ffcore.shape.flow.settings import Settings
from ffcore.shape.lines import as_line_map
from ffcore.shape.model import Model
from ffcore.shape.placements import affine_pose, rotation
from ffcore.shape.warp import Warp

# Tuned on ETHZ's training images; that search was not kept.
_ASPECTS = 0.7, 1, 1.4  # the poses that are searched before any training
_SHEARS = -0.2, 0, 0.2
_OVERLAP = 0.15  # no two detections have a higher IoU

_MOST_ROTATIONS = 360
_OPTIONS = ("mirror", "rotations", "segments", "aligned")  # as they are saved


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
        self.mirror = mirror
        self.rotations = [float(turn) for turn in rotations]
        self.segments = segments
        self.aligned = aligned
        self.settings = settings or Settings()
        if not (1 <= len(self.rotations) <= _MOST_ROTATIONS and np.isfinite(self.rotations).all()):
            raise ValueError(f"rotations must be 1 to {_MOST_ROTATIONS} angles, in degrees")

        model = Model.from_drawing(self.drawing)
        poses = [affine_pose(model, aspect=a, shear=s) for a in _ASPECTS for s in _SHEARS]
        flips = [1, -1] if mirror else [1]
        views = [np.diag([flip, 1]) @ rotation(turn) for flip in flips for turn in self.rotations]
        self.search = Search(model, poses, views, self.settings if aligned else None)
        self.classifier: Classifier | None = None

    @one_blas_thread()
    def detect(self, photo: ArrayLike, edges: ArrayLike | None = None) -> list[Alignment]:
        """Search a photo.

        Args:
            photo: grey, RGB or RGBA.
            edges: its `(H, W)` edge map. By default, `find_edges` makes one.

        Returns:
            Every distinct match, best first. After `fit`, the scores are the SVM's.
        """
        traced = TracedPhoto.of(photo, edges, segments=self.segments)
        candidates = self.search.propose(traced)
        matches = self.search.examine(traced, candidates, describe=self.classifier is not None)
        found = [match.alignment for match in matches]
        if found and self.classifier is not None:
            scores = self.classifier(features.as_rows([match.blocks for match in matches]))
            found = [replace(a, score=float(s)) for a, s in zip(found, scores, strict=True)]
        boxes = np.array([alignment.box for alignment in found])
        scores = np.array([alignment.score for alignment in found])
        return [found[i] for i in suppress(boxes, scores, _OVERLAP)]

    def fit(
        self,
        photos: Iterable[ArrayLike],
        boxes: Iterable[ArrayLike],
        edges: Iterable[ArrayLike] | None = None,
    ) -> Self:
        """Learn the class's typical poses, then an SVM over the candidates that they give.

        Args:
            photos: some with the shape, and some without. Twenty of each are plenty.
            boxes: for each photo, the `(n, 4)` boxes of every instance; `n` may be 0.
            edges: for each photo, its edge map. By default, `find_edges` makes them.

        Returns:
            This detector.
        """
        inputs = [photos] if edges is None else [photos, edges]
        if len({len(given) for given in inputs if isinstance(given, Sized)}) > 1:
            raise ValueError("there must be one edge map for each photo")
        traced = list(spread(partial(TracedPhoto.of, segments=self.segments), *inputs))
        truths = list(boxes)
        if len(truths) != len(traced):
            raise ValueError(f"there are {len(traced)} photos but {len(truths)} sets of boxes")
        pairs = zip(traced, truths, strict=True)
        examples = [(photo, as_boxes(truth, photo.shape)) for photo, truth in pairs]
        if not any(len(truth) for _, truth in examples):
            raise ValueError("fit needs at least one box")

        search = training.learn_poses(self.search, examples)
        self.classifier = training.learn_classifier(search, examples)
        self.search = search
        return self

    def save(self, path: PathLike) -> None:
        """Write the detector, fitted or not.

        Args:
            path: an `.npz` file.
        """
        arrays = {name: getattr(self, name) for name in ("drawing", *_OPTIONS)}
        arrays |= {f"settings.{name}": value for name, value in self.settings._asdict().items()}
        arrays["poses"] = [np.vstack([pose.affine, pose.weights]) for pose in self.search.poses]
        if self.classifier is not None:
            arrays |= {f"svm.{name}": value for name, value in vars(self.classifier).items()}
        save_model(path, "Detector", arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a detector.

        Args:
            path: a file that `save` wrote.

        Returns:
            The detector.
        """
        with load_model(path, "Detector") as saved:
            settings = Settings(*(saved[f"settings.{name}"].item() for name in Settings._fields))
            options = {name: saved[name].tolist() for name in _OPTIONS}
            detector = cls(saved["drawing"], settings=settings, **options)

            # Either sign of fitting demands the whole classifier, so damage cannot drop it unseen.
            has_learned_poses = len(saved["poses"]) != len(detector.search.poses)
            if has_learned_poses or "svm.scale" in saved:
                arrays = (saved[f"svm.{field.name}"] for field in fields(Classifier))
                detector.classifier = Classifier(*arrays)
            centres = detector.search.model.bins.points
            poses = [Warp(rows[:3], centres, rows[3:]) for rows in saved["poses"]]
            detector.search = detector.search.with_poses(poses)
            return detector
