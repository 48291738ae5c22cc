"""How coefficients vary over an image: as a product of one basis down it and one across it.

A *node* holds one set of coefficients. It is a patch, a patch's centre, or a polynomial's term.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from ffcore import limits

Layout = Literal["smooth", "patches", "linear", "quadratic"]

POWERS = {  # of y, and of x, in each term
    "linear": ((0, 0, 1), (0, 1, 0)),
    "quadratic": ((0, 0, 1, 0, 1, 2), (0, 1, 0, 2, 1, 0)),
}
MAX_PATCHES = 250_000

# These bound memory, and were set by hand.
_STRIP_PIXELS = 80_000  # the most that are handled at once
_STRIP_MODES = 9  # with more modes than this, fewer pixels are, in proportion
_TALLEST = 2_000  # rows in a strip, since each of its columns is held with every term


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
    """The basis along one side of the image.

    Attributes:
        nodes: `(pixels, m)`, the m consecutive nodes that act on each pixel.
        weights: `(pixels, m)`, how strongly each does.
    """

    nodes: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, side: int, layout: Layout, patch: int) -> Self:
        """The basis of a layout.

        Args:
            side: the image's height or width, in pixels.
            layout: as for `match_locally`.
            patch: the side of a patch, in pixels.

        Returns:
            The axis. A polynomial's nodes are its powers.
        """
        if layout in POWERS:
            powers = np.arange(np.max(POWERS[layout]) + 1)
            positions = np.linspace(-1, 1, side)
            return cls(np.tile(powers, (side, 1)), positions[:, None] ** powers)
        pixels = np.arange(side)
        count = math.ceil(side / patch)
        if layout == "patches" or count == 1:
            return cls(pixels[:, None] // patch, np.ones((side, 1)))
        # Smooth nodes span the whole side, so that none extrapolates.
        places = (pixels + 0.5) / side * (count - 1)
        previous, share = np.divmod(places, 1)
        nodes = np.stack([previous, previous + 1], axis=1).astype(int)
        return cls(nodes, np.stack([1 - share, share], axis=1))

    @property
    def count(self) -> int:
        """The number of nodes."""
        return self.nodes[-1, -1] + 1

    @property
    def overlap(self) -> int:
        """The number of nodes that act on one pixel, m."""
        return self.nodes.shape[1]

    @property
    def neighbours(self) -> int:
        """The number of nodes that a node may share a pixel with, itself among them."""
        return 2 * self.overlap - 1

    def part(self, pixels: slice) -> Self:
        """Cut out a piece of the axis.

        Args:
            pixels: a run of pixels.

        Returns:
            The axis along them, with their nodes numbered from 0.
        """
        nodes = self.nodes[pixels]
        return type(self)(nodes - nodes[0, 0], self.weights[pixels])

    def span(self, pixels: slice) -> slice:
        """Find the nodes that act on some pixels.

        Args:
            pixels: a run of pixels, with its start and stop given.

        Returns:
            The run of nodes.
        """
        return slice(self.nodes[pixels.start, 0], self.nodes[pixels.stop - 1, -1] + 1)

    def strips(self, width: int) -> list[slice]:
        """Cut the axis down an image into strips that are small enough to handle at once.

        Args:
            width: the image's, in pixels.

        Returns:
            Runs of rows, each of which shares its nodes.
        """
        new_nodes = np.flatnonzero(np.diff(self.nodes[:, 0])) + 1
        height = min(max(_STRIP_PIXELS // width, 1), _TALLEST)
        return [
            slice(top, min(top + height, stop))
            for start, stop in pairwise([0, *new_nodes, len(self.nodes)])
            for top in range(start, stop, height)
        ]


def column_runs(width: int, strips: list[slice], n_modes: int) -> list[slice]:
    """Cut strips across, so that the modes' effects on each piece take little memory.

    Args:
        width: the image's, in pixels.
        strips: its runs of rows.
        n_modes: the number of modes.

    Returns:
        Runs of columns.
    """
    height = max(rows.stop - rows.start for rows in strips)
    pixels = _STRIP_PIXELS * _STRIP_MODES // max(n_modes, _STRIP_MODES)
    return limits.runs(width, pixels // height)
