from functools import partial

import numpy as np
import pytest

from ffcore import scenes
from ffcore.datasets import Pair
from ffcore.experiments import colour_rivals, colour_trials, real_light

DIM = scenes.photo("coffee", longest=100) // 2


def shifts(*vectors):
    return np.array([np.broadcast_to(vector, (4, 4, 4, 3)) for vector in vectors], float)


@pytest.mark.parametrize("colours", [None, np.random.default_rng(0).random((20, 3))])
def test_the_angles_between_two_planes(colours):
    first, second = shifts([1, 0, 0], [0, 1, 0]), shifts([2, 0, 0], [0, 1, 3**0.5])
    assert np.allclose(real_light.angles(first, second, colours), [0, 60], atol=1e-5)


def test_no_basis_has_seen_its_own_scene():
    lifts = 20 * np.eye(3, dtype=np.uint8)  # each scene changes a channel of its own
    pairs = [Pair(name, DIM, DIM + lift) for name, lift in zip("rgb", lifts, strict=True)]
    training = real_light.training_trials({"set": pairs})
    flows = np.array([real_light.averaged_flow(trial) for trial in training])
    trials = colour_trials.draw_trials(pairs, 50)

    held_out = real_light.held_out_bases(flows, training)
    errors = real_light.held_out_errors(partial(colour_rivals.eigenflows, 2), held_out, trials)
    assert np.allclose(errors, 20 / 3**0.5)
    with_all = colour_rivals.eigenflows(3, real_light.learn(flows))
    assert colour_trials.errors(with_all, trials).max() < 1e-3


def test_a_fitted_flow_carries_a_lift_to_colours_that_the_scene_lacks():
    forth, _ = real_light.training_trials({"set": [Pair("a", DIM, DIM + 20)]})
    assert np.allclose(255 * real_light.fitted_flow(forth)[:12, :12, :12], 20, atol=1)
