"""Same scene or not? A model of change is useful only if there are changes it cannot make."""

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.colour.eigenflows import default_basis, mode_effects

# Set by hand. Variances are of colours in 0..1.
_COMPARED_SIDE = 160  # pixels: images are shrunk until their longer side is at most this
_FLOAT_SIDE = 4 * _COMPARED_SIDE  # and are made floats at this size, to round off no dim detail
_PATCH = 12  # pixels a side, in the shrunk images
_FAINT_DETAIL = (1 / 255) ** 2  # a patch with this variance in one image has half a vote
_FEWEST_VOTES = 1e-3  # with fewer in all, the images have no detail in the same place
_BLANK = 1e-6  # the variance of a patch with no detail at all
_MODE_RIDGE = 1e-4  # holds each eigenflow back, as a share of the patch's variance over its own
_GAIN_RIDGE = 1e-3  # holds the gain back, as a share of the patch's variance

_TINY = 1e-14  # keeps a flat patch from dividing by zero


def scene_distance(first: ArrayLike, second: ArrayLike, *, n_modes: int = 3) -> float:
    """The share of local detail that a change of light cannot explain.

    Each patch of one image is flowed to the other, in both directions, with a few eigenflows, a
    gain and an offset. The error is a share of each patch's own contrast, so that a dark or blank
    image does not seem close to everything.

    Args:
        first: an image, `(H, W)` or `(H, W, 3 or 4)`.
        second: another, of the same height and width.
        n_modes: eigenflows per patch; more explain more, of a wrong scene too. With 0 the result
            is one less the squared patchwise correlation.

    Returns:
        From 0 to 1. The same view under other light scores near 0, and another scene near 1.
    """
    limits.check_count(n_modes, "n_modes", 0, len(default_basis()))
    one, other = images.as_image(first, "first"), images.as_image(second, "second")
    images.check_aligned(one, other)
    one, other = _shrunk(one), _shrunk(other)
    known = images.visible(one, other)
    weights = _patches(np.ones(one.shape[:2]) if known is None else known)
    one, other = _patches(images.rgb(one)), _patches(images.rgb(other))
    left_in_other, other_detail = _unexplained(one, other, weights, n_modes)
    left_in_one, one_detail = _unexplained(other, one, weights, n_modes)

    votes = _vote(one_detail) * _vote(other_detail)  # a patch needs detail in both images
    if votes.sum() < _FEWEST_VOTES:
        either_has_detail = one_detail.max() + other_detail.max() > _BLANK
        return float(either_has_detail)
    return float(np.average((left_in_one + left_in_other) / 2, weights=votes))


def _shrunk(image: np.ndarray) -> np.ndarray:
    floats = images.to_unit(images.shrink(image, _FLOAT_SIDE))
    return images.shrink(floats, _COMPARED_SIDE)


def _vote(detail: np.ndarray) -> np.ndarray:
    return detail / (detail + _FAINT_DETAIL)


def _patches(image: np.ndarray) -> np.ndarray:
    """The image's whole patches, `(patches, pixels, channels)`."""
    height, width = (min(_PATCH, side) for side in image.shape[:2])
    rows, columns = image.shape[0] // height, image.shape[1] // width
    cropped = image[: rows * height, : columns * width]
    tiles = cropped.reshape(rows, height, columns, width, -1).swapaxes(1, 2)
    return tiles.reshape(rows * columns, height * width, -1).astype(float)


def _unexplained(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, n_modes: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each patch of the target, the share of its variance that is left, and that variance."""
    basis = default_basis()
    effects = mode_effects(basis.components[:n_modes], source.reshape(-1, 3))
    effects = effects.reshape(*source.shape, n_modes)
    covariance = _covariance([effects, source[..., None], target[..., None]], weights)
    among_inputs = covariance[:, :-1, :-1]
    pull = covariance[:, :-1, -1:]
    detail = covariance[:, -1, -1]

    source_detail = among_inputs[:, -1:, -1:]
    ridge = np.append(_MODE_RIDGE / basis.variances[:n_modes], _GAIN_RIDGE) * source_detail + _TINY
    coefficients = np.linalg.solve(among_inputs + ridge * np.eye(n_modes + 1), pull)
    explained = (coefficients * pull).sum(axis=(1, 2))
    is_upright = pull[:, -1, 0] > 0  # light does not turn a picture into its negative
    left = 1 - is_upright * explained / (detail + _TINY)
    return left.clip(0, 1), detail


def _covariance(terms: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Among `(patches, pixels, 3, ...)` terms in each patch, summed over the three channels."""
    stacked = np.concatenate(terms, axis=3)
    totals = weights.sum(axis=1, keepdims=True).clip(1)
    shares = (weights / totals)[..., None]
    means = (shares * stacked).sum(axis=1, keepdims=True)
    deviations = (stacked - means) * np.sqrt(shares)
    rows = deviations.reshape(len(stacked), -1, stacked.shape[3])
    return rows.swapaxes(1, 2) @ rows
