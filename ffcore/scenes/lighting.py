"""A photo under changed light, with the change known."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, logit

from ffcore import images

# All set by hand. A pair is the range of a uniform draw.
_GAMMA = 2.2  # from stored values to linear light
_TONE_MARGIN = 1e-4  # keeps black and white finite in the contrast curve
_NOISE = 1 / 255  # standard deviation
_BLOB_GRID = 4, 5  # random heights down and across, whose high ground is the shadow
_LIT_SHARE = 0.5, 0.85  # of the photo
_PENUMBRA = 0.004, 0.015  # its blur, as a share of the photo's width
_SHADE = 0.15, 0.45  # the share of the light that reaches the shadow
_SKY_TINT = np.array([0.85, 1, 1.3])  # of that light
_GRADIENT_STOPS = -1, 1  # along the longer side
_EXPOSURE_STOPS = -0.8, 0.8
_LOG_CONTRAST = -0.3, 0.4


@dataclass(frozen=True, eq=False)
class ShadowScene:
    """Two aligned shots of one scene.

    Attributes:
        shadowed: `(H, W, 3)` uint8, or `(H, W, 4)` if the photo has alpha.
        lit: the same without the shadow.
        mask: bool `(H, W)`, True where the first is more than half in shadow.
    """

    shadowed: np.ndarray
    lit: np.ndarray
    mask: np.ndarray


def relight(
    photo: np.ndarray,
    *,
    stops: float = 0,
    contrast: float = 1,
    light: np.ndarray | float = 1.0,
    seed: int = 0,
) -> np.ndarray:
    """The photo retaken: light scaled, an S-shaped contrast curve, and a level of noise.

    Args:
        photo: grey, RGB or RGBA.
        stops: the change of exposure; +1 doubles the light.
        contrast: the slope of the curve at mid-grey; 1 changes nothing.
        light: a further factor on linear light: one number, `(3,)` or `(H, W, 3)`.
        seed: of the noise.

    Returns:
        uint8 and in colour, with the photo's alpha.
    """
    stored = images.to_unit(images.rgb(photo)).clip(0)
    linear = stored**_GAMMA * 2.0**stops * light
    tone = (linear ** (1 / _GAMMA)).clip(_TONE_MARGIN, 1 - _TONE_MARGIN)
    tone = expit(contrast * logit(tone))
    noise = np.random.default_rng(seed).normal(0, _NOISE, tone.shape)

    result = images.from_unit(images.to_unit(images.colour_copy(photo)))
    result[..., :3] = images.from_unit(tone + noise)
    return result


def cast_shadow(photo: np.ndarray, *, camera_changes: bool = False, seed: int = 0) -> ShadowScene:
    """Cast a soft, bluish shadow of random shape on a photo.

    Args:
        photo: grey, RGB or RGBA.
        camera_changes: also change exposure and contrast, and add a gradient of light.
        seed: of the shadow and the changes.

    Returns:
        The shots with and without it, and where it fell.
    """
    rng = np.random.default_rng(seed)
    height, width = photo.shape[:2]
    blobs = cv2.resize(rng.normal(size=_BLOB_GRID), (width, height), interpolation=cv2.INTER_CUBIC)
    umbra = blobs > np.quantile(blobs, rng.uniform(*_LIT_SHARE))
    cover = cv2.GaussianBlur(umbra.astype(float), (0, 0), rng.uniform(*_PENUMBRA) * width)
    skylight = rng.uniform(*_SHADE) * _SKY_TINT
    light = 1 - cover[..., None] * (1 - skylight)

    stops, contrast = 0.0, 1.0
    if camera_changes:
        y, x = np.indices((height, width)) / max(height, width)
        across, down = rng.uniform(*_GRADIENT_STOPS, 2)
        gradient = across * (x - x.mean()) + down * (y - y.mean())
        light *= 2 ** gradient[..., None]
        stops = rng.uniform(*_EXPOSURE_STOPS)
        contrast = np.exp(rng.uniform(*_LOG_CONTRAST))

    shadowed = relight(photo, stops=stops, contrast=contrast, light=light, seed=seed)
    lit = relight(photo, seed=seed + 1)
    return ShadowScene(shadowed, lit, cover > 0.5)
