import numpy as np

from ffcore import scenes, shape
from ffcore.shape.warp import Warp

RABBIT = scenes.rabbit()


def test_a_warp_reaches_its_targets_and_inverts():
    centres = shape.Model.from_drawing(RABBIT).bins.points
    targets = centres @ [[2, 0.3], [-0.2, 3]] + 4 * np.sin(centres[:, ::-1] / 20) + 100
    warp = Warp.from_affine(np.eye(3, 2), centres).towards(targets, 1e4, 10)
    assert np.abs(warp(centres) - targets).max() < 0.05
    assert np.abs(warp.inverse()(warp(centres)) - centres).max() < 0.3
