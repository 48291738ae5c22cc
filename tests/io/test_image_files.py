"""Image files as people save them give the same array as a clean one."""

import cv2
import numpy as np
import pytest
import pyvips
from PIL import Image, ImageOps

import ffcore
from ffcore import scenes
from ffcore.colour import rms_error

PHOTO = scenes.photo("chelsea", longest=101)


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape_", [(5, 7), (1, 7), (5, 1, 3), (5, 7, 3), (5, 7, 4)])
def test_lossless_files_keep_every_bit(tmp_path, suffix, dtype, shape_):
    image = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape_, dtype=dtype)
    ffcore.write_image(path := tmp_path / f"猫 [1]{suffix}", image)
    read = ffcore.read_image(path)
    assert read.dtype == dtype and np.array_equal(read, image)


def test_sixteen_bits_written_by_another_library(tmp_path):
    deep = PHOTO.astype(np.uint16) * 256 + 7
    cv2.imwrite(str(tmp_path / "deep.png"), deep[..., ::-1])
    assert np.array_equal(ffcore.read_image(tmp_path / "deep.png"), deep)


@pytest.mark.parametrize(
    ("mode", "format_"), [("P", "PNG"), ("LA", "PNG"), ("1", "PNG"), ("RGB", "WEBP"), ("P", "GIF")]
)
def test_other_modes_and_a_wrong_extension(tmp_path, mode, format_):
    picture = Image.fromarray(PHOTO).convert(mode)
    picture.save(tmp_path / "wrong.jpg", format_, lossless=True)
    assert rms_error(ffcore.read_image(tmp_path / "wrong.jpg"), picture.convert("RGB")) == 0


@pytest.mark.parametrize("orientation", range(9))
def test_exif_rotation(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PHOTO).save(path := tmp_path / "phone.jpg", exif=exif)
    with Image.open(path) as saved:
        assert rms_error(ffcore.read_image(path), ImageOps.exif_transpose(saved)) < 1


@pytest.mark.parametrize(("profile", "limit"), [("p3", 1), ("cmyk", 8)])
def test_an_embedded_profile_is_applied(tmp_path, profile, limit):
    picture = pyvips.Image.new_from_array(PHOTO, interpretation="srgb")
    picture.icc_transform(profile, input_profile="srgb").write_to_file(str(tmp_path / "wide.tif"))
    assert rms_error(ffcore.read_image(tmp_path / "wide.tif"), PHOTO) < limit


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_truncated_image_is_refused_by_name(tmp_path, suffix):
    ffcore.write_image(path := tmp_path / f"cut{suffix}", PHOTO)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ValueError, match="cut"):
        ffcore.read_image(path)


def test_an_unknown_format_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"out\.xyz"):
        ffcore.write_image(tmp_path / "out.xyz", PHOTO)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_with_no_profile(tmp_path, suffix):
    options = {"quality": 98} if suffix == ".jpg" else {}
    Image.fromarray(PHOTO).convert("CMYK").save(path := tmp_path / f"print{suffix}", **options)
    assert rms_error(ffcore.read_image(path), PHOTO) < 1


def test_sixteen_bit_grey_and_a_palettes_transparency(tmp_path):
    deep = PHOTO[..., 0].astype(np.uint16) * 251
    Image.fromarray(deep).save(tmp_path / "grey.png")
    assert np.array_equal(ffcore.read_image(tmp_path / "grey.png"), deep)
    (palette := Image.fromarray(PHOTO).convert("P")).save(tmp_path / "p.png", transparency=60)
    assert np.array_equal(
        ffcore.read_image(tmp_path / "p.png")[..., 3] == 0, np.array(palette) == 60
    )


def test_a_file_that_changes_is_read_afresh(tmp_path):
    for image in (PHOTO, ~PHOTO):
        ffcore.write_image(tmp_path / "same.png", image)
        assert np.array_equal(ffcore.read_image(tmp_path / "same.png"), image)
