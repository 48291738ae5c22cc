"""The signs that FFmpeg has passed over part of a file, which it does without an error."""

from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
from av.stream import Disposition

from ffcore.io.video.layouts import asf_packets_are_whole, matroska_header_is_whole
from ffcore.io.video.timing import LONGEST_PAUSE, Picture, seconds

# A frame that comes this many durations after the last has lost one between them.
_GAP = Fraction(7, 4)
# How many seconds after a suspect packet a gap is put down to it, and not to a variable rate.
_SUSPICION = 1
# The most bytes of headers between two packets of Matroska or FLV. More were skipped.
_HEADER_BYTES = 80
# Matroska's stated duration may pass its last packet by this many seconds, a block of sound.
_SLACK = Fraction(15, 100)
# What opens each frame in a transport stream, and how far to look for it past the last one read.
_FRAME_START, _SEARCH_BYTES = b"\x00\x00\x01\xe0", 2**24
_TRANSPORT_PACKET_BYTES = 188


class Watch:
    """Follows the reading of a file, and raises a ValueError once frames have been lost.

    Args:
        path: the file.
        video: the track that is being decoded.
    """

    def __init__(self, path: Path, video: av.VideoStream) -> None:
        self._path, self._video = path, video
        self._packets = self._pictures = 0
        self._flagged = False  # whether FFmpeg marked the latest packet as incomplete

    def damaged(self, cause: str = "damaged or truncated") -> ValueError:
        """Describe a fault at the present place.

        Args:
            cause: what the file is.

        Returns:
            The error to raise.
        """
        return ValueError(f"{self._path} is {cause} near frame {self._pictures}")

    def see_packet(self, packet: av.Packet) -> None:
        """Note a packet.

        Args:
            packet: the next, of any track.
        """
        self._packets += packet.stream.index == self._video.index
        self._flagged = packet.is_corrupt

    def see_picture(self, picture: Picture) -> None:
        """Check a picture.

        Args:
            picture: the next that was decoded.
        """
        if picture.frame.is_corrupt:
            raise self.damaged()
        self._pictures += 1

    def finish(self, container: av.container.InputContainer) -> None:
        """Check that all that the file promised has been read.

        Args:
            container: the file, read to its end.
        """
        size, index = self._path.stat().st_size, self._video.index_entries
        if self._flagged or any(entry.pos + entry.size > size for entry in index):
            raise self.damaged()
        # Only in AVI is each entry of the index sure to be read.
        kind = container.format.name
        lost_from_avi = kind == "avi" and self._packets < sum(e.size > 0 for e in index)
        if lost_from_avi or (kind == "asf" and not asf_packets_are_whole(self._path)):
            raise ValueError(f"{self._path} is damaged: frames that it lists are missing")


class _BlockWatch(Watch):
    """Matroska and FLV, in which FFmpeg skips from a bad block to the next good one."""

    def __init__(self, path: Path, video: av.VideoStream) -> None:
        super().__init__(path, video)
        self._read_to = 0  # bytes
        self._first: av.Packet | None = None
        self._previous: Picture | None = None
        self._end, self._longest_wait = Fraction(0), _SLACK
        self._suspect_until = Fraction(0)

    def see_packet(self, packet: av.Packet) -> None:
        super().see_packet(packet)
        if packet.pts is None or packet.stream.disposition & Disposition.attached_pic:
            return
        if self._first is None and packet.stream.index == self._video.index:
            self._first = packet
        now = seconds(packet.pts + (packet.duration or 0), packet.stream)
        if self._end:
            self._longest_wait = max(self._longest_wait, now - self._end)
        self._end = max(self._end, now)
        position = packet.pos or 0
        if self._read_to and position > self._read_to + _HEADER_BYTES:
            self._suspect_until = now + _SUSPICION
        extras = sum(extra.data_size for extra in packet.iter_sidedata())
        self._read_to = max(self._read_to, position) + packet.size + extras

    def see_picture(self, picture: Picture) -> None:
        previous, self._previous = self._previous, picture
        if previous is None:
            opens = self._first is not None and self._first.is_keyframe
            lost = opens and picture.time > self._start() + _GAP * picture.duration
        else:
            gap = picture.time - previous.time > _GAP * previous.duration
            lost = gap and 0 <= previous.time < self._suspect_until
        if lost:
            raise self.damaged()
        super().see_picture(picture)

    def finish(self, container: av.container.InputContainer) -> None:
        super().finish(container)
        if container.format.name == "flv":  # whose duration and index may be guesses
            return
        if self._end < Fraction(container.duration or 0, av.time_base) - self._longest_wait:
            raise self.damaged()
        start = self._start()
        if start > 0:
            with suppress(av.FFmpegError):
                container.seek(0)  # which loads the index, if there is one
            listed = (seconds(entry.timestamp, self._video) for entry in self._video.index_entries)
            if any(time < start for time in listed) or not matroska_header_is_whole(self._path):
                raise ValueError(f"{self._path} is damaged: its first frames are missing")

    def _start(self) -> Fraction:
        return seconds(None if self._first is None else self._first.pts, self._video)


class _TransportWatch(Watch):
    """Transport streams, whose packets are counted. The count also breaks where two are joined."""

    def __init__(self, path: Path, video: av.VideoStream) -> None:
        super().__init__(path, video)
        self._starts: dict[int, int] = {}  # the byte at which each picture track starts
        self._latest = self._latest_picture = 0  # the bytes at which those packets start
        self._time: Fraction | None = None
        self._suspect_until: Fraction | None = None

    def see_packet(self, packet: av.Packet) -> None:
        super().see_packet(packet)
        position = packet.pos or 0
        self._latest = max(self._latest, position)
        if packet.stream.type == "video":
            self._starts.setdefault(packet.stream.index, position)
        if packet.dts is None:
            return
        now = seconds(packet.dts, packet.stream)
        if packet.is_corrupt:
            self._suspect_until = now + _SUSPICION
        if packet.stream.index != self._video.index:
            return
        self._latest_picture = max(self._latest_picture, position)
        before, self._time = self._time, now
        if before is None or self._suspect_until is None:
            return
        duration = seconds(packet.duration, self._video)
        gap = 0 < _GAP * duration < now - before < LONGEST_PAUSE
        if gap and before < self._suspect_until and not self._opens_recording(packet):
            raise self.damaged()
        if now < before:
            self._suspect_until = None

    def finish(self, container: av.container.InputContainer) -> None:
        super().finish(container)
        later_track = any(start > self._latest_picture for start in self._starts.values())
        # FFmpeg passes over a track that was not announced at the start.
        unread = self._bytes(self._latest + _TRANSPORT_PACKET_BYTES, _SEARCH_BYTES)
        if later_track or _FRAME_START in unread:
            raise self.damaged("damaged, or joins recordings whose tracks differ,")

    def _opens_recording(self, packet: av.Packet) -> bool:
        """Whether it is a key frame, with the count of packets in its header back at 0."""
        return packet.is_keyframe and self._bytes(packet.pos or 0, 4)[3] % 16 == 0

    def _bytes(self, start: int, count: int) -> bytes:
        with self._path.open("rb") as file:
            file.seek(start)
            return file.read(count)


def watch_for_damage(path: Path, video: av.VideoStream) -> Watch:
    """Choose the checks that suit a file's container.

    Args:
        path: the file.
        video: the track that will be decoded.

    Returns:
        A watch, to be shown each packet and picture.
    """
    kinds = {"matroska,webm": _BlockWatch, "flv": _BlockWatch, "mpegts": _TransportWatch}
    return kinds.get(video.container.format.name, Watch)(path, video)
