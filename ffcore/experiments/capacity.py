"""Testing a model of change on scenes that it should fail to match."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics

from ffcore import colour

__all__ = ["equal_error_rate", "rival_distances", "roc_curve"]

Distance = Callable[[np.ndarray, np.ndarray], float]
Model = Callable[[np.ndarray, np.ndarray], np.ndarray]  # the first image, matched to the second

_N_MODES = 9  # eigenflows: as many numbers as the linear map has


def rival_distances() -> dict[str, Distance]:
    """The rivals of `colour.scene_distance`.

    Returns:
        By name, functions of two aligned images: the error in levels of 255 that each model
        leaves after matching them, and last one less the squared patchwise correlation.
    """
    models: dict[str, Model] = {
        "diagonal": partial(_by_baseline, "diagonal"),
        "linear": partial(_by_baseline, "linear"),
        "polynomial": partial(_by_baseline, "polynomial"),
        "eigenflows": _by_eigenflows,
        "patchwise linear": colour.patchwise_linear,
        "patchwise eigenflows": _by_patchwise_eigenflows,
    }
    distances: dict[str, Distance] = {
        name: partial(_error_left, model) for name, model in models.items()
    }
    distances["patchwise correlation"] = partial(colour.scene_distance, n_modes=0)
    return distances


def _by_baseline(name: str, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return colour.fit_baseline(source, target, name).apply(source)


def _by_eigenflows(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return colour.match(source, target, n_modes=_N_MODES).apply(source)


def _by_patchwise_eigenflows(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return colour.match_locally(source, target, n_modes=_N_MODES, layout="patches").image


def _error_left(model: Model, source: np.ndarray, target: np.ndarray) -> float:
    return colour.rms_error(model(source, target), target)


def roc_curve(same: ArrayLike, wrong: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that are accepted as one scene, as the limit on their distance rises.

    Args:
        same: `(N,)` distances between two shots of one scene.
        wrong: `(M,)` distances between shots of different scenes.

    Returns:
        The share of wrong pairs accepted, and that of same-scene pairs. Both rise from 0 to 1.
    """
    distances = np.concatenate([same, wrong], dtype=float)
    is_same = np.arange(len(distances)) < np.size(same)
    wrong_share, same_share, _ = metrics.roc_curve(is_same, -distances, drop_intermediate=False)
    return wrong_share, same_share


def equal_error_rate(same: ArrayLike, wrong: ArrayLike) -> float:
    """The least rate that both kinds of mistake can be held to at once.

    Args:
        same: `(N,)` distances between two shots of one scene.
        wrong: `(M,)` distances between shots of different scenes.

    Returns:
        The rate: 0 if a limit on distance separates the two kinds, and about 0.5 by chance.

    >>> equal_error_rate(same=[1, 2, 3, 6], wrong=[4, 7, 8, 9])
    0.25
    """
    accepted_wrong, accepted_same = roc_curve(same, wrong)
    rejected_same = 1 - accepted_same
    return float(np.maximum(accepted_wrong, rejected_same).min())
