"""Two solvers for one `Programme`: a fast first-order one, and HiGHS."""

from dataclasses import dataclass

import numpy as np

from ffcore.compute import allocating
from ffcore.shape.flow.programme import OUTLIER_ARCS, PADDING, Programme

_CHECK_EVERY = 10
_BALANCE = 1.4  # of dual steps against primal ones; it changes the speed, not the answer
_ZERO, _ONE = np.float32(0), np.float32(1)


@dataclass(frozen=True, eq=False)
class Solution:
    """A feasible point of a programme, with a certificate of how good it is.

    Attributes:
        flow: F, `(A, K)`; each column sums to 1.
        selected: x.
        residual: the terms inside the L1 norm.
        objective: the programme's value here.
        bound: no feasible point has a lower value than this.
    """

    flow: np.ndarray
    selected: np.ndarray
    residual: np.ndarray
    objective: float
    bound: float

    @property
    def matched(self) -> np.ndarray:
        """The share of each model bin that found an image bin."""
        return self.flow[OUTLIER_ARCS:].sum(axis=0)


def solve(programme: Programme, *, gap: float = 0.01, max_iterations: int = 20_000) -> Solution:
    """Solve by primal-dual iteration until the objective is provably within `gap` of the least.

    Each L1 term is a dual variable clipped to [-1, 1], and each bin's arcs are projected on
    their simplex (Chambolle and Pock). Steps are reflected and anchored, with restarts (Lu and
    Yang's restarted Halpern iteration).
    """
    return _solution(programme, *_iterate(programme, float(gap), max_iterations))


def solve_exactly(programme: Programme, *, method: str = "highs-ds") -> Solution:
    """Solve with HiGHS, splitting each residual into a positive and a negative part."""
    from scipy import sparse
    from scipy.optimize import linprog

    p = programme
    (n_arcs, n_bins), n_rows, n_choices = p.cost.shape, len(p.offset), len(p.choices)
    arcs = np.flatnonzero(p.cost.ravel() < PADDING)
    owner = sparse.eye_array(n_bins, format="csc")[:, arcs % n_bins]
    expectation = sparse.vstack([owner * part.ravel()[arcs] for part in p.motion])
    inflow = sparse.coo_array(
        (p.carried.ravel()[arcs], (p.target.ravel()[arcs], np.arange(len(arcs)))),
        shape=(n_rows, len(arcs)),
    )
    w = sparse.coo_array((p.values, (p.rows, p.columns)), shape=(n_rows, 3 * n_bins + n_choices))
    slack, define = sparse.eye_array(n_rows), sparse.eye_array(3 * n_bins, w.shape[1])
    matrix = sparse.block_array(
        [[inflow, w, -slack, slack], [expectation, -define, None, None], [owner, None, None, None]]
    )
    counts = [len(arcs), 3 * n_bins, n_choices, 2 * n_rows]
    result = linprog(
        np.concatenate([p.cost.ravel()[arcs], np.zeros(w.shape[1]), np.ones(2 * n_rows)]),
        A_eq=matrix,
        b_eq=np.concatenate([-p.offset, np.zeros(3 * n_bins), np.ones(n_bins)]),
        bounds=np.repeat([(0, np.inf), (-np.inf, np.inf), (p.least, 1), (0, np.inf)], counts, 0),
        method=method,
    )
    if not result.success:
        raise RuntimeError(f"HiGHS failed: {result.message}")
    shares, _, selected, _ = np.split(result.x.astype(np.float32), np.cumsum(counts)[:-1])
    flow = np.zeros((n_arcs, n_bins), np.float32)
    flow.flat[arcs] = shares
    return _solution(p, flow, selected, result.fun / n_bins)


def _solution(p: Programme, flow: np.ndarray, selected: np.ndarray, bound: float) -> Solution:
    return Solution(flow, selected, *_evaluate(p, flow, selected), bound)


@allocating
def _evaluate(p: Programme, flow: np.ndarray, selected: np.ndarray) -> tuple[np.ndarray, float]:
    residual = np.empty_like(p.offset)
    _forward(p, flow, selected, np.empty(3 * flow.shape[1] + len(selected), np.float32), residual)
    return residual, _value(p, flow, residual)


@allocating
def _forward(
    p: Programme, flow: np.ndarray, selected: np.ndarray, work: np.ndarray, residual: np.ndarray
) -> None:
    """Fill `residual` for a primal point. `work` has room for [E; x]."""
    n_arcs, n_bins = flow.shape
    x, y, turn = work[:n_bins], work[n_bins : 2 * n_bins], work[2 * n_bins : 3 * n_bins]
    for i in range(3 * n_bins):
        work[i] = 0
    for a in range(n_arcs):
        for k in range(n_bins):
            x[k] += p.motion[0, a, k] * flow[a, k]
            y[k] += p.motion[1, a, k] * flow[a, k]
            turn[k] += p.motion[2, a, k] * flow[a, k]
    for c in range(len(selected)):
        work[3 * n_bins + c] = selected[c]
    for row in range(len(residual)):
        residual[row] = p.offset[row]
    for i in range(len(p.values)):
        residual[p.rows[i]] += p.values[i] * work[p.columns[i]]
    for a in range(np.uint64(p.outliers), np.uint64(n_arcs)):
        for k in range(n_bins):
            if flow[a, k] != 0:  # few arcs are in use
                residual[p.target[a, k]] += p.carried[a, k] * flow[a, k]


@allocating
def _backward(p: Programme, dual: np.ndarray, work: np.ndarray, slope: np.ndarray) -> None:
    """The Lagrangian's gradient: in F into `slope`, and in [E; x] into `work`."""
    n_arcs, n_bins = slope.shape
    for i in range(len(work)):
        work[i] = 0
    for i in range(len(p.values)):
        work[p.columns[i]] += p.values[i] * dual[p.rows[i]]
    x, y, turn = work[:n_bins], work[n_bins : 2 * n_bins], work[2 * n_bins : 3 * n_bins]
    for a in range(n_arcs):
        for k in range(n_bins):
            slope[a, k] = dual[p.target[a, k]]
    for a in range(n_arcs):
        for k in range(n_bins):
            moved = (
                p.motion[0, a, k] * x[k] + p.motion[1, a, k] * y[k] + p.motion[2, a, k] * turn[k]
            )
            slope[a, k] = p.cost[a, k] + p.carried[a, k] * slope[a, k] + moved


@allocating
def _value(p: Programme, flow: np.ndarray, residual: np.ndarray) -> float:
    costs = np.abs(residual)
    for a in range(len(flow)):
        for k in range(flow.shape[1]):
            costs[k] += p.cost[a, k] * flow[a, k]
    return costs.sum() / flow.shape[1]


@allocating
def _bound(p: Programme, dual: np.ndarray, work: np.ndarray, slope: np.ndarray) -> float:
    """Weak duality: the Lagrangian's least value for this dual point."""
    _backward(p, dual, work, slope)
    cheapest = slope[0].copy()
    for a in range(1, len(slope)):
        for k in range(len(cheapest)):
            cheapest[k] = min(cheapest[k], slope[a, k])
    total = float(cheapest.sum()) + float((dual * p.offset).sum())
    for price in work[3 * len(cheapest) :]:
        total += min(price, price * p.least)
    return total / len(cheapest)


@allocating
def _project(point: np.ndarray, level: np.ndarray, work: np.ndarray) -> None:
    """Project each column on its simplex, by Newton's method from the last call's `level`."""
    n_arcs, n_bins = point.shape
    excess, count = work[0], work[1]
    for _ in range(4 * n_arcs):
        for k in range(n_bins):
            excess[k], count[k] = -1, 0
        for a in range(n_arcs):
            for k in range(n_bins):
                above = point[a, k] - level[k]
                excess[k] += above if above > 0 else _ZERO
                count[k] += _ONE if above > 0 else _ZERO
        unsettled = 0
        for k in range(n_bins):
            level[k] += excess[k] / max(count[k], _ONE)
            unsettled += abs(excess[k]) > np.float32(1e-4)
        if not unsettled:
            break
    for a in range(n_arcs):
        for k in range(n_bins):
            above = point[a, k] - level[k]
            point[a, k] = above if above > 0 else _ZERO


@allocating
def _steps(p: Programme, bold: bool) -> tuple[np.ndarray, ...]:
    """Step sizes for each bin's arcs, each choice and each row, from the sizes of their entries.

    Bold steps are longer than theory allows. They save a third of the iterations, and are given
    up if a restart finds that the gap has grown, or that the programme is a slow one.
    """
    primal, affine, crowding = (1.07, 1.25, 0.67) if bold else (1 / _BALANCE, 1.0, 1.0)
    n_arcs, n_bins = p.cost.shape
    size = np.ones(3 * n_bins + len(p.choices))
    for j in range(3):
        for k in range(n_bins):
            size[j * n_bins + k] = p.motion[j, :, k].std() * np.sqrt(n_arcs)
    by_row, by_column = np.full(len(p.offset), 1e-6), np.full(len(size), 1e-6)
    for i in range(len(p.values)):
        entry = abs(p.values[i]) * size[p.columns[i]]
        by_row[p.rows[i]] += entry
        by_column[p.columns[i]] += entry
    by_bin = by_column[: 3 * n_bins].reshape(3, n_bins).sum(axis=0)
    for k in range(n_bins):
        by_bin[k] += max(np.abs(p.carried[:, k]).max(), 0.05)
        for a in range(n_arcs):
            by_row[p.target[a, k]] += crowding * abs(p.carried[a, k])
    by_row[: 3 * n_bins] /= affine
    return (
        (primal / by_bin).astype(np.float32),
        (primal / by_column[3 * n_bins :]).astype(np.float32),
        (_BALANCE / by_row).astype(np.float32),
    )


@allocating
def _pull(current: np.ndarray, reflected: np.ndarray, anchor: np.ndarray, share: float) -> None:
    for i in range(len(current)):
        current[i] = reflected[i] + np.float32(share) * (anchor[i] - reflected[i])


@allocating
def _iterate(p: Programme, gap: float, max_iterations: int) -> tuple[np.ndarray, np.ndarray, float]:
    n_arcs, n_bins = p.cost.shape
    bin_step, choice_step, dual_step = _steps(p, True)
    # Each of these holds F, x and the dual end to end.
    a, b = p.cost.size, p.cost.size + len(p.choices)
    state = np.zeros((5, b + len(p.offset)), np.float32)
    current, anchor, stepped, reflected, best = state[0], state[1], state[2], state[3], state[4]
    flow, new_flow = current[:a].reshape(p.cost.shape), stepped[:a].reshape(p.cost.shape)
    far_flow, dual, new_dual = reflected[:a].reshape(p.cost.shape), current[b:], stepped[b:]
    work, residual = np.empty(3 * n_bins + b - a, np.float32), np.empty_like(p.offset)
    slope, level = np.empty_like(p.cost), np.zeros(n_bins, np.float32)
    scratch = np.empty((2, n_bins), np.float32)
    objective, bound, gap_at_restart, age, bold = np.inf, 0.0, np.inf, 0, True

    for iteration in range(1, max_iterations + 1):
        _backward(p, dual, work, slope)
        for arc in range(n_arcs):
            for k in range(n_bins):
                new_flow[arc, k] = flow[arc, k] - bin_step[k] * slope[arc, k]
        _project(new_flow, level, scratch)
        for c in range(b - a):
            moved = current[a + c] - choice_step[c] * work[3 * n_bins + c]
            stepped[a + c] = min(max(moved, np.float32(p.least)), _ONE)
        for i in range(b):
            reflected[i] = stepped[i] + stepped[i] - current[i]
        _forward(p, far_flow, reflected[a:b], work, residual)
        far_dual = reflected[b:]
        for i in range(len(dual)):
            new_dual[i] = min(max(dual[i] + dual_step[i] * residual[i], -_ONE), _ONE)
            far_dual[i] = new_dual[i] + new_dual[i] - dual[i]
        age += 1
        _pull(current, reflected, anchor, 1 / (age + 1))

        if iteration % _CHECK_EVERY == 0 or iteration in (1, max_iterations):
            _forward(p, new_flow, stepped[a:b], work, residual)
            upper, lower = _value(p, new_flow, residual), _bound(p, new_dual, work, slope)
            bound = max(bound, lower)
            if upper < objective:
                objective = upper
                _pull(best, stepped, stepped, 0)
            if objective - bound <= gap * bound + 1e-6:
                break
            if upper - lower < gap_at_restart / 3 or age > 0.6 * iteration:
                if bold and (upper - lower > gap_at_restart or iteration > 1000):
                    bin_step, choice_step, dual_step = _steps(p, False)
                    bold = False
                gap_at_restart, age = upper - lower, 0
                _pull(current, stepped, stepped, 0)
                _pull(anchor, stepped, stepped, 0)
    return best[:a].copy().reshape(p.cost.shape), best[a:b].copy(), bound
