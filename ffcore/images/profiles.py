"""Colour profiles: made from what files state, and applied by Little CMS."""

import struct
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import imagecodecs
import numpy as np

from ffcore.images.levels import from_unit, to_unit, white_level

# The (x, y) of white, red, green and blue, by their code in ITU-T H.273. Code 2 is "unspecified".
_D65, _C = (0.3127, 0.3290), (0.310, 0.316)
_SRGB = (*_D65, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060)
_SMPTE = (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_PRIMARIES = {
    1: _SRGB,
    2: _SRGB,
    4: (*_C, 0.670, 0.330, 0.210, 0.710, 0.140, 0.080),
    5: (*_D65, 0.640, 0.330, 0.290, 0.600, 0.150, 0.060),
    6: _SMPTE,
    7: _SMPTE,
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
}
# Exponents, by their code in H.273. None is sRGB's curve, which stands in for those of video too.
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0} | dict.fromkeys([1, 2, 6, 7, 13, 14, 15])
_HDR_CURVES = {16: "PQ", 18: "HLG"}

# sRGB's colourants and its curve's type and exponent, in 65536ths, as libvips rounds them.
# Profiles of sRGB differ in the last digit. That moves a few pixels by a level, and so our figures.
_SRGB_CONSTANTS = {
    b"rXYZ": (28576, 14578, 911),
    b"gXYZ": (25238, 46985, 6362),
    b"bXYZ": (9376, 3973, 46788),
    b"rTRC": (3 * 65536, 157289),  # green and blue share it
}

_CHANNELS = {b"GRAY": 1, b"RGB ": 3, b"CMYK": 4}  # by the colour space in a profile's header
_CURVE_POINTS = 4096  # in a tabulated curve: enough that the steps are below 16-bit rounding
_SAME = 1 / 255  # makers' versions of sRGB differ by less; a profile as close as this is sRGB
_THREADS = 4  # beyond this, decoding takes most of the time
_BAND = 2**21  # pixels converted at a time: few enough to share out, enough to repay the set-up


def from_primaries(chromaticities: Sequence[float] | None, gamma: float | None) -> bytes | None:
    """Make an RGB profile.

    Args:
        chromaticities: x and y of white, red, green and blue, or None for those of sRGB.
        gamma: the exponent that takes stored values to light, or None for sRGB's curve.

    Returns:
        An ICC profile, or None for sRGB.
    """
    points = chromaticities or _SRGB
    if gamma is None and np.allclose(points, _SRGB, atol=0.001):
        return None
    stored = np.linspace(0, 1, _CURVE_POINTS, dtype=np.float32)
    light = np.where(stored <= 0.04045, stored / 12.92, ((stored + 0.055) / 1.055) ** 2.4)
    xyy = np.column_stack([np.reshape(points[2:], (3, 2)), np.ones(3)])
    curve = light if gamma is None else None
    return imagecodecs.cms_profile(
        "rgb", whitepoint=points[:2], primaries=list(xyy.flat), transferfunction=curve, gamma=gamma
    )


def from_codes(primaries: int, transfer: int) -> bytes | None:
    """Make the profile that a PNG's cICP chunk, or the nclx box of HEIC and AVIF, stands for.

    Args:
        primaries: the colour primaries, as a code of ITU-T H.273.
        transfer: the transfer characteristics, likewise.

    Returns:
        An ICC profile, or None for sRGB.
    """
    if transfer in _HDR_CURVES:
        raise ValueError(f"it is HDR ({_HDR_CURVES[transfer]}); export an SDR version")
    if primaries not in _PRIMARIES or transfer not in _GAMMAS:
        raise ValueError(f"its colour space (primaries {primaries}, curve {transfer}) is unknown")
    return from_primaries(_PRIMARIES[primaries], _GAMMAS[transfer])


def stated_in(info: dict) -> bytes | None:
    """The profile that an image's metadata holds or implies.

    Args:
        info: the metadata, under the names that Pillow and pi-heif give it.

    Returns:
        An ICC profile, or None for sRGB.
    """
    if info.get("icc_profile"):
        return info["icc_profile"]
    if "nclx_profile" in info:
        codes = info["nclx_profile"]
        return from_codes(codes["color_primaries"], codes["transfer_characteristics"])
    if "srgb" in info or not (info.get("gamma") or info.get("chromaticity")):
        return None
    exponent = 1 / (info.get("gamma") or 1 / 2.2)
    means_srgb = abs(exponent - 2.2) < 0.05  # PNG writers say 2.2, variously rounded, for sRGB
    return from_primaries(info.get("chromaticity"), None if means_srgb else exponent)


def to_srgb(colours: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Convert grey, RGB or CMYK to sRGB. Deep or grey values that are in sRGB keep every bit.

    Args:
        colours: `(H, W, 1, 3 or 4)`, as uint8, uint16 or floats in 0..1.
        profile: their ICC profile. None means sRGB, or ideal inks.

    Returns:
        `(H, W, 1)` for grey, or else `(H, W, 3)`, of the same type.
    """
    channels = colours.shape[2]
    if profile and profile[16:20] not in _CHANNELS:
        raise ValueError("its colour profile is damaged, or is not for grey, RGB or CMYK")
    # A profile for inks on a picture without them, or the reverse, is left from a conversion.
    if not profile or (profile[16:20] == b"CMYK") != (channels == 4):
        return _from_ideal_inks(colours) if channels == 4 else colours
    fine = channels == 1 or colours.dtype != np.uint8
    if fine and channels != 4 and _is_srgb(profile):
        return colours
    if channels == 1 or profile[16:20] == b"GRAY":
        return _through_curve(colours, profile)
    return _transform(colours, profile)


def lab_to_srgb(lab: np.ndarray, white: int) -> np.ndarray:
    """Convert CIELAB, as TIFF and Pillow store it, to sRGB.

    Args:
        lab: `(H, W, 3)`. As floats, these are L, a and b themselves. As unsigned integers, L fills
            its type, and a and b are two's complement fractions of 128.
        white: the value of L that stands for white.

    Returns:
        `(H, W, 3)`, of the same type.
    """
    result = np.empty(lab.shape, lab.dtype)
    profile = imagecodecs.cms_profile("lab4")
    for rows in _bands(lab):
        values = lab[rows].astype(np.float32)
        values[..., 0] *= 100 / white
        if lab.dtype.kind == "u":
            values[..., 1:] = lab[rows, :, 1:].astype(f"i{lab.itemsize}") / ((white + 1) / 256)
        result[rows] = from_unit(_little_cms(values, profile, "lab"), lab.dtype)
    return result


def _bands(image: np.ndarray) -> list[slice]:
    rows = max(1, _BAND // image.shape[1])
    return [slice(top, top + rows) for top in range(0, len(image), rows)]


@cache
def _srgb() -> bytes:
    """Little CMS's sRGB profile, with each constant rounded as in `_SRGB_CONSTANTS`."""
    profile = bytearray(imagecodecs.cms_profile("srgb"))
    for tag, values in _SRGB_CONSTANTS.items():
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(f">{len(values)}i", profile, start + 8, *values)
    return bytes(profile)


def _little_cms(values: np.ndarray, profile: bytes, space: str) -> np.ndarray:
    """Convert `(H, W, channels)` to sRGB, clipping the colours that it lacks."""
    height, width = values.shape[:2]
    deep = values.dtype != np.uint8  # the library's short cuts are exact enough only for 8 bits
    try:
        converted = imagecodecs.cms_transform(
            values[..., 0] if space == "gray" else values,
            profile,
            _srgb(),
            colorspace=space,
            planar=False,
            outcolorspace="rgb",
            intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
            flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE if deep else 0,
        )
    except imagecodecs.CmsError as error:
        raise ValueError("its colour profile is damaged") from error
    return converted.reshape(height, width, 3)


def _transform(colours: np.ndarray, profile: bytes) -> np.ndarray:
    space = profile[16:20].decode().strip().lower()
    result = np.empty((*colours.shape[:2], 3), colours.dtype)

    def convert(rows: slice) -> None:
        band = colours[rows]
        if band.dtype.kind == "f":
            full = 100 if space == "cmyk" else 1  # Little CMS takes float inks in per cent
            converted = _little_cms(band.astype(np.float32) * full, profile, space).clip(0, 1)
        else:
            converted = _little_cms(band, profile, space)
        result[rows] = converted

    with ThreadPoolExecutor(_THREADS) as pool:  # `compute` would import numba, which is slow
        list(pool.map(convert, _bands(colours)))
    return result


def _is_srgb(profile: bytes) -> bool:
    """Whether a grey or RGB profile leaves a grid of colours where they are."""
    channels = _CHANNELS[profile[16:20]]
    steps = np.array([0, 8, 24, 64, 128, 192, 255], np.uint8)  # curves differ most in the dark
    grid = np.stack(np.meshgrid(*[steps] * channels), axis=-1).reshape(1, -1, channels)
    moved = _transform(grid, profile)
    return bool(np.abs(moved.astype(int) - grid).max() / 255 <= _SAME)


def _through_curve(values: np.ndarray, profile: bytes) -> np.ndarray:
    """Give each value what the profile gives the grey of that level."""
    levels = np.linspace(0, 1, 256 if values.dtype == np.uint8 else 65536, dtype=np.float32)
    greys = np.repeat(levels[None, :, None], _CHANNELS[profile[16:20]], axis=2)
    curve = _transform(greys, profile)[0, :, 1]
    if values.dtype.kind == "f":
        return np.interp(values, levels, curve).astype(values.dtype)
    return from_unit(curve, values.dtype)[values]


def _from_ideal_inks(inks: np.ndarray) -> np.ndarray:
    """Each ink takes away its own share of the light, as in browsers and Pillow."""
    result = np.empty((*inks.shape[:2], 3), inks.dtype)
    for rows in _bands(inks):
        passed = to_unit(white_level(inks.dtype) - inks[rows], float)
        result[rows] = from_unit(passed[..., :3] * passed[..., 3:], inks.dtype)
    return result
