"""Drawing for the notebooks; the only place that imports matplotlib."""

from ffcore.plots.estimates import interval_rows
from ffcore.plots.page import figure, save, saving, show, slider
from ffcore.plots.panels import (
    OURS,
    QUIET,
    RIVAL,
    TRUTH,
    arrows,
    heat,
    moves,
    named_modes,
    picture,
    table,
)
from ffcore.plots.shapes import box, contours, flow, outline, skeleton

__all__ = [
    "OURS",
    "QUIET",
    "RIVAL",
    "TRUTH",
    "arrows",
    "box",
    "contours",
    "figure",
    "flow",
    "heat",
    "interval_rows",
    "moves",
    "named_modes",
    "outline",
    "picture",
    "save",
    "saving",
    "show",
    "skeleton",
    "slider",
    "table",
]
