"""How detections and outlines are scored against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ffcore.compute import allocating


@allocating
def bounding_box(points: np.ndarray) -> np.ndarray:
    """`(x0, y0, x1, y1)` around `(N, 2)` points."""
    box = np.array([np.inf, np.inf, -np.inf, -np.inf])
    for n in range(len(points)):
        for d in range(2):
            box[d], box[d + 2] = min(box[d], points[n, d]), max(box[d + 2], points[n, d])
    return box


def area(boxes: np.ndarray) -> np.ndarray:
    """The areas of `(..., 4)` boxes."""
    return (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)


def iou(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Intersection over union of each of `(n, 4)` boxes with each of `(m, 4)`, as `(n, m)`."""
    return _iou(*(np.array(boxes, dtype=float).reshape(-1, 4) for boxes in (first, second)))


@allocating
def _iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    overlaps = np.empty((len(a), len(b)))
    for i, j in np.ndindex(overlaps.shape):
        shared = first = second = 1.0
        for d in range(2):
            shared *= max(min(a[i, d + 2], b[j, d + 2]) - max(a[i, d], b[j, d]), 0)
            first *= a[i, d + 2] - a[i, d]
            second *= b[j, d + 2] - b[j, d]
        overlaps[i, j] = shared / max(first + second - shared, 1e-12)
    return overlaps


def suppress(
    boxes: np.ndarray, scores: np.ndarray, overlap: float, limit: int | None = None
) -> list[int]:
    """Indices, best first, of the boxes that no better kept box overlaps by more than `overlap`."""
    left, kept = np.argsort(-scores, kind="stable"), list[int]()
    while len(left) and len(kept) != limit:
        kept.append(int(left[0]))
        overlaps = iou(boxes[left[0]], boxes.take(left[1:], axis=0))[0]
        left = left[1:][overlaps <= overlap]
    return kept


def match_boxes(boxes: ArrayLike, scores: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """For each detection in one image, the true box that it finds, or -1.

    Best first, a detection takes the true box that it overlaps most, if the IoU is at least 0.5
    and that box is still free.
    """
    overlaps = iou(boxes, truth)
    found = np.full(len(overlaps), -1)
    if overlaps.size:
        for i in np.argsort(-np.asarray(scores), kind="stable"):
            best = overlaps[i].argmax()
            if overlaps[i, best] >= 0.5 and best not in found:
                found[i] = best
    return found


def boundary_agreement(
    outline: np.ndarray, truth: np.ndarray, tolerance: float
) -> tuple[float, float]:
    """Coverage and precision: the share of each `(N, 2)` outline that lies near the other."""
    coverage = np.mean(KDTree(outline).query(truth)[0] <= tolerance)
    return float(coverage), float(np.mean(KDTree(truth).query(outline)[0] <= tolerance))


@dataclass(frozen=True, eq=False)
class Ranking:
    """Every detection of one class over a set of images, best first.

    Attributes:
        scores, hits, images: each detection's score, whether it is right, and its image's index.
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
        """Rank detections, given each image's `(n, 4)` boxes, their scores and its true boxes."""
        found = [match_boxes(*image) for image in zip(boxes, scores, truth, strict=True)]
        n_true = np.array([np.size(true) // 4 for true in truth])
        if not n_true.any():
            raise ValueError("there are no true boxes, so recall is undefined")
        hits, every = np.concatenate(found) >= 0, np.concatenate(scores).astype(float)
        images = np.repeat(np.arange(len(found)), [len(image) for image in found])
        order = np.lexsort([hits, -every])  # a tie earns nothing: misses go first
        return cls(every[order], hits[order], images[order], n_true)

    def curve(self, weights: ArrayLike = 1) -> tuple[np.ndarray, np.ndarray]:
        """Recall and precision after each detection, counting image i `weights[i]` times."""
        counts = np.broadcast_to(weights, self.n_true.shape)
        right = np.cumsum(counts[self.images] * self.hits)
        return right / (counts @ self.n_true), right / np.cumsum(counts[self.images]).clip(1e-12)

    def average_precision(self, weights: ArrayLike = 1) -> float:
        """The area under the all-point interpolated precision-recall curve.

        >>> box, elsewhere = [0, 0, 9, 9], [20, 20, 29, 29]
        >>> Ranking.of([[elsewhere, box]], [[2, 1]], [[box]]).average_precision()
        0.5
        """
        recall, precision = self.curve(weights)
        return float(np.diff(recall, prepend=0) @ np.maximum.accumulate(precision[::-1])[::-1])

    def detection_rate(self, false_positives_per_image: float) -> float:
        """The recall reached within a budget of false positives."""
        within = np.cumsum(~self.hits) <= false_positives_per_image * len(self.n_true)
        return float(self.hits[within].sum() / self.n_true.sum())

    def bootstrap(self, n: int = 1000, *, seed: int = 0) -> np.ndarray:
        """The AP of `n` resamplings of the images, those with and without the class apart."""
        rng, weights = np.random.default_rng(seed), np.zeros((n, len(self.n_true)))
        for group in (self.n_true > 0, self.n_true == 0):
            if size := int(group.sum()):
                weights[:, group] = rng.multinomial(size, np.full(size, 1 / size), n)
        return np.array([self.average_precision(row) for row in weights])
