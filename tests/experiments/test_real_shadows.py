import numpy as np
import pytest

from ffcore import colour, scenes
from ffcore.datasets import Pair
from ffcore.experiments import real_shadows

LIT = scenes.photo("chelsea", longest=120) // 2 + 100
SHADOW = np.indices(LIT.shape[:2])[1] < 40
PAIR = Pair("cat", np.where(SHADOW[..., None], LIT // 2, LIT), LIT)
TRUTH = real_shadows.Mask(SHADOW, np.ones_like(SHADOW))


@pytest.mark.parametrize("rule", real_shadows.RULES)
def test_each_rule_recovers_a_known_shadow(rule):
    assert real_shadows.overlap(real_shadows.derive_mask(PAIR, rule).shadow, TRUTH) > 0.97


def test_sure_pixels_leave_out_the_middle_of_a_penumbra():
    depth = ((np.arange(120) - 50) / 20).clip(0, 1)[:, None]
    mask = real_shadows.derive_mask(Pair("cat", LIT * 0.5**depth, LIT), "sure pixels")
    assert not mask.scored[:, 57:64].any()
    assert mask.scored[:, :53].all() and mask.shadow[:, 68:].all()


def test_overlap_counts_only_scored_pixels():
    found, shadow, scored = np.array([[1, 1, 0, 0, 1], [0, 1, 1, 0, 0], [1, 1, 1, 1, 0]], bool)
    assert real_shadows.overlap(found, real_shadows.Mask(shadow, scored)) == 1 / 3


def test_tuning_learns_to_take_out_a_change_of_exposure():
    pairs = [PAIR._replace(source=PAIR.source * gain) for gain in (0.4, 1.1)]
    rival = real_shadows.tune_log_ratio(pairs, [TRUTH] * 2)
    assert real_shadows.overlap(rival.find(PAIR.source * 0.7, LIT), TRUTH) > 0.97


def test_a_retake_changes_the_light_and_leaves_the_shadow():
    retaken = real_shadows.retake(PAIR, seed=0)
    assert colour.rms_error(retaken.source, PAIR.source) > 10
    assert real_shadows.overlap(colour.find_shadows(retaken.source, LIT), TRUTH) > 0.95


@pytest.mark.parametrize(
    ("model", "change"),
    [
        ("gains", lambda x: x * [0.5, 0.7, 1.1]),
        ("matrix", lambda x: x[..., ::-1]),
        ("curves", lambda x: 0.1 + x**2),
    ],
)
def test_each_plain_basis_fits_its_own_kind_of_change(model, change):
    source, basis = LIT / 255, real_shadows.plain_basis(model, 10)
    found = colour.match_locally(source, change(source), basis=basis, n_modes=len(basis))
    assert colour.rms_error(found.image, change(source)) < 0.3


def test_detail_is_the_height_of_fine_stripes():
    stripes = np.full((60, 60, 3), 100, np.uint8)
    stripes[::2] += 20
    assert real_shadows.detail(stripes) == pytest.approx(10, abs=0.2)
