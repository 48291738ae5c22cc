"""Views move labels with the image, and differ between the workers of a loader."""

import multiprocessing
import pickle
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ffcore import Sampler, colour, images, motion, scenes
from ffcore.motion.modes import motion_scale

PHOTO = scenes.photo("chelsea", longest=64)
START_METHODS = [m for m in ("fork", "spawn") if m in multiprocessing.get_all_start_methods()]


@pytest.mark.parametrize(
    "image", [PHOTO, PHOTO[..., 0], PHOTO / 255, np.dstack([PHOTO, PHOTO[..., 0]]) * np.uint16(257)]
)
def test_it_is_seeded_and_keeps_type_and_shape(image):
    sampler = Sampler(seed=5)
    twin = pickle.loads(pickle.dumps(sampler))
    first, second = sampler(image), sampler(image)
    assert (first.shape, first.dtype) == (image.shape, image.dtype)
    assert np.array_equal(first, twin(image)) and not np.array_equal(first, second)
    assert np.array_equal(Sampler(move=0, relight=0)(image), image)


def test_with_no_seed_two_samplers_differ():
    assert not np.array_equal(Sampler()(PHOTO), Sampler()(PHOTO))


def test_a_pillow_image_comes_back_as_one():
    view = Sampler(seed=0)(Image.fromarray(PHOTO))
    assert isinstance(view, Image.Image) and np.array_equal(view, Sampler(seed=0)(PHOTO))


def views_from_a_loader(sampler, method):
    """As torch's loader does: each epoch starts two workers, each with a copy of the sampler."""
    context, views = multiprocessing.get_context(method), []
    if method == "spawn":  # a fresh interpreter gets the sampler by pickle, once for each task
        with context.Pool(2) as pool:
            for _ in range(3):
                views += pool.map_async(sampler, [PHOTO] * 8, chunksize=4).get(120)
        return [view.tobytes() for view in views]
    for _ in range(3):
        queues = [context.Queue() for _ in range(2)]
        for queue in queues:
            context.Process(
                target=lambda q=queue: q.put([sampler(PHOTO) for _ in range(4)]), daemon=True
            ).start()
        views += [view for queue in queues for view in queue.get(timeout=60)]
    return [view.tobytes() for view in views]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", START_METHODS)
def test_workers_and_epochs_differ_and_follow_the_seed(method):
    Sampler()(cv2.resize(PHOTO, (1200, 900)))  # the parent has already used its threads
    unseeded = views_from_a_loader(Sampler(), method)
    seeded = views_from_a_loader(Sampler(seed=3), method)
    assert len(set(unseeded + seeded)) == 48
    assert views_from_a_loader(Sampler(seed=3), method) == seeded


def test_tiles_join_to_the_mix_of_dense_modes():
    photo, basis = cv2.resize(PHOTO, (1100, 700)), motion.default_modes()
    steps = np.random.default_rng(4).normal(0, 2, len(basis))
    flow = np.tensordot(steps, motion.dense_modes(basis, photo.shape), 1)
    expected = motion.warp(images.to_unit(photo), flow * motion_scale(photo.shape))
    assert colour.rms_error(Sampler(move=2, relight=0, seed=4)(photo), expected) < 0.4


@given(seed=st.integers(0, 999))
def test_masks_boxes_and_points_follow_the_image(seed):
    image, labels = np.zeros((240, 300), np.float32), np.zeros((240, 300), np.int64)
    image[90:151, 100:181], labels[90:151, 100:181] = 1, 2**40
    view = Sampler(move=1.5, relight=0, seed=seed).draw(image.shape)
    seen, mask = view.image(image) > 0.5, view.mask(labels)
    assert set(np.unique(mask)) == {0, 2**40} and np.mean((mask > 0) != seen) < 1e-3
    y, x = np.nonzero(seen)
    assert (
        np.abs(view.boxes([100, 90, 180, 150]) - [x.min(), y.min(), x.max(), y.max()]).max() < 1.5
    )

    ramps = np.dstack([*np.indices(image.shape)[::-1], image]).astype(np.float32) / 300
    point = view.points([140.0, 120.0]).astype(np.float32)
    shown = cv2.getRectSubPix(view.image(ramps), (1, 1), tuple(point))[0, 0, :2] * 300
    assert np.abs(shown - [140, 120]).max() < 0.1


def test_absent_labels_stay_absent():
    view = Sampler(seed=0).draw(PHOTO.shape)
    assert view.boxes([]).shape == (0, 4) and view.points([]).shape == (0, 2)
    assert np.isnan(view.points([[np.nan, np.nan], [5, 5]])).tolist() == [[True] * 2, [False] * 2]
    with pytest.raises(ValueError, match=r"\(43, 64\), but mask is \(64, 43\)"):
        view.mask(PHOTO[..., 0].T)


def test_it_takes_what_learn_modes_returns():
    cat = scenes.photo("chelsea")
    pans = [cat[100:200, x : x + 120] for x in np.cumsum([0, 2, 3, 1, 4, 2, 3])]
    view = Sampler(motion=motion.learn_modes(pans), seed=0).draw((200, 200))
    dx, dy = np.abs(view.points([100, 100]) - 100)
    assert dx > 0.1 and dx > 10 * dy
    with pytest.raises(ValueError, match="optical flows"):
        Sampler(motion=colour.default_basis())


@pytest.mark.parametrize("size", [(3000, 4000), (8, 40_000)])
def test_memory_is_little_more_than_the_result(size):
    image, sampler = np.zeros((*size, 3), np.uint8), Sampler(seed=0)
    sampler(PHOTO)
    tracemalloc.start()
    assert sampler(image).shape == image.shape
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * image.nbytes + 30e6
