"""Tetrahedral interpolation on a colour grid, the scheme that LUT software uses.

Each cell of the grid is cut into six tetrahedra around its grey diagonal, so a colour depends
on four nodes, and a grey only on grey nodes.
"""

import numpy as np
from scipy import sparse

from ffcore import images, limits
from ffcore.compute import compiled, in_threads

MAX_SIZE = 256  # nodes a side, which is also the limit of the .cube format

_BAND = 2**19  # pixels that one thread maps at a time
_RUN = 512  # pixels whose corners are found at once, so that the arithmetic vectorises


def interpolation_matrix(colours: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix that takes values at a grid's nodes to values at some colours.

    Args:
        colours: `(N, 3)` in 0..1. One beyond that counts as the nearest within.
        size: the grid's nodes a side.

    Returns:
        `(N, size^3)`, with four weights in each row.
    """
    places = np.ascontiguousarray(colours.T * (size - 1), dtype=np.float32)
    nodes = np.empty((4, len(colours)), np.uint32)
    weights = np.empty((4, len(colours)), np.float32)
    _find_corners(places, size, nodes, weights)
    starts = np.arange(0, nodes.size + 1, 4)
    return sparse.csr_array((weights.T.ravel(), nodes.T.ravel(), starts), (len(colours), size**3))


def look_up(image: np.ndarray, table: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Map an image through a 3-D table.

    Args:
        image: `(H, W, 3 or 4)`.
        table: `(n, n, n, 3)` output colours in 0..1, indexed `[r, g, b]`.
        low: `(3,)`, the input colour at the first node.
        high: `(3,)`, that at the last.

    Returns:
        An image of the same type, size and alpha, clipped to the type's range.
    """
    if image.dtype == np.float16:
        return look_up(image.astype(np.float32), table, low, high).astype(np.float16)
    height, width, n_channels = image.shape
    white, size = images.white_level(image.dtype), len(table)
    rounding = 0.5 if image.dtype.kind == "u" else 0.0
    values = (table.reshape(-1, 3) * white + rounding).astype(np.float32).ravel()
    cells_per_unit = (size - 1) / (high - low)
    gains = (cells_per_unit / white).astype(np.float32)
    shifts = (-cells_per_unit * low).astype(np.float32)
    channels = tuple(range(n_channels))
    result = np.empty(image.shape, image.dtype)

    def map_band(rows: slice) -> None:
        pixels = image[rows].ravel()
        pixels.flags.writeable = False  # so that read-only images need no second compilation
        places = np.zeros((3, _RUN), np.float32)
        nodes = np.empty((4, _RUN), np.uint32)
        weights = np.empty((4, _RUN), np.float32)
        blended = np.zeros(_RUN * n_channels, np.float32)
        scratch = places, nodes, weights, blended
        out = result[rows].reshape(-1)
        if _map_pixels(pixels, channels, white, gains, shifts, values, size, *scratch, out):
            images.check_values(pixels, "image")

    in_threads(map_band, limits.runs(height, _BAND // width))
    return result


@compiled
def _find_corners(places: np.ndarray, size: int, nodes: np.ndarray, weights: np.ndarray) -> None:
    """Fill the `(4, N)` nodes and weights for `(3, N)` places, measured in cells."""
    zero, one = np.float32(0), np.float32(1)
    last_node, last_cell = np.float32(size - 1), np.float32(size - 2)
    red_stride, green_stride, blue_stride = np.int32(size * size), np.int32(size), np.int32(1)
    for n in range(places.shape[1]):
        red, green, blue = places[0, n], places[1, n], places[2, n]
        red = min(red, last_node) if red > zero else zero  # so that NaN too stays on the grid
        green = min(green, last_node) if green > zero else zero
        blue = min(blue, last_node) if blue > zero else zero

        # The cell, by its darkest and brightest corners, and the place (r, g, b) within it.
        i = min(np.floor(red), last_cell)
        j = min(np.floor(green), last_cell)
        k = min(np.floor(blue), last_cell)
        darkest = np.int32(np.int32(i) * red_stride + np.int32(j) * green_stride + np.int32(k))
        brightest = np.int32(darkest + red_stride + green_stride + blue_stride)
        r, g, b = red - i, green - j, blue - k

        # The tetrahedron's edges run between those two, along the channels from most to least.
        higher, lower = max(r, g), min(r, g)
        most, least = max(higher, b), min(lower, b)
        middle = max(lower, min(higher, b))
        first_edge = red_stride if r == most else green_stride if g == most else blue_stride
        last_edge = blue_stride if b == least else green_stride if g == least else red_stride
        nodes[0, n], weights[0, n] = darkest, one - most
        nodes[1, n], weights[1, n] = darkest + first_edge, most - middle
        nodes[2, n], weights[2, n] = brightest - last_edge, middle - least
        nodes[3, n], weights[3, n] = brightest, least


@compiled
def _map_pixels(
    pixels: np.ndarray,
    channels: tuple[int, ...],
    white: int,
    gains: np.ndarray,
    shifts: np.ndarray,
    values: np.ndarray,
    size: int,
    places: np.ndarray,
    nodes: np.ndarray,
    weights: np.ndarray,
    blended: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Map pixels a run at a time, with each step in a loop of its own so that it vectorises.

    Args:
        pixels: a flattened image.
        channels: 0 to 2, or to 3. A tuple's length is a constant to the compiler.
        white: the pixels' white level.
        gains: `(3,)`; a pixel's place on the grid is `gains * pixel + shifts`, in cells.
        shifts: `(3,)`.
        values: the flattened table, in the pixels' levels.
        size: its nodes a side.
        places: `(3, _RUN)`, room for a run's places.
        nodes: `(4, _RUN)`, room for their corners.
        weights: `(4, _RUN)`, room for the corners' weights.
        blended: room for the run's flattened result, before it is clipped.
        out: filled with the mapped pixels.

    Returns:
        Whether any value was not in 0 to `white`.
    """
    step = len(channels)
    black, top = np.float32(0), np.float32(white)
    red_gain, green_gain, blue_gain = gains[0], gains[1], gains[2]
    red_shift, green_shift, blue_shift = shifts[0], shifts[1], shifts[2]
    three = np.uint64(3)  # an unsigned offset needs no test for being negative
    strays = np.int32(0)
    for start in range(0, len(pixels), _RUN * step):
        stop = start + _RUN * step
        run, mapped = pixels[start:stop], out[start:stop]
        count = len(run) // step
        for i in range(len(run)):
            is_stray = not black <= np.float32(run[i]) <= top
            strays = np.int32(strays | is_stray)
        for n in range(count):
            places[0, n] = np.float32(run[n * step]) * red_gain + red_shift
            places[1, n] = np.float32(run[n * step + 1]) * green_gain + green_shift
            places[2, n] = np.float32(run[n * step + 2]) * blue_gain + blue_shift
        _find_corners(places, size, nodes, weights)
        for n in range(count):
            node0, weight0 = three * nodes[0, n], weights[0, n]
            node1, weight1 = three * nodes[1, n], weights[1, n]
            node2, weight2 = three * nodes[2, n], weights[2, n]
            node3, weight3 = three * nodes[3, n], weights[3, n]
            for channel in range(3):
                offset = np.uint64(channel)
                value = weight0 * values[node0 + offset]
                value += weight1 * values[node1 + offset]
                value += weight2 * values[node2 + offset]
                value += weight3 * values[node3 + offset]
                blended[n * step + channel] = value
        for i in range(len(run)):
            mapped[i] = min(max(blended[i], black), top)
        if step == 4:
            for n in range(count):
                mapped[4 * n + 3] = run[4 * n + 3]  # alpha
    return strays != 0
