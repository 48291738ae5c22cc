import numpy as np

from ffcore import colour, scenes

PHOTO = scenes.photo("coffee", longest=150)


def test_known_pixels_are_sampled_alike_in_bands(monkeypatch):
    mask = np.random.default_rng(0).random(PHOTO.shape[:2]) < 0.5
    ranks = np.sort(np.random.default_rng(0).choice(mask.sum(), 500, replace=False))
    monkeypatch.setattr(colour.pairs, "_BAND", 100)
    before, after = colour.pairs.known_pixels(PHOTO, ~PHOTO, mask, limit=500)
    assert np.array_equal(before, PHOTO[mask][ranks]) and np.array_equal(after, ~before)
