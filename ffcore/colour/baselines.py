"""The classic colour maps that eigenflows are compared with."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.colour.clipped import fit_clipped
from ffcore.colour.local.layouts import check_patch
from ffcore.colour.pairs import known_pixels

MODELS = ("grey world", "diagonal", "linear", "polynomial")
MAX_DEGREE = 9  # 220 monomials, whose fit takes 0.2 GB
_RUN = 2**16  # pixels that are mapped at a time
_MAX_PIXELS = 50_000  # a fit reads a sample of at most this many; set by hand
_LINEAR = (0,), (1,), (2,)  # the monomials that are the channels themselves
_TINY = 1e-12  # keeps a black channel from dividing by zero


@dataclass(frozen=True, eq=False)
class ColourMap:
    """The map `monomials(colour) @ matrix`.

    Attributes:
        powers: the channels that are multiplied in each monomial: `(0, 0, 2)` is red^2 blue.
        matrix: `(monomials, 3)`, the weight of each in each channel of the result.
    """

    powers: tuple[tuple[int, ...], ...]
    matrix: np.ndarray

    def apply(self, image: ArrayLike) -> np.ndarray:
        """Map every pixel's colour.

        Args:
            image: `(H, W)` or `(H, W, 3 or 4)`.

        Returns:
            A colour image with the size, type and alpha of `image`.
        """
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
    They minimise the error that is left after clipping, since `apply` clips.

    Args:
        source: the image before the change, `(H, W)` or `(H, W, 3 or 4)`.
        target: the same view after it, of the same height and width.
        model: "grey world", "diagonal", "linear" or "polynomial".
        mask: `(H, W)`, True where the target is known.
        degree: the polynomial's, 0 to 9. A higher one fits more closely, and needs more pixels.

    Returns:
        The map, which `apply` puts to any image.
    """
    if model not in MODELS:
        raise ValueError(f"model must be one of {MODELS}, not {model!r}")
    limits.check_count(degree, "degree", 0, MAX_DEGREE)
    pixels = known_pixels(source, target, mask, limit=_MAX_PIXELS)
    before, after = (images.to_unit(colours, float) for colours in pixels)
    powers = _powers(range(degree + 1)) if model == "polynomial" else _LINEAR
    if model == "grey world":
        matrix = np.diag(after.sum(axis=0) / before.sum(axis=0).clip(_TINY))
    elif model == "diagonal":
        gains = [fit_clipped(before[:, [c]], after[:, [c]]).item() for c in range(3)]
        matrix = np.diag(gains)
    else:
        matrix = fit_clipped(_monomials(before, powers), after)
    return ColourMap(powers, matrix)


def patchwise_linear(
    source: ArrayLike, target: ArrayLike, *, patch: int = 20, mask: ArrayLike | None = None
) -> np.ndarray:
    """Match two aligned images by a separate 3 x 3 matrix in every patch.

    Args:
        source: the image before the change, `(H, W)` or `(H, W, 3 or 4)`.
        target: the same view after it, of the same height and width.
        patch: the side of a patch, in pixels. Smaller ones follow sharper changes of light.
        mask: `(H, W)`, True where the target is known. A patch with no such pixel is unchanged.

    Returns:
        The matched source, in colour, with its size, type and alpha.
    """
    first, second = images.as_image(source, "source"), images.as_image(target, "target")
    images.check_aligned(first, second)
    check_patch(first.shape, patch)
    known = images.visible(first, second, mask)
    result = images.colour_copy(first)
    height, width = first.shape[:2]
    for window in product(limits.runs(height, patch), limits.runs(width, patch)):
        known_here = None if known is None else known[window]
        if known_here is None or known_here.any():
            linear = fit_baseline(first[window], second[window], "linear", mask=known_here)
            result[window] = linear.apply(first[window])
    return result


def _powers(degrees: Iterable[int]) -> tuple[tuple[int, ...], ...]:
    """The channels in every monomial of these degrees."""
    powers: list[tuple[int, ...]] = []
    for degree in degrees:
        powers += combinations_with_replacement(range(3), degree)
    return tuple(powers)


def _monomials(colours: np.ndarray, powers: tuple[tuple[int, ...], ...]) -> np.ndarray:
    """`(..., monomials)` for `(..., 3)` colours."""
    if powers == _LINEAR:
        return colours
    monomials = np.empty((*colours.shape[:-1], len(powers)), colours.dtype)
    for term, channels in enumerate(powers):
        monomials[..., term] = math.prod(colours[..., channel] for channel in channels)
    return monomials
