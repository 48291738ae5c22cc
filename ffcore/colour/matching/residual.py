"""What no mode explains: a Gaussian process over the colour cube."""

import numpy as np

# Set by hand, on the tuning scenes that notebook 22 describes. The covariance is a sum of
# bells. Their widths are in the warped cube, and their variances are relative: the fit scales them.
_BUMPS = (0.5, 1.0), (0.2, 0.3), (0.05, 0.5)  # the width and variance of each over the whole cube
_CURVE_WIDTH, _CURVE_VARIANCE = 0.05, 0.2  # and of one along each channel: a tone curve
_WARP_POWER, _WARP_LIFT = 0.6, 0.02  # (value + lift) ** power makes bells finer among dark colours
# The variance of what is each group's own. In an edited grey or palette image, all of a group's
# pixels share one rounding error, and a smooth flow that tried to follow it would swing wildly.
_NUGGET = 0.002

_LEAST_EXPONENT = -30  # smaller bells matter to nothing, and their products would underflow


class Residual:
    """The residual flow's covariance among some colours, and from them to the nodes of a grid.

    Args:
        colours: `(B, 3)` in 0..1.
        axis: `(n,)`, the grid's nodes along each channel.

    Attributes:
        kernel: `(B, B)`, the covariance among the colours.
    """

    def __init__(self, colours: np.ndarray, axis: np.ndarray) -> None:
        self._gaps_to_grid = [_squared_gaps(axis, channel) for channel in colours.T]
        red, green, blue = (_squared_gaps(channel, channel) for channel in colours.T)
        squared_distances = red + green + blue
        curves = _bell(red, _CURVE_WIDTH) + _bell(green, _CURVE_WIDTH) + _bell(blue, _CURVE_WIDTH)
        self.kernel = _CURVE_VARIANCE * curves
        for width, variance in _BUMPS:
            self.kernel += variance * _bell(squared_distances, width)
        self.kernel += _NUGGET * np.eye(len(colours))

    def on_grid(self, weights: np.ndarray) -> np.ndarray:
        """`covariance(node, colours) @ weights` at every node.

        Args:
            weights: `(B, 3)`, a vector for each colour.

        Returns:
            The `(n, n, n, 3)` displacements.
        """
        red, green, blue = (_bell(gap, _CURVE_WIDTH) @ weights for gap in self._gaps_to_grid)
        total = _CURVE_VARIANCE * (red[:, None, None] + green[:, None] + blue)
        for width, variance in _BUMPS:
            # A bump is a product of bells along the channels, so it is never held at every node.
            red, green, blue = (_bell(gap, width) for gap in self._gaps_to_grid)
            red_green = (red[:, None] * green).reshape(-1, len(weights))
            weighted_blue = blue.T[:, :, None] * weights[:, None] * variance
            bumps = red_green @ weighted_blue.reshape(len(weights), -1)
            total += bumps.reshape(total.shape)
        return total


def _squared_gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From each of some values of one channel to each of some others, in the warped cube."""
    rows = (first + _WARP_LIFT) ** _WARP_POWER
    columns = (second + _WARP_LIFT) ** _WARP_POWER
    return (rows[:, None] - columns) ** 2


def _bell(squared_gaps: np.ndarray, width: float) -> np.ndarray:
    exponent = squared_gaps * (-0.5 / width**2)
    return np.exp(np.maximum(exponent, _LEAST_EXPONENT))
