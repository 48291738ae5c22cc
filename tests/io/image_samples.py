"""Pictures and colour spaces that the tests of image files share."""

import io

import imagecodecs
import numpy as np
from PIL import Image

from ffcore import scenes

PHOTO = scenes.photo("chelsea", longest=101)
GREY = PHOTO[..., 1].copy()
OPACITY = np.broadcast_to(np.linspace(0, 255, 101).astype(np.uint8), GREY.shape)
RGBA = np.dstack([PHOTO, OPACITY])

# From linear sRGB to linear Display P3, as in SMPTE EG 432-1.
_TO_P3 = np.array([[0.82246, 0.17754, 0], [0.03319, 0.96681, 0], [0.01708, 0.07240, 0.91052]])
D65 = 0.3127, 0.3290
P3_PRIMARIES = 0.680, 0.320, 0.265, 0.690, 0.150, 0.060


def light(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def encoded(linear):
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


def typed(unit, dtype):
    if np.dtype(dtype).kind == "f":
        return unit.astype(dtype)
    return np.rint(unit * np.iinfo(dtype).max).astype(dtype)


def in_p3(dtype=np.uint8):
    return typed(encoded(light(PHOTO / 255) @ _TO_P3.T), dtype)


def p3_profile():
    xyy = np.column_stack([np.reshape(P3_PRIMARIES, (3, 2)), np.ones(3)]).ravel().tolist()
    curve = typed(light(np.linspace(0, 1, 1024)), np.uint16)
    return imagecodecs.cms_profile("rgb", whitepoint=D65, primaries=xyy, transferfunction=curve)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def saved(image, format_, **options):
    picture = image if isinstance(image, Image.Image) else Image.fromarray(image)
    picture.save(file := io.BytesIO(), format_, **options)
    return file.getvalue()


def error(image, truth):
    """The root mean square difference in levels of 255, of arrays that must have one shape."""
    assert image.shape == truth.shape
    a, b = (x / (np.iinfo(x.dtype).max if x.dtype.kind == "u" else 1) for x in (image, truth))
    return 255 * np.sqrt(np.mean((a.astype(float) - b) ** 2))
