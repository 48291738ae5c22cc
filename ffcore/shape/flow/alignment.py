"""Aligning a drawing to the edges inside a box."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore.shape.boxes import area, bounding_box
from ffcore.shape.contours import WEAKEST, Contours, as_line_map, trace
from ffcore.shape.flow.deform import Flow, deform
from ffcore.shape.flow.programme import Settings
from ffcore.shape.model import SIZE, Model
from ffcore.shape.placements import affine_pose, into_box
from ffcore.shape.segments import segment_borders
from ffcore.shape.templates import Templates
from ffcore.shape.warp import Warp

_TURNS = range(-40, 41, 8)
_SHEARS = np.linspace(-0.36, 0.36, 7)
_STARTS = 3


@dataclass(frozen=True, eq=False)
class Alignment:
    """A drawing, found and deformed in an image.

    Attributes:
        score: higher is a better match.
        objective: the value of the first programme solved; NaN if alignment is switched off.
        model, to_image: the shape, and the warp from its canonical frame to the image's pixels.
        image_shape: the image's `(H, W)`.
        selected: the parts of the image's contours that the last programme chose.
    """

    score: float
    objective: float
    model: Model = field(repr=False)
    to_image: Warp = field(repr=False)
    image_shape: tuple[int, ...] = field(repr=False)
    selected: Contours = field(repr=False)

    def warp(self, points: ArrayLike) -> np.ndarray:
        """Map `(..., 2)` points from the drawing's pixels to the image's."""
        return self.to_image(self.model.from_pixels(points))

    @cached_property
    def outline(self) -> np.ndarray:
        """The drawing's lines in the image, as `(N, 2)` closely spaced points."""
        return self.to_image(self.model.outline.points)

    @property
    def box(self) -> np.ndarray:
        """`(x0, y0, x1, y1)` around the outline."""
        return bounding_box(self.outline)

    @cached_property
    def mask(self) -> np.ndarray:
        """The filled shape: bool, of the image's size."""
        mask = np.zeros(self.image_shape, np.uint8)
        for border in self.model.silhouette:
            cv2.fillPoly(mask, [np.rint(self.to_image(border) * 16).astype(np.int32)], 1, shift=4)
        return mask.view(bool)


def align(
    drawing: ArrayLike,
    edges: ArrayLike,
    box: ArrayLike,
    *,
    exact: bool = False,
    segments: ArrayLike | None = None,
    settings: Settings | None = None,
) -> Alignment:
    """Deform a drawing onto the shape that fills a box, which may be turned by up to 40 degrees.

    Args:
        drawing, edges: `(H, W)` arrays, each of any size, high on the line.
        box: `(x0, y0, x1, y1)` around the shape in `edges`.
        exact: solve with HiGHS.
        segments: an `(H, W)` label image, as from `find_segments`. If given, the programme
            selects among these regions instead of among contours.
    """
    model, lines = Model.from_drawing(drawing), as_line_map(edges, "edges")
    if np.shape(box) != (4,):
        raise ValueError(f"box must be (x0, y0, x1, y1), not of shape {np.shape(box)}")
    (bounds,) = as_boxes(box, lines.shape)
    unit = float(np.sqrt(area(bounds))) / SIZE
    contours = _contours_around(lines, bounds, unit, segments)
    starts = _likely_starts(model, contours, bounds, unit)
    if not starts:
        raise ValueError(f"nothing to align to: the box has no edges stronger than {WEAKEST}")
    trials = [
        deform(model, start, contours, settings or Settings(), passes=3, exact=exact)
        for start in starts
    ]
    warp, flows = min(trials, key=lambda trial: misfit(trial[1]))
    first = trials[0][1][0].solution.objective
    return Alignment(1 - misfit(flows), first, model, warp, lines.shape, chosen(flows[-1]))


def misfit(flows: list[Flow]) -> float:
    """How badly a deformed model fits: its last programme's objective."""
    return flows[-1].solution.objective


def chosen(flow: Flow) -> Contours:
    """The points of the image that a flow selected more than half."""
    return flow.contours.take(flow.selection() > 0.5)


def as_boxes(boxes: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """`(n, 4)` boxes, each checked to have an area and to touch an image of this shape."""
    array = np.asarray(boxes, dtype=float)
    if array.size and (array.shape[-1:] != (4,) or array.ndim > 2):
        raise ValueError(f"boxes must be (n, 4), as (x0, y0, x1, y1), not {array.shape}")
    for box in (array := array.reshape(-1, 4)):
        if not (np.isfinite(box).all() and (box[2:] - box[:2] >= 2).all()):
            raise ValueError(
                f"box {box.tolist()} must be (x0, y0, x1, y1), 2 pixels or more a side"
            )
        if (box[2:] <= 0).any() or (box[:2] >= shape[1::-1]).any():
            raise ValueError(f"box {box.tolist()} is outside the {shape[1]} x {shape[0]} image")
    return array


def _contours_around(
    lines: np.ndarray, box: np.ndarray, unit: float, segments: ArrayLike | None
) -> Contours:
    margin = 32 * unit
    x0, y0, x1, y1 = np.add(box, [-margin, -margin, margin, margin]).clip(0, 2**30).astype(int)
    window = np.s_[y0 : y1 + 1, x0 : x1 + 1]
    if segments is None:
        contours = trace(lines[window])
    elif np.ma.is_masked(segments):
        raise ValueError("segments must label every pixel, but some are masked")
    elif np.shape(segments) == lines.shape:
        contours = segment_borders(np.asarray(segments)[window], lines[window])
    else:
        raise ValueError(f"segments must be {lines.shape}, like edges, not {np.shape(segments)}")
    return contours.transformed(np.eye(2), (x0, y0))


def _likely_starts(model: Model, contours: Contours, box: np.ndarray, unit: float) -> list[Warp]:
    """Of all turned and sheared poses that fill the box, the few distinct ones that fit best."""
    if not len(contours.within(box + np.multiply([-4, -4, 4, 4], unit))):
        return []
    poses = [
        into_box(model, affine_pose(model, shear=shear, turn=turn), box / unit)
        for turn in _TURNS
        for shear in _SHEARS
    ]
    found = Templates(model, poses).scan(
        contours, box, np.multiply([0.9, 0.95, 1, 1.05], unit), 60, 1
    )
    starts: list[Warp] = []
    for candidate in found:
        points = candidate.start(model.bins.points)
        gaps = [
            np.linalg.norm(points - start(model.bins.points), axis=1).mean() for start in starts
        ]
        if min(gaps, default=np.inf) > 4 * unit and len(starts) < _STARTS:
            starts.append(candidate.start)
    return starts
