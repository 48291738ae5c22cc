"""Contours, histogram flows and alignments, drawn on given axes."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from ffcore.plots.panels import OURS, RIVAL, entitle, moves

if TYPE_CHECKING:
    from ffcore.shape import Contours, Flow


def contours(
    axes: Axes,
    found: "Contours",
    title: str = "",
    *,
    view: Any,
    colour: Any = None,
    size: float = 1.5,
) -> None:
    """Contours inside the box `view`: grey by strength, unless a colour is given."""
    if colour is None:
        shade = found.strengths / found.strengths.max(initial=1e-9)
        colour = np.repeat(0.85 - 0.65 * shade[:, None], 3, axis=1)
    axes.scatter(found.points[:, 0], found.points[:, 1], color=colour, s=size, linewidths=0)
    axes.set(xlim=(view[0], view[2]), ylim=(view[3], view[1]), aspect=1)
    entitle(axes, title)


def outline(axes: Axes, points: np.ndarray, colour: str = OURS, width: float = 2) -> None:
    """Closely spaced `(N, 2)` points as a line, lifted between strokes."""
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    line = np.insert(points, np.flatnonzero(steps > 6 * np.median(steps)) + 1, np.nan, axis=0)
    axes.plot(*line.T, color=colour, linewidth=width, scalex=False, scaley=False)


def box(axes: Axes, corners: np.ndarray, colour: str = OURS) -> None:
    """A box `(x0, y0, x1, y1)`."""
    x0, y0, x1, y1 = corners
    axes.add_artist(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=colour, linewidth=1.2))


def flow(axes: Axes, solved: "Flow") -> None:
    """An arrow from each model bin to where it is expected to land."""
    x, y = solved.start.points.T
    axes.scatter(x, y, color=RIVAL, s=7, zorder=3)
    moves(axes, solved.start.points, solved.end - solved.start.points, OURS, zorder=4)


def skeleton(axes: Axes, joints: np.ndarray, colour: str = OURS) -> None:
    """A body's `(14, 2)` joints, joined by its parts."""
    from ffcore.shape.pose.body import PARTS

    for a, b, *_ in PARTS:
        axes.plot(*joints[[a, b]].T, ".-", color=colour, linewidth=1.6, scalex=False, scaley=False)
