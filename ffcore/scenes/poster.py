"""A colour poster photographed under changing light, rendered from measured spectra.

Reflectances, lamps and camera sensitivities are the measurements in colour-science. The camera
does what the memo's did: it half corrects white balance and exposure, then bends the tones.
"""

import warnings
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ffcore import images

_WAVELENGTHS = np.arange(400, 701, 10)  # nm
_LAMPS = (
    *("A", "D50", "D55", "D65", "D75"),  # tungsten and daylight
    *("FL2", "FL4", "FL7", "FL11"),
    *("LED-B1", "LED-B3", "LED-B5"),
)
_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)  # BT.709's weights
_GAMMA = 2.2

# The poster and its light, set by hand. A pair is a range.
_HEIGHT, _WIDTH = 48, 64  # each pixel is its own mix of two paints
_INK_LAYERS = 0.2, 4  # more are darker and purer
_SHADING = 0.004, 1.5  # from left to right, as from a lamp at the right
_LAMP_MIX = 0.5, 0.5  # Dirichlet's parameters; under 1, one of the two lamps tends to prevail
_ADAPTATION = 0.5, 1  # how much of the lamp's colour the white balance removes
_EXPOSURE_STOPS = 1.4  # standard deviation
_FLARE = 0.001  # its mean, as a share of the mean light

# The camera's tone curve, set by hand. Each number is a standard deviation, unless it is named.
_KNEE = 1.2, 5  # the range of the shoulder's sharpness
_TONE_MARGIN = 1e-6  # keeps black and white finite in the contrast curve
_LOG_GAMMA, _LOG_CHANNEL_GAMMA = 0.15, 0.015
_MEAN_LOG_CONTRAST, _LOG_CONTRAST = 0.1, 0.2
_LOG_SATURATION = 0.17
_BLACK_LEVEL = 0.005
_NOISE = 0.5 / 255


class _Spectra(NamedTuple):
    paints: np.ndarray  # (n, 31) reflectances
    lamps: np.ndarray  # (m, 31), of equal luminance
    cameras: np.ndarray  # (2, 31, 3) sensitivities
    observer: np.ndarray  # (31, 3), from a spectrum to linear sRGB


@cache
def _spectra() -> _Spectra:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it lists the optional packages that it lacks
        import colour

    def sample(spectra: list) -> np.ndarray:
        return np.array([spectrum[_WAVELENGTHS] for spectrum in spectra]).clip(0)

    chart = colour.SDS_COLOURCHECKERS["BabelColor Average"].values()
    saturated = colour.quality.SDS_VS["NIST CQS 9.0"].values()
    paints = sample([*chart, *saturated])
    lamps = sample([colour.SDS_ILLUMINANTS[name] for name in _LAMPS])
    cameras = sample([*colour.MSDS_CAMERA_SENSITIVITIES.values()])
    (to_xyz,) = sample([colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]])
    luminances = lamps @ to_xyz[:, 1:2]
    xyz_to_srgb = colour.RGB_COLOURSPACES["sRGB"].matrix_XYZ_to_RGB
    return _Spectra(paints, lamps / luminances, cameras, to_xyz @ xyz_to_srgb.T)


class PosterVideo:
    """Frames of one poster, each under its own light and camera settings, rendered on demand.

    Index it or iterate over it to get `(48, 64, 3)` uint8 frames.

    Args:
        n_frames: its length.
        seed: of the poster and of every frame's settings.
    """

    def __init__(self, n_frames: int = 1646, *, seed: int = 0) -> None:
        self.n_frames, self.seed = n_frames, seed
        paints, self._lamps, self._cameras, observer = _spectra()
        self._reflectance = _paint_poster(paints, np.random.default_rng(seed))
        self._daylight = self._lamps[_LAMPS.index("D65")]
        # Each camera's matrix to sRGB is fitted to the paints in daylight.
        reflected = paints * self._daylight
        self._to_srgb = []
        for camera in self._cameras:
            balanced = reflected @ camera / (self._daylight @ camera)
            self._to_srgb.append(np.linalg.lstsq(balanced, reflected @ observer)[0])

    def __len__(self) -> int:
        return self.n_frames

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> np.ndarray:
        index = range(len(self))[index]  # counts back if negative, and refuses one past the end
        rng = np.random.default_rng([self.seed, index])
        shares = rng.dirichlet(_LAMP_MIX)
        lamp = shares @ self._lamps[rng.integers(len(self._lamps), size=2)]
        which = rng.integers(len(self._cameras))
        camera = self._cameras[which]

        adaptation = rng.uniform(*_ADAPTATION)
        white = (lamp @ camera) ** adaptation * (self._daylight @ camera) ** (1 - adaptation)
        response = lamp[:, None] * camera / white @ self._to_srgb[which]
        exposure = 2 ** rng.normal(0, _EXPOSURE_STOPS)
        response *= exposure / (response.sum(axis=0) @ _LUMA)

        light = (self._reflectance @ response.astype(np.float32)).clip(0)
        flare = rng.exponential(_FLARE) * light.mean()
        return _develop(light + flare, rng)


def _paint_poster(paints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each pixel's reflectance, `(H, W, 31)`, with the fall of the light across it."""
    first, second = paints[rng.integers(len(paints), size=(2, _HEIGHT, _WIDTH))]
    share = rng.random((_HEIGHT, _WIDTH, 1)) ** 2
    n_layers = rng.uniform(*_INK_LAYERS, (_HEIGHT, _WIDTH, 1))
    inks = ((1 - share) * first + share * second) ** n_layers
    inks /= inks.max(axis=2, keepdims=True)
    shading = np.geomspace(*_SHADING, _WIDTH)[:, None]
    return (inks * shading).astype(np.float32)


def _develop(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Linear RGB to uint8, with a random shoulder, gamma, contrast, saturation and black level."""
    knee = rng.uniform(*_KNEE)
    tone = light / (1 + light**knee) ** (1 / knee)
    tone = tone.clip(_TONE_MARGIN, 1 - _TONE_MARGIN)

    log_gammas = rng.normal(0, _LOG_GAMMA) + rng.normal(0, _LOG_CHANNEL_GAMMA, 3)
    tone **= np.exp(log_gammas) / _GAMMA

    contrast = np.exp(rng.normal(_MEAN_LOG_CONTRAST, _LOG_CONTRAST))
    tone = expit(logit(tone) * contrast)

    saturation = np.exp(rng.normal(0, _LOG_SATURATION))
    luma = (tone @ _LUMA)[..., None]
    tone = luma + (tone - luma) * saturation

    black = rng.normal(0, _BLACK_LEVEL)
    noise = rng.normal(0, _NOISE, tone.shape)
    return images.from_unit(black + (1 - black) * tone + noise)
