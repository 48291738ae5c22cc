"""A mangled image file is read right or refused by name, as far as its format can tell."""

import io

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

import ffcore
from tests.io.image_samples import PHOTO, RGBA, exif, in_p3, p3_profile, saved

TAGGED = {"exif": exif(6), "icc_profile": p3_profile()}
YCBCR = Image.fromarray(PHOTO).convert("YCbCr")


def by_tifffile(**options):
    tifffile.imwrite(file := io.BytesIO(), PHOTO, photometric="rgb", **options)
    return file.getvalue()


def heic():
    pillow_heif.from_pillow(Image.fromarray(PHOTO)).save(file := io.BytesIO(), tile_size=64)
    return file.getvalue()


FILES = {
    "JPEG": lambda: saved(in_p3(), "JPEG", **TAGGED),
    "progressive JPEG": lambda: saved(PHOTO, "JPEG", progressive=True),
    "PNG": lambda: saved(in_p3(), "PNG", **TAGGED),
    "WebP": lambda: saved(in_p3(), "WEBP", **TAGGED),
    "lossless WebP": lambda: saved(RGBA, "WEBP", lossless=True),
    "AVIF": lambda: saved(in_p3(), "AVIF", **TAGGED),
    "HEIC": heic,
    "GIF": lambda: saved(PHOTO, "GIF"),
    "BMP": lambda: saved(PHOTO, "BMP"),
    "TIFF": by_tifffile,
    "TIFF in tiles": lambda: by_tifffile(tile=(32, 32), compression="zlib"),
    "TIFF of JPEG": lambda: by_tifffile(compression="jpeg"),
    "TIFF with its tags last": lambda: saved(in_p3(), "TIFF", compression="tiff_lzw", **TAGGED),
    "TIFF of YCbCr": lambda: saved(YCBCR, "TIFF", compression="tiff_adobe_deflate"),
}


@pytest.fixture
def read(tmp_path):
    def image_or_none(content):
        (tmp_path / "mine.img").write_bytes(content)
        try:
            return ffcore.read_image(tmp_path / "mine.img")
        except ValueError as error:
            assert str(error).partition("mine.img")[2].strip(": ")  # the file, and then a cause
            return None

    return image_or_none


def flipped(content, places, rng):
    for place in places:
        damaged = bytearray(content)
        damaged[place] ^= 1 << rng.integers(8)
        yield damaged


@pytest.mark.parametrize("kind", FILES)
def test_a_file_cut_anywhere(read, kind):
    content, rng = FILES[kind](), np.random.default_rng(0)
    whole, size = read(content), len(content)
    assert whole is not None and read(content[: size // 2]) is None
    for end in [*rng.integers(size, size=60), *range(0, 40, 3), *range(size - 150, size, 3)]:
        image = read(content[:end])
        assert image is None or np.array_equal(image, whole), end


@pytest.mark.parametrize("kind", FILES)
def test_bytes_after_the_end_change_nothing(read, kind):
    content = FILES[kind]()
    assert np.array_equal(read(content + bytes(100)), read(content))


@pytest.mark.parametrize("kind", ["PNG", "TIFF in tiles", "TIFF of YCbCr"])
def test_a_flipped_bit_under_a_checksum(read, kind):
    content, rng = FILES[kind](), np.random.default_rng(0)
    margin = 0 if kind == "PNG" else 600  # a TIFF's tags, at either end, have no checksum
    whole = read(content)
    for damaged in flipped(content, rng.integers(margin, len(content) - margin, 100), rng):
        image = read(damaged)
        assert image is None or np.array_equal(image, whole)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", FILES)
def test_a_flipped_bit_in_a_header_raises_nothing_but_a_refusal(read, kind):
    content, rng = FILES[kind](), np.random.default_rng(0)
    places = [0, *rng.integers(-200, 300, 60)]
    assert any([read(damaged) is None for damaged in flipped(content, places, rng)])  # noqa: C419
