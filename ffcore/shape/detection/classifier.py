"""A support vector machine with a Gaussian kernel, held as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_GAMMA = 0.5  # the kernel's sharpness, once the training rows have a total variance of 1


@dataclass(frozen=True, eq=False)
class Classifier:
    """Scores `sum_i weights[i] exp(-|scale * x - centre - support[i]|^2) + bias`."""

    scale: np.ndarray
    centre: np.ndarray
    support: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        expected = (*self.weights.shape, *self.scale.shape), self.scale.shape, (1,)
        if (self.support.shape, self.centre.shape, self.bias.shape) != expected:
            raise ValueError("the shapes of the classifier's arrays do not agree")

    @classmethod
    def train(
        cls,
        rows: np.ndarray,
        labels: np.ndarray,
        sizes: list[int],
        shares: list[float],
        penalty: float,
    ) -> Self:
        """Fit to `(N, D)` rows of blocks of these sizes, each given its share of the variance."""
        from sklearn.svm import SVC

        spreads = np.add.reduceat(rows.var(axis=0), np.cumsum([0, *sizes[:-1]]))
        scales = np.sqrt(_GAMMA * np.divide(shares, sum(shares)) / spreads.clip(1e-4))
        scale = np.repeat(scales, sizes).astype(np.float32)
        centre = rows.mean(axis=0) * scale
        points = rows * scale - centre
        machine = SVC(C=penalty, kernel="precomputed", tol=1e-5).fit(
            _kernel(points, points), labels
        )
        return cls(
            scale, centre, points[machine.support_], machine.dual_coef_[0], machine.intercept_
        )

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return _kernel(rows * self.scale - self.centre, self.support) @ self.weights + self.bias


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = (np.einsum("nd,nd->n", rows, rows) for rows in (first, second))
    return np.exp(2 * (first @ second.T) - a[:, None] - b)
