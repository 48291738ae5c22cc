"""Real scenes under changing light: aligned frames, Hwang's pairs, and shadows."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_erosion

from ffcore import images
from ffcore.datasets.fetching import real_data
from ffcore.io.image_files import read_image

HWANG_TUNING = "building", "flower1", "gangnam1", "tonal1", "tonal2"  # to choose settings on
_BLENDED_RIM = 2  # pixels beside an unknown part, into which its black may have bled


class Scene(NamedTuple):
    """One still view under several lights or camera settings.

    Attributes:
        name: its folder's.
        frames: aligned `(H, W, 3)` uint8 pictures, in order of file name.
    """

    name: str
    frames: list[np.ndarray]


class Pair(NamedTuple):
    """Two aligned pictures of one scene.

    Attributes:
        scene: its name. Pairs of one scene are not independent.
        source: `(H, W, 3)` uint8.
        target: the same view after a change.
        known: bool `(H, W)`, True where the target is known; or None, if all of it is.
    """

    scene: str
    source: np.ndarray
    target: np.ndarray
    known: np.ndarray | None = None


def load_scenes(name: str) -> list[Scene]:
    """Read a folder of scenes.

    Args:
        name: its path in the data folder, such as "lighting_test/exposures".

    Returns:
        The scenes, in order of name.
    """
    scenes = []
    for folder in sorted(real_data(name).glob("*/")):
        frames = [images.rgb(read_image(path)) for path in sorted(folder.glob("[!.]*"))]
        scenes.append(Scene(folder.name, frames))
    return scenes


def load_hwang() -> list[Pair]:
    """Read the 15 pairs of Hwang et al. (CVPR 2014), which differ in camera, light or retouching.

    Returns:
        Each input, with the reference as it was aligned to it, in order of name.
    """
    pairs = []
    for folder in sorted(real_data("pairs/hwang").glob("*/")):
        source = images.rgb(read_image(folder / "input.png"))
        target = images.rgb(read_image(folder / "reference_aligned.png"))
        is_filled = target.any(axis=2)  # it is black where the reference saw nothing
        known = binary_erosion(is_filled, iterations=_BLENDED_RIM, border_value=1)
        pairs.append(Pair(folder.name, source, target, known))
    return pairs


def load_shadows(longest: int) -> list[Pair]:
    """Read 25 pairs by Guo, Dai and Hoiem (CVPR 2011), as rectified by Han Gong.

    Args:
        longest: pixels; they are shrunk until their longer side is at most this.

    Returns:
        Each shadowed photo as the source, and the same view without the shadow as the target.
    """
    folder = real_data("shadows")
    pairs = []
    for path in sorted(folder.glob("shadow/*.jpg")):
        shadowed = images.shrink(read_image(path), longest)
        lit = images.shrink(read_image(folder / "free" / path.name), longest)
        pairs.append(Pair(path.stem, shadowed, lit))
    return pairs
