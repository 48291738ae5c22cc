"""The slides' second variant: select among regions, whose shared borders cancel."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ffcore.shape.contours import (
    WEAKEST,
    WORKING_SIZE,
    Contours,
    as_line_map,
    from_chains,
    shrink_lines,
)


def find_segments(edges: ArrayLike) -> np.ndarray:
    """Cut an image into small regions that keep to its edges: `(H, W)` watershed labels."""
    from skimage.segmentation import watershed

    lines = as_line_map(edges, "edges")
    small = shrink_lines(lines, WORKING_SIZE)
    # Flooding from the points farthest from any edge closes each gap at its narrowest.
    clearance = cv2.distanceTransform((small <= WEAKEST).astype(np.uint8), cv2.DIST_L2, 5)
    height = cv2.GaussianBlur(small, (0, 0), 1) * 10 - np.minimum(clearance, 15)
    seeds = ndimage.label(height <= cv2.erode(height, np.ones((7, 7))), np.ones((3, 3)))[0]
    return _resized(watershed(height, seeds), lines.shape)


def segment_borders(labels: np.ndarray, edges: np.ndarray) -> Contours:
    """The borders between regions, each once, with its two sides and the strength of `edges`."""
    if labels.ndim != 2 or labels.shape != edges.shape:
        raise ValueError(
            f"labels and edges must be one (H, W), not {labels.shape} and {edges.shape}"
        )
    strength = shrink_lines(edges, WORKING_SIZE)
    (height, width), (small_height, small_width) = labels.shape, strength.shape
    rows = _resized(np.arange(height)[:, None], (small_height, 1))
    columns = _resized(np.arange(width)[None], (1, small_width))
    small = np.unique(labels).searchsorted(labels[rows, columns]).astype(np.int32)
    chains, owners = [], []
    for label, window in enumerate(ndimage.find_objects(small + 1)):
        if window is None:
            continue
        region = (small[window] == label).astype(np.uint8)
        for chain in cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            # Reversed, so that the region lies to the right.
            chains.append(chain[::-1, 0] + (window[1].start, window[0].start))
            owners.append(label)
    pixels, sizes = np.concatenate(chains), [len(chain) for chain in chains]
    strengths = np.maximum(cv2.dilate(strength, np.ones((5, 5)))[pixels[:, 1], pixels[:, 0]], 0.005)
    borders = from_chains(pixels.astype(float), np.cumsum([0, *sizes]), strengths, np.inf)

    outward = borders.tangents @ [[0, -1], [1, 0]]
    right = np.repeat(owners, sizes)
    left = ndimage.map_coordinates(small, (pixels + 1.2 * outward).T[::-1], order=0, cval=-1)
    kept = np.flatnonzero(right < left)
    sides = np.stack([right, left], axis=1)[kept]
    begins = np.diff(sides, axis=0, prepend=-1).any(axis=1)
    borders = replace(borders, points=borders.points + outward / 2).take(kept)
    borders = replace(borders, pieces=np.cumsum(begins) - 1, sides=sides[begins])
    return borders.resized(small.shape, labels.shape)


def _resized(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(
        labels.astype(np.int32, copy=False), shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
