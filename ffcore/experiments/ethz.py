"""The ETHZ experiment: the variants of the detector, run under one protocol and scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.compute import spread
from ffcore.datasets import Ethz, Sample
from ffcore.experiments import cache
from ffcore.experiments.rankings import Ranking, boundary_agreement, match_boxes
from ffcore.shape import Detector, Settings, read_drawing
from ffcore.shape.boxes import bounding_box, iou

# Average precision as printed in the slides, in the order of `datasets.ETHZ_CLASSES`.
QUOTED = {
    "Attribute Flow (slides)": (0.930, 0.977, 0.783, 0.895, 0.972),
    "Ma et al.": (0.881, 0.920, 0.756, 0.868, 0.959),
    "Srinivasan et al.": (0.845, 0.916, 0.787, 0.888, 0.922),
    "Toshev et al.": (0.983, 0.936, 0.713, 0.718, 0.973),
    "Maji et al.": (0.869, 0.724, 0.742, 0.806, 0.716),
    "Lu et al.": (0.844, 0.641, 0.617, 0.643, 0.798),
}

# Scoring boundaries.
_BOUNDARY_TOLERANCE = 0.04  # as a share of the true box's diagonal
_FALSE_POSITIVES = 0.4  # per image; detections count down to the score that allows this many
_OUTLINE_IOU = 0.3  # set by hand: an outline whose box overlaps a true box by more belongs to it
_OUTLINE_STRIDE = 3  # only one in this many of an outline's points is kept, to save space

# The Canny variant, set by hand. Gradients are Sobel's, of levels in 0..255.
_CANNY_BLUR = 2  # pixels
_CANNY_THRESHOLDS = 15, 35  # low, so that faint outlines are kept
_STRONG_GRADIENT = 200  # about where an edge's strength levels off


class Variant(NamedTuple):
    """A way to run the detector.

    Attributes:
        options: for `Detector`.
        fitted: whether it is trained, or works from the drawing alone.
        edges: the data set's own edge maps, those of `shape.find_edges`, or those of `canny`.
        mirrored: whether every image, box and drawing is flipped left to right.
    """

    options: dict[str, Any]
    fitted: bool = True
    edges: Literal["supplied", "ours", "canny"] = "supplied"
    mirrored: bool = False


VARIANTS = {
    "rigid template, drawing only": Variant({"aligned": False}, fitted=False),
    "flow, drawing only": Variant({}, fitted=False),
    "SVM without alignment": Variant({"aligned": False}),
    "plain EMD": Variant({"settings": Settings(position=0, orientation=0, select=False)}),
    "+ position constraint": Variant({"settings": Settings(orientation=0, select=False)}),
    "+ orientation constraint": Variant({"settings": Settings(position=0, select=False)}),
    "+ both constraints": Variant({"settings": Settings(select=False)}),
    "any points": Variant({"settings": Settings(mass=0)}),
    "full method": Variant({}),
    "segments for contours": Variant({"segments": True}),
    "our edges": Variant({}, edges="ours"),
    "Canny edges": Variant({}, edges="canny"),
    "everything mirrored": Variant({}, mirrored=True),
}
# The variants that build the method up, and are run on several splits.
ABLATION = (
    "SVM without alignment",
    "plain EMD",
    "+ position constraint",
    "+ both constraints",
    "any points",
    "full method",
)


class Found(NamedTuple):
    """One image's detections, best first, in its own pixels.

    Attributes:
        boxes: `(n, 4)`.
        scores: `(n,)`.
        outlines: `(n, N, 2)`.
    """

    boxes: np.ndarray
    scores: np.ndarray
    outlines: np.ndarray


class Example(NamedTuple):
    """A success or a failure, for the gallery.

    Attributes:
        kind: "hit", "false alarm" or "weakest".
        sample: its image.
        score: minus infinity for an instance that was not found at all.
        outline: `(N, 2)`, or None for such an instance.
    """

    kind: str
    sample: Sample
    score: float
    outline: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Result:
    """One class's detections in each of its test images.

    Attributes:
        label: the class.
        samples: the test images.
        found: the detections in each.
    """

    label: str
    samples: Sequence[Sample]
    found: Sequence[Found]

    @cached_property
    def ranking(self) -> Ranking:
        """All detections in one list, marked right or wrong."""
        boxes = [found.boxes for found in self.found]
        scores = [found.scores for found in self.found]
        truth = [sample.boxes_of(self.label) for sample in self.samples]
        return Ranking.of(boxes, scores, truth)

    def matches(self, index: int) -> np.ndarray:
        """Mark one image's detections.

        Args:
            index: of the image, in `samples`.

        Returns:
            For each detection, the number of the true box that it finds, or -1.
        """
        found = self.found[index]
        return match_boxes(found.boxes, found.scores, self.samples[index].boxes_of(self.label))

    def examples(self, count: int) -> list[Example]:
        """Pick out what the detector did best and worst.

        Args:
            count: the most of each kind.

        Returns:
            The best hits, the most confident false alarms, and the instances that scored worst.
        """
        hits, alarms, missed = [], [], []
        for index, (sample, found) in enumerate(zip(self.samples, self.found, strict=True)):
            is_hit = self.matches(index) >= 0
            for right, score, outline in zip(is_hit, found.scores, found.outlines, strict=True):
                if right:
                    hits.append(Example("hit", sample, score, outline))
                else:
                    alarms.append(Example("false alarm", sample, score, outline))
            n_missed = len(sample.boxes_of(self.label)) - int(is_hit.sum())
            missed += [Example("weakest", sample, -np.inf, None)] * n_missed
        for examples in (hits, alarms):
            examples.sort(key=lambda example: -example.score)
        weakest = missed + [hit._replace(kind="weakest") for hit in reversed(hits)]
        return hits[:count] + alarms[:count] + weakest[:count]

    def boundary_scores(self) -> np.ndarray:
        """Compare the outlines that were found with the true ones.

        Right detections count, up to 0.4 false positives per image, where the instance has an
        outline. Two points agree within 4% of the true box's diagonal.

        Returns:
            The mean coverage and the mean precision, each in 0..1.
        """
        n_false = np.cumsum(~self.ranking.hits)
        least_score = self.ranking.scores[n_false <= _FALSE_POSITIVES * len(self.samples)].min()
        agreements = []
        for index, (sample, found) in enumerate(zip(self.samples, self.found, strict=True)):
            true_outlines = sample.outlines() if sample.label == self.label else []
            if not true_outlines:
                continue
            outline_boxes = [bounding_box(outline) for outline in true_outlines]
            matches = self.matches(index)
            counted = (matches >= 0) & (found.scores >= least_score)
            for match, outline in zip(matches[counted], found.outlines[counted], strict=True):
                box = sample.boxes[match]
                (overlaps,) = iou(box, outline_boxes)
                if overlaps.max() > _OUTLINE_IOU:
                    truth = true_outlines[overlaps.argmax()]
                    width, height = box[2:] - box[:2]
                    tolerance = _BOUNDARY_TOLERANCE * np.hypot(width, height)
                    agreements.append(boundary_agreement(outline, truth, tolerance))
        return np.mean(agreements, axis=0)


def evaluate(
    data: Ethz,
    variant: str = "full method",
    *,
    seed: int | None = None,
    everything: bool = False,
    halved: bool = False,
    labels: Sequence[str] = (),
) -> dict[str, Result]:
    """Train and test a detector for each class. Results are cached on disk.

    Args:
        data: from `datasets.load_ethz`.
        variant: one of `VARIANTS`.
        seed: use a random split instead of the protocol's.
        everything: test on all 255 images, which only a variant with no training may.
        halved: of the test images without the class, search only every second one. That saves
            time, and raises AP a little.
        labels: the classes to run; by default, all.

    Returns:
        Each class's detections.
    """
    chosen = VARIANTS[variant]
    if everything and chosen.fitted:
        raise ValueError(f"{variant} is trained, so it cannot be tested on every image")
    detect = cache.cached(detect_class)
    results = {}
    for label in labels or data.drawings:
        train, test = ([], list(data.samples)) if everything else data.split(label, seed=seed)
        if halved:
            skipped = [sample for sample in test if sample.label != label][1::2]
            test = [sample for sample in test if sample not in skipped]
        drawing = read_drawing(data.drawings[label])
        found = detect(drawing, label, train, test, chosen, data.digest)
        results[label] = Result(label, test, found)
    return results


def detect_class(
    drawing: np.ndarray,
    label: str,
    train: Sequence[Sample],
    test: Sequence[Sample],
    variant: Variant,
    digest: str = "",
) -> list[Found]:
    """Fit one class's detector, and run it on each test image.

    Args:
        drawing: bool `(h, w)`, True on the line.
        label: the class.
        train: the images to learn from, with and without it.
        test: the images to search.
        variant: how to run the detector.
        digest: of the images' files. It only keys the cache to them.

    Returns:
        The detections in each test image, in its own pixels even if the variant is mirrored.
    """
    mirror = _Mirror(variant.mirrored)
    finds_own_edges = variant.edges == "ours"

    def edges_of(sample: Sample) -> np.ndarray:
        return mirror.image(canny(sample.photo()) if variant.edges == "canny" else sample.edges())

    detector = Detector(mirror.image(drawing), **variant.options)
    if variant.fitted:
        photos = [mirror.image(sample.photo()) for sample in train]
        boxes = [
            mirror.boxes(sample.boxes_of(label), photo.shape[1])
            for sample, photo in zip(train, photos, strict=True)
        ]
        detector.fit(photos, boxes, None if finds_own_edges else map(edges_of, train))

    def detect(sample: Sample) -> Found:
        photo = mirror.image(sample.photo())
        width = photo.shape[1]
        alignments = detector.detect(photo, None if finds_own_edges else edges_of(sample))
        boxes = mirror.boxes([alignment.box for alignment in alignments], width)
        scores = np.array([alignment.score for alignment in alignments])
        outlines = [
            mirror.points(alignment.outline[::_OUTLINE_STRIDE], width) for alignment in alignments
        ]
        return Found(boxes, scores, np.array(outlines, np.float32))

    return list(spread(detect, test))


class _Mirror(NamedTuple):
    """Flips things left to right, and so also back again, if it is on."""

    is_on: bool

    def image(self, image: np.ndarray) -> np.ndarray:
        return image[:, ::-1] if self.is_on else image

    def points(self, points: np.ndarray, width: int) -> np.ndarray:
        return points * [-1, 1] + [width - 1, 0] if self.is_on else points

    def boxes(self, boxes: ArrayLike, width: int) -> np.ndarray:
        corners = self.points(np.reshape(boxes, (-1, 2, 2)), width)
        return np.sort(corners, axis=1).reshape(-1, 4)  # the left corner comes first again


def canny(photo: np.ndarray) -> np.ndarray:
    """Canny's edges: in colour, with low thresholds, and graded by the gradient.

    Args:
        photo: `(H, W)` or `(H, W, 3)` uint8.

    Returns:
        An `(H, W)` edge map in 0..1.
    """
    blurred = cv2.GaussianBlur(images.rgb(photo).copy(), (0, 0), _CANNY_BLUR)
    is_edge = cv2.Canny(blurred, *_CANNY_THRESHOLDS, L2gradient=True) > 0
    dx = cv2.Sobel(blurred, cv2.CV_32F, 1, 0)
    dy = cv2.Sobel(blurred, cv2.CV_32F, 0, 1)
    gradient = np.hypot(dx, dy).max(axis=2)
    return is_edge * np.tanh(gradient / _STRONG_GRADIENT)


def average_precisions(results: dict[str, Result]) -> np.ndarray:
    """Score a variant.

    Args:
        results: from `evaluate`.

    Returns:
        Each class's average precision, in 0..1.
    """
    return np.array([result.ranking.average_precision() for result in results.values()])
