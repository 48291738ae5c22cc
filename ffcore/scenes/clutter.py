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
_RABBIT_SHAPE = 220, 236  # of its picture
_RABBIT_POINTS = 600  # along the spline through those above

# Set by hand.
_PLACE = 0.2, 0.8  # the range of the shape's place, as a share of the room that it has
_MOTTLE_BLUR = 4  # pixels; the scale of the gaps in a line, and of the patches in fur
_LINE_QUANTILE = 0.9  # the share of the clutter that is weaker than the line
_BORDER_BLUR = 0.8  # pixels
_FUR = np.array([0.62, 0.64, 0.66])  # RGB
_FUR_MOTTLE = 0.04  # standard deviation


@dataclass(frozen=True, eq=False)
class Hidden:
    """A drawing placed in an image. A point of it went to `point @ matrix + shift`.

    Attributes:
        image: the photo or edge map that holds it.
        points: `(N, 2)` ink pixels of the drawing.
        matrix: `(2, 2)`.
        shift: `(2,)`, in the image's pixels.
        mask: bool `(H, W)`, the filled shape.
    """

    image: np.ndarray
    points: np.ndarray
    matrix: np.ndarray
    shift: np.ndarray
    mask: np.ndarray

    def move(self, points: np.ndarray) -> np.ndarray:
        """Follow points of the drawing into the image.

        Args:
            points: `(N, 2)`, in the drawing's pixels.

        Returns:
            `(N, 2)`, in the image's.
        """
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
        """Score an alignment.

        Args:
            estimate: `(N, 2)`, where `points` are thought to have gone.

        Returns:
            Their median distance from `truth`, as a share of the box's diagonal.
        """
        distances = np.linalg.norm(estimate - self.truth, axis=1)
        diagonal = np.linalg.norm(np.ptp(self.truth, axis=0))
        return float(np.median(distances) / diagonal)


def rabbit() -> np.ndarray:
    """A line drawing of a sitting rabbit.

    Returns:
        bool `(220, 236)`, True on the line.
    """
    closed = np.array([*_RABBIT, _RABBIT[0]])
    spline = splprep(closed.T, s=0, per=True)[0]
    curve = splev(np.linspace(0, 1, _RABBIT_POINTS), spline)
    pixels = np.rint(curve).T.astype(np.int32)
    return cv2.polylines(np.zeros(_RABBIT_SHAPE, np.uint8), [pixels], True, 1).astype(bool)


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
    """Shear a drawing, turn it, and put it somewhere in a background.

    In a photo it becomes a solid, mottled object. In an edge map it becomes a broken line no
    stronger than the clutter, which stays all around and inside it.

    Args:
        drawing: bool `(h, w)`, True on the line.
        background: an `(H, W, 3)` photo or an `(H, W)` edge map.
        turn: in degrees.
        shear: the pixels that a point moves right for each that it lies down the drawing.
        size: its longer side, as a share of the background's shorter side.
        gaps: the share of the line that is missing, in an edge map.
        seed: of its place and its mottle.

    Returns:
        The image, and where the drawing went.
    """
    rng = np.random.default_rng(seed)
    shape = background.shape[:2]
    points = np.argwhere(drawing)[:, ::-1].astype(float)
    matrix = np.array([[1, 0], [shear, 1]]) @ rotation(turn)
    longer_side = np.ptp(points @ matrix, axis=0).max()
    matrix *= size * min(shape) / longer_side
    top_left, bottom_right = bounding_box(points @ matrix).reshape(2, 2)
    room = shape[::-1] - (bottom_right - top_left)
    shift = rng.uniform(*_PLACE, 2) * room - top_left

    line, solid = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    borders, _ = cv2.findContours(drawing.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    for border in borders:
        placed = np.rint(border[:, 0] @ matrix + shift).astype(np.int32)
        cv2.polylines(line, [placed], True, 1)
        cv2.fillPoly(solid, [placed], 1)

    mottle = cv2.GaussianBlur(rng.normal(size=shape), (0, 0), _MOTTLE_BLUR)
    mottle = mottle / mottle.std()
    if background.ndim == 2:
        broken_line = line * (mottle >= np.quantile(mottle, gaps))
        image = _among_edges(broken_line, images.to_unit(background))
    else:
        opacity = cv2.GaussianBlur(solid.astype(float), (0, 0), _BORDER_BLUR)[..., None]
        fur = _FUR + _FUR_MOTTLE * mottle[..., None]
        image = images.from_unit(opacity * fur + (1 - opacity) * images.to_unit(background))
    return Hidden(image, points, matrix, shift, solid.astype(bool))


def _among_edges(line: np.ndarray, clutter: np.ndarray) -> np.ndarray:
    strength = np.quantile(clutter[clutter > 0], _LINE_QUANTILE) if clutter.any() else 1.0
    return np.maximum(clutter, line * np.float32(strength))
