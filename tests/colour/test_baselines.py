import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.linear_model import Ridge

from ffcore import colour, scenes
from ffcore.colour.clipped import fit_clipped

PHOTO = scenes.photo("astronaut", longest=80) / 255


@pytest.mark.parametrize(
    ("model", "matrix"),
    [("diagonal", np.diag([3, 2.5, 2])), ("linear", [[2, -0.5, 0], [0.3, 2, -1], [0, 0.2, 3]])],
)
def test_a_map_is_recovered_from_a_clipped_target(model, matrix):
    target = (PHOTO @ matrix).clip(0, 1)
    assert (target == 1).mean() > 0.3
    assert np.allclose(colour.fit_baseline(PHOTO, target, model).matrix, matrix, atol=1e-3)


def test_the_diagonal_fit_has_the_least_clipped_error_of_any_gain():
    bright = scenes.relight(PHOTO, stops=3) / 255

    def error(gain):
        return np.mean(((gain * PHOTO[..., 0]).clip(0, 1) - bright[..., 0]) ** 2)

    best = minimize_scalar(error, bounds=(1, 10)).x
    assert colour.fit_baseline(PHOTO, bright, "diagonal").matrix[0, 0] == pytest.approx(best, 0.01)


def test_with_nothing_clipped_the_fit_is_ridge_regression():
    rng = np.random.default_rng(0)
    design, changes = rng.normal(size=(40, 5)), rng.normal(0, 0.05, (40, 2))
    expected = Ridge(alpha=7, fit_intercept=False).fit(design, changes).coef_.T
    assert np.allclose(fit_clipped(design, 0.5 + changes, start=0.5, ridge=7), expected)
