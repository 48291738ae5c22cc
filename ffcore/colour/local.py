"""Lighting that changes from place to place: eigenflow coefficients over the image (section 5)."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.basis import FlowBasis
from ffcore.colour.eigenflows import checked_basis, mode_effects, packed
from ffcore.colour.patches import POWERS, Axis, Layout, colours_in, fit
from ffcore.compute import in_threads, one_blas_thread

MAX_PATCHES = 250_000
_NOISE = 2 / 255  # weighs the pixels against the prior


@dataclass(frozen=True, eq=False)
class LocalMatch:
    """A colour flow whose coefficients vary over the image.

    Attributes:
        coefficients: `(rows, columns, n_modes)`, a set for each patch; or `(terms, n_modes)`
            for a polynomial in 1, x, y, x^2, xy, y^2, where x and y span -1..1.
        modes: the `(n_modes, n, n, n, 3)` flows that they weight.
        neutral: whether the target was grey, in which case grey images stay `(H, W)`.
    """

    coefficients: np.ndarray
    modes: np.ndarray = field(repr=False)
    layout: Layout
    patch: int
    source: np.ndarray = field(repr=False)
    neutral: bool

    @cached_property
    def image(self) -> np.ndarray:
        """The source, relit to match the target."""
        return self.apply(self.source)

    @one_blas_thread()
    def apply(self, image: ArrayLike) -> np.ndarray:
        """Relight another picture of the same view and size, keeping its type and alpha."""
        array = images.as_image(image)
        images.check_aligned(self.source, array)
        result = images.colour_copy(array)
        down, across = (Axis.of(side, self.layout, self.patch) for side in array.shape[:2])
        grid = self.coefficients
        if self.layout in POWERS:
            grid = np.zeros((down.count, across.count, len(self.modes)))
            grid[POWERS[self.layout]] = self.coefficients
        along = np.einsum("xm,rxmk->rxk", across.weights, grid[:, across.nodes]).astype(np.float32)

        def relight(rows: slice) -> None:
            colours = colours_in(array, rows)
            weights = np.tensordot(down.weights[rows], along[down.nodes[rows.start]], 1)
            effects = mode_effects(self.modes, colours)
            change = np.einsum("nck,nk->nc", effects, weights.reshape(len(colours), -1))
            moved = images.from_unit(colours + change, array.dtype)
            result[rows, :, :3] = moved.reshape(-1, array.shape[1], 3)

        in_threads(relight, down.strips(array.shape[1]))
        if self.neutral and array.ndim == 2:
            return images.from_unit(images.to_unit(result).mean(axis=2), array.dtype)
        return result


@one_blas_thread()
def match_locally(
    source: ArrayLike,
    target: ArrayLike,
    *,
    patch: int = 20,
    n_modes: int = 9,
    layout: Layout = "smooth",
    mask: ArrayLike | None = None,
    basis: FlowBasis | None = None,
) -> LocalMatch:
    """Match two aligned images with eigenflow coefficients that depend on position.

    Args:
        patch: the side of a patch, in pixels.
        n_modes: eigenflows used, and so numbers per patch.
        layout: "patches" fits each patch alone, as the memo does. "smooth" interpolates between
            the patches' centres and fits all at once, so it has no seams. "linear" and
            "quadratic" make each coefficient one polynomial over the image.
        mask: `(H, W)`, True where the target is known.
    """
    first, second = images.as_image(source, "source"), images.as_array(target, "target")
    images.check_aligned(first, second)
    basis = checked_basis(basis, n_modes)
    if layout not in ("smooth", "patches", *POWERS):
        raise ValueError(f"layout must be smooth, patches, linear or quadratic, not {layout!r}")
    if patch < 1 or first.shape[0] * first.shape[1] > MAX_PATCHES * patch**2:
        raise ValueError(f"patch must be positive, and give at most {MAX_PATCHES:,} patches")
    known = images.visible(first, second, mask)
    if known is not None and not known.any():
        raise ValueError("no pixel is known: the mask is empty, or the images are transparent")
    modes = packed(basis.components[:n_modes])
    prior = np.diag(_NOISE**2 / basis.variances[:n_modes])
    coefficients = fit(first, second, known, modes, prior, layout, patch)
    return LocalMatch(coefficients, modes, layout, patch, first.copy(), second.ndim == 2)
