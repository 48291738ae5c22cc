"""Freely licensed photos from the scikit-image wheel; `data/README.md` credits them."""

import numpy as np
from skimage import data

from ffcore import images

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket")
TEXTURES = ("brick", "grass", "gravel")


def photo(name: str, *, longest: int = 1000) -> np.ndarray:
    """One of `PHOTOS` or `TEXTURES` as RGB uint8, with its longer side at most `longest`."""
    if name not in PHOTOS + TEXTURES:
        raise ValueError(f"name must be one of {PHOTOS + TEXTURES}, not {name!r}")
    return np.array(images.rgb(images.shrink(getattr(data, name)(), longest)))
