"""The constrained histogram flow, stated once as a linear programme.

Zhang, Srinivasan and Shi, "Discriminative Image Warping with Attribute Flow" (slides):

    minimise    GD(F) + lambda sum_k AffCon(F, k) + gamma |F' h - H x|_1
    subject to  F 1 = 1,  F >= 0,  0 <= x <= 1

F[a, k] is the share of model bin k that takes its a-th arc, to an image bin or to the outlier
bin. x says how far each contour or segment is selected.
"""

import math
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from ffcore.compute import allocating
from ffcore.shape.contours import Contours

OUTLIER_ARCS = 4  # the first arcs of every bin
_SECTORS = 8  # of orientation, in each image cell
PADDING = 1000.0  # the cost of an arc that only fills out the array

Entries = list[tuple[int, int, float]]  # of W: (row, column, value)


class Settings(NamedTuple):
    """The programme's sizes and prices. Leaving a model bin unmatched costs 1.

    Lengths are in units, of which the shape's box has an area of 64 x 64; angles are in radians.

    Attributes:
        cell: the side of an image bin.
        reach: how far a model bin may flow.
        max_turn: how far its orientation may turn.
        arcs: it keeps at most this many of its cheapest arcs.
        distance: the ground distance's price per unit moved.
        turn: its price per radian turned.
        weak: the price of flowing to the faintest edge.
        position: lambda for the position constraint, per unit of error. 0 switches it off.
        orientation: lambda for the orientation constraint, per radian. 0 switches it off.
        mass: gamma, the price of a difference between the mass that arrives and that selected.
        select: whether contours may be left out. If not, x is 1.
    """

    cell: float = 4.0
    reach: float = 15.0
    max_turn: float = 0.6
    arcs: int = 16
    distance: float = 0.015
    turn: float = 0.6
    weak: float = 0.8
    position: float = 0.1
    orientation: float = 0.7
    mass: float = 0.5
    select: bool = True


class Anchored(Protocol):
    """What the programme needs of a model; `Model` describes each."""

    @property
    def anchors(self) -> np.ndarray: ...
    @property
    def alpha(self) -> np.ndarray: ...
    @property
    def gamma(self) -> np.ndarray: ...
    @property
    def inside(self) -> np.ndarray: ...


class Programme(NamedTuple):
    """Minimise `sum(cost * F) + |offset + W [E; x] + inflow(F)|_1`, all over K.

    `E[j, k] = sum_a motion[j, a, k] F[a, k]` is bin k's expected change in x, y and angle. The
    residual's rows are K for x, K for y and K for orientation (the affine constraints), then one
    per image bin or stray piece. `inflow` adds `carried[a, k] F[a, k]` to row `target[a, k]`.

    Attributes:
        cost, target, carried: `(A, K)`, one entry per arc.
        motion: `(3, A, K)`.
        rows, columns, values: the non-zeros of W.
        offset: the residual when nothing flows and nothing is selected.
        choices: the contour or segment behind each entry of x.
        least: the lower bound of x.
        outliers: how many of each bin's first arcs lead to the outlier bin.
    """

    cost: np.ndarray
    motion: np.ndarray
    target: np.ndarray
    carried: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    offset: np.ndarray
    choices: np.ndarray
    least: float
    outliers: int


def build(
    model: Anchored, placed: Contours, contours: Contours, unit: float, settings: Settings
) -> Programme:
    """State the programme for one placement of a model.

    Args:
        model: gives the anchors.
        placed: the model's bins where they start, in image pixels. A bin of length 0 is a joint:
            it matches nothing, and goes wherever the bins that it anchors take it.
        contours: the image.
        unit: pixels per unit.
        settings: sizes and prices.
    """
    signed = contours.sides is not None
    return _build(
        (placed.points, placed.angles, placed.lengths),
        (model.anchors, model.alpha, model.gamma, model.inside * signed),
        (contours.points, contours.angles, contours.strengths, contours.lengths, contours.pieces),
        np.empty((0, 2), np.int64) if contours.sides is None else contours.sides,
        float(unit),
        _checked(settings),
    )


@allocating
def _build(
    placed: tuple, model: tuple, image: tuple, sides: np.ndarray, unit: float, s: Settings
) -> Programme:
    start, start_angles, masses = placed[0] / unit, placed[1], placed[2] / unit
    anchors, alpha, gamma, inside = model
    points, angles, strengths, lengths, pieces = image
    lengths, price = lengths * (1 / unit), s.mass / masses.mean()
    bins, member = _histogram(points, unit, angles, strengths, lengths, start, s)
    cost, motion, target, carried = _arcs(
        start, start_angles, masses, inside, len(sides) > 0, bins, s
    )
    entries, offset = _affine(start, start_angles, anchors, alpha, gamma, s)
    selection, choices, n_rows = _selection(
        target, carried, bins, member, angles, lengths, pieces, sides, s
    )
    for row, column, value in selection:
        entries.append((row, column, value * price))
    return Programme(
        cost,
        motion,
        target,
        carried * np.float32(price),
        np.array([entry[0] for entry in entries], np.uint32),
        np.array([entry[1] for entry in entries], np.uint32),
        np.array([entry[2] for entry in entries], np.float32),
        np.append(offset, np.zeros(n_rows - len(offset))).astype(np.float32),
        choices,
        0.0 if s.select else 1.0,
        OUTLIER_ARCS,
    )


@lru_cache
def _checked(settings: Settings) -> Settings:
    """The settings in their declared types, so that the loops are compiled only once."""
    s = Settings._make(type(a)(b) for a, b in zip(Settings(), settings, strict=True))
    if not (
        np.isfinite(s).all()
        and min(s) >= 0
        and s.cell >= 0.5
        and 0 < s.reach <= 256
        and 0 < s.arcs <= 1000
    ):
        raise ValueError(
            f"{s} needs no negative price, cell >= 0.5, reach <= 256 and 1 to 1000 arcs"
        )
    return s


@allocating
def _wrap(angle: float) -> float:
    """The same orientation, within a quarter turn of 0."""
    return angle - math.pi * np.floor(angle * (1 / math.pi) + 0.5)


@allocating
def _histogram(
    points: np.ndarray,
    unit: float,
    angles: np.ndarray,
    strengths: np.ndarray,
    lengths: np.ndarray,
    start: np.ndarray,
    s: Settings,
) -> tuple[np.ndarray, np.ndarray]:
    """The occupied image bins as rows (x, y, angle, strength, mass), and each point's bin or -1."""
    half_x = math.ceil((np.ptp(start[:, 0]) / 2 + s.reach) / s.cell)
    half_y = math.ceil((np.ptp(start[:, 1]) / 2 + s.reach) / s.cell)
    left = (start[:, 0].min() + start[:, 0].max()) / 2 - half_x * s.cell
    top = (start[:, 1].min() + start[:, 1].max()) / 2 - half_y * s.cell
    index = np.full((2 * half_y, 2 * half_x, _SECTORS), -1, np.int32)
    bins, member, count = np.empty((len(points), 5)), np.full(len(points), -1), 0
    for n in range(len(points)):
        x, y = points[n, 0] * (1 / unit), points[n, 1] * (1 / unit)
        column, row = (x - left) * (1 / s.cell), (y - top) * (1 / s.cell)
        if not (0 <= column < 2 * half_x and 0 <= row < 2 * half_y and lengths[n] > 0):
            continue
        sector = math.floor(angles[n] / math.pi * _SECTORS + 0.5) % _SECTORS
        key = int(row), int(column), sector
        if index[key] < 0:
            index[key] = count
            bins[count] = 0
            count += 1
        b = member[n] = index[key]
        middle = sector * math.pi / _SECTORS
        angle = middle + _wrap(angles[n] - middle)
        for j, value in enumerate((x, y, angle, strengths[n], 1.0)):
            bins[b, j] += value * lengths[n]
    for b in range(count):
        for j in range(4):
            bins[b, j] /= bins[b, 4]
    return bins[:count], member


@allocating
def _arcs(
    start: np.ndarray,
    angles: np.ndarray,
    masses: np.ndarray,
    inside: np.ndarray,
    signed: bool,
    bins: np.ndarray,
    s: Settings,
) -> tuple[np.ndarray, ...]:
    """Each model bin's arcs: to the outlier bin, then to the cheapest image bins in reach.

    The outlier arcs end at the corners of a tetrahedron in (x, y, angle), so an unmatched bin
    can follow its neighbours instead of holding them back.
    """
    shape = OUTLIER_ARCS + s.arcs, len(start)
    cost, carried = np.full(shape, PADDING, np.float32), np.zeros(shape, np.float32)
    motion, target = np.zeros((3, *shape), np.float32), np.zeros(shape, np.uint32)
    cost[:OUTLIER_ARCS] = 1
    for a, (axis, way) in enumerate(((0, 1), (0, -1), (1, 1), (1, -1))):
        motion[axis, a] = way * s.reach / 2
        motion[2, a] = (axis - 0.5) * s.max_turn
    voice = bins[:, 3] ** 2 * bins[:, 4]  # an edge is faint beside the strong ones around it
    strong = max((voice * bins[:, 3]).sum() / (voice.sum() + 1e-12), 0.15)
    faint = s.weak * (1 - np.sqrt(np.minimum(bins[:, 3] / strong, 1)))
    xs, ys, ways = bins[:, 0].copy(), bins[:, 1].copy(), bins[:, 2].copy()
    facing = _facing(start, angles, inside, bins, s) if signed else np.ones(len(bins))
    found, prices, used = np.empty(len(bins), np.int64), np.empty(len(bins)), 0
    for k in range(len(start)):
        if masses[k] == 0:
            cost[:OUTLIER_ARCS, k] = 0
            motion[:2, :, k] *= 2
            motion[2, :, k] = 0
            continue
        x, y, angle = start[k, 0], start[k, 1], angles[k]
        for b in range(len(bins)):
            distance, turn = (
                math.sqrt((xs[b] - x) ** 2 + (ys[b] - y) ** 2),
                abs(_wrap(ways[b] - angle)),
            )
            allowed = (distance <= s.reach) & (turn <= s.max_turn)
            prices[b] = s.distance * distance + s.turn * turn + faint[b] if allowed else np.inf
        count = 0
        for b in range(len(bins)):
            found[count], prices[count] = b, prices[b]
            count += prices[count] < np.inf
        kept = 0
        for i in range(count):
            b = found[i]
            found[kept], prices[kept] = b, prices[i]
            kept += not (signed and facing[b] * inside[k] * math.cos(ways[b] - angle) < 0)
        used = max(used, min(kept, s.arcs))
        for i in range(kept):
            a, b = OUTLIER_ARCS, found[i]  # an arc's place is the number of cheaper ones
            for j in range(kept):
                a += (prices[j] < prices[i]) | ((prices[j] == prices[i]) & (j < i))
            if a >= len(cost):
                continue
            cost[a, k], target[a, k] = prices[i], b
            motion[0, a, k], motion[1, a, k] = xs[b] - start[k, 0], ys[b] - start[k, 1]
            motion[2, a, k] = _wrap(bins[b, 2] - angles[k])
            carried[a, k] = masses[k] * facing[b] * (abs(inside[k]) if signed else 1)
    used += OUTLIER_ARCS
    return cost[:used], motion[:, :used].copy(), target[:used], carried[:used]


@allocating
def _facing(
    start: np.ndarray, angles: np.ndarray, inside: np.ndarray, bins: np.ndarray, s: Settings
) -> np.ndarray:
    """On which side of each image bin the shape may lie: that of the nearest like model bin.

    If both were allowed, the two sides of a neck could meet on one border and cancel for free.
    """
    facing = np.zeros(len(bins))
    for b in range(len(bins)):
        nearest = np.inf
        for k in range(len(start)):
            squared = (bins[b, 0] - start[k, 0]) ** 2 + (bins[b, 1] - start[k, 1]) ** 2
            if squared < nearest and inside[k] and abs(_wrap(bins[b, 2] - angles[k])) <= s.max_turn:
                nearest, facing[b] = squared, inside[k] * np.sign(math.cos(bins[b, 2] - angles[k]))
    return facing


@allocating
def _affine(
    start: np.ndarray,
    angles: np.ndarray,
    anchors: np.ndarray,
    alpha: np.ndarray,
    gamma: np.ndarray,
    s: Settings,
) -> tuple[Entries, np.ndarray]:
    """Both affine constraints, as entries over E, and their offsets.

    Position: a bin should land where the same mix of its anchors lands. Orientation: the anchors
    carry its tangent to t = sum_i gamma_i T(x_i). The slides want t parallel to the matched
    orientation, which is not linear. For a small turn, t's component along the starting normal,
    over its starting length, is the angle turned: that should equal the expected turn.
    """
    n = len(start)
    entries, offset = [(0, 0, 0.0) for _ in range(0)], np.zeros(3 * n)
    for k in range(n):
        normal = -math.sin(angles[k]), math.cos(angles[k])
        tx = ty = 0.0
        for i in range(3):
            tx += gamma[k, i] * start[anchors[k, i], 0]
            ty += gamma[k, i] * start[anchors[k, i], 1]
        stretch = max(math.hypot(tx, ty), 0.1)
        bend = 2 * n + k
        entries.append((bend, bend, -s.orientation))
        for d in range(2):
            row = d * n + k
            entries.append((row, row, s.position))
            offset[row] = s.position * start[k, d]
            for i in range(3):
                anchor = anchors[k, i]
                mix = -s.position * alpha[k, i]
                slope = s.orientation * gamma[k, i] * normal[d] / stretch
                entries.append((row, d * n + anchor, mix))
                entries.append((bend, d * n + anchor, slope))
                offset[row] += mix * start[anchor, d]
                offset[bend] += slope * start[anchor, d]
    return entries, offset


@allocating
def _selection(
    target: np.ndarray,
    carried: np.ndarray,
    bins: np.ndarray,
    member: np.ndarray,
    angles: np.ndarray,
    lengths: np.ndarray,
    pieces: np.ndarray,
    sides: np.ndarray,
    s: Settings,
) -> tuple[Entries, np.ndarray, int]:
    """The entries of -H, the choice behind each of its columns, and the number of rows.

    Image bins that some arc reaches become rows, and `target` is renumbered to match. What a
    piece has elsewhere is stray: nothing can flow there, so it shares one row. A border counts
    for the segment on its right and against that on its left, so it cancels if both are chosen.
    """
    first = n_rows = 3 * target.shape[1]
    row_of = np.full(len(bins) + 1, -1)  # the last entry serves points in no bin
    for k in range(target.shape[1]):
        for a in range(len(target)):
            if carried[a, k] != 0 and row_of[target[a, k]] < 0:
                row_of[target[a, k]] = n_rows
                n_rows += 1
            target[a, k] = row_of[target[a, k]] if carried[a, k] != 0 else 0

    signed, n_pieces = len(sides) > 0, pieces.max() + 1 if len(pieces) else 0
    totals = np.zeros((2, n_pieces))
    for n in range(len(pieces)):
        totals[int(row_of[member[n]] < 0), pieces[n]] += lengths[n]
    reached, stray = totals[0], totals[1]
    if signed:
        owners, offered = sides, np.zeros(sides.max() + 1, np.bool_)
        offered[sides[pieces[member >= 0]].ravel()] = True
    else:  # selecting a contour that is mostly stray can only raise the objective
        owners = np.arange(n_pieces).reshape(-1, 1)
        offered = reached > stray if s.select else reached > 0
    column_of = first + np.cumsum(offered) - 1

    entries, run = [(0, 0, 0.0) for _ in range(0)], 0.0
    for n in range(len(pieces)):
        piece, b = pieces[n], member[n]
        ends = n + 1 == len(pieces) or pieces[n + 1] != piece
        if row_of[b] >= 0:
            run += lengths[n] * (np.sign(math.cos(angles[n] - bins[b, 2])) if signed else 1.0)
        if run != 0 and (ends or member[n + 1] != b):
            for side, owner in enumerate(owners[piece]):
                if offered[owner]:
                    entries.append((row_of[b], column_of[owner], (2 * side - 1) * run))
            run = 0.0
        if ends and stray[piece] > 0 and (offered[owners[piece, 0]] or offered[owners[piece, -1]]):
            for side, owner in enumerate(owners[piece]):
                if offered[owner]:
                    entries.append((n_rows, column_of[owner], (2 * side - 1) * stray[piece]))
            n_rows += 1
    return entries, np.flatnonzero(offered), n_rows
