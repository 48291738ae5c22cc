"""Least squares for coefficients that are a product of one basis down the image and one across."""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Literal, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from ffcore import images, limits
from ffcore.colour.eigenflows import mode_effects
from ffcore.compute import allocating, in_threads

Layout = Literal["smooth", "patches", "linear", "quadratic"]

POWERS = {  # of y, and of x, in each term
    "linear": ((0, 0, 1), (0, 1, 0)),
    "quadratic": ((0, 0, 1, 0, 1, 2), (0, 1, 0, 2, 1, 0)),
}
MAX_PATCHES = 250_000
MAX_MODES = 128  # with more, a tile would be nearly all margin

_STRIP = 80_000  # the most pixels that are handled at once
_STRIP_MODES = 9  # with more modes than this, fewer pixels are, in proportion
_TALLEST = 2_000  # rows in a strip, since each of its columns is held with every term
_MATRIX = 50_000_000  # the most entries in one system: 400 MB, or 27 megapixels by default
_NEIGHBOURS = 9  # nodes that a smooth node is coupled with, itself among them
# Nodes that are solved around a tile, and dropped. A node's pull falls about fourfold with each
# node between. With this many, an image was within half a level of that from one system.
_MARGIN = 4
_STRIPS_AT_ONCE = 16


def check_patch(shape: tuple[int, ...], patch: int) -> None:
    """Refuse a patch that is not a whole number of pixels, or gives too many patches.

    Args:
        shape: the image's `(H, W, ...)`.
        patch: the side of a patch, in pixels.
    """
    limits.check_count(patch, "patch", 1)
    height, width = shape[:2]
    count = math.ceil(height / patch) * math.ceil(width / patch)
    if count > MAX_PATCHES:
        raise ValueError(
            f"patch={patch} cuts {width} x {height} pixels into {count:,} patches; "
            f"the limit is {MAX_PATCHES:,} patches, so pass a larger patch"
        )


@dataclass(frozen=True, eq=False)
class Axis:
    """Along one side of the image: the m `nodes` that act on each pixel, and their `weights`."""

    nodes: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, side: int, layout: Layout, patch: int) -> Self:
        """A polynomial's nodes are its powers. Smooth nodes span the side: none extrapolates."""
        pixels = np.arange(side)
        if layout in POWERS:
            powers = np.arange(np.max(POWERS[layout]) + 1)
            return cls(np.tile(powers, (side, 1)), np.linspace(-1, 1, side)[:, None] ** powers)
        count = -(-side // patch)
        if layout == "patches" or count == 1:
            return cls(pixels[:, None] // patch, np.ones((side, 1)))
        node, share = np.divmod((pixels + 0.5) / side * (count - 1), 1)
        return cls(node.astype(int)[:, None] + [0, 1], np.stack([1 - share, share], axis=1))

    @property
    def count(self) -> int:
        return self.nodes[-1, -1] + 1

    def part(self, pixels: slice) -> Self:
        """The axis along some of its pixels, with their nodes numbered from 0."""
        nodes = self.nodes[pixels]
        return type(self)(nodes - nodes[0, 0], self.weights[pixels])

    def span(self, pixels: slice) -> slice:
        """The nodes that act on some pixels."""
        return slice(self.nodes[pixels.start, 0], self.nodes[pixels.stop - 1, -1] + 1)

    def tiles(self, most: int) -> list[tuple[slice, slice]]:
        """Runs of nodes, each with the pixels that decide them, which have at most `most` nodes."""
        margin = _MARGIN if self.nodes.shape[1] > 1 else 0
        pieces = 1 if self.count <= most else math.ceil(self.count / (most - 2 * margin))
        tiles = []
        for nodes in limits.runs(self.count, math.ceil(self.count / pieces)):
            start = self.nodes[:, 0].searchsorted(nodes.start - margin)
            stop = self.nodes[:, -1].searchsorted(nodes.stop + margin)
            tiles.append((nodes, slice(start, stop)))
        return tiles

    def strips(self, width: int) -> list[slice]:
        """Runs of rows that share their nodes."""
        changes, side = np.flatnonzero(np.diff(self.nodes[:, 0])) + 1, len(self.nodes)
        height = min(max(_STRIP // width, 1), _TALLEST)
        return [
            slice(top, min(top + height, end))
            for start, end in pairwise([0, *changes, side])
            for top in range(start, end, height)
        ]


def colours_in(image: np.ndarray, window: limits.Window) -> np.ndarray:
    """A window's colours, `(N, 3)` in 0..1."""
    return images.to_unit(images.rgb(image)[window]).reshape(-1, 3)


def column_runs(width: int, strips: list[slice], n_modes: int) -> list[slice]:
    """Runs of columns so narrow that the modes' effects on a strip take little memory."""
    height = max(rows.stop - rows.start for rows in strips)
    pixels = _STRIP * _STRIP_MODES // max(n_modes, _STRIP_MODES)
    return limits.runs(width, pixels // height)


def fit(
    source: np.ndarray,
    target: np.ndarray,
    known: np.ndarray | None,
    modes: np.ndarray,
    prior: np.ndarray,
    layout: Layout,
    patch: int,
) -> np.ndarray:
    """The coefficients at every node, by least squares with the precision `prior` at each.

    A system too large to hold is solved in overlapping tiles.
    """
    down, across = (Axis.of(side, layout, patch) for side in source.shape[:2])
    most = _MATRIX // (_NEIGHBOURS * len(modes) ** 2)
    if layout in POWERS or down.count * across.count <= most:
        return _solve(source, target, known, modes, prior, layout, down, across)

    coefficients = np.empty((down.count, across.count, len(modes)))
    tile_side = math.isqrt(most)
    for (node_rows, rows), (node_columns, columns) in product(
        down.tiles(tile_side), across.tiles(tile_side)
    ):
        window = rows, columns
        seen = None if known is None else known[window]
        axes = down.part(rows), across.part(columns)
        solved = _solve(source[window], target[window], seen, modes, prior, layout, *axes)
        top = node_rows.start - down.span(rows).start
        left = node_columns.start - across.span(columns).start
        kept = coefficients[node_rows, node_columns]
        kept[:] = solved[top : top + kept.shape[0], left : left + kept.shape[1]]
    return coefficients


def _solve(
    source: np.ndarray,
    target: np.ndarray,
    known: np.ndarray | None,
    modes: np.ndarray,
    prior: np.ndarray,
    layout: Layout,
    down: Axis,
    across: Axis,
) -> np.ndarray:
    """What `fit` gives, from one system."""
    blocks, pull = _normal_equations(source, target, known, modes, down, across)
    own = blocks[:, :, blocks.shape[2] // 2, blocks.shape[3] // 2]
    own += prior
    matrix = _assemble(blocks)
    if layout in POWERS:
        terms = np.arange(pull.size).reshape(pull.shape)[POWERS[layout]]
        system = matrix.toarray()[np.ix_(terms.ravel(), terms.ravel())]
        coefficients = np.linalg.solve(system, pull.ravel()[terms.ravel()]).reshape(terms.shape)
    else:
        count = down.count * across.count
        inverses = np.linalg.inv(own).reshape(count, *prior.shape)
        guide = sparse.bsr_array((inverses, np.arange(count), np.arange(count + 1)), matrix.shape)
        coefficients = cg(matrix, pull.ravel(), M=guide, rtol=1e-6, maxiter=2000)[0]
        coefficients = coefficients.reshape(pull.shape)
    return coefficients


def _normal_equations(
    source: np.ndarray,
    target: np.ndarray,
    known: np.ndarray | None,
    modes: np.ndarray,
    down: Axis,
    across: Axis,
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix as blocks, and the `(rows, columns, K)` right-hand side.

    `blocks[r, c, i, j]` couples node (r, c) with the one at an offset of (i, j) from the middle.
    """
    reach = [2 * axis.nodes.shape[1] - 1 for axis in (down, across)]
    blocks = np.zeros((down.count, across.count, *reach, len(modes), len(modes)))
    pull, width = np.zeros((down.count, across.count, len(modes))), source.shape[1]

    def sum_window(window: limits.Window) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = window
        shape, part = source[window].shape[:2], across.part(columns)
        before, after = colours_in(source, window), colours_in(target, window)
        use = np.ones(shape, bool) if known is None else known[window].copy()
        if use.any():
            images.check_values(after if known is None else after[use.ravel()], "target")
        effects = mode_effects(modes, before).reshape(*shape, 3, len(modes))
        changes = (after - before).reshape(*shape, 3)
        return _sum_strip(effects, changes, use, down.weights[rows], part.nodes, part.weights)

    strips, m, k = down.strips(width), down.nodes.shape[1], len(modes)
    columns_of_strips = column_runs(width, strips, k)
    windows = list(product(strips, columns_of_strips))
    sums_in_window = across.part(columns_of_strips[0]).count * reach[1] * (m * k + 1) ** 2
    at_once = min(_STRIPS_AT_ONCE, _MATRIX // 2 // sums_in_window)
    for batch in limits.runs(len(windows), at_once):
        some = windows[batch]
        for (rows, columns), (sums, side) in zip(some, in_threads(sum_window, some), strict=True):
            grams = sums.reshape(len(sums), -1, m * k + 1, m * k + 1)
            nodes, span = down.nodes[rows.start], across.span(columns)
            pull[nodes, span] += side.reshape(-1, m, k).swapaxes(0, 1)
            for r, s in np.ndindex(m, m):
                part = grams[..., r * k : (r + 1) * k, s * k : (s + 1) * k]
                blocks[nodes[r], span, s - r + m - 1] += part
    return blocks, pull


@allocating
def _sum_strip(
    effects: np.ndarray,
    changes: np.ndarray,
    use: np.ndarray,
    down: np.ndarray,
    nodes: np.ndarray,
    across: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Sum a strip down each column of pixels, and then across.

    Returns:
        For each column of nodes and each of its neighbours, the flattened Gram matrix of the K
        effects of the strip's m rows of nodes, and the changes; and the right-hand side.
    """
    (height, width, _, n_modes), m, n = effects.shape, down.shape[1], across.shape[1]
    design = np.empty((3 * height, m * n_modes + 1))
    sums = np.zeros((nodes[-1, -1] + 1, 2 * n - 1, design.shape[1] ** 2))
    pull = np.zeros((len(sums), m * n_modes))
    for x in range(width):
        for y in range(height):
            for c in range(3):
                design[3 * y + c, -1] = changes[y, x, c] if use[y, x] else 0
                for r in range(m):
                    weight, first = down[y, r] * use[y, x], np.uint64(r * n_modes)
                    for k in range(np.uint64(n_modes)):
                        design[3 * y + c, first + k] = weight * effects[y, x, c, k]
        gram = (design.T @ design).ravel()
        for a in range(n):
            for i in range(m * n_modes):
                pull[nodes[x, a], i] += across[x, a] * gram[len(gram) - design.shape[1] + i]
            for b in range(n):
                total, weight = sums[nodes[x, a], b - a + n - 1], across[x, a] * across[x, b]
                for i in range(len(gram)):
                    total[i] += weight * gram[i]
    return sums, pull


def _assemble(blocks: np.ndarray) -> sparse.bsr_array:
    """The blocks as one matrix."""
    rows, columns, tall, wide, k, _ = blocks.shape
    r, c, i, j = np.indices((rows, columns, tall, wide), sparse=True)
    # A block that points off the grid is zero, so it may point anywhere.
    others = (r + i - tall // 2).clip(0, rows - 1) * columns + (c + j - wide // 2).clip(
        0, columns - 1
    )
    starts, size = np.arange(0, others.size + 1, tall * wide), rows * columns * k
    return sparse.bsr_array((blocks.reshape(-1, k, k), others.ravel(), starts), (size, size))
