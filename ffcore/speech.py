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

from ffcore.compute import compiled, spread
from ffcore.flows.basis import FlowBasis
from ffcore.flows.field import FeatureFlow
from ffcore.limits import runs

MIN_RATE, MAX_RATE = 8_000, 384_000  # Hz: from a telephone's to the fastest studio recorder's
MIN_SECONDS, MAX_SECONDS = 0.06, 60  # of a word; the least is a little over one window
MAX_FRAME_PAIRS = 25_000_000  # in `time_warp`, which holds 16 bytes for each
_VALUES_AT_ONCE = 2**22  # of the full spectrum, in about 130 MB

# The spectrogram. The memo gives no method, and these were set by hand.
FRAMES, BANDS = 48, 96  # every word is stretched to this size
FREQUENCIES = np.geomspace(120, 3800, BANDS)  # Hz: from a low voice's pitch to a telephone's top
OCTAVES_PER_BAND = float(np.log2(FREQUENCIES[1] / FREQUENCIES[0]))
_HIGHEST_FREQUENCY = MIN_RATE / 2  # Hz: what every recording holds
_WINDOW_SECONDS = 0.05  # long enough to tell a low voice's harmonics apart
_HOP_SECONDS = 0.005  # between windows
_OVERSAMPLING = 4  # of the spectrum, by padding each window with zeros
_QUIET = 1e-3  # of the loudest frame's power: the ends of a word are trimmed up to this
_POWER_FLOOR = 1e-5  # of the greatest power: added before taking logarithms, to hide noise
_ENVELOPE_BLUR = 110  # Hz: wide enough to smooth the harmonics away

# The flow. These too were set by hand.
_AXES = np.linspace(0, FRAMES - 1, 8), np.linspace(0, BANDS - 1, 6)  # its nodes
_SIGMA = 2  # of equation 3, in frames and bands
_MAX_SHIFT = 10  # bands that a layer may rise or fall: about half an octave
_SHIFTS = np.arange(-_MAX_SHIFT, _MAX_SHIFT + 1)
_BAND_STEP = 2  # time warping compares one band in so many
_SECTIONS = 3  # of a word, each with its own shift in frequency
_TINY = 1e-12  # keeps a flat parabola from dividing by zero


def spectrogram(samples: ArrayLike, rate: float) -> np.ndarray:
    """A word's envelope and harmonics, trimmed and stretched to fit.

    Args:
        samples: `(N,)` or `(N, channels)`, lasting 0.06 to 60 seconds.
        rate: samples a second, 8,000 to 384,000.

    Returns:
        `(2, FRAMES, BANDS)`: the two layers, in natural logarithms of power.
    """
    sound = _checked_sound(samples, rate)
    window = get_window("hann", round(_WINDOW_SECONDS * rate))
    hop = round(_HOP_SECONDS * rate)
    transform = ShortTimeFFT(window, hop, rate, mfft=_OVERSAMPLING * len(window))
    power = _speech_power(transform, np.diff(sound))  # differences lift the weak high frequencies

    floor = _POWER_FLOOR * power.max()
    smooth_power = gaussian_filter1d(power, _ENVELOPE_BLUR / transform.delta_f, axis=1)
    envelope = np.log(smooth_power + floor)
    harmonics = np.log(power + floor) - envelope

    loudness = power.sum(axis=1)
    loud_frames = np.flatnonzero(loudness > _QUIET * loudness.max())
    times = np.linspace(loud_frames[0], loud_frames[-1], FRAMES)
    places = np.meshgrid(times, FREQUENCIES / transform.delta_f, indexing="ij")
    layers = [
        map_coordinates(layer, places, order=1, mode="nearest")
        for layer in (envelope - envelope.mean(), harmonics)
    ]
    return np.array([layer - layer.mean() for layer in layers])


def time_warp(first: np.ndarray, second: np.ndarray) -> tuple[float, np.ndarray]:
    """Dynamic time warping.

    Args:
        first: `(T, D)`, a sequence of T frames.
        second: `(U, D)`, another, of its own length.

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

    totals = np.full((len(a) + 1, len(b) + 1), np.inf)
    backwards = np.empty((len(a) + len(b), 2), np.int64)
    length = _cheapest_path(costs, totals, backwards)
    mean_cost = float(totals[-1, -1]) / (len(a) + len(b))
    return mean_cost, backwards[:length][::-1].copy()


def estimate_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The flow from one spectrogram to another.

    Time warping pairs the frames, and a shift in frequency aligns each layer. Each depends on the
    other, so the warp is tried under every shift. Equation 3 turns the matches into fields.

    Args:
        first: `(2, FRAMES, BANDS)`, as `spectrogram` gives it.
        second: likewise, of the same word.

    Returns:
        `(2 layers, 8 times, 6 bands, 2)` displacements, in frames and bands.
    """
    for name, layers in (("first", first), ("second", second)):
        _check_array(layers, (2, FRAMES, BANDS), f"the {name} spectrogram")
    path = _pair_frames(first[0], second[0])
    return np.array([_layer_flow(*layers, path) for layers in zip(first, second, strict=True)])


def learn_modes(pairs: Iterable[tuple[np.ndarray, np.ndarray]], *, n_modes: int = 8) -> FlowBasis:
    """Learn the ways in which speech varies.

    Args:
        pairs: of spectrograms, each pair being of one word.
        n_modes: the most modes to keep.

    Returns:
        The principal components of the pairs' flows.
    """
    flows = spread(lambda pair: estimate_flow(*pair), pairs)
    return FlowBasis.learn(flows, n_modes=n_modes, centre=False)


def dense(flow: np.ndarray) -> np.ndarray:
    """A flow at every frame and band.

    Args:
        flow: `(2, 8, 6, 2)`, from `estimate_flow`, or one of the modes.

    Returns:
        `(2, FRAMES, BANDS, 2)` displacements, in frames and bands.
    """
    _check_array(flow, (2, *map(len, _AXES), 2), "flow")
    places = np.moveaxis(np.indices((FRAMES, BANDS)), 0, -1)
    return np.array([FeatureFlow(_AXES, layer).at(places) for layer in flow])


def _checked_sound(samples: ArrayLike, rate: float) -> np.ndarray:
    """The samples as one channel of floats."""
    given = np.asarray(samples)
    if not MIN_RATE <= rate <= MAX_RATE:
        raise ValueError(f"rate must be {MIN_RATE} to {MAX_RATE} Hz, not {rate}")
    is_sound = given.ndim in (1, 2) and given.size > 0
    if not (is_sound and MIN_SECONDS * rate <= len(given) <= MAX_SECONDS * rate):
        raise ValueError(
            f"samples must be (N,) or (N, channels), and last {MIN_SECONDS} to {MAX_SECONDS} "
            f"seconds, not {given.shape} at {rate} Hz"
        )
    sound = np.asarray(given, dtype=float)
    if sound.ndim == 2:
        sound = sound.mean(axis=1)
    if not np.isfinite(sound).all():
        raise ValueError("samples must be finite, but hold NaN or infinity")
    if not np.ptp(sound):
        raise ValueError("the sound must not be silent")
    return sound


def _check_array(array: np.ndarray, shape: tuple[int, ...], name: str) -> None:
    if np.shape(array) != shape:
        raise ValueError(f"{name} must be {shape}, not {np.shape(array)}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")


def _speech_power(transform: ShortTimeFFT, sound: np.ndarray) -> np.ndarray:
    """The `(frames, bins)` power up to 4000 Hz. The rest of the spectrum is never held whole."""
    first = transform.p_min
    count = transform.p_num(len(sound))
    kept = transform.f <= _HIGHEST_FREQUENCY
    parts = [
        transform.spectrogram(sound, p0=first + run.start, p1=first + run.stop)[kept]
        for run in runs(count, _VALUES_AT_ONCE // transform.f_pts)
    ]
    return np.hstack(parts).T


def _slopes(layer: np.ndarray) -> np.ndarray:
    """Slopes along frequency. They ignore a recording's overall tilt, which no shift explains."""
    return np.gradient(layer, axis=1)


def _pair_frames(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The `(n, 2)` path of the cheapest time warp between two envelopes, under any shift."""
    bands = np.arange(_MAX_SHIFT, BANDS - _MAX_SHIFT, _BAND_STEP)
    fixed = _slopes(first)[:, bands]
    shifting = _slopes(second)
    warps = [time_warp(fixed, shifting[:, bands + shift]) for shift in _SHIFTS]
    costs, paths = zip(*warps, strict=True)
    return paths[np.argmin(costs)]


def _layer_flow(first: np.ndarray, second: np.ndarray, path: np.ndarray) -> np.ndarray:
    """One layer's flow: along the path in time, and by each section's best shift in frequency."""
    sections = np.array_split(path, _SECTIONS)
    shifts = [_best_shift(first[section[:, 0]], second[section[:, 1]]) for section in sections]
    rises = np.repeat(shifts, [len(section) for section in sections])
    middle_band = np.full(len(path), BANDS / 2)
    before = np.column_stack([path[:, 0], middle_band])
    after = np.column_stack([path[:, 1], middle_band + rises])
    return FeatureFlow.estimate(before, after, axes=_AXES, sigma=_SIGMA).vectors


def _best_shift(first: np.ndarray, second: np.ndarray) -> float:
    """By how many bands the second `(T, BANDS)` block lies above the first."""
    bands = np.arange(_MAX_SHIFT, BANDS - _MAX_SHIFT)
    fixed = _slopes(first)[:, bands]
    shifting = _slopes(second)
    costs = np.array([np.var(fixed - shifting[:, bands + shift]) for shift in _SHIFTS])

    # Go below a whole band, by a parabola through the best shift and its neighbours.
    best = np.clip(costs.argmin(), 1, len(costs) - 2)
    below, at, above = costs[best - 1 : best + 2]
    curvature = abs(below - 2 * at + above)
    fraction = (below - above) / (2 * curvature + _TINY)
    return float(_SHIFTS[best] + np.clip(fraction, -1, 1))


@compiled
def _cheapest_path(costs: np.ndarray, totals: np.ndarray, backwards: np.ndarray) -> int:
    """Write the cheapest path into `backwards`, from its end, and return its length."""
    # `totals` comes full of infinity. `totals[i + 1, j + 1]` becomes the cost of reaching `(i, j)`.
    rows, columns = costs.shape
    totals[0, 0] = 0.0
    for i in range(rows):
        for j in range(columns):
            diagonal = totals[i, j] + costs[i, j]  # it covers two frames, so it pays twice
            straight = min(totals[i, j + 1], totals[i + 1, j])
            totals[i + 1, j + 1] = costs[i, j] + min(diagonal, straight)

    i, j = rows - 1, columns - 1
    length = 0
    while i >= 0 and j >= 0:
        backwards[length, 0] = i
        backwards[length, 1] = j
        length += 1
        diagonal = totals[i, j] + costs[i, j]
        up, left = totals[i, j + 1], totals[i + 1, j]
        if diagonal <= min(up, left):
            i -= 1
            j -= 1
        elif up <= left:
            i -= 1
        else:
            j -= 1
    return length
