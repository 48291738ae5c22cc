"""Regularised rivals of `colour.match`, which have a prior but no eigenflows.

Each is a `colour_trials.Method`. It is a sum of terms with Gaussian weights, about "no change",
and its settings are standard deviations in units of a pixel's noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from sklearn.preprocessing import PolynomialFeatures

from ffcore.colour.clipped import fit_clipped
from ffcore.experiments.colour_trials import Method

__all__ = ["Chain", "RidgePolynomial", "ToneCurve", "tuned"]

_BELLS = 16  # along a tone curve; set by hand, to overlap at the narrowest width that is tried


@dataclass(frozen=True)
class ToneCurve:
    """A Gaussian process over tone curves: one curve for all channels, and one more for each.

    Each curve is a gain, an offset and a row of bells, whose sum is a smooth random bend.

    Attributes:
        shared_bend: the scale of the bend for all channels. The higher, the freer it is.
        own_bend: the same for each channel's own bend.
        shared_gain: the scale of the gain for all channels.
        own_gain: the same for each channel's own gain.
        offset: the scale of each offset, relative to that of the gain beside it.
        width: of a bell, along the warped axis.
        power: warps that axis. Under 1, bells are finer among dark values.
        taper: how firmly the bells are held to nothing at black and white; 0 is not at all.
        power_of_gain: the gain's term is `value ** power_of_gain`. Under 1, it lifts shadows most.
    """

    shared_bend: float = 10
    own_bend: float = 2
    shared_gain: float = 20
    own_gain: float = 5
    offset: float = 0.1
    width: float = 0.4
    power: float = 0.6
    taper: float = 0.6
    power_of_gain: float = 0.7

    def __call__(self, before: np.ndarray, after: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Fit and predict.

        Args:
            before: `(N, 3)` known colours in 0..1.
            after: `(N, 3)`, what became of them.
            others: `(M, 3)` colours.

        Returns:
            `(M, 3)`, what the posterior mode makes of them.
        """
        starts, goals = before.T.reshape(-1, 1), after.T.reshape(-1, 1)
        weights = fit_clipped(self._design(before), goals, start=starts, ridge=1)
        changes = self._design(others) @ weights
        return others + changes.reshape(3, -1).T

    def _design(self, colours: np.ndarray) -> np.ndarray:
        """A row for each red value, then for each green one, then for each blue one."""
        values = colours.T[..., None]
        warped = values**self.power
        gaps = warped - np.linspace(0, 1, _BELLS)
        bells = np.exp(-((gaps / self.width) ** 2))
        bells /= np.linalg.norm(bells, axis=2, keepdims=True)
        bends = bells * (4 * warped * (1 - warped)) ** self.taper
        lines = np.dstack([values**self.power_of_gain, np.full_like(values, self.offset)])
        shared = np.dstack([self.shared_bend * bends, self.shared_gain * lines])
        own = np.dstack([self.own_bend * bends, self.own_gain * lines])
        return np.hstack([np.concatenate(shared), block_diag(*own)])


@dataclass(frozen=True)
class RidgePolynomial:
    """A polynomial in all three channels for the change of each, held towards no change.

    Attributes:
        degree: the highest.
        scale: of the linear terms' weights. The higher, the freer they are.
        decay: the factor by which that scale changes with each further degree.
        constant: the scale of the constant, relative to that of the linear terms.
        power: warps the channels first. Under 1, it is finer among dark colours.
        chroma: the scale of differences between channels, relative to that of their mean.
        centre: the warped grey about which it is expanded.
    """

    degree: int = 3
    scale: float = 10
    decay: float = 1
    constant: float = 0.5
    power: float = 0.6
    chroma: float = 1
    centre: float = 0.5

    def __call__(self, before: np.ndarray, after: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Fit and predict.

        Args:
            before: `(N, 3)` known colours in 0..1.
            after: `(N, 3)`, what became of them.
            others: `(M, 3)` colours.

        Returns:
            `(M, 3)`, what the posterior mode makes of them.
        """
        weights = fit_clipped(self._design(before), after, start=before, ridge=1)
        return others + self._design(others) @ weights

    def _design(self, colours: np.ndarray) -> np.ndarray:
        centred = colours**self.power - self.centre
        grey = centred.mean(axis=1, keepdims=True)
        expansion = PolynomialFeatures(self.degree)
        monomials = expansion.fit_transform(grey + self.chroma * (centred - grey))
        degrees = expansion.powers_.sum(axis=1)
        scales = np.where(degrees == 0, self.constant, self.decay ** (degrees - 1.0))
        return self.scale * scales * monomials


@dataclass(frozen=True)
class Chain:
    """One method, and then another for the error that it leaves.

    Attributes:
        first: fitted to the known pixels.
        second: fitted to what the first makes of them.
    """

    first: Method
    second: Method

    def __call__(self, before: np.ndarray, after: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Fit and predict.

        Args:
            before: `(N, 3)` known colours in 0..1.
            after: `(N, 3)`, what became of them.
            others: `(M, 3)` colours.

        Returns:
            `(M, 3)`, what the two make of them.
        """
        moved = self.first(before, after, np.vstack([before, others])).clip(0, 1)
        moved_before, moved_others = np.split(moved, [len(before)])
        return self.second(moved_before, after, moved_others)


# Chosen on the tuning scenes by `python -m benchmarks.tuning.colour_rivals`. For each number of
# known pixels: the curve, the polynomial, and the polynomial that follows the curve.
_TUNED = {
    8: (
        ToneCurve(
            shared_bend=5.0,
            own_bend=1.0,
            shared_gain=20,
            own_gain=10.0,
            offset=0.1,
            width=0.4,
            power=0.6,
            taper=0.6,
            power_of_gain=0.7,
        ),
        RidgePolynomial(degree=3, scale=15, decay=1, constant=2.0, power=0.8, chroma=1, centre=0.5),
        RidgePolynomial(
            degree=3, scale=7.5, decay=1, constant=2.0, power=0.8, chroma=1, centre=0.5
        ),
    ),
    5000: (
        ToneCurve(
            shared_bend=10,
            own_bend=100,
            shared_gain=20,
            own_gain=100,
            offset=0.1,
            width=0.12,
            power=1.2,
            taper=0.3,
            power_of_gain=0.7,
        ),
        RidgePolynomial(
            degree=8, scale=600, decay=5, constant=0.5, power=0.6, chroma=0.4, centre=0.5
        ),
        RidgePolynomial(
            degree=9, scale=600, decay=5, constant=0.5, power=0.6, chroma=0.4, centre=0.5
        ),
    ),
}


def tuned(n_known: int) -> dict[str, Method]:
    """The regularised rivals, at their best settings on the tuning scenes.

    Args:
        n_known: the known pixels that they were tuned for: 8 or 5000.

    Returns:
        The "tone curve", the "ridge polynomial", and "curve, then polynomial".
    """
    if n_known not in _TUNED:
        raise ValueError(f"n_known must be one of {tuple(_TUNED)}, not {n_known}")
    curve, polynomial, after_curve = _TUNED[n_known]
    return {
        "tone curve": curve,
        "ridge polynomial": polynomial,
        "curve, then polynomial": Chain(curve, after_curve),
    }
