"""A manifold of images from one example: the memo's thesis (sections 1, 3.1.1 and 4.3)."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.colour.eigenflows import checked_basis, mode_effects, packed
from ffcore.colour.flow import ColourFlow
from ffcore.flows.basis import FlowBasis
from ffcore.motion import warp
from ffcore.motion.modes import WORKING_SIZE, default_modes, dense_modes

_FRAMES = 3.0  # a `move` of 1 is this many frames of the camera's usual motion
N_COLOUR_MODES = 9
_LONGEST = 400  # a larger example is compared at this size


def motion_scale(shape: tuple[int, ...]) -> float:
    """The factor from a learned mode to a motion of typical size, in an image of this shape."""
    return _FRAMES * max(shape[:2]) / WORKING_SIZE


def motion_tangents(basis: FlowBasis, shape: tuple[int, ...]) -> np.ndarray:
    """Learned modes as `(K, H, W, 2)` flows in an image's pixels, each of a typical size."""
    return dense_modes(basis, shape) * np.float32(motion_scale(shape))


def flow_effects(planes: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """How each of `(K, H, W, 2)` flows changes `(H, W, C)` planes: `(H, W, C, K)`."""
    dy, dx = np.gradient(planes, axis=(0, 1))
    across, down = flows.transpose(3, 1, 2, 0)[:, :, :, None]
    return dx[..., None] * across + dy[..., None] * down


class Manifold:
    """The images that learned changes make from one example.

    Args:
        flows: `(K, H, W, 2)` motions of a typical size; by default, the shipped modes'.
        colour: the eigenflows; by default, the shipped ones.
        n_colour_modes: how many to use. 0 keeps the light fixed.
    """

    def __init__(
        self,
        example: ArrayLike,
        *,
        flows: np.ndarray | None = None,
        colour: FlowBasis | None = None,
        n_colour_modes: int = N_COLOUR_MODES,
    ) -> None:
        self._original = images.as_image(example, "example")
        self.example, (height, width) = _planes(self._original), self._original.shape[:2]
        if flows is None:
            flows = motion_tangents(default_modes(), self.example.shape)
        elif flows.shape[1:] != (height, width, 2):
            raise ValueError(f"flows must be (K, {height}, {width}, 2), not {flows.shape}")
        elif len(self.example) != height or self.example.shape[1] != width:
            small = [_resized(flow, self.example.shape) for flow in flows]
            flows = np.reshape(small, (-1, *self.example.shape[:2], 2))
        self.flows = flows
        basis = checked_basis(colour, n_colour_modes or None)
        spread = np.sqrt(basis.variances[:n_colour_modes]).reshape(-1, 1, 1, 1, 1)
        self._lights = packed(basis.components[:n_colour_modes] * spread)

    def nearest(
        self, image: ArrayLike, *, noise: float = 0.03, steps: int = 3
    ) -> tuple[np.ndarray, float]:
        """The point of the manifold nearest to an image, as floats, and the distance to it.

        Each step linearises the example's change at the current motion, and solves for all
        coefficients at once. One step gives the classic tangent distance.

        Args:
            noise: the larger, the more a coefficient costs beside a difference in pixels.

        Returns:
            The image, and the root of its mean squared difference plus that cost.
        """
        nearest, coefficients, distance = self._fit(image, noise, steps)
        if nearest.shape[:2] != self._original.shape[:2]:  # make the same change at full size
            motions, lights = np.split(coefficients, [len(self.flows)])
            flow = _resized(np.tensordot(motions, self.flows, 1), self._original.shape)
            moved = warp(images.to_unit(images.rgb(images.flatten(self._original))), flow)
            light = ColourFlow.from_vectors(np.tensordot(lights, self._lights, 1))
            nearest = light.apply(moved)[..., : nearest.shape[2]]
        return (nearest if nearest.shape[2] == 3 else nearest[..., 0]).clip(0, 1), distance

    def _fit(
        self, image: ArrayLike, noise: float, steps: int
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """At the working size: the nearest image, its coefficients and its distance."""
        images.check_aligned(self._original, array := images.as_image(image))
        small = images.shrink(array, _LONGEST)
        goal, known = _planes(small), images.visible(small, small)
        count, shape = len(self.flows), np.broadcast_shapes(self.example.shape, goal.shape)
        moved, goal = np.broadcast_to(self.example, shape), np.broadcast_to(goal, shape)
        example, coefficients = moved.copy(), np.zeros(count + len(self._lights))
        use = slice(None) if known is None else np.repeat(known.ravel(), shape[2])
        if not (size := goal.ravel()[use].size):
            raise ValueError("no pixel is known: the image is transparent")
        price = noise**2 * size / 64
        for step in range(steps if count else 1):
            if step:
                flow = np.tensordot(coefficients[:count], self.flows, 1)
                moved = warp(example, flow).reshape(shape)
            design = self._tangents(moved, coefficients[count:])
            base = moved.ravel() - design[:, :count] @ coefficients[:count]
            normal = design[use].T @ design[use] + price * np.eye(len(coefficients))
            coefficients = np.linalg.solve(normal, design[use].T @ (goal.ravel() - base)[use])
        nearest = (base + design @ coefficients).reshape(shape)
        cost = ((goal - nearest).ravel()[use] ** 2).sum() + price * coefficients @ coefficients
        return nearest, coefficients, float(np.sqrt(cost / size))

    def _tangents(self, moved: np.ndarray, light: np.ndarray) -> np.ndarray:
        """How each motion, then each eigenflow, changes the moved and relit example's values."""
        height, width, channels = moved.shape
        colours = np.broadcast_to(moved, (height, width, 3)).reshape(-1, 3)
        lights = mode_effects(self._lights, colours)[:, :channels].reshape(*moved.shape, len(light))
        moves = flow_effects(moved + lights @ light, self.flows)
        return np.concatenate([moves, lights], axis=3).reshape(moved.size, -1)

    def distance(self, image: ArrayLike, *, noise: float = 0.03, steps: int = 3) -> float:
        """How far an image is from the manifold; see `nearest`."""
        return self._fit(image, noise, steps)[2]


def _planes(image: np.ndarray) -> np.ndarray:
    """`(h, w, 1)` or `(h, w, 3)` floats, at the working size."""
    return images.to_unit(np.atleast_3d(images.flatten(images.shrink(image, _LONGEST))))


def _resized(flow: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    zoom = np.divide(shape[1::-1], flow.shape[1::-1], dtype=np.float32)
    return cv2.resize(flow.astype(np.float32) * zoom, shape[1::-1])
