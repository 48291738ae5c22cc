"""A drawing of our own, and pictures in which it hides at a known place."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.interpolate import splev, splprep

from ffcore import images
from ffcore.shape.boxes import bounding_box
from ffcore.shape.placements import rotation

_RABBIT = [
    (60, 200), (52, 192), (72, 184), (70, 150), (58, 122), (32, 112), (22, 98), (36, 78), (58, 66),
    (56, 36), (66, 12), (78, 30), (78, 60), (98, 30), (118, 22), (114, 46), (92, 78), (104, 100),
    (146, 104), (182, 130), (194, 164), (212, 162), (216, 182), (194, 190), (176, 201), (120, 201),
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Hidden:
    """A drawing placed in an image.

    Attributes:
        image: the photo or edge map that holds it.
        points: `(N, 2)` ink pixels of the drawing.
        matrix, shift: a point of the drawing went to `point @ matrix + shift`.
        mask: the filled shape.
    """

    image: np.ndarray
    points: np.ndarray
    matrix: np.ndarray
    shift: np.ndarray
    mask: np.ndarray

    def move(self, points: np.ndarray) -> np.ndarray:
        """Where points of the drawing went."""
        return points @ self.matrix + self.shift

    @property
    def truth(self) -> np.ndarray:
        """Where `points` went."""
        return self.move(self.points)

    @property
    def scale(self) -> float:
        """Image pixels per pixel of the drawing."""
        return float(np.sqrt(np.linalg.det(self.matrix)))

    @property
    def box(self) -> np.ndarray:
        """Around the placed shape."""
        return bounding_box(self.truth)

    def error(self, estimate: np.ndarray) -> float:
        """The median distance of `(N, 2)` points from `truth`, as a share of the box's diagonal."""
        diagonal = np.linalg.norm(np.ptp(self.truth, axis=0))
        return float(np.median(np.linalg.norm(estimate - self.truth, axis=1)) / diagonal)


def rabbit() -> np.ndarray:
    """A line drawing of a sitting rabbit: bool, `(220, 236)`."""
    spline = splprep(np.array([*_RABBIT, _RABBIT[0]]).T, s=0, per=True)[0]
    curve = np.rint(splev(np.linspace(0, 1, 600), spline)).T.astype(np.int32)
    return cv2.polylines(np.zeros((220, 236), np.uint8), [curve], True, 1).astype(bool)


def hide(
    drawing: np.ndarray,
    background: np.ndarray,
    *,
    turn: float = 0,
    shear: float = 0,
    size: float = 0.55,
    gaps: float = 0.14,
    seed: int = 0,
) -> Hidden:
    """Shear a drawing, turn it by degrees, and put it somewhere in a background.

    In an RGB photo it becomes a solid, mottled object. In an `(H, W)` edge map it becomes a
    broken line no stronger than the clutter, which stays all around and inside it.

    Args:
        size: its longer side, as a share of the background's shorter side.
        gaps: the share of the line that is missing, in an edge map.
    """
    rng, shape = np.random.default_rng(seed), background.shape[:2]
    points = np.argwhere(drawing)[:, ::-1].astype(float)
    matrix = np.array([[1, 0], [shear, 1]]) @ rotation(turn)
    matrix *= size * min(shape) / np.ptp(points @ matrix, axis=0).max()
    box = bounding_box(points @ matrix)
    shift = rng.uniform(0.2, 0.8, 2) * (shape[::-1] - (box[2:] - box[:2])) - box[:2]
    line, solid = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    borders = cv2.findContours(drawing.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    for border in borders:
        placed = [np.rint(border[:, 0] @ matrix + shift).astype(np.int32)]
        cv2.polylines(line, placed, True, 1)
        cv2.fillPoly(solid, placed, 1)
    mottle = cv2.GaussianBlur(rng.normal(size=shape), (0, 0), 4)
    mottle = mottle / mottle.std()
    if background.ndim == 2:
        clutter = images.to_unit(background)
        strength = np.quantile(clutter[clutter > 0], 0.9) if clutter.any() else 1.0
        image = np.maximum(
            clutter, line * (mottle >= np.quantile(mottle, gaps)) * np.float32(strength)
        )
    else:
        cover = cv2.GaussianBlur(solid.astype(float), (0, 0), 0.8)[..., None]
        fur = np.array([0.62, 0.64, 0.66]) + 0.04 * mottle[..., None]
        image = images.from_unit(cover * fur + (1 - cover) * images.to_unit(background))
    return Hidden(image, points, matrix, shift, solid.astype(bool))
