"""Each term of the slides' objective, as a loop that writes its part of a `Programme`.

They share a file so that one compiled call, which other threads can run beside, states them all.
Of K bins, bin k's expected motion in x is column k of W, in y column K + k, and in angle column
2 K + k. The affine constraints' rows are numbered in the same way. Lengths are in units.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ffcore.compute import compiled, subroutine
from ffcore.shape.anchors import Anchors
from ffcore.shape.flow.settings import Settings

if TYPE_CHECKING:
    from ffcore.shape.flow.programme import Programme

OUTLIER_ARCS = 4  # the first arcs of every bin
PADDING = 1000.0  # the cost of an arc that only fills out the array

# Set by hand.
SECTORS = 8  # of orientation, in each image cell
_WEAKEST_TYPICAL = 0.15  # edges are judged against at least this strength, so noise stays faint
_SHORTEST_TANGENT = 0.1  # a joint has no tangent, and must not divide by 0

# The outlier arcs end at the corners of a tetrahedron in (x, y, angle), so an unmatched bin can
# follow its neighbours instead of holding them back. They are in shares of the reach and turn.
_OUTLIER_MOVES = np.array([[0.5, -0.5, 0, 0], [0, 0, 0.5, -0.5], [-0.5, -0.5, 0.5, 0.5]])

# W lists these entries for each bin in turn, and then those of the contour selection.
_POSITION_ENTRIES = 8  # in x and then in y: its own motion, and its three anchors'
_ORIENTATION_ENTRIES = 7  # its own turn, and its anchors' motions in x and in y
ENTRIES_PER_BIN = _POSITION_ENTRIES + _ORIENTATION_ENTRIES

# The rows of `Scratch.bins`: each image bin's mean attributes and its mass; then working values.
_X, _Y, _ANGLE, _STRENGTH, _MASS, _FAINTNESS, _FACING, _PRICE = range(8)
BIN_FIELDS = 8


class ModelBins(NamedTuple):
    """The model's histogram, where it starts.

    Attributes:
        start: `(K, 2)`, the bins' places.
        angles: `(K,)`, their orientations, in radians.
        masses: `(K,)`, the slides' h: their lengths. A joint has 0.
        inside: `(K,)`, the side of each on which the shape lies; see `Model`.
    """

    start: np.ndarray
    angles: np.ndarray
    masses: np.ndarray
    inside: np.ndarray


class ImagePoints(NamedTuple):
    """The image's `Contours`, in a form that compiled code takes.

    Attributes:
        points: `(N, 2)`, in pixels.
        angles: `(N,)`, in radians.
        strengths: `(N,)`, 0..1.
        lengths: `(N,)`, in pixels.
        pieces: `(N,)`, each point's piece.
        owners: what selects each piece: `(pieces, 1)`, itself; or `(pieces, 2)`, the segments to
            its right and left.
        units_per_pixel: the model's scale.
    """

    points: np.ndarray
    angles: np.ndarray
    strengths: np.ndarray
    lengths: np.ndarray
    pieces: np.ndarray
    owners: np.ndarray
    units_per_pixel: float


class Scratch(NamedTuple):
    """Unset arrays for the loops to work in. There are at most as many image bins as points.

    Attributes:
        grid: `(rows, columns, 8)` int32, for the index of the image bin at each cell and sector.
        bins: `(BIN_FIELDS, N)`, for what is known of each image bin.
        bin_of: `(N,)`, for each point's bin, or -1 if it is too far away.
        per_bin: `(N + 1,)` integers: a list of bins in reach, and later each bin's row.
        piece_masses: `(2, pieces)`, for each piece's mass where arcs reach it, and elsewhere.
        column_of: for each owner's column of W, or -1 if it is not on offer.
    """

    grid: np.ndarray
    bins: np.ndarray
    bin_of: np.ndarray
    per_bin: np.ndarray
    piece_masses: np.ndarray
    column_of: np.ndarray


@compiled
def state_terms(
    model: ModelBins,
    anchors: Anchors,
    image: ImagePoints,
    corner: tuple[float, float],
    settings: Settings,
    gamma: float,
    scratch: Scratch,
    p: "Programme",
) -> tuple[int, int, int, int]:
    """Write `GD(F) + lambda sum_k AffCon(F, k) + gamma |F' h - H x|_1`.

    Args:
        model: the bins that flow.
        anchors: how each is predicted from others.
        image: where they may flow to.
        corner: `(x, y)` of the image grid's first cell.
        settings: sizes and prices; `position` and `orientation` are lambda.
        gamma: the price of a difference of one unit of contour.
        scratch: room to work.
        p: room for the programme.

    Returns:
        How much of that room it fills: the numbers of arcs, entries, rows and choices.
    """
    grid, bins, bin_of, per_bin, piece_masses, column_of = scratch
    has_sides = image.owners.shape[1] == 2
    n_image_bins = _image_histogram(image, corner, settings.cell, grid, bins, bin_of)
    _find_faintness(bins, n_image_bins, settings.weak)
    _find_facing(model, bins, n_image_bins, settings.max_turn, has_sides)

    # GD(F)
    n_arcs = _ground_distance(
        model, bins, n_image_bins, settings, has_sides, per_bin,
        p.cost, p.motion, p.target, p.carried,
    )  # fmt: skip

    # lambda sum_k AffCon(F, k)
    w = p.rows, p.columns, p.values, p.offset
    _position_constraint(model.start, anchors, settings.position, w)
    _orientation_constraint(model.start, model.angles, anchors, settings.orientation, w)

    # gamma |F' h - H x|_1
    n_bins = len(model.start)
    n_rows = _arriving_mass(gamma, n_image_bins, per_bin, p.target, p.carried)
    n_choices = _offer_choices(
        image, bin_of, per_bin, settings.select, 3 * n_bins, piece_masses, column_of, p.choices
    )
    n_entries, n_rows = _selected_mass(
        image, gamma, bins[_ANGLE], bin_of, per_bin, piece_masses[1], column_of, n_bins, n_rows, w
    )
    return n_arcs, n_entries, n_rows, n_choices


@subroutine
def _wrap(angle: float) -> float:
    """The same orientation, within a quarter turn of 0."""
    return angle - math.pi * np.floor(angle * (1 / math.pi) + 0.5)


@subroutine
def _image_histogram(
    image: ImagePoints,
    corner: tuple[float, float],
    cell: float,
    grid: np.ndarray,
    bins: np.ndarray,
    bin_of: np.ndarray,
) -> int:
    """Count the image's points by position and orientation, and give the number of bins in use."""
    n_rows, n_columns, _ = grid.shape
    for row in range(n_rows):
        for column in range(n_columns):
            for sector in range(SECTORS):
                grid[row, column, sector] = -1

    count = 0
    for n in range(len(bin_of)):
        x = image.points[n, 0] * image.units_per_pixel
        y = image.points[n, 1] * image.units_per_pixel
        mass = image.lengths[n] * image.units_per_pixel
        across = (x - corner[0]) * (1 / cell)
        down = (y - corner[1]) * (1 / cell)
        bin_of[n] = -1
        if not ((0 <= across < n_columns) & (0 <= down < n_rows) & (mass > 0)):
            continue
        sector = math.floor(image.angles[n] / math.pi * SECTORS + 0.5) % SECTORS
        place = int(down), int(across), sector
        if grid[place] < 0:
            grid[place] = count
            for field in range(_MASS + 1):
                bins[field, count] = 0
            count += 1
        b = grid[place]
        bin_of[n] = b
        middle = sector * math.pi / SECTORS
        bins[_X, b] += x * mass
        bins[_Y, b] += y * mass
        bins[_ANGLE, b] += (middle + _wrap(image.angles[n] - middle)) * mass
        bins[_STRENGTH, b] += image.strengths[n] * mass
        bins[_MASS, b] += mass
    for b in range(count):
        for field in range(_MASS):
            bins[field, b] /= bins[_MASS, b]
    return count


@subroutine
def _find_faintness(bins: np.ndarray, count: int, price: float) -> None:
    """Price each bin against the typical strength nearby, in which strong edges count most."""
    weighted = total = 0.0
    for b in range(count):
        weight = bins[_STRENGTH, b] * bins[_STRENGTH, b] * bins[_MASS, b]
        weighted += weight * bins[_STRENGTH, b]
        total += weight
    typical = max(weighted / (total + 1e-12), _WEAKEST_TYPICAL)
    for b in range(count):
        bins[_FAINTNESS, b] = price * (1 - math.sqrt(min(bins[_STRENGTH, b] / typical, 1.0)))


@subroutine
def _find_facing(
    model: ModelBins, bins: np.ndarray, count: int, max_turn: float, has_sides: bool
) -> None:
    """The side of each border on which the shape may lie: that of the nearest like model bin."""
    # If both were allowed, the two sides of a neck could meet on one border and cancel for free.
    for b in range(count):
        bins[_FACING, b] = 0 if has_sides else 1
        nearest = np.inf
        for k in range(len(model.start) if has_sides else 0):
            dx, dy = bins[_X, b] - model.start[k, 0], bins[_Y, b] - model.start[k, 1]
            squared = dx * dx + dy * dy
            turn = bins[_ANGLE, b] - model.angles[k]
            if squared < nearest and model.inside[k] and abs(_wrap(turn)) <= max_turn:
                nearest = squared
                bins[_FACING, b] = math.copysign(1.0, math.cos(turn)) * model.inside[k]


@subroutine
def _ground_distance(
    model: ModelBins,
    bins: np.ndarray,
    n_image_bins: int,
    settings: Settings,
    has_sides: bool,
    reachable: np.ndarray,
    cost: np.ndarray,
    motion: np.ndarray,
    target: np.ndarray,
    carried: np.ndarray,
) -> int:
    """GD(F), the sum of F times d, where d prices the move, the turn and the edge's faintness.

    Each model bin gets its arcs: to the outlier bin, then to the cheapest image bins in reach.

    Returns:
        The most arcs that any has.
    """
    n_arcs, n_bins = cost.shape
    for a in range(n_arcs):
        for k in range(n_bins):
            cost[a, k] = PADDING
            motion[0, a, k] = motion[1, a, k] = motion[2, a, k] = carried[a, k] = 0

    xs, ys, orientations = bins[_X], bins[_Y], bins[_ANGLE]
    faintness, facing, prices = bins[_FAINTNESS], bins[_FACING], bins[_PRICE]
    most = 0
    for k in range(n_bins):
        is_joint = model.masses[k] == 0  # it moves for nothing, over the whole reach, with no angle
        reach = 2 * settings.reach if is_joint else settings.reach
        max_turn = 0.0 if is_joint else settings.max_turn
        for a in range(OUTLIER_ARCS):
            cost[a, k] = not is_joint
            for j in range(3):
                motion[j, a, k] = _OUTLIER_MOVES[j, a] * (reach if j < 2 else max_turn)
        if is_joint:
            continue

        x, y, angle = model.start[k, 0], model.start[k, 1], model.angles[k]
        for b in range(n_image_bins):
            dx, dy = xs[b] - x, ys[b] - y
            distance = math.sqrt(dx * dx + dy * dy)
            turn = abs(_wrap(orientations[b] - angle))
            d = settings.distance * distance + settings.turn * turn + faintness[b]
            prices[b] = d if (distance <= reach) & (turn <= max_turn) else np.inf

        count = 0
        for b in range(n_image_bins):  # written with no branch, which would be hard to predict
            reachable[count], prices[count] = b, prices[b]
            count += prices[count] < np.inf
        mass = model.masses[k]
        if has_sides:  # keep only the borders that have the shape on the same side
            mass *= abs(model.inside[k])  # an inner line is no border
            candidates, count = count, 0
            for i in range(candidates):
                b = reachable[i]
                reachable[count], prices[count] = b, prices[i]
                count += facing[b] * model.inside[k] * math.cos(orientations[b] - angle) >= 0

        for i in range(count):
            a = OUTLIER_ARCS  # an arc's place is the number of cheaper ones
            for j in range(count):
                a += (prices[j] < prices[i]) | ((prices[j] == prices[i]) & (j < i))
            if a < n_arcs:
                b = reachable[i]
                cost[a, k] = prices[i]
                motion[0, a, k] = xs[b] - x
                motion[1, a, k] = ys[b] - y
                motion[2, a, k] = _wrap(orientations[b] - angle)
                target[a, k] = b
                carried[a, k] = mass * facing[b]
        most = max(most, count)
    return min(OUTLIER_ARCS + most, n_arcs)


@subroutine
def _position_constraint(start: np.ndarray, anchors: Anchors, price: float, w: tuple) -> None:
    """AffCon_x: a bin should land where the same mix of its anchors lands.

    The error is `T(x_k) - sum_i alpha_i T(x_i)`, where `T(x) = x + E`.
    """
    rows, columns, values, offset = w
    n_bins = len(start)
    for k in range(n_bins):
        entry = ENTRIES_PER_BIN * k
        for axis in range(2):
            row = axis * n_bins + k
            error_at_start = 0.0
            for i in range(-1, 3):  # the bin itself, and then its anchors
                source = k if i < 0 else anchors.indices[k, i]
                weight = price if i < 0 else -price * anchors.alpha[k, i]
                rows[entry] = row
                columns[entry] = axis * n_bins + source
                values[entry] = weight
                entry += 1
                error_at_start += weight * start[source, axis]
            offset[row] = error_at_start


@subroutine
def _orientation_constraint(
    start: np.ndarray, angles: np.ndarray, anchors: Anchors, price: float, w: tuple
) -> None:
    """AffCon_theta: a bin should turn as far as its anchors turn its tangent.

    They carry the tangent to `t = sum_i (beta_i - alpha_i) T(x_i)`. The slides want t parallel to
    the matched orientation, which is not linear. But for a small turn, t's component along the
    starting normal n, over its starting length, is the angle turned. So the error is
    `n . t / |t at the start| - E_theta`.
    """
    rows, columns, values, offset = w
    indices, _, beta_minus_alpha = anchors
    n_bins = len(start)
    for k in range(n_bins):
        tangent_x = tangent_y = 0.0
        for i in range(3):
            tangent_x += beta_minus_alpha[k, i] * start[indices[k, i], 0]
            tangent_y += beta_minus_alpha[k, i] * start[indices[k, i], 1]
        length = max(math.hypot(tangent_x, tangent_y), _SHORTEST_TANGENT)

        row = 2 * n_bins + k
        entry = ENTRIES_PER_BIN * k + _POSITION_ENTRIES
        rows[entry] = row
        columns[entry] = row
        values[entry] = -price
        error_at_start = 0.0
        for axis in range(2):
            normal = math.cos(angles[k]) if axis else -math.sin(angles[k])
            for i in range(3):
                weight = price * beta_minus_alpha[k, i] * normal / length
                entry += 1
                rows[entry] = row
                columns[entry] = axis * n_bins + indices[k, i]
                values[entry] = weight
                error_at_start += weight * start[indices[k, i], axis]
        offset[row] = error_at_start


@subroutine
def _arriving_mass(
    gamma: float, n_image_bins: int, row_of: np.ndarray, target: np.ndarray, carried: np.ndarray
) -> int:
    """F' h, times gamma: each image bin that an arc reaches becomes a row. Count all the rows."""
    for b in range(n_image_bins):
        row_of[b] = -1
    row_of[-1] = -1  # for the points that are in no bin

    n_arcs, n_bins = target.shape
    n_rows = 3 * n_bins
    for k in range(n_bins):
        for a in range(n_arcs):
            b = target[a, k]
            target[a, k] = 0
            if carried[a, k] != 0:
                if row_of[b] < 0:
                    row_of[b] = n_rows
                    n_rows += 1
                target[a, k] = row_of[b]
                carried[a, k] *= np.float32(gamma)
    return n_rows


@subroutine
def _offer_choices(
    image: ImagePoints,
    bin_of: np.ndarray,
    row_of: np.ndarray,
    select: bool,
    first_column: int,
    piece_masses: np.ndarray,
    column_of: np.ndarray,
    choices: np.ndarray,
) -> int:
    """The entries of x: give a column to each contour or segment worth offering, and count them."""
    reached, stray = piece_masses[0], piece_masses[1]
    for piece in range(len(reached)):
        reached[piece] = stray[piece] = 0
    for owner in range(len(column_of)):
        column_of[owner] = -1

    has_sides = image.owners.shape[1] == 2
    for n in range(len(bin_of)):
        piece = image.pieces[n]
        is_stray = row_of[bin_of[n]] < 0
        piece_masses[int(is_stray), piece] += image.lengths[n] * image.units_per_pixel
        if has_sides and bin_of[n] >= 0:  # every segment near the model is offered
            column_of[image.owners[piece, 0]] = column_of[image.owners[piece, 1]] = 0

    count = 0
    for owner in range(len(column_of)):
        if has_sides:
            is_offered = column_of[owner] == 0
        else:  # selecting a contour that is mostly stray could only raise the objective
            is_offered = reached[owner] > (stray[owner] if select else 0.0)
        if is_offered:
            column_of[owner] = first_column + count
            choices[count] = owner
            count += 1
    return count


@subroutine
def _selected_mass(
    image: ImagePoints,
    gamma: float,
    bin_angles: np.ndarray,
    bin_of: np.ndarray,
    row_of: np.ndarray,
    stray: np.ndarray,
    column_of: np.ndarray,
    n_bins: int,
    n_rows: int,
    w: tuple,
) -> tuple[int, int]:
    """H x, times -gamma. H's columns are the histograms of the contours or segments on offer.

    What a piece has where no arc reaches is stray, and shares one row. A border counts for the
    segment on its right and against that on its left, so it cancels if both are chosen.

    Returns:
        The numbers of entries and of rows, in the whole programme.
    """
    rows, columns, values, offset = w
    pieces, owners = image.pieces, image.owners
    n_sides = owners.shape[1]
    count = ENTRIES_PER_BIN * n_bins
    run = 0.0  # the piece's mass so far in the present bin
    for n in range(len(pieces)):
        piece, b = pieces[n], bin_of[n]
        ends_piece = n + 1 == len(pieces) or pieces[n + 1] != piece
        if row_of[b] >= 0:
            mass = image.lengths[n] * image.units_per_pixel
            runs_backwards = n_sides == 2 and math.cos(image.angles[n] - bin_angles[b]) < 0
            run += -mass if runs_backwards else mass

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

    for row in range(3 * n_bins, n_rows):
        offset[row] = 0
    return count, n_rows
