"""The slides' second variant: select among regions, whose shared borders cancel."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ffcore.shape.contours import Contours
from ffcore.shape.lines import FAINTEST_LINE, TRACING_SIDE, as_line_map, shrink_lines
from ffcore.shape.tracing import from_chains

# In pixels at the tracing size; set by hand.
_EDGE_HEIGHT = 10  # of the strongest edge, in the landscape that is flooded
_DEEPEST = 15  # the landscape falls by 1 for each pixel from an edge, down to this depth
_SEED_WINDOW = 7  # a region starts from each point that is lowest in a square of this side
_STRENGTH_WINDOW = 5  # a border takes the strongest edge in a square of this side,
_WEAKEST_BORDER = 0.005  # or else this
_ACROSS = 1.2  # how far beyond a border we look for the other region


def find_segments(edges: ArrayLike) -> np.ndarray:
    """Cut an image into small regions that keep to its edges, by a watershed.

    Args:
        edges: `(H, W)`, high on the line.

    Returns:
        `(H, W)` int32 labels.
    """
    from skimage.segmentation import watershed

    lines = as_line_map(edges, "edges")
    small = shrink_lines(lines, TRACING_SIDE)
    # Flooding from the points farthest from any edge closes each gap at its narrowest.
    clearance = cv2.distanceTransform((small <= FAINTEST_LINE).astype(np.uint8), cv2.DIST_L2, 5)
    height = cv2.GaussianBlur(small, (0, 0), 1) * _EDGE_HEIGHT - np.minimum(clearance, _DEEPEST)
    is_lowest = height <= cv2.erode(height, np.ones((_SEED_WINDOW, _SEED_WINDOW)))
    seeds, _ = ndimage.label(is_lowest, np.ones((3, 3)))
    return _resized(watershed(height, seeds), lines.shape)


def segment_borders(labels: np.ndarray, edges: np.ndarray) -> Contours:
    """Find the borders between regions.

    Args:
        labels: `(H, W)` integers, as from `find_segments`.
        edges: `(H, W)` float32 in 0..1, which gives the borders their strength.

    Returns:
        Each border once, with the regions on its two `sides`.
    """
    if labels.ndim != 2 or labels.shape != edges.shape:
        raise ValueError(
            f"labels and edges must be one (H, W), not {labels.shape} and {edges.shape}"
        )
    strength = shrink_lines(edges, TRACING_SIDE)
    regions = _renumbered(labels, strength.shape)
    chains, owners = _rims(regions)
    pixels = np.concatenate(chains)
    sizes = [len(chain) for chain in chains]

    nearby = cv2.dilate(strength, np.ones((_STRENGTH_WINDOW, _STRENGTH_WINDOW)))
    strengths = np.maximum(nearby[pixels[:, 1], pixels[:, 0]], _WEAKEST_BORDER)
    rims = from_chains(pixels, np.cumsum([0, *sizes]), strengths, tolerance=np.inf)

    # Two regions' rims run side by side. Keep the lower-numbered one's, moved to between them.
    outward = rims.tangents @ [[0, -1], [1, 0]]
    right = np.repeat(owners, sizes)
    left = ndimage.map_coordinates(regions, (pixels + _ACROSS * outward).T[::-1], order=0, cval=-1)
    kept = np.flatnonzero(right < left)
    borders = replace(rims, points=rims.points + outward / 2).take(kept)

    sides = np.stack([right, left], axis=1)[kept]
    begins_piece = np.diff(sides, axis=0, prepend=-1).any(axis=1)
    borders = replace(borders, pieces=np.cumsum(begins_piece) - 1, sides=sides[begins_piece])
    return borders.resized(regions.shape, labels.shape)


def _renumbered(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The labels at another size, counted from 0. Only the pixels needed are copied."""
    rows = _resized(np.arange(labels.shape[0])[:, None], (shape[0], 1))
    columns = _resized(np.arange(labels.shape[1])[None], (1, shape[1]))
    return np.unique(labels).searchsorted(labels[rows, columns]).astype(np.int32)


def _rims(regions: np.ndarray) -> tuple[list[np.ndarray], list[int]]:
    """Closed chains of `(x, y)` pixels, each with its region on the right; and those regions."""
    chains, owners = [], []
    for label, window in enumerate(ndimage.find_objects(regions + 1)):
        if window is None:
            continue
        region = (regions[window] == label).astype(np.uint8)
        corner = window[1].start, window[0].start
        for chain in cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            chains.append(chain[::-1, 0] + corner)
            owners.append(label)
    return chains, owners


def _resized(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    whole_numbers = labels.astype(np.int32, copy=False)
    return cv2.resize(whole_numbers, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
