"""One rising time line from time stamps that restart, are shuffled or are missing."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import av

# A leap forwards of more seconds than this is a new recording, and not a pause. FFmpeg's value.
LONGEST_PAUSE = 10
# Sound is written in blocks, and so overruns its picture by up to this many seconds.
_OVERRUN = Fraction(1, 10)
# How many packets of sound may wait for the picture to restart too: ten seconds or more of AAC.
_LONGEST_WAIT = 500
# How far from its place a shuffled time stamp may be, in frames. Encoders reorder 3 or 4.
_SHUFFLE = 8


@dataclass
class Picture:
    """A decoded frame, and how it is to be shown.

    Attributes:
        frame: as it is stored.
        time: when it appears, in seconds.
        duration: how long it stays, in seconds.
        pixel_aspect: the width of a pixel over its height.
    """

    frame: av.VideoFrame
    time: Fraction
    duration: Fraction
    pixel_aspect: float


def seconds(ticks: int | None, stream: av.stream.Stream) -> Fraction:
    """Convert a time stamp or a duration.

    Args:
        ticks: in the stream's time base. None counts as 0.
        stream: whose time base it is.

    Returns:
        The exact number of seconds.
    """
    tick = stream.time_base or Fraction(0)
    return Fraction((ticks or 0) * tick.numerator, tick.denominator)


def splice(
    packets: Iterable[av.Packet], video: av.VideoStream, start: Fraction
) -> Iterator[av.Packet]:
    """Lay recordings that were joined into one stream end to end, keeping the sound in step.

    Args:
        packets: of all tracks, in the file's order.
        video: the track whose restarts decide how far the others move.
        start: the time, in seconds, that becomes 0.

    Yields:
        The packets, with new time stamps. Sound that would overlap earlier sound is left out.
    """
    shift = -start  # of the latest recording
    shifts: dict[int, Fraction] = {}  # of the recording that each track has reached
    ends: dict[int, Fraction] = {}  # of each track so far, on the new time line
    latest: dict[int, tuple[Fraction, Fraction]] = {}  # each track's last packet, as stamped
    waiting: dict[int, list[av.Packet]] = defaultdict(list)

    def moved(track: int) -> Iterator[av.Packet]:
        for packet in waiting.pop(track):
            ticks = round(shifts[track] / seconds(1, packet.stream))
            packet.dts = (packet.dts or 0) + ticks
            packet.pts = None if packet.pts is None else packet.pts + ticks
            begins = seconds(packet.pts or packet.dts, packet.stream)
            lasts = seconds(packet.duration, packet.stream)
            end = ends.get(track, begins)
            if track == video.index or begins + lasts / 2 >= end:
                ends[track] = max(end, begins + lasts)
                yield packet

    for packet in packets:
        if packet.dts is None:
            yield packet
            continue
        track, now = packet.stream.index, seconds(packet.dts, packet.stream)
        before, expected = latest.get(track, (now, now))
        restarted = now < before or now > expected + LONGEST_PAUSE
        if track not in latest:
            shifts[track] = shift
        latest[track] = now, now + seconds(packet.duration, packet.stream)
        if track == video.index and restarted:
            end = max(ends[track], max(ends.values()) - _OVERRUN)
            shift = end - seconds(packet.dts if packet.pts is None else packet.pts, video)
        restarting = track in waiting or (restarted and packet.stream.type != "subtitle")
        waiting[track].append(packet)
        if restarting and shifts[track] == shift and track != video.index:
            if len(waiting[track]) < _LONGEST_WAIT:
                continue
        elif restarting or packet.stream.type == "subtitle":
            shifts[track] = shift
        yield from moved(track)
    for track in list(waiting):
        shifts[track] = shift
        yield from moved(track)


def in_order(pictures: Iterable[Picture], tick: Fraction, end: Fraction) -> Iterator[Picture]:
    """Give pictures rising times, and durations that reach from each to the next.

    Some files stamp their frames in the order of decoding, and not of showing.

    Args:
        pictures: in the order of showing.
        tick: the least time from one to the next, in seconds.
        end: when the last picture ends, in seconds, or 0 to go by its own duration.

    Yields:
        The same pictures in the same order.
    """
    held: deque[Picture] = deque()
    times: list[Fraction] = []

    def release() -> Picture:
        picture = held.popleft()
        picture.time = heapq.heappop(times)
        while times and times[0] < picture.time + tick:
            heapq.heapreplace(times, picture.time + tick)
        if times:
            picture.duration = times[0] - picture.time
        elif end > picture.time:
            picture.duration = end - picture.time
        return picture

    for picture in pictures:
        held.append(picture)
        heapq.heappush(times, picture.time)
        if len(held) > _SHUFFLE:
            yield release()
    while held:
        yield release()
