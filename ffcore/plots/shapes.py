"""Contours, histogram flows and alignments, drawn on given axes."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from ffcore.plots.panels import OURS, RIVAL, entitle, moves

if TYPE_CHECKING:
    from ffcore.shape import Contours, HistogramFlow

# Set by hand, by eye.
_WEAKEST_GREY, _GREY_RANGE = 0.85, 0.65  # of contours, where white is 1
_LIFT = 6  # a step this many times the median one is a jump between strokes


def contours(
    axes: Axes,
    found: "Contours",
    title: str = "",
    *,
    view: Any,
    colour: Any = None,
    size: float = 1.5,
) -> None:
    """Show contours as dots.

    Args:
        axes: the panel to draw on.
        found: the contours.
        title: above the panel.
        view: the box `(x0, y0, x1, y1)` to show.
        colour: one for all or one for each point; by default, darker where they are stronger.
        size: the area of a dot, in square points.
    """
    if colour is None:
        strength = found.strengths / found.strengths.max(initial=1e-9)
        grey = _WEAKEST_GREY - _GREY_RANGE * strength
        colour = np.column_stack([grey, grey, grey])
    axes.scatter(found.points[:, 0], found.points[:, 1], color=colour, s=size, linewidths=0)
    x0, y0, x1, y1 = view
    axes.set(xlim=(x0, x1), ylim=(y1, y0), aspect=1)
    entitle(axes, title)


def outline(axes: Axes, points: np.ndarray, colour: str = OURS, width: float = 2) -> None:
    """Join points by a line, which is lifted between strokes.

    Args:
        axes: the panel to draw on.
        points: `(N, 2)`, closely spaced and in order.
        colour: of the line.
        width: of the line, in points.
    """
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    stroke_starts = np.flatnonzero(steps > _LIFT * np.median(steps)) + 1
    line = np.insert(points, stroke_starts, np.nan, axis=0)
    axes.plot(*line.T, color=colour, linewidth=width, scalex=False, scaley=False)


def box(axes: Axes, corners: np.ndarray, colour: str = OURS) -> None:
    """Draw a box.

    Args:
        axes: the panel to draw on.
        corners: `(x0, y0, x1, y1)`.
        colour: of its line.
    """
    x0, y0, x1, y1 = corners
    axes.add_artist(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=colour, linewidth=1.2))


def flow(axes: Axes, solved: "HistogramFlow") -> None:
    """Draw an arrow from each model bin to where it is expected to land.

    Args:
        axes: the panel to draw on.
        solved: from `shape.solve_flow`.
    """
    x, y = solved.start.points.T
    axes.scatter(x, y, color=RIVAL, s=7, zorder=3)
    moves(axes, solved.start.points, solved.end - solved.start.points, OURS, zorder=4)


def skeleton(axes: Axes, joints: np.ndarray, colour: str = OURS) -> None:
    """Draw a body's joints, joined by its parts.

    Args:
        axes: the panel to draw on.
        joints: `(14, 2)`, in PARSE's order.
        colour: of the lines.
    """
    from ffcore.shape.pose.body import PARTS

    for start, end, *_ in PARTS:
        x, y = joints[[start, end]].T
        axes.plot(x, y, ".-", color=colour, linewidth=1.6, scalex=False, scaley=False)
