"""Motion layers: a frame pair as a mixture of learned motions (memo section 5)."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.compute import one_blas_thread
from ffcore.flows import mixture
from ffcore.flows.basis import FlowBasis
from ffcore.motion.frames import measurable, shrunk_frame
from ffcore.motion.grids import resize_flow
from ffcore.motion.modes import default_modes, dense_modes
from ffcore.motion.optical import optical_flow
from ffcore.motion.warping import warp

# The memo gives no method. These were set by hand; notebook 20 scores them on fresh pairs.
LAYERING_SIDE = 640  # pixels: longer frames are split at this size, to which all below refer
_FLOW_NOISE = 0.35  # pixels of error in optical flow, where motion is slow
_SLOW = 6  # pixels: past this median motion, the noise grows in proportion

# A mismatch is the difference of colour that a layer's flow leaves, over the usual one.
_MISMATCH_BLUR = 0.6  # pixels, against the sensor's noise
_USUAL_MISMATCH = 2  # in medians of each pixel's least difference,
_LEAST_USUAL_MISMATCH = 2 / 255  # but no less than this, as frames may be free of noise
_GROSS_MISMATCH = 3.0  # past this, a pixel is an outlier, and costs no more
_OUTLIER_BLUR = 1  # pixels, so that single ones are not outliers
_FLOW_WEIGHT = 0.2  # of the optical flow beside colour, in assigning pixels; more blurs borders

# When a layer is dropped, or two are merged.
_LEAST_GAIN = 0.01  # in mean mismatch, for a layer to earn its place
_GAIN_BLUR = 3  # pixels, so that noise earns nothing
_LEAST_JUMP = 2.5  # in noises: layers that differ less along their border are one surface
_SHORTEST_BORDER = 20  # pixels that two layers must share before they are said to touch
_FOLLOWS = 3  # in noises: a merged layer is fitted to pixels whose flow is this near to either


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


@one_blas_thread()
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
        first: a frame, at least 32 pixels a side.
        second: another, of the same size.
        n_layers: by default, as many as are needed, up to 8.
        basis: the modes; by default, those that notebook 02 learns from the rendered room.

    Returns:
        The layers, at the frames' own size.
    """
    if n_layers is not None:
        limits.check_count(n_layers, "n_layers", 1, mixture.MAX_LAYERS)
    first, second = images.as_image(first, "first"), images.as_image(second, "second")
    images.check_aligned(first, second)
    limits.check_dense(first.shape, "each frame")
    evidence = _measure(first, second, default_modes() if basis is None else basis)

    fewest = n_layers or 1
    layers = mixture.find_layers(
        evidence.effects,
        evidence.flow,
        noise=evidence.noise,
        at_least=fewest,
        mask=evidence.known,
    )
    split = _assign_pixels(layers, evidence)
    while len(split.layers) > fewest:
        fewer = _one_fewer(split, evidence, must=n_layers is not None)
        if fewer is None:
            break
        split = _assign_pixels(fewer, evidence)
    return _at_full_size(split, first.shape)


@dataclass(frozen=True, eq=False)
class _Evidence:
    """What is measured once, in frames shrunk to `LAYERING_SIDE`.

    Attributes:
        first: `(h, w, 3)` floats.
        second: likewise.
        flow: `(h, w, 2)`, the optical flow between them.
        known: `(h, w)`, True where both are opaque.
        noise: the error expected of that flow, in pixels.
        modes: `(K, h, w, 2)`.
        effects: the same as `(h, w, 2, K)`, as `mixture` takes them.
    """

    first: np.ndarray
    second: np.ndarray
    flow: np.ndarray
    known: np.ndarray
    noise: float
    modes: np.ndarray
    effects: np.ndarray


@dataclass(frozen=True, eq=False)
class _Split:
    """L layers, and how well they explain each pixel.

    Attributes:
        layers: `(L, K)` coefficients of the modes.
        flows: `(L, h, w, 2)`.
        mismatches: `(L, h, w)`, of colour.
        flow_errors: `(L, h, w)`, squared distances from the optical flow, in noises.
        labels: `(h, w)`, each pixel's layer.
    """

    layers: np.ndarray
    flows: np.ndarray
    mismatches: np.ndarray
    flow_errors: np.ndarray
    labels: np.ndarray


def _measure(first: np.ndarray, second: np.ndarray, basis: FlowBasis) -> _Evidence:
    small = [shrunk_frame(frame, LAYERING_SIDE, "each frame") for frame in (first, second)]
    first, second = (images.to_unit(images.rgb(images.flatten(frame))) for frame in small)
    known = measurable(*small)
    if known is None:
        known = np.ones(first.shape[:2], bool)
    if not known.any():
        raise ValueError("no motion can be measured: the frames are transparent")

    flow = optical_flow(first, second)
    speeds = np.linalg.norm(flow, axis=2)
    noise = _FLOW_NOISE * max(1, float(np.median(speeds[known])) / _SLOW)
    modes = dense_modes(basis, first.shape)
    effects = np.ascontiguousarray(np.moveaxis(modes, 0, -1))
    return _Evidence(first, second, flow, known, noise, modes, effects)


def _assign_pixels(layers: np.ndarray, evidence: _Evidence) -> _Split:
    """Give each pixel to the layer that best carries its colour, and is near its optical flow."""
    flows = np.tensordot(layers.astype(np.float32), evidence.modes, 1)

    differences = np.array([_colour_difference(flow, evidence) for flow in flows])
    usual = _USUAL_MISMATCH * np.median(differences.min(axis=0)[evidence.known])
    mismatches = differences / max(usual, _LEAST_USUAL_MISMATCH)
    mismatches *= evidence.known

    gaps = flows - evidence.flow
    flow_errors = (gaps[..., 0] ** 2 + gaps[..., 1] ** 2) / evidence.noise**2
    flow_errors *= evidence.known

    costs = mismatches.clip(0, _GROSS_MISMATCH) + _FLOW_WEIGHT * np.log1p(flow_errors)
    labels = mixture.assign(costs).argmax(axis=0)
    return _Split(layers, flows, mismatches, flow_errors, labels)


def _colour_difference(flow: np.ndarray, evidence: _Evidence) -> np.ndarray:
    """`(h, w)`: how far the first frame is from the second, once that is pulled back by a flow."""
    pulled_back = warp(evidence.second, flow)
    red, green, blue = np.moveaxis(np.abs(pulled_back - evidence.first), 2, 0)
    return _blur((red + green + blue) / 3, _MISMATCH_BLUR)


def _one_fewer(split: _Split, evidence: _Evidence, must: bool) -> np.ndarray | None:
    """The layers with two merged or one dropped; None if all are needed, unless one `must` go."""
    jump, kept, merged = _weakest_border(split.flows, split.labels)
    if jump < _LEAST_JUMP * evidence.noise:
        return _merge(split, evidence, kept, merged)
    gains = _gains(split.mismatches.clip(0, _GROSS_MISMATCH), split.labels)
    if gains.min() < _LEAST_GAIN:
        return np.delete(split.layers, gains.argmin(), axis=0)
    return _merge(split, evidence, kept, merged) if must else None


def _merge(split: _Split, evidence: _Evidence, kept: int, merged: int) -> np.ndarray:
    """The layers without `merged`, and with `kept` fitted to the pixels of both."""
    in_either = np.isin(split.labels, (kept, merged))
    follows_either = split.flow_errors[[kept, merged]].min(axis=0) < _FOLLOWS**2
    pixels = evidence.known & in_either & follows_either
    layers = split.layers.copy()
    layers[kept] = mixture.fit_layer(
        evidence.effects[pixels], evidence.flow[pixels], np.ones(pixels.sum()), evidence.noise
    )
    return np.delete(layers, merged, axis=0)


def _weakest_border(flows: np.ndarray, labels: np.ndarray) -> tuple[float, int, int]:
    """The least jump, in pixels, between the flows of two layers that touch; and those two."""
    masks = [(labels == layer).astype(np.uint8) for layer in range(len(flows))]
    grown = [cv2.dilate(mask, np.ones((3, 3))) > 0 for mask in masks]
    jumps = [(np.inf, 0, 1)]
    for i, j in combinations(range(len(flows)), 2):
        border = grown[i] & grown[j]
        if border.sum() > _SHORTEST_BORDER:
            gaps = np.linalg.norm(flows[i][border] - flows[j][border], axis=1)
            jumps.append((float(np.median(gaps)), i, j))
    return min(jumps)


def _gains(mismatches: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How much worse the frame's colours would match without each layer."""
    # A layer that only follows the optical flow's blur between two others gains nothing.
    smooth = np.array([_blur(mismatch, _GAIN_BLUR) for mismatch in mismatches])
    gains = []
    for layer, own in enumerate(smooth):
        best_other = np.delete(smooth, layer, axis=0).min(axis=0)
        gains.append(np.mean((labels == layer) * (best_other - own)))
    return np.array(gains)


def _at_full_size(split: _Split, shape: tuple[int, ...]) -> Layers:
    """The result for frames of this shape, with the largest layer first."""
    height, width = shape[:2]

    def enlarged(whole_numbers: np.ndarray) -> np.ndarray:
        return cv2.resize(whole_numbers, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)

    areas = np.bincount(split.labels.ravel(), minlength=len(split.layers))
    largest_first = np.argsort(-areas, kind="stable")
    ranks = np.argsort(largest_first).astype(np.int32)
    flows = np.empty((len(ranks), height, width, 2), np.float32)
    for flow, rank in zip(split.flows, ranks, strict=True):
        resize_flow(flow, shape, out=flows[rank])
    outliers = _blur(split.mismatches.min(axis=0), _OUTLIER_BLUR) > _GROSS_MISMATCH
    return Layers(
        labels=enlarged(ranks[split.labels]),
        flows=flows,
        outliers=enlarged(outliers.astype(np.uint8)).astype(bool),
    )


def _blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), sigma)
