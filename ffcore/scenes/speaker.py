"""A synthesised word of gliding vowels, with known pitch, formants and tempo."""

import numpy as np

RATE = 8000  # samples a second

# The first three formants of a, i, u, e and o in a man's voice, in Hz.
_FORMANTS = np.array(
    [[730, 1090, 2440], [270, 2290, 3010], [300, 870, 2240], [530, 1840, 2480], [570, 840, 2410]]
)
# Set by hand.
_SECONDS = 0.6
_FUNDAMENTAL = 140  # Hz
_HALF_WIDTH = 0.08  # of a formant's resonance, as a share of its frequency
_LEAST_GAIN = 0.01  # of a harmonic far from every formant


def vowels(*, pitch: float = 0, formants: float = 0, tempo: float = 0) -> np.ndarray:
    """Say "a-i-u-e-o" in 0.6 seconds.

    Args:
        pitch: octaves above 140 Hz.
        formants: octaves by which the resonances rise, as in a shorter vocal tract.
        tempo: the share of the word by which its middle comes early.

    Returns:
        `(4800,)` samples at `RATE`.
    """
    n_samples = int(_SECONDS * RATE)
    time = np.linspace(0, 1, n_samples)
    progress = time + tempo * np.sin(np.pi * time)

    fundamental = _FUNDAMENTAL * 2.0**pitch
    orders = np.arange(1, int(RATE / 2 / fundamental) + 1)
    harmonics = fundamental * orders

    gains = np.full((n_samples, len(harmonics)), _LEAST_GAIN)
    vowel_times = np.linspace(0, 1, len(_FORMANTS))
    for formant in _FORMANTS.T * 2.0**formants:
        centre = np.interp(progress, vowel_times, formant)[:, None]
        detuning = (harmonics - centre) / (_HALF_WIDTH * centre)
        gains += 1 / (1 + detuning**2)

    waves = np.sin(2 * np.pi * np.arange(n_samples)[:, None] / RATE * harmonics)
    return (gains * waves / orders).sum(axis=1)
