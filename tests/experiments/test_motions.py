import numpy as np
import pytest

from ffcore import scenes
from ffcore.experiments import motions
from ffcore.motion import affine

AFFINE = affine.affine_flows(9, 9)  # on a square, all six are orthogonal


@pytest.mark.parametrize("cluster", motions.CLUSTERINGS.values(), ids=motions.CLUSTERINGS)
def test_every_clustering_finds_motions_that_come_one_at_a_time(cluster):
    rng = np.random.default_rng(0)
    flows = np.repeat(AFFINE[:4], [50, 40, 30, 20], axis=0) * 30
    found = motions.best_cosines(cluster(flows + rng.normal(0, 0.01, flows.shape)))
    assert found == pytest.approx([1, 1, 1, 1, 0, 0], abs=0.05)


def test_the_control_stays_within_the_principal_flows():
    amounts = np.random.default_rng(0).normal(0, 30, (50, 2))
    flows = np.tensordot(amounts, AFFINE[[0, 3]], 1)
    assert motions.allowed_cosines(flows) == pytest.approx([1, 0, 0, 1, 0, 0], abs=1e-6)
    assert motions.share_explained(motions.without_clumps(flows), AFFINE[[0, 3]]) > 0.999


def test_the_share_explained_is_of_summed_squares():
    flows = np.array([3 * AFFINE[0], 4 * AFFINE[2]])
    modes = np.array([AFFINE[0] + AFFINE[1], 2 * AFFINE[1]])
    assert motions.share_explained(flows, modes) == pytest.approx(9 / 25)


def test_the_true_flow_leaves_no_mismatch_but_at_the_border():
    photo = scenes.photo("gravel")
    first, second = photo[:64, 1:201], photo[:64, :200]
    still = np.zeros((64, 200, 2))
    difference = np.abs(first.astype(float) - second).mean()
    assert motions.colour_mismatch(first, second, still) == pytest.approx(difference, rel=1e-4)
    assert motions.colour_mismatch(first, second, np.add(still, [1, 0])) < difference / 100


def test_layers_follow_two_motions_better_than_one_layer():
    pair = scenes.moving_layers(2, seed=20)
    flows, layers = motions.compare_flows(pair.first, pair.second)
    errors = {name: np.linalg.norm(flow - pair.flow, axis=2).mean() for name, flow in flows.items()}
    assert len(layers.flows) == 2
    assert errors["layers"] < errors["one layer"] / 2 < errors["no flow"] / 2
