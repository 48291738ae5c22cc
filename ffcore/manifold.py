"""A manifold of images from one example: the memo's thesis (sections 1, 3.1.1 and 4.3)."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.basis import FlowBasis
from ffcore.colour.eigenflows import checked_basis, mode_effects, packed
from ffcore.colour.flow import ColourFlow
from ffcore.motion.modes import WORKING_SIZE, default_modes, dense_modes
from ffcore.motion.optical import warp

_FRAMES = 3.0  # a `move` of 1 is this many frames of the camera's usual motion
_COLOUR_MODES = 9


@dataclass(eq=False)
class Sampler:
    """Call it on any image to get a new view under new light, of the same type and size.

    It is a plain picklable callable for a training pipeline. Give each worker its own seed, or
    pass a generator to the call.

    Args:
        move, relight: the spread of the motion and of the change of light. 0 turns one off.
        motion, colour: the modes; by default, the shipped ones.
    """

    move: float = 1.0
    relight: float = 0.4
    seed: int | None = 0
    motion: FlowBasis = field(default_factory=default_modes, repr=False)
    colour: FlowBasis | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.seed)

    def __call__(self, image: ArrayLike, rng: np.random.Generator | None = None) -> np.ndarray:
        array, rng = images.as_image(image), rng or self._rng
        if self.move:
            # Mixing the modes first makes one dense flow, not one for each.
            steps = rng.normal(0, self.move, len(self.motion)) * np.sqrt(self.motion.variances)
            mixed = FlowBasis(self.motion.synthesise(steps)[None], np.ones(1), self.motion.mean, 1)
            moved = warp(images.to_unit(array), motion_tangents(mixed, array.shape)[0])
            array = images.from_unit(moved, array.dtype)
        if self.relight:
            basis = checked_basis(self.colour, None)
            spread = self.relight * np.sqrt(basis.variances[:_COLOUR_MODES])
            lit = ColourFlow.from_vectors(basis.synthesise(rng.normal(0, spread))).apply(array)
            array = lit[..., 1].copy() if lit.ndim > array.ndim else lit
        return array


def motion_tangents(basis: FlowBasis, shape: tuple[int, ...]) -> np.ndarray:
    """Learned modes as `(K, H, W, 2)` flows in an image's pixels, each of a typical size."""
    return dense_modes(basis, shape) * np.float32(_FRAMES * max(shape[:2]) / WORKING_SIZE)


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
        n_colour_modes: int = _COLOUR_MODES,
    ) -> None:
        self.example = _planes(images.as_image(example, "example"))
        shape = self.example.shape
        self.flows = motion_tangents(default_modes(), shape) if flows is None else flows
        if self.flows.shape[1:] != (*shape[:2], 2):
            raise ValueError(
                f"flows must be (K, {shape[0]}, {shape[1]}, 2), not {self.flows.shape}"
            )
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
        goal = _planes(images.as_image(image))
        images.check_aligned(self.example, goal)
        n_moves, shape = len(self.flows), np.broadcast_shapes(self.example.shape, goal.shape)
        coefficients = np.zeros(n_moves + len(self._lights))
        for step in range(steps if n_moves else 1):
            flow = np.tensordot(coefficients[:n_moves], self.flows, 1)
            moved = warp(self.example, flow).reshape(self.example.shape) if step else self.example
            colours = np.broadcast_to(moved, (*shape[:2], 3)).reshape(-1, 3)
            lights = mode_effects(self._lights, colours).reshape(*shape[:2], 3, len(self._lights))[
                :, :, : shape[2]
            ]
            lit = moved + lights @ coefficients[n_moves:]
            dx, dy = (
                cv2.Sobel(lit, -1, *way, ksize=1, scale=0.5).reshape(*shape, 1)
                for way in ((1, 0), (0, 1))
            )
            moves = dx * self.flows[..., None, 0].transpose(1, 2, 3, 0) + dy * self.flows[
                ..., None, 1
            ].transpose(1, 2, 3, 0)
            design = np.concatenate([moves, lights], axis=3).reshape(np.prod(shape), -1)
            base = (moved - moves @ coefficients[:n_moves]).ravel()
            wanted = np.broadcast_to(goal, shape).ravel() - base
            price = noise**2 * len(wanted) / 64
            coefficients = np.linalg.solve(
                design.T @ design + price * np.eye(design.shape[1]), design.T @ wanted
            )
        change = design @ coefficients
        cost = ((wanted - change) ** 2).sum() + price * coefficients @ coefficients
        return (base + change).reshape(shape[: 2 + (shape[2] > 1)]).clip(0, 1), float(
            np.sqrt(cost / len(wanted))
        )

    def distance(self, image: ArrayLike, *, noise: float = 0.03, steps: int = 3) -> float:
        """How far an image is from the manifold; see `nearest`."""
        return self.nearest(image, noise=noise, steps=steps)[1]


def _planes(image: np.ndarray) -> np.ndarray:
    """`(H, W, 1)` or `(H, W, 3)` floats."""
    return images.to_unit(np.atleast_3d(image)[..., :3])
