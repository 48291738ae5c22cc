import numpy as np
from scipy.optimize import isotonic_regression

from ffcore.colour.flow import cube_axes
from ffcore.colour.matching import tones
from ffcore.flows.field import grid_nodes


def test_lines_fitted_together_equal_lines_fitted_alone():
    rng = np.random.default_rng(0)
    lines = np.sort(rng.integers(35_000, size=500)).repeat(12)
    values, weights = rng.normal(size=len(lines)), 10 ** rng.uniform(-6, 4, len(lines))
    alone = [
        isotonic_regression(values[lines == line], weights=weights[lines == line]).x
        for line in np.unique(lines)
    ]
    together = tones._isotonic_lines(values, weights, lines)
    assert np.abs(together - np.concatenate(alone)).max() < 1e-14


def test_a_reversal_is_undone_unless_pixels_vouch_for_it():
    table = grid_nodes(cube_axes(5)).copy()
    table[2, 1, 3, 0] = 0.05  # below the 0.25 of the node before it
    expected = table.copy()
    expected[1:3, 1, 3, 0] = 0.15
    expected[1, 0, 2, 0] = expected[2, 1, 3, 0] = 0.2  # and then along the grey direction
    assert np.allclose(tones.keep_order(table, np.zeros((5, 5, 5))), expected)
    assert np.array_equal(tones.keep_order(table, np.full((5, 5, 5), 10.0)), table)
