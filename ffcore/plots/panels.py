"""Pictures, flows and tables, drawn on given axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ffcore import images

OURS, RIVAL, TRUTH, QUIET = "#d55e00", "#0072b2", "#009e73", "0.6"

# All set by hand, by eye.
_FONT_SIZE = 10  # points
_PICTURE_SIDE = 640  # the most pixels of an image that a panel is given
_LONG_ARROW = 95  # the percentile of a flow's lengths that sets the arrows' scale
_ARROW_LENGTH, _ARROW_WIDTH = 0.9, 0.08  # of that arrow, as shares of the space between arrows
_ARROW_MARGIN = 0.7  # around the outermost, likewise
_FIRST_COLUMN, _LAST_COLUMN = 0.42, 0.995  # where a table's numbers end, as shares of its width
_CLOSE_COSINE = 0.85  # from which a mode counts as close to an affine flow


def entitle(axes: Axes, title: str) -> None:
    """Give a panel a plain-text title and no ticks.

    Args:
        axes: the panel.
        title: shown as it is, even if it holds a `$`.
    """
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize=_FONT_SIZE, parse_math=False)


def picture(axes: Axes, image: np.ndarray, title: str = "") -> None:
    """Show an image in its own pixel coordinates.

    Args:
        axes: the panel to draw on.
        image: grey, RGB, RGBA or a bool mask, of any type and size.
        title: above the panel.
    """
    height, width = image.shape[:2]
    if image.dtype == bool:
        image = image.astype(np.float32)
    small = images.shrink(image, _PICTURE_SIDE)
    shown = images.from_unit(images.to_unit(small))
    extent = -0.5, width - 0.5, height - 0.5, -0.5
    axes.imshow(shown, cmap="gray", vmin=0, vmax=255, extent=extent)
    entitle(axes, title)


def heat(axes: Axes, values: np.ndarray, title: str = "", **style: Any) -> Any:
    """Show a map of numbers.

    Args:
        axes: the panel to draw on.
        values: `(H, W)`.
        title: above the panel.
        **style: passed on to matplotlib's `imshow`.

    Returns:
        What a colour bar needs.
    """
    entitle(axes, title)
    return axes.imshow(values, **{"cmap": "magma", "interpolation": "nearest", **style})


def arrows(
    axes: Axes, flow: np.ndarray, title: str = "", *, across: int = 8, colour: str = "k"
) -> None:
    """Show an optical flow, scaled so that its longer arrows fill the space between them.

    Args:
        axes: the panel to draw on.
        flow: `(h, w, 2)`, as `(dx, dy)`.
        title: above the panel.
        across: about how many arrows to draw in a row.
        colour: of the arrows.
    """
    step = max(1, flow.shape[1] // across)
    y, x = np.indices(flow.shape[:2])[:, step // 2 :: step, step // 2 :: step]
    shown = flow[y, x]
    long_length = np.percentile(np.linalg.norm(shown, axis=2), _LONG_ARROW)
    scale = max(long_length, 1e-9) / (_ARROW_LENGTH * step)
    style = {"scale": scale, "pivot": "middle", "width": _ARROW_WIDTH / across}
    moves(axes, np.c_[x.ravel(), y.ravel()], shown.reshape(-1, 2), colour, **style)
    if not axes.images:
        margin = _ARROW_MARGIN * step
        xlim = (x.min() - margin, x.max() + margin)
        ylim = (y.max() + margin, y.min() - margin)
        axes.set(xlim=xlim, ylim=ylim, aspect=1)
    entitle(axes, title)


def moves(
    axes: Axes, start: np.ndarray, change: np.ndarray, colour: Any = "k", **style: Any
) -> None:
    """Draw arrows at their true length.

    Args:
        axes: the panel to draw on.
        start: `(N, 2)`, their tails.
        change: `(N, 2)`, from tail to head.
        colour: one for all, or one for each.
        **style: passed on to matplotlib's `quiver`.
    """
    style = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.005, **style}
    axes.quiver(*start.T, *change.T, color=colour, **style)


def table(
    axes: Axes, header: Sequence[str], rows: Sequence[Sequence[str]], *, bold: int = 0
) -> None:
    """Draw a ruled table.

    Args:
        axes: the panel to draw on.
        header: each column's heading.
        rows: each row's cells, of which the first is its name.
        bold: the row that stands out, counting from 0.
    """
    axes.set(xlim=(0, 1), ylim=(len(rows) + 0.6, -0.6))
    axes.set_axis_off()
    places = np.linspace(_FIRST_COLUMN, _LAST_COLUMN, len(header) - 1)
    for y, row in enumerate([header, *rows]):
        is_header, stands_out = y == 0, y == bold + 1
        style = {
            "va": "center",
            "fontsize": _FONT_SIZE,
            "color": OURS if stands_out else "k",
            "fontweight": "bold" if is_header or stands_out else "normal",
        }
        axes.text(0.005, y, row[0], style)
        for x, cell in zip(places, row[1:], strict=True):
            axes.text(x, y, cell, style, ha="right")
    rules = [-0.55, 0.5, len(rows) + 0.55]  # around the header, and under the last row
    axes.hlines(rules, 0, 1, colors="k", linewidths=0.8)


def named_modes(panels: np.ndarray, flows: np.ndarray) -> None:
    """Show optical flows, each named by its nearest affine flow, and orange if close to it.

    Args:
        panels: one for each flow. Any that are left over are hidden.
        flows: `(n, h, w, 2)`.
    """
    from ffcore.motion.affine import describe

    for panel in panels.flat[len(flows) :]:
        panel.set_axis_off()
    for panel, flow in zip(panels.flat, flows, strict=False):
        name, cosine, share = describe(flow)
        title = f"{name} {cosine:.2f}, affine {share:.0%}"
        arrows(panel, flow, title, colour=OURS if cosine >= _CLOSE_COSINE else "0.3")
