"""Piecewise affine attribute flow: aligning an articulated body."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import one_blas_thread
from ffcore.io.models import load_model, save_model
from ffcore.io.paths import PathLike
from ffcore.shape.contours import Contours
from ffcore.shape.edges import find_edges
from ffcore.shape.pose.body import JOINTS, MIRRORED, flow_body
from ffcore.shape.pose.limbs import Limbs
from ffcore.shape.pose.window import BODY, WINDOW, Window, window_of
from ffcore.shape.tracing import trace

# Tuned on PARSE's training photos; that search was not kept.
_FOLLOW = 0.5  # the start knows what limbs look like, and the flow only sees edges: meet halfway


@dataclass(frozen=True, eq=False)
class Pose:
    """A body found in a photo.

    Attributes:
        joints: `(14, 2)` in PARSE's order, as `(x, y)` in pixels.
        start: the same before the flow.
    """

    joints: np.ndarray
    start: np.ndarray


@dataclass(frozen=True, eq=False)
class PoseModel:
    """Finds a person's 14 joints, given roughly where the person is.

    Attributes:
        limbs: the learned templates and poses.
    """

    limbs: Limbs

    @classmethod
    def learn(cls, photos: Iterable[ArrayLike], joints: ArrayLike) -> Self:
        """Learn from examples, and from their mirror images.

        Args:
            photos: N photos, each of one person.
            joints: `(N, 14, 2)` in PARSE's order, as `(x, y)` in pixels.

        Returns:
            The model.
        """
        points = np.asarray(joints, dtype=float)
        photos = list(photos)
        if not photos or points.shape != (len(photos), len(JOINTS), 2):
            raise ValueError(
                f"joints must be ({len(photos)}, 14, 2), one set a photo, not {points.shape}"
            )
        if not np.isfinite(points).all():
            raise ValueError("joints hold NaN or infinity")
        pictures, poses = [], []
        for photo, pose in zip(photos, points, strict=True):
            window = Window.cut(photo, *window_of(pose))
            seen = (pose - window.corner) / window.scale
            mirrored = seen[MIRRORED] * [-1, 1] + [WINDOW - 1, 0]
            pictures += [window.picture, window.picture[:, ::-1].copy()]
            poses += [seen, mirrored]
        return cls(Limbs.learn(pictures, np.array(poses)))

    @one_blas_thread()
    def align(self, photo: ArrayLike, centre: ArrayLike, size: float) -> Pose:
        """Find the joints.

        Args:
            photo: grey, RGB or RGBA.
            centre: `(x, y)`, the centre of the joints' box.
            size: that box's longer side, in pixels.

        Returns:
            The pose, in the photo's pixels.
        """
        window = Window.cut(photo, centre, size)
        return self.align_in(window, trace(find_edges(window.picture)))

    def align_in(self, window: Window, contours: Contours) -> Pose:
        """Find the joints of a person who is already cut out and traced.

        Args:
            window: the person.
            contours: the window's, in its pixels.

        Returns:
            The pose, in the photo's pixels.
        """
        start = self.limbs.likely_pose(window.picture)
        moves = flow_body(start, BODY, contours).expected[: len(JOINTS), :2]
        return Pose(window.to_photo(start + _FOLLOW * moves), window.to_photo(start))

    def save(self, path: PathLike) -> None:
        """Write the model.

        Args:
            path: an `.npz` file.
        """
        arrays = {"templates": self.limbs.templates, "poses": self.limbs.poses}
        save_model(path, "PoseModel", arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model.

        Args:
            path: a file that `save` wrote.

        Returns:
            The model.
        """
        with load_model(path, "PoseModel") as saved:
            return cls(Limbs(saved["templates"], saved["poses"]))
