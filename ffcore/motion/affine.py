"""Affine flows, used only to name and judge modes after they have been learned."""

from typing import NamedTuple

import numpy as np

NAMES = ("x shift", "y shift", "roll", "zoom", "stretch", "shear")


class Description(NamedTuple):
    """A flow's nearest named affine flow, their |cosine|, and the share any affine map explains."""

    name: str
    cosine: float
    affine_share: float


def affine_flows(height: int, width: int) -> np.ndarray:
    """The six flows of `NAMES` on a grid of square cells, each of norm 1: `(6, h, w, 2)`."""
    y, x = np.indices((height, width), dtype=float)
    x, y, one = x - x.mean(), y - y.mean(), np.ones_like(x)
    pairs = [(one, 0 * one), (0 * one, one), (-y, x), (x, y), (x, -y), (y, x)]
    flows = np.array([np.dstack(pair) for pair in pairs])
    return flows / np.sqrt((flows**2).sum(axis=(1, 2, 3), keepdims=True))


def _rows(flows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flows and the six affine flows, each as a unit row."""
    rows = flows.reshape(len(flows), np.prod(flows.shape[1:]))
    named = affine_flows(*flows.shape[1:3]).reshape(len(NAMES), -1)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True), named


def cosines(flows: np.ndarray) -> np.ndarray:
    """The |cosine| between each of `(K, h, w, 2)` flows and each named flow, `(K, 6)`."""
    rows, named = _rows(flows)
    return np.abs(rows @ named.T)


def share_held(flows: np.ndarray) -> np.ndarray:
    """The share of each named flow's norm that lies in the span of `(K, h, w, 2)` flows."""
    rows, named = _rows(flows)
    return np.linalg.norm(named @ np.linalg.qr(rows.T)[0], axis=1)


def describe(flow: np.ndarray) -> Description:
    """Name an `(h, w, 2)` flow. The share is of its squared norm."""
    rows, named = _rows(flow[None])
    near = cosines(flow[None])[0]
    share = ((rows @ np.linalg.qr(named.T)[0]) ** 2).sum()
    return Description(NAMES[near.argmax()], float(near.max()), float(share))
