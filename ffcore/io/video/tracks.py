"""All that a clip holds beside its picture: sound, subtitles, chapters and tags."""

import re
import warnings
from collections.abc import Mapping
from fractions import Fraction

import av

from ffcore.io.video.filters import Chain

# What players expect to find in each container. Other sound becomes AAC.
_EVERYWHERE = {"aac", "ac3", "alac", "eac3", "mp3"}
_PCM = {"pcm_f32le", "pcm_s16be", "pcm_s16le", "pcm_s24be", "pcm_s24le", "pcm_s32le"}
_MATROSKA_SOUND = {"dts", "flac", "mp2", "opus", "truehd", "vorbis"}
_MATROSKA_SUBTITLES = {"ass", "dvd_subtitle", "hdmv_pgs_subtitle", "subrip", "webvtt"}
_COPIED = {
    "mp4": _EVERYWHERE | {"flac", "opus", "mov_text"},
    "mov": _EVERYWHERE | _PCM | {"mov_text"},
    "matroska": _EVERYWHERE | _PCM | _MATROSKA_SOUND | _MATROSKA_SUBTITLES,
}
# Bits a second for each channel of AAC: twice what is usually held to be transparent.
_AAC_BIT_RATE = 128_000
# Samples a second for sound at a rate that AAC does not have.
_AAC_RATE = 48_000
# AAC's layout for each number of channels. More than these are mixed down to the last.
_AAC_LAYOUTS = ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1")
# Tags that describe the old encoding, and would be false of the new one.
_STALE = re.compile(
    "major_brand|minor_version|compatible_brands|encoder|vendor_id|rotate|duration|bps"
    "|number_of_|_statistics_|alpha_mode",
    re.IGNORECASE,
)


def lasting_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """Choose the metadata that stays true after grading.

    Args:
        tags: of a file or a track.

    Returns:
        Those to write, with a mark in place of any byte that is not UTF-8.
    """

    def as_text(text: str) -> str:
        return text.encode(errors="surrogateescape").decode(errors="replace")

    kept = {as_text(key): as_text(value) for key, value in tags.items() if not _STALE.match(key)}
    if "creation_time" in kept:  # MP4 may state it twice, and FFmpeg then joins the two
        kept["creation_time"] = kept["creation_time"].partition(";")[0]
    return kept


class Tracks:
    """Carries the sound and the subtitles of one file into another.

    Args:
        old: the source.
        new: the result, whose header is not yet written.
    """

    def __init__(self, old: av.container.InputContainer, new: av.container.OutputContainer) -> None:
        self._tracks: dict[int, _Copied | _Encoded] = {}
        for track in [*old.streams.audio, *old.streams.subtitles]:
            codec = track.codec_context
            readable = codec is not None
            if readable and isinstance(track, av.AudioStream):
                # A broadcast may announce a track, and then send nothing on it.
                readable = track.codec_context.sample_rate > 0
            if readable and codec.codec.canonical_name in _COPIED[new.format.name]:
                carried: _Copied | _Encoded = _Copied(track, new)
            elif readable and isinstance(track, av.AudioStream):
                carried = _Encoded(track, new)
            else:
                cause = f"{new.format.name} cannot hold it" if readable else "FFmpeg cannot read it"
                message = f"{track.type} track {track.index} of {old.name} is left out: {cause}"
                warnings.warn(message, stacklevel=2)
                continue
            carried.stream.metadata.update(lasting_tags(track.metadata))
            carried.stream.disposition = track.disposition
            self._tracks[track.index] = carried

    def write(self, packet: av.Packet) -> None:
        """Pass a packet on, if its track is kept.

        Args:
            packet: from the source.
        """
        if packet.stream.index in self._tracks:
            self._tracks[packet.stream.index].write(packet)

    def finish(self) -> None:
        """Write the sound that the encoders still hold."""
        for track in self._tracks.values():
            if isinstance(track, _Encoded):
                track.finish()


class _Copied:
    """A track that is kept bit for bit."""

    def __init__(self, track: av.stream.Stream, new: av.container.OutputContainer) -> None:
        self._file = new
        self.stream = new.add_stream_from_template(track)
        self._earliest: int | None = None

    def write(self, packet: av.Packet) -> None:
        if packet.is_discard and self._file.format.name == "matroska":
            return  # trimmed off by an edit list, which Matroska cannot hold
        stamps = [stamp for stamp in (packet.dts, self._earliest) if stamp is not None]
        packet.pts = packet.dts = max(stamps, default=0)  # a muxer needs rising times
        self._earliest = packet.dts + 1
        packet.stream = self.stream
        self._file.mux(packet)


class _Encoded:
    """A sound track that becomes AAC."""

    def __init__(self, track: av.AudioStream, new: av.container.OutputContainer) -> None:
        self._file, self._track = new, track
        codec = track.codec_context
        has_rate = codec.sample_rate in (av.Codec("aac", "w").audio_rates or ())
        rate = codec.sample_rate if has_rate else _AAC_RATE
        channels = min(codec.channels, len(_AAC_LAYOUTS))
        layout = _AAC_LAYOUTS[channels - 1]
        self.stream = new.add_stream("aac", rate, layout=layout, bit_rate=channels * _AAC_BIT_RATE)
        self.stream.time_base = Fraction(1, rate)
        self._steps = (
            "aresample=async=1",  # fills gaps with silence, which keeps the sound in step
            f"aformat=sample_fmts=fltp:sample_rates={rate}:channel_layouts={layout}",
        )
        self._chain: Chain[av.AudioFrame] | None = None
        self._kind: tuple[int, str, str] | None = None

    def write(self, packet: av.Packet | None) -> None:
        try:
            frames = self._track.decode(packet)
        except av.InvalidDataError:  # as where a recording starts; players leave a silence too
            return
        for frame in frames:
            frame.time_base = self._track.time_base
            kind = frame.sample_rate, frame.format.name, frame.layout.name
            if kind != self._kind:
                self._encode(None)
                self._kind, self._chain = kind, Chain(frame, *self._steps)
            self._encode(frame)

    def _encode(self, frame: av.AudioFrame | None) -> None:
        if self._chain is not None:
            for resampled in self._chain.feed(frame):
                self._file.mux(self.stream.encode(resampled))

    def finish(self) -> None:
        self.write(None)
        self._encode(None)
        self._file.mux(self.stream.encode(None))
