"""A manifold of images from one example: the memo's thesis (sections 1, 3.1.1 and 4.3)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits
from ffcore.colour import ColourFlow, mode_effects
from ffcore.colour.eigenflows import checked_basis, packed
from ffcore.compute import one_blas_thread
from ffcore.flows.basis import FlowBasis
from ffcore.motion import default_modes, motion_tangents, resize_flow, warp

# These were set by hand.
N_COLOUR_MODES = 9  # eigenflows that an example is relit by
COMPARISON_SIDE = 400  # pixels: a longer example is compared at this size
_NOISE = 0.03  # the default error in a pixel's value, of 0..1
_STEPS = 3  # the default number of times that the manifold is linearised
_INDEPENDENT_VALUES = 64  # an image's errors count as this many, whatever its size
_VALUES_AT_ONCE = 2**15  # small images are fitted together, up to this many of their values


def flow_effects(planes: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """How small motions change images: the image's gradient along each flow.

    Args:
        planes: `(..., H, W)`, grey images or the channels of colour ones.
        flows: `(K, H, W, 2)` as `(dx, dy)`, in pixels.

    Returns:
        `(..., K, H, W)`, the change of each plane under each flow.
    """
    slope_y, slope_x = np.gradient(planes[..., None, :, :], axis=(-2, -1))
    dx, dy = np.ascontiguousarray(np.moveaxis(flows, -1, 0))
    return slope_x * dx + slope_y * dy


def tangent_distance(
    tangents: np.ndarray, along: np.ndarray, squared_gaps: np.ndarray, price: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least of `|gap - gamma @ tangents|^2 + price * |gamma|^2` over the coefficients gamma.

    A gap is an image minus the example. Only its length and its products with the tangents matter,
    and for many images those are quicker to find than the gaps themselves.

    Args:
        tangents: `(..., K, D)`, how each of K modes changes an example's D values.
        along: `(..., K, M)`, the product of each tangent with each of M gaps.
        squared_gaps: `(..., M)`, their squared lengths.
        price: lambda, one number or `(..., 1, 1)`. More keeps the fit nearer to the example.

    Returns:
        The `(..., M)` squared distances, and the `(..., K, M)` coefficients that give them.

    >>> tangent, gap = np.array([[1.0, 0.0]]), np.array([[3.0], [4.0]])
    >>> tangent_distance(tangent, tangent @ gap, np.array([25.0]), price=0)[0].tolist()
    [16.0]
    """
    normal = tangents @ tangents.mT + price * np.eye(tangents.shape[-2])
    coefficients = np.linalg.solve(normal, along)
    explained = (along * coefficients).sum(axis=-2)
    return np.maximum(squared_gaps - explained, 0), coefficients


class Manifold:
    """The images that learned changes make from one example.

    Args:
        example: a grey, RGB or RGBA image.
        flows: `(K, H, W, 2)` motions of a typical size, in pixels; by default, the shipped modes'.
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
        self.example = _compared_form(self._original)
        height, width = self._original.shape[:2]
        if flows is None:
            flows = motion_tangents(default_modes(), self.example.shape)
        elif flows.shape[1:] != (height, width, 2):
            raise ValueError(f"flows must be (K, {height}, {width}, 2), not {flows.shape}")
        elif self.example.shape[:2] != (height, width):
            small = [resize_flow(flow, self.example.shape) for flow in flows]
            flows = np.reshape(small, (-1, *self.example.shape[:2], 2))
        self.flows = flows

        basis = checked_basis(colour, n_colour_modes or None)
        deviations = np.sqrt(basis.variances[:n_colour_modes]).reshape(-1, 1, 1, 1, 1)
        self._eigenflows = packed(basis.components[:n_colour_modes] * deviations)

    def nearest(
        self, image: ArrayLike, *, noise: float = _NOISE, steps: int = _STEPS
    ) -> tuple[np.ndarray, float]:
        """The point of the manifold nearest to an image, and the distance to it.

        Each step linearises the example's change at the current motion, and solves for all
        coefficients at once.

        Args:
            image: of the example's size.
            noise: the error expected in a value of 0..1. The larger, the more a coefficient costs
                beside a difference in pixels.
            steps: more follow the manifold's curve further. One gives the classic tangent distance.

        Returns:
            The nearest image, as floats; and the root of its mean squared difference plus the
            coefficients' cost.
        """
        (nearest,), (coefficients,), (distance,) = self._fit([image], noise, steps)
        if nearest.shape[:2] != self._original.shape[:2]:
            nearest = self._at_full_size(coefficients)[..., : nearest.shape[2]]
        if nearest.shape[2] == 1:
            nearest = nearest[..., 0]
        return nearest.clip(0, 1), float(distance)

    def distance(self, image: ArrayLike, *, noise: float = _NOISE, steps: int = _STEPS) -> float:
        """How far an image is from the manifold.

        Args:
            image: of the example's size.
            noise: as for `nearest`.
            steps: as for `nearest`.

        Returns:
            The distance that `nearest` gives, in values of 0..1.
        """
        return float(self.distances([image], noise=noise, steps=steps)[0])

    def distances(
        self, views: Sequence[ArrayLike], *, noise: float = _NOISE, steps: int = _STEPS
    ) -> np.ndarray:
        """`distance` for many images, which is several times quicker if they are small.

        Args:
            views: M images of the example's size, either all grey or all in colour.
            noise: as for `nearest`.
            steps: as for `nearest`.

        Returns:
            The `(M,)` distances.
        """
        distances = np.empty(len(views))
        for run in limits.runs(len(views), _VALUES_AT_ONCE // self.example.size):
            _, _, distances[run] = self._fit(views[run], noise, steps)
        return distances

    @one_blas_thread()
    def _fit(
        self, views: Sequence[ArrayLike], noise: float, steps: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For M views: the `(M, h, w, C)` nearest images, `(M, K)` coefficients and distances."""
        limits.check_count(steps, "steps", 1)
        goals, known = self._goals(views)
        example = np.broadcast_to(self.example, goals.shape[1:])
        n_motions = len(self.flows)

        # From here each image is a row of D values, and a value that is not known counts as zero.
        goal_rows = goals.reshape(len(goals), 1, -1)
        weights = np.broadcast_to(known[..., None], goals.shape).reshape(goal_rows.shape)
        n_known = weights.sum(axis=2, keepdims=True)
        price = noise**2 * n_known / _INDEPENDENT_VALUES

        # All the fits start at the example, and so share their first tangents.
        moved = example[None]
        coefficients = np.zeros((1, 1, n_motions + len(self._eigenflows)))
        for step in range(steps if n_motions else 1):
            motions, lights = np.split(coefficients, [n_motions], axis=2)
            if step:
                flows = np.tensordot(motions[:, 0], self.flows, 1)
                moved = np.array([warp(example, flow) for flow in flows])
            tangents = self._tangents(moved, lights)
            origins = moved.reshape(len(moved), 1, -1) - motions @ tangents[:, :n_motions]
            gaps = (goal_rows - origins) * weights
            seen = tangents if known.all() else tangents * weights
            squared, solved = tangent_distance(seen, seen @ gaps.mT, np.vecdot(gaps, gaps), price)
            coefficients = solved.mT

        nearest = (origins + coefficients @ tangents).reshape(goals.shape)
        return nearest, coefficients[:, 0], np.sqrt(squared.ravel() / n_known.ravel())

    def _goals(self, views: Sequence[ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
        """The views as `(M, h, w, C)`, in colour if the example is; and their opaque pixels."""
        goals = []
        known = np.ones((len(views), *self.example.shape[:2]), bool)
        for index, view in enumerate(views):
            image = images.as_image(view)
            images.check_aligned(self._original, image)
            small = images.shrink(image, COMPARISON_SIDE)
            goals.append(_compared_form(small))
            opaque = images.visible(small, small)
            if opaque is not None:
                known[index] = opaque
        if not known.any(axis=(1, 2)).all():
            raise ValueError("no pixel is known: the image is transparent")
        if len({goal.shape for goal in goals}) > 1:
            raise ValueError("views must be either all grey or all in colour")
        shape = np.broadcast_shapes(self.example.shape, goals[0].shape)
        return np.broadcast_to(goals, (len(goals), *shape)), known

    def _tangents(self, moved: np.ndarray, lights: np.ndarray) -> np.ndarray:
        """How each motion, then each eigenflow, changes each moved and relit example.

        Args:
            moved: `(M, h, w, C)`.
            lights: `(M, 1, eigenflows)`, the coefficients that relight each.

        Returns:
            `(M, K, h * w * C)`.
        """
        count, height, width, channels = moved.shape
        n_motions, n_lights = len(self.flows), len(self._eigenflows)
        tangents = np.empty((count, n_motions + n_lights, height * width * channels))
        as_images = tangents.reshape(count, n_motions + n_lights, height, width, channels)

        colours = np.broadcast_to(moved, (count, height, width, 3)).reshape(-1, 3)
        by_light = mode_effects(self._eigenflows, colours)[:, :channels]
        as_images[:, n_motions:] = np.moveaxis(by_light.reshape(*moved.shape, n_lights), -1, 1)

        relit = moved + (lights @ tangents[:, n_motions:]).reshape(moved.shape)
        for channel in range(channels):
            as_images[:, :n_motions, ..., channel] = flow_effects(relit[..., channel], self.flows)
        return tangents

    def _at_full_size(self, coefficients: np.ndarray) -> np.ndarray:
        """The example at its own size, moved and relit by these coefficients, as RGB floats."""
        motions, lights = np.split(coefficients, [len(self.flows)])
        flow = resize_flow(np.tensordot(motions, self.flows, 1), self._original.shape)
        original = images.to_unit(images.rgb(images.flatten(self._original)))
        light = ColourFlow.from_vectors(np.tensordot(lights, self._eigenflows, 1))
        return light.apply(warp(original, flow))


def _compared_form(image: np.ndarray) -> np.ndarray:
    """`(h, w, 1)` or `(h, w, 3)` floats, no longer than `COMPARISON_SIDE`."""
    opaque = images.flatten(images.shrink(image, COMPARISON_SIDE))
    return images.to_unit(np.atleast_3d(opaque))
