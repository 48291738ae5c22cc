"""Middlebury's pairs of frames with true optical flow (Baker et al., IJCV 2011)."""

from typing import NamedTuple

import numpy as np

from ffcore.datasets.fetching import real_data
from ffcore.io.image_files import read_image

_HEADER_BYTES = 12  # of a .flo file: a tag, the width and the height
_UNKNOWN = 1e9  # a larger value in it means that the flow is not known


class FlowPair(NamedTuple):
    """Two frames, and the motion between them.

    Attributes:
        name: the scene's.
        first: `(H, W, 3)` uint8.
        second: the next frame.
        flow: `(H, W, 2)` as `(dx, dy)`, in pixels; NaN where it is unknown.
    """

    name: str
    first: np.ndarray
    second: np.ndarray
    flow: np.ndarray


def load_middlebury() -> list[FlowPair]:
    """Read five of the pairs.

    Returns:
        The pairs, in order of name.
    """
    pairs = []
    for folder in sorted(real_data("optical_flow").glob("*/")):
        first, second = read_image(folder / "frame10.png"), read_image(folder / "frame11.png")
        values = np.fromfile(folder / "flow10.flo", "<f4", offset=_HEADER_BYTES)
        flow = values.reshape(*first.shape[:2], 2)
        flow[(np.abs(flow) > _UNKNOWN).any(axis=2)] = np.nan
        pairs.append(FlowPair(folder.name, first, second, flow))
    return pairs
