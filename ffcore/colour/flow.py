"""A flow over the RGB cube: how every colour changes from one image to another (memo section 4)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.colour import cube
from ffcore.colour.lattice import MAX_SIZE
from ffcore.colour.pairs import known_pixels
from ffcore.colour.tables import Table, map_colours, map_image
from ffcore.flows.field import FeatureFlow, grid_nodes
from ffcore.io.paths import PathLike

# Set by hand.
_USUAL_SIZES = 33, 65, cube.MAX_WRITTEN  # what `to_cube` tries for a flow that must be resampled
_UNSEEN = 0.5  # levels of 255: an error that rounding to 8 bits also makes
_TOLERABLE = 2  # levels of 255: the most that `to_cube` may lose unless it is given a size
_PROBES = 200_000  # random 8-bit colours at which that error is measured
_SHAPED_SIZE = 33  # nodes a side at which a `ShapedFlow` shows its vectors
_DOUBLE_PIXELS = 2**22  # past this many, colours are held in single precision, to halve the memory


class ColourFlow(FeatureFlow):
    """Displacements on an even `(n, n, n)` grid over the unit cube, indexed `[r, g, b]`."""

    @classmethod
    def from_vectors(cls, vectors: ArrayLike) -> Self:
        """Make a flow from its displacements.

        Args:
            vectors: `(n, n, n, 3)`, indexed `[r, g, b]`, in units of the cube's side.

        Returns:
            The flow, on an even grid over the unit cube.
        """
        array = np.asarray(vectors, dtype=float)
        if array.ndim != 4 or array.shape != (len(array), len(array), len(array), 3):
            raise ValueError(f"a colour flow must be (n, n, n, 3), not {array.shape}")
        if not np.isfinite(array).all():
            raise ValueError("the colour flow holds NaN or infinity")
        return cls(cube_axes(len(array)), array)

    @classmethod
    def from_cube(cls, path: PathLike) -> "ColourFlow":
        """Read a `.cube` LUT: a 3-D table, a 1-D table, or a shaper and then a 3-D table.

        Args:
            path: the file to read.

        Returns:
            The flow. `apply` maps a colour outside the file's domain as the nearest inside.

        Raises:
            ValueError: naming the file and the cause, if it is damaged or has no single meaning.
        """
        tables = cube.read(path)
        first = tables[0]
        if first.is_grid:
            axes = tuple(np.linspace(first.low, first.high, len(first.values)).T)
            vectors = first.values
            vectors -= grid_nodes(axes)  # in place, since the largest table takes 400 MB
            return cls(axes, vectors)
        axes = cube_axes(_SHAPED_SIZE)
        nodes = grid_nodes(axes)
        return ShapedFlow(axes, map_colours(tables, nodes) - nodes, tables)

    def to_cube(
        self, path: PathLike, size: int | None = None, *, title: str = "ffcore colour flow"
    ) -> None:
        """Write a 3-D `.cube` LUT that FFmpeg and OpenColorIO read alike.

        Args:
            path: the file to write.
            size: nodes a side, 2 to 129, at which the flow is sampled over 0..1. By default the
                flow's own grid is written, which equals `apply` under tetrahedral interpolation.
                If the two programs would differ on that, a size that keeps the flow is chosen.
            title: the name that editors show.

        Raises:
            ValueError: if `size` is not given, and no size keeps the flow to within two levels.
        """
        tables = self._tables()
        if size is not None:
            limits.check_count(size, "size", 2, cube.MAX_WRITTEN)
            table = _sampled(tables, size)
        elif cube.is_portable(tables[0]):
            table = tables[0]
        else:
            table = _sampled_closely(tables, path)
        cube.write(path, table, title)

    def apply(self, image: ArrayLike) -> np.ndarray:
        """Move every pixel's colour along the flow.

        Args:
            image: `(H, W)`, `(H, W, 3)` or `(H, W, 4)`.

        Returns:
            An image of the same type, size and alpha, clipped to the type's range. A grey image
            stays `(H, W)` unless the flow tints greys.
        """
        array, tables = images.as_array(image), self._tables()
        if array.ndim == 3:
            return map_image(tables, array)
        result = map_image(tables, images.rgb(array))
        greys = map_colours(tables, _grey_ramp())
        neutral = np.ptp(greys, axis=1).max() < _UNSEEN / 255
        return result[..., 1].copy() if neutral else result

    def _tables(self) -> tuple[Table, ...]:
        """The flow as look-up tables, in the order in which they apply."""
        low = np.array([axis[0] for axis in self.axes])
        high = np.array([axis[-1] for axis in self.axes])
        return (Table(self.nodes + self.vectors, low, high),)


@dataclass(frozen=True, eq=False)
class ShapedFlow(ColourFlow):
    """A flow that starts with a curve for each channel, which may be too steep for any grid.

    `vectors` only samples it. Every method uses the tables themselves.

    Attributes:
        tables: the curves, and then the 3-D table if there is one.
    """

    tables: tuple[Table, ...]

    def at(self, features: ArrayLike) -> np.ndarray:
        """The displacement of some colours.

        Args:
            features: `(..., 3)` colours.

        Returns:
            What the tables make of each, less the colour itself.
        """
        colours = self._points(features)
        return map_colours(self.tables, colours) - colours

    def _tables(self) -> tuple[Table, ...]:
        return self.tables


def _grey_ramp() -> np.ndarray:
    """The 256 greys of an 8-bit image, `(256, 3)` in 0..1."""
    return np.linspace(np.zeros(3), np.ones(3), 256)


def _sampled(tables: tuple[Table, ...], size: int) -> Table:
    """The tables as one grid over the unit cube."""
    return Table(map_colours(tables, grid_nodes(cube_axes(size))), np.zeros(3), np.ones(3))


def _sampled_closely(tables: tuple[Table, ...], path: PathLike) -> Table:
    """The smallest usual grid that does what the tables do."""
    scattered = np.random.default_rng(0).integers(256, size=(_PROBES, 3)) / 255
    probes = np.vstack([_grey_ramp(), scattered])
    wanted = map_colours(tables, probes).clip(0, 1)
    for size in _USUAL_SIZES:
        table = _sampled(tables, size)
        error = 255 * np.abs(table(probes).clip(0, 1) - wanted).max()
        if error <= _UNSEEN:
            break
    if error > _TOLERABLE:
        raise ValueError(
            f"cannot write {path}: the flow bends too sharply for a 3-D table, and even "
            f"{size} nodes a side are {error:.1f} levels off; pass size= to accept such a loss"
        )
    return table


def cube_axes(size: int) -> tuple[np.ndarray, ...]:
    """The axes of an even grid over the unit cube.

    Args:
        size: nodes a side, 2 to 256.

    Returns:
        The `(size,)` nodes along red, green and blue.
    """
    limits.check_count(size, "size", 2, MAX_SIZE)
    return (np.linspace(0, 1, size),) * 3


def estimate_flow(
    source: ArrayLike,
    target: ArrayLike,
    *,
    sigma: float,
    size: int = 16,
    mask: ArrayLike | None = None,
) -> ColourFlow:
    """The memo's equation 3 for two aligned images.

    Args:
        source: the image before the change, `(H, W)` or `(H, W, 3 or 4)`.
        target: the same view after it, of the same height and width.
        sigma: the memo's sigma: the width of the average, in the unit cube. A larger one gives
            a smoother flow. The eigenflows use 4 / 255.
        size: nodes along each axis, 2 to 256.
        mask: `(H, W)`, True where the target is known.

    Returns:
        The flow, on a grid over the unit cube.
    """
    axes = cube_axes(size)
    if not sigma > 0:
        raise ValueError(f"sigma must be positive, not {sigma}")
    first = images.as_array(source, "source")
    limits.check_dense(first.shape, "source")
    before, after = known_pixels(first, target, mask)
    if before.dtype == after.dtype == np.uint8:
        white = 255
    else:
        precision = np.float64 if len(before) <= _DOUBLE_PIXELS else np.float32
        white = 1
        before, after = images.to_unit(before, precision), images.to_unit(after, precision)
    scaled_axes = [axis * white for axis in axes]
    flow = FeatureFlow.estimate(before, after, axes=scaled_axes, sigma=sigma * white)
    return ColourFlow(axes, flow.vectors / white)
