"""Flows between spectrograms of one word spoken twice, as the memo's section 6 proposes.

A spectrogram is split in two layers, because a voice moves them separately: the *envelope* of
the vocal tract's resonances, and the *harmonics* of the pitch. In each, the feature is a position
in time and log frequency, so the flows go through `field` and `basis` like any others.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d, map_coordinates
from scipy.signal import ShortTimeFFT, get_window
from scipy.spatial.distance import cdist

from ffcore.compute import allocating, spread
from ffcore.flows.basis import FlowBasis
from ffcore.flows.field import FeatureFlow
from ffcore.limits import runs

FRAMES, BANDS = 48, 96
FREQUENCIES = np.geomspace(120, 3800, BANDS)
OCTAVES_PER_BAND = float(np.log2(FREQUENCIES[1] / FREQUENCIES[0]))
_AXES = np.linspace(0, FRAMES - 1, 8), np.linspace(0, BANDS - 1, 6)
_MOST_SHIFT = 10  # bands
MIN_RATE, MAX_RATE = 8_000, 384_000  # Hz: from a telephone's to the fastest studio recorder's
MAX_FRAME_PAIRS = 25_000_000  # in `time_warp`, which holds 16 bytes for each
_SPECTRUM = 2**22  # values of the full spectrum that are held at a time, in about 130 MB


def spectrogram(samples: ArrayLike, rate: float) -> np.ndarray:
    """A word's envelope and harmonics, trimmed and stretched to fit.

    Args:
        samples: `(N,)` or `(N, channels)`, lasting 0.06 to 60 seconds.
        rate: samples a second, 8,000 to 384,000.

    Returns:
        `(2, FRAMES, BANDS)`: the two layers, in natural logarithms of power.
    """
    given = np.asarray(samples)
    if not MIN_RATE <= rate <= MAX_RATE:
        raise ValueError(f"rate must be {MIN_RATE} to {MAX_RATE} Hz, not {rate}")
    if given.ndim not in (1, 2) or not given.size or not 0.06 * rate <= len(given) <= 60 * rate:
        raise ValueError(
            "samples must be (N,) or (N, channels), and last 0.06 to 60 seconds, "
            f"not {given.shape} at {rate} Hz"
        )
    sound = np.asarray(given, dtype=float)
    sound = sound.mean(axis=1) if sound.ndim == 2 else sound
    if not np.isfinite(sound).all():
        raise ValueError("samples must be finite, but hold NaN or infinity")
    if not np.ptp(sound):
        raise ValueError("the sound must not be silent")
    size = round(0.05 * rate)
    transform = ShortTimeFFT(get_window("hann", size), round(0.005 * rate), rate, mfft=4 * size)
    power = _speech_power(transform, np.diff(sound))
    loud = np.flatnonzero(power.sum(axis=1) > 1e-3 * power.sum(axis=1).max())
    floor = 1e-5 * power.max()
    envelope = np.log(gaussian_filter1d(power, 110 / transform.delta_f, axis=1) + floor)
    places = np.meshgrid(
        np.linspace(loud[0], loud[-1], FRAMES), FREQUENCIES / transform.delta_f, indexing="ij"
    )
    layers = envelope - envelope.mean(), np.log(power + floor) - envelope
    smooth, ripple = (map_coordinates(layer, places, order=1, mode="nearest") for layer in layers)
    return np.array([smooth - smooth.mean(), ripple - ripple.mean()])


def time_warp(first: np.ndarray, second: np.ndarray) -> tuple[float, np.ndarray]:
    """Dynamic time warping.

    Args:
        first, second: `(T, D)` sequences, each of its own length.

    Returns:
        The mean cost, and the `(n, 2)` path of paired frames.
    """
    a, b = np.asarray(first), np.asarray(second)
    if not (a.ndim == b.ndim == 2 and a.shape[1] == b.shape[1] and a.size and b.size):
        raise ValueError(f"the sequences must be (T, D) with one D, not {a.shape} and {b.shape}")
    if len(a) * len(b) > MAX_FRAME_PAIRS:
        raise ValueError(
            f"the sequences have {len(a)} and {len(b)} frames; "
            f"the limit is {MAX_FRAME_PAIRS:,} pairs of frames"
        )
    costs = cdist(a, b)
    if not np.isfinite(costs.max()):
        raise ValueError("the sequences hold NaN or infinity")
    return _cheapest_path(costs)


def estimate_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The flow from one spectrogram to another: `(2 layers, 8 times, 6 bands, 2)`.

    Time warping pairs the frames, and a shift in frequency aligns each layer. Each depends on the
    other, so the warp is tried under every shift. Equation 3 turns the matches into fields.
    """
    for name, layers in (("first", first), ("second", second)):
        _check_array(layers, (2, FRAMES, BANDS), f"the {name} spectrogram")
    inner = np.s_[:, _MOST_SHIFT:-_MOST_SHIFT:2]
    slopes = np.gradient(first[0], axis=1), np.gradient(second[0], axis=1)
    warps = (
        time_warp(slopes[0][inner], np.roll(slopes[1], -shift, axis=1)[inner])
        for shift in range(-_MOST_SHIFT, _MOST_SHIFT + 1)
    )
    path = min(warps, key=lambda warp: warp[0])[1]
    flows = []
    for a, b in zip(first, second, strict=True):
        shifts = [_best_shift(a[part[:, 0]], b[part[:, 1]]) for part in np.array_split(path, 3)]
        rises = np.repeat(shifts, [len(part) for part in np.array_split(path, 3)])
        before = np.c_[path[:, 0], np.full(len(path), BANDS / 2)]
        after = np.c_[path[:, 1], BANDS / 2 + rises]
        flows.append(FeatureFlow.estimate(before, after, axes=_AXES, sigma=2).vectors)
    return np.array(flows)


def learn_modes(pairs: Iterable[tuple[np.ndarray, np.ndarray]], *, n_modes: int = 8) -> FlowBasis:
    """The principal flows between pairs of spectrograms, each pair being of one word."""
    flows = spread(lambda pair: estimate_flow(*pair), pairs)
    return FlowBasis.learn(flows, n_modes=n_modes, centre=False)


def dense(flow: np.ndarray) -> np.ndarray:
    """A flow at every frame and band: `(2, FRAMES, BANDS, 2)`, in frames and bands."""
    _check_array(flow, (2, *map(len, _AXES), 2), "flow")
    places = np.moveaxis(np.indices((FRAMES, BANDS)), 0, -1)
    return np.array([FeatureFlow(_AXES, layer).at(places) for layer in flow])


def _check_array(array: np.ndarray, shape: tuple[int, ...], name: str) -> None:
    if np.shape(array) != shape:
        raise ValueError(f"{name} must be {shape}, not {np.shape(array)}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")


def _speech_power(transform: ShortTimeFFT, sound: np.ndarray) -> np.ndarray:
    """The `(frames, bins)` power up to 4000 Hz. The rest of the spectrum is never held whole."""
    first, count = transform.p_min, transform.p_num(len(sound))
    kept = transform.f <= 4000
    parts = [
        transform.spectrogram(sound, p0=first + run.start, p1=first + run.stop)[kept]
        for run in runs(count, _SPECTRUM // transform.f_pts)
    ]
    return np.hstack(parts).T


def _best_shift(first: np.ndarray, second: np.ndarray) -> float:
    """By how many bands the second `(T, BANDS)` block lies above the first."""
    # Slopes along frequency ignore a recording's overall tilt, which no shift explains.
    first, second = np.gradient(first, axis=1), np.gradient(second, axis=1)
    shifts = np.arange(-_MOST_SHIFT, _MOST_SHIFT + 1)
    inner = np.arange(_MOST_SHIFT, BANDS - _MOST_SHIFT)
    costs = np.array([np.var(first[:, inner] - second[:, inner + shift]) for shift in shifts])
    best = np.clip(costs.argmin(), 1, len(costs) - 2)
    below, at, above = costs[best - 1 : best + 2]
    return float(
        shifts[best] + np.clip((below - above) / (2 * abs(below - 2 * at + above) + 1e-12), -1, 1)
    )


@allocating
def _cheapest_path(costs: np.ndarray) -> tuple[float, np.ndarray]:
    rows, columns = costs.shape
    total = np.full((rows + 1, columns + 1), np.inf)
    total[0, 0] = 0
    for i in range(rows):
        for j in range(columns):  # a diagonal step covers two frames, so it pays twice
            total[i + 1, j + 1] = costs[i, j] + min(
                total[i, j] + costs[i, j], total[i, j + 1], total[i + 1, j]
            )
    i, j, path = rows - 1, columns - 1, [(rows - 1, columns - 1)]
    while i > 0 or j > 0:
        diagonal, up, left = total[i, j] + costs[i, j], total[i, j + 1], total[i + 1, j]
        least = min(diagonal, up, left)
        i, j = (i - 1, j - 1) if diagonal == least else (i - 1, j) if up == least else (i, j - 1)
        path.append((i, j))
    return total[rows, columns] / (rows + columns), np.array(path[::-1])
