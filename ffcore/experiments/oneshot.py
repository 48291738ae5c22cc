"""One-shot recognition experiments: who is compared, and how it is scored."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from ffcore import images, limits
from ffcore.compute import one_blas_thread, spread
from ffcore.manifold import N_COLOUR_MODES, Manifold, flow_effects, tangent_distance
from ffcore.motion import affine, default_modes, motion_tangents

__all__ = [
    "accuracies",
    "correlation_distance",
    "crop",
    "crop_errors",
    "flow_tangents",
    "interval",
    "item_errors",
    "jitter_distance",
    "mean_and_margin",
    "tangent_distances",
    "textured_corners",
]

# The task of recognising crops. These were set by hand.
CROP = 16  # pixels a side
_MARGIN = 4  # pixels that are kept between a crop and the photo's edge, as room to move
_LEAST_CONTRAST = 8  # a crop whose levels of 255 deviate less is flat
_TURN = 4  # degrees: the standard deviation of a view's turn,
_LOG_ZOOM = 0.05  # of the logarithm of its zoom,
_SHIFT = 0.7  # and of its shift, in pixels
_MAX_JITTER = 4  # the factor by which the baseline may raise or lower brightness and contrast

_LEAST_MEAN, _LEAST_VARIANCE = 1e-6, 1e-9  # keep a black or flat example from dividing by zero
_ERRORS_IN_95 = 1.96  # standard errors on each side of a 95% interval
_EXAMPLES_AT_ONCE = 64  # in `tangent_distances`, which bounds the memory


def accuracies(
    distances: np.ndarray, labels: np.ndarray, *, trials: int = 200, seed: int = 0
) -> np.ndarray:
    """Choose one example of each class at random, and name every other item by the nearest.

    Args:
        distances: `(N, N)`, from the example in each row to the item in each column.
        labels: `(N,)`, each item's class.
        trials: how many times to choose.
        seed: for the choices.

    Returns:
        `(trials,)`, the share of the other items that is named rightly.
    """
    return _named_rightly(distances, labels, trials, seed).mean(axis=1).filled()


def item_errors(
    distances: np.ndarray, labels: np.ndarray, *, trials: int = 200, seed: int = 0
) -> np.ndarray:
    """The same trials as in `accuracies`, counted for each item instead.

    Args:
        distances: `(N, N)`, from the example in each row to the item in each column.
        labels: `(N,)`, each item's class.
        trials: how many times to choose.
        seed: for the choices.

    Returns:
        `(N,)`, how often each is named wrongly, of the trials in which it is not an example.
    """
    return 1 - _named_rightly(distances, labels, trials, seed).mean(axis=0).filled(np.nan)


def _named_rightly(
    distances: np.ndarray, labels: np.ndarray, trials: int, seed: int
) -> np.ma.MaskedArray:
    """`(trials, N)` bools, in which each trial's examples are masked."""
    rng = np.random.default_rng(seed)
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    choices = rng.integers([len(members) for members in classes], size=(trials, len(classes)))
    is_right = np.ma.zeros((trials, len(labels)), bool)
    for trial, choice in enumerate(choices):
        examples = np.array([members[i] for members, i in zip(classes, choice, strict=True)])
        nearest = examples[distances[examples].argmin(axis=0)]
        is_right[trial] = labels[nearest] == labels
        is_right[trial, examples] = np.ma.masked
    return is_right


def mean_and_margin(errors: np.ndarray) -> tuple[float, float]:
    """Summarise independent errors.

    Args:
        errors: `(N,)`.

    Returns:
        Their mean, and half the width of its 95% interval.
    """
    margin = _ERRORS_IN_95 * errors.std(ddof=1) / np.sqrt(len(errors))
    return float(errors.mean()), float(margin)


def interval(errors: np.ndarray) -> str:
    """`mean_and_margin`, as text.

    Args:
        errors: `(N,)`, each 0..1.

    Returns:
        Both as percentages, such as "6.2% ± 2.8%".
    """
    mean, margin = mean_and_margin(errors)
    return f"{mean:.1%} ± {margin:.1%}"


@one_blas_thread()
def tangent_distances(items: np.ndarray, tangents: np.ndarray, price: float) -> np.ndarray:
    """Take each item in turn as the example, and measure from its plane to every item.

    Args:
        items: `(N, D)`.
        tangents: `(N, D, K)`, how each mode changes each item.
        price: lambda, the cost of a squared coefficient. More comes nearer to plain distance.

    Returns:
        `(N, N)` squared distances, with a row for each example.
    """
    table = euclidean_distances(items, squared=True)
    for run in limits.runs(len(items), _EXAMPLES_AT_ONCE):
        planes = tangents[run].mT
        along_items = np.tensordot(planes, items.T, 1)
        along_example = planes @ items[run, :, None]
        table[run], _ = tangent_distance(planes, along_items - along_example, table[run], price)
    return table


def flow_tangents(pictures: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """How small motions change grey pictures.

    Args:
        pictures: `(N, H, W)`.
        flows: `(K, H, W, 2)`, in pixels.

    Returns:
        `(N, H * W, K)`, as `tangent_distances` takes them.
    """
    effects = flow_effects(pictures, flows)
    return effects.reshape(len(pictures), len(flows), pictures[0].size).mT


def jitter_distance(example: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The difference left by the best brightness and contrast, as unlimited jitter would find.

    Each is a factor from 1/4 to 4, as in `brightness * (contrast * (x - mean) + mean)`.

    Args:
        example: the image that is jittered.
        image: one of the same shape, or a stack of M of them.

    Returns:
        The RMS difference in values of 0..1: one number, or `(M,)`.
    """
    source = images.to_unit(example, float).ravel()
    goals = images.to_unit(image, float).reshape(*image.shape[: -example.ndim], source.size)
    mean = source.mean()
    centred = source - mean
    allowed = 1 / _MAX_JITTER, _MAX_JITTER

    brightness = np.clip(goals.mean(axis=-1, keepdims=True) / (mean + _LEAST_MEAN), *allowed)
    covariance = (goals * centred).sum(axis=-1, keepdims=True) / (source.size - 1)
    slope = covariance / (source.var() + _LEAST_VARIANCE)
    contrast = np.clip(slope / brightness, *allowed)
    jittered = np.clip(brightness * (contrast * centred + mean), 0, 1)
    return np.sqrt(np.mean((jittered - goals) ** 2, axis=-1))


def correlation_distance(example: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The difference left when every channel of both has a mean of 0 and a deviation of 1.

    This ranks as normalised correlation does, the classic way to match a patch under new light.

    Args:
        example: `(H, W, 3)`.
        image: one of the same shape, or a stack of M of them.

    Returns:
        The RMS difference, 0..2: one number, or `(M,)`.
    """
    gaps = _standardised(example) - _standardised(image)
    return np.sqrt(np.mean(gaps**2, axis=(-3, -2, -1)))


def _standardised(pictures: np.ndarray) -> np.ndarray:
    values = images.to_unit(pictures, float)
    centred = values - values.mean(axis=(-3, -2), keepdims=True)
    return centred / np.sqrt(centred.var(axis=(-3, -2), keepdims=True) + _LEAST_VARIANCE)


def textured_corners(photo: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Choose crops that do not overlap and are not flat.

    Args:
        photo: uint8 `(H, W, 3)`.
        count: the most to choose.
        rng: for the choice.

    Returns:
        Each one's top left corner, as `(x, y)`.
    """
    tops, lefts = (np.arange(_MARGIN, side - CROP - _MARGIN, CROP) for side in photo.shape[:2])
    corners = rng.permutation([(x, y) for x in lefts for y in tops])

    def is_textured(corner: np.ndarray) -> bool:
        return crop(photo, corner).std(axis=(0, 1)).mean() > _LEAST_CONTRAST

    return list(filter(is_textured, corners))[:count]


def crop(
    photo: np.ndarray, corner: np.ndarray, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Cut a small square from a photo.

    Args:
        photo: `(H, W, 3)`.
        corner: the square's top left, as `(x, y)`.
        rng: if given, the square is slightly turned, zoomed and shifted at random.

    Returns:
        `(CROP, CROP, 3)`.
    """
    to_photo = np.eye(2, 3)
    if rng is not None:
        turn = rng.normal(0, _TURN)
        zoom = np.exp(rng.normal(0, _LOG_ZOOM))
        to_photo[:] = cv2.getRotationMatrix2D((CROP / 2, CROP / 2), turn, zoom)
        to_photo[:, 2] += rng.normal(0, _SHIFT, 2)
    to_photo[:, 2] += corner
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(photo, to_photo, (CROP, CROP), None, flags, cv2.BORDER_REPLICATE)


def crop_errors(
    examples: Sequence[np.ndarray], views: Sequence[np.ndarray], labels: np.ndarray
) -> dict[str, np.ndarray]:
    """Name each view by its nearest example, with each method.

    Args:
        examples: one crop of each class.
        views: M crops to name.
        labels: `(M,)`, the index of each view's own example.

    Returns:
        For each method's name, `(M,)` bools: True where a wrong example is nearest.
    """
    height, width = examples[0].shape[:2]
    still = np.zeros((0, height, width, 2))
    learned = motion_tangents(default_modes(), (height, width))
    by_hand = affine.affine_flows(height, width) * np.linalg.norm(learned[0])

    def to_manifold(flows: np.ndarray, n_colour_modes: int, example: np.ndarray) -> np.ndarray:
        return Manifold(example, flows=flows, n_colour_modes=n_colour_modes).distances(views)

    methods = {
        "nearest neighbour": partial(to_manifold, still, 0),
        "brightness and contrast jitter": partial(jitter_distance, image=np.array(views)),
        "normalised correlation": partial(correlation_distance, image=np.array(views)),
        "colour modes": partial(to_manifold, still, N_COLOUR_MODES),
        "colour modes, affine by hand": partial(to_manifold, by_hand, N_COLOUR_MODES),
        "colour and motion modes": partial(to_manifold, learned, N_COLOUR_MODES),
    }
    errors = {}
    for name, distances_from in methods.items():
        distances = np.array(list(spread(distances_from, examples)))
        errors[name] = distances.argmin(axis=0) != labels
    return errors
