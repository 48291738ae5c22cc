"""Two frames in which textured cut-outs move over a moving background."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from ffcore import images
from ffcore.scenes.photos import PHOTOS, TEXTURES, photo


@dataclass(frozen=True, eq=False)
class LayeredPair:
    """Two RGB uint8 frames, with each pixel's true layer and flow in the first."""

    first: np.ndarray
    second: np.ndarray
    labels: np.ndarray
    flow: np.ndarray

    def overlap(self, labels: np.ndarray) -> float:
        """The mean IoU of the true layers with their best one-to-one matches in `labels`."""
        shared = np.zeros((self.labels.max() + 1, labels.max() + 1))
        np.add.at(shared, (self.labels, labels), 1)
        overlaps = shared / (shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared).clip(
            1
        )
        return float(overlaps[linear_sum_assignment(-overlaps)].sum() / len(shared))


def moving_layers(n_layers: int = 3, *, shift: float = 3, seed: int = 0) -> LayeredPair:
    """Each layer moves `shift` pixels its own way, turns up to 1.5 degrees, zooms up to 2%."""
    rng, size = np.random.default_rng(seed), (320, 240)
    pixels = np.dstack(np.meshgrid(*map(np.arange, size))).astype(float)
    frames, labels, flow = np.zeros((2, *size[::-1], 3)), np.zeros(size[::-1], int), 0 * pixels
    phase, names = rng.uniform(0, 2 * np.pi, 2), rng.permutation(PHOTOS)
    for k in range(n_layers):
        grain = photo(TEXTURES[k % 3])[: size[1], : size[0]]
        texture = images.to_unit(
            cv2.resize(photo(names[k % 4]), size, interpolation=cv2.INTER_AREA)
        )
        texture = 0.7 * texture + 0.3 * images.to_unit(grain)
        way, place = phase + 2 * np.pi * k / np.array([n_layers, max(n_layers - 1, 1)])
        centre = np.multiply(size, 0.5 + 0.22 * (k > 0) * np.array([np.cos(place), np.sin(place)]))
        x, y = np.moveaxis(pixels - centre, 2, 0)
        radius = rng.uniform(45, 65) * (1 + 0.2 * np.sin(3 * np.arctan2(y, x) + rng.uniform(0, 6)))
        cover = (np.hypot(x, y) < radius) | (k == 0)
        motion = cv2.getRotationMatrix2D(
            centre.tolist(), rng.uniform(-1.5, 1.5), rng.uniform(0.98, 1.02)
        )
        motion = motion + np.c_[np.zeros((2, 2)), shift * np.array([np.cos(way), np.sin(way)])]
        layer = np.dstack([texture, cover]).astype(np.float32)
        moved = cv2.warpAffine(layer, motion, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        for frame, picture in zip(frames, (layer, moved), strict=True):
            frame += picture[..., 3:].clip(0, 1) * (picture[..., :3] - frame)
        labels[cover], flow[cover] = k, (pixels @ motion[:, :2].T + motion[:, 2] - pixels)[cover]
    first, second = images.from_unit(frames + rng.normal(0, 1 / 255, frames.shape))
    return LayeredPair(first, second, labels, flow)
