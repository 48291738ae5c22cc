"""Inside the stated limits, every public call runs in bounded memory, whatever the image's shape.

Each call has a budget: fixed megabytes, and bytes for each pixel, which include its result.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")

SLACK = 300  # megabytes, for compiling and for loading libraries at first use
COLOUR = {
    "colour.match(a, b, mask=everywhere).apply(a)": (0, 4),
    "colour.fit_baseline(a, b, 'linear').apply(a)": (0, 4),
    "colour.estimate_flow(a, b, sigma=0.02)": (200, 0),
    "colour.rms_error(a, b, everywhere)": (0, 13),
    "colour.scene_distance(a, b)": (0, 0),
    "colour.find_shadows(a, b)": (0, 6),
    "colour.learn_eigenflows([a, b], n_pairs=4)": (0, 0),
}
LOCAL = {
    "colour.match_locally(a, b).image": (500, 7),
    "colour.match_locally(a, b, layout='quadratic').image": (100, 7),
    "colour.patchwise_linear(a, b, patch=200)": (0, 5),
}
FLOWS = {
    "motion.optical_flow(a, b)": (500, 9),
    "motion.optical_flow(a, b, method='template')": (300, 9),
    "motion.correspondences(a, b)": (600, 12),
    "motion.match_blocks(a, b)": (0, 3),
}
FIELDS = {
    "motion.warp(a, drift)": (0, 4),
    "motion.dense_modes(motion.default_modes(), (H, W // 4 + 1))": (0, 15),
}
FRAMES = {
    "motion.split_layers(a, b, n_layers=2)": (100, 24),
    "motion.learn_modes([a, b, a])": (0, 0),
}
SHAPE = {
    "shape.find_edges(a)": (0, 5),
    "shape.trace(lines)": (0, 10),
    "shape.Detector(drawing).detect(a)": (0, 0),
    "shape.Detector(drawing, segments=True).detect(a, lines)": (0, 18),
    "people().align(a, (W / 2, H / 2), 20)": (0, 0),
}
BOXED = {
    "shape.align(drawing, lines, (0, 0, W, H))": (0, 14),
    "shape.Detector(drawing).fit([a, b], [[(W // 4, 0, W // 2, H)], []])": (0, 0),
}


def assert_within_budgets(height, width, budgets):
    command = [sys.executable, "-m", "tests.capped", str(height), str(width), *budgets]
    said = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True, timeout=900)
    print(said)
    for line, (fixed, per_pixel) in zip(said.splitlines(), budgets.values(), strict=True):
        call, megabytes, _, refusal = json.loads(line)
        assert refusal is None, call
        assert megabytes < SLACK + fixed + per_pixel * height * width / 1e6, call


def test_calls_that_once_took_gigabytes():
    budgets = {
        "motion.optical_flow(a, b)": (500, 9),
        "colour.match_locally(a[:100, :100], b[:100, :100], patch=1, n_modes=32).image": (400, 0),
        "motion.match_blocks(a[:400, :32], b[:400, :32], block=2, radius=500)": (200, 0),
        "speech.spectrogram(noise(20 * 96_000), 96_000)": (100, 0),
        "FeatureFlow.estimate(a[0, :9, :1], b[0, :9, :1], axes=[range(10**6)], sigma=9)": (0, 0),
    }
    assert_within_budgets(2000, 3000, budgets)


@pytest.mark.release
def test_a_photo_of_100_megapixels():
    smooth = {call: budget for call, budget in LOCAL.items() if "quadratic" not in call}
    budgets = COLOUR | smooth | FLOWS | FIELDS | FRAMES | SHAPE | BOXED
    assert_within_budgets(8660, 11_540, budgets)


@pytest.mark.release
@pytest.mark.parametrize("size", [(1, 131_072), (131_072, 1), (40, 40_000), (40_000, 40)])
def test_thin_images(size):
    flows = FLOWS if min(size) >= 32 else {}
    assert_within_budgets(*size, COLOUR | LOCAL | FIELDS | SHAPE | flows)


@pytest.mark.release
def test_settings_at_their_limits():
    cube = "[np.linspace(0, 1, 256)] * 3"
    budgets = {
        "colour.match_locally(a, b, n_modes=64).image": (500, 0),
        "colour.match_locally(a, b, n_modes=64, layout='quadratic').image": (100, 0),
        "colour.match_locally(a, b, n_modes=64, layout='patches', patch=4).image": (300, 0),
        "colour.match_locally(a, b, patch=2).image": (600, 0),
        "colour.fit_baseline(a, b, 'polynomial', degree=9)": (800, 0),
        "colour.estimate_flow(a[:9, :9], b[:9, :9], sigma=0.1, size=256).apply(a)": (1600, 0),
        f"FeatureFlow.estimate(noise((9, 3)), noise((9, 3)), axes={cube}, sigma=0.001)": (1400, 0),
        "FeatureFlow.estimate([[0] * 12], [[1] * 12], axes=[range(4)] * 12, sigma=1)": (4000, 0),
        "FlowBasis.learn((noise((16, 16, 16, 3)) for _ in range(2000)), n_modes=64)": (300, 0),
        "speech.spectrogram(noise(60 * 384_000), 384_000)": (600, 0),
        "speech.time_warp(noise((5000, 8)), noise((5000, 8)))": (400, 0),
    }
    assert_within_budgets(1000, 1000, budgets)
