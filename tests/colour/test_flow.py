"""Applying flows, against direct formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ffcore import colour, scenes
from ffcore.colour import ColourFlow
from ffcore.flows import field

PHOTO = scenes.photo("coffee", longest=101)
WILD = ColourFlow.from_vectors(np.random.default_rng(0).normal(0, 0.2, (7, 7, 7, 3)))


@given(size=st.integers(2, 20), seed=st.integers(0, 99))
def test_an_affine_flow_is_applied_exactly(size, seed):
    rng = np.random.default_rng(seed)
    matrix, offset, image = rng.normal(0, 0.2, (3, 3)), rng.normal(0, 0.1, 3), rng.random((5, 7, 3))
    flow = ColourFlow.from_vectors(
        field.grid_nodes([np.linspace(0, 1, size)] * 3) @ matrix + offset
    )
    assert np.allclose(flow.apply(image), (image + image @ matrix + offset).clip(0, 1), atol=1e-5)


def test_any_form_of_an_image_gives_the_same_result():
    expected = WILD.apply(PHOTO)
    opacity = np.arange(PHOTO[..., 0].size, dtype=np.uint8).reshape(PHOTO.shape[:2])
    assert np.array_equal(WILD.apply(np.dstack([PHOTO, opacity])), np.dstack([expected, opacity]))
    assert np.array_equal(WILD.apply(PHOTO[::-2, ::3]), expected[::-2, ::3])
    assert np.array_equal(WILD.apply(np.asfortranarray(PHOTO)), expected)
    assert np.array_equal(WILD.apply(Image.fromarray(PHOTO)), expected)
    palette = Image.fromarray(PHOTO).quantize()
    assert np.array_equal(WILD.apply(palette), WILD.apply(palette.convert("RGB")))
    assert np.array_equal(WILD.apply(PHOTO[..., 0]), WILD.apply(PHOTO[..., [0, 0, 0]]))


def test_grey_stays_grey_under_a_neutral_flow():
    grey = PHOTO[..., 1]
    assert colour.rms_error(result := colour.match(grey, grey // 2).apply(grey), grey // 2) < 1
    assert result.shape == grey.shape


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (PHOTO.astype(float), "0..255"),
        (np.full((4, 4, 3), np.nan), "NaN"),
        (PHOTO.transpose(2, 0, 1), "channels-first"),
        (PHOTO.astype(int), "uint8, uint16 or float"),
        (np.broadcast_to(np.uint8(0), (30_000, 30_000)), "pixels"),
    ],
)
def test_bad_images_are_named(image, message):
    with pytest.raises(ValueError, match=message):
        WILD.apply(image)
