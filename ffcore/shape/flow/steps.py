"""How far the first-order solver steps. This changes its speed, and not its answer."""

import math
from typing import NamedTuple

import numpy as np

from ffcore.compute import compiled
from ffcore.shape.flow.programme import Programme


class Pace(NamedTuple):
    """Factors on the step sizes.

    Attributes:
        primal: on those of F and x.
        affine: on those of the affine constraints' dual variables.
        crowding: the share of the arcs to one image bin that are assumed to be in use at once.
    """

    primal: float
    affine: float
    crowding: float


# Chosen for the fewest iterations, on programmes from ETHZ's training images.
_BALANCE = 1.4  # of dual steps against primal ones
SAFE = Pace(1 / _BALANCE, 1.0, 1.0)  # as theory allows
BOLD = Pace(1.07, 1.25, 0.67)  # longer; it saves a third of the iterations, but may not converge
_LEAST_MASS = 0.05  # a joint carries none, and its step must stay finite
_TINY = 1e-6  # likewise for an empty row or column


class Steps(NamedTuple):
    """Step sizes, as float32.

    Attributes:
        flow: for each model bin's arcs.
        selected: for each entry of x.
        dual: for each row.
    """

    flow: np.ndarray
    selected: np.ndarray
    dual: np.ndarray


def step_sizes(programme: Programme, pace: Pace) -> Steps:
    """Give each variable a step inverse to the sum of its entries (Pock and Chambolle).

    Args:
        programme: the programme.
        pace: `SAFE` or `BOLD`.

    Returns:
        The steps.
    """
    p = programme
    n_motions = 3 * p.cost.shape[1]
    ranges = np.ones(n_motions + len(p.choices))
    by_column = np.full(len(ranges), _TINY)
    by_row = np.full(len(p.offset), _TINY)
    by_bin = np.empty(p.cost.shape[1])
    arcs = p.motion, p.target, p.carried
    _sum_entries(*arcs, p.rows, p.columns, p.values, pace, ranges, by_column, by_row, by_bin)
    return Steps(
        (pace.primal / by_bin).astype(np.float32),
        (pace.primal / by_column[n_motions:]).astype(np.float32),
        (_BALANCE / by_row).astype(np.float32),
    )


@compiled
def _sum_entries(
    motion: np.ndarray,
    target: np.ndarray,
    carried: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    pace: Pace,
    ranges: np.ndarray,
    by_column: np.ndarray,
    by_row: np.ndarray,
    by_bin: np.ndarray,
) -> None:
    """Sum the entries' sizes by column, by row and by model bin."""
    n_arcs, n_bins = target.shape
    for j in range(3):  # how far each expected motion can range over its bin's arcs
        for k in range(n_bins):
            total = np.float32(0)
            for a in range(n_arcs):
                total += motion[j, a, k]
            mean = np.float32(total / n_arcs)
            squares = 0.0
            for a in range(n_arcs):
                gap = motion[j, a, k] - mean
                squares += gap * gap
            ranges[j * n_bins + k] = math.sqrt(squares / n_arcs) * math.sqrt(n_arcs)

    for i in range(len(values)):
        size = abs(values[i]) * ranges[columns[i]]
        by_row[rows[i]] += size
        by_column[columns[i]] += size

    for k in range(n_bins):
        heaviest = _LEAST_MASS
        for a in range(n_arcs):
            mass = np.float64(abs(carried[a, k]))
            heaviest = max(heaviest, mass)
            by_row[target[a, k]] += pace.crowding * mass
        by_bin[k] = by_column[k] + by_column[n_bins + k] + by_column[2 * n_bins + k] + heaviest
    for row in range(3 * n_bins):
        by_row[row] /= pace.affine
