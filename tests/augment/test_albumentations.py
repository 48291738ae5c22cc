import multiprocessing

import albumentations
import numpy as np
import pytest

from ffcore import Sampler
from ffcore.augment.for_albumentations import RandomFlow

MASK = np.zeros((200, 260), np.uint8)
MASK[70:130, 90:170] = 7
IMAGE = np.dstack([30 * MASK] * 3)


def pipeline(seed, **options):
    steps = [albumentations.HorizontalFlip(p=1), RandomFlow(Sampler(move=2, relight=0))]
    return albumentations.Compose(steps, seed=seed, **options)


@pytest.mark.parametrize("seed", range(5))
def test_every_target_moves_with_the_image(seed):
    result = pipeline(
        seed,
        bbox_params=albumentations.BboxParams("coco", label_fields=["names"]),
        keypoint_params=albumentations.KeypointParams("xy"),
    )(image=IMAGE, mask=MASK, bboxes=[[90, 70, 80, 60]], names=["a"], keypoints=[[129.5, 99.5]])
    seen = result["image"][..., 0] > 105
    y, x = np.nonzero(seen)
    assert np.mean(seen != (MASK > 0)) > 0.005
    assert np.mean(seen != (result["mask"] == 7)) < 0.001
    assert np.allclose(result["bboxes"], [[x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1]], atol=2)
    assert np.allclose(result["keypoints"], [[x.mean(), y.mean()]], atol=1)
    assert result["names"] == ["a"]


def test_no_labels_and_one_channel():
    transform = pipeline(0, bbox_params=albumentations.BboxParams("yolo", label_fields=["names"]))
    result = transform(image=IMAGE[..., :1], bboxes=[], names=[])
    assert result["image"].shape == (200, 260, 1) and not len(result["bboxes"])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="cannot fork")
def test_forked_workers_differ_and_follow_the_pipelines_seed():
    def views(transform):
        context = multiprocessing.get_context("fork")
        queues = [context.Queue() for _ in range(3)]
        for queue in queues:
            context.Process(
                target=lambda q=queue: q.put(transform(image=IMAGE)["image"].tobytes()), daemon=True
            ).start()
        return [queue.get(timeout=60) for queue in queues]

    seeded = views(pipeline(1))
    assert len(set(seeded + views(pipeline(None)))) == 6
    assert views(pipeline(1)) == seeded
