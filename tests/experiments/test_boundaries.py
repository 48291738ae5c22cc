"""Boundary scores on lines whose matches can be counted by eye."""

import numpy as np
import pytest

from ffcore.experiments import boundaries


def lines(*rows, length=100):
    """The diagonal is 500 pixels, so the tolerance is 3.75."""
    image = np.zeros((300, 400), bool)
    image[list(rows), :length] = True
    return image


@pytest.mark.parametrize(
    ("edges", "people", "counts", "score"),
    [
        (lines(53), [lines(50)], [100, 100, 100, 100], 1),
        (lines(54), [lines(50)], [0, 100, 0, 100], 0),
        (lines(49, 51), [lines(50)], [100, 200, 100, 100], 2 / 3),  # a double edge counts once
        (lines(50), [lines(50), lines(90)], [100, 100, 100, 200], 2 / 3),
        (lines(50, 90), [lines(50), lines(90)], [200, 200, 200, 200], 1),
        (lines(50, length=0), [lines(50)], [0, 0, 0, 100], 0),
    ],
)
def test_pixels_pair_one_to_one_within_the_tolerance(edges, people, counts, score):
    assert boundaries.count_matches(edges, people).tolist() == counts
    assert boundaries.f_measure(counts) == pytest.approx(score)


def test_canny_keeps_only_the_step_above_its_threshold():
    image = np.tile(np.repeat(np.uint8([0, 10, 200]), 30), (20, 1))
    rows, columns = np.nonzero(boundaries.plain_canny(image, sigma=1, threshold=100))
    assert len(rows) == 20 and set(columns) <= {59, 60}
