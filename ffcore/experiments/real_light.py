"""Eigenflows learned from real pairs, and how they compare with the rendered ones."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.linalg import subspace_angles

from ffcore import colour
from ffcore.colour.eigenflows import N_MODES, SIGMA
from ffcore.colour.flow import cube_axes
from ffcore.compute import one_blas_thread
from ffcore.datasets import Pair
from ffcore.experiments import colour_rivals, colour_trials
from ffcore.experiments.colour_trials import Method, Trial
from ffcore.flows.basis import FlowBasis
from ffcore.flows.field import grid_nodes

__all__ = [
    "angles",
    "averaged_flow",
    "fitted_flow",
    "held_out_bases",
    "held_out_errors",
    "learn",
    "training_trials",
]

# Set by hand.
_FOLDS = 3
_TRAINING_PIXELS = 3000  # of each pair


def training_trials(sets: Mapping[str, Sequence[Pair]]) -> list[Trial]:
    """Sample the pixels to learn from, with every pair in both orders.

    Args:
        sets: pairs, by the name of their set.

    Returns:
        Two trials for each pair. They have no pixels to score.
    """
    pairs = [pair for chosen in sets.values() for pair in chosen]
    trials = []
    for trial in colour_trials.draw_trials(pairs, _TRAINING_PIXELS, n_scored=0):
        trials += [trial, trial._replace(before=trial.after, after=trial.before)]
    return trials


def averaged_flow(trial: Trial) -> np.ndarray:
    """A pair's flow by the memo's equation 3, with the settings of the rendered eigenflows.

    Args:
        trial: its known pixels are used.

    Returns:
        `(16, 16, 16, 3)`. A colour that the scene lacks moves as the nearest one that it has.
    """
    return colour.estimate_flow(trial.before[None], trial.after[None], sigma=SIGMA).vectors


def fitted_flow(trial: Trial) -> np.ndarray:
    """A pair's flow by `colour.match`, with the rendered eigenflows taken out of it.

    Args:
        trial: its known pixels are used.

    Returns:
        `(16, 16, 16, 3)`. It is smooth among the colours that the scene lacks.
    """
    nodes = grid_nodes(cube_axes(len(colour.default_basis().mean)))
    moved = colour_rivals.without_eigenflows()(trial.before, trial.after, nodes.reshape(-1, 3))
    return moved.reshape(nodes.shape) - nodes


@one_blas_thread()
def learn(flows: np.ndarray) -> FlowBasis:
    """Principal components, as `colour.learn_eigenflows` takes them.

    Args:
        flows: `(N, n, n, n, 3)`.

    Returns:
        Up to 64 eigenflows, about "no change".
    """
    return FlowBasis.learn(flows, n_modes=N_MODES, centre=False)


def held_out_bases(flows: np.ndarray, trials: Sequence[Trial]) -> dict[str, FlowBasis]:
    """Deal the scenes into three folds, and learn a basis for each fold from the other two.

    Args:
        flows: `(N, n, n, n, 3)`.
        trials: the N trials that they came from.

    Returns:
        For each scene's name, a basis that never saw that scene.
    """
    scenes = dict.fromkeys(trial.scene for trial in trials)
    fold_of = {scene: place % _FOLDS for place, scene in enumerate(scenes)}
    folds = np.array([fold_of[trial.scene] for trial in trials])
    bases = [learn(flows[folds != fold]) for fold in range(_FOLDS)]
    return {scene: bases[fold] for scene, fold in fold_of.items()}


@one_blas_thread()
def held_out_errors(
    method_with: Callable[..., Method], bases: Mapping[str, FlowBasis], trials: Sequence[Trial]
) -> np.ndarray:
    """Score each trial with its own scene's basis.

    Args:
        method_with: makes a method, given `basis=`.
        bases: by the scene's name.
        trials: to score.

    Returns:
        Each scene's mean RMS error in levels of 255, in order of name.
    """
    errors = [
        colour_trials.errors(method_with(basis=bases[trial.scene]), [trial]) for trial in trials
    ]
    return colour_trials.by_scene(np.concatenate(errors), trials)


def angles(first: np.ndarray, second: np.ndarray, colours: np.ndarray | None = None) -> np.ndarray:
    """The principal angles between the spans of two sets of colour flows.

    Args:
        first: `(K, n, n, n, 3)`.
        second: `(L, n, n, n, 3)`.
        colours: `(N, 3)` in 0..1, at which to compare them; by default, at every node.

    Returns:
        `min(K, L)` angles in degrees, smallest first. 0 is a shared flow, and 90 an unrelated one.
    """
    spans = []
    for flows in (first, second):
        moves = (
            np.moveaxis(flows, 0, -1) if colours is None else colour.mode_effects(flows, colours)
        )
        spans.append(moves.reshape(-1, len(flows)))
    return np.degrees(subspace_angles(*spans))[::-1]
