"""The first page of a TIFF, whose tags can give its samples many meanings."""

import os
from typing import BinaryIO

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ffcore import images
from ffcore.images import profiles
from ffcore.images.levels import to_full_range
from ffcore.images.stored import shown, upright

# How many samples of a pixel give its colour. Any others are "extra".
_N_COLOURS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.ICCLAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}

# The tags that bear on the pixels, and whose values may lie elsewhere in the file and so be lost.
_VITAL_TAGS = {
    tifffile.TIFF.TAGS[name]
    for name in (
        *("BitsPerSample", "SampleFormat", "ExtraSamples", "ColorMap", "InterColorProfile"),
        *("StripOffsets", "StripByteCounts", "TileOffsets", "TileByteCounts", "JPEGTables"),
        *("YCbCrCoefficients", "ReferenceBlackWhite"),
    )
}


def read(file: BinaryIO) -> np.ndarray:
    """Read a TIFF.

    Args:
        file: open, and at its start.

    Returns:
        Its first page, upright and in sRGB.
    """
    file_size = os.fstat(file.fileno()).st_size
    with tifffile.TiffFile(file) as tiff:
        if not tiff.pages:
            raise ValueError("it is cut short, or has no pages")
        page = tiff.pages.first
        images.check_size(page.imagelength, page.imagewidth, "it")
        _check_whole(page, file_size)
        _check_meaning(page)
        orientation = page.tags.valueof("Orientation", 1)
        profile = page.tags.valueof("InterColorProfile")
        if page.photometric == PHOTOMETRIC.YCBCR and not _is_plain_jpeg(page):
            samples = _from_ycbcr(page, file, orientation)
        else:
            planes = page.asarray(squeeze=False)[:, 0]  # (planes, H, W, samples in a plane)
            samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
        colours, opacity = _colours(page, samples), _opacity(page, samples)
    if page.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
        profile = None
    if opacity is not None and opacity.dtype != colours.dtype:  # a palette has a depth of its own
        opacity = images.from_unit(images.to_unit(opacity), colours.dtype)
    return shown(
        colours if opacity is None else np.dstack([colours, opacity]),
        profile,
        orientation,
        inks=page.photometric == PHOTOMETRIC.SEPARATED,
        premultiplied=EXTRASAMPLE.ASSOCALPHA in page.extrasamples,
    )


def _check_whole(page: tifffile.TiffPage, file_size: int) -> None:
    """Refuse a page with missing tags or pixels, which the libraries would pass over."""
    layout, handle = page.parent.tiff, page.parent.filehandle
    handle.seek(page.offset)
    n_tags = np.frombuffer(handle.read(layout.tagnosize), layout.tagnoformat)[0]
    entries = handle.read(int(n_tags) * layout.tagsize)
    codes = np.frombuffer(entries, f"{layout.byteorder}u2")[:: layout.tagsize // 2]
    lost = [code for code in codes.tolist() if code in _VITAL_TAGS and code not in page.tags]
    ends = np.add(page.dataoffsets, page.databytecounts)
    if lost or len(ends) < np.prod(page.chunked) or ends.max() > file_size:
        raise ValueError("it is cut short or damaged")


def _check_meaning(page: tifffile.TiffPage) -> None:
    """Refuse a page whose samples are not the colours of a picture."""
    if "DNGVersion" in page.tags or (page.is_reduced and page.subifds):
        raise ValueError("it is a camera's raw file; export a JPEG, PNG or TIFF")
    if page.photometric not in _N_COLOURS or page.tags.valueof("InkSet", 1) != 1:
        raise ValueError("its samples are not grey, RGB, YCbCr, CMYK, Lab or a palette's indices")
    n_colours = _N_COLOURS[page.photometric]
    if page.samplesperpixel < n_colours or (n_colours == 1 and page.samplesperpixel > 2):
        raise ValueError(f"it has {page.samplesperpixel} channels, and does not say what they are")
    dtype = np.dtype(page.dtype)
    integers = "ui" if page.photometric == PHOTOMETRIC.CIELAB else "ub"
    if not (dtype.kind == "f" or (dtype.kind in integers and dtype.itemsize <= 2)):
        raise ValueError(f"it must hold floats, or unsigned integers of up to 16 bits, not {dtype}")


def _is_plain_jpeg(page: tifffile.TiffPage) -> bool:
    """Whether the JPEG decoder itself turns the page's YCbCr into RGB."""
    interleaved = page.planarconfig == tifffile.PLANARCONFIG.CONTIG
    return page.compression == COMPRESSION.JPEG and interleaved and page.samplesperpixel == 3


def _from_ycbcr(page: tifffile.TiffPage, file: BinaryIO, orientation: int) -> np.ndarray:
    """RGB by libtiff, which knows of subsampling and of each file's own matrix and range."""
    if page.bitspersample != 8 or page.samplesperpixel != 3:
        raise ValueError("YCbCr must have three channels of 8 bits")
    file.seek(0)
    content = file.read()
    if page.compression not in (COMPRESSION.JPEG, COMPRESSION.OJPEG) and page.fillorder == 1:
        # libtiff would leave a damaged strip blank, and say nothing.
        decompress = tifffile.TIFF.DECOMPRESSORS[page.compression]
        for start, count in zip(page.dataoffsets, page.databytecounts, strict=True):
            decompress(content[start : start + count])
    rgb = imagecodecs.tiff_decode(content, asrgb=True)[..., :3]
    # It mirrors as orientations 1 to 4 ask, and takes 5 to 8 for those. Undo that.
    return upright(rgb, orientation - 4 if orientation > 4 else orientation)


def _in_full_range(page: tifffile.TiffPage, samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        return samples.astype(np.promote_types(samples.dtype, np.float32), copy=False)
    if samples.dtype.kind == "i":  # some writers call all of Lab signed, since a and b are
        samples = samples.astype(f"u{samples.itemsize}")
    return to_full_range(samples, page.bitspersample)


def _colours(page: tifffile.TiffPage, samples: np.ndarray) -> np.ndarray:
    """`(H, W, 1, 3 or 4)`: grey, RGB or CMYK."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        return _palette(page)[samples[..., 0].astype(np.uint16)]
    colours = _in_full_range(page, samples[..., : _N_COLOURS[page.photometric]])
    white = images.white_level(colours.dtype)
    if page.photometric == PHOTOMETRIC.ICCLAB:  # a and b are offset by half, and not signed
        half = (white + 1) // 2
        signed = colours ^ np.array([0, half, half], colours.dtype)
        return profiles.lab_to_srgb(signed, 255 * 256 ** (colours.itemsize - 1))
    if page.photometric == PHOTOMETRIC.CIELAB:
        return profiles.lab_to_srgb(colours, 100 if colours.dtype.kind == "f" else white)
    images.check_values(colours, "it")
    return white - colours if page.photometric == PHOTOMETRIC.MINISWHITE else colours


def _palette(page: tifffile.TiffPage) -> np.ndarray:
    """`(N, 3)`, or `(N, 1)` if all is grey. Writers put 8 bits in either byte, or in both."""
    if page.colormap is None:
        raise ValueError("its palette is missing")
    table = page.colormap.T
    if (table == table[:, :1]).all():
        table = table[:, :1]
    high, low = np.divmod(table, 256)
    if not high.any():
        return low.astype(np.uint8)
    return high.astype(np.uint8) if not low.any() or (low == high).all() else table


def _opacity(page: tifffile.TiffPage, samples: np.ndarray) -> np.ndarray | None:
    """The first extra sample that is alpha. OpenCV writes RGBA with no word on the fourth."""
    n_colours = _N_COLOURS[page.photometric]
    kinds = page.extrasamples or [EXTRASAMPLE.UNASSALPHA]
    for channel, kind in zip(range(n_colours, samples.shape[2]), kinds, strict=False):
        if kind != EXTRASAMPLE.UNSPECIFIED:
            return _in_full_range(page, samples[..., channel])
    return None
