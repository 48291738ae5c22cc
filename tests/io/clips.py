"""Small clips for the tests of video, and their contents as PyAV alone reads them."""

from fractions import Fraction

import av
import numpy as np

import ffcore

COLOURS = np.array([[200, 30, 30], [30, 200, 30], [30, 30, 200], [224, 172, 140]], np.uint8)


def bars(width=64, height=48, colours=COLOURS):
    return np.repeat(np.repeat(colours[None], height, 0), width // len(colours), 1)


def centres(picture, count=4):
    """The colour in the middle of each bar."""
    step = picture.shape[1] // count
    return picture[len(picture) // 2, step // 2 :: step].astype(int)


def noise(count):
    return np.random.default_rng(0).integers(0, 256, (count, 48, 64, 3), np.uint8)


def clip(
    path,
    pictures,
    *,
    codec="libx264",
    layout="yuv420p",
    rate=25,
    sounds=(),
    options=(),
    muxing=(),
    convert=(),
    prepare=None,
    **tags,
):
    """Encode arrays or frames. `tags` are set on the codec, and `prepare` is given the track."""
    defaults = {"libx264": {"crf": "4"}, "libx265": {"x265-params": "log-level=none"}}
    with av.open(str(path), "w", container_options=dict(muxing)) as file:
        video = file.add_stream(codec, rate, defaults.get(codec, {}) | dict(options))
        frames = [
            av.VideoFrame.from_ndarray(p, "rgb24" if p.dtype == np.uint8 else "rgb48le").reformat(
                format=layout, threads=1, **dict(convert)
            )
            if isinstance(p, np.ndarray)
            else p
            for p in pictures
        ]
        tags |= {"width": frames[0].width, "height": frames[0].height, "pix_fmt": layout}
        for name, value in tags.items():
            setattr(video.codec_context, name, value)
        tracks = [file.add_stream(name, 48000, layout="stereo") for name in sounds]
        if prepare:
            prepare(video)
        samples = round(48000 / rate)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = number, 1 / Fraction(rate)
            file.mux(video.encode(frame))
            wave = 8000 * np.sin(np.arange(number * samples, (number + 1) * samples) / 9)
            for track in tracks:
                sound = av.AudioFrame.from_ndarray(wave.astype("i2").repeat(2)[None], "s16")
                sound.sample_rate, sound.pts = 48000, number * samples
                file.mux(track.encode(sound))
        for track in (video, *tracks):
            file.mux(track.encode(None))
    return path


def graded(source, function=lambda frame: frame, suffix=".mp4", **options):
    result = source.with_name(f"graded{suffix}")
    ffcore.map_video(function, source, result, progress=False, **options)
    return result


def stored(path, kind="video"):
    with av.open(str(path)) as file:
        return list(file.decode(**{kind: 0}))


def first(path):
    return next(iter(ffcore.read_video(path)))


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path
