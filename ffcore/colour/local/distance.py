"""Same scene or not? A model of change is useful only if there are changes it cannot make."""

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.colour.eigenflows import default_basis, mode_effects

WORKING_SIZE = 160
_PATCH = 12


def scene_distance(first: ArrayLike, second: ArrayLike, *, n_modes: int = 3) -> float:
    """The share of local detail that a change of light cannot explain, from 0 to 1.

    Each patch of one image is flowed to the other, in both directions, with a few eigenflows, a
    gain and an offset. The same view under other light scores near 0, and another scene near 1.
    The error is a share of each patch's own contrast, so that a dark or blank image does not
    seem close to everything.

    Args:
        n_modes: eigenflows per patch. With 0 this is one less the squared patchwise correlation.
    """
    limits.check_count(n_modes, "n_modes", 0, len(default_basis()))
    a, b = images.as_image(first, "first"), images.as_image(second, "second")
    images.check_aligned(a, b)
    a, b = (images.shrink(image, 4 * WORKING_SIZE) for image in (a, b))
    a, b = (images.shrink(images.to_unit(image), WORKING_SIZE) for image in (a, b))
    known = images.visible(a, b)
    weights = _patches(np.ones(a.shape[:2]) if known is None else known)
    a, b = _patches(images.rgb(a)), _patches(images.rgb(b))
    (left_a, detail_a), (left_b, detail_b) = (
        _unexplained(a, b, weights, n_modes),
        _unexplained(b, a, weights, n_modes),
    )
    # A patch speaks only as far as both images have detail there.
    votes = np.prod([d / (d + (1 / 255) ** 2) for d in (detail_a, detail_b)], axis=0)
    if votes.sum() < 1e-3:
        return float(detail_a.max() + detail_b.max() > 1e-6)
    return float(np.average((left_a + left_b) / 2, weights=votes))


def _patches(image: np.ndarray) -> np.ndarray:
    """`(patches, pixels, channels)`."""
    height, width = (min(_PATCH, side) for side in image.shape[:2])
    rows, columns = image.shape[0] // height, image.shape[1] // width
    tiles = image[: rows * height, : columns * width].reshape(rows, height, columns, width, -1)
    return tiles.swapaxes(1, 2).reshape(rows * columns, height * width, -1).astype(float)


def _unexplained(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, n_modes: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each patch of the target, the share of its variance that is left, and that variance."""
    basis = default_basis()
    effects = mode_effects(basis.components[:n_modes], source.reshape(-1, 3)).reshape(
        *source.shape, n_modes
    )
    stack = np.concatenate([effects, source[..., None], target[..., None]], axis=3)
    share = (weights / weights.sum(axis=1, keepdims=True).clip(1))[..., None]
    stack = ((stack - (share * stack).sum(axis=1, keepdims=True)) * np.sqrt(share)).reshape(
        len(stack), -1, stack.shape[3]
    )
    gram = stack.swapaxes(1, 2) @ stack
    inputs, pull, detail = gram[:, :-1, :-1], gram[:, :-1, -1:], gram[:, -1, -1]
    ridge = np.r_[1e-4 / basis.variances[:n_modes], 1e-3] * inputs[:, -1:, -1:] + 1e-14
    solution = np.linalg.solve(inputs + ridge * np.eye(n_modes + 1), pull)
    explained = (solution * pull).sum(axis=(1, 2))
    upright = pull[:, -1, 0] > 0  # light does not turn a picture into its negative
    return (1 - upright * explained / (detail + 1e-14)).clip(0, 1), detail
