"""Recordings from the Free Spoken Digit Dataset."""

from typing import NamedTuple

import numpy as np

from ffcore.datasets.fetching import real_data


class Recording(NamedTuple):
    """One digit, spoken once.

    Attributes:
        digit: 0 to 9.
        speaker: their name.
        samples: `(N,)`.
        rate: samples a second.
    """

    digit: int
    speaker: str
    samples: np.ndarray
    rate: int


def load_spoken_digits() -> list[Recording]:
    """Read 300 recordings: six speakers say each digit five times.

    Returns:
        The recordings, in order of digit, speaker and take.
    """
    from scipy.io import wavfile

    recordings = []
    for path in sorted(real_data("speech").glob("[0-9]_*.wav")):
        digit, speaker, _take = path.stem.split("_")
        rate, samples = wavfile.read(path)
        recordings.append(Recording(int(digit), speaker, samples, rate))
    return recordings
