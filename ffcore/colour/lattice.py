"""Tetrahedral interpolation on a colour grid, the scheme that LUT software uses.

Each cell of the grid is cut into six tetrahedra around its grey diagonal, so a colour depends
on four nodes, and a grey only on grey nodes.
"""

from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
from scipy import sparse

from ffcore import images
from ffcore.compute import compiled

MAX_SIZE = 256  # nodes a side, which is also the limit of the .cube format

_BAND = 2**18  # pixels that one thread maps at a time
_RUN = 512  # pixels whose corners are found at once, so that the arithmetic vectorises


def interpolation_matrix(colours: np.ndarray, size: int) -> sparse.csr_array:
    """The `(N, size^3)` matrix that takes values at the nodes to values at `(N, 3)` colours."""
    places = np.ascontiguousarray(colours.T * (size - 1), dtype=np.float32)
    nodes, weights = np.empty((4, len(colours)), np.uint32), np.empty((4, len(colours)), np.float32)
    _corners(places, size, nodes, weights)
    starts = np.arange(0, nodes.size + 1, 4)
    return sparse.csr_array((weights.T.ravel(), nodes.T.ravel(), starts), (len(colours), size**3))


def look_up(image: np.ndarray, table: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Map an `(H, W, 3 or 4)` image through an `(n, n, n, 3)` table that spans `low` to `high`."""
    if image.dtype == np.float16:
        return look_up(image.astype(np.float32), table, low, high).astype(np.float16)
    white, size = images.white_level(image.dtype), len(table)
    rounding = 0.5 if image.dtype.kind == "u" else 0.0
    values = (table.reshape(-1, 3) * white + rounding).astype(np.float32)
    gain = (size - 1) / (high - low)
    scaling = np.array([gain / white, -gain * low], np.float32)
    result = np.empty(image.shape, image.dtype)
    rows = max(1, _BAND // image.shape[1])

    def map_band(top: int) -> None:
        band = np.ascontiguousarray(image[top : top + rows])
        images.check_values(band, "image")
        out = result[top : top + rows].reshape(-1)
        _map(band.reshape(-1), image.shape[2], values.reshape(-1), size, scaling, white, out)

    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        list(pool.map(map_band, range(0, len(image), rows)))
    return result


@compiled
def _corners(places: np.ndarray, size: int, nodes: np.ndarray, weights: np.ndarray) -> None:
    """Fill the `(4, N)` nodes and weights for `(3, N)` places, measured in cells."""
    zero, top, last = np.float32(0), np.float32(size - 1), np.float32(size - 2)
    red, green, blue = np.int32(size * size), np.int32(size), np.int32(1)
    for n in range(places.shape[1]):
        r = min(max(places[0, n], zero), top)
        g = min(max(places[1, n], zero), top)
        b = min(max(places[2, n], zero), top)
        i, j, k = min(np.floor(r), last), min(np.floor(g), last), min(np.floor(b), last)
        r, g, b = r - i, g - j, b - k
        most, least = max(r, g, b), min(r, g, b)
        middle = max(min(r, g), min(max(r, g), b))
        first = np.int32(np.int32(i) * red + np.int32(j) * green + np.int32(k))
        opposite = np.int32(first + red + green + blue)
        nodes[0, n] = first
        nodes[1, n] = first + (red if r == most else green if g == most else blue)
        nodes[2, n] = opposite - (blue if b == least else green if g == least else red)
        nodes[3, n] = opposite
        weights[0, n], weights[1, n] = np.float32(1) - most, most - middle
        weights[2, n], weights[3, n] = middle - least, least


@compiled
def _map(
    pixels: np.ndarray,
    channels: int,
    values: np.ndarray,
    size: int,
    scaling: np.ndarray,
    white: int,
    out: np.ndarray,
) -> None:
    places, weights = np.zeros((3, _RUN), np.float32), np.empty((4, _RUN), np.float32)
    nodes, step = np.empty((4, _RUN), np.uint32), np.uint64(channels)
    for start in range(0, len(pixels), _RUN * channels):
        run, mapped = pixels[start : start + _RUN * channels], out[start : start + _RUN * channels]
        count = np.uint64(len(run) // channels)
        for c in range(np.uint64(3)):
            gain, shift = scaling[0, c], scaling[1, c]
            for n in range(count):
                places[c, n] = np.float32(run[n * step + c]) * gain + shift
        _corners(places, size, nodes, weights)
        for n in range(count):
            for c in range(np.uint64(3)):
                total = np.float32(0)
                for corner in range(4):
                    total += weights[corner, n] * values[np.uint64(3) * nodes[corner, n] + c]
                mapped[n * step + c] = min(max(total, np.float32(0)), np.float32(white))
        if channels == 4:
            mapped[3::4] = run[3::4]
