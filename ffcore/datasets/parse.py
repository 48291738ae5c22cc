"""PARSE (Ramanan, NIPS 2006): photos of people, with their joints."""

import numpy as np

from ffcore.datasets.fetching import real_data
from ffcore.io.image_files import read_image
from ffcore.io.paths import PathLike, existing


def load_parse(folder: PathLike | None = None) -> tuple[list[np.ndarray], np.ndarray]:
    """Read PARSE. By its protocol, the first 100 photos train.

    Args:
        folder: holds the photos and `labels.mat`; by default, it is found or fetched.

    Returns:
        The 305 photos, and their `(305, 14, 2)` joints in pixels.
    """
    from scipy.io import loadmat

    root = real_data("PARSE") if folder is None else existing(folder)
    labels = loadmat(root / "labels.mat")["ptsAll"]
    joints = labels.transpose(2, 0, 1) - 1  # MATLAB counts from 1
    photos = [read_image(root / f"im{number:04}.jpg") for number in range(1, len(joints) + 1)]
    return photos, joints
