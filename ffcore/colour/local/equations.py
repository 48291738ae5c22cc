"""The normal equations for coefficients that vary over an image, summed a strip at a time."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from ffcore import images, limits
from ffcore.colour.eigenflows import mode_effects
from ffcore.colour.local.layouts import Axis, column_runs
from ffcore.compute import allocating, in_batches

# These bound memory, and were set by hand.
MAX_ENTRIES = 50_000_000  # in one system: 400 MB, or 27 megapixels by default
_WINDOWS_AT_ONCE = 16  # whose sums are held before any is added to the system


@dataclass(frozen=True, eq=False)
class Pair:
    """Two aligned images.

    Attributes:
        source: the image before the change, `(H, W)` or `(H, W, 3 or 4)`.
        target: the image after it. Its values are checked only as they are read.
        known: `(H, W)`, True where a pixel counts; or None, if all do.
    """

    source: np.ndarray
    target: np.ndarray
    known: np.ndarray | None

    def part(self, window: limits.Window) -> Self:
        """Cut out a piece of the pair.

        Args:
            window: its rows and columns.

        Returns:
            Views of that piece.
        """
        known = None if self.known is None else self.known[window]
        return type(self)(self.source[window], self.target[window], known)


def normal_equations(
    pair: Pair, modes: np.ndarray, prior: np.ndarray, down: Axis, across: Axis
) -> tuple[np.ndarray, np.ndarray]:
    """Set up least squares for `target - source = sum_k coefficient_k(x, y) mode_k(source)`.

    Args:
        pair: the images.
        modes: `(K, n, n, n, 3)` colour flows.
        prior: `(K, K)`, the precision of each node's coefficients, relative to a pixel's noise.
        down: the basis down the images.
        across: the basis across them.

    Returns:
        The matrix as K x K blocks, and the `(rows, columns, K)` right-hand side. `blocks[r, c]`
        is a small grid that couples node (r, c), at its middle, with each of its neighbours.
    """
    n_modes, width = len(modes), pair.source.shape[1]
    nodes_shape = down.count, across.count
    blocks = np.zeros((*nodes_shape, down.neighbours, across.neighbours, n_modes, n_modes))
    pull = np.zeros((*nodes_shape, n_modes))

    def sum_window(window: limits.Window) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = window
        piece, part = pair.part(window), across.part(columns)
        before, after = (images.to_unit(images.rgb(a)) for a in (piece.source, piece.target))
        use = np.ones(before.shape[:2], bool) if piece.known is None else piece.known.copy()
        if use.any():
            images.check_values(after if piece.known is None else after[use], "target")
        effects = mode_effects(modes, before.reshape(-1, 3)).reshape(*before.shape, n_modes)
        changes = np.ascontiguousarray(after - before)
        return _sum_strip(effects, changes, use, down.weights[rows], part.nodes, part.weights)

    strips = down.strips(width)
    runs = column_runs(width, strips, n_modes)
    windows = list(product(strips, runs))
    n_terms = down.overlap * n_modes + 1
    entries_in_sums = across.part(runs[0]).count * across.neighbours * n_terms**2
    at_once = max(1, min(_WINDOWS_AT_ONCE, MAX_ENTRIES // 2 // entries_in_sums))
    terms_of = limits.runs(n_terms - 1, n_modes)
    middle = down.overlap - 1
    all_sums = in_batches(sum_window, windows, at_once)
    for (rows, columns), (sums, pulls) in zip(windows, all_sums, strict=True):
        grams = sums.reshape(len(sums), -1, n_terms, n_terms)
        node_columns = across.span(columns)
        for own, node_row in enumerate(down.nodes[rows.start]):
            pull[node_row, node_columns] += pulls[:, terms_of[own]]
            for other in range(down.overlap):
                coupling = grams[..., terms_of[own], terms_of[other]]
                blocks[node_row, node_columns, middle + other - own] += coupling
    blocks[:, :, middle, across.overlap - 1] += prior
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
