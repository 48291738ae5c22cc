"""Runs where torchvision is installed; it is too large to be one of the `dev` requirements."""

import numpy as np
import pytest
from PIL import Image

from ffcore import Sampler, scenes

torchvision = pytest.importorskip("torchvision")

import torch  # noqa: E402
from torchvision import transforms, tv_tensors  # noqa: E402

from ffcore.augment.for_torchvision import RandomFlow  # noqa: E402

PHOTO = Image.fromarray(scenes.photo("chelsea", longest=64))


def test_every_input_moves_with_the_image():
    mask = torch.zeros(200, 260, dtype=torch.bool)
    mask[70:130, 90:170] = True
    target = {
        "masks": tv_tensors.Mask(mask[None]),
        "boxes": tv_tensors.BoundingBoxes([90, 70, 80, 60], format="XYWH", canvas_size=mask.shape),
        "points": tv_tensors.KeyPoints([[129.5, 99.5]], canvas_size=mask.shape),
        "labels": torch.tensor([3]),
    }
    torch.manual_seed(0)
    transform = RandomFlow(Sampler(move=2, relight=0))
    image, moved = transform(tv_tensors.Image(mask.float().expand(3, -1, -1)), target)
    seen = image[0].numpy() > 0.5
    y, x = np.nonzero(seen)
    assert np.mean(seen != mask.numpy()) > 0.005
    assert np.mean(seen != moved["masks"][0].numpy()) < 0.001
    assert np.allclose(moved["boxes"], [[x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1]], atol=2)
    assert np.allclose(moved["points"], [[x.mean(), y.mean()]], atol=1)
    assert moved["labels"] == 3 and moved["boxes"].format == target["boxes"].format


class Photos(torch.utils.data.Dataset):
    def __init__(self, step):
        self.transform = transforms.Compose([transforms.Resize(40), step, transforms.ToTensor()])

    def __len__(self):
        return 16

    def __getitem__(self, index):
        return self.transform(PHOTO)


@pytest.mark.parametrize("make", [lambda: Sampler(seed=0), RandomFlow])
def test_a_loaders_workers_and_epochs_differ_and_follow_the_seed(make):
    def views():
        torch.manual_seed(0)
        loader = torch.utils.data.DataLoader(Photos(make()), num_workers=2)
        return [view.numpy().tobytes() for _ in range(3) for view in loader]

    assert len(set(views())) == 48 and views() == views()
