"""AffCon, the slides' two affine constraints, as rows over the expected motions E.

Of K bins, bin k's motion in x is column k, in y column K + k, and in angle column 2 K + k. The
constraints' rows are numbered in the same way.
"""

import math

import numpy as np

from ffcore.compute import compiled
from ffcore.shape.anchors import Anchors
from ffcore.shape.flow.terms import Term

_SHORTEST_TANGENT = 0.1  # a joint has no tangent, and must not divide by 0


def position_constraint(start: np.ndarray, anchors: Anchors, price: float) -> Term:
    """AffCon_x: a bin should land where the same mix of its anchors lands.

        T(x_k) - sum_i alpha_i T(x_i),  where T(x) = x + E

    Args:
        start: `(K, 2)`, where the bins start, in units.
        anchors: each bin's anchors, and alpha.
        price: lambda, per unit of error.

    Returns:
        2 K rows, with `(K, 8)` entries: in x and then in y, the bin's own and its anchors'.
    """
    term = Term.blank((len(start), 8), 2 * len(start))
    _fill_position(start, anchors.indices, anchors.alpha, price, *term)
    return term


def orientation_constraint(
    start: np.ndarray, angles: np.ndarray, anchors: Anchors, price: float
) -> Term:
    """AffCon_theta: a bin should turn as far as its anchors turn its tangent.

    They carry the tangent to `t = sum_i (beta_i - alpha_i) T(x_i)`. The slides want t parallel to
    the matched orientation, which is not linear. But for a small turn, t's component along the
    starting normal n, over its starting length, is the angle turned:

        n . t / |t at the start| - E_theta

    Args:
        start: `(K, 2)`, where the bins start, in units.
        angles: `(K,)`, their orientations there, in radians.
        anchors: each bin's anchors, and beta - alpha.
        price: lambda, per radian of error.

    Returns:
        K rows, with `(K, 7)` entries: the bin's turn, and then its anchors' x and y.
    """
    term = Term.blank((len(start), 7), len(start))
    _fill_orientation(start, angles, anchors.indices, anchors.beta_minus_alpha, price, *term)
    return term


@compiled
def _fill_position(
    start: np.ndarray,
    anchors: np.ndarray,
    alpha: np.ndarray,
    price: float,
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    offset: np.ndarray,
) -> None:
    n_bins = len(start)
    for k in range(n_bins):
        for axis in range(2):
            row = axis * n_bins + k
            error_at_start = 0.0
            for slot in range(4):
                source = anchors[k, slot - 1] if slot else k
                weight = -price * alpha[k, slot - 1] if slot else price
                entry = 4 * axis + slot
                rows[k, entry] = row
                columns[k, entry] = axis * n_bins + source
                values[k, entry] = weight
                error_at_start += weight * start[source, axis]
            offset[row] = error_at_start


@compiled
def _fill_orientation(
    start: np.ndarray,
    angles: np.ndarray,
    anchors: np.ndarray,
    beta_minus_alpha: np.ndarray,
    price: float,
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    offset: np.ndarray,
) -> None:
    n_bins = len(start)
    for k in range(n_bins):
        tangent_x = tangent_y = 0.0
        for i in range(3):
            tangent_x += beta_minus_alpha[k, i] * start[anchors[k, i], 0]
            tangent_y += beta_minus_alpha[k, i] * start[anchors[k, i], 1]
        length = max(math.hypot(tangent_x, tangent_y), _SHORTEST_TANGENT)

        row = 2 * n_bins + k
        rows[k, 0] = row
        columns[k, 0] = row
        values[k, 0] = -price
        error_at_start = 0.0
        for axis in range(2):
            normal = math.cos(angles[k]) if axis else -math.sin(angles[k])
            for i in range(3):
                weight = price * beta_minus_alpha[k, i] * normal / length
                entry = 1 + 3 * axis + i
                rows[k, entry] = row
                columns[k, entry] = axis * n_bins + anchors[k, i]
                values[k, entry] = weight
                error_at_start += weight * start[anchors[k, i], axis]
        offset[k] = error_at_start
