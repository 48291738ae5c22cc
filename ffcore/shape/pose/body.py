"""A body drawn as parts, each with its own affine constraint, tied at the joints."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ffcore.shape.contours import Contours

JOINTS = (
    *("ankle", "knee", "hip", "hip", "knee", "ankle"),
    *("wrist", "elbow", "shoulder", "shoulder", "elbow", "wrist"),
    *("chin", "head"),
)  # PARSE's order, from the image's left to its right
MIRRORED = [5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 7, 6, 12, 13]

# (joint, joint, half-width as a share of the body's size, sides drawn). Parents come first, so
# this is also a tree rooted at the chin. The torso's two flanks have only an outer side.
PARTS = (
    (12, 13, 0.050, (-1, 1)),
    (12, 8, 0.025, (1,)),
    (12, 9, 0.025, (-1,)),
    (8, 2, 0.025, (1,)),
    (9, 3, 0.025, (-1,)),
    (8, 7, 0.030, (-1, 1)),
    (9, 10, 0.030, (-1, 1)),
    (7, 6, 0.022, (-1, 1)),
    (10, 11, 0.022, (-1, 1)),
    (2, 1, 0.045, (-1, 1)),
    (3, 4, 0.045, (-1, 1)),
    (1, 0, 0.032, (-1, 1)),
    (4, 5, 0.032, (-1, 1)),
)
_ALONG = np.array([0.125, 0.375, 0.625, 0.875])


@dataclass(frozen=True, eq=False)
class Body:
    """A pose as bins for the programme: the 14 joints, with no mass, then the parts' sides.

    A part's anchors are its two joints and one more of its own bins. So each part may move by its
    own affine map, but neighbours share a joint and cannot come apart.
    """

    bins: Contours
    anchors: np.ndarray
    alpha: np.ndarray
    gamma: np.ndarray
    inside: np.ndarray

    @classmethod
    def posed(cls, joints: np.ndarray, size: float) -> Self:
        """The body with these `(14, 2)` joints; `size` sets the width of its limbs."""
        count = len(joints)
        points, angles, lengths, pieces = [*joints], [0.0] * count, [0.0] * count, [0] * count
        anchors = [[k] * 3 for k in range(count)]
        alpha = [[1.0, 0, 0]] * count
        gamma = [[0.0] * 3] * count
        for part, (a, b, width, sides) in enumerate(PARTS):
            axis = joints[b] - joints[a]
            angle, length = np.arctan2(axis[1], axis[0]), max(np.hypot(*axis), size / 100)
            across = np.array([-np.sin(angle), np.cos(angle)]) * width * size
            places = [(t, side) for side in sides for t in _ALONG]
            first = len(points)
            for n, (t, side) in enumerate(places):
                other = (n + len(places) // 2) % len(places)
                share = side / places[other][1]
                far = t - share * places[other][0]
                points.append(joints[a] + t * axis + side * across)
                anchors.append([a, b, first + other])
                alpha.append([1 - far - share, far, share])
                gamma.append([-size / 64 / length, size / 64 / length, 0])
            angles += [angle] * len(places)
            lengths += [length / len(_ALONG)] * len(places)
            pieces += [2 * part + (side > 0) + 1 for _, side in places]
        ones = np.ones(len(points))
        bins = Contours(
            np.array(points), np.array(angles), ones, np.array(lengths), np.array(pieces)
        )
        return cls(
            bins, np.array(anchors), np.array(alpha), np.array(gamma), np.zeros(len(ones), int)
        )
