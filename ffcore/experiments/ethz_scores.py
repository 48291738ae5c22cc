"""Scores of the long ETHZ runs, in a form that is small enough to commit and allows intervals."""

import csv
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from ffcore.datasets import Ethz, Sample
from ffcore.experiments.rankings import Ranking
from ffcore.io import locations
from ffcore.io.paths import PathLike, atomic, existing

ABLATION_FILE = locations.DATA / "ethz_ablation.csv"
TUNING_FILE = locations.DATA / "ethz_tuning.csv"
EVERY_PHOTO = "every photo"  # the split of a variant that needs no training

_HEADER = "variant", "split", "class", "average precision", "true boxes", "detections"


class Score(NamedTuple):
    """How one variant did on one class of one split. Photos are numbered from 1, as in `Ethz`.

    Attributes:
        variant: what was run.
        split: the name of the photos that it was tested on.
        label: the class.
        true_boxes: the photo of each true box.
        detections: the photo of each detection, best first, and negative if it is a false alarm.
            They end at the last hit, since nothing below that can change the AP.
    """

    variant: str
    split: str
    label: str
    true_boxes: tuple[int, ...]
    detections: tuple[int, ...]

    @classmethod
    def of(
        cls,
        names: tuple[str, str, str],
        ranking: Ranking,
        samples: Sequence[Sample],
        data: Ethz,
    ) -> Self:
        """Keep what matters of a ranking.

        Args:
            names: the variant, the split and the class.
            ranking: its detections.
            samples: the photos that the ranking counts through.
            data: the whole data set, which gives them their numbers.

        Returns:
            The score.
        """
        numbers = np.array([data.samples.index(sample) + 1 for sample in samples])
        n_kept = len(np.trim_zeros(ranking.hits, "b"))
        detections = numbers[ranking.images] * np.where(ranking.hits, 1, -1)
        true_boxes = np.repeat(numbers, ranking.n_true)
        return cls(*names, tuple(true_boxes.tolist()), tuple(detections[:n_kept].tolist()))

    def ranking(self, n_photos: int = 0) -> Ranking:
        """Rebuild the ranking, with places for scores.

        Args:
            n_photos: make room for at least this many.

        Returns:
            The ranking, in which image 0 is photo 1.
        """
        detections = np.array(self.detections, dtype=int)
        images = np.abs(detections) - 1
        n_images = max(n_photos, images.max(initial=0) + 1)
        n_true = np.bincount(np.subtract(self.true_boxes, 1), minlength=n_images)
        return Ranking(-np.arange(len(images)), detections > 0, images, n_true)

    @property
    def average_precision(self) -> float:
        """In 0..1."""
        return self.ranking().average_precision()


def split_name(seed: int | None) -> str:
    """Name a split.

    Args:
        seed: as for `Ethz.split`.

    Returns:
        Its name among the stored scores.
    """
    return "protocol" if seed is None else f"random {seed}"


def write(path: PathLike, scores: Iterable[Score]) -> None:
    """Store scores, one a line.

    Args:
        path: a CSV file.
        scores: what to store.
    """
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_HEADER)
        for score in scores:
            lists = (" ".join(map(str, photos)) for photos in (score.true_boxes, score.detections))
            precision = f"{score.average_precision:.4f}"
            writer.writerow([score.variant, score.split, score.label, precision, *lists])


def read(path: PathLike) -> list[Score]:
    """Load stored scores.

    Args:
        path: a file that `write` made.

    Returns:
        The scores, in the file's order.
    """
    with existing(path).open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    scores = []
    for variant, split, label, _, *lists in rows:
        true_boxes, detections = (tuple(map(int, photos.split())) for photos in lists)
        scores.append(Score(variant, split, label, true_boxes, detections))
    return scores


def by_photo(scores: Sequence[Score], n_photos: int) -> np.ndarray:
    """Write a mean AP as a mean over photos, so that `intervals.bootstrap_mean` can resample them.

    These are the jackknife's pseudo-values, centred on the AP. A photo's is low if leaving it out
    raises the AP. It is left out of every split and class at once, so testing a photo again does
    not count as new evidence. Subtract two variants' values for a paired comparison.

    Args:
        scores: the classes and splits to average over.
        n_photos: in the whole data set.

    Returns:
        `(n_photos,)`, whose mean is that of the scores' APs.
    """
    rankings = [score.ranking(n_photos) for score in scores]
    all_but_one = 1 - np.eye(n_photos)
    precisions = [[each.average_precision(kept) for each in rankings] for kept in all_but_one]
    without = np.mean(precisions, axis=1)
    whole = np.mean([score.average_precision for score in scores])
    return whole + (n_photos - 1) * (without.mean() - without)
