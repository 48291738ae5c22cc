"""What the classifier sees of a candidate: its contours in the canonical frame, and the flow."""

from dataclasses import replace

import cv2
import numpy as np

from ffcore.compute import brief
from ffcore.shape.boxes import bounding_box, grown
from ffcore.shape.contours import Contours
from ffcore.shape.flow.deform import HistogramFlow
from ffcore.shape.histograms import splat
from ffcore.shape.model import Model
from ffcore.shape.warp import Warp

# Tuned on ETHZ's training images; that search was not kept. A saved `Detector` depends on them.
SHARES = {  # of each block, in the distance between two candidates
    "rigid": 1.0,  # the contours in the candidate's box, before any flow
    "rigid fine": 0.3,  # the same in finer cells, in place of the next four if nothing is aligned
    "aligned": 1.0,  # the contours, warped back into the canonical frame
    "selected": 0.5,  # only those that the programme selected
    "costs": 0.3,  # the ground distance that each bin paid
    "strain": 0.3,  # and its error in the affine constraints
    "pose": 0.1,  # the warped bins' places
    "size": 0.05,  # against the photo's
}
# Lengths are in units.
_COARSE_CELL, _SELECTED_CELL, _FINE_CELL = 8, 6, 4
_CONTEXT = 8.0  # around the shape
_CONTRAST_SIGMA = 8  # a cell's edges are measured against those within this distance

Blocks = dict[str, np.ndarray]


def describe(
    model: Model,
    start: Warp,
    warp: Warp,
    flows: list[HistogramFlow],
    contours: Contours,
    extent: float,
) -> Blocks:
    """Describe a candidate, which has been brought upright.

    Args:
        model: the shape.
        start: its place before the flows.
        warp: its place after them.
        flows: one for each pass; none, if alignment is switched off.
        contours: the image.
        extent: the square root of the image's area, in pixels.

    Returns:
        Flat float32 blocks of features, named as in `SHARES`.
    """
    unit = start.scale()
    warped_bins = warp(model.bins.points)
    before_and_after = bounding_box(np.vstack([start(model.bins.points), warped_bins]))
    around = grown(before_and_after, 2 * _CONTEXT * unit)
    near = contours.within(around, spacing=unit)

    box = bounding_box(start(model.outline.points))
    factors = model.extent / (box[2:] - box[:2])
    rigid = near.transformed(np.diag(factors), -(box[:2] + box[2:]) / 2 * factors)
    centred = warped_bins - warped_bins.mean(axis=0)
    blocks = {
        "rigid": _histogram(model, rigid, _COARSE_CELL),
        "pose": centred / np.sqrt(warped_bins.var(axis=0).sum()),
        "size": np.log([unit / extent]),
    }

    if flows:
        last, back = flows[-1], warp.inverse()
        aligned = offered = back.carry(near)
        if last.contours is not contours:  # it selected among segments
            offered = back.carry(last.contours.within(around, spacing=unit))
        selected = replace(offered, lengths=offered.lengths * last.selection(offered))
        blocks["aligned"] = _histogram(model, aligned, _FINE_CELL)
        blocks["selected"] = _histogram(model, selected, _SELECTED_CELL)
        blocks["costs"] = np.array([_costs(flow) for flow in flows])
        blocks["strain"] = np.array([_strain(flow) for flow in flows])
    else:
        blocks["rigid fine"] = _histogram(model, rigid, _FINE_CELL)
    return {name: block.astype(np.float32).ravel() for name, block in blocks.items()}


def as_rows(described: list[Blocks]) -> np.ndarray:
    """Join each candidate's blocks end to end.

    Args:
        described: what `describe` gave for each of N candidates.

    Returns:
        `(N, D)`.
    """
    return np.array([np.concatenate([*blocks.values()]) for blocks in described])


def _costs(flow: HistogramFlow) -> np.ndarray:
    return (flow.programme.cost * flow.solution.flow).sum(axis=0)


def _strain(flow: HistogramFlow) -> np.ndarray:
    n_bins = len(flow.start)
    affine_rows = flow.solution.residual[: 3 * n_bins].reshape(3, n_bins)
    return np.abs(affine_rows).sum(axis=0)


def _histogram(model: Model, contours: Contours, cell: float) -> np.ndarray:
    """Oriented edge energy over the canonical frame: contrast-normalised, rooted, of norm 1."""
    counts = np.rint((model.extent + 2 * _CONTEXT) / cell).astype(int)
    places = contours.points / cell + (counts - 1) / 2
    weights = contours.lengths * contours.strengths / cell
    bins = splat(places, contours.angles, weights, height=counts[1], width=counts[0])

    energy = np.einsum("yxo,yxo->yx", bins, bins)
    sigma = _CONTRAST_SIGMA / cell
    local = cv2.GaussianBlur(energy, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    _root_of_contrast(bins, local, local.mean())
    return bins / np.sqrt(np.vdot(bins, bins) + 1e-6)


@brief
def _root_of_contrast(bins: np.ndarray, local_energy: np.ndarray, mean_energy: float) -> None:
    height, width, orientations = bins.shape
    for y in range(height):
        for x in range(width):
            usual = np.sqrt(local_energy[y, x] + mean_energy + np.float32(1e-5))
            for o in range(orientations):
                bins[y, x, o] = np.sqrt(bins[y, x, o] / usual)
