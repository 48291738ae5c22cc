"""Look-up tables as a `.cube` holds them: a curve for each channel, a 3-D grid, or both in turn."""

from dataclasses import dataclass

import numpy as np

from ffcore import images, limits
from ffcore.colour.lattice import interpolation_matrix, look_up
from ffcore.compute import in_threads

_RUN = 2**18  # colours that are mapped at a time, in about 30 MB


@dataclass(frozen=True, eq=False)
class Table:
    """Output colours at evenly spaced inputs. An input beyond them maps as the nearest does.

    Attributes:
        values: `(n, 3)` curves, or an `(n, n, n, 3)` grid indexed `[r, g, b]`.
        low: `(3,)`, each channel's input at the first entry.
        high: `(3,)`, its input at the last.
    """

    values: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def is_grid(self) -> bool:
        """Whether the table is 3-D."""
        return self.values.ndim == 4

    def __call__(self, colours: np.ndarray) -> np.ndarray:
        """Interpolate the table: curves linearly, and a grid tetrahedrally.

        Args:
            colours: `(N, 3)` inputs.

        Returns:
            The `(N, 3)` outputs, unclipped.
        """
        size = len(self.values)
        shares = ((colours - self.low) / (self.high - self.low)).clip(0, 1)
        if self.is_grid:
            return interpolation_matrix(shares, size) @ self.values.reshape(-1, 3)
        places = shares * (size - 1)
        entries = np.minimum(places.astype(int), size - 2)
        below = np.take_along_axis(self.values, entries, axis=0)
        above = np.take_along_axis(self.values, entries + 1, axis=0)
        return below + (places - entries) * (above - below)


def map_colours(tables: tuple[Table, ...], colours: np.ndarray) -> np.ndarray:
    """Pass colours through tables in turn.

    Args:
        tables: the first is applied first.
        colours: `(..., 3)` inputs.

    Returns:
        The outputs, unclipped, in the same shape.
    """
    result = np.array(colours, dtype=float, order="C").reshape(-1, 3)
    for run in limits.runs(len(result), _RUN):
        for table in tables:
            result[run] = table(result[run])
    return result.reshape(colours.shape)


def map_image(tables: tuple[Table, ...], image: np.ndarray) -> np.ndarray:
    """Pass an image through tables in turn.

    Args:
        tables: the first is applied first.
        image: `(H, W, 3 or 4)`.

    Returns:
        An image of the same type, size and alpha, clipped to the type's range.
    """
    first = tables[0]
    if len(tables) == 1 and first.is_grid:
        return look_up(image, first.values, first.low, first.high)
    images.check_values(image, "image")
    result = images.colour_copy(image)

    def map_window(window: limits.Window) -> None:
        pixels = images.rgb(result)[window]
        mapped = map_colours(tables, images.to_unit(pixels, float))
        pixels[:] = images.from_unit(mapped, image.dtype)

    in_threads(map_window, limits.windows(image.shape, _RUN))
    return result
