"""Chains of FFmpeg's filters."""

from collections.abc import Iterator
from typing import Generic, TypeVar

import av
import av.filter
import numpy as np

Frame = TypeVar("Frame", av.VideoFrame, av.AudioFrame)

# FFmpeg's default conversion is a level too dark, and differs between CPUs.
ACCURATE = "flags=bicubic+accurate_rnd+full_chroma_int"
# Between YCbCr and 16-bit RGB, FFmpeg takes white to be 255 * 256, and not 255 * 257.
DEEP_WHITE = 256 / 257


class Chain(Generic[Frame]):
    """Filters that are run one after another.

    Args:
        like: a frame of the size and format that will be fed in.
        *steps: filters as FFmpeg writes them, such as `"bwdif=mode=send_field"`.
        table: a second picture, for a first filter that takes two.
    """

    def __init__(self, like: Frame, *steps: str, table: av.VideoFrame | None = None) -> None:
        self._graph = av.filter.Graph()
        self._graph.threads = 1  # a graph lingers until garbage is collected, perhaps after a fork
        self._source = self._add_source(like)
        nodes = [self._graph.add(*step.split("=", 1)) for step in steps]
        sink = self._graph.add("buffersink" if isinstance(like, av.VideoFrame) else "abuffersink")
        self._graph.link_nodes(self._source, *nodes, sink)
        if table is not None:
            second_source = self._add_source(table)
            second_source.link_to(nodes[0], 0, 1)
            self._graph.configure()
            second_source.push(table)
            second_source.push(None)
        self._graph.configure()

    def _add_source(self, like: av.VideoFrame | av.AudioFrame) -> av.filter.context.FilterContext:
        if isinstance(like, av.AudioFrame):
            return self._graph.add(
                "abuffer",
                f"sample_rate={like.sample_rate}:sample_fmt={like.format.name}"
                f":channel_layout={like.layout.name}:time_base={like.time_base}",
            )
        return self._graph.add(
            "buffer",
            f"video_size={like.width}x{like.height}:pix_fmt={like.format.name}:time_base=1"
            f":colorspace={like.colorspace}:range={like.color_range}",
        )

    def feed(self, frame: Frame | None) -> Iterator[Frame]:
        """Put one frame in.

        Args:
            frame: the next frame, or None after the last.

        Yields:
            The frames that are now ready.
        """
        self._source.push(frame)
        while True:
            try:
                yield self._graph.pull()  # type: ignore[misc]
            except (av.BlockingIOError, av.EOFError):
                return

    def __call__(self, frame: Frame) -> Frame:
        """Run filters that give one frame for each that they take.

        Args:
            frame: the next frame.

        Returns:
            The filtered frame.
        """
        (result,) = self.feed(frame)
        return result


def as_frame(picture: np.ndarray, number: int = 0) -> av.VideoFrame:
    """Hand an array to FFmpeg.

    Args:
        picture: `(H, W, 3)` RGB, uint8 or uint16.
        number: its place in a sequence.

    Returns:
        A frame with the same pixels.
    """
    layout = "rgb24" if picture.dtype == np.uint8 else "rgb48le"
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format=layout)
    frame.pts = number
    return frame


def repainted(frame: av.VideoFrame, picture: np.ndarray) -> av.VideoFrame:
    """Make a test picture that filters treat as they would a real frame.

    Args:
        frame: whose flags and side data are copied.
        picture: `(H, W, 3)` uint16.

    Returns:
        A new frame with those pixels.
    """
    height, width = picture.shape[:2]
    copy = frame.reformat(width, height, "rgb48le", threads=1)
    copy.to_ndarray()[:] = picture
    return copy
