"""Lighting that changes from place to place: eigenflow coefficients over the image (section 5)."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.colour.eigenflows import checked_basis, mode_effects, packed
from ffcore.colour.local.patches import (
    MAX_MODES,
    POWERS,
    Axis,
    Layout,
    check_patch,
    colours_in,
    column_runs,
    fit,
)
from ffcore.compute import in_threads, one_blas_thread
from ffcore.flows.basis import FlowBasis

_SPREAD = 2**22  # coefficients that are spread along rows at a time, in about 120 MB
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
        """Relight another picture of the same view.

        Args:
            image: of the source's size.

        Returns:
            The relit picture, with the type and alpha of `image`.
        """
        array = images.as_image(image)
        images.check_aligned(self.source, array)
        down, across = (Axis.of(side, self.layout, self.patch) for side in array.shape[:2])
        grid = self.coefficients
        if self.layout in POWERS:
            grid = np.zeros((down.count, across.count, len(self.modes)))
            grid[POWERS[self.layout]] = self.coefficients
        stays_grey = self.neutral and array.ndim == 2

        def relight(along: np.ndarray, first_node: int, columns: slice, rows: slice) -> None:
            colours = colours_in(array, (rows, columns))
            weights = np.tensordot(
                down.weights[rows], along[down.nodes[rows.start] - first_node], 1
            )
            effects = mode_effects(self.modes, colours)
            change = np.einsum("nck,nk->nc", effects, weights.reshape(len(colours), -1))
            moved = images.from_unit(colours + change, array.dtype).reshape(*weights.shape[:2], 3)
            if stays_grey:
                grey = images.to_unit(moved).mean(axis=2)
                result[rows, columns] = images.from_unit(grey, array.dtype)
            else:
                result[rows, columns, :3] = moved

        result = np.empty(array.shape, array.dtype) if stays_grey else images.colour_copy(array)
        strips = down.strips(array.shape[1])
        for columns in column_runs(array.shape[1], strips, len(self.modes)):
            nodes, shares = across.nodes[columns], across.weights[columns]
            for batch in limits.runs(len(strips), _SPREAD // (len(nodes) * len(self.modes))):
                some = strips[batch]
                span = down.span(slice(some[0].start, some[-1].stop))
                along = np.einsum("xm,rxmk->rxk", shares, grid[span][:, nodes]).astype(np.float32)
                in_threads(partial(relight, along, span.start, columns), some)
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
        source, target: the images before and after the change.
        patch: the side of a patch, in pixels.
        n_modes: eigenflows used, and so numbers per patch.
        layout: "patches" fits each patch alone, as the memo does. "smooth" interpolates between
            the patches' centres and fits all at once, so it has no seams. "linear" and
            "quadratic" make each coefficient one polynomial over the image.
        mask: `(H, W)`, True where the target is known.
        basis: the eigenflows; by default, the shipped ones.

    Returns:
        The coefficients, and the means to apply them.
    """
    first, second = images.as_image(source, "source"), images.as_array(target, "target")
    images.check_aligned(first, second)
    limits.check_sides(first.shape, "source")
    basis = checked_basis(basis, None)
    limits.check_count(n_modes, "n_modes", 1, min(len(basis), MAX_MODES))
    if layout not in ("smooth", "patches", *POWERS):
        raise ValueError(f"layout must be smooth, patches, linear or quadratic, not {layout!r}")
    if layout not in POWERS:
        check_patch(first.shape, patch)
    known = images.visible(first, second, mask)
    if known is not None and not known.any():
        raise ValueError("no pixel is known: the mask is empty, or the images are transparent")
    modes = packed(basis.components[:n_modes])
    prior = np.diag(_NOISE**2 / basis.variances[:n_modes])
    coefficients = fit(first, second, known, modes, prior, layout, patch)
    return LocalMatch(coefficients, modes, layout, patch, first.copy(), second.ndim == 2)
