"""Drawing random views from the learned modes of motion and of light."""

from dataclasses import dataclass, field
from typing import cast, overload

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ffcore import images
from ffcore.augment.streams import Stream
from ffcore.augment.view import View
from ffcore.colour.eigenflows import checked_basis
from ffcore.colour.flow import ColourFlow
from ffcore.flows.basis import FlowBasis
from ffcore.flows.field import FeatureFlow
from ffcore.manifold import N_COLOUR_MODES
from ffcore.motion.grids import covering_axes
from ffcore.motion.modes import MotionModes, default_modes, motion_scale

MAX_STRENGTH = 10.0  # of `move` and `relight`; far past it, a view folds over itself


@dataclass(eq=False)
class Sampler:
    """Call it on any image to get a new view under new light, of the same type and size.

    It is a picklable callable for a training pipeline. Each worker of a data loader draws its own
    views, and others in each epoch, with or without a seed.

    Attributes:
        move: the strength of the motion, 0 to 10. 1 is a few frames of a hand-held camera's.
        relight: the strength of the change of light, 0 to 10, in the eigenflows' deviations.
        seed: makes every view repeatable, in the workers too. By default each run differs.
        motion: what `motion.learn_modes` returns, or its basis; by default, the shipped modes.
        colour: what `colour.learn_eigenflows` returns; by default, the shipped eigenflows.
    """

    move: float = 1.0
    relight: float = 0.4
    seed: int | None = None
    motion: MotionModes | FlowBasis = field(default_factory=default_modes, repr=False)
    colour: FlowBasis | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (0 <= self.move <= MAX_STRENGTH and 0 <= self.relight <= MAX_STRENGTH):
            raise ValueError(
                f"move and relight must be 0 to {MAX_STRENGTH:g}, "
                f"not {self.move} and {self.relight}"
            )
        shape = self._motion_basis.mean.shape
        if len(shape) != 3 or shape[2] != 2:
            raise ValueError(f"motion must hold (h, w, 2) optical flows, not {shape}")
        self._stream = Stream(self.seed)

    @overload
    def __call__(
        self, image: Image.Image, rng: np.random.Generator | None = None
    ) -> Image.Image: ...
    @overload
    def __call__(self, image: ArrayLike, rng: np.random.Generator | None = None) -> np.ndarray: ...
    def __call__(
        self, image: ArrayLike | Image.Image, rng: np.random.Generator | None = None
    ) -> np.ndarray | Image.Image:
        """Draw a view and apply it to an image.

        Args:
            image: an array, or a Pillow image.
            rng: draw from this generator, and not from the sampler's own.

        Returns:
            An array for an array, and a Pillow image for a Pillow image.
        """
        array = images.as_array(cast(ArrayLike, image))
        seen = self.draw(array.shape, rng).image(array)
        return Image.fromarray(seen) if isinstance(image, Image.Image) else seen

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator | None = None) -> View:
        """Draw a view, to apply to an image and to its masks, boxes and keypoints.

        Args:
            shape: the image's shape, which starts `(H, W)`.
            rng: draw from this generator, and not from the sampler's own.

        Returns:
            The view.
        """
        rng = rng or self._stream.generator
        size = shape[0], shape[1]
        motion = self._draw_motion(size, rng) if self.move else None
        light = self._draw_light(rng) if self.relight else None
        return View(size, motion, light)

    @property
    def _motion_basis(self) -> FlowBasis:
        return self.motion.basis if isinstance(self.motion, MotionModes) else self.motion

    def _draw_motion(self, size: tuple[int, int], rng: np.random.Generator) -> FeatureFlow:
        basis = self._motion_basis
        coefficients = rng.normal(0, self.move, len(basis)) * np.sqrt(basis.variances)
        dx_dy = basis.synthesise(coefficients) * motion_scale(size)
        axes = covering_axes(basis.mean.shape, size)
        return FeatureFlow(axes, dx_dy[..., ::-1])

    def _draw_light(self, rng: np.random.Generator) -> ColourFlow:
        basis = checked_basis(self.colour, None)
        deviations = np.sqrt(basis.variances[:N_COLOUR_MODES])
        coefficients = rng.normal(0, self.relight * deviations)
        return ColourFlow.from_vectors(basis.synthesise(coefficients))
