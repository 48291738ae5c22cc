"""`Sampler` as a transform of torchvision's v2 interface."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

from ffcore.augment.sampler import Sampler
from ffcore.augment.view import View


class RandomFlow(v2.Transform):
    """Move and relight images, and move masks, boxes and keypoints with them.

    Args:
        sampler: the strengths and the modes. The seed is torch's, as in `torch.manual_seed(0)`.
    """

    def __init__(self, sampler: Sampler | None = None) -> None:
        super().__init__()
        self.sampler = sampler or Sampler()

    def make_params(self, flat_inputs: list[Any]) -> dict[str, View]:
        """Draw one view for all inputs.

        Args:
            flat_inputs: the images and their labels, all for one size.

        Returns:
            The view, which torchvision passes to `transform`.
        """
        seed = int(torch.randint(2**62, ()))
        rng = np.random.default_rng(seed)
        return {"view": self.sampler.draw(v2.query_size(flat_inputs), rng)}

    def transform(self, inpt: Any, params: dict[str, View]) -> Any:
        """Apply the view to one input.

        Args:
            inpt: a Pillow image, a `(..., C, H, W)` tensor, a mask, boxes or keypoints.
            params: what `make_params` gave.

        Returns:
            The moved input, of the same class, type and device.
        """
        view = params["view"]
        if isinstance(inpt, Image.Image):  # torchvision goes by the stored pixels, not by EXIF
            pixels = np.asarray(_without_palette(inpt))
            return Image.fromarray(view.image(pixels))
        values = inpt.detach().cpu()
        if isinstance(inpt, tv_tensors.BoundingBoxes):
            moved = _move_boxes(view, values.as_subclass(torch.Tensor), inpt.format)
        elif isinstance(inpt, tv_tensors.KeyPoints):
            moved = view.points(values.numpy())
        elif isinstance(inpt, tv_tensors.Mask):
            planes = values.numpy().reshape(-1, *view.size)
            moved = view.mask(planes.transpose(1, 2, 0)).transpose(2, 0, 1)
        else:
            frames = values.numpy().reshape(-1, *inpt.shape[-3:])
            moved = np.array([_move_frame(view, frame) for frame in frames])
        if not inpt.is_floating_point() and moved.dtype.kind == "f":
            moved = np.rint(moved)
        result = torch.from_numpy(moved).reshape(inpt.shape).to(inpt.device, inpt.dtype)
        is_labelled = isinstance(inpt, tv_tensors.TVTensor)
        return tv_tensors.wrap(result, like=inpt) if is_labelled else result


def _without_palette(picture: Image.Image) -> Image.Image:
    return picture if picture.mode in ("L", "RGB", "RGBA", "I;16", "F") else picture.convert("RGB")


def _move_frame(view: View, frame: np.ndarray) -> np.ndarray:
    """Move and relight a `(C, H, W)` image."""
    if len(frame) == 1:
        return view.image(frame[0])[None]
    return view.image(frame.transpose(1, 2, 0)).transpose(2, 0, 1)


def _move_boxes(view: View, boxes: torch.Tensor, form: tv_tensors.BoundingBoxFormat) -> np.ndarray:
    corners = tv_tensors.BoundingBoxFormat.XYXY
    convert = v2.functional.convert_bounding_box_format
    moved = view.boxes(convert(boxes.double(), form, corners).numpy())
    return convert(torch.from_numpy(moved), corners, form).numpy()
