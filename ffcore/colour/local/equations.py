"""The normal equations for coefficients that vary over an image, summed a strip at a time."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy import sparse

from ffcore import images, limits
from ffcore.colour.eigenflows import mode_effects
from ffcore.colour.local.layouts import Axis
from ffcore.compute import compiled, in_batches

# These bound memory, and were set by hand.
MAX_ENTRIES = 50_000_000  # in one system: 400 MB, or 27 megapixels by default
_WINDOW_ENTRIES = 2**20  # in one window's design and Gram matrices: 8 MB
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

    # A strip's terms are each mode at each of its rows of nodes, and last the change of colour.
    strips = down.strips(width)
    n_terms = down.overlap * n_modes + 1
    terms_of = limits.runs(n_terms - 1, n_modes)
    height = max(rows.stop - rows.start for rows in strips)
    entries_in_column = n_terms * (3 * height + n_terms)
    runs = limits.runs(width, _WINDOW_ENTRIES // entries_in_column)
    sharings = [_Sharing(across.part(columns)) for columns in runs]
    windows = list(product(strips, zip(runs, sharings, strict=True)))

    def sum_window(window: tuple[slice, tuple[slice, _Sharing]]) -> tuple[np.ndarray, np.ndarray]:
        rows, (columns, sharing) = window
        design = _design(pair.part((rows, columns)), modes, down.weights[rows])
        return sharing.share_out(design.swapaxes(1, 2) @ design)

    entries_in_sums = across.part(runs[0]).count * across.neighbours * n_terms**2
    at_once = max(1, min(_WINDOWS_AT_ONCE, MAX_ENTRIES // 2 // entries_in_sums))
    sums = in_batches(sum_window, windows, at_once)
    middle = down.overlap - 1
    for (rows, (columns, _)), (grams, pulls) in zip(windows, sums, strict=True):
        node_columns = across.span(columns)
        for own, node_row in enumerate(down.nodes[rows.start]):
            pull[node_row, node_columns] += pulls[:, terms_of[own]]
            for other in range(down.overlap):
                coupling = grams[..., terms_of[own], terms_of[other]]
                blocks[node_row, node_columns, middle + other - own] += coupling
    blocks[:, :, middle, across.overlap - 1] += prior
    return blocks, pull


def _design(window: Pair, modes: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """The terms down each column of pixels, `(width, 3 height, terms)`; 0 where unknown."""
    height, width = window.source.shape[:2]
    before = images.to_unit(images.rgb(window.source))
    after = images.to_unit(images.rgb(window.target))
    known = np.ones((height, width), bool)
    if window.known is not None:
        known[:] = window.known
        after[~known] = 0  # it may hold anything there, even NaN
    images.check_values(after, "target")

    effects = mode_effects(modes, before.reshape(-1, 3)).reshape(height, width, 3, -1)
    changes = np.ascontiguousarray(after - before)
    design = np.empty((width, 3 * height, row_weights.shape[1] * len(modes) + 1))
    _fill_design(effects, changes, known, row_weights, design)
    return design


@compiled
def _fill_design(
    effects: np.ndarray,
    changes: np.ndarray,
    known: np.ndarray,
    row_weights: np.ndarray,
    design: np.ndarray,
) -> None:
    """Weigh and transpose in one pass. In NumPy's several, the whole fit is a fifth slower."""
    height, width, _, n_modes = effects.shape
    for x in range(width):
        for y in range(height):
            for channel in range(3):
                row = 3 * y + channel
                for node in range(row_weights.shape[1]):
                    weight = row_weights[y, node] * known[y, x]
                    first = np.uint64(node * n_modes)  # unsigned, so that the loop vectorises
                    for mode in range(np.uint64(n_modes)):
                        design[x, row, first + mode] = weight * effects[y, x, channel, mode]
                design[x, row, -1] = changes[y, x, channel] * known[y, x]


class _Sharing:
    """Shares out what was summed down columns of pixels among the nodes across them."""

    def __init__(self, across: Axis) -> None:
        self.across = across
        width = len(across.nodes)
        column, own, other = np.indices((width, across.overlap, across.overlap))
        neighbour = across.overlap - 1 + other - own
        couplings = across.nodes[column, own] * across.neighbours + neighbour
        products = across.weights[column, own] * across.weights[column, other]
        self.to_couplings = sparse.csr_array(
            (products.ravel(), (couplings.ravel(), column.ravel())),
            (across.count * across.neighbours, width),
        )
        self.to_nodes = sparse.csr_array(
            (across.weights.ravel(), (across.nodes.ravel(), column[..., 0].ravel()))
        )

    def share_out(self, grams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From each column's Gram matrix: each node's with each neighbour, and its pull."""
        shared = self.to_couplings @ grams.reshape(len(grams), -1)
        shape = self.across.count, self.across.neighbours, *grams.shape[1:]
        return shared.reshape(shape), self.to_nodes @ grams[:, -1, :-1]
