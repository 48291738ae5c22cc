"""A support vector machine with a Gaussian kernel, held as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Tuned on ETHZ's training images; that search was not kept.
_SHARPNESS = 0.5  # of the kernel, once the training rows have a total variance of 1

_LEAST_VARIANCE = 1e-4  # a block that hardly varies is not blown up
_TOLERANCE = 1e-5  # of the SVM's optimum; tight, so that other machines find the same one


@dataclass(frozen=True, eq=False)
class Classifier:
    """Scores `sum_i weights[i] exp(-|scale * x - centre - support[i]|^2) + bias`.

    Attributes:
        scale: `(D,)`, the factor on each feature.
        centre: `(D,)`, the scaled training rows' mean.
        support: `(S, D)`, the support vectors, scaled and centred.
        weights: `(S,)`.
        bias: `(1,)`.
    """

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
        """Fit the machine.

        Args:
            rows: `(N, D)`, each made of blocks of features.
            labels: `(N,)`, True for the class.
            sizes: the length of each block.
            shares: each block's relative share of the variance, after scaling.
            penalty: the SVM's C. Higher fits the training rows more closely.

        Returns:
            The classifier.
        """
        from sklearn.svm import SVC

        block_starts = np.cumsum([0, *sizes[:-1]])
        variances = np.add.reduceat(rows.var(axis=0), block_starts).clip(_LEAST_VARIANCE)
        wanted = _SHARPNESS * np.divide(shares, sum(shares))
        scale = np.repeat(np.sqrt(wanted / variances), sizes).astype(np.float32)
        centre = rows.mean(axis=0) * scale
        points = rows * scale - centre

        machine = SVC(C=penalty, kernel="precomputed", tol=_TOLERANCE)
        machine.fit(_kernel(points, points), labels)
        support = points[machine.support_]
        return cls(scale, centre, support, machine.dual_coef_[0], machine.intercept_)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Score candidates.

        Args:
            rows: `(N, D)`.

        Returns:
            `(N,)`; higher is more like the class.
        """
        return _kernel(rows * self.scale - self.centre, self.support) @ self.weights + self.bias


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """scikit-learn's `rbf_kernel` with gamma 1. Detection would wait a second to import that."""
    first_norms, second_norms = (np.einsum("nd,nd->n", rows, rows) for rows in (first, second))
    return np.exp(2 * (first @ second.T) - first_norms[:, None] - second_norms)
