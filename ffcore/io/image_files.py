"""Image files, in and out."""

import io
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ffcore import images
from ffcore.io.image_readers import reader_for
from ffcore.io.paths import PathLike, atomic, existing

_QUALITY = 95  # of 100, for JPEG and WebP: the loss is then hard to see
_AVIF_QUALITY = 90  # on AVIF's own scale, this errs about as little as JPEG at 95
_AVIF_SPEED = 8  # of 10; the default of 6 takes several times as long, for much the same file


def read_image(path: PathLike) -> np.ndarray:
    """Read an image upright and in sRGB, keeping its depth and its alpha.

    Args:
        path: a JPEG, PNG, TIFF, WebP, AVIF, HEIC, GIF or BMP file, whatever its extension.

    Returns:
        `(H, W)`, `(H, W, 3)` or `(H, W, 4)`: uint8 for up to 8 bits, uint16 for more, or floats
        for a float TIFF.

    Raises:
        ValueError: naming the file and the cause, if it is damaged, too large or of another kind.
    """
    with existing(path).open("rb") as file:
        try:
            image = reader_for(file)(file)
        except MemoryError:
            raise
        except struct.error as error:
            raise ValueError(f"cannot read {path}: it is cut short or damaged") from error
        except Exception as error:  # on a damaged file, decoders raise errors of every class
            raise ValueError(f"cannot read {path}: {str(error).strip()}") from error
    return images.as_image(image, str(path))


def _jpeg(image: np.ndarray) -> bytes | bytearray:
    return imagecodecs.jpeg8_encode(image, _QUALITY, subsampling="444")


def _png(image: np.ndarray) -> bytes | bytearray:
    # On photos, run lengths of the differences between rows are both quick and small.
    options = imagecodecs.PNG
    return imagecodecs.png_encode(image, strategy=options.STRATEGY.RLE, filter=options.FILTER.UP)


def _tiff(image: np.ndarray) -> bytes:
    import tifffile

    file = io.BytesIO()
    photometric = "minisblack" if image.ndim == 2 else "rgb"
    tifffile.imwrite(file, image, photometric=photometric, metadata=None, software=False)
    return file.getvalue()


def _by_pillow(format_: str, image: np.ndarray, **options: object) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, format_, **options)
    return file.getvalue()


def _gif(image: np.ndarray) -> bytes:
    """GIF has at most 256 colours, and a pixel is either opaque or clear."""
    if images.alpha(image) is None:
        return _by_pillow("GIF", image)
    palette = Image.fromarray(images.rgb(image)).quantize(255)
    palette.paste(255, mask=Image.fromarray(image[..., 3] < 128))
    palette.putpalette(bytes(palette.getpalette() or []).ljust(3 * 256, b"\0"))
    file = io.BytesIO()
    palette.save(file, "GIF", transparency=255)
    return file.getvalue()


class _Format(NamedTuple):
    encode: Callable[[np.ndarray], bytes | bytearray]
    longest: int  # the most pixels a side that both it and its readers take
    deep: bool = False  # whether it holds 16 bits
    alpha: bool = True


_avif = partial(_by_pillow, "AVIF", quality=_AVIF_QUALITY, speed=_AVIF_SPEED, subsampling="4:4:4")
_FORMATS = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif"], _Format(_jpeg, 65_500, alpha=False)),
    ".png": _Format(_png, 1_000_000, deep=True),
    **dict.fromkeys([".tif", ".tiff"], _Format(_tiff, images.MAX_PIXELS, deep=True)),
    ".webp": _Format(partial(_by_pillow, "WEBP", quality=_QUALITY), 16_383),
    ".avif": _Format(_avif, 16_384),
    ".gif": _Format(_gif, 65_535),
    ".bmp": _Format(partial(_by_pillow, "BMP"), images.MAX_PIXELS, alpha=False),
}


def write_image(path: PathLike, image: ArrayLike) -> None:
    """Write an image, whole or not at all.

    PNG and TIFF keep 16 bits, and store floats as 16 bits. Other formats take 8. JPEG and BMP have
    no alpha, so there the image is laid on white.

    Args:
        path: its suffix names the format: `.jpg`, `.png`, `.tif`, `.webp`, `.avif`, `.gif`, `.bmp`.
        image: `(H, W)`, `(H, W, 3)` or `(H, W, 4)`, in sRGB.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(f"cannot write {path}: its suffix must be one of {', '.join(_FORMATS)}")
    array, format_ = images.as_image(image), _FORMATS[suffix]
    height, width = array.shape[:2]
    if max(height, width) > format_.longest:
        raise ValueError(
            f"cannot write {path}: the image is {width} x {height}, "
            f"and {suffix} takes at most {format_.longest:,} pixels a side"
        )
    dtype = np.uint16 if format_.deep and array.dtype != np.uint8 else np.uint8
    if not format_.alpha:
        array = images.flatten(array, background=1)
    if array.dtype != dtype:
        array = images.from_unit(images.to_unit(array), dtype)
    with atomic(path) as scratch:
        scratch.write_bytes(format_.encode(np.ascontiguousarray(array)))
