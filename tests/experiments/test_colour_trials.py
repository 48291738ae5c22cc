import warnings

import numpy as np
import pytest

from ffcore import colour, scenes
from ffcore.datasets import Pair, Scene
from ffcore.experiments import colour_priors, colour_rivals, colour_trials

PHOTO = scenes.photo("astronaut", longest=100)


def trial_of(change, n_known, source=PHOTO):
    target = np.rint(255 * change(source / 255).clip(0, 1)).astype(np.uint8)
    return colour_trials.draw_trials([Pair("photo", source, target)], n_known)


def test_pairs_are_within_the_steps_and_never_repeat():
    pairs = colour_trials.draw_pairs([Scene("a", list(range(4)))], 99, steps=1)
    drawn = sorted((pair.source, pair.target) for pair in pairs)
    assert drawn == [(0, 1), (1, 0), (1, 2), (2, 1), (2, 3), (3, 2)]


def test_scored_pixels_are_known_in_the_target_and_hidden_from_the_fit():
    numbers = np.arange(200, dtype=np.uint8).reshape(10, 20, 1).repeat(3, axis=2)
    pair = Pair("a", numbers, numbers + 1, numbers[..., 0] < 100)
    (trial,) = colour_trials.draw_trials([pair], 30, n_scored=70)
    assert sorted(np.rint(255 * np.r_[trial.before, trial.others][:, 0])) == list(range(100))
    assert colour_trials.errors(colour_rivals.no_change, [trial]) == pytest.approx([1])


def test_predictions_are_clipped_before_they_are_scored():
    trials = trial_of(np.ones_like, 8)
    assert colour_trials.errors(lambda before, after, others: others + 5, trials) == [0]


def test_values_are_averaged_within_scenes():
    pairs = [Pair(name, PHOTO, PHOTO) for name in "bab"]
    assert colour_trials.by_scene(np.array([1, 7, 3]), pairs).tolist() == [7, 2]


def test_every_peer_but_the_histograms_fits_a_clipped_gain():
    trials = trial_of(lambda x: 1.7 * x, 3000)
    peers = colour_rivals.peers()
    assert len(peers) == 22
    for name, method in peers.items():
        assert colour_trials.errors(method, trials) < (3 if name == "histograms" else 1), name


def test_with_nothing_clipped_the_polynomials_are_those_of_colour_science():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from colour import colour_correction

    (trial,) = trial_of(lambda x: 0.3 + 0.4 * x**2, 500)
    expected = colour_correction(trial.others, trial.before, trial.after, "Cheung 2004", terms=11)
    found = colour_rivals.peers()["Cheung 11"](trial.before, trial.after, trial.others)
    assert np.allclose(found, expected)


def test_eigenflows_recover_one_of_their_own_flows_through_clipping():
    basis = colour.default_basis()
    flow = colour.ColourFlow.from_vectors(basis.synthesise([40, -5]))
    trials = trial_of(flow.apply, 1000)
    assert (trials[0].after == 1).mean() > 0.1
    assert colour_trials.errors(colour_rivals.eigenflows(2), trials) < 0.4
    assert colour_trials.errors(colour_rivals.matching(n_modes=2), trials) > 1


def test_the_ablation_is_match_with_eigenflows_of_no_weight():
    basis = colour.default_basis()
    silent = type(basis)(basis.components, 0 * basis.variances, basis.mean, 1)
    (trial,) = trial_of(np.sqrt, 8)
    pixels = trial.before, trial.after, trial.others
    expected = colour_rivals.matching(basis=silent)(*pixels)
    assert np.allclose(colour_rivals.without_eigenflows()(*pixels), expected, atol=1e-5)


def test_a_curve_for_each_channel_fits_its_own_degree():
    trials = trial_of(lambda x: x ** [1, 2, 3], 500)
    assert colour_trials.errors(colour_rivals.channel_curves(3), trials) < 0.4
    assert colour_trials.errors(colour_rivals.channel_curves(2), trials) > 2


@pytest.mark.parametrize(("n_known", "limit"), [(8, 10), (5000, 1)])
def test_the_regularised_rivals_follow_a_change_of_gamma(n_known, limit):
    trials = trial_of(lambda x: x**0.6, n_known)
    assert colour_trials.errors(colour_rivals.no_change, trials) > 25
    for name, method in colour_priors.tuned(n_known).items():
        assert colour_trials.errors(method, trials) < limit, name


def test_a_tone_curve_shares_what_one_channel_shows_with_the_others():
    reds = np.linspace([0.1, 0, 0], [0.9, 0, 0], 20)
    curve = colour_priors.ToneCurve(own_bend=0, own_gain=0, shared_bend=100)
    assert np.allclose(curve(reds, reds**2, np.full((1, 3), 0.5)), 0.25, atol=0.01)
