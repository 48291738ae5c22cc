"""Motion layers: a frame pair as a mixture of learned motions (memo section 5)."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.flows import mixture
from ffcore.flows.basis import FlowBasis
from ffcore.motion.modes import default_modes, dense_modes
from ffcore.motion.optical import measurable, optical_flow, shrunk_frame, warp

WORKING_SIZE = 640
_NOISE = 0.35  # pixels of error in optical flow, where motion is slow
_GROSS = 3.0  # a colour mismatch of this many times the usual one is an outlier
_LEAST_JUMP = 2.5  # in noises: layers that differ less along their border are one surface
_LEAST_GAIN = 0.01  # in mean mismatch, for a layer to earn its place


@dataclass(frozen=True, eq=False)
class Layers:
    """A frame split by motion.

    Attributes:
        labels: `(H, W)`, each pixel's layer from 0, the largest.
        flows: `(K, H, W, 2)`, each layer's flow over the whole frame.
        outliers: `(H, W)`, True where no layer explains the pixel, as when it becomes hidden.
    """

    labels: np.ndarray
    flows: np.ndarray
    outliers: np.ndarray

    @property
    def flow(self) -> np.ndarray:
        """`(H, W, 2)`: each pixel's flow under its own layer."""
        return np.take_along_axis(self.flows, self.labels[None, ..., None], axis=0)[0]


def split_layers(
    first: ArrayLike,
    second: ArrayLike,
    *,
    n_layers: int | None = None,
    basis: FlowBasis | None = None,
) -> Layers:
    """Explain the motion from `first` to `second` as a few layers, each a mix of learned modes.

    Optical flow proposes the layers. It blurs their borders, so pixels are then assigned by how
    well each layer's flow carries their colour.

    Args:
        first, second: two frames of one size.
        n_layers: by default, as many as are needed, up to 8.
        basis: the modes; by default, those that notebook 02 learns from the rendered room.

    Returns:
        The layers, at the frames' own size.
    """
    if n_layers is not None:
        limits.check_count(n_layers, "n_layers", 1, mixture.MAX_LAYERS)
    full, other = images.as_image(first, "first"), images.as_image(second, "second")
    images.check_aligned(full, other)
    limits.check_dense(full.shape, "each frame")
    small = [shrunk_frame(image, WORKING_SIZE, "each frame") for image in (full, other)]
    a, b = (images.to_unit(images.rgb(images.flatten(image))) for image in small)
    observed, known = optical_flow(a, b), measurable(*small)
    if not (known := np.ones(a.shape[:2], bool) if known is None else known).any():
        raise ValueError("no motion can be measured: the frames are transparent")
    modes = dense_modes(default_modes() if basis is None else basis, a.shape)
    effects = np.ascontiguousarray(np.moveaxis(modes, 0, -1))
    noise = _NOISE * max(1, float(np.median(np.linalg.norm(observed, axis=2)[known])) / 6)
    layers = mixture.find_layers(effects, observed, noise=noise, at_least=n_layers or 1, mask=known)

    while True:
        flows = np.tensordot(layers.astype(np.float32), modes, 1)
        misses = np.array(
            [cv2.GaussianBlur(np.abs(warp(b, f) - a).mean(axis=2), (0, 0), 0.6) for f in flows]
        )
        misses /= max(2 * np.median(misses.min(axis=0)[known]), 2 / 255)
        strays = np.einsum("kyxd,kyxd->kyx", flows - observed, flows - observed) / noise**2
        misses, strays = misses * known, strays * known
        labels = mixture.assign(misses.clip(0, _GROSS) + 0.2 * np.log1p(strays)).argmax(axis=0)
        if len(layers) == (n_layers or 1):
            break
        jump, kept, merged = _weakest_border(flows, labels)
        gains = _gains(misses.clip(0, _GROSS), labels)
        if gains.min() < _LEAST_GAIN and jump >= _LEAST_JUMP * noise:
            layers = np.delete(layers, gains.argmin(), axis=0)
        elif jump < _LEAST_JUMP * noise or n_layers is not None:
            both = (
                known & np.isin(labels, (kept, merged)) & (strays[[kept, merged]].min(axis=0) < 9)
            )
            layers[kept] = mixture.fit_layer(
                effects[both], observed[both], np.ones(both.sum()), noise
            )
            layers = np.delete(layers, merged, axis=0)
        else:
            break

    order = np.argsort(-np.bincount(labels.ravel(), minlength=len(layers)), kind="stable")
    outliers = cv2.GaussianBlur(misses.min(axis=0), (0, 0), 1) > _GROSS
    size, nearest = full.shape[1::-1], cv2.INTER_NEAREST_EXACT
    zoom = np.divide(size, a.shape[1::-1]).astype(np.float32)
    full_flows = np.empty((len(order), *full.shape[:2], 2), np.float32)
    for layer, full_flow in zip(order, full_flows, strict=True):
        cv2.resize(flows[layer], size, dst=full_flow)
    full_flows *= zoom
    return Layers(
        cv2.resize(np.argsort(order)[labels].astype(np.int32), size, interpolation=nearest),
        full_flows,
        cv2.resize(outliers.astype(np.uint8), size, interpolation=nearest).astype(bool),
    )


def _weakest_border(flows: np.ndarray, labels: np.ndarray) -> tuple[float, int, int]:
    """The two layers whose flows jump least where they touch, after the size of that jump."""
    grown = [
        cv2.dilate((labels == k).astype(np.uint8), np.ones((3, 3))) > 0 for k in range(len(flows))
    ]
    jumps = [(np.inf, 0, 1)]
    for i, j in combinations(range(len(flows)), 2):
        if (border := grown[i] & grown[j]).sum() > 20:
            gaps = np.linalg.norm(flows[i][border] - flows[j][border], axis=1)
            jumps.append((float(np.median(gaps)), i, j))
    return min(jumps)


def _gains(misses: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How much worse the frame's colours would match without each layer.

    A layer that only follows the optical flow's blur between two others gains nothing.
    """
    smooth = np.array([cv2.GaussianBlur(miss, (0, 0), 3) for miss in misses])
    return np.array(
        [
            np.mean((labels == k) * (np.delete(smooth, k, 0).min(axis=0) - smooth[k]))
            for k in range(len(smooth))
        ]
    )
