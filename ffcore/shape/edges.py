"""Object boundaries in a photo: where the local distribution of colour and texture changes.

Canny fires on every stripe of a zebra. Here each pixel carries soft histograms of lightness,
colour and texture energy, pooled over a neighbourhood; a boundary is where they change fast, in
Hellinger distance. Inside a texture the pooled histograms are steady, so it stays quiet.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from skimage.morphology import skeletonize

from ffcore import images
from ffcore.shape.contours import as_line_map, trace_thin

WORKING_SIZE = 640
_POOLING = 2.5, 9.0  # pixels: the two scales at which histograms are pooled
_COLOUR = 1.5  # the weight of colour against lightness and texture


def find_edges(photo: ArrayLike) -> np.ndarray:
    """A photo's boundaries as thin lines with strengths in 0..1: float32, `(H, W)`.

    They are found at no more than 640 pixels a side, so on a larger photo the lines are wider.

    Args:
        photo: grey, RGB or RGBA. A masked array has no edges in or around its masked pixels.

    Returns:
        The edge map.
    """
    edges, (height, width) = edges_of(photo, None)
    return cv2.resize(edges, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def edges_of(photo: ArrayLike, edges: ArrayLike | None) -> tuple[np.ndarray, tuple[int, ...]]:
    """The given edge map, checked against its photo; or else ours, at the size it is found at.

    Args:
        photo: grey, RGB or RGBA.
        edges: `(H, W)` and high on the line, or None.

    Returns:
        The edge map, and the `(H, W)` of the upright photo.
    """
    image = images.as_image(photo, "photo")
    shape, masked = image.shape[:2], images.masked_pixels(photo)
    if edges is not None:
        lines = as_line_map(edges, "edges")
        images.check_aligned(image, lines)
        return (lines if masked is None else lines * ~masked), shape
    small = images.to_unit(images.shrink(image, WORKING_SIZE)).clip(0, 1)
    if masked is None:
        return _boundaries(_lab(images.flatten(small))), shape
    return _boundaries_of_known(small), shape


def _lab(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(np.ascontiguousarray(images.rgb(image)), cv2.COLOR_RGB2Lab)


def _boundaries_of_known(small: np.ndarray) -> np.ndarray:
    """Holes are filled from the nearest known pixels, so that their rims are not boundaries."""
    from scipy.ndimage import distance_transform_edt

    unknown = small[..., 3] < 0.5  # less than half opaque, as in `images.visible`
    if unknown.all():
        raise ValueError("too much of the photo is masked to find edges in it")
    nearest = distance_transform_edt(unknown, return_distances=False, return_indices=True)
    return _boundaries(_lab(small[tuple(nearest)])) * ~unknown


def _blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def _soft_bins(values: np.ndarray, count: int) -> list[np.ndarray]:
    """Share values in 0..1 linearly between the two nearest of `count` bins."""
    place = values.clip(0, 1) * (count - 1)
    return [
        np.maximum(1 - np.abs(place - k), 0)
        for k in range(count)
        if place.min() < k + 1 and place.max() > k - 1
    ]


def _tensor(channels: list[np.ndarray], weights: list[float]) -> np.ndarray:
    """The summed outer products of the channels' gradients, as (xx, xy, yy)."""
    total = np.zeros((3, *channels[0].shape), np.float32)
    for channel, weight in zip(channels, weights, strict=True):
        dx, dy = (cv2.Sobel(channel, -1, *way, scale=weight / 8) for way in ((1, 0), (0, 1)))
        cv2.accumulateSquare(dx, total[0])
        cv2.accumulateProduct(dx, dy, total[1])
        cv2.accumulateSquare(dy, total[2])
    return total


def _changes(lab: np.ndarray) -> list[np.ndarray]:
    """Tensors of how fast the picture changes: its pixels, then its histograms at each scale."""
    light, a, b = cv2.split(_blur(lab, 0.7))
    grain = _blur(np.abs(light - _blur(light, 1.5)), 1)
    groups = [(_soft_bins(light / 100, 6), 1.0), (_soft_bins(np.sqrt(grain / 8), 4), 1.0)]
    for chroma in (a, b):  # bins are finest around the photo's own cast
        groups.append(
            (_soft_bins(0.5 + np.arctan((chroma - np.median(chroma)) / 20) / np.pi, 8), _COLOUR)
        )
    weights = [weight for bins, weight in groups for _ in bins]
    halved = [cv2.pyrDown(channel) for bins, _ in groups for channel in bins]
    tensors = [_tensor([_blur(c, 1) / 25 for c in (light, a, b)], [1, _COLOUR, _COLOUR])]
    for sigma in _POOLING:
        roots = [np.sqrt(_blur(channel, sigma / 2) + 0.01) for channel in halved]
        tensor = _tensor(roots, weights) * (sigma / 2) ** 2
        tensors.append(np.array([cv2.pyrUp(part, dstsize=light.shape[::-1]) for part in tensor]))
    return tensors


def _boundaries(lab: np.ndarray) -> np.ndarray:
    """The fine scales say where a boundary is; it is strong only if all scales agree."""
    tensors = _changes(lab)
    xx, xy, yy = (_blur(part, 1) for part in tensors[0] + 0.7 * tensors[1])
    normal = np.arctan2(2 * xy, xx - yy) / 2
    nx, ny = np.cos(normal), np.sin(normal)
    fine, middle, coarse = (
        np.sqrt((t[0] * nx * nx + 2 * t[1] * nx * ny + t[2] * ny * ny).clip(0)) for t in tensors
    )
    ridge = np.sqrt(fine**2 + 0.7 * middle**2)
    y, x = np.indices(ridge.shape, np.float32)
    ahead, behind = (
        cv2.remap(ridge, x + way * nx, y + way * ny, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        for way in (1, -1)
    )
    strength = 0.7 * np.cbrt(fine * middle * coarse) + 0.1 * (fine + middle + coarse)
    crests = skeletonize((ridge > ahead) & (ridge >= behind) & (strength > 0.025))

    # A point borrows strength from its whole line, and long lines count for more.
    chains = trace_thin(crests, strength, tolerance=np.inf)
    sizes = np.bincount(chains.pieces)[chains.pieces]
    means = np.bincount(chains.pieces, chains.strengths)[chains.pieces] / sizes
    value = np.sqrt(chains.strengths * means) * np.minimum(sizes / 100, 1) ** 0.15
    edges, pixels = np.zeros_like(ridge), np.rint(chains.points).astype(int)
    edges[pixels[:, 1], pixels[:, 0]] = np.tanh((2.1 * value) ** 2)
    return edges
