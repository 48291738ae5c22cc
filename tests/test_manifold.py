import cv2
import numpy as np
import pytest

from ffcore import Manifold, Sampler, scenes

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


@pytest.mark.parametrize("channels", [np.s_[:], 1])
def test_a_large_example_is_answered_at_its_own_size(channels):
    example = cv2.resize(PHOTO, (1500, 1000), interpolation=cv2.INTER_CUBIC)[..., channels]
    view = Sampler(move=0.4, seed=1)(example) / 255
    nearest, _ = Manifold(example).nearest(view)
    assert np.std(nearest - view) < 0.25 * np.std(example / 255 - view)


def test_images_fitted_together_are_as_far_as_each_alone():
    example, sample = PHOTO[10:26, 20:36], Sampler(seed=0)
    views = [sample(example) for _ in range(50)]
    views[3] = np.dstack([views[3], np.tri(16, dtype=np.uint8) * 255])
    manifold = Manifold(example)
    assert manifold.distances(views) == pytest.approx([manifold.distance(v) for v in views])
    with pytest.raises(ValueError, match="all grey or all in colour"):
        manifold.distances([example, example[..., 0]])
