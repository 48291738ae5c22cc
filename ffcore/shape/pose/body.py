"""A body drawn as parts, each with its own affine constraint, tied at the joints."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ffcore.shape.anchors import Anchors
from ffcore.shape.contours import Contours
from ffcore.shape.flow.deform import HistogramFlow
from ffcore.shape.flow.settings import Settings
from ffcore.shape.model import SIZE

JOINTS = (
    *("ankle", "knee", "hip", "hip", "knee", "ankle"),
    *("wrist", "elbow", "shoulder", "shoulder", "elbow", "wrist"),
    *("chin", "head"),
)  # PARSE's order, from the image's left to its right
MIRRORED = [5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 7, 6, 12, 13]
TORSO = [8, 9, 3, 2]  # its corners


class Part(NamedTuple):
    """A stick between two joints.

    Attributes:
        near: the joint nearer to the chin, as an index into `JOINTS`.
        far: the other joint.
        half_width: as a share of the body's size.
        sides: those that are drawn: 1 for the right of the stick, and -1 for its left.
    """

    near: int
    far: int
    half_width: float
    sides: tuple[int, ...]


# Set by hand. Parents come first, so this is also a tree rooted at the chin.
PARTS = (
    Part(12, 13, 0.050, (-1, 1)),  # head
    Part(12, 8, 0.025, (1,)),  # shoulders and flanks, which have only an outer side
    Part(12, 9, 0.025, (-1,)),
    Part(8, 2, 0.025, (1,)),
    Part(9, 3, 0.025, (-1,)),
    Part(8, 7, 0.030, (-1, 1)),  # upper arms
    Part(9, 10, 0.030, (-1, 1)),
    Part(7, 6, 0.022, (-1, 1)),  # forearms
    Part(10, 11, 0.022, (-1, 1)),
    Part(2, 1, 0.045, (-1, 1)),  # thighs
    Part(3, 4, 0.045, (-1, 1)),
    Part(1, 0, 0.032, (-1, 1)),  # shins
    Part(4, 5, 0.032, (-1, 1)),
)
_BIN_PLACES = np.array([0.125, 0.375, 0.625, 0.875])  # on each side, as shares of the way along
_FORESHORTENING = 100  # no part counts as more than this many times shorter than the body

# Tuned on PARSE's training photos; that search was not kept.
_NEAR_START = Settings(cell=2, reach=5, position=0.3, distance=0.1, mass=0.5)
FAR_START = _NEAR_START._replace(cell=3, reach=14, distance=0.04)  # such as the mean pose
_GAP = 0.02


@dataclass(frozen=True, eq=False)
class Body:
    """A pose as bins for the programme.

    A part's anchors are its two joints and one more of its own bins. So each part may move by its
    own affine map, but neighbours share a joint and cannot come apart.

    Attributes:
        bins: the 14 joints, with no mass, and then the parts' sides; in pixels.
        anchors: how each bin is predicted from three others.
        unit: pixels per unit.
    """

    bins: Contours
    anchors: Anchors
    unit: float

    @classmethod
    def posed(cls, joints: np.ndarray, size: float) -> Self:
        """Draw a body.

        Args:
            joints: `(14, 2)`, in pixels.
            size: the longer side of a typical pose's box, in pixels. It sets the limbs' width.

        Returns:
            The body.
        """
        count, unit = len(joints), size / SIZE
        points, angles, lengths, pieces = [*joints], [0.0] * count, [0.0] * count, [0] * count
        indices = [[k] * 3 for k in range(count)]  # a joint is its own anchor, and so is free
        alpha = [[1.0, 0, 0]] * count
        beta_minus_alpha = [[0.0] * 3] * count

        for number, part in enumerate(PARTS):
            stick = joints[part.far] - joints[part.near]
            angle = np.arctan2(stick[1], stick[0])
            length = max(np.hypot(*stick), size / _FORESHORTENING)
            to_right = np.array([-np.sin(angle), np.cos(angle)]) * part.half_width * size
            places = [(along, side) for side in part.sides for along in _BIN_PLACES]
            first = len(points)
            for n, (along, side) in enumerate(places):
                points.append(joints[part.near] + along * stick + side * to_right)
                angles.append(angle)
                lengths.append(length / len(_BIN_PLACES))
                pieces.append(2 * number + (side > 0) + 1)

                third = (n + len(places) // 2) % len(places)
                third_along, third_side = places[third]
                of_third = side / third_side
                of_far = along - of_third * third_along
                indices.append([part.near, part.far, first + third])
                alpha.append([1 - of_far - of_third, of_far, of_third])
                beta_minus_alpha.append([-unit / length, unit / length, 0])

        bins = Contours(
            points=np.array(points),
            angles=np.array(angles),
            strengths=np.ones(len(points)),
            lengths=np.array(lengths),
            pieces=np.array(pieces),
        )
        anchors = Anchors(np.array(indices), np.array(alpha), np.array(beta_minus_alpha))
        return cls(bins, anchors, unit)

    def flow(self, contours: Contours, settings: Settings) -> HistogramFlow:
        """Solve the rigid case's programme for this body.

        Args:
            contours: the image.
            settings: sizes and prices.

        Returns:
            The flow. Its first 14 bins are the joints.
        """
        no_side = np.zeros(len(self.bins), np.int64)
        return HistogramFlow.solve(
            self.bins, self.anchors, no_side, contours, self.unit, settings, gap=_GAP
        )


def flow_body(
    joints: np.ndarray, size: float, contours: Contours, settings: Settings = _NEAR_START
) -> HistogramFlow:
    """The slides' piecewise affine attribute flow.

    Args:
        joints: `(14, 2)`, where they start, in pixels.
        size: the longer side of a typical pose's box, in pixels.
        contours: the image.
        settings: sizes and prices. The defaults suit a start that is a few pixels off.

    Returns:
        The flow. Its first 14 bins are the joints.
    """
    return Body.posed(joints, size).flow(contours, settings)
