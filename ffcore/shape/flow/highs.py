"""Solving a `Programme` exactly, with HiGHS."""

import numpy as np

from ffcore.shape.flow.programme import Programme
from ffcore.shape.flow.solver import Solution, evaluate
from ffcore.shape.flow.terms import PADDING


def solve_exactly(programme: Programme, *, method: str = "highs-ds") -> Solution:
    """Solve a programme to its optimum.

    The variables are F, E, x, and each residual's positive and negative parts.

    Args:
        programme: the programme.
        method: one of those of `scipy.optimize.linprog`.

    Returns:
        The solution, whose bound is HiGHS's own value of the objective.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    n_arcs, n_bins = programme.cost.shape
    n_rows, n_choices = len(programme.offset), len(programme.choices)
    arcs = np.flatnonzero(programme.cost.ravel() < PADDING)
    cost = programme.cost.ravel()[arcs]
    carried = programme.carried.ravel()[arcs]
    target = programme.target.ravel()[arcs]

    bin_sums = sparse.eye_array(n_bins, format="csc")[:, arcs % n_bins]
    expectation = sparse.vstack([bin_sums * part.ravel()[arcs] for part in programme.motion])
    inflow = sparse.coo_array((carried, (target, np.arange(len(arcs)))), shape=(n_rows, len(arcs)))
    w_shape = n_rows, 3 * n_bins + n_choices
    w = sparse.coo_array((programme.values, (programme.rows, programme.columns)), shape=w_shape)
    slack = sparse.eye_array(n_rows)
    pick_e = sparse.eye_array(3 * n_bins, w_shape[1])
    equalities = sparse.block_array(
        [
            [inflow, w, -slack, slack],  # the residual is the difference of its two parts
            [expectation, -pick_e, None, None],  # E is F's expected motion
            [bin_sums, None, None, None],  # F 1 = 1
        ]
    )
    counts = [len(arcs), 3 * n_bins, n_choices, 2 * n_rows]
    bounds = [(0, np.inf), (-np.inf, np.inf), (programme.least, 1), (0, np.inf)]
    result = linprog(
        np.concatenate([cost, np.zeros(w_shape[1]), np.ones(2 * n_rows)]),
        A_eq=equalities,
        b_eq=np.concatenate([-programme.offset, np.zeros(3 * n_bins), np.ones(n_bins)]),
        bounds=np.repeat(bounds, counts, axis=0),
        method=method,
    )
    if not result.success:
        raise RuntimeError(f"HiGHS failed: {result.message}")

    shares, _, selected, _ = np.split(result.x.astype(np.float32), np.cumsum(counts)[:-1])
    flow = np.zeros((n_arcs, n_bins), np.float32)
    flow.flat[arcs] = shares
    residual, objective = evaluate(programme, flow, selected)
    return Solution(flow, selected, residual, objective, bound=result.fun / n_bins)
