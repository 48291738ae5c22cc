"""Piecewise affine attribute flow: aligning an articulated body."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.compute import one_blas_thread
from ffcore.io.models import load_model, save_model
from ffcore.io.paths import PathLike
from ffcore.shape.contours import Contours, trace
from ffcore.shape.edges import find_edges
from ffcore.shape.flow.deform import Flow
from ffcore.shape.flow.programme import Settings
from ffcore.shape.model import SIZE
from ffcore.shape.pose.body import JOINTS, MIRRORED, Body
from ffcore.shape.pose.limbs import BODY, WINDOW, Limbs

SETTINGS = Settings(cell=2, reach=5, position=0.3, distance=0.1, mass=0.5)
FAR = SETTINGS._replace(cell=3, reach=14, distance=0.04)  # for a start that is only the mean pose
_FOLLOW = 0.5  # the start knows what limbs look like, and the flow only sees edges: meet halfway
_TILE = 1024  # pixels: a photo is read only in the tiles of this side that a window touches


@dataclass(frozen=True, eq=False)
class Pose:
    """A body found in a photo: `(14, 2)` joints in PARSE's order, and where they started."""

    joints: np.ndarray
    start: np.ndarray


def window_of(joints: ArrayLike) -> tuple[np.ndarray, float]:
    """The centre of the joints' box, and its longer side."""
    low, high = np.min(joints, axis=0), np.max(joints, axis=0)
    return (low + high) / 2, float((high - low).max())


@dataclass(frozen=True, eq=False)
class PoseModel:
    """Finds a person's 14 joints, given roughly where the person is."""

    limbs: Limbs

    @classmethod
    def learn(cls, photos: Iterable[ArrayLike], joints: ArrayLike) -> Self:
        """Learn from photos and their `(N, 14, 2)` joints, and from their mirror images."""
        points, pictures = np.asarray(joints, dtype=float), list(photos)
        if not pictures or points.shape != (len(pictures), len(JOINTS), 2):
            raise ValueError(
                f"joints must be ({len(pictures)}, 14, 2), one set a photo, not {points.shape}"
            )
        if not np.isfinite(points).all():
            raise ValueError("joints hold NaN or infinity")
        windows, poses = [], []
        for photo, pose in zip(pictures, points, strict=True):
            window, scale, corner = _crop(photo, *window_of(pose))
            seen = (pose - corner) / scale
            windows += [window, window[:, ::-1].copy()]
            poses += [seen, seen[MIRRORED] * [-1, 1] + [WINDOW - 1, 0]]
        return cls(Limbs.learn(windows, np.array(poses)))

    @one_blas_thread()
    def align(self, photo: ArrayLike, centre: ArrayLike, size: float) -> Pose:
        """Find the joints.

        Args:
            centre: `(x, y)`, the centre of the joints' box.
            size: that box's longer side.
        """
        window, scale, corner = _crop(photo, centre, size)
        start, joints = self._search(window, trace(find_edges(window)))
        return Pose(joints * scale + corner, start * scale + corner)

    def compare(self, photo: ArrayLike, centre: ArrayLike, size: float) -> dict[str, np.ndarray]:
        """The joints by each baseline and each stage of the method, for ablations."""
        window, scale, corner = _crop(photo, centre, size)
        mean, contours = self.limbs.poses.mean(axis=0), trace(find_edges(window))
        start, joints = self._search(window, contours)
        stages = {
            "mean pose": mean,
            "single affine flow": single_affine(mean, BODY, contours),
            "piecewise flow": flow_body(mean, BODY, contours, FAR).end[: len(JOINTS)],
            "learned start": start,
            "learned start, piecewise flow": joints,
        }
        return {name: points * scale + corner for name, points in stages.items()}

    def _search(self, window: np.ndarray, contours: Contours) -> tuple[np.ndarray, np.ndarray]:
        """The learned start, and the joints after the flow, in the window's pixels."""
        start = self.limbs.likely_pose(window)
        flow = flow_body(start, BODY, contours)
        return start, start + _FOLLOW * flow.expected[: len(JOINTS), :2]

    def save(self, path: PathLike) -> None:
        """Write the model to `path` as an `.npz`."""
        save_model(
            path, "PoseModel", {"templates": self.limbs.templates, "poses": self.limbs.poses}
        )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model that `save` wrote."""
        with load_model(path, "PoseModel") as saved:
            return cls(Limbs(saved["templates"], saved["poses"]))


def flow_body(
    joints: np.ndarray, size: float, contours: Contours, settings: Settings = SETTINGS
) -> Flow:
    """Solve the rigid case's programme for a body of parts. Its first 14 bins are the joints."""
    body = Body.posed(joints, size)
    return Flow.solve(body, body.bins, contours, size / SIZE, settings, gap=0.02)


def single_affine(joints: np.ndarray, size: float, contours: Contours) -> np.ndarray:
    """The baseline: the joints after a flow under one affine constraint for the whole body."""
    body, count = Body.posed(joints, size), len(JOINTS)
    corners = [JOINTS.index("head"), 0, 5]  # the head and both ankles anchor every bin
    frame = np.linalg.pinv(np.c_[joints[corners], np.ones(3)])
    alpha = np.c_[body.bins.points, np.ones(len(body.bins))] @ frame
    gamma = np.c_[body.bins.tangents, np.zeros(len(body.bins))] @ frame * size / SIZE
    gamma[:count] = 0
    rigid = replace(body, anchors=np.tile(corners, (len(alpha), 1)), alpha=alpha, gamma=gamma)
    return Flow.solve(rigid, body.bins, contours, size / SIZE, FAR, gap=0.02).end[:count]


def _crop(photo: ArrayLike, centre: ArrayLike, size: float) -> tuple[np.ndarray, float, np.ndarray]:
    """The window about a person; a point p in it is at `p * scale + corner` in the photo."""
    image, middle = images.as_image(photo, "photo"), np.asarray(centre, dtype=float)
    if middle.shape != (2,) or not np.isfinite([*middle, size]).all() or size < 8:
        raise ValueError(
            f"centre must be (x, y) and size at least 8 pixels, not {middle.tolist()} and {size}"
        )
    if (middle < -size / 2).any() or (middle > np.add(image.shape[1::-1], size / 2)).any():
        raise ValueError(f"the window about {middle.tolist()} is outside the photo")
    scale = size / BODY
    corner = middle - scale * (WINDOW - 1) / 2
    small = images.flatten(images.shrink(image, max(image.shape[:2]) / max(scale / 1.25, 1)))
    ratio = np.divide(small.shape[1::-1], image.shape[1::-1])
    affine = np.c_[np.diag(scale * ratio), (corner + 0.5) * ratio - 0.5]
    ends = affine @ [[0, WINDOW], [0, WINDOW], [1, 1]]  # the least and greatest x, and then y
    tiles = ends.clip(0, np.subtract(small.shape[1::-1], 1)[:, None]).astype(int) // _TILE
    (left, right), (top, bottom) = (tiles + np.array([0, 1])) * _TILE
    affine[:, 2] -= left, top
    colours = images.to_unit(images.rgb(small)[top : bottom + 1, left : right + 1])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(colours, affine, (WINDOW,) * 2, None, flags, cv2.BORDER_REPLICATE)
    return window.clip(0, 1), scale, corner
