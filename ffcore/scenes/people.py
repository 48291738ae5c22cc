"""A jointed figure in a random pose, painted into a real photo."""

import cv2
import numpy as np

from ffcore import images
from ffcore.scenes.photos import PHOTOS, photo
from ffcore.shape.pose.body import PARTS

# For each of PARTS: length as a share of the height, and the mean and spread of its direction in
# degrees (90 is down). The lower half of a limb turns from its upper half.
_BONES = (
    (0.13, -90, 10), (0.11, 160, 6), (0.11, 20, 6), (0.3, 83, 4), (0.3, 97, 4),
    (0.16, 130, 40), (0.16, 50, 40), (0.15, 0, 40), (0.15, 0, 40),
    (0.24, 108, 18), (0.24, 72, 18), (0.23, 0, 22), (0.23, 0, 22),
)  # fmt: skip


def person(seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """An RGB uint8 photo, 240 pixels a side, and the figure's `(14, 2)` joints in PARSE's order."""
    rng = np.random.default_rng(seed)
    joints, heading, lean = np.zeros((14, 2)), np.zeros(14), rng.normal(0, 8)
    for (a, b, *_), (length, mean, spread) in zip(PARTS, _BONES, strict=True):
        heading[b] = rng.normal(mean, spread) + (lean if mean else heading[a])
        joints[b] = joints[a] + 150 * length * np.array(
            [np.cos(np.radians(heading[b])), np.sin(np.radians(heading[b]))]
        )
    joints += 120 - (joints.min(axis=0) + joints.max(axis=0)) / 2

    scene = photo(PHOTOS[seed % len(PHOTOS)])
    top, left = rng.integers(np.subtract(scene.shape[:2], 240))
    picture = scene[top : top + 240, left : left + 240].copy()
    points = np.rint(joints).astype(np.int32)
    shirt, trousers = rng.integers(20, 236, (2, 3)).tolist()
    skin = (rng.uniform(0.5, 1) * np.array([235, 180, 150])).tolist()
    for part, (a, b, width, _) in reversed(list(enumerate(PARTS))):
        paint = trousers if part >= 9 else skin if part in (0, 7, 8) else shirt
        if part == 4:
            cv2.fillPoly(picture, [points[[12, 8, 2, 3, 9]]], shirt, cv2.LINE_AA)
        cv2.polylines(picture, [points[[a, b]]], False, paint, round(300 * width), cv2.LINE_AA)
    return images.from_unit(picture / 255 + rng.normal(0, 0.01, picture.shape)), joints
