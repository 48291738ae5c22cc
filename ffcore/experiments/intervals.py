"""95% intervals, by resampling whole scenes or photos."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["Interval", "bootstrap_mean", "bootstrap_ratio"]

_RESAMPLINGS = 2000
_PERCENTILES = 2.5, 97.5


class Interval(NamedTuple):
    """An estimate and its 95% interval. It formats as `mean (low to high)`.

    Attributes:
        mean: the estimate, from all of the items.
        low: the interval's lower end.
        high: its upper end.

    >>> f"{Interval(0.5, 0.25, 0.75):.2f}"
    '0.50 (0.25 to 0.75)'
    """

    mean: float
    low: float
    high: float

    def __format__(self, style: str) -> str:
        return f"{self.mean:{style}} ({self.low:{style}} to {self.high:{style}})"


def bootstrap_mean(values: ArrayLike) -> Interval:
    """Estimate a mean. For a paired comparison, pass the differences.

    Args:
        values: `(N,)`, one for each independent item.

    Returns:
        The mean, with its percentile interval.
    """
    return bootstrap_ratio(values, np.ones(np.shape(values)))


def bootstrap_ratio(ours: ArrayLike, theirs: ArrayLike) -> Interval:
    """Estimate the ratio of two means over the same items, which are resampled together.

    Args:
        ours: `(N,)`, one for each independent item.
        theirs: `(N,)`, for the same items.

    Returns:
        The mean of `ours` over that of `theirs`, with its percentile interval.
    """
    above, below = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    if above.ndim != 1 or above.shape != below.shape or not len(above):
        raise ValueError(f"both must be (N,) with N >= 1, not {above.shape} and {below.shape}")
    picks = np.random.default_rng(0).integers(len(above), size=(_RESAMPLINGS, len(above)))
    ratios = above[picks].sum(axis=1) / below[picks].sum(axis=1)
    low, high = np.percentile(ratios, _PERCENTILES)
    return Interval(float(above.sum() / below.sum()), float(low), float(high))
