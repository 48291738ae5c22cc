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
from ffcore.shape import Detector, Ranking, Settings, read_drawing
from ffcore.shape.boxes import boundary_agreement, bounding_box, iou, match_boxes

# Average precision as printed in the slides, in the order of `datasets.ETHZ_CLASSES`.
QUOTED = {
    "Attribute Flow (slides)": (0.930, 0.977, 0.783, 0.895, 0.972),
    "Ma et al.": (0.881, 0.920, 0.756, 0.868, 0.959),
    "Srinivasan et al.": (0.845, 0.916, 0.787, 0.888, 0.922),
    "Toshev et al.": (0.983, 0.936, 0.713, 0.718, 0.973),
    "Maji et al.": (0.869, 0.724, 0.742, 0.806, 0.716),
    "Lu et al.": (0.844, 0.641, 0.617, 0.643, 0.798),
}


class Variant(NamedTuple):
    """A way to run the detector. `mirrored` flips every image, box and drawing left to right."""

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
    "full method": Variant({}),
    "segments for contours": Variant({"segments": True}),
    "our edges": Variant({}, edges="ours"),
    "Canny edges": Variant({}, edges="canny"),
    "everything mirrored": Variant({}, mirrored=True),
}


class Found(NamedTuple):
    """One image's detections, best first: `(n, 4)` boxes, scores and `(n, N, 2)` outlines."""

    boxes: np.ndarray
    scores: np.ndarray
    outlines: np.ndarray


@dataclass(frozen=True, eq=False)
class Result:
    """One class's detections in each of its test images."""

    label: str
    samples: Sequence[Sample]
    found: Sequence[Found]

    @cached_property
    def ranking(self) -> Ranking:
        """All detections in one list, marked right or wrong."""
        truth = [sample.boxes_of(self.label) for sample in self.samples]
        return Ranking.of([f.boxes for f in self.found], [f.scores for f in self.found], truth)

    def matches(self, index: int) -> np.ndarray:
        """For each detection in one image, the true box that it finds, or -1."""
        found = self.found[index]
        return match_boxes(found.boxes, found.scores, self.samples[index].boxes_of(self.label))

    def examples(self, count: int) -> list[tuple[str, Sample, float, np.ndarray | None]]:
        """(kind, image, score, outline) of the best hits, worst false alarms and worst misses."""
        hits: list[tuple[Sample, float, np.ndarray | None]] = []
        alarms, unseen = hits.copy(), hits.copy()
        for index, (sample, found) in enumerate(zip(self.samples, self.found, strict=True)):
            matches = self.matches(index)
            for match, score, outline in zip(matches, found.scores, found.outlines, strict=True):
                (hits if match >= 0 else alarms).append((sample, score, outline))
            unseen += [(sample, -np.inf, None)] * (
                len(sample.boxes_of(self.label)) - sum(matches >= 0)
            )
        hits, alarms = (sorted(group, key=lambda item: -item[1]) for group in (hits, alarms))
        groups = {"hit": hits, "false alarm": alarms, "weakest": [*unseen, *hits[::-1]]}
        return [(kind, *item) for kind, group in groups.items() for item in group[:count]]

    def boundary_scores(self) -> np.ndarray:
        """Mean coverage and precision, within 4% of the true box's diagonal.

        They are over the right detections up to 0.4 false positives per image, where the
        instance has an outline.
        """
        ranking, scores = self.ranking, []
        least = ranking.scores[np.cumsum(~ranking.hits) <= 0.4 * len(self.samples)].min()
        for index, (sample, found) in enumerate(zip(self.samples, self.found, strict=True)):
            outlines = sample.outlines() if sample.label == self.label else []
            for i, match in enumerate(self.matches(index)):
                if match >= 0 and found.scores[i] >= least and outlines:
                    box = sample.boxes[match]
                    overlaps = iou(box, [bounding_box(outline) for outline in outlines])[0]
                    if overlaps.max() > 0.3:
                        truth = outlines[overlaps.argmax()]
                        tolerance = 0.04 * np.hypot(*box[2:] - box[:2])
                        scores.append(boundary_agreement(found.outlines[i], truth, tolerance))
        return np.mean(scores, axis=0)


def evaluate(
    data: Ethz, variant: str = "full method", *, seed: int | None = None, everything: bool = False
) -> dict[str, Result]:
    """Train and test one of `VARIANTS` on each class. Results are cached on disk.

    Args:
        seed: use a random split instead of the protocol's.
        everything: test on all 255 images, which only a variant with no training may.
    """
    chosen, results = VARIANTS[variant], {}
    if everything and chosen.fitted:
        raise ValueError(f"{variant} is trained, so it cannot be tested on every image")
    for label, path in data.drawings.items():
        train, test = ([], list(data.samples)) if everything else data.split(label, seed=seed)
        run = cache.cached(detect_class)
        results[label] = Result(
            label, test, run(read_drawing(path), label, train, test, chosen, data.digest)
        )
    return results


def detect_class(
    drawing: np.ndarray,
    label: str,
    train: Sequence[Sample],
    test: Sequence[Sample],
    variant: Variant,
    digest: str = "",
) -> list[Found]:
    """Fit a detector and run it on each test image. `digest` only keys the cache to the files."""
    flip = np.s_[:, :: -1 if variant.mirrored else 1]

    def edges(sample: Sample) -> np.ndarray:
        return (canny(sample.photo()) if variant.edges == "canny" else sample.edges())[flip]

    def turned(points: ArrayLike, width: int) -> np.ndarray:
        """`(..., 2)` points, to or from the flipped image."""
        array = np.asarray(points)
        return array * [-1, 1] + [width - 1, 0] if variant.mirrored else array

    def turned_boxes(boxes: ArrayLike, width: int) -> np.ndarray:
        return np.sort(turned(np.reshape(boxes, (-1, 2, 2)), width), axis=1).reshape(-1, 4)

    detector, own = Detector(drawing[flip], **variant.options), variant.edges == "ours"
    if variant.fitted:
        photos = [sample.photo()[flip] for sample in train]
        pairs = zip(train, photos, strict=True)
        boxes = [turned_boxes(sample.boxes_of(label), photo.shape[1]) for sample, photo in pairs]
        detector.fit(photos, boxes, None if own else map(edges, train))

    def detect(sample: Sample) -> Found:
        photo = sample.photo()[flip]
        found, width = detector.detect(photo, None if own else edges(sample)), photo.shape[1]
        return Found(
            turned_boxes([alignment.box for alignment in found], width),
            np.array([alignment.score for alignment in found]),
            np.array([turned(alignment.outline[::3], width) for alignment in found], np.float32),
        )

    return list(spread(detect, test))


def canny(photo: np.ndarray) -> np.ndarray:
    """Canny's edges: in colour, with low thresholds, and graded by the gradient."""
    blurred = cv2.GaussianBlur(images.rgb(photo).copy(), (0, 0), 2)
    dx, dy = (cv2.Sobel(blurred, cv2.CV_32F, *way) for way in ((1, 0), (0, 1)))
    strength = np.tanh(np.hypot(dx, dy).max(axis=2) / 200)
    return (cv2.Canny(blurred, 15, 35, L2gradient=True) > 0) * strength


def average_precisions(results: dict[str, Result]) -> np.ndarray:
    """Each class's AP."""
    return np.array([result.ranking.average_precision() for result in results.values()])
