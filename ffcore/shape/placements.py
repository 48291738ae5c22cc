"""Starting poses: affine ones that need no training, and typical ones learned from examples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ffcore.shape.boxes import area, bounding_box
from ffcore.shape.model import SIZE, Model
from ffcore.shape.warp import Warp


def rotation(degrees: float) -> np.ndarray:
    """The matrix for `points @ matrix` that turns a picture clockwise."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def affine_pose(model: Model, *, aspect: float = 1, shear: float = 0, turn: float = 0) -> Warp:
    """The model widened by `aspect`, sheared, then turned by degrees. Its area is kept."""
    matrix = np.diag([aspect**0.5, aspect**-0.5]) @ [[1, 0], [shear, 1]] @ rotation(turn)
    return Warp.from_affine(np.vstack([matrix, [0, 0]]), model.bins.points)


def into_box(model: Model, pose: Warp, box: np.ndarray) -> Warp:
    """The pose, stretched along the image's axes until the outline fills the box."""
    own = bounding_box(pose(model.outline.points))
    factors = (box[2:] - box[:2]) / (own[2:] - own[:2])
    return pose.then(np.diag(factors), box[:2] - own[:2] * factors)


def typical_poses(model: Model, examples: Sequence[Warp], count: int) -> list[Warp]:
    """The means of up to `count` clusters of example warps, each first centred and sized."""
    from sklearn.cluster import KMeans

    warps = []
    for warp in examples:
        box = bounding_box(warp(model.outline.points))
        scale = SIZE / np.sqrt(area(box))
        warps.append(warp.then(np.eye(2) * scale, -(box[:2] + box[2:]) / 2 * scale))
    shapes = np.array([warp(model.bins.points).ravel() for warp in warps])
    count = min(count, len(np.unique(shapes.round(3), axis=0)))
    labels = KMeans(count, n_init=10, random_state=0).fit_predict(shapes)
    affines, weights = np.array([w.affine for w in warps]), np.array([w.weights for w in warps])
    return [
        replace(warps[0], affine=affines[labels == k].mean(0), weights=weights[labels == k].mean(0))
        for k in np.unique(labels)
    ]
