"""Template matching, the memo's way to measure optical flow (section 3.1)."""

import math
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ffcore import limits
from ffcore.compute import compiled, in_threads
from ffcore.flows.field import grid_nodes
from ffcore.motion.frames import checked_pair, grey_frame

MAX_RADIUS = 500
MAX_BLOCK = 128  # pixels a side, whose squared differences still sum in 32 bits

# These share out the work and bound the memory. They were set by hand.
_PIXELS_IN_PART = 80_000  # that one thread matches at a time
_COSTS_IN_PART = 2**22  # that one thread holds, in 34 MB

# Summed squared differences are whole numbers, so neither of these can overrule a real one.
_SHIFT_COST = 1e-4  # for each pixel of a shift, so that a tie goes to the smaller
_LEAST_DIFFERENCE = 1  # a cost under this is a perfect match, and a curvature under it is flat


def match_blocks(
    first: ArrayLike, second: ArrayLike, *, block: int = 16, radius: int = 12, refine: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The memo's template matching.

    Args:
        first: a frame, at least 32 pixels a side.
        second: another, of the same size.
        block: the side of the square blocks that tile the first frame, in pixels.
        radius: each is compared, by summed squared difference, with every shift up to this many
            pixels that stays inside the second frame.
        refine: go below a whole pixel, by a parabola through the best shift and its neighbours.

    Returns:
        The `(N, 2)` centres of the blocks as `(x, y)`, and where each one went.
    """
    first_grey, second_grey = map(grey_frame, checked_pair(first, second))
    height, width = first_grey.shape
    try:
        limits.check_count(block, "block", 2, min(height, width, MAX_BLOCK))
        limits.check_count(radius, "radius", 1, MAX_RADIUS)
    except ValueError as error:
        raise ValueError(
            f"block must be 2 to {MAX_BLOCK} and fit the {width} x {height} frames, and radius "
            f"1 to {MAX_RADIUS}, in whole pixels; they are {block!r} and {radius!r}"
        ) from error
    block, radius = int(block), int(radius)
    n_columns, n_rows = width // block, height // block
    shifts = np.empty((n_columns, n_rows, 2))
    table_side = 2 * radius + 3  # every shift, and a border of infinite costs

    def match_part(part: limits.Window) -> None:
        columns, rows = part
        band = slice(max(rows.start * block - radius, 0), rows.stop * block + radius)
        bands = [np.require(grey[band], requirements="W") for grey in (first_grey, second_grey)]
        lefts = np.arange(columns.start, columns.stop) * block
        tops = np.arange(rows.start, rows.stop) * block - band.start
        strips = np.empty((2, len(bands[0]) * block), np.uint8)
        costs = np.full((len(lefts), len(tops), table_side, table_side), np.inf)
        _fill_costs(bands[0], bands[1], lefts, tops, block, radius, strips[0], strips[1], costs)
        tables = costs.reshape(-1, table_side, table_side)
        shifts[part] = _cheapest_shifts(tables, refine).reshape(len(lefts), len(tops), 2)

    most_blocks = _COSTS_IN_PART // table_side**2
    least_parts = math.ceil(height * width / _PIXELS_IN_PART)
    columns_in_part = min(math.ceil(n_columns / least_parts), most_blocks // n_rows)
    parts = product(limits.runs(n_columns, columns_in_part), limits.runs(n_rows, most_blocks))
    in_threads(match_part, list(parts))

    centres = grid_nodes([(np.arange(n) + 0.5) * block - 0.5 for n in (n_columns, n_rows)])
    return centres.reshape(-1, 2), (centres + shifts).reshape(-1, 2)


def _cheapest_shifts(costs: np.ndarray, refine: bool) -> np.ndarray:
    """The `(N, 2)` shifts at the minima of N tables of costs, whose middles are no shift."""
    count, side, _ = costs.shape
    y, x = np.divmod(costs.reshape(count, -1).argmin(axis=1), side)
    shifts = np.column_stack([x, y]) - float(side // 2)
    if not refine:
        return shifts

    each = np.arange(count)
    least = costs[each, y, x][:, None]
    before = np.column_stack([costs[each, y, x - 1], costs[each, y - 1, x]])
    after = np.column_stack([costs[each, y, x + 1], costs[each, y + 1, x]])
    curvature = before - 2 * least + after
    is_curved = (curvature >= _LEAST_DIFFERENCE) & np.isfinite(curvature)
    usable = is_curved & (least >= _LEAST_DIFFERENCE)
    shifts[usable] += (before[usable] - after[usable]) / (2 * curvature[usable])
    return shifts


@compiled
def _fill_costs(
    first: np.ndarray,
    second: np.ndarray,
    lefts: np.ndarray,
    tops: np.ndarray,
    block: int,
    radius: int,
    first_strip: np.ndarray,
    second_strip: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fill `costs[column, row, dy, dx]` for the blocks that start at `lefts` and `tops`.

    A column is copied to a strip, in which a block at any height is one run of memory.
    """
    height, width = first.shape
    side = np.uint64(block)
    for column in range(len(lefts)):
        left = lefts[column]
        for y in range(np.uint64(height)):
            for x in range(side):
                first_strip[y * side + x] = first[y, np.uint64(left) + x]
        for dx in range(max(-radius, -left), min(radius, width - left - block) + 1):
            for y in range(np.uint64(height)):
                for x in range(side):
                    second_strip[y * side + x] = second[y, np.uint64(left + dx) + x]
            for row in range(len(tops)):
                top = tops[row]
                for dy in range(max(-radius, -top), min(radius, height - top - block) + 1):
                    i = np.uint64(top * block)
                    j = np.uint64((top + dy) * block)
                    total = np.int32(0)
                    for n in range(side * side):
                        difference = np.int32(first_strip[i + n]) - np.int32(second_strip[j + n])
                        total = np.int32(total + difference * difference)
                    cost = total + _SHIFT_COST * (abs(dx) + abs(dy))
                    costs[column, row, dy + radius + 1, dx + radius + 1] = cost
