"""Where the flow F may go, and at what price: the image's histogram, and the ground distance."""

import math
from typing import NamedTuple

import numpy as np

from ffcore.compute import compiled, subroutine
from ffcore.shape.boxes import bounding_box
from ffcore.shape.contours import Contours
from ffcore.shape.flow.settings import Settings

OUTLIER_ARCS = 4  # the first arcs of every bin
PADDING = 1000.0  # the cost of an arc that only fills out the array

# Set by hand.
_SECTORS = 8  # of orientation, in each image cell
_WEAKEST_TYPICAL = 0.15  # edges are judged against at least this strength, so noise stays faint

# The outlier arcs end at the corners of a tetrahedron in (x, y, angle), so an unmatched bin can
# follow its neighbours instead of holding them back. They are in shares of the reach and turn.
_OUTLIER_MOVES = np.array([[0.5, -0.5, 0, 0], [0, 0, 0.5, -0.5], [-0.5, -0.5, 0.5, 0.5]])


class ImageHistogram(NamedTuple):
    """The L occupied bins of position and orientation near a model. Each has its points' means.

    Attributes:
        x: `(L,)`, in units.
        y: `(L,)`, in units.
        angles: `(L,)`, in radians.
        strengths: `(L,)`, 0..1.
        masses: `(L,)`, the length of contour in each bin, in units.
        bin_of: for each of the image's points, its bin, or -1 if it is too far away.
    """

    x: np.ndarray
    y: np.ndarray
    angles: np.ndarray
    strengths: np.ndarray
    masses: np.ndarray
    bin_of: np.ndarray


class Arcs(NamedTuple):
    """The A ways that each of K model bins may go: to the outlier bin, then the cheapest first.

    Attributes:
        cost: `(A, K)`, the ground distance d.
        motion: `(3, A, K)`, the change in x, y and angle.
        ends: `(A, K)`, the image bin that each leads to, where it carries any mass.
        carried: `(A, K)`, the model bin's mass. Among segments its sign is the shape's side.
    """

    cost: np.ndarray
    motion: np.ndarray
    ends: np.ndarray
    carried: np.ndarray


def image_histogram(
    contours: Contours, unit: float, start: np.ndarray, settings: Settings
) -> ImageHistogram:
    """Count the image's points by their attributes, on a grid centred on the model.

    Args:
        contours: the image, in pixels.
        unit: pixels per unit.
        start: `(K, 2)`, the model's bins, in units.
        settings: gives the cell's side and the reach.

    Returns:
        The occupied bins.
    """
    x0, y0, x1, y1 = bounding_box(start).tolist()
    half_columns = math.ceil(((x1 - x0) / 2 + settings.reach) / settings.cell)
    half_rows = math.ceil(((y1 - y0) / 2 + settings.reach) / settings.cell)
    left = (x0 + x1) / 2 - half_columns * settings.cell
    top = (y0 + y1) / 2 - half_rows * settings.cell

    grid = np.full((2 * half_rows, 2 * half_columns, _SECTORS), -1, np.int32)
    bins = np.empty((5, len(contours)))
    bin_of = np.empty(len(contours), np.int64)
    attributes = contours.points, contours.angles, contours.strengths, contours.lengths
    count = _fill_histogram(*attributes, 1 / unit, left, top, settings.cell, grid, bins, bin_of)
    x, y, angles, strengths, masses = bins[:, :count]
    return ImageHistogram(x, y, angles, strengths, masses, bin_of)


def ground_distance(
    start: np.ndarray,
    angles: np.ndarray,
    masses: np.ndarray,
    inside: np.ndarray | None,
    image: ImageHistogram,
    settings: Settings,
) -> Arcs:
    """GD(F), the sum of F times d. d prices the move, the turn, and the faintness of the edge.

    Args:
        start: `(K, 2)`, the model's bins, in units.
        angles: `(K,)`, their orientations, in radians.
        masses: `(K,)`, their lengths, in units. A joint has 0.
        inside: `(K,)`, the shape's side of each bin, when selecting segments; otherwise None.
        image: the bins that they may flow to.
        settings: the prices, and how far and how many the arcs may be.

    Returns:
        The arcs, padded so that every bin has as many.
    """
    shape = OUTLIER_ARCS + settings.arcs, len(start)
    cost = np.full(shape, PADDING, np.float32)
    motion = np.zeros((3, *shape), np.float32)
    ends = np.zeros(shape, np.uint32)
    carried = np.zeros(shape, np.float32)

    n_image_bins = len(image.x)
    facing = np.ones(n_image_bins)
    if inside is not None:
        _fill_facing(start, angles, inside, image, settings.max_turn, facing)
    sides = np.zeros(len(start), np.int64) if inside is None else inside
    shares = masses if inside is None else masses * np.abs(inside)  # an inner line is no border

    faintness, prices = np.empty((2, n_image_bins))
    reachable = np.empty(n_image_bins, np.int64)
    model = start, angles, masses, sides, shares
    scratch = faintness, prices, reachable
    arcs = cost, motion, ends, carried
    used = _fill_arcs(*model, image, facing, settings, *scratch, *arcs)
    return Arcs(cost[:used], motion[:, :used].copy(), ends[:used], carried[:used])


@subroutine
def _wrap(angle: float) -> float:
    """The same orientation, within a quarter turn of 0."""
    return angle - math.pi * np.floor(angle * (1 / math.pi) + 0.5)


@compiled
def _fill_histogram(
    points: np.ndarray,
    angles: np.ndarray,
    strengths: np.ndarray,
    lengths: np.ndarray,
    units_per_pixel: float,
    left: float,
    top: float,
    cell: float,
    grid: np.ndarray,
    bins: np.ndarray,
    bin_of: np.ndarray,
) -> int:
    """Fill the rows of `bins` with the fields of `ImageHistogram`, and count the bins."""
    n_rows, n_columns, _ = grid.shape
    count = 0
    for n in range(len(points)):
        x = points[n, 0] * units_per_pixel
        y = points[n, 1] * units_per_pixel
        mass = lengths[n] * units_per_pixel
        column = (x - left) * (1 / cell)
        row = (y - top) * (1 / cell)
        bin_of[n] = -1
        if not ((0 <= column < n_columns) & (0 <= row < n_rows) & (mass > 0)):
            continue
        sector = math.floor(angles[n] / math.pi * _SECTORS + 0.5) % _SECTORS
        place = int(row), int(column), sector
        if grid[place] < 0:
            grid[place] = count
            for field in range(5):
                bins[field, count] = 0
            count += 1
        b = grid[place]
        bin_of[n] = b
        middle = sector * math.pi / _SECTORS
        bins[0, b] += x * mass
        bins[1, b] += y * mass
        bins[2, b] += (middle + _wrap(angles[n] - middle)) * mass
        bins[3, b] += strengths[n] * mass
        bins[4, b] += mass
    for b in range(count):
        for field in range(4):
            bins[field, b] /= bins[4, b]
    return count


@compiled
def _fill_arcs(
    start: np.ndarray,
    angles: np.ndarray,
    masses: np.ndarray,
    sides: np.ndarray,
    shares: np.ndarray,
    image: ImageHistogram,
    facing: np.ndarray,
    settings: Settings,
    faintness: np.ndarray,
    prices: np.ndarray,
    reachable: np.ndarray,
    cost: np.ndarray,
    motion: np.ndarray,
    ends: np.ndarray,
    carried: np.ndarray,
) -> int:
    """Fill the fields of `Arcs`, and give the most arcs that any bin has."""
    xs, ys, orientations, strengths, image_masses, _ = image

    # An edge is faint beside the typical strength near the model, in which strong edges count most.
    weighted = total = 0.0
    for b in range(len(xs)):
        weight = strengths[b] * strengths[b] * image_masses[b]
        weighted += weight * strengths[b]
        total += weight
    typical = max(weighted / (total + 1e-12), _WEAKEST_TYPICAL)
    for b in range(len(xs)):
        faintness[b] = settings.weak * (1 - math.sqrt(min(strengths[b] / typical, 1.0)))

    most = 0
    for k in range(len(start)):
        is_joint = masses[k] == 0  # it moves for nothing, over the whole reach, and has no angle
        reach = 2 * settings.reach if is_joint else settings.reach
        max_turn = 0.0 if is_joint else settings.max_turn
        for a in range(OUTLIER_ARCS):
            cost[a, k] = not is_joint
            for j in range(3):
                motion[j, a, k] = _OUTLIER_MOVES[j, a] * (reach if j < 2 else max_turn)
        if is_joint:
            continue

        x, y, angle = start[k, 0], start[k, 1], angles[k]
        for b in range(len(xs)):
            dx, dy = xs[b] - x, ys[b] - y
            distance = math.sqrt(dx * dx + dy * dy)
            turn = abs(_wrap(orientations[b] - angle))
            price = settings.distance * distance + settings.turn * turn + faintness[b]
            prices[b] = price if (distance <= reach) & (turn <= max_turn) else np.inf

        count = 0
        for b in range(len(xs)):  # written with no branch, which would be hard to predict
            reachable[count], prices[count] = b, prices[b]
            count += prices[count] < np.inf
        if sides[k]:  # keep only the borders that have the shape on the same side
            candidates, count = count, 0
            for i in range(candidates):
                b = reachable[i]
                reachable[count], prices[count] = b, prices[i]
                count += facing[b] * sides[k] * math.cos(orientations[b] - angle) >= 0

        for i in range(count):
            a = OUTLIER_ARCS  # an arc's place is the number of cheaper ones
            for j in range(count):
                a += (prices[j] < prices[i]) | ((prices[j] == prices[i]) & (j < i))
            if a < len(cost):
                b = reachable[i]
                cost[a, k] = prices[i]
                motion[0, a, k] = xs[b] - x
                motion[1, a, k] = ys[b] - y
                motion[2, a, k] = _wrap(orientations[b] - angle)
                ends[a, k] = b
                carried[a, k] = shares[k] * facing[b]
        most = max(most, count)
    return min(OUTLIER_ARCS + most, len(cost))


@compiled
def _fill_facing(
    start: np.ndarray,
    angles: np.ndarray,
    inside: np.ndarray,
    image: ImageHistogram,
    max_turn: float,
    facing: np.ndarray,
) -> None:
    """On which side of each image bin the shape may lie: that of the nearest like model bin.

    If both were allowed, the two sides of a neck could meet on one border and cancel for free.
    """
    for b in range(len(facing)):
        nearest = np.inf
        facing[b] = 0
        for k in range(len(start)):
            dx, dy = image.x[b] - start[k, 0], image.y[b] - start[k, 1]
            squared = dx * dx + dy * dy
            turn = image.angles[b] - angles[k]
            if squared < nearest and inside[k] and abs(_wrap(turn)) <= max_turn:
                nearest = squared
                facing[b] = math.copysign(1.0, math.cos(turn)) * inside[k]
