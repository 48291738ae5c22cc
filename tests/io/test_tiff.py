"""Whatever a TIFF's tags say of its samples is honoured, or the file is refused by cause."""

import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import ffcore
from tests.io.image_samples import (
    GREY,
    OPACITY,
    PHOTO,
    RGBA,
    error,
    exif,
    in_p3,
    light,
    p3_profile,
    saved,
    typed,
)

TYPES = [np.uint8, np.uint16, np.float16, np.float32, np.float64]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.tif"


@pytest.fixture
def through(path):
    def write_and_read(samples, photometric, **options):
        tifffile.imwrite(path, samples, photometric=photometric, **options)
        return ffcore.read_image(path)

    return write_and_read


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">"}, {"bigtiff": True}, {"tile": (32, 32), "compression": "zlib"}],
)
def test_any_type_and_layout_keeps_every_bit(through, dtype, options):
    image = typed(RGBA / 255 * 0.999, dtype)
    assert np.array_equal(through(image, "rgb", **options), image)
    planes = np.moveaxis(image, 2, 0)
    assert np.array_equal(through(planes, "rgb", planarconfig="separate", **options), image)


@pytest.mark.parametrize("dtype", TYPES)
def test_profiles_on_colour_and_grey(through, dtype):
    assert error(through(in_p3(dtype), "rgb", iccprofile=p3_profile()), PHOTO) < 0.6
    profile = imagecodecs.cms_profile("gray", whitepoint=(0.3457, 0.3585), gamma=1.5)
    stored = typed(light(GREY / 255) ** (1 / 1.5), dtype)
    assert error(through(stored, "minisblack", iccprofile=profile), GREY) < 0.6


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_extra_samples_and_inverted_values(through, dtype):
    rgba, grey = typed(RGBA / 255, dtype), typed(np.dstack([GREY, OPACITY]) / 255, dtype)
    assert error(through(rgba, "rgb", extrasamples=["unspecified"]), PHOTO) < 0.01
    assert error(through(grey, "minisblack", extrasamples=["unspecified"]), GREY) < 0.01
    five = through(rgba[..., [0, 1, 2, 0, 3]], "rgb", extrasamples=["unspecified", "unassalpha"])
    assert error(five, RGBA) < 0.01
    inverted = through(grey, "miniswhite", extrasamples=["unassalpha"])
    assert error(inverted, np.dstack([~GREY, ~GREY, ~GREY, OPACITY])) < 0.01
    multiplied = typed(np.dstack([PHOTO / 255 * OPACITY[..., None], OPACITY]) / 255, dtype)
    assert (
        error(through(multiplied, "rgb", extrasamples=["assocalpha"])[:, 50:], RGBA[:, 50:]) < 0.6
    )
    assert (
        error(through(typed(np.dstack([~PHOTO, 0 * GREY]) / 255, dtype), "separated"), PHOTO) < 0.01
    )


def test_opencvs_unlabelled_fourth_channel_is_alpha(path):
    cv2.imwrite(str(path), RGBA[..., [2, 1, 0, 3]])
    assert np.array_equal(ffcore.read_image(path), RGBA)


@pytest.mark.parametrize("bits", [1, 2, 4, 12])
def test_odd_depths_reach_white(through, bits):
    top = 2**bits - 1
    stored = np.rint(GREY / GREY.max() * top).astype(np.uint8 if bits < 8 else np.uint16)
    image = through(stored > 0 if bits == 1 else stored, "minisblack", bitspersample=bits)
    assert image.dtype == stored.dtype and error(image, stored / top) < 0.01


def test_fax(path):
    path.write_bytes(saved(GREY > 100, "TIFF", compression="group4"))
    assert np.array_equal(ffcore.read_image(path), 255 * (GREY > 100))


@pytest.mark.parametrize("scale", [1, 256, 257])
def test_palettes(through, scale):
    table = np.random.default_rng(0).integers(256, size=(3, 256), dtype=np.uint16)
    assert np.array_equal(through(GREY, "palette", colormap=table * scale), table.T[GREY])


@pytest.mark.parametrize(
    ("photometric", "dtype", "scales", "offset"),
    [
        ("cielab", np.uint8, (2.55, 1, 1), 0),
        ("cielab", np.uint16, (655.35, 256, 256), 0),
        ("cielab", np.int16, (655.35, 256, 256), 0),
        ("icclab", np.uint8, (2.55, 1, 1), 128),
        ("icclab", np.uint16, (652.8, 256, 256), 128),
        ("cielab", np.float32, (1, 1, 1), 0),
    ],
)
def test_lab(through, photometric, dtype, scales, offset):
    """Four colours, and their values under D50 as CSS Color 4 converts them."""
    colours = np.array([[[0, 128, 0], [128, 0, 128], [119, 119, 119], [255, 255, 255]]], np.uint8)
    lab = np.array([[[46.28, -47.55, 48.59], [29.69, 56.11, -36.29], [50.03, 0, 0], [100, 0, 0]]])
    stored = (lab + np.array([0, offset, offset])) * scales
    stored = stored if dtype == np.float32 else np.rint(stored).astype(int)
    assert error(through(stored.astype(dtype), photometric), colours) < (
        2 if dtype == np.uint8 else 0.2
    )


@pytest.mark.parametrize(
    "compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits", "lzma", "zstd", "jpeg"]
)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_ycbcr(path, compression, orientation):
    path.write_bytes(saved(PHOTO, "TIFF", exif=exif(orientation)))
    with Image.open(path) as picture:
        expected = np.array(picture)
    stored = np.array(Image.fromarray(PHOTO).convert("YCbCr"))
    options = {"raw": None, "tiff_lzw": "lzw", "tiff_adobe_deflate": "zlib"}
    tifffile.imwrite(
        path,
        PHOTO if compression == "jpeg" else stored,
        photometric="rgb" if compression == "jpeg" else "ycbcr",
        compression=options.get(compression, compression),
        extratags=[(274, "H", 1, orientation)],
    )
    assert error(ffcore.read_image(path), expected) < (4 if compression == "jpeg" else 1.5)


@pytest.mark.parametrize("deflate", [False, True])
def test_subsampled_ycbcr(path, deflate):
    """Laid out by hand: four lumas, then Cb and Cr, for each 2 x 2."""
    photo = PHOTO.repeat(2, axis=0).repeat(2, axis=1)
    data = np.array(Image.fromarray(PHOTO).convert("YCbCr"))[..., [0, 0, 0, 0, 1, 2]].tobytes()
    data = zlib.compress(data) if deflate else data
    height, width = photo.shape[:2]
    tags = {256: width, 257: height, 258: 8, 259: 8 if deflate else 1, 262: 6, 273: 200, 277: 3}
    tags |= {278: height, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    path.write_bytes(
        (b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries).ljust(200, b"\0") + data
    )
    assert error(ffcore.read_image(path), photo) < 1.5


@pytest.mark.parametrize(
    ("samples", "photometric", "options", "cause"),
    [
        (GREY.astype(np.int16), "minisblack", {}, "int16"),
        (GREY * 1.0, "minisblack", {}, r"span 0\.\.1"),
        (PHOTO, "minisblack", {"planarconfig": "contig"}, "3 channels"),
        (PHOTO, "rgb", {"extratags": [(50706, "B", 4, (1, 4, 0, 0))]}, "raw"),
    ],
)
def test_what_is_no_picture_is_refused_by_cause(through, samples, photometric, options, cause):
    with pytest.raises(ValueError, match=rf"mine\.tif.*{cause}"):
        through(samples, photometric, **options)


def test_too_many_pixels_are_refused_from_the_header(path):
    tifffile.imwrite(path, GREY)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        for name in "ImageWidth", "ImageLength":
            tiff.pages.first.tags[name].overwrite(30_000)
    with pytest.raises(ValueError, match="500,000,000"):
        ffcore.read_image(path)
