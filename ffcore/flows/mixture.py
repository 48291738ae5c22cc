"""Mixtures of flows (memo section 5): a few sets of coefficients, each explaining part of an image.

    change[n] = effects[n] @ coefficients[layer of n] + noise

Nothing here knows what the feature is. It serves motion layers, and colour just as well.
"""

import cv2
import numpy as np

MAX_LAYERS = 8
_SAMPLE = 6000
_PROPOSALS = 15  # for each new layer
_LEAST_SHARE = 0.015  # of the pixels, which a new layer must newly explain


def fit_layer(
    effects: np.ndarray, changes: np.ndarray, weights: np.ndarray, noise: float
) -> np.ndarray:
    """The M step: weighted least squares on `(N, D, K)` effects, with a unit prior."""
    design = effects.reshape(-1, effects.shape[2])
    weighted = design * np.repeat(weights, effects.shape[1])[:, None]
    return np.linalg.solve(
        weighted.T @ design + noise**2 * np.eye(design.shape[1]), changes.ravel() @ weighted
    )


def find_layers(
    effects: np.ndarray,
    changes: np.ndarray,
    *,
    noise: float,
    at_least: int = 1,
    seed: int = 0,
    mask: np.ndarray | None = None,
) -> np.ndarray:
    """The `(layers, K)` coefficients of a mixture, by greedy proposals and then EM.

    Each proposal grows from a small neighbourhood. Layers are added while one explains enough
    pixels that no other comes near, which chooses their number.

    Args:
        effects: `(H, W, D, K)`, how each of K modes changes each pixel's feature.
        changes: `(H, W, D)`, as observed.
        noise: the error that a right layer may leave.
        mask: `(H, W)`, True where the change is known.
    """
    rng, (height, width) = np.random.default_rng(seed), changes.shape[:2]
    order = rng.permutation(height * width)
    y, x = np.divmod((order if mask is None else order[mask.ravel()[order]])[:_SAMPLE], width)
    modes, seen = effects[y, x].astype(float), changes[y, x].astype(float)

    def closeness(coefficients: np.ndarray, tolerance: float = noise) -> np.ndarray:
        errors = (modes.reshape(-1, len(coefficients)) @ coefficients).reshape(seen.shape) - seen
        return np.exp(-0.5 * np.einsum("nd,nd->n", errors, errors) / tolerance**2)

    def grow(seed: int, free: np.ndarray) -> np.ndarray:
        near = np.argsort(np.hypot(x - x[seed], y - y[seed]))[: len(x) // 100 + 5]
        coefficients = fit_layer(modes[near], seen[near], np.ones(len(near)), noise)
        for _ in range(4):
            coefficients = fit_layer(modes, seen, closeness(coefficients) ** 2 * free, noise)
        return coefficients

    layers: list[np.ndarray] = []
    free = np.ones(len(x))
    while len(layers) < MAX_LAYERS:
        seeds = rng.choice(len(x), _PROPOSALS, p=(free + 1e-9) / (free + 1e-9).sum())
        best = max((grow(seed, free) for seed in seeds), key=lambda c: closeness(c) @ free)
        if len(layers) >= at_least and closeness(best) @ free < _LEAST_SHARE * len(x):
            break
        layers.append(best)
        for _ in range(3):
            likelihoods = np.array([closeness(layer) for layer in layers])
            shares = likelihoods / (likelihoods.sum(axis=0) + 0.05)  # the rest is the outliers'
            layers = [fit_layer(modes, seen, share, noise) for share in shares]
        free = (1 - np.max([closeness(layer, 2 * noise) for layer in layers], axis=0)) ** 2
    return np.array(layers)


def assign(costs: np.ndarray, *, coherence: float = 5.0) -> np.ndarray:
    """The E step with spatial coherence: `(layers, H, W)` shares from minus log likelihoods.

    It is mean-field inference, in which a pixel's neighbours vote for their own layers.
    """
    votes = np.zeros(costs.shape, np.float32)
    for sigma in (6, 4, 3, 2, 2, 2, 2, 2):
        logits = coherence * votes - costs
        shares = np.exp(logits - logits.max(axis=0))
        shares /= shares.sum(axis=0)
        votes = np.array([cv2.GaussianBlur(share, (0, 0), sigma) for share in shares])
    return shares
