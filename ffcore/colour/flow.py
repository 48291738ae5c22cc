"""A flow over the RGB cube: how every colour changes from one image to another (memo section 4)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.colour import cube
from ffcore.colour.lattice import MAX_SIZE, look_up
from ffcore.colour.pairs import known_pixels
from ffcore.field import FeatureFlow, grid_nodes
from ffcore.io.paths import PathLike


class ColourFlow(FeatureFlow):
    """Displacements on an even `(n, n, n)` grid over the unit cube, indexed `[r, g, b]`."""

    @classmethod
    def from_vectors(cls, vectors: ArrayLike) -> Self:
        """The flow with these `(n, n, n, 3)` displacements."""
        array = np.asarray(vectors, dtype=float)
        if array.ndim != 4 or array.shape != (*[len(array)] * 3, 3):
            raise ValueError(f"a colour flow must be (n, n, n, 3), not {array.shape}")
        if not np.isfinite(array).all():
            raise ValueError("the colour flow holds NaN or infinity")
        return cls(cube_axes(len(array)), array)

    @classmethod
    def from_cube(cls, path: PathLike) -> Self:
        """Read a 3-D `.cube` LUT. Colours outside its domain map as the nearest inside does."""
        table, low, high = cube.read(path)
        axes = tuple(np.linspace(low, high, len(table)).T)
        return cls(axes, table - grid_nodes(axes))

    def to_cube(self, path: PathLike, *, title: str = "ffcore colour flow") -> None:
        """Write the flow as a `.cube` LUT, equal to `apply` under tetrahedral interpolation."""
        cube.write(path, self.nodes + self.vectors, *self._domain(), title)

    def _domain(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([a[0] for a in self.axes]), np.array([a[-1] for a in self.axes])

    def apply(self, image: ArrayLike) -> np.ndarray:
        """Move every pixel's colour along the flow, keeping the image's type, size and alpha.

        Results are clipped to the type's range. A grey image stays `(H, W)` unless the flow
        tints greys.
        """
        array, table = images.as_array(image), self.nodes + self.vectors
        result = look_up(images.rgb(array) if array.ndim == 2 else array, table, *self._domain())
        if array.ndim == 2 and np.ptp(np.einsum("iiic->ic", table), axis=1).max() < 0.5 / 255:
            return result[..., 1].copy()
        return result


def cube_axes(size: int) -> tuple[np.ndarray, ...]:
    """The axes of a colour grid with `size` nodes a side."""
    if not 2 <= size <= MAX_SIZE:
        raise ValueError(f"size must be 2 to {MAX_SIZE}, not {size}")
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
        sigma: the width of the average, in the unit cube. The eigenflows use 4 / 255.
        size: nodes along each axis.
        mask: `(H, W)`, True where the target is known.
    """
    axes = cube_axes(size)
    before, after = known_pixels(source, target, mask)
    if before.dtype == after.dtype == np.uint8:
        white = 255
    else:
        white, before, after = 1, images.to_unit(before, float), images.to_unit(after, float)
    if not sigma > 0:
        raise ValueError(f"sigma must be positive, not {sigma}")
    flow = FeatureFlow.estimate(before, after, axes=[a * white for a in axes], sigma=sigma * white)
    return ColourFlow(axes, flow.vectors / white)
