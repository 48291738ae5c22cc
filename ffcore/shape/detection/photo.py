"""A photo as the detector sees it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore.shape.contours import Contours
from ffcore.shape.edges import edges_of
from ffcore.shape.segments import find_segments, segment_borders
from ffcore.shape.tracing import trace


@dataclass(frozen=True, eq=False)
class TracedPhoto:
    """A photo's contours, in its own pixels.

    Attributes:
        shape: its `(H, W)`.
        contours: what the templates and the features see.
        choices: what the programme selects among: the same, or the borders of segments.
    """

    shape: tuple[int, ...]
    contours: Contours
    choices: Contours

    @classmethod
    def of(cls, photo: ArrayLike, edges: ArrayLike | None = None, *, segments: bool) -> Self:
        """Trace a photo.

        Args:
            photo: grey, RGB or RGBA.
            edges: its `(H, W)` edge map. By default, `find_edges` makes one.
            segments: whether the programme selects among regions.

        Returns:
            The traced photo.
        """
        lines, shape = edges_of(photo, edges)
        contours = choices = trace(lines).resized(lines.shape, shape)
        if segments:
            choices = segment_borders(find_segments(lines), lines).resized(lines.shape, shape)
        return cls(shape, contours, choices)

    def transformed(self, matrix: np.ndarray, shift: ArrayLike = (0, 0)) -> Self:
        """Move every point by `point @ matrix + shift`.

        Args:
            matrix: `(2, 2)`.
            shift: `(x, y)`, in pixels.

        Returns:
            The moved contours, with the same `shape`.
        """
        contours = choices = self.contours.transformed(matrix, shift)
        if self.choices is not self.contours:
            choices = self.choices.transformed(matrix, shift)
        return replace(self, contours=contours, choices=choices)

    def flipped(self, signs: tuple[int, int]) -> Self:
        """Mirror the photo.

        Args:
            signs: for x and for y, -1 to mirror along that axis and 1 to keep it.

        Returns:
            The mirrored photo.
        """
        last_pixel = np.subtract(self.shape[::-1], 1)
        return self.transformed(np.diag(signs), last_pixel * np.less(signs, 0))
