"""Figures and sliders on a notebook's page, and figures on disk."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from IPython.display import Image, display
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ffcore.io import locations
from ffcore.io.paths import atomic

WIDTH = 11.0  # inches


def figure(
    rows: int = 1, columns: int = 1, *, height: float, data: str, title: str = "", **grid: Any
) -> tuple[Figure, Any]:
    """A page-wide figure and its axes. `data` says whether what it shows is real or rendered."""
    fig = Figure(figsize=(WIDTH, height), layout=ConstrainedLayoutEngine(h_pad=0.08))
    if title:
        fig.suptitle(title, fontweight="bold")
    fig.supxlabel(f"Data: {data}", fontsize=9, color="0.35", x=0.005, ha="left", parse_math=False)
    return fig, fig.subplots(rows, columns, **grid)


def output_path(name: str) -> Path:
    """Where a notebook writes a file: where `ffcore reproduce` says, or else in figures/local."""
    if folder := locations.from_environment("FFCORE_FIGURES"):
        return folder / name
    root = locations.ROOT if locations.IN_CHECKOUT else Path.cwd()
    return root / "figures" / "local" / Path(name).name


def save(fig: Figure, name: str) -> None:
    """Write a figure as a PNG whose bytes depend only on what it shows."""
    with atomic(output_path(name)) as scratch:
        fig.savefig(scratch, format="png", dpi=130, metadata={"Software": None})


def show(fig: Figure, save_as: str = "") -> None:
    """Put a figure on the page, as a JPEG if it has photos, and save it if it is given a name."""
    if save_as:
        save(fig, save_as)
    buffer = io.BytesIO()
    if any(axes.images for axes in fig.axes):
        fig.savefig(buffer, format="jpeg", dpi=90, pil_kwargs={"quality": 88})
    else:
        fig.savefig(buffer, format="png", dpi=90, metadata={"Software": None})
    display(Image(buffer.getvalue()))


def slider(draw: Callable[..., None], **ranges: tuple[float, float, float]) -> None:
    """Redraw as sliders move. Each range is (least, most, step); `draw` has the first values."""
    if os.environ.get("FFCORE_HEADLESS"):
        print(f"Run this notebook to get sliders for: {', '.join(ranges)}")
        return
    import ipywidgets

    panel = ipywidgets.interactive(draw, **ranges)
    for control in panel.children[:-1]:
        control.continuous_update = False
        control.style.description_width = "initial"
    display(panel)
