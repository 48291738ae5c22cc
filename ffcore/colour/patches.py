"""Least squares for coefficients that are a product of one basis down the image and one across."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from ffcore import images
from ffcore.colour.eigenflows import mode_effects
from ffcore.compute import compiled, in_threads

Layout = Literal["smooth", "patches", "linear", "quadratic"]

POWERS = {  # of y, and of x, in each term
    "linear": ((0, 0, 1), (0, 1, 0)),
    "quadratic": ((0, 0, 1, 0, 1, 2), (0, 1, 0, 2, 1, 0)),
}
_STRIP = 80_000  # the most pixels that are handled at once


@dataclass(frozen=True, eq=False)
class Axis:
    """Along one side of the image: the m `nodes` that act on each pixel, and their `weights`."""

    nodes: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, side: int, layout: Layout, patch: int) -> Self:
        """A polynomial's nodes are its powers. Smooth nodes span the side: none extrapolates."""
        count, pixels = -(-side // patch), np.arange(side)
        if layout in POWERS:
            powers = np.arange(np.max(POWERS[layout]) + 1)
            return cls(np.tile(powers, (side, 1)), np.linspace(-1, 1, side)[:, None] ** powers)
        if layout == "patches" or count == 1:
            return cls(pixels[:, None] // patch, np.ones((side, 1)))
        node, share = np.divmod((pixels + 0.5) / side * (count - 1), 1)
        return cls(node.astype(int)[:, None] + [0, 1], np.stack([1 - share, share], axis=1))

    @property
    def count(self) -> int:
        return self.nodes[-1, -1] + 1

    def strips(self, width: int) -> list[slice]:
        """Runs of rows that share their nodes."""
        changes, side = np.flatnonzero(np.diff(self.nodes[:, 0])) + 1, len(self.nodes)
        height = max(_STRIP // width, 1)
        return [
            slice(top, min(top + height, end))
            for start, end in pairwise([0, *changes, side])
            for top in range(start, end, height)
        ]


def colours_in(image: np.ndarray, rows: slice) -> np.ndarray:
    return images.to_unit(images.rgb(image)[rows]).reshape(-1, 3)


def fit(
    source: np.ndarray,
    target: np.ndarray,
    known: np.ndarray | None,
    modes: np.ndarray,
    prior: np.ndarray,
    layout: Layout,
    patch: int,
) -> np.ndarray:
    """The coefficients at every node, by least squares with the precision `prior` at each."""
    down, across = (Axis.of(side, layout, patch) for side in source.shape[:2])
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

    def sum_strip(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        before, after = colours_in(source, rows), colours_in(target, rows)
        use = np.ones((len(before) // width, width), bool) if known is None else known[rows].copy()
        if use.any():
            images.check_values(after if known is None else after[use.ravel()], "target")
        effects = mode_effects(modes, before).reshape(-1, width, 3, len(modes))
        changes = (after - before).reshape(-1, width, 3)
        return _sum_strip(effects, changes, use, down.weights[rows], across.nodes, across.weights)

    strips, m, k = down.strips(width), down.nodes.shape[1], len(modes)
    for start in range(0, len(strips), 16):
        some = strips[start : start + 16]
        for rows, (sums, side) in zip(some, in_threads(sum_strip, some), strict=True):
            grams, nodes = (
                sums.reshape(across.count, -1, m * k + 1, m * k + 1),
                down.nodes[rows.start],
            )
            pull[nodes] += side.reshape(-1, m, k).swapaxes(0, 1)
            for r, s in np.ndindex(m, m):
                part = grams[..., r * k : (r + 1) * k, s * k : (s + 1) * k]
                blocks[nodes[r], :, s - r + m - 1] += part
    return blocks, pull


@compiled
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
