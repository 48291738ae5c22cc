"""Mixtures of flows (memo section 5): a few sets of coefficients, each explaining part of an image.

    change[n] = effects[n] @ coefficients[layer of n] + noise

Nothing here knows what the feature is. It serves motion layers, and colour just as well.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ffcore.compute import one_blas_thread

MAX_LAYERS = 8

# The memo gives no method, so all of these are ours. They were set by hand.
_SAMPLE_SIZE = 6000  # pixels from which the layers are found
_PROPOSALS = 15  # tried for each new layer; more find smaller layers, and take longer
_PIXELS_PER_NEIGHBOUR = 100  # a proposal starts from one in so many of those pixels,
_EXTRA_NEIGHBOURS = 5  # and this many more
_GROWTH_STEPS = 4  # times that a proposal is fitted again to the pixels that it explains
_LEAST_SHARE = 0.015  # of the pixels, which a new layer must newly explain
_EM_STEPS = 3  # over all layers, after each is added
_OUTLIER_LIKELIHOOD = 0.05  # a pixel whose layers are less likely is mostly an outlier
_CLAIM_WIDTH = 2  # in noises: a pixel this near to a layer is little use to the next
_LEAST_CHANCE = 1e-9  # of starting a proposal, so that one can start when all is explained
_VOTE_BLURS = (6, 4, 3, 2, 2, 2, 2, 2)  # pixels: how far votes reach in each round of `assign`


def fit_layer(
    effects: np.ndarray, changes: np.ndarray, weights: np.ndarray, noise: float
) -> np.ndarray:
    """The M step: weighted least squares, with a unit prior on the coefficients.

    Args:
        effects: `(N, D, K)`, how each of K modes changes each pixel's feature.
        changes: `(N, D)`, as observed.
        weights: `(N,)`, each pixel's share in this layer.
        noise: the error expected of a change, in its units. More pulls the result towards zero.

    Returns:
        The `(K,)` coefficients.
    """
    _, dimension, n_modes = effects.shape
    design = effects.reshape(-1, n_modes)
    weighted = design * np.repeat(weights, dimension)[:, None]
    normal = weighted.T @ design + noise**2 * np.eye(n_modes)
    return np.linalg.solve(normal, changes.ravel() @ weighted)


@one_blas_thread()
def find_layers(
    effects: np.ndarray,
    changes: np.ndarray,
    *,
    noise: float,
    at_least: int = 1,
    seed: int = 0,
    mask: np.ndarray | None = None,
) -> np.ndarray:
    """Fit a mixture, by greedy proposals and then EM.

    Each proposal grows from a small neighbourhood. Layers are added while one explains enough
    pixels that no other comes near, which chooses their number.

    Args:
        effects: `(H, W, D, K)`, how each of K modes changes each pixel's feature.
        changes: `(H, W, D)`, as observed.
        noise: the error that a right layer may leave, in the feature's units. More gives fewer
            layers.
        at_least: the fewest layers to find.
        seed: for the choice of pixels and of proposals.
        mask: `(H, W)`, True where the change is known.

    Returns:
        The `(layers, K)` coefficients, in the order found.
    """
    rng = np.random.default_rng(seed)
    height, width = changes.shape[:2]
    pixels = rng.permutation(height * width)
    if mask is not None:
        pixels = pixels[mask.ravel()[pixels]]
    y, x = np.divmod(pixels[:_SAMPLE_SIZE], width)
    sample = _Sample(x, y, effects[y, x].astype(float), changes[y, x].astype(float), noise)

    layers: list[np.ndarray] = []
    unexplained = np.ones(len(x))
    while len(layers) < MAX_LAYERS:
        chances = unexplained + _LEAST_CHANCE
        starts = rng.choice(len(x), _PROPOSALS, p=chances / chances.sum())
        proposals = [sample.grow(start, unexplained) for start in starts]
        gains = [sample.likelihood(proposal) @ unexplained for proposal in proposals]
        if len(layers) >= at_least and max(gains) < _LEAST_SHARE * len(x):
            break
        layers.append(proposals[np.argmax(gains)])
        for _ in range(_EM_STEPS):
            layers = sample.em_step(layers)
        claims = [sample.likelihood(layer, _CLAIM_WIDTH) for layer in layers]
        unexplained = (1 - np.max(claims, axis=0)) ** 2
    return np.array(layers)


def assign(costs: np.ndarray, *, coherence: float = 5.0) -> np.ndarray:
    """The E step with spatial coherence.

    It is mean-field inference, in which a pixel's neighbours vote for their own layers.

    Args:
        costs: `(layers, H, W)`, minus the log likelihood of each pixel under each layer.
        coherence: the cost that a unanimous vote outweighs. More gives smoother layers.

    Returns:
        `(layers, H, W)` shares, which sum to 1 at each pixel.
    """
    votes = np.zeros(costs.shape, np.float32)
    for blur in _VOTE_BLURS:
        logits = coherence * votes - costs
        shares = np.exp(logits - logits.max(axis=0))
        shares /= shares.sum(axis=0)
        votes = np.array([cv2.GaussianBlur(share, (0, 0), blur) for share in shares])
    return shares


@dataclass(frozen=True, eq=False)
class _Sample:
    """N pixels: their places, `(N, D, K)` effects and `(N, D)` changes, and the noise in those."""

    x: np.ndarray
    y: np.ndarray
    effects: np.ndarray
    changes: np.ndarray
    noise: float

    def likelihood(self, layer: np.ndarray, width: float = 1) -> np.ndarray:
        """How well a layer explains each pixel, 0..1: a Gaussian that is `width` noises wide."""
        predicted = self.effects.reshape(-1, len(layer)) @ layer
        errors = predicted.reshape(self.changes.shape) - self.changes
        squared = np.einsum("nd,nd->n", errors, errors)
        return np.exp(-0.5 * squared / (width * self.noise) ** 2)

    def grow(self, start: int, unexplained: np.ndarray) -> np.ndarray:
        """A layer fitted around one pixel, and then to all the unexplained ones that it suits."""
        distances = np.hypot(self.x - self.x[start], self.y - self.y[start])
        n_neighbours = len(distances) // _PIXELS_PER_NEIGHBOUR + _EXTRA_NEIGHBOURS
        near = np.argsort(distances)[:n_neighbours]
        layer = fit_layer(self.effects[near], self.changes[near], np.ones(len(near)), self.noise)
        for _ in range(_GROWTH_STEPS):
            weights = self.likelihood(layer) ** 2 * unexplained
            layer = fit_layer(self.effects, self.changes, weights, self.noise)
        return layer

    def em_step(self, layers: list[np.ndarray]) -> list[np.ndarray]:
        """Share the pixels out among the layers and the outliers, and fit each layer again."""
        likelihoods = np.array([self.likelihood(layer) for layer in layers])
        shares = likelihoods / (likelihoods.sum(axis=0) + _OUTLIER_LIKELIHOOD)
        return [fit_layer(self.effects, self.changes, share, self.noise) for share in shares]
