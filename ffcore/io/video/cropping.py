"""A crop that only the container states: MP4's clean aperture, or Matroska's PixelCrop."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

import av

from ffcore.io.video.filters import Chain

Margins = tuple[int, ...]  # left, right, top and bottom, in pixels


def stated_margins(container: av.container.InputContainer, track: av.VideoStream) -> Margins:
    """Read the crop from FFmpeg's summary of a file, the one place where PyAV 18 shows it.

    Args:
        container: the open file.
        track: its picture track.

    Returns:
        The margins to cut off; all 0 if none is stated.
    """
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)  # the summary is written to the log
    try:
        summary = container.dumps_format()  # type: ignore[attr-defined]
    finally:
        av.logging.set_level(level)
    from_track_on = re.split(rf"^  Stream #0:{track.index}\b", summary, flags=re.MULTILINE)[-1]
    of_track, _, _ = from_track_on.partition("\n  Stream #")
    stated = re.search(r"^ +Frame Cropping: (\d+)/(\d+)/(\d+)/(\d+)$", of_track, re.MULTILINE)
    return tuple(map(int, stated.groups())) if stated else (0, 0, 0, 0)


def cropped(frames: Iterable[av.VideoFrame], margins: Margins) -> Iterator[av.VideoFrame]:
    """Cut margins off frames. As in a player, margins that would leave nothing are ignored.

    Args:
        frames: as decoded.
        margins: from `stated_margins`.

    Yields:
        Each frame, with its times and tags.
    """
    left, right, top, bottom = margins
    for (width, height, _), run in groupby(frames, lambda f: (f.width, f.height, f.format.name)):
        width, height = width - left - right, height - top - bottom
        if not any(margins) or min(width, height) < 1:
            yield from run
            continue
        crop = None
        for frame in run:
            crop = crop or Chain(frame, f"crop={width}:{height}:{left}:{top}:exact=1")
            yield from crop.feed(frame)
