"""Lighting that changes from place to place: eigenflow coefficients over the image (section 5)."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, product
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import cg

from ffcore import images
from ffcore.basis import FlowBasis
from ffcore.colour.eigenflows import checked_basis, mode_effects, packed
from ffcore.colour.pairs import visible

Layout = Literal["smooth", "patches", "linear", "quadratic"]

MAX_PATCHES = 250_000
_POWERS = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
_TERMS = {"linear": 3, "quadratic": 6}
_TILE = 128  # the most pixels a side that are handled at once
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

    def apply(self, image: ArrayLike) -> np.ndarray:
        """Relight another picture of the same view and size, keeping its type and alpha."""
        array = images.as_image(image)
        images.check_aligned(self.source, array)
        result = np.array(images.rgb(array) if array.ndim == 2 else array)
        table = self.coefficients.reshape(-1, len(self.modes))
        for window, nodes, weights in _tiles(array.shape, self.layout, self.patch):
            colours = _colours(array, window)
            change = mode_effects(self.modes, colours) @ (weights @ table[nodes])[..., None]
            moved = images.from_unit(colours + change[..., 0], array.dtype)
            result[window][..., :3] = moved.reshape(*result[window].shape[:2], 3)
        if self.neutral and array.ndim == 2:
            return images.from_unit(images.to_unit(result).mean(axis=2), array.dtype)
        return result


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
    if layout not in ("smooth", "patches", *_TERMS):
        raise ValueError(f"layout must be smooth, patches, linear or quadratic, not {layout!r}")
    if patch < 1 or first.shape[0] * first.shape[1] > MAX_PATCHES * patch**2:
        raise ValueError(f"patch must be positive, and give at most {MAX_PATCHES:,} patches")
    known = visible(first, second, mask)
    if known is not None and not known.any():
        raise ValueError("no pixel is known: the mask is empty, or the images are transparent")
    modes = packed(basis.components[:n_modes])
    grid = (_TERMS[layout],) if layout in _TERMS else tuple(-(-s // patch) for s in first.shape[:2])

    pairs: list[tuple[int, int]] = []
    blocks, pull = [], np.zeros((np.prod(grid), n_modes))
    for window, nodes, weights in _tiles(first.shape, layout, patch):
        use = slice(None) if known is None else known[window].ravel()
        before, after = _colours(first, window)[use], _colours(second, window)[use]
        if not len(before):
            continue
        images.check_values(after, "target")
        effects = mode_effects(modes, before)
        design = (weights[use, None, :, None] * effects[:, :, None]).reshape(before.size, -1)
        gram = (design.T @ design).reshape(len(nodes), n_modes, len(nodes), n_modes)
        blocks.append(gram.swapaxes(1, 2).reshape(-1, n_modes, n_modes))
        pairs += product(nodes, nodes)
        pull[nodes] += ((after - before).ravel() @ design).reshape(len(nodes), n_modes)
    prior = np.diag(_NOISE**2 / basis.variances[:n_modes])
    coefficients = _solve(np.concatenate(blocks), np.array(pairs), prior, pull)
    return LocalMatch(
        coefficients.reshape(*grid, n_modes), modes, layout, patch, first.copy(), second.ndim == 2
    )


def _colours(image: np.ndarray, window: tuple[slice, slice]) -> np.ndarray:
    return images.to_unit(images.rgb(image)[window]).reshape(-1, 3)


def _tiles(
    shape: tuple[int, ...], layout: Layout, patch: int
) -> Iterator[tuple[tuple[slice, slice], np.ndarray, np.ndarray]]:
    """Windows that tile the image, the m nodes acting on each, and their `(pixels, m)` weights."""
    if layout in _TERMS:
        powers = _POWERS[: _TERMS[layout]]
        ys, xs = (np.linspace(-1, 1, side) for side in shape[:2])
        for top, left in product(range(0, shape[0], _TILE), range(0, shape[1], _TILE)):
            window = np.s_[top : top + _TILE, left : left + _TILE]
            terms = [np.outer(ys[window[0]] ** j, xs[window[1]] ** i).ravel() for i, j in powers]
            yield window, np.arange(len(powers)), np.stack(terms, axis=1)
        return
    columns = -(-shape[1] // patch)
    runs = (_runs(side, patch, layout == "smooth") for side in shape[:2])
    for (tall, rows, down), (wide, cols, across) in product(*runs):
        weights = (down[:, None, :, None] * across[:, None]).reshape(-1, len(rows) * len(cols))
        yield (tall, wide), (rows[:, None] * columns + cols).ravel(), weights


def _runs(side: int, patch: int, smooth: bool) -> list[tuple[slice, np.ndarray, np.ndarray]]:
    """The same along one axis. Smooth nodes span the axis, so nothing is extrapolated."""
    count, pixels = -(-side // patch), np.arange(side)
    smooth = smooth and count > 1
    place = (pixels + 0.5) / side * (count - 1) if smooth else pixels // patch
    node = place.astype(int)
    weights = np.stack([1 - (place - node), place - node], axis=1)[:, : 1 + smooth]
    cuts = np.union1d(np.flatnonzero(np.diff(node)) + 1, [*range(0, side, _TILE), side])
    return [(slice(a, b), node[a] + np.arange(1 + smooth), weights[a:b]) for a, b in pairwise(cuts)]


def _solve(
    blocks: np.ndarray, pairs: np.ndarray, prior: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """Solve the normal equations, given as blocks at pairs of nodes, with a prior at each node."""
    count, size = len(pull), pull.size
    diagonal = np.arange(count) * (count + 1)
    keys, slot = np.unique(np.r_[diagonal, pairs @ [count, 1]], return_inverse=True)
    summed = np.zeros((len(keys), *prior.shape))
    summed[slot[:count]] = prior
    np.add.at(summed, slot[count:], blocks)
    starts = np.searchsorted(keys, np.arange(count + 1) * count)
    matrix = sparse.bsr_array((summed, keys % count, starts), (size, size))
    inverses = np.linalg.inv(summed[slot[:count]])
    guide = sparse.bsr_array((inverses, np.arange(count), np.arange(count + 1)), (size, size))
    return cg(matrix, pull.ravel(), M=guide, rtol=1e-6, maxiter=2000)[0]
