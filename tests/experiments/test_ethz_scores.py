"""Stored scores give the AP of the ranking that they came from, and honest intervals."""

from pathlib import Path

import numpy as np
import pytest

from ffcore import datasets
from ffcore.experiments import ethz, ethz_scores, ethz_tuning
from ffcore.experiments.ethz_scores import Score
from ffcore.experiments.intervals import bootstrap_mean
from ffcore.experiments.rankings import Ranking

NAMES = "plain EMD, say", "protocol", "Mugs"
UNFITTED = [name for name, variant in ethz.VARIANTS.items() if not variant.fitted]


def test_a_ranking_survives_storage(tmp_path):
    samples = tuple(datasets.Sample("Mugs", Path(f"{n}.jpg"), np.empty((0, 4))) for n in range(6))
    box, other, wrong = [0, 0, 9, 9], [20, 0, 29, 9], [50, 50, 59, 59]
    boxes, values = [[box, wrong], [wrong], [box]], [[4, 1], [3], [2]]
    ranking = Ranking.of(boxes, values, [[box, other], np.empty((0, 4)), [box]])
    score = Score.of(NAMES, ranking, samples[1::2], datasets.Ethz(samples, {}))
    assert score == (*NAMES, (2, 2, 6), (2, -4, 6))
    assert score.average_precision == pytest.approx((1 + 2 / 3 + 0) / 3)

    nothing_found = Score(*NAMES, (1,), ())
    ethz_scores.write(tmp_path / "scores.csv", [score, nothing_found])
    assert ethz_scores.read(tmp_path / "scores.csv") == [score, nothing_found]
    assert nothing_found.average_precision == 0


def test_with_no_false_alarm_a_photo_counts_as_found_or_not():
    score = Score(*NAMES, true_boxes=(1, 2, 3, 4), detections=(4, 1, 2))
    assert ethz_scores.by_photo([score], 4) == pytest.approx([1, 1, 0, 1])
    assert ethz_scores.by_photo([score] * 3, 4) == pytest.approx([1, 1, 0, 1])


def test_the_interval_agrees_with_resampling_the_ranking_itself():
    rng = np.random.default_rng(0)
    photos = np.r_[1:61, -200:-60]
    order = np.argsort(-rng.normal(2.0 * (photos > 0)))
    score = Score(*NAMES, tuple(range(1, 61)), tuple(photos[order]))
    interval = bootstrap_mean(ethz_scores.by_photo([score], 200))
    direct = np.percentile(score.ranking().bootstrap(), [2.5, 97.5])
    assert interval.mean == pytest.approx(score.average_precision)
    assert interval.high - interval.low == pytest.approx(np.ptp(direct), rel=0.2)


@pytest.mark.parametrize(
    ("path", "variants"),
    [
        (ethz_scores.ABLATION_FILE, [*ethz.ABLATION, *UNFITTED]),
        (ethz_scores.TUNING_FILE, ethz_tuning.neighbours()),
    ],
    ids=["ablation", "tuning"],
)
def test_the_committed_scores_cover_every_variant_and_class(path, variants):
    covered = {(score.variant, score.label) for score in ethz_scores.read(path)}
    assert covered == {(name, label) for name in variants for label in datasets.ETHZ_CLASSES}
