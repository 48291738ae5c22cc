"""Solving for the coefficients at every node: as one system or, if that is too large, in tiles."""

import math
from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from ffcore import limits
from ffcore.colour.local.equations import MAX_ENTRIES, Pair, normal_equations
from ffcore.colour.local.layouts import POWERS, Axis, Layout

MAX_MODES = 128  # with more, a tile would be nearly all margin

_NEIGHBOURS = 9  # nodes that a smooth node is coupled with, itself among them
# Nodes that are solved around a tile, and dropped. A node's pull falls about fourfold with each
# node between. With this many, an image was within half a level of that from one system.
_MARGIN = 4
# Conjugate gradients stop at this relative residual, or after this many steps. Set by hand.
_TOLERANCE, _MAX_ITERATIONS = 1e-6, 2000


def fit_coefficients(
    pair: Pair, modes: np.ndarray, prior: np.ndarray, layout: Layout, patch: int
) -> np.ndarray:
    """Fit the coefficients at every node by least squares.

    Args:
        pair: the images.
        modes: `(K, n, n, n, 3)` colour flows.
        prior: `(K, K)`, the precision of each node's coefficients, relative to a pixel's noise.
        layout: as for `match_locally`.
        patch: the side of a patch, in pixels.

    Returns:
        `(rows, columns, K)` coefficients, or `(terms, K)` for a polynomial.
    """
    down, across = (Axis.of(side, layout, patch) for side in pair.source.shape[:2])
    if layout in POWERS:
        blocks, pull = normal_equations(pair, modes, prior, down, across)
        return _solve_polynomial(blocks, pull, layout)
    most_nodes = MAX_ENTRIES // (_NEIGHBOURS * len(modes) ** 2)
    if down.count * across.count <= most_nodes:
        return _solve_grid(*normal_equations(pair, modes, prior, down, across))

    coefficients = np.empty((down.count, across.count, len(modes)))
    tile_side = math.isqrt(most_nodes)
    tiles = product(_tiles(down, tile_side), _tiles(across, tile_side))
    for (node_rows, rows), (node_columns, columns) in tiles:
        tile = pair.part((rows, columns))
        axes = down.part(rows), across.part(columns)
        solved = _solve_grid(*normal_equations(tile, modes, prior, *axes))
        top = node_rows.start - down.span(rows).start
        left = node_columns.start - across.span(columns).start
        kept = coefficients[node_rows, node_columns]
        kept[:] = solved[top : top + kept.shape[0], left : left + kept.shape[1]]
    return coefficients


def _tiles(axis: Axis, most: int) -> list[tuple[slice, slice]]:
    """Runs of nodes, each with the pixels that decide them, which have at most `most` nodes."""
    margin = _MARGIN if axis.overlap > 1 else 0
    n_tiles = 1 if axis.count <= most else math.ceil(axis.count / (most - 2 * margin))
    tiles = []
    for nodes in limits.runs(axis.count, math.ceil(axis.count / n_tiles)):
        start = axis.nodes[:, 0].searchsorted(nodes.start - margin)
        stop = axis.nodes[:, -1].searchsorted(nodes.stop + margin)
        tiles.append((nodes, slice(start, stop)))
    return tiles


def _solve_polynomial(blocks: np.ndarray, pull: np.ndarray, layout: Layout) -> np.ndarray:
    """Solve for those products of a power of y and a power of x that the layout has."""
    unknowns = np.arange(pull.size).reshape(pull.shape)
    used = unknowns[POWERS[layout]].ravel()
    system = _as_matrix(blocks).toarray()[np.ix_(used, used)]
    return np.linalg.solve(system, pull.ravel()[used]).reshape(-1, pull.shape[2])


def _solve_grid(blocks: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Solve by conjugate gradients, preconditioned by solving each node alone."""
    tall, wide = blocks.shape[2:4]
    own_blocks = blocks[:, :, tall // 2, wide // 2]
    inverses = np.linalg.inv(own_blocks)
    preconditioner = _as_matrix(inverses[:, :, None, None])
    solution, _ = cg(
        _as_matrix(blocks), pull.ravel(), M=preconditioner, rtol=_TOLERANCE, maxiter=_MAX_ITERATIONS
    )
    return solution.reshape(pull.shape)


def _as_matrix(blocks: np.ndarray) -> sparse.bsr_array:
    """The blocks that `normal_equations` gives, as one matrix."""
    rows, columns, tall, wide, n_modes, _ = blocks.shape
    row, column, below, beside = np.indices((rows, columns, tall, wide), sparse=True)
    # A block that points off the grid is zero, so it may point anywhere.
    other_row = (row + below - tall // 2).clip(0, rows - 1)
    other_column = (column + beside - wide // 2).clip(0, columns - 1)
    others = (other_row * columns + other_column).ravel()
    starts = np.arange(0, len(others) + 1, tall * wide)
    size = rows * columns * n_modes
    return sparse.bsr_array((blocks.reshape(-1, n_modes, n_modes), others, starts), (size, size))
