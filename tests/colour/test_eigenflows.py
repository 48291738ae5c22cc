import numpy as np

from ffcore import colour, scenes

SOURCE = scenes.photo("astronaut", longest=160)


def test_the_recipe_regenerates_the_shipped_basis():
    shipped, learned = colour.default_basis(), colour.learn_eigenflows(scenes.PosterVideo(1646))
    assert np.allclose(learned.variances, shipped.variances, rtol=1e-3)
    assert np.einsum("krgbc,krgbc->k", learned.components, shipped.components).min() > 0.999


def test_one_kind_of_change_gives_one_mode():
    frames = ((SOURCE // 2 + offset).astype(np.uint8) for offset in range(0, 100, 5))
    basis = colour.learn_eigenflows(frames, n_pairs=30)
    assert len(basis) == 1 and np.ptp(basis.components) < 1e-9
