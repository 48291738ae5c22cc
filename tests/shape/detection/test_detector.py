import numpy as np
import pytest

from ffcore import scenes, shape
from ffcore.shape.boxes import iou

RABBIT = scenes.rabbit()
PHOTOS = [scenes.photo(name, longest=300) for name in scenes.PHOTOS]


def scene(seed, drawing=RABBIT, **pose):
    return scenes.hide(drawing, PHOTOS[seed % len(PHOTOS)], seed=seed, **pose)


@pytest.fixture(scope="module")
def fitted():
    hidden = [scene(seed, turn=4 * seed - 10, shear=0.1) for seed in range(6)]
    photos, boxes = [h.image for h in hidden] + PHOTOS[:3], [[h.box] for h in hidden] + [[]] * 3
    return shape.Detector(RABBIT, mirror=True).fit(photos, boxes)


@pytest.mark.parametrize("segments", [False, True])
def test_an_unfitted_detector_finds_the_drawing_in_a_photo(segments):
    hidden = scene(1, turn=8)
    found = shape.Detector(RABBIT, segments=segments).detect(hidden.image)
    assert [a.score for a in found] == sorted((a.score for a in found), reverse=True)
    assert hidden.error(found[0].warp(hidden.points)) < 0.02
    assert (found[0].mask & hidden.mask).sum() / (found[0].mask | hidden.mask).sum() > 0.85


def test_mirror_images_and_rotations_are_found_when_asked_for():
    hidden = scene(2, RABBIT[:, ::-1], turn=95)
    points = hidden.points * [-1, 1] + [RABBIT.shape[1] - 1, 0]
    asked = shape.Detector(RABBIT, mirror=True, rotations=range(0, 360, 30))
    assert hidden.error(asked.detect(hidden.image)[0].warp(points)) < 0.02
    assert hidden.error(shape.Detector(RABBIT).detect(hidden.image)[0].warp(points)) > 0.1


def test_a_large_photo_gives_results_in_its_own_pixels():
    hidden = scene(1)
    best = shape.Detector(RABBIT).detect(hidden.image.repeat(8, axis=0).repeat(8, axis=1))[0]
    assert iou(best.box, hidden.box * 8) > 0.9
    assert best.mask.shape == tuple(np.multiply(hidden.mask.shape, 8))


@pytest.mark.parametrize("flip", [1, -1])
def test_fitting_separates_the_shape_from_an_unseen_background(fitted, flip):
    hidden = scene(7, RABBIT[:, ::flip], turn=5)
    best = fitted.detect(hidden.image)[0]
    assert iou(best.box, hidden.box) > 0.8
    assert best.score > fitted.detect(PHOTOS[3])[0].score + 0.3


def test_a_saved_detector_gives_the_same_detections(fitted, tmp_path):
    image = scene(7, RABBIT[:, ::-1]).image
    for detector in (fitted, shape.Detector(RABBIT, settings=shape.Settings(mass=0.1))):
        detector.save(tmp_path / "rabbit.npz")
        before, after = (
            d.detect(image) for d in (detector, shape.Detector.load(tmp_path / "rabbit.npz"))
        )
        assert [(a.score, *a.box) for a in before] == [(a.score, *a.box) for a in after]


@pytest.mark.parametrize("photo", [np.full((200, 200), 0.5), PHOTOS[0][:12, :12], PHOTOS[0][:1]])
def test_nothing_is_found_where_there_is_nothing(fitted, photo):
    assert fitted.detect(photo) == shape.Detector(RABBIT, segments=True).detect(photo) == []


def test_bad_training_data_is_named():
    detector = shape.Detector(RABBIT)
    with pytest.raises(ValueError, match="at least one box"):
        detector.fit(PHOTOS[:1], [[]])
    with pytest.raises(ValueError, match="2 photos but 1"):
        detector.fit(PHOTOS[:2], [[[0, 0, 50, 50]]])
    with pytest.raises(ValueError, match="outside"):
        detector.fit(PHOTOS[:1], [[[900, 0, 950, 50]]])
    with pytest.raises(ValueError, match="same size"):
        detector.detect(PHOTOS[0], np.zeros((50, 50)))
