"""The slides' contour selection: the mass that arrives, F' h, should equal that selected, H x."""

import math
from typing import NamedTuple

import numpy as np

from ffcore.compute import compiled
from ffcore.shape.contours import Contours
from ffcore.shape.flow.arcs import Arcs, ImageHistogram
from ffcore.shape.flow.terms import Term


class Selection(NamedTuple):
    """The rows of `gamma (F' h - H x)`.

    Attributes:
        term: the entries of -gamma H.
        target: `(A, K)`, the row in which each arc's mass arrives.
        choices: the contour or segment behind each entry of x.
    """

    term: Term
    target: np.ndarray
    choices: np.ndarray


def contour_selection(
    arcs: Arcs, image: ImageHistogram, contours: Contours, unit: float, gamma: float, select: bool
) -> Selection:
    """State H, whose columns are the histograms of the contours or segments on offer.

    Image bins that some arc reaches become rows. What a piece has elsewhere is stray: nothing can
    flow there, so it shares one row. A border counts for the segment on its right and against
    that on its left, so it cancels if both are chosen.

    Args:
        arcs: where mass may arrive.
        image: the image's bins.
        contours: the points in those bins, and beyond.
        unit: pixels per unit.
        gamma: the price of a difference of one unit of contour.
        select: whether x is free. If not, every contour that an arc reaches is offered.

    Returns:
        The rows, which follow those of the affine constraints, as x's columns follow E's.
    """
    first = 3 * arcs.cost.shape[1]
    n_pieces = contours.pieces.max(initial=-1) + 1
    pieces, lengths = contours.pieces, contours.lengths

    target = np.zeros_like(arcs.ends)
    row_of = np.full(len(image.x) + 1, -1)  # the last entry serves points that are in no bin
    reached, stray = np.zeros((2, n_pieces))
    n_rows = _number_rows(
        arcs.ends, arcs.carried, image.bin_of, pieces, lengths, 1 / unit,
        target, row_of, reached, stray,
    )  # fmt: skip

    if contours.sides is None:
        owners = np.arange(n_pieces)[:, None]
        # Selecting a contour that is mostly stray could only raise the objective.
        is_offered = reached > stray if select else reached > 0
    else:
        owners = contours.sides
        is_offered = np.zeros(owners.max(initial=-1) + 1, bool)
        is_offered[owners[pieces[image.bin_of >= 0]]] = True
    (choices,) = is_offered.nonzero()
    column_of = np.full(len(is_offered), -1)
    column_of[choices] = np.arange(first, first + len(choices))

    rows, columns, values, _ = Term.blank((4 * len(contours),), 0)  # room for any number
    n_rows, count = _fill_columns(
        pieces, contours.angles, lengths, 1 / unit, image.bin_of, image.angles,
        owners, column_of, row_of, stray, n_rows, gamma, rows, columns, values,
    )  # fmt: skip
    offset = np.zeros(n_rows - first, np.float32)
    return Selection(Term(rows[:count], columns[:count], values[:count], offset), target, choices)


@compiled
def _number_rows(
    ends: np.ndarray,
    carried: np.ndarray,
    bin_of: np.ndarray,
    pieces: np.ndarray,
    lengths: np.ndarray,
    units_per_pixel: float,
    target: np.ndarray,
    row_of: np.ndarray,
    reached: np.ndarray,
    stray: np.ndarray,
) -> int:
    """Give a row to each bin that an arc reaches, and sum each piece's mass in and out of those."""
    n_arcs, n_bins = ends.shape
    n_rows = 3 * n_bins
    for k in range(n_bins):
        for a in range(n_arcs):
            if carried[a, k] != 0:
                if row_of[ends[a, k]] < 0:
                    row_of[ends[a, k]] = n_rows
                    n_rows += 1
                target[a, k] = row_of[ends[a, k]]
    for n in range(len(pieces)):
        mass = lengths[n] * units_per_pixel
        if row_of[bin_of[n]] < 0:
            stray[pieces[n]] += mass
        else:
            reached[pieces[n]] += mass
    return n_rows


@compiled
def _fill_columns(
    pieces: np.ndarray,
    angles: np.ndarray,
    lengths: np.ndarray,
    units_per_pixel: float,
    bin_of: np.ndarray,
    bin_angles: np.ndarray,
    owners: np.ndarray,
    column_of: np.ndarray,
    row_of: np.ndarray,
    stray: np.ndarray,
    n_rows: int,
    gamma: float,
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> tuple[int, int]:
    """Walk along the pieces, writing -gamma H. Give the numbers of rows and of entries."""
    n_sides = owners.shape[1]  # 1 for a contour, and 2 for a border between segments
    count = 0
    run = 0.0  # the piece's mass so far in the present bin
    for n in range(len(pieces)):
        piece, b = pieces[n], bin_of[n]
        ends_piece = n + 1 == len(pieces) or pieces[n + 1] != piece
        if row_of[b] >= 0:
            runs_backwards = n_sides == 2 and math.cos(angles[n] - bin_angles[b]) < 0
            run += lengths[n] * (-units_per_pixel if runs_backwards else units_per_pixel)

        if run != 0 and (ends_piece or bin_of[n + 1] != b):
            for side in range(n_sides):
                if column_of[owners[piece, side]] >= 0:
                    rows[count] = row_of[b]
                    columns[count] = column_of[owners[piece, side]]
                    values[count] = gamma * (run if side else -run)
                    count += 1
            run = 0.0

        if ends_piece and stray[piece] > 0:
            before = count
            for side in range(n_sides):
                if column_of[owners[piece, side]] >= 0:
                    rows[count] = n_rows
                    columns[count] = column_of[owners[piece, side]]
                    values[count] = gamma * (stray[piece] if side else -stray[piece])
                    count += 1
            n_rows += count > before
    return n_rows, count
