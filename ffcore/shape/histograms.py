"""Histograms of contour over position and orientation."""

import math

import numpy as np

from ffcore.compute import allocating

ORIENTATIONS = 8


@allocating
def splat(
    points: np.ndarray, angles: np.ndarray, weights: np.ndarray, height: int, width: int
) -> np.ndarray:
    """A `(height, width, 8)` histogram. Each point is shared linearly among its nearest bins.

    `points` are `(x, y)` in cells, with the first cell's centre at 0.
    """
    padded = np.zeros((height + 2, width + 2, ORIENTATIONS), np.float32)
    for n in range(len(points)):
        x, y = points[n, 0] + 1, points[n, 1] + 1
        if not (0 <= x < width + 1 and 0 <= y < height + 1):
            continue
        sector = angles[n] * (ORIENTATIONS / math.pi)
        column, row, lower = int(x), int(y), math.floor(sector)
        turn = sector - lower
        for dy in range(2):
            for dx in range(2):
                share = weights[n] * (1 - abs(y - row - dy)) * (1 - abs(x - column - dx))
                padded[row + dy, column + dx, lower % ORIENTATIONS] += share * (1 - turn)
                padded[row + dy, column + dx, (lower + 1) % ORIENTATIONS] += share * turn
    return padded[1:-1, 1:-1].copy()
