"""The constrained histogram flow, stated once as a linear programme.

Zhang, Srinivasan and Shi, "Discriminative Image Warping with Attribute Flow" (slides):

    minimise    GD(F) + lambda sum_k AffCon(F, k) + gamma |F' h - H x|_1
    subject to  F 1 = 1,  F >= 0,  0 <= x <= 1

| In the slides         | In `terms`                            |
|-----------------------|---------------------------------------|
| the image's histogram | `_image_histogram`                    |
| F, and GD(F)          | `_ground_distance`                    |
| AffCon_x              | `_position_constraint`                |
| AffCon_theta          | `_orientation_constraint`             |
| F' h                  | `_arriving_mass`                      |
| x, and H x            | `_offer_choices` and `_selected_mass` |

F[a, k] is the share of model bin k that takes its a-th arc, to an image bin or to the outlier
bin. x says how far each contour or segment is selected.
"""

import math
from typing import NamedTuple

import numpy as np

from ffcore.shape.anchors import Anchors
from ffcore.shape.boxes import bounding_box
from ffcore.shape.contours import Contours
from ffcore.shape.flow import terms
from ffcore.shape.flow.settings import Settings, checked


class Programme(NamedTuple):
    """Minimise `sum(cost * F) + |offset + W [E; x] + inflow(F)|_1`, all over K.

    `E[j, k] = sum_a motion[j, a, k] F[a, k]` is bin k's expected change in x, y and angle. The
    residual's rows are 2 K for AffCon_x, K for AffCon_theta, and then those of F' h - H x.

    Attributes:
        cost: `(A, K)`, the ground distance d along each arc.
        motion: `(3, A, K)`, each arc's change in x, y and angle.
        target: `(A, K)`, the row to which `inflow` adds `carried * F`.
        carried: `(A, K)`, gamma h: the priced mass that takes an arc where F is 1.
        rows: the row of each non-zero of W.
        columns: its column.
        values: its value.
        offset: the residual when nothing flows and nothing is selected.
        choices: the contour or segment behind each entry of x.
        least: the lower bound of x.
        outliers: how many of each bin's first arcs lead to the outlier bin.
    """

    cost: np.ndarray
    motion: np.ndarray
    target: np.ndarray
    carried: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    offset: np.ndarray
    choices: np.ndarray
    least: float
    outliers: int


def build(
    bins: Contours,
    anchors: Anchors,
    inside: np.ndarray,
    contours: Contours,
    unit: float,
    settings: Settings,
) -> Programme:
    """State the programme for one placement of a model.

    Args:
        bins: the model's K bins where they start, in image pixels. A bin of length 0 is a joint:
            it matches nothing, and goes wherever the bins that it anchors take it.
        anchors: how each bin is predicted from others.
        inside: `(K,)`, the side of each bin on which the shape lies; see `Model`.
        contours: the image.
        unit: pixels per unit.
        settings: sizes and prices.

    Returns:
        The programme.
    """
    settings = checked(settings)
    model = terms.ModelBins(bins.points / unit, bins.angles, bins.lengths / unit, inside)
    gamma = settings.mass / (model.masses.sum() / len(bins))  # per unit of contour
    owners, n_owners = contours.owners
    attributes = contours.points, contours.angles, contours.strengths, contours.lengths
    image = terms.ImagePoints(*attributes, contours.pieces, owners, 1 / unit)
    corner, grid_shape = _grid_about(model.start, settings)

    n_points = len(contours)
    scratch = terms.Scratch(
        grid=np.empty((*grid_shape, terms.SECTORS), np.int32),
        bins=np.empty((terms.BIN_FIELDS, n_points)),
        bin_of=np.empty(n_points, np.int64),
        per_bin=np.empty(n_points + 1, np.int64),
        piece_masses=np.empty((2, len(owners))),
        column_of=np.empty(n_owners, np.int64),
    )
    room = _blank(len(bins), n_points, n_owners, settings)
    sizes = terms.state_terms(model, anchors, image, corner, settings, gamma, scratch, room)
    return _trimmed(room, *sizes)


def _grid_about(
    start: np.ndarray, settings: Settings
) -> tuple[tuple[float, float], tuple[int, int]]:
    """The corner, and the rows and columns, of a centred grid that covers the model's reach."""
    x0, y0, x1, y1 = bounding_box(start).tolist()
    half_columns = math.ceil(((x1 - x0) / 2 + settings.reach) / settings.cell)
    half_rows = math.ceil(((y1 - y0) / 2 + settings.reach) / settings.cell)
    left = (x0 + x1) / 2 - half_columns * settings.cell
    top = (y0 + y1) / 2 - half_rows * settings.cell
    return (left, top), (2 * half_rows, 2 * half_columns)


def _blank(n_bins: int, n_points: int, n_owners: int, settings: Settings) -> Programme:
    """Room for any such programme. Each point can add two rows, with two entries in each."""
    arcs = terms.OUTLIER_ARCS + settings.arcs, n_bins
    n_entries = terms.ENTRIES_PER_BIN * n_bins + 4 * n_points
    return Programme(
        cost=np.empty(arcs, np.float32),
        motion=np.empty((3, *arcs), np.float32),
        target=np.empty(arcs, np.uint32),
        carried=np.empty(arcs, np.float32),
        rows=np.empty(n_entries, np.uint32),
        columns=np.empty(n_entries, np.uint32),
        values=np.empty(n_entries),
        offset=np.empty(3 * n_bins + 2 * n_points, np.float32),
        choices=np.empty(n_owners, np.int64),
        least=0.0 if settings.select else 1.0,
        outliers=terms.OUTLIER_ARCS,
    )


def _trimmed(p: Programme, n_arcs: int, n_entries: int, n_rows: int, n_choices: int) -> Programme:
    return Programme(
        cost=p.cost[:n_arcs],
        motion=np.ascontiguousarray(p.motion[:, :n_arcs]),
        target=p.target[:n_arcs],
        carried=p.carried[:n_arcs],
        rows=p.rows[:n_entries],
        columns=p.columns[:n_entries],
        values=p.values[:n_entries],
        offset=p.offset[:n_rows],
        choices=p.choices[:n_choices],
        least=p.least,
        outliers=p.outliers,
    )
