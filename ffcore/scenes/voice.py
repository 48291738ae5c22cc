"""A synthesised word of gliding vowels, with known pitch, formants and tempo."""

import numpy as np

RATE = 8000
_FORMANTS = np.array(
    [[730, 1090, 2440], [270, 2290, 3010], [300, 870, 2240], [530, 1840, 2480], [570, 840, 2410]]
)


def vowels(*, pitch: float = 0, formants: float = 0, tempo: float = 0) -> np.ndarray:
    """Say "a-i-u-e-o" in 0.6 seconds: samples at `RATE`.

    Args:
        pitch: octaves above 140 Hz.
        formants: octaves by which the resonances rise, as in a shorter vocal tract.
        tempo: the share of the word by which its middle comes early.
    """
    time = np.linspace(0, 1, int(0.6 * RATE))
    progress = time + tempo * np.sin(np.pi * time)
    harmonics = 140 * 2.0**pitch * np.arange(1, int(RATE / 2 / (140 * 2.0**pitch)) + 1)
    gains = np.full((len(time), len(harmonics)), 0.01)
    for track in _FORMANTS.T * 2.0**formants:
        centre = np.interp(progress, np.linspace(0, 1, len(track)), track)[:, None]
        gains += 1 / (1 + ((harmonics - centre) / (0.08 * centre)) ** 2)
    waves = np.sin(2 * np.pi * np.arange(len(time))[:, None] / RATE * harmonics)
    return (gains * waves / np.arange(1, len(harmonics) + 1)).sum(axis=1)
