"""What the classifier sees of a candidate: its contours in the canonical frame, and the flow."""

from dataclasses import replace

import cv2
import numpy as np

from ffcore.shape.boxes import bounding_box
from ffcore.shape.contours import Contours
from ffcore.shape.flow.deform import Flow
from ffcore.shape.histograms import splat
from ffcore.shape.model import Model
from ffcore.shape.warp import Warp

# Each block's share of the distance between two candidates.
WEIGHTS = {
    "rigid": 1.0,
    "rigid fine": 0.3,
    "aligned": 1.0,
    "selected": 0.5,
    "costs": 0.3,
    "strain": 0.3,
    "pose": 0.1,
    "size": 0.05,
}
_MARGIN = 8.0  # units of context around the shape


def describe(
    model: Model, start: Warp, warp: Warp, flows: list[Flow], contours: Contours, extent: float
) -> dict[str, np.ndarray]:
    """Blocks of features for a candidate, which has been brought upright.

    Args:
        start, warp: the model's place before and after the flows.
        flows: none, if alignment is switched off.
        extent: the square root of the image's area.
    """
    unit = start.scale()
    both = bounding_box(np.vstack([start(model.bins.points), warp(model.bins.points)]))
    around = both + np.multiply([-2, -2, 2, 2], _MARGIN * unit)
    near = contours.within(around, unit)
    box = bounding_box(start(model.outline.points))
    factors = model.extent / (box[2:] - box[:2])
    rigid = near.transformed(np.diag(factors), -(box[:2] + box[2:]) / 2 * factors)
    points = warp(model.bins.points)
    blocks = {
        "rigid": _histogram(model, rigid, 8),
        "pose": (points - points.mean(axis=0)) / np.sqrt(points.var(axis=0).sum()),
        "size": np.log([unit / extent]),
    }
    if flows:
        back = warp.inverse()
        n_bins = len(model.bins)
        blocks["aligned"] = _histogram(model, carried := back.carry(near), 4)
        picked = (
            carried
            if flows[-1].contours is contours
            else back.carry(flows[-1].contours.within(around, unit))
        )
        picked = replace(picked, lengths=picked.lengths * flows[-1].selection(picked))
        blocks["selected"] = _histogram(model, picked, 6)
        blocks["costs"] = np.array([(f.programme.cost * f.solution.flow).sum(0) for f in flows])
        residuals = np.array([flow.solution.residual[: 3 * n_bins] for flow in flows])
        blocks["strain"] = np.abs(residuals).reshape(len(flows), 3, n_bins).sum(axis=1)
    else:
        blocks["rigid fine"] = _histogram(model, rigid, 4)
    return {name: block.astype(np.float32).ravel() for name, block in blocks.items()}


def as_rows(described: list[dict[str, np.ndarray]]) -> np.ndarray:
    """One row for each candidate, with its blocks end to end."""
    return np.array([np.concatenate([*blocks.values()]) for blocks in described])


def _histogram(model: Model, contours: Contours, cell: float) -> np.ndarray:
    """Oriented edge energy over the canonical frame: contrast-normalised, rooted, of norm 1."""
    counts = np.rint((model.extent + 2 * _MARGIN) / cell).astype(int)
    places = contours.points / cell + (counts - 1) / 2
    weights = contours.lengths * contours.strengths
    bins = splat(places, contours.angles, weights / cell, counts[1], counts[0])
    energy = np.einsum("yxo,yxo->yx", bins, bins)
    energy = cv2.GaussianBlur(energy, (0, 0), 8 / cell, borderType=cv2.BORDER_REPLICATE)
    bins = np.sqrt(bins / np.sqrt(energy + energy.mean() + 1e-5)[..., None])
    return bins / np.sqrt(np.vdot(bins, bins) + 1e-6)
