"""One-shot recognition experiments: who is compared, and how it is scored."""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from ffcore import images
from ffcore.manifold import Manifold, flow_effects, motion_tangents
from ffcore.motion import default_modes
from ffcore.motion.affine import affine_flows

CROP = 16


def accuracies(
    distances: np.ndarray, labels: np.ndarray, *, trials: int = 200, seed: int = 0
) -> np.ndarray:
    """For each random choice of one example a class, the share of other items named rightly.

    Args:
        distances: `(N, N)`, from the example in each row to the item in each column.
    """
    rng, scores = np.random.default_rng(seed), []
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    for _ in range(trials):
        examples = np.array([rng.choice(members) for members in classes])
        rows = distances[examples]
        tested = np.ones(len(labels), bool)
        tested[examples] = False
        scores.append(np.mean((labels[examples[rows.argmin(axis=0)]] == labels)[tested]))
    return np.array(scores)


def mean_and_margin(errors: np.ndarray) -> tuple[float, float]:
    """The mean of independent errors, and half the width of its 95% interval."""
    return float(errors.mean()), float(1.96 * errors.std(ddof=1) / np.sqrt(len(errors)))


def interval(errors: np.ndarray) -> str:
    """The same, as text."""
    return "{:.1%} ± {:.1%}".format(*mean_and_margin(errors))


def tangent_distances(items: np.ndarray, tangents: np.ndarray, price: float) -> np.ndarray:
    """Squared distances from the plane about each of `(N, D)` items to every item, `(N, N)`.

    Args:
        tangents: `(N, D, K)`, how each mode changes each item.
        price: of a squared coefficient.
    """
    table = np.empty((len(items),) * 2)
    for row, (item, plane) in enumerate(zip(items, tangents, strict=True)):
        gaps = items - item
        pulls = gaps @ plane
        solved = np.linalg.solve(plane.T @ plane + price * np.eye(plane.shape[1]), pulls.T)
        table[row] = np.einsum("nd,nd->n", gaps, gaps) - np.einsum("nk,kn->n", pulls, solved)
    return table


def flow_tangents(pictures: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """How each of `(K, H, W, 2)` flows changes each of `(N, H, W)` pictures: `(N, H * W, K)`."""
    effects = flow_effects(np.moveaxis(pictures, 0, 2), flows)
    return np.moveaxis(effects, 2, 0).reshape(len(pictures), pictures[0].size, -1)


def jitter_distance(example: np.ndarray, image: np.ndarray) -> float:
    """The RMS difference left by the best brightness and contrast, as unlimited jitter would find.

    Each is a factor from 1/4 to 4, as in `brightness * (contrast * (x - mean) + mean)`.
    """
    a, b = (images.to_unit(picture).ravel() for picture in (example, image))
    brightness = np.clip(b.mean() / (a.mean() + 1e-6), 1 / 4, 4)
    contrast = np.clip(np.cov(a, b)[0, 1] / (a.var() + 1e-9) / brightness, 1 / 4, 4)
    return float(
        np.sqrt(
            np.mean(((brightness * (contrast * (a - a.mean()) + a.mean())).clip(0, 1) - b) ** 2)
        )
    )


def textured_corners(photo: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The `(x, y)` corners of up to `count` crops that do not overlap and are not flat."""
    rows, columns = (np.arange(4, side - CROP - 4, CROP) for side in photo.shape[:2])
    corners = rng.permutation([(x, y) for x in columns for y in rows])
    return [c for c in corners if crop(photo, c).std(axis=(0, 1)).mean() > 8][:count]


def crop(
    photo: np.ndarray, corner: np.ndarray, rng: np.random.Generator | None = None
) -> np.ndarray:
    """A small square of a photo; given a generator, it is slightly turned, zoomed and shifted."""
    affine = np.eye(2, 3)
    if rng is not None:
        turn, zoom = rng.normal(0, 4), np.exp(rng.normal(0, 0.05))
        affine[:] = cv2.getRotationMatrix2D((CROP / 2,) * 2, turn, zoom)
        affine[:, 2] += rng.normal(0, 0.7, 2)
    affine[:, 2] += corner
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(photo, affine, (CROP, CROP), None, flags, cv2.BORDER_REPLICATE)


def crop_errors(
    examples: Sequence[np.ndarray], views: Sequence[np.ndarray], labels: np.ndarray
) -> dict[str, np.ndarray]:
    """For each method, whether each view is nearer to a wrong example than to its own."""
    shape = examples[0].shape
    learned, still = motion_tangents(default_modes(), shape), np.zeros((0, *shape[:2], 2))

    by_hand = affine_flows(*shape[:2]) * np.linalg.norm(learned[0])

    def manifolds(flows: np.ndarray, n_colour_modes: int) -> list[Manifold]:
        return [Manifold(e, flows=flows, n_colour_modes=n_colour_modes) for e in examples]

    methods: dict[str, Sequence[Callable[[np.ndarray], float]]] = {
        "nearest neighbour": [m.distance for m in manifolds(still, 0)],
        "brightness and contrast jitter": [partial(jitter_distance, e) for e in examples],
        "colour modes": [m.distance for m in manifolds(still, 9)],
        "colour modes, affine by hand": [m.distance for m in manifolds(by_hand, 9)],
        "colour and motion modes": [m.distance for m in manifolds(learned, 9)],
    }
    return {
        name: np.array([np.argmin([distance(view) for distance in distances]) for view in views])
        != labels
        for name, distances in methods.items()
    }
