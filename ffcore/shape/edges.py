"""Object boundaries in a photo: where the local distribution of colour and texture changes.

Canny fires on every stripe of a zebra. Here each pixel carries soft histograms of lightness,
colour and texture energy, pooled over a neighbourhood; a boundary is where they change fast, in
Hellinger distance. Inside a texture the pooled histograms are steady, so it stays quiet.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.shape.contours import as_line_map, trace_thin

E = dict(size=640, s0=1.0, s1=2.5, s2=9., nL=6, nc=8, crange=20., wc=1.5, wt=1., nt=4, w0=1., w1=1., w2=1., eps=.01, pre=.7, tens=1., along=.5, lenp=.15, gain=.6, gam=1.5, mix=.7, lin=.3)


def find_edges(photo: ArrayLike) -> np.ndarray:
    """A photo's boundaries as thin lines with strengths in 0..1: float32, `(H, W)`.

    They are found at no more than 640 pixels a side, so on a larger photo the lines are wider.
    """
    edges, size = edges_of(photo, None), np.shape(photo)[1::-1]
    return cv2.resize(edges, size, interpolation=cv2.INTER_NEAREST_EXACT)


def edges_of(photo: ArrayLike, edges: ArrayLike | None) -> np.ndarray:
    """The given edge map, checked against its photo; or else ours, at the size it is found at."""
    image = images.as_image(photo, "photo")
    if edges is not None:
        lines = as_line_map(edges, "edges")
        images.check_aligned(image, lines)
        return lines
    small = images.to_unit(images.shrink(image, E['size'])).clip(0, 1)
    colours = np.ascontiguousarray(images.rgb(small))
    if (opacity := images.alpha(small)) is not None:
        colours = 0.5 + (colours - 0.5) * opacity[..., None]
    return _boundaries(cv2.cvtColor(colours, cv2.COLOR_RGB2Lab))


def _blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def _soft_bins(values: np.ndarray, count: int) -> list[np.ndarray]:
    """Share values in 0..1 linearly between the two nearest of `count` bins."""
    place = values.clip(0, 1) * (count - 1)
    return [np.maximum(1 - np.abs(place - k), 0) for k in range(count) if place.min() < k + 1 and place.max() > k - 1]


def _tensor(channels: list[np.ndarray], weights: list[float]) -> np.ndarray:
    """The summed outer products of the channels' gradients, as (xx, xy, yy)."""
    total = np.zeros((3, *channels[0].shape), np.float32)
    for channel, weight in zip(channels, weights, strict=True):
        dx, dy = (cv2.Sobel(channel, -1, *way, scale=weight / 8) for way in ((1, 0), (0, 1)))
        cv2.accumulateSquare(dx, total[0])
        cv2.accumulateProduct(dx, dy, total[1])
        cv2.accumulateSquare(dy, total[2])
    return total


def _boundaries(lab: np.ndarray) -> np.ndarray:
    height, width = lab.shape[:2]
    light, a, b = cv2.split(_blur(lab, E['pre']))
    grain = np.abs(light - _blur(light, 1.5))
    groups = [
        (_soft_bins(light / 100, E['nL']), 1.0),
        *((_soft_bins(0.5 + np.arctan((c - np.median(c)) / E['crange']) / np.pi, E['nc']), E['wc']) for c in (a, b)),
        (_soft_bins(np.sqrt(_blur(grain, 1) / 8), E['nt']), E['wt']),
    ]
    weights = [weight for bins, weight in groups for _ in bins]
    half = [cv2.pyrDown(channel) for bins, _ in groups for channel in bins]
    pooled = []
    for sigma in (E['s1'], E['s2']):
        roots = [np.sqrt(_blur(channel, sigma / 2) + E['eps']) for channel in half]
        tensor = _tensor(roots, weights) * (sigma / 2) ** 2
        pooled.append(np.array([cv2.pyrUp(part, dstsize=(width, height)) for part in tensor]))
    fine = _tensor([_blur(c, E['s0']) for c in (light, a, b)], [1 / 25, E['wc'] / 25, E['wc'] / 25])
    xx, xy, yy = (_blur(part, E['tens']) for part in fine + E['mix'] * pooled[0])
    angle = np.arctan2(2 * xy, xx - yy) / 2
    nx, ny = np.cos(angle), np.sin(angle)
    across = [np.sqrt((t[0] * nx * nx + 2 * t[1] * nx * ny + t[2] * ny * ny).clip(0)) for t in (fine, *pooled)]
    ridge = np.sqrt(across[0] ** 2 + E['mix'] * across[1] ** 2)
    y, x = np.indices((height, width), np.float32)
    ahead, behind = (cv2.remap(ridge, x + s * nx, y + s * ny, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for s in (1, -1))
    w = np.array([E['w0'], E['w1'], E['w2']], np.float32); w /= w.sum()
    strength = (1 - E['lin']) * np.prod([m ** p for m, p in zip(across, w)], axis=0) + E['lin'] * np.tensordot(w, across, 1)
    from skimage.morphology import skeletonize
    chains = trace_thin(skeletonize((ridge > ahead) & (ridge >= behind) & (strength > .025)), strength, tolerance=np.inf)
    sizes = np.bincount(chains.pieces)
    means = np.bincount(chains.pieces, chains.strengths) / sizes
    value = chains.strengths ** (1 - E['along']) * means[chains.pieces] ** E['along'] * (np.minimum(sizes, 100)[chains.pieces] / 100) ** E['lenp']
    edges = np.zeros((height, width), np.float32)
    pixels = np.rint(chains.points).astype(int)
    edges[pixels[:, 1], pixels[:, 0]] = np.tanh((E['gain'] * 3 * value) ** E['gam'])
    return edges
