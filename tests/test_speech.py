import numpy as np
import pytest
from scipy.signal import resample_poly

from ffcore import scenes, speech


def say(**voice):
    return speech.spectrogram(scenes.vowels(**voice), scenes.RATE)


@pytest.mark.parametrize(("name", "layer"), [("formants", 0), ("pitch", 1)])
@pytest.mark.parametrize("octaves", [-0.2, 0.15])
def test_each_change_of_frequency_moves_its_own_layer(name, layer, octaves):
    rises = speech.estimate_flow(say(), say(**{name: octaves}))[..., 1].mean(axis=(1, 2))
    assert np.allclose(rises * speech.OCTAVES_PER_BAND, octaves * np.eye(2)[layer], atol=0.045)


@pytest.mark.parametrize("voice", [{}, {"pitch": 0.3, "formants": -0.2}, {"formants": 0.25}])
def test_a_change_of_tempo_moves_time(voice):
    flow = speech.dense(speech.estimate_flow(say(), say(tempo=0.1, **voice)))
    assert flow[:, speech.FRAMES // 2, :, 0].mean() == pytest.approx(-0.1 * speech.FRAMES, abs=1.2)


def test_time_warping_on_paper():
    cost, path = speech.time_warp(np.array([[0], [1], [3]]), np.array([[0], [0], [2], [3]]))
    assert cost == pytest.approx(2 / 7) and path[[0, 1, -1]].tolist() == [[0, 0], [0, 1], [2, 3]]


def test_rate_loudness_channels_and_silence_do_not_matter():
    loud = np.pad(900 * resample_poly(scenes.vowels(), 2, 1), 4000)
    other = speech.spectrogram(np.c_[loud, loud].astype(np.int16), 2 * scenes.RATE)
    assert np.corrcoef(other[0].ravel(), say()[0].ravel())[0, 1] > 0.97
    with pytest.raises(ValueError, match="silent"):
        speech.spectrogram(np.zeros(8000), 8000)
