"""Data augmentation: new views of an image, drawn from the learned modes (memo section 4.3).

`for_albumentations` and `for_torchvision` each need their library, so import them by name.
"""

from ffcore.augment.sampler import Sampler
from ffcore.augment.view import View

__all__ = ["Sampler", "View"]
