from itertools import islice

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

import ffcore
from ffcore import datasets, motion, scenes
from ffcore.motion import affine

TEXTURE = scenes.photo("gravel")


def shifted(dx, dy=0.0):
    return cv2.warpAffine(
        TEXTURE, np.array([[1, 0, dx - 150], [0, 1, dy - 150]], float), (160, 128)
    )


@pytest.mark.parametrize(("method", "limit"), [("dis", 0.2), ("template", 0.8)])
def test_flow_in_the_room_is_near_the_true_flow(method, limit):
    room = scenes.RoomVideo()
    flow, truth = motion.optical_flow(room[5], room[6], method=method), room.true_flow(5)
    assert np.linalg.norm(truth, axis=2).mean() > 3
    assert np.linalg.norm(flow - truth, axis=2).mean() < limit


def test_block_matching_agrees_with_opencv():
    room = scenes.RoomVideo()
    first, second = (ffcore.images.grey8(room[i]) for i in (40, 42))
    before, after = motion.match_blocks(first, second, refine=False)
    for (x, y), found in zip((before - 7.5).astype(int), after - 7.5, strict=True):
        left, top = max(x - 12, 0), max(y - 12, 0)
        window, block = second[top : y + 28, left : x + 28], first[y : y + 16, x : x + 16]
        costs = cv2.matchTemplate(window, block, cv2.TM_SQDIFF)
        assert costs[int(found[1]) - top, int(found[0]) - left] <= costs.min() + 2  # its rounding


def test_affine_names():
    flows = affine.affine_flows(6, 8)
    assert affine.describe(-3 * flows[2]) == ("roll", pytest.approx(1), pytest.approx(1))
    bent = np.zeros((6, 8, 2))
    bent[..., 0] = (-1.0) ** np.indices((6, 8)).sum(axis=0) / np.sqrt(48)  # orthogonal to all six
    assert affine.describe(flows[0] + bent) == (
        "x shift",
        pytest.approx(0.5**0.5),
        pytest.approx(0.5),
    )
    assert np.allclose(affine.share_held(flows[:2]), [1, 1, 0, 0, 0, 0])


def test_weak_motions_are_found_under_a_strong_pan():
    rng = np.random.default_rng(0)
    flows = np.tensordot(
        rng.laplace(size=(600, 4)) * [50, 30, 8, 5], affine.affine_flows(9, 12)[:4], 1
    )
    modes = motion.find_modes(flows + rng.normal(0, 0.01, flows.shape))
    assert len(modes.components) == 4 and len(modes.cluster_means) <= 16
    assert affine.cosines(modes.cluster_means).max(axis=0)[:4].min() > 0.9


@pytest.mark.parametrize("kinds", [[0, 3], [1, 2, 3]])
def test_weak_motions_are_found_where_the_camera_has_few(kinds):
    rng = np.random.default_rng(0)
    amounts = rng.laplace(size=(300, len(kinds))) * [100, 8, 5][: len(kinds)]
    modes = motion.find_modes(np.tensordot(amounts, affine.affine_flows(9, 12)[kinds], 1))
    assert affine.cosines(modes.cluster_means).max(axis=0)[kinds].min() > 0.9


def test_a_roll_that_mostly_comes_with_a_pan_is_told_from_it():
    x_shift, y_shift, roll = affine.affine_flows(9, 12)[:3]
    amounts = np.random.default_rng(0).normal(size=(100, 3)) * [50, 30, 5]
    modes = motion.find_modes(np.tensordot(amounts, [x_shift + roll, y_shift, roll], 1))
    assert affine.cosines(modes.components).max(axis=0)[2] < 0.75
    assert affine.cosines(modes.cluster_means).max(axis=0)[:3].min() > 0.95


@pytest.mark.parametrize("count", [1, 2, 5])
def test_no_more_means_are_found_than_are_asked_for(count):
    flows = np.random.default_rng(0).normal(size=(40, 4, 5, 2))
    means = motion.find_modes(flows, n_clusters=count).cluster_means
    assert np.linalg.norm(means.reshape(len(means), -1), axis=1) == pytest.approx([1] * count)


def test_a_pan_with_repeats_and_a_cut_gives_only_a_pan():
    frames = [shifted(dx) for dx in 40 * np.sin(np.arange(60) / 9) for _ in range(2)]
    frames[50:50] = [scenes.photo("coffee")[:128, :160]] * 3
    modes = motion.learn_modes(iter(frames))
    for fields in (modes.components, modes.cluster_means):
        assert affine.cosines(fields)[:, 0].min() > 0.99


def test_videos_with_nothing_to_learn_say_why():
    with pytest.raises(ValueError, match="too few frames"):
        motion.learn_modes([shifted(0)])
    with pytest.raises(ValueError, match="still"):
        motion.learn_modes(scenes.relight(shifted(0), seed=seed) for seed in range(20))
    with pytest.raises(ValueError, match="same size"):
        motion.optical_flow(TEXTURE, TEXTURE[1:])


def test_a_real_hand_held_clip_gives_both_shifts_and_roll():
    video = ffcore.read_video(datasets.real_data("video/walk_forward.m4v"))
    modes = motion.learn_modes(islice(video, 150))
    assert affine.share_held(modes.components[:6])[:3].min() >= 0.85
    assert affine.cosines(modes.cluster_means).max(axis=0)[:3].min() >= 0.85


@pytest.mark.parametrize("shape", [(3, 40_000), (40_000, 2), (1, 1), (700, 500)])
@pytest.mark.parametrize("reach", [3, 1e4, 1e12])
def test_warp_agrees_with_scipy_at_any_size(shape, reach):
    rng = np.random.default_rng(0)
    image = rng.random(shape, np.float32)
    flow = np.rint(rng.normal(0, reach, (*shape, 2)) * 4) / 4  # OpenCV resolves 1/32 of a pixel
    places = np.indices(shape) + np.moveaxis(flow, 2, 0)[::-1]
    inside = places.clip(0, np.reshape(shape, (2, 1, 1)) - 1)
    assert np.allclose(motion.warp(image, flow), map_coordinates(image, inside, order=1), atol=1e-5)


@pytest.mark.parametrize("method", ["dis", "template"])
def test_a_flow_found_on_a_coarser_grid_is_in_the_frames_own_pixels(method, monkeypatch):
    monkeypatch.setattr(motion.optical, "MAX_FLOW_PIXELS", 4000)
    flow = motion.optical_flow(shifted(0), shifted(5, -3), method=method)
    assert flow.shape == (128, 160, 2)
    assert np.allclose(np.median(flow, axis=(0, 1)), [5, -3], atol=0.2)


def test_frames_too_long_for_opencv_have_a_flow():
    first = np.hstack([TEXTURE[:32]] * (34_000 // TEXTURE.shape[1]))
    flow = motion.optical_flow(first, np.roll(first, 3, axis=1))
    assert np.allclose(np.median(flow, axis=(0, 1)), [3, 0], atol=0.1)


def test_blocks_are_matched_alike_in_parts(monkeypatch):
    whole = motion.match_blocks(shifted(0), shifted(4, -11))
    monkeypatch.setattr(motion.blocks, "_COSTS_IN_PART", 1)
    assert np.array_equal(motion.match_blocks(shifted(0), shifted(4, -11)), whole)


def test_a_resized_flow_is_in_the_new_pixels():
    flow = motion.resize_flow(np.full((10, 20, 2), [1.0, -2.0]), (30, 10, 3))
    assert flow.shape == (30, 10, 2) and np.allclose(flow, [0.5, -6])


def test_modes_are_found_though_most_flows_are_zero():
    roll = affine.affine_flows(6, 8)[2]
    modes = motion.find_modes([amount * roll for amount in (0, 0, 0, 0, 30, -20)])
    assert affine.describe(modes.components[0]).name == "roll"
