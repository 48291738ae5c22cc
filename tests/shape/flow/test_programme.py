"""The programme says what the slides say, and both solvers solve it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ffcore import scenes, shape
from ffcore.shape.flow import solver
from ffcore.shape.flow.highs import solve_exactly
from ffcore.shape.flow.steps import Pace
from ffcore.shape.flow.terms import OUTLIER_ARCS

RABBIT = scenes.rabbit()
MODEL = shape.Model.from_drawing(RABBIT)
ANCHORS, ALPHA, BETA_MINUS_ALPHA = MODEL.anchors
CLUTTER = shape.find_edges(scenes.photo("astronaut", longest=300))


def flow_in_clutter(seed, *, segments=False, **changes):
    hidden = scenes.hide(RABBIT, CLUTTER, turn=10, seed=seed)
    edges = hidden.image
    contours = (
        shape.segment_borders(shape.find_segments(edges), edges) if segments else shape.trace(edges)
    )
    start = shape.into_box(MODEL, shape.affine_pose(MODEL), hidden.box)
    return shape.solve_flow(MODEL, start, contours, shape.Settings(**changes))


@settings(max_examples=12)
@given(
    seed=st.integers(0, 99),
    segments=st.booleans(),
    select=st.booleans(),
    position=st.sampled_from([0, 0.1, 0.3]),
    orientation=st.sampled_from([0, 0.7]),
)
def test_the_fast_solver_brackets_highs(seed, **options):
    flow = flow_in_clutter(seed, **options)
    fast, exact = flow.solution, solve_exactly(flow.programme)
    assert exact.objective == pytest.approx(exact.bound, rel=1e-4)  # our formula, at HiGHS's point
    assert fast.bound - 1e-5 <= exact.objective <= fast.objective + 1e-5
    assert fast.objective <= 1.0101 * exact.objective
    assert fast.flow.min() >= 0 and np.allclose(fast.flow.sum(axis=0), 1, atol=1e-3)
    assert (flow.programme.least <= fast.selected).all() and (fast.selected <= 1).all()


def test_steps_that_are_too_bold_are_given_up(monkeypatch):
    monkeypatch.setattr(solver, "BOLD", Pace(primal=30.0, affine=10.0, crowding=0.1))
    flow = flow_in_clutter(0)
    assert flow.solution.objective <= 1.0101 * solve_exactly(flow.programme).objective


def test_the_residuals_are_the_slides_constraints():
    flow, s, n = flow_in_clutter(0), shape.Settings(), len(MODEL.bins)
    end, turn = flow.end / flow.unit, flow.expected[:, 2]
    position = end - np.einsum("ki,kid->kd", ALPHA, end[ANCHORS])
    before, after = (
        np.einsum("ki,kid->kd", BETA_MINUS_ALPHA, points[ANCHORS])
        for points in (flow.start.points / flow.unit, end)
    )
    normals = flow.start.tangents @ [[0, 1], [-1, 0]]
    orientation = (normals * after).sum(axis=1) / np.linalg.norm(before, axis=1) - turn
    assert np.allclose(flow.solution.residual[: 2 * n], s.position * position.T.ravel(), atol=1e-4)
    assert np.allclose(
        flow.solution.residual[2 * n : 3 * n], s.orientation * orientation, atol=1e-4
    )


def test_the_mass_rows_add_up_to_arrivals_less_selection():
    flow, s = flow_in_clutter(1), shape.Settings()
    arrived = flow.solution.flow[OUTLIER_ARCS:].sum(axis=0) @ flow.start.lengths
    selected = flow.selection() @ flow.contours.lengths
    expected = s.mass * (arrived - selected) / flow.start.lengths.mean()
    assert selected > 0.5 * arrived
    assert flow.solution.residual[3 * len(MODEL.bins) :].sum() == pytest.approx(expected, abs=1e-3)


@given(st.lists(st.floats(-2, 2), min_size=6, max_size=6))
def test_anchors_predict_any_affine_map(numbers):
    matrix, shift = np.reshape(numbers[:4], (2, 2)), numbers[4:]
    moved = MODEL.bins.points @ matrix + shift
    assert np.allclose(np.einsum("ki,kid->kd", ALPHA, moved[ANCHORS]), moved)
    tangents = np.einsum("ki,kid->kd", BETA_MINUS_ALPHA, moved[ANCHORS])
    assert np.allclose(tangents, MODEL.bins.tangents @ matrix)


@pytest.mark.parametrize("flip", [1, -1])
def test_the_border_between_two_chosen_segments_cancels(flip):
    hidden = scenes.hide(RABBIT[:, ::flip], np.zeros((300, 300)), size=0.7)
    labels = hidden.mask * (1 + np.arange(300) // 50)  # the rabbit, cut in upright strips
    borders = shape.segment_borders(labels, np.ones((300, 300), np.float32))
    start = shape.into_box(MODEL, shape.affine_pose(MODEL).then(np.diag([flip, 1])), hidden.box)
    flow = shape.solve_flow(MODEL, start, borders, shape.Settings(), exact=True)
    inner = borders.sides[borders.pieces].min(axis=1) > 0
    assert inner.mean() > 0.2
    assert flow.selection()[~inner].mean() > 0.8 and flow.selection()[inner].mean() < 0.15
