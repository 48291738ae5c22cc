"""Decoded frames as a player shows them: progressive, upright, in square pixels and in sRGB."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from ffcore import images
from ffcore.io.video.filters import DEEP_WHITE, Chain, repainted
from ffcore.io.video.forks import keep_after_fork
from ffcore.io.video.gamut import BT601, BT709, BT2020, Gamut, colour_tags, needs_conversion
from ffcore.io.video.timing import Picture

# As `filters.ACCURATE`, for PyAV's own scaler.
_ACCURATE = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# Players take a frame that reaches either size for HD. These are mpv's thresholds.
_HD_WIDTH, _HD_HEIGHT = 1280, 577
_UNTAGGED_MATRICES = (2, 3)


@dataclass
class View:
    """One picture as it is shown, and what that leaves out. All are `(H, W, 3)`.

    Attributes:
        shown: uint8 sRGB.
        fine: the same as uint16, if the source holds more than `shown` does.
        native: uint16 in the clip's own colours, if those are not sRGB.
    """

    shown: np.ndarray
    fine: np.ndarray | None = None
    native: np.ndarray | None = None


def matrix(frame: av.VideoFrame) -> int:
    """Find the matrix from YCbCr to RGB that a player would use.

    Args:
        frame: as decoded.

    Returns:
        Its code: the frame's tag, or else the convention for its size.
    """
    if frame.colorspace not in _UNTAGGED_MATRICES:
        return frame.colorspace
    if colour_tags(frame)[0] == BT2020:
        return BT2020
    return BT709 if frame.width >= _HD_WIDTH or frame.height >= _HD_HEIGHT else BT601


def is_deep(frame: av.VideoFrame) -> bool:
    """Tell deep video from ordinary.

    Args:
        frame: as decoded.

    Returns:
        Whether it has more than 8 bits a channel.
    """
    return frame.format.components[0].bits > 8


def top_field_first(frame: av.VideoFrame) -> bool:
    """Find the order of an interlaced frame's fields, which only FFmpeg's filters can see.

    Args:
        frame: as decoded.

    Returns:
        Whether its even rows are shown before its odd ones.
    """
    stripes = np.zeros((16, 16, 3), np.uint16)
    stripes[::2] = images.white_level(np.uint16)
    probe = repainted(frame, stripes)
    first_field = next(Chain(probe, "separatefields").feed(probe))
    return bool(first_field.to_ndarray().any())


def deinterlace(pictures: Iterable[Picture]) -> Iterator[tuple[Picture, list[av.VideoFrame]]]:
    """Fill each field of interlaced pictures out to a whole frame.

    Args:
        pictures: a clip's, in order.

    Yields:
        Each picture, and the frames to show for it: its own, or two if it is interlaced.
    """

    def kind(picture: Picture) -> tuple[bool, int, int, str]:
        frame = picture.frame
        return frame.interlaced_frame, frame.width, frame.height, frame.format.name

    for (interlaced, *_), run in groupby(pictures, kind):
        if interlaced:
            yield from _fields(run)
        else:
            yield from ((picture, [picture.frame]) for picture in run)


def _fields(pictures: Iterator[Picture]) -> Iterator[tuple[Picture, list[av.VideoFrame]]]:
    first = next(pictures)
    bwdif = Chain(first.frame, "bwdif=mode=send_field")
    waiting: deque[Picture] = deque()  # the filter answers one frame late
    for number, picture in enumerate(chain([first], pictures)):
        waiting.append(picture)
        picture.frame.pts = number
        fields = list(bwdif.feed(picture.frame))
        if fields:
            yield waiting.popleft(), fields
    yield waiting.popleft(), list(bwdif.feed(None))


class Screen:
    """Shows all of a clip's frames at the size and orientation of its first.

    Args:
        first: the clip's first picture.
        name: the file, for messages.

    Attributes:
        gamut: the conversion of the first picture's colours, if they need one.
        is_turned: whether frames are turned or mirrored.
    """

    def __init__(self, first: Picture, name: str) -> None:
        self._name = name
        self._scaler = VideoReformatter()
        keep_after_fork(self)
        self._width, self._height = _square_size(first)
        images.check_size(self._height, self._width, f"a frame of {name}")
        self._transposed, self._down, self._across = _orientation(first.frame)
        self.is_turned = self._transposed or self._down < 0 or self._across < 0
        self._gamuts: dict[tuple[int, int], Gamut] = {}
        self.gamut = self._gamut_of(first.frame)

    def show(self, picture: Picture, frame: av.VideoFrame, *, fine: bool = False) -> View:
        """Convert one frame.

        Args:
            picture: where the frame came from.
            frame: the picture's own, or one of its fields.
            fine: whether to keep what 8-bit sRGB leaves out.

        Returns:
            The frame as it is shown.
        """
        width, height = _square_size(picture)
        fit = min(self._width / width, self._height / height)
        size = max(round(width * fit), 1), max(round(height * fit), 1)
        gamut = self._gamut_of(frame)
        if gamut is None:
            view = View(self._place(self._rgb(frame, size, "rgb24")))
            if fine and is_deep(frame):
                view.fine = self._place(self._deep_rgb(frame, size))
            return view
        native = self._deep_rgb(frame, size)
        srgb = self._place(gamut.to_srgb(native))
        view = View(images.from_unit(images.to_unit(srgb)), srgb)
        if fine and gamut is self.gamut:
            view.native = self._place(native)
        return view

    def _gamut_of(self, frame: av.VideoFrame) -> Gamut | None:
        tags = colour_tags(frame)
        if needs_conversion(frame) and tags not in self._gamuts:
            self._gamuts[tags] = Gamut(frame)
        return self._gamuts.get(tags)

    def _rgb(self, frame: av.VideoFrame, size: tuple[int, int], layout: str) -> np.ndarray:
        resized = size != (frame.width, frame.height)
        # FFmpeg's bilinear scaler gives wrong colours in 16-bit RGB.
        method = Interpolation.BICUBIC if resized or layout != "rgb24" else Interpolation.BILINEAR
        frame.colorspace = matrix(frame)
        try:
            rgb = self._scaler.reformat(frame, *size, layout, interpolation=method | _ACCURATE)
        except av.FFmpegError as error:
            raise ValueError(f"FFmpeg cannot convert the colours of {self._name}") from error
        return rgb.to_ndarray()

    def _deep_rgb(self, frame: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        pixels = self._rgb(frame, size, "rgb48le")
        if frame.format.name.startswith("yuv") and frame.color_range != ColorRange.JPEG:
            return images.from_unit(images.to_unit(pixels) / DEEP_WHITE, np.uint16)
        return pixels

    def _place(self, pixels: np.ndarray) -> np.ndarray:
        """The pixels upright, between black bars if they do not fill the screen."""
        rows, columns = self._height - pixels.shape[0], self._width - pixels.shape[1]
        if rows or columns:
            bars = [(spare // 2, spare - spare // 2) for spare in (rows, columns, 0)]
            pixels = np.pad(pixels, bars)
        if self._transposed:
            pixels = pixels.swapaxes(0, 1)
        return np.ascontiguousarray(pixels[:: self._down, :: self._across])


def _square_size(picture: Picture) -> tuple[int, int]:
    """The width and height in square pixels. A new width is even, as encoders prefer."""
    width, height = picture.frame.width, picture.frame.height
    if picture.pixel_aspect != 1:
        width = 2 * max(round(width * picture.pixel_aspect / 2), 1)
    return width, height


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether to swap rows with columns, and then the direction, 1 or -1, of each."""
    display_matrix = frame.side_data.get("DISPLAYMATRIX")
    if display_matrix is None:
        return False, 1, 1
    # The stored pixel (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(display_matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1
