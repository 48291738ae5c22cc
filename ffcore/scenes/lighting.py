"""A photo under changed light, with the change known."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, logit

from ffcore import images


@dataclass(frozen=True, eq=False)
class ShadowScene:
    """Two aligned uint8 shots, and where the first is more than half in shadow."""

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

    The result is uint8 and in colour, with the photo's alpha.

    Args:
        stops: the change of exposure.
        contrast: the slope of the curve at mid-grey.
        light: a further factor on linear light, per channel or per pixel.
    """
    linear = images.to_unit(images.rgb(photo)).clip(0) ** 2.2 * 2.0**stops * light
    tone = expit(contrast * logit((linear ** (1 / 2.2)).clip(1e-4, 1 - 1e-4)))
    result = images.from_unit(images.to_unit(images.colour_copy(photo)))
    noise = np.random.default_rng(seed).normal(0, 1 / 255, tone.shape)
    result[..., :3] = images.from_unit(tone + noise)
    return result


def cast_shadow(photo: np.ndarray, *, camera_changes: bool = False, seed: int = 0) -> ShadowScene:
    """Cast a soft, bluish shadow of random shape on a photo.

    Args:
        camera_changes: also change exposure and contrast, and add a gradient of light.
    """
    rng, (height, width) = np.random.default_rng(seed), photo.shape[:2]
    blobs = cv2.resize(rng.normal(size=(4, 5)), (width, height), interpolation=cv2.INTER_CUBIC)
    outline = blobs > np.quantile(blobs, rng.uniform(0.5, 0.85))
    cover = cv2.GaussianBlur(outline.astype(float), (0, 0), rng.uniform(0.004, 0.015) * width)
    light = 1 - cover[..., None] * (1 - rng.uniform(0.15, 0.45) * np.array([0.85, 1, 1.3]))
    stops, contrast = 0.0, 1.0
    if camera_changes:
        y, x = np.indices((height, width)) / max(height, width)
        slope = rng.uniform(-1, 1, 2)
        light *= 2 ** (slope[0] * (x - x.mean()) + slope[1] * (y - y.mean()))[..., None]
        stops, contrast = rng.uniform(-0.8, 0.8), np.exp(rng.uniform(-0.3, 0.4))
    shadowed = relight(photo, stops=stops, contrast=contrast, light=light, seed=seed)
    return ShadowScene(shadowed, relight(photo, seed=seed + 1), cover > 0.5)
