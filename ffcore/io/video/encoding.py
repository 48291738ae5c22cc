"""RGB pictures, encoded as H.264."""

import struct
from collections import deque
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorRange

from ffcore import images
from ffcore.io.video.display import is_deep, matrix
from ffcore.io.video.filters import ACCURATE, DEEP_WHITE, Chain, as_frame
from ffcore.io.video.forks import keep_after_fork
from ffcore.io.video.gamut import BT601, BT709, BT2020, colour_tags

# Near-transparent quality. With B-frames, MP4 could not state each frame's own duration.
_X264_OPTIONS = {"crf": "14", "preset": "fast", "bf": "0"}
_WRITTEN_MATRICES = (BT709, 5, BT601, BT2020)  # 5 is BT.601 too
_FIELD_ORDERS = {"tff": "tt", "bff": "bb"}  # as the container states them
# HDR10 counts chromaticities, and candelas per square metre, in these fractions of one.
_CHROMATICITY_STEPS, _LUMINANCE_STEPS = 50_000, 10_000


@dataclass
class Signal:
    """How pictures are to be stored. The defaults are those of ordinary video.

    Attributes:
        deep: whether to keep 10 bits, and not 8.
        matrix: the H.273 code of the matrix from RGB to YCbCr.
        primaries: the H.273 code of the primaries.
        curve: the H.273 code of the transfer curve.
        light_levels: x264's settings for the brightness of HDR, by which players map its tones.
        field_order: "tff" or "bff", if the pictures are interlaced.
    """

    deep: bool = False
    matrix: int = BT709
    primaries: int = BT709
    curve: int = BT709
    light_levels: list[str] = field(default_factory=list)
    field_order: str | None = None

    @classmethod
    def like(cls, frame: av.VideoFrame) -> Self:
        """Store progressive pictures as a source's were.

        Args:
            frame: the source's first.

        Returns:
            Its depth and colours, with any that it left to convention spelt out.
        """
        is_ycbcr = not (frame.format.is_rgb or frame.format.has_palette)
        keeps_matrix = is_ycbcr and matrix(frame) in _WRITTEN_MATRICES
        primaries, curve = colour_tags(frame)
        return cls(
            deep=is_deep(frame),
            matrix=matrix(frame) if keeps_matrix else BT709,
            primaries=primaries,
            curve=curve,
            light_levels=_light_levels(frame),
        )


def _light_levels(frame: av.VideoFrame) -> list[str]:
    settings = []
    display = frame.side_data.get("MASTERING_DISPLAY_METADATA")
    if display is not None:
        # Ten fractions: x and y of red, green, blue and white, then the least and most light.
        fractions = struct.unpack_from("20i", bytes(display))
        values = np.divide(fractions[::2], np.maximum(fractions[1::2], 1))
        points = np.rint(values[:8] * _CHROMATICITY_STEPS).astype(int).reshape(4, 2)
        red, green, blue, white = (f"({x},{y})" for x, y in points)
        least, most = np.rint(values[8:] * _LUMINANCE_STEPS).astype(int)
        if most > least:
            settings.append(f"mastering-display=G{green}B{blue}R{red}WP{white}L({most},{least})")
    content = frame.side_data.get("CONTENT_LIGHT_LEVEL")
    if content is not None:
        brightest, brightest_mean = struct.unpack_from("2I", bytes(content))
        settings.append(f"cll={brightest},{brightest_mean}")
    return settings


class Encoder:
    """The picture track of a new file.

    Args:
        file: the result, whose header is not yet written.
        like: a picture of the size and type that will be written.
        signal: how to store the pictures.
        rate: the usual number of frames a second.
        tick: the unit of time, in seconds.

    Attributes:
        stream: the track.
    """

    def __init__(
        self,
        file: av.container.OutputContainer,
        like: np.ndarray,
        signal: Signal,
        rate: Fraction,
        tick: Fraction,
    ) -> None:
        self._file, self._tick = file, tick
        self._durations: deque[int] = deque()  # of the frames in the encoder, which forgets them
        height, width = like.shape[:2]
        layout = "yuv444p" if width % 2 or height % 2 else "yuv420p"
        layout += "10le" if signal.deep else ""
        options = _X264_OPTIONS | {"x264-params": ":".join(signal.light_levels)}
        if signal.field_order:
            options["flags"] = "+ildct+ilme"
            options["x264opts"] = signal.field_order
            options["field_order"] = _FIELD_ORDERS[signal.field_order]
        self.stream = file.add_stream("libx264", rate, options, width=width, height=height)
        keep_after_fork(self)
        codec = self.stream.codec_context
        self.stream.time_base = codec.time_base = tick
        codec.pix_fmt, codec.color_range, codec.colorspace = layout, ColorRange.MPEG, signal.matrix
        codec.color_primaries, codec.color_trc = signal.primaries, signal.curve
        self._to_ycbcr = Chain(
            as_frame(like),
            f"setfield={signal.field_order or 'prog'}",
            f"scale={ACCURATE}:interl=-1:out_chroma_loc=left"
            f":out_color_matrix={signal.matrix}:out_range=limited",
            f"format={layout}",
        )

    def write(self, picture: np.ndarray, time: Fraction, duration: Fraction) -> None:
        """Add a frame.

        Args:
            picture: `(H, W, 3)` RGB in the signal's colours.
            time: when it appears, in seconds.
            duration: how long it stays, in seconds.
        """
        if picture.dtype == np.uint16:
            picture = images.from_unit(images.to_unit(picture) * DEEP_WHITE, np.uint16)
        frame = self._to_ycbcr(as_frame(picture))
        frame.time_base, frame.pts = self._tick, round(time / self._tick)
        self._durations.append(max(round(duration / self._tick), 1))
        self._encode(frame)

    def finish(self) -> None:
        """Write the frames that the encoder still holds."""
        self._encode(None)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(frame):
            packet.duration = self._durations.popleft()
            self._file.mux(packet)
