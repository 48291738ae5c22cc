"""One change of viewpoint and light, applied alike to an image and to its labels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.colour.flow import ColourFlow
from ffcore.flows.field import FeatureFlow
from ffcore.limits import runs
from ffcore.motion.grids import at_pixels

# These were set by hand.
_TILE = 512  # pixels a side that are moved at a time, which bounds the memory
_INVERSION_STEPS = 50  # each shrinks a point's error by the flow's slope, which is about 0.1
_POINTS_PER_SIDE = 17  # of a box, whose sides the motion bends a little

Reader = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class View:
    """What `Sampler.draw` gives: a new view of any image of one size.

    Attributes:
        size: `(H, W)` of the images that it is for.
        motion: over `(y, x)` pixel positions. Each pixel of the view shows the original at its own
            position plus this flow. None keeps everything in place.
        light: the change of colour. None keeps the light.
    """

    size: tuple[int, int]
    motion: FeatureFlow | None = field(repr=False)
    light: ColourFlow | None = field(repr=False)

    def image(self, image: ArrayLike) -> np.ndarray:
        """Move and relight an image. Where the view looks past its edge, the edge is repeated.

        Args:
            image: `(H, W)`, `(H, W, 3)` or `(H, W, 4)`.

        Returns:
            A new array of the same shape and type.
        """
        moved = self._move(images.as_image(image), "image", _read_smoothly)
        if self.light is None:
            return moved
        relit = self.light.apply(moved)
        was_tinted = relit.ndim > moved.ndim
        return relit[..., 1].copy() if was_tinted else relit  # grey stays grey, as its green

    def mask(self, mask: ArrayLike) -> np.ndarray:
        """Move a mask or a map of labels. Values are never blended.

        Args:
            mask: `(H, W)` or `(H, W, C)`, of any type.

        Returns:
            A new array of the same shape and type.
        """
        return self._move(np.asarray(mask), "mask", _read_nearest)

    def points(self, points: ArrayLike) -> np.ndarray:
        """Move keypoints.

        Args:
            points: `(..., 2)`, as `(x, y)` in pixels.

        Returns:
            Where each is seen, in the same shape; perhaps outside the image. NaN stays NaN.
        """
        moved = _rows_of(points, 2, "points must be (..., 2), as (x, y)")
        finite = np.isfinite(moved).all(axis=-1)
        if self.motion is None or not finite.any():
            return moved
        # The flow leads from the view to the original, so solve seen + flow(seen) = original.
        original = seen = moved[finite][:, ::-1]
        for _ in range(_INVERSION_STEPS):
            seen = original - self.motion.at(seen)
        moved[finite] = seen[:, ::-1]
        return moved

    def boxes(self, boxes: ArrayLike) -> np.ndarray:
        """Move boxes.

        Args:
            boxes: `(..., 4)`, as `(x0, y0, x1, y1)` in pixels.

        Returns:
            The box around each moved box, cut to the image. One that left it has no area.
        """
        corners = _rows_of(boxes, 4, "boxes must be (..., 4), as (x0, y0, x1, y1)")
        steps = np.linspace(0, 1, _POINTS_PER_SIDE)
        upright_sides = np.array(list(product([0, 1], steps)))
        unit_square = np.vstack([upright_sides, upright_sides[:, ::-1]])
        low, high = corners[..., None, :2], corners[..., None, 2:]
        outlines = self.points(low + unit_square * (high - low))
        around = np.concatenate([outlines.min(axis=-2), outlines.max(axis=-2)], axis=-1)
        height, width = self.size
        return around.clip(0, [width, height, width, height])

    def _move(self, array: np.ndarray, name: str, read: Reader) -> np.ndarray:
        """Fill the view tile by tile, each with `read(array, x, y)`."""
        if array.shape[:2] != self.size:
            raise ValueError(f"the view is for a size of {self.size}, but {name} is {array.shape}")
        if self.motion is None:
            return array.copy()
        height, width = self.size
        moved = np.empty(array.shape, array.dtype)
        planes = np.moveaxis(self.motion.vectors, 2, 0).astype(np.float32)
        for tile in product(runs(height, _TILE), runs(width, _TILE)):
            rows, columns = (np.arange(run.start, run.stop, dtype=np.float32) for run in tile)
            dy, dx = at_pixels(planes, self.motion.axes, rows, columns)
            y = (dy + rows[:, None]).clip(0, height - 1)
            x = (dx + columns).clip(0, width - 1)
            moved[tile] = read(array, x, y)
        return moved


def _rows_of(values: ArrayLike, length: int, rule: str) -> np.ndarray:
    """A copy as floats, checked to be `(..., length)`. An empty list is `(0, length)`."""
    array = np.array(values, dtype=float)
    if array.shape == (0,):
        return array.reshape(0, length)
    if array.shape[-1:] != (length,):
        raise ValueError(f"{rule}, not {array.shape}")
    return array


def _read_nearest(array: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return array[np.rint(y).astype(int), np.rint(x).astype(int)]


def _read_smoothly(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Interpolate an image at some places, making floats of only the part that they span."""
    left, top = int(x.min()), int(y.min())
    right, bottom = int(x.max()) + 1, int(y.max()) + 1
    part = images.to_unit(image[top : bottom + 1, left : right + 1])
    remap = partial(
        cv2.remap,
        map1=x - left,
        map2=y - top,
        interpolation=cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return images.from_unit(images.resample(remap, part), image.dtype)
