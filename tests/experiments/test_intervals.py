import numpy as np
import pytest

from ffcore.experiments.intervals import bootstrap_mean, bootstrap_ratio


def test_a_mean_gets_the_normal_interval():
    values = np.random.default_rng(1).normal(3, 2, 400)
    margin = 1.96 * values.std() / 20
    expected = values.mean() + np.array([0, -margin, margin])
    assert bootstrap_mean(values) == pytest.approx(expected, abs=0.1 * margin)


def test_a_ratio_is_paired():
    theirs = np.random.default_rng(1).lognormal(size=20)
    assert bootstrap_ratio(0.9 * theirs, theirs) == pytest.approx((0.9, 0.9, 0.9))
