"""A new video, made by passing each frame of another through a function."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from tqdm.auto import tqdm

from ffcore import images
from ffcore.io.paths import PathLike, atomic
from ffcore.io.video.decoding import DEFAULT_RATE, Decoder
from ffcore.io.video.display import Screen, View, deinterlace, top_field_first
from ffcore.io.video.encoding import Encoder, Signal
from ffcore.io.video.folders import FrameFolder
from ffcore.io.video.looks import Look
from ffcore.io.video.reading import read_video
from ffcore.io.video.timing import in_order, seconds
from ffcore.io.video.tracks import Tracks, lasting_tags

Function = Callable[[np.ndarray], np.ndarray]

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# Frames a second. Matroska counts in milliseconds, and so can hold no more.
_LOWEST_RATE, _HIGHEST_RATE = 0.001, 1000
# The tags that MP4 and QuickTime have their own places for. Others need a free-form list.
_MP4_TAGS = {
    *("album", "artist", "comment", "copyright", "creation_time", "date", "description"),
    *("genre", "location", "location-eng", "timecode", "title"),
}


def map_video(
    function: Function,
    source: PathLike,
    destination: PathLike,
    *,
    frame_rate: float | Fraction | None = None,
    progress: bool = True,
) -> None:
    """Write `function(frame)` for each frame of a video, in constant memory.

    The result is H.264 at near-transparent quality, with the source's timing, sound and tags.
    A 10-bit, HDR or wide-gamut clip stays one, though the function sees only 8-bit sRGB.

    Args:
        function: from `(H, W, 3)` uint8 sRGB to the same, such as `ColourFlow.apply`. It may
            change the size. It is called once for each frame, or each field if they are interlaced.
        source: a video file, or a folder of frames.
        destination: an `.mp4`, `.mov` or `.mkv` file. It is replaced only once it is complete.
        frame_rate: frames a second for a folder; 25 if it is not given. A file keeps its own.
        progress: whether to show a progress bar.

    Raises:
        ValueError: if the source cannot be read whole, or if the destination is part of it.
        OSError: before any frame is graded, if the destination cannot be written.
    """
    container = _CONTAINERS.get(Path(destination).suffix.lower())
    if container is None:
        raise ValueError(f"{destination} must end in .mp4, .mov or .mkv")
    if frame_rate is not None and not _LOWEST_RATE <= frame_rate <= _HIGHEST_RATE:
        raise ValueError(f"frame_rate must be {_LOWEST_RATE} to {_HIGHEST_RATE}, not {frame_rate}")
    video = read_video(source)
    inputs = video.paths if isinstance(video, FrameFolder) else [video.path]
    target = Path(destination).expanduser().resolve()
    if target.exists() and any(target.samefile(path) for path in inputs):
        raise ValueError(f"{destination} is the source; give the result another name")
    if frame_rate is not None and not isinstance(video, FrameFolder):
        raise ValueError(f"frame_rate is for a folder of frames; {source} keeps its own timing")

    with _new_file(destination, container) as new, tqdm(unit="frame", disable=not progress) as bar:
        if isinstance(video, FrameFolder):
            rate = Fraction(float(frame_rate or DEFAULT_RATE)).limit_denominator(1001)  # as NTSC's
            _grade_folder(function, video, new, rate, bar)
        else:
            with Decoder(video.path) as decoder:
                _grade_file(function, decoder, new, bar)


@contextmanager
def _new_file(path: PathLike, container: str) -> Iterator[av.container.OutputContainer]:
    with atomic(path) as scratch:
        try:
            with av.open(str(scratch), "w", format=container) as new:
                yield new
        except av.FFmpegError as error:
            kind = OSError if isinstance(error, OSError) else ValueError
            raise kind(f"cannot write {path}: {error.strerror}") from error


def _grade_folder(
    function: Function,
    folder: FrameFolder,
    new: av.container.OutputContainer,
    rate: Fraction,
    bar: tqdm,
) -> None:
    bar.reset(total=len(folder))
    signal = Signal(deep=folder[0].dtype != np.uint8)
    look, encoder = Look(function, signal.deep), None
    for number, image in enumerate(folder):
        colours = images.to_unit(images.rgb(images.flatten(image)))
        fine = images.from_unit(colours, np.uint16) if signal.deep else None
        graded = look(View(images.from_unit(colours), fine))
        encoder = encoder or Encoder(new, graded, signal, rate, 1 / rate)
        encoder.write(graded, number / rate, 1 / rate)
        bar.update()
    assert encoder is not None
    encoder.finish()


def _grade_file(
    function: Function, decoder: Decoder, new: av.container.OutputContainer, bar: tqdm
) -> None:
    old, video = decoder.container, decoder.video
    bar.reset(total=video.frames or None)
    early: list[av.Packet] = []  # sound that is met before the first frame has set the size
    tracks: Tracks | None = None

    def carry(packet: av.Packet) -> None:
        if tracks is None:
            early.append(packet)
        else:
            tracks.write(packet)

    old_tick = seconds(1, video)
    # MP4 states its track's length exactly, but its frames' durations in the order of decoding.
    end = (video.start_time or 0) + (video.duration or 0) if "mp4" in old.format.name else 0
    pictures = deinterlace(in_order(decoder.pictures(carry), old_tick, end * old_tick))
    first, first_frames = next(pictures)
    screen, signal = Screen(first, old.name), Signal.like(first.frame)
    look = Look(function, signal.deep, screen.gamut)
    graded_pictures = (
        (picture, [look(screen.show(picture, frame, fine=True)) for frame in frames])
        for picture, frames in chain([(first, first_frames)], pictures)
    )
    _, first_graded = next(graded_pictures)

    # Fields can be woven together again only if their rows stay where they were.
    height = len(first_graded[0])
    same_rows = height == first.frame.height and not screen.is_turned
    if first.frame.interlaced_frame and same_rows and height % 4 == 0:  # as H.264 requires
        signal.field_order = "tff" if top_field_first(first.frame) else "bff"
    rate = decoder.rate * (1 if signal.field_order else len(first_graded))
    tick = old_tick / (2 * math.ceil(old_tick * _HIGHEST_RATE))  # fine enough for any field
    encoder = Encoder(new, first_graded[0], signal, rate, tick)
    _copy_tags(decoder, new, encoder.stream)
    tracks = Tracks(old, new)
    while early:
        tracks.write(early.pop(0))

    for picture, graded in chain([(first, first_graded)], graded_pictures):
        if signal.field_order:
            graded = [_weave(graded[0], graded[-1], signal.field_order)]
        duration = picture.duration / len(graded)
        for number, frame in enumerate(graded):
            encoder.write(frame, picture.time + number * duration, duration)
        bar.update()
    encoder.finish()
    tracks.finish()


def _weave(earlier: np.ndarray, later: np.ndarray, field_order: str) -> np.ndarray:
    later_rows = slice(1 if field_order == "tff" else 0, None, 2)
    woven = earlier.copy()
    woven[later_rows] = later[later_rows]
    return woven


def _copy_tags(decoder: Decoder, new: av.container.OutputContainer, track: av.VideoStream) -> None:
    old = decoder.container
    new.metadata.update(lasting_tags(old.metadata))
    track.metadata.update(lasting_tags(decoder.video.metadata))
    for data in old.streams.data:
        if "timecode" in data.metadata:
            track.metadata.setdefault("timecode", data.metadata["timecode"])
    if new.format.name != "matroska" and {key.lower() for key in new.metadata} - _MP4_TAGS:
        new.container_options["movflags"] = "use_metadata_tags"
    chapters = old.chapters()
    for chapter in chapters:
        chapter["metadata"] = lasting_tags(chapter["metadata"])
    new.set_chapters(chapters)
