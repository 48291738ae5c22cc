"""Edge maps scored against the boundaries that people drew, as in the Berkeley benchmark (BSDS)."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import io, sparse
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import KDTree

from ffcore.io.image_files import read_image

_TOLERANCE = 0.0075  # of the photo's diagonal, as in the benchmark
_LOW_THRESHOLD = 0.5  # Canny's, as a share of the high one; set by hand


class Drawn(NamedTuple):
    """A BSDS photo.

    Attributes:
        photo: `(H, W, 3)` uint8.
        people: for each person, a bool `(H, W)` map of the boundaries that they drew.
    """

    photo: np.ndarray
    people: list[np.ndarray]


def load(folder: Path) -> list[Drawn]:
    """Read BSDS photos.

    Args:
        folder: it holds `images/` and `groundTruth/`.

    Returns:
        The photos, in order of file name.
    """
    drawn = []
    for path in sorted((folder / "images").glob("[!.]*.jpg"), key=lambda path: path.name):
        (truths,) = io.loadmat(folder / "groundTruth" / f"{path.stem}.mat")["groundTruth"]
        people = [truth["Boundaries"][0, 0] > 0 for truth in truths]
        drawn.append(Drawn(read_image(path), people))
    return drawn


def plain_canny(image: np.ndarray, sigma: float, threshold: float) -> np.ndarray:
    """Find Canny's edges, ungraded.

    Args:
        image: `(H, W)` or `(H, W, 3)` uint8.
        sigma: of the blur beforehand, in pixels.
        threshold: the Sobel gradient that starts an edge. Higher finds fewer.

    Returns:
        Bool `(H, W)`.
    """
    blurred = cv2.GaussianBlur(image, (0, 0), sigma)
    return cv2.Canny(blurred, _LOW_THRESHOLD * threshold, threshold, L2gradient=True) > 0


def count_matches(edges: np.ndarray, people: Sequence[np.ndarray]) -> np.ndarray:
    """Pair edge pixels one to one with each person's, within 0.75% of the diagonal.

    Args:
        edges: bool `(H, W)`.
        people: a bool `(H, W)` map for each.

    Returns:
        `(4,)` counts of pixels: the edges' that pair with anyone's, and all of the edges'; the
        people's that are paired, and all of the people's.
    """
    found = KDTree(np.argwhere(edges))
    truths = [KDTree(np.argwhere(person)) for person in people]
    tolerance = _TOLERANCE * np.hypot(*edges.shape)
    paired = np.array([_paired(found, truth, tolerance) for truth in truths])
    n_true = sum(truth.n for truth in truths)
    return np.array([paired.any(axis=0).sum(), found.n, paired.sum(), n_true])


def f_measure(counts: ArrayLike) -> np.ndarray:
    """Find the harmonic mean of precision and recall.

    Args:
        counts: `(..., 4)`, from `count_matches`. Sum them first to pool photos.

    Returns:
        `(...)`, in 0..1.
    """
    right, found, recalled, true = np.moveaxis(np.asarray(counts), -1, 0)
    precision, recall = right / np.maximum(found, 1), recalled / true
    return 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)


def _paired(found: KDTree, truth: KDTree, tolerance: float) -> np.ndarray:
    """Which found pixels are in a largest matching, which is a largest flow of unit arcs."""
    near = found.sparse_distance_matrix(truth, tolerance, output_type="ndarray")
    found_nodes, true_nodes = np.arange(found.n), found.n + np.arange(truth.n)
    source, sink = found.n + truth.n, found.n + truth.n + 1
    tails = np.concatenate([near["i"], np.full(found.n, source), true_nodes]).astype(np.int32)
    heads = np.concatenate([true_nodes[near["j"]], found_nodes, np.full(truth.n, sink)])
    arcs = np.ones_like(tails), (tails, heads.astype(np.int32))
    flow = maximum_flow(sparse.csr_array(arcs, (sink + 1, sink + 1)), source, sink).flow
    return flow[[source]].toarray()[0, found_nodes] > 0
