"""The constrained histogram flow, stated once as a linear programme.

Zhang, Srinivasan and Shi, "Discriminative Image Warping with Attribute Flow" (slides):

    minimise    GD(F) + lambda sum_k AffCon(F, k) + gamma |F' h - H x|_1
    subject to  F 1 = 1,  F >= 0,  0 <= x <= 1

| In the slides         | Here                                 |
|-----------------------|--------------------------------------|
| the image's histogram | `arcs.image_histogram`               |
| F, and GD(F)          | `arcs.ground_distance`               |
| AffCon_x              | `constraints.position_constraint`    |
| AffCon_theta          | `constraints.orientation_constraint` |
| F' h - H x            | `selection.contour_selection`        |

F[a, k] is the share of model bin k that takes its a-th arc, to an image bin or to the outlier
bin. x says how far each contour or segment is selected.
"""

from typing import NamedTuple

import numpy as np

from ffcore.shape.anchors import Anchors
from ffcore.shape.contours import Contours
from ffcore.shape.flow.arcs import OUTLIER_ARCS, ground_distance, image_histogram
from ffcore.shape.flow.constraints import orientation_constraint, position_constraint
from ffcore.shape.flow.selection import contour_selection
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
    start = bins.points / unit
    masses = bins.lengths / unit  # the model's histogram, h
    gamma = settings.mass / (masses.sum() / len(masses))  # per unit of contour

    image = image_histogram(contours, unit, start, settings)
    sides = None if contours.sides is None else inside
    arcs = ground_distance(start, bins.angles, masses, sides, image, settings)
    position = position_constraint(start, anchors, settings.position)
    orientation = orientation_constraint(start, bins.angles, anchors, settings.orientation)
    selection = contour_selection(arcs, image, contours, unit, gamma, settings.select)

    # W's entries: both affine constraints, bin by bin, and then the selection's.
    rows, columns, values = (
        np.concatenate([np.concatenate([of_position, of_orientation], 1).ravel(), of_selection])
        for of_position, of_orientation, of_selection in zip(
            position[:3], orientation[:3], selection.term[:3], strict=True
        )
    )
    return Programme(
        cost=arcs.cost,
        motion=arcs.motion,
        target=selection.target,
        carried=arcs.carried * np.float32(gamma),
        rows=rows,
        columns=columns,
        values=values,
        offset=np.concatenate([position.offset, orientation.offset, selection.term.offset]),
        choices=selection.choices,
        least=0.0 if settings.select else 1.0,
        outliers=OUTLIER_ARCS,
    )
