"""Applying flows, and `.cube` files, against OpenColorIO and direct formulas."""

import numpy as np
import PyOpenColorIO as ocio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ffcore import colour, field, images, scenes
from ffcore.colour import ColourFlow

PHOTO = scenes.photo("coffee", longest=101)
WILD = ColourFlow.from_vectors(np.random.default_rng(0).normal(0, 0.2, (7, 7, 7, 3)))


def by_opencolorio(path, image):
    transform = ocio.FileTransform(str(path), interpolation=ocio.INTERP_TETRAHEDRAL)
    result = images.to_unit(image)
    ocio.Config.CreateRaw().getProcessor(transform).getDefaultCPUProcessor().applyRGB(result)
    return result.clip(0, 1)


@pytest.mark.parametrize(
    ("dtype", "levels"), [(np.uint8, 0.51), (np.uint16, 0.01), (np.float32, 0.01)]
)
def test_opencolorio_applies_our_cube_as_we_do(tmp_path, dtype, levels):
    image = images.from_unit(np.random.default_rng(0).uniform(-0.1, 1.1, (700, 601, 3)), dtype)
    WILD.to_cube(tmp_path / "wild.cube", title='a "title"\nLUT_3D_SIZE 2 # é')
    ours = WILD.apply(image)
    assert ours.dtype == dtype
    assert (
        np.abs(images.to_unit(ours) - by_opencolorio(tmp_path / "wild.cube", image)).max()
        < levels / 255
    )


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


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t"),
        lambda text: "# made by hand\n\n" + text.replace("\n", "  # note\n", 4) + "\n\n",
        lambda text: text.replace('"', ""),
    ],
)
def test_cubes_as_people_save_them(tmp_path, edit):
    WILD.to_cube(path := tmp_path / "étalonnage.CUBE")
    path.write_bytes(edit(path.read_text()).encode())
    assert np.allclose(ColourFlow.from_cube(path).vectors, WILD.vectors, atol=1e-6)


def test_a_cube_with_another_domain(tmp_path):
    WILD.to_cube(first := tmp_path / "first.cube")
    first.write_text("DOMAIN_MIN 0.1 -0.5 0\nDOMAIN_MAX 0.9 2 1\n" + first.read_text())
    ColourFlow.from_cube(first).to_cube(second := tmp_path / "second.cube")
    assert np.allclose(
        ColourFlow.from_cube(second).apply(PHOTO / 255), by_opencolorio(first, PHOTO), atol=1e-4
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 0 0\n", "no LUT_3D_SIZE"),
        ("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n", "1-D"),
        ("LUT_3D_SIZE 9999\n", "2 to 256"),
        ("LUT_3D_SIZE 2\n" + "0 0 0\n" * 7, "7 rows"),
        ("LUT_3D_SIZE 2\n" + "0 nan 0\n" * 8, "finite"),
        ("LUT_3D_SIZE 2\n" + "0,5 0,5 0,5\n" * 8, "0,5"),
    ],
)
def test_bad_cubes_are_named(tmp_path, text, message):
    (tmp_path / "bad.cube").write_text(text)
    with pytest.raises(ValueError, match=rf"bad\.cube.*{message}"):
        ColourFlow.from_cube(tmp_path / "bad.cube")
