import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ffcore import scenes
from ffcore.experiments import oneshot

PHOTO = scenes.photo("chelsea", longest=64)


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


def test_only_the_nearest_neighbour_mistakes_a_crop_in_dim_light():
    examples = [oneshot.crop(PHOTO, (20, 10)), np.full((16, 16, 3), 50, np.uint8)]
    dimmed = (0.5 * examples[0]).astype(np.uint8)
    errors = oneshot.crop_errors(examples, [dimmed, examples[1]], np.array([0, 1]))
    assert errors.pop("nearest neighbour").tolist() == [True, False]
    assert not np.any(list(errors.values()))


def test_each_items_error_is_counted_when_it_is_not_the_example():
    places, labels = np.array([0, 1, 9, 10, 11]), np.array([0, 0, 0, 1, 1])
    errors = oneshot.item_errors(np.abs(places[:, None] - places), labels, trials=2000)
    assert errors[:3].tolist() == [0, 0, 1]
    assert errors[3:] == pytest.approx([1 / 3, 0], abs=0.05)  # 9 ties with 11, and comes first


def test_correlation_distance_follows_the_channels_correlations():
    first, second = PHOTO[:16, :16], PHOTO[3:19, 2:18]
    each = [np.corrcoef(first[..., c].ravel(), second[..., c].ravel())[0, 1] for c in range(3)]
    relit = first / 255 * [0.3, 0.5, 0.8] + 0.1
    found = oneshot.correlation_distance(first, np.array([second / 255, relit]))
    assert found == pytest.approx([np.sqrt(2 - 2 * np.mean(each)), 0], abs=1e-4)
