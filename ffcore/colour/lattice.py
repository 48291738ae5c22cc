"""Tetrahedral interpolation on a colour grid, the scheme that LUT software uses.

Each cell of the grid is cut into six tetrahedra around its grey diagonal, so a colour depends
on four nodes, and a grey only on grey nodes.
"""

import numpy as np
from scipy import sparse

from ffcore import images
from ffcore.compute import allocating, in_threads

MAX_SIZE = 256  # nodes a side, which is also the limit of the .cube format

_BAND = 2**19  # pixels that one thread maps at a time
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
    values = (table.reshape(-1, 3) * white + rounding).astype(np.float32).ravel()
    gain = (size - 1) / (high - low)
    scaling = np.array([gain / white, -gain * low], np.float32)
    result = np.empty(image.shape, image.dtype)
    rows, channels = max(1, _BAND // image.shape[1]), tuple(range(image.shape[2]))

    def map_band(top: int) -> None:
        band = np.ascontiguousarray(image[top : top + rows])
        out = result[top : top + rows].reshape(-1)
        if _map(band.reshape(-1), channels, values, size, scaling, white, out):
            images.check_values(band, "image")

    in_threads(map_band, range(0, len(image), rows))
    return result


@allocating
def _corners(places: np.ndarray, size: int, nodes: np.ndarray, weights: np.ndarray) -> None:
    """Fill the `(4, N)` nodes and weights for `(3, N)` places, measured in cells."""
    zero, top, last = np.float32(0), np.float32(size - 1), np.float32(size - 2)
    red, green, blue = np.int32(size * size), np.int32(size), np.int32(1)
    for n in range(places.shape[1]):
        r, g, b = places[0, n], places[1, n], places[2, n]
        r = min(r, top) if r > zero else zero  # written so that NaN too stays on the grid
        g = min(g, top) if g > zero else zero
        b = min(b, top) if b > zero else zero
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


@allocating
def _map(
    pixels: np.ndarray,
    channels: tuple[int, ...],
    values: np.ndarray,
    size: int,
    scaling: np.ndarray,
    white: int,
    out: np.ndarray,
) -> bool:
    """Fill `out`, and say whether any value was not in 0 to `white`.

    `channels` is a tuple because its length is then a constant, and the loops vectorise.
    """
    step, zero, top = len(channels), np.float32(0), np.float32(white)
    places, weights = np.zeros((3, _RUN), np.float32), np.empty((4, _RUN), np.float32)
    nodes, blended = np.empty((4, _RUN), np.uint32), np.zeros(_RUN * step, np.float32)
    (r_gain, g_gain, b_gain), (r_shift, g_shift, b_shift) = scaling
    three, strays = np.uint64(3), np.int32(0)
    for start in range(0, len(pixels), _RUN * step):
        run, mapped = pixels[start : start + _RUN * step], out[start : start + _RUN * step]
        for i in range(len(run)):
            strays = np.int32(strays | (not zero <= np.float32(run[i]) <= top))
        for n in range(len(run) // step):
            places[0, n] = np.float32(run[n * step]) * r_gain + r_shift
            places[1, n] = np.float32(run[n * step + 1]) * g_gain + g_shift
            places[2, n] = np.float32(run[n * step + 2]) * b_gain + b_shift
        _corners(places, size, nodes, weights)
        for n in range(len(run) // step):
            i, j = three * nodes[0, n], three * nodes[1, n]
            k, m = three * nodes[2, n], three * nodes[3, n]
            u, v, w, x = weights[0, n], weights[1, n], weights[2, n], weights[3, n]
            for c in range(3):
                at = np.uint64(c)
                near = u * values[i + at] + v * values[j + at]
                blended[n * step + c] = near + w * values[k + at] + x * values[m + at]
        for i in range(len(run)):
            mapped[i] = min(max(blended[i], zero), top)
        for n in range(len(run) // 4 if step == 4 else 0):
            mapped[4 * n + 3] = run[4 * n + 3]
    return strays != 0
