"""The cross-validation, on edge maps of rectangles and circles."""

import cv2
import numpy as np
import pytest

import ffcore
from ffcore import datasets
from ffcore.experiments import ethz_tuning
from ffcore.shape import Settings
from ffcore.shape.detection.classifier import Classifier


@pytest.fixture
def data(tmp_path):
    """Ten mugs are rectangles, and eight swans are circles. Only the training files exist."""
    samples = []
    for number in range(18):
        label, box = "Mugs" if number < 10 else "Swans", (10 + number, 20, 70 + 2 * number, 65)
        path = tmp_path / f"{number:02}.png"
        samples.append(datasets.Sample(label, path, np.array([box], float)))
        edges = np.zeros((90, 150), np.uint8)
        cv2.circle(edges, (115, 45), 22 + number % 5, 255)
        if label == "Mugs":
            cv2.rectangle(edges, box[:2], box[2:], 255)
        if number in (0, 1, 2, 3, 4, 10):
            ffcore.write_image(path, edges)
            ffcore.write_image(samples[-1].edges_path, edges)
    drawing = tmp_path / "drawing.png"
    ffcore.write_image(drawing, cv2.rectangle(np.zeros((70, 90), np.uint8), (9, 9), (69, 54), 255))
    return datasets.Ethz(tuple(samples), {"Mugs": drawing, "Swans": drawing})


def test_it_finds_the_training_boxes_with_svms_that_did_not_see_them(data, monkeypatch):
    seen, n_seen_again = {}, []
    train, predict = Classifier.train, Classifier.__call__

    def recording_train(rows, **rest):
        classifier = train(rows, **rest)
        seen[classifier] = {row.tobytes() for row in rows[rest["labels"]]}
        return classifier

    def recording_predict(classifier, rows):
        n_seen_again.append(sum(row.tobytes() in seen[classifier] for row in rows))
        return predict(classifier, rows)

    monkeypatch.setattr(Classifier, "train", recording_train)
    monkeypatch.setattr(Classifier, "__call__", recording_predict)
    scores = ethz_tuning.CrossValidation(data, "Mugs").score("chosen", Settings())
    assert n_seen_again == [0] * 6
    assert [score.true_boxes for score in scores] == [(1, 2, 3, 4, 5)] * 2
    assert [score.average_precision for score in scores] == pytest.approx([1, 1])


def test_each_number_has_one_neighbour_below_and_one_above():
    chosen, *others = np.array(list(ethz_tuning.neighbours().values()))
    directions = np.sign(others - chosen)
    assert tuple(chosen) == Settings()
    assert (np.count_nonzero(directions, axis=1) == 1).all()
    for sign in (-1, 1):
        assert (directions == sign).sum(axis=0).tolist() == [1] * 10 + [0]  # `select` is a switch
