import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ffcore import motion, scenes
from ffcore.flows import mixture


@settings(max_examples=8)
@given(count=st.integers(1, 4), dimension=st.integers(2, 3), seed=st.integers(0, 99))
def test_a_mixture_is_recovered_in_any_feature_space(count, dimension, seed):
    rng = np.random.default_rng(seed)
    effects, truth = rng.normal(size=(40, 60, dimension, 4)), rng.normal(size=(count, 4))
    changes = np.einsum("yxdk,xk->yxd", effects, truth[np.arange(60) * count // 60])
    found = mixture.find_layers(effects, changes + rng.normal(0, 0.02, changes.shape), noise=0.05)
    assert len(found) == count
    assert np.linalg.norm(found[:, None] - truth, axis=2).min(axis=0).max() < 0.02


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_number_of_layers_and_their_shapes_are_found(count):
    pair = scenes.moving_layers(count, seed=50 + count)
    split = motion.split_layers(pair.first, pair.second)
    assert split.flows.shape == (count, 240, 320, 2) and set(np.unique(split.labels)) == set(
        range(count)
    )
    assert pair.overlap(split.labels) > 0.85
    assert np.linalg.norm(split.flow - pair.flow, axis=2).mean() < 0.5


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_given_number_of_layers_is_kept(count):
    pair = scenes.moving_layers(3)
    assert len(motion.split_layers(pair.first, pair.second, n_layers=count).flows) == count


def test_large_frames_give_flows_in_their_own_pixels():
    pair = scenes.moving_layers(2, shift=2)
    split = motion.split_layers(
        *(frame.repeat(4, 0).repeat(4, 1) for frame in (pair.first, pair.second))
    )
    assert pair.overlap(split.labels[::4, ::4]) > 0.85
    assert np.median(np.linalg.norm(split.flow[::4, ::4] / 4 - pair.flow, axis=2)) < 0.4


def test_what_appears_from_nowhere_is_an_outlier():
    first = scenes.moving_layers(1).first
    second = first.copy()
    second[100:130, 100:130] = (0, 255, 0)
    split = motion.split_layers(first, second)
    assert split.outliers[103:127, 103:127].mean() > 0.9 and split.outliers.mean() < 0.03
    assert len(motion.split_layers(first, first).flows) == 1
