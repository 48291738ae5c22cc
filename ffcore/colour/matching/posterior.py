"""The most probable colour flow, given a prior of eigenflows and some observed changes.

    change(colour) = sum_k c_k eigenflow_k(colour) + residual(colour) + noise

The coefficients are Gaussian with the eigenvalues as variances, and the residual is a Gaussian
process over the cube. The sizes of all three terms are those that make the data most probable,
so the prior rules when little is known and the residual takes over as evidence grows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from ffcore.compute import allocating

GROUPS = 300  # pixels are pooled in at most this many groups of like colour

# The residual's covariance: (width, variance) of bumps over the cube, and along each channel.
_BUMPS = (0.5, 1.0), (0.2, 0.3), (0.05, 0.5)
_CURVE_WIDTH, _CURVE_VARIANCE = 0.05, 0.2
# And the variance of what is each group's own. In an edited grey or palette image, all of a group's
# pixels share one rounding error, and a smooth flow that tried to follow it would swing wildly.
_NUGGET = 0.002

# The six sizes: noise and then residual, each in brightness and in colour; then the scales of the
# eigenflows and of the LINEAR modes after them. Each has a log-normal prior, and is searched in
# steps of its logarithm.
LINEAR = 9
_TYPICAL = np.array([5 / 255, 2 / 255, 5 / 255, 3 / 255, 0.6, 0.1])
_DOUBT = np.array([1.2, 1.2, 1.0, 1.0, 0.7, 1.2])
_NOISE_TIE = 0.7  # the doubt in the ratio of the two noises
_STEP = 0.35
_QUIETEST = -10  # steps: less noise than rounding to 8 bits leaves

# Brightness and two colour differences. Shading and misalignment disturb the first far more.
_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])


@dataclass(frozen=True, eq=False)
class Evidence:
    """Observed changes, pooled in groups of like colour.

    Attributes:
        colours, changes: `(B, 3)` means of each group.
        counts: the pixels behind each mean.
        scatter: `(3, 3)`, the summed outer products of changes about their groups' means.
        spare: the degrees of freedom in `scatter`.
    """

    colours: np.ndarray
    changes: np.ndarray
    counts: np.ndarray
    scatter: np.ndarray
    spare: float

    @classmethod
    def pool(
        cls,
        groups: np.ndarray,
        colours: np.ndarray,
        expected: np.ndarray,
        errors: np.ndarray,
        trust: np.ndarray,
        precision: np.ndarray,
    ) -> Self:
        """Pool pixels' `errors` about a first guess, which is `expected` at each group's colour.

        Averaging errors, not changes, keeps the flow's curvature within a group out of the noise.
        `trust` is how far each pixel counts at all, and `precision` its relative inverse variance.
        """
        counts = np.bincount(groups, trust)
        means = np.stack(
            [np.bincount(groups, error * trust) / counts for error in errors.T], axis=1
        )
        spread = errors - means[groups]
        spare = (counts - np.bincount(groups, trust**2) / counts).sum()
        weights = trust * precision
        scatter = (spread.T * weights) @ spread
        return cls(colours, expected + means, np.bincount(groups, weights), scatter, spare)


@allocating
def group_colours(colours: np.ndarray) -> np.ndarray:
    """Label colours with a few hundred compact groups, by halving the most spread-out ones."""
    labels, count = np.zeros(len(colours), np.int64), 1
    while count < GROUPS:
        sizes, (means, squares) = np.zeros((count, 1)), np.zeros((2, count, 3))
        for n, label in enumerate(labels):
            sizes[label, 0] += 1
            for c in range(3):
                means[label, c] += colours[n, c]
                squares[label, c] += colours[n, c] * colours[n, c]
        means /= sizes
        spread = squares - sizes * means**2
        widest, worst = np.argmax(spread, axis=1), np.array([row.max() for row in spread])
        split = np.argsort(-worst, kind="mergesort")[: min(GROUPS - count, max(1, 2 * count // 3))]
        split = split[worst[split] > 1e-7]
        if not len(split):
            break
        renamed = np.arange(count)
        renamed[split] = count + np.arange(len(split))
        for n, label in enumerate(labels):
            upper = colours[n, widest[label]] > means[label, widest[label]]
            labels[n] += upper * (renamed[label] - label)
        count += len(split)
    return labels


def infer(
    evidence: Evidence, effects: np.ndarray, residual: "Residual | None"
) -> tuple[np.ndarray, np.ndarray | float]:
    """The posterior mean of the coefficients, and of the residual on its grid.

    Args:
        effects: `(B, 3, K)`, how each mode moves each group's colour, scaled so that its
            coefficient has a prior variance of 1.
        residual: None, to explain the changes by the modes alone.
    """
    root = np.sqrt(evidence.counts)
    stacked = np.dstack([effects, evidence.changes]) * root[:, None, None]
    rows, spectrum = np.tensordot(_OPPONENT, stacked, (1, 1)), np.zeros(len(root))
    if residual is not None:
        # In this frame, noise plus residual has a diagonal covariance whatever their sizes.
        spectrum, rotation = np.linalg.eigh(residual.kernel * root * root[:, None])
        rows = rotation.T @ rows
    scatter = np.diag(_OPPONENT @ evidence.scatter @ _OPPONENT.T)
    parts = slice(0, 1), slice(1, 3)
    kinds = np.repeat([4, 5], [effects.shape[2] - LINEAR, LINEAR + 1])  # each column's size

    def ratio(part: int, apart: int) -> float:
        """The residual's variance over the noise's, when their sizes are `apart` steps apart."""
        return (np.exp(apart * _STEP) * _TYPICAL[2 + part] / _TYPICAL[part]) ** 2

    def variance(part: int, apart: int) -> np.ndarray:
        return 1 + ratio(part, apart) * spectrum.clip(0)

    @cache
    def gram(part: int, apart: int) -> tuple[np.ndarray, float]:
        variances = variance(part, apart)
        whitened = (rows[parts[part]] / np.sqrt(variances)[:, None]).reshape(-1, rows.shape[2])
        return whitened.T @ whitened, np.log(variances).sum()

    @cache
    def fit(steps: tuple[int, ...]) -> tuple[float, np.ndarray]:
        """Minus twice the log posterior of these sizes, and the normal equations under them."""
        logs = np.multiply(steps, _STEP)
        variances = (_TYPICAL * np.exp(logs)) ** 2
        cost = (logs / _DOUBT) @ (logs / _DOUBT) + ((logs[0] - logs[1]) / _NOISE_TIE) ** 2
        system = np.zeros((rows.shape[2],) * 2)
        for part, channels in enumerate(parts):
            products, volume = gram(part, steps[2 + part] - steps[part] if residual else 0)
            system += products / variances[part]
            volume += (len(root) + evidence.spare) * math.log(variances[part])
            cost += (1 + part) * volume + scatter[channels].sum() / variances[part]
        # The changes are the last column, so the factor's last entry is the misfit that is left.
        priors = variances[kinds]
        system.ravel()[:: len(system) + 1] += 1 / priors
        factor = lapack.dpotrf(system.T, lower=True, clean=False)[0].diagonal() ** 2
        return cost + factor[-1] - 1 / priors[-1] + np.log((factor * priors)[:-1]).sum(), system

    best = _descend(lambda steps: fit(steps)[0] if min(steps[:2]) >= _QUIETEST else np.inf, 6)
    system = fit(best)[1]
    coefficients = np.linalg.solve(system[:-1, :-1], system[:-1, -1])
    if residual is None:
        return coefficients, 0.0
    left = rows[..., -1] - rows[..., :-1] @ coefficients
    for part, channels in enumerate(parts):
        apart = best[2 + part] - best[part]
        left[channels] *= ratio(part, apart) / variance(part, apart)
    return coefficients, residual.on_grid((rotation @ left.T * root[:, None]) @ _OPPONENT)


def _descend(cost: Callable[[tuple[int, ...]], float], dimension: int) -> tuple[int, ...]:
    """A local minimum over whole numbers, by steps along one axis at a time from 0."""
    best = (0,) * dimension
    for stride in (4, 2, 1):
        last = None
        while best != last:
            last = best
            for i in range(dimension):
                moves = [
                    (*best[:i], best[i] + step, *best[i + 1 :]) for step in (0, -stride, stride)
                ]
                best = min(moves, key=cost)
    return best


class Residual:
    """The residual flow's covariance among some colours, and from them to the grid `axis`^3."""

    def __init__(self, colours: np.ndarray, axis: np.ndarray) -> None:
        self.to_grid = [_squared_gaps(axis, c) for c in colours.T]
        gaps = [_squared_gaps(c, c) for c in colours.T]
        self.kernel = _CURVE_VARIANCE * sum(_bell(gap, _CURVE_WIDTH) for gap in gaps)
        for width, variance in _BUMPS:
            self.kernel += variance * _bell(sum(gaps), width)
        self.kernel += _NUGGET * np.eye(len(colours))

    def on_grid(self, weights: np.ndarray) -> np.ndarray:
        """`covariance(node, colours) @ weights` at every node, one axis at a time."""
        r, g, b = (_bell(gap, _CURVE_WIDTH) @ weights for gap in self.to_grid)
        total = _CURVE_VARIANCE * (r[:, None, None] + g[:, None] + b)
        for width, variance in _BUMPS:
            r, g, b = (_bell(gap, width) for gap in self.to_grid)
            blue = (b.T[:, :, None] * weights[:, None] * variance).reshape(len(weights), -1)
            total += ((r[:, None] * g).reshape(-1, len(weights)) @ blue).reshape(total.shape)
        return total


def _squared_gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = ((values + 0.02) ** 0.6 for values in (first, second))  # finer among dark colours
    return (a[:, None] - b) ** 2


def _bell(squared: ArrayLike, width: float) -> np.ndarray:
    return np.exp(np.maximum(np.multiply(squared, -0.5 / width**2), -30))
