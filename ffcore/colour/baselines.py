"""The classic colour maps that eigenflows are compared with."""

from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.colour.local.patches import check_patch
from ffcore.colour.pairs import known_pixels

MODELS = ("grey world", "diagonal", "linear", "polynomial")
MAX_DEGREE = 9  # 220 monomials, whose fit takes 0.7 GB
_RUN = 2**16  # pixels that are mapped at a time


@dataclass(frozen=True, eq=False)
class ColourMap:
    """The map `monomials(colour) @ matrix`; `powers` lists the channels in each monomial."""

    powers: tuple[tuple[int, ...], ...]
    matrix: np.ndarray

    def apply(self, image: ArrayLike) -> np.ndarray:
        """The mapped colour image, with the type and alpha of `image`."""
        array = images.as_image(image)
        result = images.colour_copy(array)
        for window in limits.windows(array.shape, _RUN):
            band = images.rgb(result)[window]
            terms = _monomials(images.to_unit(band), self.powers)
            band[:] = images.from_unit(terms @ self.matrix, array.dtype)
        return result


def fit_baseline(
    source: ArrayLike,
    target: ArrayLike,
    model: str,
    *,
    mask: ArrayLike | None = None,
    degree: int = 3,
) -> ColourMap:
    """Fit one of `MODELS` to two aligned images.

    Grey world scales each channel so that its mean matches. The others are least squares: a
    gain per channel, a 3 x 3 matrix (the memo's equation 4), and every monomial up to `degree`.
    """
    if model not in MODELS:
        raise ValueError(f"model must be one of {MODELS}, not {model!r}")
    limits.check_count(degree, "degree", 0, MAX_DEGREE)
    pixels = known_pixels(source, target, mask, limit=200_000)
    before, after = (images.to_unit(colours, float) for colours in pixels)
    degrees = range(degree + 1) if model == "polynomial" else [1]
    powers = tuple(p for d in degrees for p in combinations_with_replacement(range(3), d))
    if model in ("linear", "polynomial"):
        return ColourMap(powers, np.linalg.lstsq(_monomials(before, powers), after)[0])
    weights = before if model == "diagonal" else 1
    gains = (weights * after).sum(axis=0) / (weights * before).sum(axis=0).clip(1e-12)
    return ColourMap(powers, np.diag(gains))


def patchwise_linear(
    source: ArrayLike, target: ArrayLike, *, patch: int = 20, mask: ArrayLike | None = None
) -> np.ndarray:
    """The source, matched to the target by a separate 3 x 3 matrix in every patch."""
    first, second = images.as_image(source, "source"), images.as_image(target, "target")
    images.check_aligned(first, second)
    check_patch(first.shape, patch)
    known = images.visible(first, second, mask)
    known = np.ones(first.shape[:2], bool) if known is None else known
    result = images.colour_copy(first)
    for top, left in product(range(0, len(first), patch), range(0, first.shape[1], patch)):
        window = np.s_[top : top + patch, left : left + patch]
        if known[window].any():
            linear = fit_baseline(first[window], second[window], "linear", mask=known[window])
            result[window] = linear.apply(first[window])
    return result


def _monomials(colours: np.ndarray, powers: tuple[tuple[int, ...], ...]) -> np.ndarray:
    return np.stack([colours[..., list(channels)].prod(axis=-1) for channels in powers], axis=-1)
