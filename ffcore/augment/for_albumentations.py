"""`Sampler` as a transform of albumentations."""

from typing import Any

import albumentations
import numpy as np

from ffcore.augment.sampler import Sampler
from ffcore.augment.streams import Stream
from ffcore.augment.view import View


class RandomFlow(albumentations.DualTransform):
    """Move and relight the image, and move its masks, boxes and keypoints with it.

    Args:
        sampler: the spreads and the modes. The seed is the pipeline's, as in `Compose(seed=0)`.
        p: the probability of applying it.
    """

    def __init__(self, sampler: Sampler | None = None, p: float = 1.0) -> None:
        super().__init__(p=p)
        self.sampler = sampler or Sampler()
        self._copies = Stream(0)  # forked workers would otherwise share the pipeline's numbers

    def get_params_dependent_on_data(self, params: dict[str, Any], data: Any) -> dict[str, View]:
        """Draw one view for all targets."""
        seeds = [self.random_generator.integers(2**63), len(self._copies.branch)]
        rng = np.random.default_rng([*seeds, *self._copies.branch])
        return {"view": self.sampler.draw(params["shape"], rng)}

    def apply(self, image: np.ndarray, view: View, **_: Any) -> np.ndarray:
        """Move and relight an image, which may be `(H, W, 1)`."""
        grey = image.shape[2:] == (1,)
        return view.image(image[..., 0] if grey else image).reshape(image.shape)

    def apply_to_mask(self, mask: np.ndarray, view: View, **_: Any) -> np.ndarray:
        """Move a mask."""
        return view.mask(mask)

    def apply_to_bboxes(self, boxes: np.ndarray, view: View, **_: Any) -> np.ndarray:
        """Move rows that start with a box, in shares of the image's width and height."""
        scale = np.tile(view.size[::-1], 2)
        moved = boxes.copy()
        moved[:, :4] = view.boxes(boxes[:, :4] * scale) / scale
        return moved

    def apply_to_keypoints(self, keypoints: np.ndarray, view: View, **_: Any) -> np.ndarray:
        """Move rows of (x, y, z, angle, scale, ...). Angles run anticlockwise, in radians."""
        angles = keypoints[:, 3]
        ahead = keypoints[:, :2] + np.stack([np.cos(angles), -np.sin(angles)], axis=1)
        moved = keypoints.copy()
        moved[:, :2] = view.points(keypoints[:, :2])
        dx, dy = (view.points(ahead) - moved[:, :2]).T
        moved[:, 3] = np.arctan2(-dy, dx) % (2 * np.pi)
        moved[:, 4] *= np.hypot(dx, dy)
        return moved
