"""Affine placements of a model, from which a programme starts."""

import numpy as np

from ffcore.shape.boxes import bounding_box
from ffcore.shape.model import Model
from ffcore.shape.warp import Warp


def rotation(degrees: float) -> np.ndarray:
    """Make a turn.

    Args:
        degrees: clockwise, in a picture whose y points down.

    Returns:
        `(2, 2)`, for `points @ matrix`.
    """
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def affine_pose(model: Model, *, aspect: float = 1, shear: float = 0, turn: float = 0) -> Warp:
    """Stretch, shear and then turn a model about its centre, keeping its area.

    Args:
        model: the shape.
        aspect: the factor on its width over its height.
        shear: how far x moves for each unit of y.
        turn: in degrees clockwise.

    Returns:
        The warp, from units to units.
    """
    stretch = np.diag([aspect**0.5, aspect**-0.5])
    matrix = stretch @ [[1, 0], [shear, 1]] @ rotation(turn)
    return Warp.from_affine(np.vstack([matrix, [0, 0]]), model.bins.points)


def into_box(model: Model, pose: Warp, box: np.ndarray) -> Warp:
    """Stretch a pose along the image's axes until the outline fills a box.

    Args:
        model: the shape.
        pose: any warp of it.
        box: `(x0, y0, x1, y1)`.

    Returns:
        The warp, from units to the box's pixels.
    """
    own = bounding_box(pose(model.outline.points))
    factors = (box[2:] - box[:2]) / (own[2:] - own[:2])
    return pose.then(np.diag(factors), box[:2] - own[:2] * factors)
