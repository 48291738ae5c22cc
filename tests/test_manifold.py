import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ffcore import Manifold, Sampler, scenes
from ffcore.experiments import oneshot

PHOTO = scenes.photo("chelsea", longest=64)


@pytest.mark.parametrize("channels", [np.s_[:], 1])
@pytest.mark.parametrize("seed", range(3))
def test_samples_lie_near_the_manifold_and_other_images_do_not(seed, channels):
    example = PHOTO[..., channels]
    manifold, view = Manifold(example), Sampler(move=0.4, seed=seed)(example)
    plain = np.sqrt(np.mean((view / 255 - example / 255) ** 2))
    assert manifold.distance(example) < 1e-6
    assert manifold.distance(view) < 0.4 * plain
    assert manifold.distance(view) < 0.4 * manifold.distance(view[::-1])
    assert manifold.nearest(view)[0].shape == view.shape


@given(st.integers(0, 99), st.floats(0.01, 10))
def test_tangent_distance_is_ridge_regression(seed, price):
    rng = np.random.default_rng(seed)
    items, tangents = rng.normal(size=(3, 8)), rng.normal(size=(3, 8, 2))
    design = np.vstack([tangents[1], price**0.5 * np.eye(2)])
    wanted = np.r_[items[2] - items[1], 0, 0]
    assert oneshot.tangent_distances(items, tangents, price)[1, 2] == pytest.approx(
        np.linalg.lstsq(design, wanted)[1][0]
    )


def test_one_shot_accuracy_leaves_the_examples_out():
    places, labels = np.array([0, 10, 1, 11]), np.array([0, 0, 1, 1])
    assert set(oneshot.accuracies(np.abs(places[:, None] - places), labels)) == {0, 0.5}


def test_the_jitter_baseline_undoes_jitter():
    image = PHOTO / 255
    assert (
        oneshot.jitter_distance(image, 0.7 * (0.6 * (image - image.mean()) + image.mean())) < 1e-3
    )


@pytest.mark.parametrize("channels", [np.s_[:], 1])
def test_a_large_example_is_answered_at_its_own_size(channels):
    example = cv2.resize(PHOTO, (1500, 1000), interpolation=cv2.INTER_CUBIC)[..., channels]
    view = Sampler(move=0.4, seed=1)(example) / 255
    nearest, _ = Manifold(example).nearest(view)
    assert np.std(nearest - view) < 0.25 * np.std(example / 255 - view)
