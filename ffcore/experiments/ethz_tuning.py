"""Cross-validation of the programme's settings, inside the ETHZ protocol's training photos.

The detector here is lighter than a fitted `Detector`: it keeps the poses that it starts with, and
its SVM learns only from the candidates of unflipped photos. Candidates then depend neither on the
settings nor on the fold. So each is proposed once, and aligned once for each setting.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ffcore.compute import one_blas_thread, spread
from ffcore.datasets import Ethz
from ffcore.experiments.ethz_scores import Score
from ffcore.experiments.rankings import Ranking
from ffcore.shape import Detector, Settings, read_drawing
from ffcore.shape.boxes import iou, suppress
from ffcore.shape.detection import detector, features, training
from ffcore.shape.detection.classifier import Classifier
from ffcore.shape.detection.photo import TracedPhoto
from ffcore.shape.detection.search import Match

CHOSEN = "chosen"  # the name of the default settings
CROSS_VALIDATED, UNFITTED = "cross-validated", "drawing only"  # the two ways that each is scored

# Set by hand.
FOLDS = 5
PRICE_STEP, SIZE_STEP = 2, 1.5  # a neighbour is this many times larger or smaller
_PRICES = "distance", "turn", "weak", "position", "orientation", "mass"
_SIZES = "cell", "reach", "max_turn", "arcs"


def neighbours() -> dict[str, Settings]:
    """List the default settings, and those that differ from them by one step in one number.

    Returns:
        Each by name, such as "mass 0.25". The defaults come first, and each smaller step before
        the larger.
    """
    chosen = Settings()
    steps = dict.fromkeys(_PRICES, PRICE_STEP) | dict.fromkeys(_SIZES, SIZE_STEP)
    named = {CHOSEN: chosen}
    for name, step in steps.items():
        default = getattr(chosen, name)
        for value in (default / step, default * step):
            rounded = type(default)(float(f"{value:.2g}"))
            named[f"{name} {rounded:g}"] = chosen._replace(**{name: rounded})
    return named


class _Aligned(NamedTuple):
    """One photo's n candidates, after the flow."""

    boxes: np.ndarray  # (n, 4)
    scores: np.ndarray  # (n,), before any training
    rows: np.ndarray  # (n, D), their features
    overlaps: np.ndarray  # (n,), each one's highest IoU with a true box

    @classmethod
    def of(cls, matches: Sequence[Match], truth: np.ndarray) -> "_Aligned":
        boxes = np.array([match.alignment.box for match in matches])
        scores = np.array([match.alignment.score for match in matches])
        rows = features.as_rows([match.blocks for match in matches])
        return cls(boxes, scores, rows, iou(boxes, truth).max(axis=1, initial=0))


class CrossValidation:
    """One class's training photos and their candidates. It reads no other photo.

    Args:
        data: from `datasets.load_ethz`.
        label: the class.
    """

    def __init__(self, data: Ethz, label: str) -> None:
        self._data, self._label = data, label
        self._drawing = read_drawing(data.drawings[label])
        self._samples, _ = data.split(label)
        self._truth = [sample.boxes_of(label) for sample in self._samples]
        self._photos = [
            TracedPhoto.of(sample.photo(), sample.edges(), segments=False)
            for sample in self._samples
        ]
        self._candidates = list(spread(Detector(self._drawing).search.propose, self._photos))

    @one_blas_thread()
    def score(self, name: str, settings: Settings) -> list[Score]:
        """Try some settings.

        Photos are dealt into the folds in turn, so each fold has its share of every class.

        Args:
            name: what to call them.
            settings: the programme's.

        Returns:
            The score of the SVMs, each on the fold that it did not see; then that of the drawing
            alone.
        """
        search = Detector(self._drawing, settings=settings).search

        def examine(photo: TracedPhoto, candidates: list) -> list[Match]:
            return search.examine(photo, candidates, describe=True)

        matches = list(spread(examine, self._photos, self._candidates))
        aligned = list(map(_Aligned.of, matches, self._truth))

        folds = np.arange(len(aligned)) % FOLDS
        classifiers = []
        for fold in range(FOLDS):
            others = [aligned[index] for index in np.flatnonzero(folds != fold)]
            classifiers.append(_train(others, matches[0][0].blocks))
        held_out = [classifiers[fold](each.rows) for fold, each in zip(folds, aligned, strict=True)]

        ways = {CROSS_VALIDATED: held_out, UNFITTED: [photo.scores for photo in aligned]}
        return [
            Score.of(
                (name, way, self._label), self._rank(aligned, scores), self._samples, self._data
            )
            for way, scores in ways.items()
        ]

    def _rank(self, aligned: Sequence[_Aligned], scores: Sequence[np.ndarray]) -> Ranking:
        kept_boxes, kept_scores = [], []
        for photo, its_scores in zip(aligned, scores, strict=True):
            distinct = suppress(photo.boxes, its_scores, detector._OVERLAP)
            kept_boxes.append(photo.boxes[distinct])
            kept_scores.append(its_scores[distinct])
        return Ranking.of(kept_boxes, kept_scores, self._truth)


def _train(photos: Sequence[_Aligned], blocks: features.Blocks) -> Classifier:
    """The SVM, with the detector's own constants. Any candidate's blocks give the rows' layout."""
    rows = np.concatenate([photo.rows for photo in photos])
    overlaps = np.concatenate([photo.overlaps for photo in photos])
    is_right = overlaps > training._WITH_ALIGNMENT.right_overlap
    is_clear = is_right | (overlaps < training._WRONG_OVERLAP)
    return Classifier.train(
        rows=rows[is_clear],
        labels=is_right[is_clear],
        sizes=[len(block) for block in blocks.values()],
        shares=[features.SHARES[name] for name in blocks],
        penalty=training._WITH_ALIGNMENT.penalty,
    )
