import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ffcore import FeatureFlow, colour, scenes
from ffcore.flows import field, sums


def direct(source, target, nodes, sigma):
    """Equation 3 as printed, with the largest weight divided out."""
    rows = []
    for node in nodes.reshape(-1, nodes.shape[-1]):
        squared = ((source - node) ** 2).sum(axis=1)
        weights = np.exp(-(squared - squared.min()) / (2 * sigma**2))
        rows.append(weights @ (target - source) / weights.sum())
    return np.reshape(rows, nodes.shape)


@pytest.mark.parametrize("sigma", [0.004, 0.01, 0.02, 0.03, 0.06, 0.5, 5])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_colour_flow_is_the_direct_sum_at_every_node(sigma, dtype):
    dark = scenes.photo("chelsea", longest=48) // 2  # most of the cube is far from any pixel
    source, target = dark / 255, scenes.relight(dark, stops=1, contrast=1.4) / 255
    white = 1 if dtype == np.float32 else np.iinfo(dtype).max
    pair = [(image * white + (white > 1) / 2).astype(dtype) for image in (source, target)]
    flow = colour.estimate_flow(*pair, sigma=sigma)
    expected = direct(source.reshape(-1, 3), target.reshape(-1, 3), flow.nodes, sigma)
    assert np.abs(flow.vectors - expected).max() * 255 < 0.005


@given(
    sizes=st.lists(st.integers(1, 4), min_size=1, max_size=5),
    count=st.integers(1, 300),
    log_sigma=st.floats(-3, 1),
    repeated=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_dimension_and_uneven_axes(sizes, count, log_sigma, repeated, seed):
    rng = np.random.default_rng(seed)
    source, target = rng.random((2, count, len(sizes)))
    source = source.round(1) if repeated else source
    axes = [np.sort(rng.uniform(-1, 2, size)) for size in sizes]
    flow = FeatureFlow.estimate(source, target, axes=axes, sigma=10**log_sigma)
    assert np.allclose(flow.vectors, direct(source, target, flow.nodes, 10**log_sigma), atol=1e-7)


def test_chunks_add_up(monkeypatch):
    source, target = np.random.default_rng(0).random((2, 100, 2))
    monkeypatch.setattr(sums, "_WORTH_SPLITTING", 7)
    flow = FeatureFlow.estimate(source, target, axes=[[0, 0.5, 1]] * 2, sigma=0.1)
    assert np.allclose(flow.vectors, direct(source, target, flow.nodes, 0.1))


def test_calling_a_flow_moves_features():
    axes = np.array([0.0, 1, 3]), np.array([0.0, 2])
    flow = FeatureFlow(axes, field.grid_nodes(axes) @ [[1, 2], [3, 4]])
    assert np.allclose(flow([[2, 0.5]]), [[2 + 3.5, 0.5 + 6]])
    assert np.allclose(flow.at([9, 9]), flow.vectors[-1, -1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": [[np.nan]]}, "NaN"),
        ({"source": [[0, 0]]}, r"\(N, 1\)"),
        ({"target": [[0], [1]]}, "but target"),
        ({"sigma": 0}, "positive"),
        ({"axes": [[1, 0]]}, "increasing"),
        ({"axes": [np.arange(1000)] * 3}, "limit"),
        ({"axes": [[0]] * 13}, "1 to 12 axes"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"source": [[0]], "target": [[1]], "axes": [[0, 1]], "sigma": 1}
    with pytest.raises(ValueError, match=message):
        FeatureFlow.estimate(**good | change)
