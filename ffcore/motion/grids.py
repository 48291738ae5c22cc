"""Carrying an optical flow from one grid to another: between nodes and pixels, or two sizes."""

from collections.abc import Sequence

import cv2
import numpy as np

from ffcore.compute import one_blas_thread


def resize_flow(
    flow: np.ndarray, shape: tuple[int, ...], *, out: np.ndarray | None = None
) -> np.ndarray:
    """The same motion in a larger or smaller copy of the image.

    Args:
        flow: `(h, w, 2)` as `(dx, dy)`, in its own pixels.
        shape: the copy's `(H, W, ...)`.
        out: a contiguous float32 `(H, W, 2)` array to fill; by default, a new one.

    Returns:
        float32 `(H, W, 2)`, in the copy's pixels.

    >>> resize_flow(np.ones((2, 2, 2)), (4, 6))[0, 0].tolist()
    [3.0, 2.0]
    """
    if flow.ndim != 3 or flow.shape[2] != 2 or not flow.size:
        raise ValueError(f"flow must be (H, W, 2), not {flow.shape}")
    height, width = shape[:2]
    zoom = np.array([width / flow.shape[1], height / flow.shape[0]], np.float32)
    scaled = flow.astype(np.float32, copy=False) * zoom
    return cv2.resize(scaled, (width, height), dst=out)


def centred_nodes(count: int, spacing: float, side: int) -> np.ndarray:
    """Evenly spaced nodes about the middle of one side of an image.

    Args:
        count: the number of nodes.
        spacing: between them, in pixels.
        side: the image's length, in pixels.

    Returns:
        Their `(count,)` positions, in pixels.
    """
    from_middle = np.arange(count) - (count - 1) / 2
    return from_middle * spacing + (side - 1) / 2


def covering_axes(nodes: tuple[int, ...], shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Lay a basis's grid over an image: centred, unstretched, and just large enough to cover it.

    Args:
        nodes: the grid's `(h, w, ...)`.
        shape: the image's `(H, W, ...)`.

    Returns:
        The y of each row of nodes, and the x of each column, in the image's pixels.
    """
    sides = list(zip(nodes[:2], shape[:2], strict=True))
    spacing = max(pixels / max(count - 1, 1) for count, pixels in sides)
    return tuple(centred_nodes(count, spacing, pixels) for count, pixels in sides)


@one_blas_thread()
def at_pixels(
    planes: np.ndarray, axes: Sequence[np.ndarray], rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Interpolate as `FeatureFlow.at` does, but quickly, for every pair of a row and a column.

    Args:
        planes: `(..., h, w)` floats, at the nodes.
        axes: the nodes' y and x, as `covering_axes` gives them.
        rows: the `(H,)` y wanted.
        columns: the `(W,)` x wanted.

    Returns:
        `(..., H, W)`, of the planes' type.
    """
    down = _node_weights(axes[0], rows).astype(planes.dtype)
    across = _node_weights(axes[1], columns).astype(planes.dtype)
    return down.T @ planes @ across


def _node_weights(nodes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each node's weight at each place, in linear interpolation: `(nodes, places)`."""
    return np.array([np.interp(places, nodes, one_hot) for one_hot in np.eye(len(nodes))])
