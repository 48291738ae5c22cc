"""A colour poster photographed under changing light, rendered from measured spectra.

Reflectances, lamps and camera sensitivities are the measurements in colour-science. The camera
does what the memo's did: it half corrects white balance and exposure, then bends the tones.
"""

import warnings
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.special import expit, logit

from ffcore import images

_WAVELENGTHS = np.arange(400, 701, 10)
_LAMPS = (
    "A",
    "D50",
    "D55",
    "D65",
    "D75",
    "FL2",
    "FL4",
    "FL7",
    "FL11",
    "LED-B1",
    "LED-B3",
    "LED-B5",
)
_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)


@cache
def _spectra() -> tuple[np.ndarray, ...]:
    """Reflectances `(n, 31)`, lamps `(m, 31)`, cameras `(2, 31, 3)` and the sRGB observer."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it lists the optional packages that it lacks
        import colour

    def sample(spectra: list) -> np.ndarray:
        return np.array([spectrum[_WAVELENGTHS] for spectrum in spectra]).clip(0)

    paints = [*colour.SDS_COLOURCHECKERS["BabelColor Average"].values()]
    paints += colour.quality.SDS_VS["NIST CQS 9.0"].values()
    lamps = sample([colour.SDS_ILLUMINANTS[name] for name in _LAMPS])
    cameras = sample([*colour.MSDS_CAMERA_SENSITIVITIES.values()])
    eye = sample([colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]])[0]
    to_srgb = colour.RGB_COLOURSPACES["sRGB"].matrix_XYZ_to_RGB
    return sample(paints), lamps / (lamps @ eye[:, 1:2]), cameras, eye @ to_srgb.T


class PosterVideo:
    """Frames of one poster, each under its own light and camera settings, rendered on demand."""

    def __init__(self, n_frames: int = 1646, *, seed: int = 0) -> None:
        self.n_frames, self.seed = n_frames, seed
        paints, self.lamps, self.cameras, observer = _spectra()
        rng = np.random.default_rng(seed)
        shape = 48, 64
        first, second = paints[rng.integers(len(paints), size=(2, *shape))]
        share, layers = rng.random((*shape, 1)) ** 2, rng.uniform(0.2, 4, (*shape, 1))
        inks = ((1 - share) * first + share * second) ** layers
        shading = np.geomspace(0.004, 1.5, shape[1])[:, None]  # a lamp at the right
        self.reflectance = (inks / inks.max(axis=2, keepdims=True) * shading).astype(np.float32)
        self.daylight = self.lamps[_LAMPS.index("D65")]
        lit = paints * self.daylight
        self.matrices = [
            np.linalg.lstsq(lit @ camera / (self.daylight @ camera), lit @ observer)[0]
            for camera in self.cameras
        ]

    def __len__(self) -> int:
        return self.n_frames

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> np.ndarray:
        rng = np.random.default_rng([self.seed, range(len(self))[index]])
        lamp = rng.dirichlet([0.5, 0.5]) @ self.lamps[rng.integers(len(self.lamps), size=2)]
        which = rng.integers(len(self.cameras))
        camera, adapted = self.cameras[which], rng.uniform(0.5, 1)
        white = (lamp @ camera) ** adapted * (self.daylight @ camera) ** (1 - adapted)
        response = lamp[:, None] * camera / white @ self.matrices[which]
        response *= 2 ** rng.normal(0, 1.4) / (response.sum(axis=0) @ _LUMA)
        light = (self.reflectance @ response.astype(np.float32)).clip(0)
        return develop(light + rng.exponential(0.001) * light.mean(), rng)


def develop(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Linear RGB to uint8, with a random shoulder, gamma, contrast, saturation and black level."""
    knee = rng.uniform(1.2, 5)
    tone = (light / (1 + light**knee) ** (1 / knee)).clip(1e-6, 1 - 1e-6)
    tone **= np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.015, 3)) / 2.2
    tone = expit(logit(tone) * np.exp(rng.normal(0.1, 0.2)))
    luma = (tone @ _LUMA)[..., None]
    tone = luma + (tone - luma) * np.exp(rng.normal(0, 0.17))
    black = rng.normal(0, 0.005)
    return images.from_unit(black + (1 - black) * tone + rng.normal(0, 0.5 / 255, tone.shape))
