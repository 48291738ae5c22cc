"""The ETHZ experiment on a tiny rendered data set, with a detector whose answers are known."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import ffcore
from ffcore import datasets
from ffcore.experiments import ethz

LABELS = ("Mugs", "Swans")
SHAPE = 60, 100


def rectangle(x0, y0, x1, y1):
    return cv2.rectangle(np.zeros(SHAPE, np.uint8), (x0, y0), (x1, y1), 255)


def points_of(line):
    return np.argwhere(line)[:, ::-1].astype(float)


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Each photo is all one grey, its own number. Its edge map and outline are a rectangle."""
    monkeypatch.setenv("FFCORE_CACHE", str(tmp_path / "cache"))
    samples, drawings = [], {}
    for number in range(16):
        label, box = LABELS[number // 8], (5 + number, 10, 45 + number, 40)
        path = tmp_path / label / f"{number:02}.png"
        sample = datasets.Sample(label, path, np.array([box], float))
        ffcore.write_image(path, np.full((*SHAPE, 3), number, np.uint8))
        ffcore.write_image(sample.edges_path, rectangle(*box))
        ffcore.write_image(path.with_suffix(".mask.0.png"), rectangle(*box))
        samples.append(sample)
        drawings[label] = tmp_path / f"{label}.png"
        ffcore.write_image(drawings[label], rectangle(10, 10, 30, 40))
    return datasets.Ethz(tuple(samples), drawings)


@pytest.fixture
def detectors(monkeypatch):
    """Every detector that is made. Each finds the rectangle, and scores it by the photo's grey."""
    made = []

    class Detector:
        def __init__(self, drawing, **options):
            self.drawing, self.trained, self.tested = drawing, {}, []
            made.append(self)

        def fit(self, photos, boxes, edges):
            for photo, its_boxes, its_edges in zip(photos, boxes, edges, strict=True):
                self.trained[photo.max()] = its_boxes, its_edges

        def detect(self, photo, edges):
            self.tested.append(photo.max())
            points = points_of(edges)
            box = np.r_[points.min(axis=0), points.max(axis=0)]
            return [SimpleNamespace(box=box, score=float(photo.max()), outline=points.repeat(3, 0))]

    monkeypatch.setattr(ethz, "Detector", Detector)
    return made


def test_training_follows_the_protocol(data, detectors):
    ethz.evaluate(data)
    mugs, swans = detectors
    assert {n: len(boxes) for n, (boxes, _) in mugs.trained.items()} == {
        0: 1,
        1: 1,
        2: 1,
        3: 1,
        8: 0,
    }
    assert sorted(swans.trained) == [0, 8, 9, 10, 11]


@pytest.mark.parametrize("seed", [None, 1])
def test_each_photo_trains_or_tests_but_never_both(data, detectors, seed):
    ethz.evaluate(data, seed=seed)
    assert [sorted([*d.trained, *d.tested]) for d in detectors] == [list(range(16))] * 2


def test_halving_skips_only_test_photos_without_the_class(data, detectors):
    ethz.evaluate(data, halved=True)
    assert sorted(detectors[0].trained) == [0, 1, 2, 3, 8]
    assert sorted(detectors[0].tested) == [4, 5, 6, 7, 9, 11, 13, 15]


def test_one_class_can_be_run_alone_with_its_usual_negatives(data, detectors):
    assert list(ethz.evaluate(data, labels=["Swans"])) == ["Swans"]
    assert [sorted(detector.trained) for detector in detectors] == [[0, 8, 9, 10, 11]]


def test_only_an_untrained_variant_is_tested_on_everything(data, detectors):
    with pytest.raises(ValueError, match="is trained"):
        ethz.evaluate(data, everything=True)
    ethz.evaluate(data, "flow, drawing only", everything=True)
    assert [(len(d.trained), len(d.tested)) for d in detectors] == [(0, 16)] * 2


def test_the_mirrored_variant_flips_everything_and_maps_it_back(data, detectors):
    result = ethz.evaluate(data, "everything mirrored")["Mugs"]
    boxes, edges = detectors[0].trained[0]
    assert boxes.tolist() == [[54, 10, 94, 40]]
    assert np.array_equal(edges, rectangle(54, 10, 94, 40))
    assert np.array_equal(detectors[0].drawing, rectangle(69, 10, 89, 40) > 0)
    for sample, found in zip(result.samples, result.found, strict=True):
        assert np.array_equal(found.boxes, sample.boxes)
        assert np.array_equal(np.unique(found.outlines[0], axis=0), np.argwhere(sample.edges().T))


def test_results_are_scored_against_their_own_class(data, detectors):
    results = ethz.evaluate(data)
    # Swans have the higher greys, so the 4 test mugs rank below 7 false alarms.
    assert ethz.average_precisions(results) == pytest.approx([4 / 11, 1])
    examples = [(example.kind, example.score) for example in results["Mugs"].examples(1)]
    assert examples == [("hit", 7), ("false alarm", 15), ("weakest", 4)]


def test_results_are_cached_until_the_variant_the_split_or_a_file_changes(data, detectors):
    first, again = ethz.evaluate(data), ethz.evaluate(data)
    assert len(detectors) == 2
    assert np.array_equal(first["Swans"].ranking.scores, again["Swans"].ranking.scores)
    ethz.evaluate(data, "plain EMD")
    ethz.evaluate(data, seed=1)
    assert len(detectors) == 6
    ffcore.write_image(data.samples[-1].edges_path, rectangle(80, 45, 90, 55))
    assert ethz.evaluate(replace(data))["Swans"].ranking.hits.tolist()[:2] == [False, True]


@pytest.mark.parametrize(("shift", "expected"), [(0, [1, 1]), (1.5, [1, 1]), (100, [0, 0])])
def test_outlines_agree_within_four_percent_of_the_diagonal(data, shift, expected):
    sample = data.samples[0]  # its diagonal is 50
    outline = points_of(sample.edges()) + np.array([shift, 0])
    result = ethz.Result("Mugs", [sample], [ethz.Found(sample.boxes, np.ones(1), outline[None])])
    assert result.boundary_scores() == pytest.approx(expected)


def test_boundary_scores_tell_coverage_from_precision_and_skip_weak_hits(data):
    good, weak, other = data.samples[0], data.samples[1], data.samples[8]
    top_side = points_of(good.edges())[None, :41]
    found = [
        ethz.Found(good.boxes, np.array([3.0]), top_side),
        ethz.Found(weak.boxes, np.array([0.0]), top_side + 100),
        ethz.Found(other.boxes.repeat(2, 0), np.array([2.0, 1.0]), top_side.repeat(2, 0)),
    ]
    scores = ethz.Result("Mugs", [good, weak, other], found).boundary_scores()
    assert scores == pytest.approx([(41 + 2 * 2) / 140, 1], abs=0.025)


def test_an_instance_that_is_not_found_is_the_weakest(data):
    nothing = ethz.Found(np.empty((0, 4)), np.empty(0), np.empty(0))
    result = ethz.Result("Mugs", data.samples[:1], [nothing])
    assert result.examples(2) == [("weakest", data.samples[0], -np.inf, None)]


def test_canny_finds_an_edge_of_colour_alone():
    photo = np.zeros((*SHAPE, 3), np.uint8)
    photo[:, :50, 0], photo[:, 50:, 1] = 200, 102  # equally bright
    rows, columns = np.nonzero(ethz.canny(photo))
    assert len(set(rows)) == SHAPE[0] and set(columns) <= {49, 50}
