"""The most probable colour flow, given a prior of eigenflows and some observed changes.

    change(colour) = sum_k c_k eigenflow_k(colour) + residual(colour) + noise

The coefficients are Gaussian with the eigenvalues as variances, and the residual is a Gaussian
process over the cube. The sizes of all three terms are those that make the data most probable,
so the prior rules when little is known and the residual takes over as evidence grows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.linalg import cho_solve

GROUPS = 300  # pixels are pooled in at most this many groups of like colour

# The residual's covariance: (width, variance) of bumps over the cube, and along each channel.
_BUMPS = (0.5, 1.0), (0.2, 0.3), (0.05, 0.5)
_CURVE_WIDTH, _CURVE_VARIANCE = 0.05, 0.2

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


def group_colours(colours: np.ndarray) -> np.ndarray:
    """Label colours with a few hundred compact groups, by halving the most spread-out ones."""
    labels, count, channels = np.zeros(len(colours), int), 1, np.ascontiguousarray(colours.T)
    while count < GROUPS:
        sizes = np.bincount(labels)
        means = np.array([np.bincount(labels, c) for c in channels]) / sizes
        spread = np.array([np.bincount(labels, c * c) for c in channels]) - sizes * means**2
        widest, worst = spread.argmax(axis=0), spread.max(axis=0)
        split = np.argsort(-worst, kind="stable")[: min(GROUPS - count, max(1, 2 * count // 3))]
        if not len(split := split[worst[split] > 1e-7]):
            break
        renamed = np.arange(count)
        renamed[split] = count + np.arange(len(split))
        middles = means[widest, np.arange(count)]
        upper = channels[widest[labels], np.arange(len(labels))] > middles[labels]
        labels, count = np.where(upper, renamed[labels], labels), count + len(split)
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
    if residual is None:
        spectrum, rotation = np.zeros(len(root)), np.eye(len(root))
    else:
        spectrum, rotation = np.linalg.eigh(residual.kernel * root * root[:, None])
    # In this frame, noise plus residual has a diagonal covariance whatever their sizes.
    stacked = np.dstack([effects, evidence.changes]) * root[:, None, None]
    rows = rotation.T @ np.tensordot(_OPPONENT, stacked, (1, 1))
    scatter = np.diag(_OPPONENT @ evidence.scatter @ _OPPONENT.T)
    parts = [0], [1, 2]

    def ratio(part: int, apart: int) -> float:
        """The residual's variance over the noise's, when their sizes are `apart` steps apart."""
        return (np.exp(apart * _STEP) * _TYPICAL[2 + part] / _TYPICAL[part]) ** 2

    @cache
    def gram(part: int, apart: int) -> tuple[np.ndarray, np.ndarray]:
        variance = 1 + ratio(part, apart) * spectrum.clip(0)
        whitened = (rows[parts[part]] / np.sqrt(variance)[:, None]).reshape(-1, rows.shape[2])
        return whitened.T @ whitened, variance

    @cache
    def fit(steps: tuple[int, ...]) -> tuple[float, np.ndarray]:
        """Minus twice the log posterior of these sizes, and the coefficients under them."""
        logs = np.multiply(steps, _STEP)
        variances = (_TYPICAL * np.exp(logs)) ** 2
        cost = ((logs / _DOUBT) ** 2).sum() + ((logs[0] - logs[1]) / _NOISE_TIE) ** 2
        total = np.zeros((rows.shape[2],) * 2)
        for part, channels in enumerate(parts):
            products, variance = gram(part, steps[2 + part] - steps[part])
            total += products / variances[part]
            volume = np.log(variance).sum() + (len(root) + evidence.spare) * np.log(variances[part])
            cost += len(channels) * volume + scatter[channels].sum() / variances[part]
        scales = np.sqrt(np.repeat(variances[4:], [effects.shape[2] - LINEAR, LINEAR]))
        precision = total[:-1, :-1] * scales * scales[:, None] + np.eye(len(scales))
        factor = np.linalg.cholesky(precision)
        mean = scales * cho_solve((factor, True), scales * total[:-1, -1], check_finite=False)
        cost += total[-1, -1] - mean @ total[:-1, -1] + 2 * np.log(factor.diagonal()).sum()
        return cost, mean

    best = _descend(lambda steps: fit(steps)[0] if min(steps[:2]) >= _QUIETEST else np.inf, 6)
    coefficients = fit(best)[1]
    if residual is None:
        return coefficients, 0.0
    left = rows[..., -1] - rows[..., :-1] @ coefficients
    for part, channels in enumerate(parts):
        apart = best[2 + part] - best[part]
        left[channels] *= ratio(part, apart) / gram(part, apart)[1]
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
        self.colours, self.axis = colours, axis
        self.kernel = _CURVE_VARIANCE * sum(_bumps(c, c, _CURVE_WIDTH) for c in colours.T)
        for width, variance in _BUMPS:
            r, g, b = (_bumps(c, c, width) for c in colours.T)
            self.kernel += variance * r * g * b

    def on_grid(self, weights: np.ndarray) -> np.ndarray:
        """`covariance(node, colours) @ weights` at every node, one axis at a time."""
        r, g, b = (_bumps(self.axis, c, _CURVE_WIDTH) @ weights for c in self.colours.T)
        total = _CURVE_VARIANCE * (r[:, None, None] + g[:, None] + b)
        for width, variance in _BUMPS:
            r, g, b = (_bumps(self.axis, c, width) for c in self.colours.T)
            blue = (b.T[:, :, None] * weights[:, None] * variance).reshape(len(weights), -1)
            total += ((r[:, None] * g).reshape(-1, len(weights)) @ blue).reshape(total.shape)
        return total


def _bumps(first: np.ndarray, second: np.ndarray, width: float) -> np.ndarray:
    a, b = ((values + 0.02) ** 0.6 for values in (first, second))  # finer among dark colours
    return np.exp(np.maximum(-0.5 * ((a[:, None] - b) / width) ** 2, -30))
