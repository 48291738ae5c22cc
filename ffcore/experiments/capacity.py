"""Testing a model of change on scenes that it should fail to match."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ffcore.colour.baselines import fit_baseline, patchwise_linear
from ffcore.colour.local.distance import scene_distance
from ffcore.colour.local.match import match_locally
from ffcore.colour.matching.match import match
from ffcore.colour.pairs import rms_error

Distance = Callable[[np.ndarray, np.ndarray], float]


def rival_distances() -> dict[str, Distance]:
    """The error that each model leaves after matching two images; and plain correlation."""
    models: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        "diagonal": lambda a, b: fit_baseline(a, b, "diagonal").apply(a),
        "linear": lambda a, b: fit_baseline(a, b, "linear").apply(a),
        "polynomial": lambda a, b: fit_baseline(a, b, "polynomial").apply(a),
        "eigenflows": lambda a, b: match(a, b, n_modes=9).apply(a),
        "patchwise linear": patchwise_linear,
        "patchwise eigenflows": lambda a, b: match_locally(a, b, layout="patches").image,
    }

    def error_of(model: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Distance:
        return lambda a, b: rms_error(model(a, b), b)

    errors = {name: error_of(model) for name, model in models.items()}
    return errors | {"patchwise correlation": partial(scene_distance, n_modes=0)}


def roc_curve(same: ArrayLike, wrong: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The shares of wrong and of same-scene pairs accepted, as the limit on distance rises."""
    near, far = np.sort(same), np.sort(wrong)
    limits: np.ndarray = np.r_[-np.inf, np.union1d(near, far)]
    return far.searchsorted(limits, "right") / len(far), near.searchsorted(limits, "right") / len(
        near
    )


def equal_error_rate(same: ArrayLike, wrong: ArrayLike) -> float:
    """The least rate that both kinds of mistake can be held to at once.

    >>> equal_error_rate(same=[1, 2, 3, 6], wrong=[4, 7, 8, 9])
    0.25
    """
    accepted_wrong, accepted_same = roc_curve(same, wrong)
    return float(np.maximum(accepted_wrong, 1 - accepted_same).min())
