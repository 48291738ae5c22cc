"""The pose ablation: what each stage of the method adds, beside two baselines."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ffcore.compute import one_blas_thread
from ffcore.shape import JOINTS, Contours, PoseModel, find_edges, flow_body, trace
from ffcore.shape.anchors import Anchors
from ffcore.shape.pose.body import FAR_START, Body
from ffcore.shape.pose.window import BODY, Window

__all__ = ["FAR_START", "compare", "single_affine"]

_HEAD_AND_ANKLES = [13, 0, 5]


@one_blas_thread()
def compare(
    model: PoseModel, photo: ArrayLike, centre: ArrayLike, size: float
) -> dict[str, np.ndarray]:
    """Find one person's joints by each baseline and each stage of the method.

    Args:
        model: what was learned.
        photo: grey, RGB or RGBA.
        centre: `(x, y)`, the centre of the joints' box.
        size: that box's longer side, in pixels.

    Returns:
        `(14, 2)` joints in the photo's pixels, by the method's name.
    """
    window = Window.cut(photo, centre, size)
    contours = trace(find_edges(window.picture))
    mean = model.limbs.poses.mean(axis=0)
    by_parts = flow_body(mean, BODY, contours, FAR_START).end[: len(JOINTS)]
    learned = model.align_in(window, contours)
    return {
        "mean pose": window.to_photo(mean),
        "single affine flow": window.to_photo(single_affine(mean, BODY, contours)),
        "piecewise flow": window.to_photo(by_parts),
        "learned start": learned.start,
        "learned start, piecewise flow": learned.joints,
    }


def single_affine(joints: np.ndarray, size: float, contours: Contours) -> np.ndarray:
    """The baseline: a flow in which the head and both ankles anchor every bin.

    Args:
        joints: `(14, 2)`, where they start, in pixels.
        size: the longer side of a typical pose's box, in pixels.
        contours: the image.

    Returns:
        `(14, 2)`, where they land.
    """
    body = Body.posed(joints, size)
    n_bins = len(body.bins)
    to_mix = np.linalg.pinv(np.c_[joints[_HEAD_AND_ANKLES], np.ones(3)])
    alpha = np.c_[body.bins.points, np.ones(n_bins)] @ to_mix
    beta_minus_alpha = np.c_[body.bins.tangents, np.zeros(n_bins)] @ to_mix * body.unit
    beta_minus_alpha[: len(JOINTS)] = 0  # a joint has no tangent
    anchors = Anchors(np.tile(_HEAD_AND_ANKLES, (n_bins, 1)), alpha, beta_minus_alpha)
    return replace(body, anchors=anchors).flow(contours, FAR_START).end[: len(JOINTS)]
