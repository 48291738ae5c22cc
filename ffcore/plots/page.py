"""Figures and sliders on a notebook's page, and figures on disk."""

import io
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from IPython.display import Image, display
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ffcore.io import locations, results
from ffcore.io.paths import PathLike, atomic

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


@contextmanager
def saving(name: str, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Write one of a notebook's results, whole or not at all.

    Under `ffcore reproduce`, the command puts it in its place. Run by hand, it goes to
    `figures/local/`, where it replaces nothing, and its path is printed.

    Args:
        name: the file's name. One that starts `local/` is never committed.
        inputs: the reader's files that it was made from, to name it after.

    Yields:
        The path to write to.
    """
    staging = locations.from_environment("FFCORE_FIGURES")
    if staging:
        with atomic(staging / name) as scratch:
            yield scratch
        return
    given = [path for path in inputs if path]
    folder = locations.figures_folder() / "local" / ("" if given else results.DEMO)
    with tempfile.TemporaryDirectory() as scratch_folder:
        file = Path(scratch_folder, Path(name).name)
        yield file
        (kept,) = results.keep({file: folder / results.labelled(file.name, given)})
    print(f"Saved {kept}")


def save(fig: Figure, name: str, inputs: Iterable[PathLike] = ()) -> None:
    """Write a figure as a PNG whose bytes depend only on what it shows.

    Args:
        fig: the figure.
        name: as for `saving`.
        inputs: as for `saving`.
    """
    with saving(name, inputs) as path:
        fig.savefig(path, format="png", dpi=130, metadata={"Software": None})


def show(fig: Figure, save_as: str = "", inputs: Iterable[PathLike] = ()) -> None:
    """Put a figure on the page, as a JPEG if it has photos.

    Args:
        fig: the figure.
        save_as: a name under which to save it too.
        inputs: the reader's files that it was made from.
    """
    if save_as:
        save(fig, save_as, inputs)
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
