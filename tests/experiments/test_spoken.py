import numpy as np
import pytest

from ffcore import datasets, scenes, speech
from ffcore.experiments import spoken


def test_a_flow_along_time_changes_an_envelope_by_its_slope_in_time():
    frame, band = np.indices((5, 7))
    flows = np.zeros((2, 5, 7, 2))
    flows[0, ..., 0] = flows[1, ..., 1] = 1
    tangents = spoken.envelope_tangents((2.0 * frame + 3 * band)[None], flows)
    assert np.allclose(tangents[0], [2, 3])


def test_voices_that_differ_in_formants_teach_a_flow_along_frequency():
    sounds = [scenes.vowels(formants=shift) for shift in (-0.1, 0, 0.1)]
    spectrograms = np.array([speech.spectrogram(sound, scenes.RATE) for sound in sounds])
    strongest = spoken.learn_flows(spectrograms, np.zeros(3))[0]
    in_time, in_frequency = np.abs(strongest).mean(axis=(0, 1))
    assert in_frequency > 3 * in_time


def test_time_warping_forgives_only_a_change_of_pace():
    first, second, third = np.eye(3).repeat(4, axis=1)
    words = np.array([[first, first, second], [first, second, second], [third, third, third]])
    far = np.sqrt(2)
    expected = np.array([[0, 0, far], [0, 0, far], [far, far, 0]])
    assert spoken.warped_distances(words) == pytest.approx(expected)


def test_six_speakers_say_each_digit_five_times():
    said = [(each.digit, each.speaker) for each in datasets.load_spoken_digits()]
    assert len(set(said)) == 60 and {said.count(pair) for pair in said} == {5}
