"""Video files and folders of frames, read and written one frame at a time."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import overload

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation
from tqdm.auto import tqdm

from ffcore import images
from ffcore.io.image_files import read_image
from ffcore.io.paths import PathLike, atomic

_FRAME_SUFFIXES = {".avif", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
# FFmpeg's default conversion is a level too dark, and differs between CPUs.
_ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


class FrameFolder(Sequence[np.ndarray]):
    """Image files as frames, each read when it is asked for."""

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
        return read_image(self.paths[index])


class Video:
    """A video file's frames, upright and as RGB uint8. It can be iterated again and again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if next(iter(self), None) is None:
            raise ValueError(f"{path} holds no frames")

    def __iter__(self) -> Iterator[np.ndarray]:
        with self._open() as container:
            for frame in self._decode(container):
                if isinstance(frame, av.VideoFrame):
                    yield _upright(frame)

    def _open(self) -> av.container.InputContainer:
        try:
            container = av.open(str(self.path), metadata_errors="replace")
        except av.FFmpegError as error:
            raise ValueError(f"cannot read {self.path}: it is truncated, or not a video") from error
        if not container.streams.video:
            container.close()
            raise ValueError(f"{self.path} is truncated, or holds no video")
        return container

    def _decode(
        self, container: av.container.InputContainer
    ) -> Iterator[av.VideoFrame | av.Packet]:
        """The decoded pictures and the undecoded sound, in the file's order."""
        stream, count, cut = container.streams.video[0], 0, False
        end, pause = 0.0, 0.15  # seconds: the last time seen, and the longest wait for a packet
        stream.thread_type = "AUTO"
        try:
            for packet in container.demux():
                if packet.pts is not None and packet.time_base is not None:
                    now = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    end, pause = max(end, now), max(pause, now - end if end else 0)
                cut = packet.is_corrupt if packet.size else cut
                if packet.stream is stream:
                    count += packet.size > 0
                    yield from stream.decode(packet)
                elif packet.stream.type == "audio" and packet.dts is not None:
                    yield packet
        except av.FFmpegError as error:
            raise ValueError(f"{self.path} is damaged or truncated at frame {count}") from error
        # Frame counts include dropped frames, and only Matroska's duration is never a guess.
        size, promised = self.path.stat().st_size, (container.duration or 0) / av.time_base
        cut |= "matroska" in container.format.name and end < promised - pause
        if cut or any(entry.pos + entry.size > size for entry in stream.index_entries):
            raise ValueError(f"{self.path} is truncated after {count} frames")


def _upright(frame: av.VideoFrame) -> np.ndarray:
    images.check_size(frame.height, frame.width, "a frame")
    picture = frame.to_ndarray(format="rgb24", interpolation=_ACCURATE)
    return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))


def read_video(path: PathLike) -> Video | FrameFolder:
    """The RGB frames of a video file, or of a folder of images in numeric order, read lazily.

    If most images in a folder differ in name only by a number, any one whose name fits no other's,
    such as a thumbnail, is left out.
    """
    source = Path(path).resolve(strict=True)
    if not source.is_dir():
        return Video(source)
    paths = [
        file
        for file in source.iterdir()
        if file.suffix.lower() in _FRAME_SUFFIXES and file.name[0] != "." and file.is_file()
    ]
    if not paths:
        raise ValueError(f"{path} holds no images ({', '.join(sorted(_FRAME_SUFFIXES))})")
    families = Counter(map(_family, paths))
    if max(families.values()) > max(len(paths) / 2, 2):
        paths = [file for file in paths if families[_family(file)] > 1]
    return FrameFolder(sorted(paths, key=_numeric_order))


def _family(path: Path) -> str:
    return re.sub(r"\d+", "0", path.stem.casefold())


def _numeric_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.stem.casefold()), path.name


def map_video(
    function: Callable[[np.ndarray], np.ndarray],
    source: PathLike,
    destination: PathLike,
    *,
    progress: bool = True,
) -> None:
    """Write `function(frame)` for each frame of a video file, in constant memory.

    The result is H.264 at near-transparent quality, with the source's timing and sound.

    Args:
        function: from RGB uint8 to RGB uint8, such as `ColourFlow.apply`.
        destination: an `.mp4`, `.mov` or `.mkv` file. It is replaced only once it is complete.
    """
    video = Video(Path(source).resolve(strict=True))
    if Path(destination).suffix.lower() not in (".mp4", ".m4v", ".mov", ".mkv"):
        raise ValueError(f"{destination} must end in .mp4, .mov or .mkv")
    if Path(destination).resolve() == video.path:
        raise ValueError(f"{destination} is the source; give the result another name")
    height, width = function(next(iter(video))).shape[:2]
    with atomic(destination) as scratch, video._open() as old, av.open(str(scratch), "w") as new:
        original = old.streams.video[0]
        stream = new.add_stream("libx264", original.average_rate, {"crf": "14", "preset": "fast"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = width, height
        stream.pix_fmt = "yuv444p" if width % 2 or height % 2 else "yuv420p"
        assert original.time_base is not None
        stream.time_base = stream.codec_context.time_base = original.time_base
        stream.colorspace = stream.color_primaries = stream.color_trc = 1  # BT.709
        stream.color_range = ColorRange.MPEG
        sounds = {track.index: new.add_stream_from_template(track) for track in old.streams.audio}
        with tqdm(total=original.frames or None, unit="frame", disable=not progress) as bar:
            latest = None
            for item in video._decode(old):
                if isinstance(item, av.Packet):
                    item.stream = sounds[item.stream.index]
                    new.mux(item)
                    continue
                frame = av.VideoFrame.from_ndarray(function(_upright(item)), format="rgb24")
                frame = frame.reformat(
                    format=stream.pix_fmt,
                    dst_colorspace=Colorspace.ITU709,
                    dst_color_range=ColorRange.MPEG,
                    interpolation=_ACCURATE,
                )
                stamp = item.pts or 0  # an encoder needs rising times, which some files lack
                frame.pts = latest = stamp if latest is None else max(stamp, latest + 1)
                frame.time_base = original.time_base
                new.mux(stream.encode(frame))
                bar.update()
        new.mux(stream.encode(None))
