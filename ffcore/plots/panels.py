"""Pictures, flows and tables, drawn on given axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ffcore import images

OURS, RIVAL, TRUTH, QUIET = "#d55e00", "#0072b2", "#009e73", "0.6"


def entitle(axes: Axes, title: str) -> None:
    """Give a panel a plain-text title and no ticks."""
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize=10, parse_math=False)


def picture(axes: Axes, image: np.ndarray, title: str = "") -> None:
    """An image of any type and size, in its own pixel coordinates."""
    height, width = image.shape[:2]
    small = images.shrink(image.astype(np.float32) if image.dtype == bool else image, 640)
    shown = images.from_unit(images.to_unit(small))
    extent = -0.5, width - 0.5, height - 0.5, -0.5
    axes.imshow(shown, cmap="gray", vmin=0, vmax=255, extent=extent)
    entitle(axes, title)


def heat(axes: Axes, values: np.ndarray, title: str = "", **style: Any) -> Any:
    """A map of numbers. Returns what a colour bar needs."""
    entitle(axes, title)
    return axes.imshow(values, **{"cmap": "magma", "interpolation": "nearest", **style})


def arrows(
    axes: Axes, flow: np.ndarray, title: str = "", *, across: int = 8, colour: str = "k"
) -> None:
    """An `(h, w, 2)` optical flow, scaled so that its longer arrows fill the space between them."""
    step = max(1, flow.shape[1] // across)
    y, x = np.indices(flow.shape[:2])[:, step // 2 :: step, step // 2 :: step]
    shown = flow[y, x]
    scale = max(np.percentile(np.linalg.norm(shown, axis=2), 95), 1e-9) / (0.9 * step)
    style = {"scale": scale, "pivot": "middle", "width": 0.08 / across}
    moves(axes, np.c_[x.ravel(), y.ravel()], shown.reshape(-1, 2), colour, **style)
    if not axes.images:
        xlim = (x.min() - 0.7 * step, x.max() + 0.7 * step)
        ylim = (y.max() + 0.7 * step, y.min() - 0.7 * step)
        axes.set(xlim=xlim, ylim=ylim, aspect=1)
    entitle(axes, title)


def moves(
    axes: Axes, start: np.ndarray, change: np.ndarray, colour: Any = "k", **style: Any
) -> None:
    """True-length arrows from `(N, 2)` points."""
    style = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.005, **style}
    axes.quiver(*start.T, *change.T, color=colour, **style)


def table(
    axes: Axes, header: Sequence[str], rows: Sequence[Sequence[str]], *, bold: int = 0
) -> None:
    """A ruled table whose first column names the rows; row `bold` stands out."""
    axes.set(xlim=(0, 1), ylim=(len(rows) + 0.6, -0.6))
    axes.set_axis_off()
    places = np.linspace(0.42, 0.995, len(header) - 1)
    for y, row in enumerate([header, *rows]):
        style = {"va": "center", "fontsize": 10, "color": OURS if y == bold + 1 else "k"}
        style["fontweight"] = "bold" if y in (0, bold + 1) else "normal"
        axes.text(0.005, y, row[0], style)
        for x, cell in zip(places, row[1:], strict=True):
            axes.text(x, y, cell, style, ha="right")
    axes.hlines([-0.55, 0.5, len(rows) + 0.55], 0, 1, colors="k", linewidths=0.8)


def named_modes(panels: np.ndarray, flows: np.ndarray) -> None:
    """One optical flow a panel, named by its nearest affine flow; orange if it is close to it."""
    from ffcore.motion.affine import describe

    for panel in panels.flat[len(flows) :]:
        panel.set_axis_off()
    for panel, flow in zip(panels.flat, flows, strict=False):
        name, cosine, share = describe(flow)
        title = f"{name} {cosine:.2f}, affine {share:.0%}"
        arrows(panel, flow, title, colour=OURS if cosine >= 0.85 else "0.3")
