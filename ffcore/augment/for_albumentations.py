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
        sampler: the strengths and the modes. The seed is the pipeline's, as in `Compose(seed=0)`.
        p: the probability of applying it.
    """

    def __init__(self, sampler: Sampler | None = None, p: float = 1.0) -> None:
        super().__init__(p=p)
        self.sampler = sampler or Sampler()
        self._copies = Stream(0)  # forked workers would otherwise share the pipeline's numbers

    def get_params_dependent_on_data(self, params: dict[str, Any], data: Any) -> dict[str, View]:
        """Draw one view for all targets.

        Args:
            params: the pipeline's, whose "shape" is the image's.
            data: the targets, which are not used.

        Returns:
            The view, which the pipeline passes to each method below.
        """
        seed = self.random_generator.integers(2**63)
        branch = self._copies.branch
        rng = np.random.default_rng([seed, len(branch), *branch])
        return {"view": self.sampler.draw(params["shape"], rng)}

    def apply(self, image: np.ndarray, view: View, **_: Any) -> np.ndarray:
        """Move and relight an image.

        Args:
            image: `(H, W)`, or `(H, W, C)` with 1, 3 or 4 channels.
            view: the one drawn for this call.
            **_: the pipeline's other parameters, which are not used.

        Returns:
            An image of the same shape and type.
        """
        if image.shape[2:] == (1,):
            return view.image(image[..., 0])[..., None]
        return view.image(image)

    def apply_to_mask(self, mask: np.ndarray, view: View, **_: Any) -> np.ndarray:
        """Move a mask.

        Args:
            mask: `(H, W)` or `(H, W, C)`.
            view: the one drawn for this call.
            **_: the pipeline's other parameters, which are not used.

        Returns:
            A mask of the same shape and type.
        """
        return view.mask(mask)

    def apply_to_bboxes(self, boxes: np.ndarray, view: View, **_: Any) -> np.ndarray:
        """Move boxes.

        Args:
            boxes: rows that start `(x0, y0, x1, y1)`, in shares of the image's width and height.
            view: the one drawn for this call.
            **_: the pipeline's other parameters, which are not used.

        Returns:
            The same rows, with the box around each moved box.
        """
        height, width = view.size
        scale = np.array([width, height, width, height])
        moved = boxes.copy()
        moved[:, :4] = view.boxes(boxes[:, :4] * scale) / scale
        return moved

    def apply_to_keypoints(self, keypoints: np.ndarray, view: View, **_: Any) -> np.ndarray:
        """Move, turn and scale keypoints.

        Args:
            keypoints: rows of `(x, y, z, angle, scale, ...)`, in pixels and anticlockwise radians.
            view: the one drawn for this call.
            **_: the pipeline's other parameters, which are not used.

        Returns:
            The same rows, as they are seen in the view.
        """
        angles = keypoints[:, 3]
        ahead = keypoints[:, :2] + np.stack([np.cos(angles), -np.sin(angles)], axis=1)
        moved = keypoints.copy()
        moved[:, :2] = view.points(keypoints[:, :2])
        dx, dy = (view.points(ahead) - moved[:, :2]).T
        moved[:, 3] = np.arctan2(-dy, dx) % (2 * np.pi)
        moved[:, 4] *= np.hypot(dx, dy)
        return moved
