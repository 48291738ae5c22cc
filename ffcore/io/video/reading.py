"""The frames of a video file or a folder, as a player shows them."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from ffcore.io.paths import PathLike, existing
from ffcore.io.video.decoding import Decoder
from ffcore.io.video.display import Screen, deinterlace
from ffcore.io.video.folders import FrameFolder
from ffcore.io.video.frame_names import frame_paths


class Video:
    """A video file's frames, as `(H, W, 3)` uint8 sRGB. It can be iterated again and again.

    Args:
        path: the file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with Decoder(path) as decoder:
            decoder.check()

    def __iter__(self) -> Iterator[np.ndarray]:
        process, screen = os.getpid(), None
        with Decoder(self.path) as decoder:
            for count, (picture, frames) in enumerate(deinterlace(decoder.pictures()), 1):
                screen = screen or Screen(picture, str(self.path))
                yield screen.show(picture, frames[0]).shown
                if os.getpid() != process:  # forked, so the decoder's threads are gone
                    yield from islice(self, count, None)
                    return


def read_video(path: PathLike) -> Video | FrameFolder:
    """Read a video file, or a folder of images, one frame at a time.

    A file's frames are what a player shows on an ordinary screen: upright, in square pixels,
    deinterlaced and in sRGB. A folder's are what `read_image` gives, in numeric order.

    Args:
        path: the file or the folder.

    Returns:
        The frames, all of one size, which can be iterated again and again. A file gives
        `(H, W, 3)` uint8. A folder can also be indexed.

    Raises:
        ValueError: if it is not a video, or if a folder's order is in doubt. Damage, or an
            image of another size, raises this when it is reached.
    """
    source = existing(path)
    return FrameFolder(frame_paths(source)) if source.is_dir() else Video(source)
