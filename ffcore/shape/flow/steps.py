"""How far the first-order solver steps. This changes its speed, and not its answer."""

import math
from typing import NamedTuple

import numpy as np

from ffcore.compute import brief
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
    n_bins, n_choices, n_rows = p.cost.shape[1], len(p.choices), len(p.offset)
    steps = Steps(
        np.empty(n_bins, np.float32), np.empty(n_choices, np.float32), np.empty(n_rows, np.float32)
    )
    n_columns = 3 * n_bins + n_choices
    scratch = np.empty(n_columns), np.empty(n_columns), np.empty(n_rows)
    _fill_steps(p.motion, p.target, p.carried, p.rows, p.columns, p.values, pace, *scratch, *steps)
    return steps


@brief
def _fill_steps(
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
    flow_steps: np.ndarray,
    selected_steps: np.ndarray,
    dual_steps: np.ndarray,
) -> None:
    n_arcs, n_bins = target.shape
    for column in range(len(by_column)):
        ranges[column], by_column[column] = 1, _TINY
    for row in range(len(by_row)):
        by_row[row] = _TINY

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
        by_bin = by_column[k] + by_column[n_bins + k] + by_column[2 * n_bins + k] + heaviest
        flow_steps[k] = pace.primal / by_bin
    for choice in range(len(selected_steps)):
        selected_steps[choice] = pace.primal / by_column[3 * n_bins + choice]
    for row in range(len(by_row)):
        boost = pace.affine if row < 3 * n_bins else 1.0
        dual_steps[row] = _BALANCE / (by_row[row] / boost)
