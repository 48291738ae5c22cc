"""How detections and outlines are scored against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ffcore.shape.boxes import iou

RIGHT_OVERLAP = 0.5  # the least IoU of a right detection, as in PASCAL's protocol


def match_boxes(boxes: ArrayLike, scores: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """Mark one image's detections.

    Best first, a detection takes the true box that it overlaps most, if the IoU is at least 0.5
    and that box is still free.

    Args:
        boxes: `(n, 4)` detections.
        scores: `(n,)`; higher is better.
        truth: `(m, 4)`.

    Returns:
        `(n,)`: the index of the true box that each finds, or -1.
    """
    overlaps = iou(boxes, truth)
    found = np.full(len(overlaps), -1)
    if overlaps.size:
        for i in np.argsort(-np.asarray(scores), kind="stable"):
            best = overlaps[i].argmax()
            if overlaps[i, best] >= RIGHT_OVERLAP and best not in found:
                found[i] = best
    return found


def boundary_agreement(
    outline: np.ndarray, truth: np.ndarray, tolerance: float
) -> tuple[float, float]:
    """Compare two outlines.

    Args:
        outline: `(N, 2)` points, as found.
        truth: `(M, 2)` points.
        tolerance: in pixels.

    Returns:
        Coverage, the share of the truth that lies near the outline; and precision, the converse.
    """
    to_outline, _ = KDTree(outline).query(truth)
    to_truth, _ = KDTree(truth).query(outline)
    return float(np.mean(to_outline <= tolerance)), float(np.mean(to_truth <= tolerance))


@dataclass(frozen=True, eq=False)
class Ranking:
    """Every detection of one class over a set of images, best first.

    Attributes:
        scores: each detection's score.
        hits: whether it is right.
        images: the index of its image.
        n_true: the number of true boxes in each image.
    """

    scores: np.ndarray
    hits: np.ndarray
    images: np.ndarray
    n_true: np.ndarray

    @classmethod
    def of(
        cls, boxes: Sequence[ArrayLike], scores: Sequence[ArrayLike], truth: Sequence[ArrayLike]
    ) -> Self:
        """Mark and rank detections.

        Args:
            boxes: each image's `(n, 4)` detections.
            scores: their `(n,)` scores.
            truth: each image's `(m, 4)` true boxes.

        Returns:
            The ranking.
        """
        found = [match_boxes(*image) for image in zip(boxes, scores, truth, strict=True)]
        n_true = np.array([np.size(true) // 4 for true in truth])
        if not n_true.any():
            raise ValueError("there are no true boxes, so recall is undefined")
        hits = np.concatenate(found) >= 0
        every_score = np.concatenate(scores).astype(float)
        images = np.repeat(np.arange(len(found)), [len(image) for image in found])
        order = np.lexsort([hits, -every_score])  # a tie earns nothing: misses go first
        return cls(every_score[order], hits[order], images[order], n_true)

    def curve(self, weights: ArrayLike = 1) -> tuple[np.ndarray, np.ndarray]:
        """Trace the precision-recall curve.

        scikit-learn's cannot count a box that was never found, or hold a tie against us.

        Args:
            weights: how many times each image counts.

        Returns:
            The recall and the precision after each detection.
        """
        counts = np.broadcast_to(weights, self.n_true.shape)
        right = np.cumsum(counts[self.images] * self.hits)
        made = np.cumsum(counts[self.images]).clip(1e-12)
        return right / (counts @ self.n_true), right / made

    def average_precision(self, weights: ArrayLike = 1) -> float:
        """Find the area under the all-point interpolated precision-recall curve.

        Args:
            weights: how many times each image counts.

        Returns:
            The AP, 0..1.

        >>> box, elsewhere = [0, 0, 9, 9], [20, 20, 29, 29]
        >>> Ranking.of([[elsewhere, box]], [[2, 1]], [[box]]).average_precision()
        0.5
        """
        recall, precision = self.curve(weights)
        best_from_here_on = np.maximum.accumulate(precision[::-1])[::-1]
        return float(np.diff(recall, prepend=0) @ best_from_here_on)

    def detection_rate(self, false_positives_per_image: float) -> float:
        """Find the recall within a budget.

        Args:
            false_positives_per_image: the budget.

        Returns:
            The share of the true boxes that are found before it is spent.
        """
        within = np.cumsum(~self.hits) <= false_positives_per_image * len(self.n_true)
        return float(self.hits[within].sum() / self.n_true.sum())

    def bootstrap(self, n: int = 1000, *, seed: int = 0) -> np.ndarray:
        """Resample the images, those with and without the class apart.

        Args:
            n: the number of resamplings.
            seed: the same seed draws the same images, so two rankings' APs can be paired.

        Returns:
            `(n,)` APs.
        """
        rng = np.random.default_rng(seed)
        weights = np.zeros((n, len(self.n_true)))
        for group in (self.n_true > 0, self.n_true == 0):
            size = int(group.sum())
            if size:
                weights[:, group] = rng.multinomial(size, np.full(size, 1 / size), n)
        return np.array([self.average_precision(row) for row in weights])
