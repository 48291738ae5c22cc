"""Scoring maps of colour on real pairs: fit to some pixels, and predict others.

RMS error is a fair score only where one map of colours explains the pair. Where clouds or shadows
moved, it rewards a flat picture, so the webcams and the objects are in none of these sets.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ffcore import colour, datasets
from ffcore.colour.pairs import known_pixels
from ffcore.compute import one_blas_thread
from ffcore.datasets import Pair, Scene

__all__ = [
    "Method",
    "Trial",
    "by_scene",
    "draw_pairs",
    "draw_trials",
    "errors",
    "reported_sets",
    "tuning_sets",
]

# The protocol, set by hand.
_EXPOSURE_STEPS = 2  # bracketed frames are paired at most this far apart

Method = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From `(N, 3)` colours before and after a change, predicts what becomes of `(M, 3)` others."""


class Trial(NamedTuple):
    """Pixels of one pair, as colours in 0..1. None is both known and scored.

    Attributes:
        scene: the pair's scene.
        before: `(N, 3)`, the source at the known pixels.
        after: `(N, 3)`, the target there.
        others: `(M, 3)`, the source at the scored pixels.
        truth: `(M, 3)`, the target there.
    """

    scene: str
    before: np.ndarray
    after: np.ndarray
    others: np.ndarray
    truth: np.ndarray


def draw_pairs(scenes: Iterable[Scene], count: int, *, steps: int | None = None) -> list[Pair]:
    """Draw pairs of frames, in either order, without repeats.

    Args:
        scenes: to draw from.
        count: the most pairs from each.
        steps: the most frames by which a pair may be apart; by default, any number.

    Returns:
        The pairs, scene by scene. They are the same on every call.
    """
    rng = np.random.default_rng(1)
    pairs = []
    for name, frames in scenes:
        choices = list(permutations(range(len(frames)), 2))
        if steps is not None:
            choices = [(i, j) for i, j in choices if abs(i - j) <= steps]
        pairs += [Pair(name, frames[i], frames[j]) for i, j in rng.permutation(choices)[:count]]
    return pairs


def tuning_sets(count: int) -> dict[str, list[Pair]]:
    """The pairs to choose settings on. All but Hwang's are in `lighting/`, which is not public.

    Args:
        count: the most pairs from each scene.

    Returns:
        The pairs of "exposures", "charts", "white balance" and "Hwang's five".
    """
    five = [pair for pair in datasets.load_hwang() if pair.scene in datasets.HWANG_TUNING]
    return _aligned_sets("lighting", count) | {"Hwang's five": five}


def reported_sets(count: int) -> dict[str, list[Pair]]:
    """The public pairs to report on.

    Args:
        count: the most pairs from each scene.

    Returns:
        The pairs of "exposures" and "Hwang's ten", on which no setting is chosen; and those of
        "charts", "white balance" and "Hwang's five", whose scenes are among the `tuning_sets`.
    """
    aligned = _aligned_sets("lighting_test", count)
    hwang = datasets.load_hwang()
    return {
        "exposures": aligned["exposures"],
        "Hwang's ten": [pair for pair in hwang if pair.scene not in datasets.HWANG_TUNING],
        "charts": aligned["charts"],
        "white balance": aligned["white balance"],
        "Hwang's five": [pair for pair in hwang if pair.scene in datasets.HWANG_TUNING],
    }


def _aligned_sets(folder: str, count: int) -> dict[str, list[Pair]]:
    exposures = datasets.load_scenes(f"{folder}/exposures")
    return {
        "exposures": draw_pairs(exposures, count, steps=_EXPOSURE_STEPS),
        "charts": draw_pairs(datasets.load_scenes(f"{folder}/charts"), count),
        "white balance": draw_pairs(datasets.load_scenes(f"{folder}/white_balance"), count),
    }


def draw_trials(
    pairs: Iterable[Pair], n_known: int, repeats: int = 1, *, n_scored: int = 4000
) -> list[Trial]:
    """Choose pixels at random: some to fit to, and others to score.

    Args:
        pairs: to draw from.
        n_known: pixels to fit to.
        repeats: trials from each pair.
        n_scored: pixels to score.

    Returns:
        The trials, pair by pair. They are the same on every call.
    """
    rng = np.random.default_rng(n_known)
    trials = []
    for pair in pairs:
        source, target = known_pixels(pair.source, pair.target, pair.known)
        for _ in range(repeats):
            chosen = rng.choice(len(source), n_known + n_scored, replace=False)
            before, others = np.split(source[chosen] / 255, [n_known])
            after, truth = np.split(target[chosen] / 255, [n_known])
            trials.append(Trial(pair.scene, before, after, others, truth))
    return trials


@one_blas_thread()
def errors(method: Method, trials: Iterable[Trial]) -> np.ndarray:
    """Score a method. Its predictions are clipped to 0..1, as a picture's colours would be.

    Args:
        method: sees each trial's known pixels, and only the source at the others.
        trials: N of them.

    Returns:
        `(N,)` RMS errors per channel, in levels of 255.
    """
    scores = []
    for trial in trials:
        predicted = method(trial.before, trial.after, trial.others).clip(0, 1)
        scores.append(colour.rms_error(predicted[None], trial.truth[None]))
    return np.array(scores)


def by_scene(values: np.ndarray, trials: Sequence[Trial | Pair]) -> np.ndarray:
    """Average within scenes, which are what an interval must resample.

    Args:
        values: `(N,)`, one for each trial.
        trials: the N trials or pairs.

    Returns:
        One mean for each scene, in order of name.
    """
    _, scenes = np.unique([trial.scene for trial in trials], return_inverse=True)
    return np.bincount(scenes, values) / np.bincount(scenes)
