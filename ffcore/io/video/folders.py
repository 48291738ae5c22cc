"""Image files as the frames of a video."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import overload

import numpy as np

from ffcore.io.image_files import read_image


class FrameFolder(Sequence[np.ndarray]):
    """Image files as frames, each read when it is asked for and refused if unlike the first.

    Args:
        paths: the files, in order.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: slice) -> "FrameFolder": ...
    def __getitem__(self, index: int | slice) -> "np.ndarray | FrameFolder":
        if isinstance(index, slice):
            return FrameFolder(self.paths[index])
        frame = read_image(self.paths[index])
        if _kind(frame) != self._first_kind:
            raise ValueError(
                f"{self.paths[index]} is {_kind(frame)}, but {self.paths[0].name} is "
                f"{self._first_kind}; the frames in a folder must be of one size and kind"
            )
        return frame

    @cached_property
    def _first_kind(self) -> str:
        return _kind(read_image(self.paths[0]))


def _kind(frame: np.ndarray) -> str:
    """What all frames must share. Depth maps are told by being grey and more than 8 bits."""
    height, width = frame.shape[:2]
    is_depth = frame.ndim == 2 and frame.dtype != np.uint8
    return f"{width} x {height}" + (f" in {frame.dtype} grey" if is_depth else "")
