import numpy as np

from ffcore import scenes
from ffcore.datasets import Scene
from ffcore.experiments import capacity


def test_the_roc_curve_counts_the_pairs_within_each_limit():
    wrong_share, same_share = capacity.roc_curve(same=[1, 2, 2, 5], wrong=[2, 6])
    assert wrong_share.tolist() == [0, 0, 0.5, 0.5, 1]
    assert same_share.tolist() == [0, 0.25, 0.75, 1, 1]


def test_the_equal_error_rate_of_two_normal_distributions():
    same, wrong = np.random.default_rng(0).normal([[0], [2]], 1, (2, 20_000))
    assert abs(capacity.equal_error_rate(same, wrong) - 0.1587) < 0.005  # the tail beyond 1 sd
    assert capacity.equal_error_rate([1, 2], [3, 4]) == 0


def test_every_rival_finds_a_dimmed_photo_nearer_than_another():
    photo = scenes.photo("coffee", longest=60)
    for name, distance in capacity.rival_distances().items():
        assert distance(photo, photo // 2) < 0.3 * distance(photo, photo[::-1] // 2), name


def test_views_are_paired_within_a_scene_and_across_scenes():
    def frames(first):
        return [np.full((6, 8, 3), first + step, np.uint8) for step in range(2)]

    same, wrong = capacity.draw_views([Scene("a", frames(10)), Scene("b", frames(50))], 5)
    assert [pair.scene for pair in same] == ["a"] * 5 + ["b"] * 5
    assert all(abs(pair.source.mean() - pair.target.mean()) == 1 for pair in same)
    assert all(abs(pair.source.mean() - pair.target.mean()) > 30 for pair in wrong)
