"""Average precision, on cases worked out on paper."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ffcore.experiments.rankings import Ranking, boundary_agreement, match_boxes
from ffcore.shape.boxes import iou, suppress

BOX, FAR = [0, 0, 10, 10], [50, 50, 60, 60]


def ranking(pattern, missed=0):
    """One image per detection, best first: "+" finds its box and "-" is a false alarm."""
    boxes = [[BOX]] * len(pattern) + [[]] * missed
    scores = [[-i] for i in range(len(pattern))] + [[]] * missed
    return Ranking.of(boxes, scores, [[BOX] * (mark == "+") for mark in pattern + "+" * missed])


@pytest.mark.parametrize(
    ("pattern", "missed", "expected"),
    [
        ("++--", 0, 1),
        ("--+", 0, 1 / 3),
        ("+-+", 0, (1 + 2 / 3) / 2),
        ("-++", 0, 2 / 3),  # the first hit's 1/2 is raised to the later 2/3
        ("+--++", 1, (1 + 3 / 5 + 3 / 5) / 4),
        ("--", 1, 0),
        ("", 2, 0),
    ],
)
def test_average_precision(pattern, missed, expected):
    assert ranking(pattern, missed).average_precision() == pytest.approx(expected)


def test_a_box_is_found_once_and_by_the_better_score():
    assert match_boxes([BOX, BOX, FAR], [1, 3, 2], [BOX]).tolist() == [-1, 0, -1]
    assert Ranking.of(
        [[BOX, BOX, FAR]], [[3, 2, 1]], [[BOX, FAR]]
    ).average_precision() == pytest.approx(5 / 6)


def test_half_overlap_is_enough_and_less_is_not():
    assert iou(BOX, [[0, 0, 10, 5], [5, 0, 15, 10], FAR]).tolist() == [[0.5, 1 / 3, 0]]
    assert match_boxes([[0, 0, 10, 5]], [1], [BOX])[0] == 0
    assert match_boxes([[0, 0, 10, 4.99]], [1], [BOX])[0] == -1


def test_a_tie_earns_nothing():
    assert Ranking.of([[BOX, FAR]], [[1, 1]], [[BOX]]).average_precision() == 0.5


def test_detection_rate():
    five_images = ranking("+-+-+")
    assert [five_images.detection_rate(budget) for budget in (0.1, 0.2, 0.4)] == [1 / 3, 2 / 3, 1]


@given(st.lists(st.tuples(st.sampled_from("+-"), st.integers(0, 3)), max_size=12))
def test_weighting_an_image_is_repeating_it(items):
    items = [*items, ("+", 1)]
    weighted = ranking("".join(mark for mark, _ in items)).average_precision([n for _, n in items])
    assert weighted == pytest.approx(ranking("".join(m * n for m, n in items)).average_precision())


def test_suppression_keeps_the_best_of_each_group():
    assert suppress(np.array([BOX, [1, 0, 11, 10], FAR]), np.array([1, 3, 2]), 0.5) == [1, 2]


def test_boundary_agreement():
    truth = np.c_[np.arange(10), np.zeros(10)]
    outline = np.array([[0, 0.5], [1, 0.5], [2, 0.5], [3, 9]])
    assert boundary_agreement(outline, truth, 1) == (0.3, 0.75)
