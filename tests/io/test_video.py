import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest

import ffcore
from ffcore import colour, datasets, scenes
from ffcore.colour import rms_error

PHOTO = scenes.photo("chelsea")


def frame(number, width=128):
    return np.ascontiguousarray(PHOTO[100:196, number % 200 : number % 200 + width])


def film(path, times, *, turn=0, sound=False, width=128):
    """A clip with frame i at `times[i]` milliseconds."""
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as clip:
        stream = clip.add_stream(
            "libx264", 25, {"crf": "8"}, width=width, height=96, pix_fmt="yuv444p"
        )
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(turn)
        if sound:
            track = clip.add_stream("aac", 8000, layout="mono")
            tone = av.AudioFrame.from_ndarray(
                np.sin(np.arange(8000, dtype="f4"))[None], "fltp", "mono"
            )
            tone.sample_rate, tone.pts = 8000, 0
            clip.mux(track.encode(tone) + track.encode(None))
        for number, time in enumerate(times):
            picture = av.VideoFrame.from_ndarray(frame(number, width))
            picture.pts, picture.time_base = time, Fraction(1, 1000)
            clip.mux(stream.encode(picture))
        clip.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("turn", [0, 90, -90, 180])
def test_a_phones_rotation_and_variable_rate(tmp_path, turn):
    video = ffcore.read_video(film(tmp_path / "clip é.mp4", [0, 30, 200, 210, 500], turn=turn))
    for _ in range(2):
        errors = [rms_error(f, np.rot90(frame(n), turn // 90)) for n, f in enumerate(video)]
        assert len(errors) == 5 and max(errors) < 3


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
@pytest.mark.parametrize("share", [0.01, 0.6, 0.95])
def test_a_truncated_file_is_refused(tmp_path, share, suffix):
    path = film(tmp_path / f"cut.{suffix}", range(0, 8000, 40))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"cut\.m.*truncated"):
        list(ffcore.read_video(path))


def test_a_folder_is_read_in_numeric_order_without_strays(tmp_path):
    for number in range(12):
        ffcore.write_image(tmp_path / f"shot{number}.PNG", frame(number))
    for stray in ("Thumbs.db", "notes.txt", "._shot1.PNG"):
        (tmp_path / stray).write_text("x")
    ffcore.write_image(tmp_path / "thumbnail_64.jpg", frame(0, 64))
    (tmp_path / "old.png").mkdir()
    assert np.array_equal(list(ffcore.read_video(tmp_path)), [frame(n) for n in range(12)])


@pytest.mark.parametrize("width", [128, 127])
def test_grading_keeps_timing_sound_and_size(tmp_path, capsys, width):
    times, flow = [0, 30, 200, 210, 500], colour.match(PHOTO, scenes.relight(PHOTO, stops=-1))
    source = film(tmp_path / "in.mp4", times, sound=True, turn=90, width=width)
    ffcore.map_video(flow.apply, source, tmp_path / "out.mp4")
    assert "5/5" in capsys.readouterr().err
    for before, after in zip(*map(ffcore.read_video, (source, tmp_path / "out.mp4")), strict=True):
        assert rms_error(flow.apply(before), after) < 3
        assert np.abs(flow.apply(before).mean(axis=(0, 1)) - after.mean(axis=(0, 1))).max() < 1
    with av.open(str(tmp_path / "out.mp4")) as clip:
        assert len(clip.streams.audio) == 1 and clip.streams.audio[0].frames > 5
        assert [round(1000 * picture.time) for picture in clip.decode(video=0)] == times


def test_grading_holds_few_frames_and_fails_cleanly(tmp_path):
    source = film(tmp_path / "in.mp4", range(0, 12_000, 40))
    tracemalloc.start()
    ffcore.map_video(np.invert, source, tmp_path / "out.mkv", progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * frame(0).nbytes
    source.write_bytes(source.read_bytes()[:-3000])
    with pytest.raises(ValueError, match="truncated"):
        ffcore.map_video(np.invert, source, tmp_path / "out.mkv", progress=False)
    assert sum(1 for _ in ffcore.read_video(tmp_path / "out.mkv")) == 300
    assert len(list(tmp_path.iterdir())) == 2


def test_a_real_clip_that_claims_one_frame_too_many():
    assert sum(1 for _ in ffcore.read_video(datasets.real_data("video/box.mp4"))) == 455


def test_a_folder_of_photos_with_unlike_names_is_read_whole(tmp_path):
    for name in ("dawn", "noon", "dusk", "lamp1", "lamp2"):
        ffcore.write_image(tmp_path / f"{name}.png", frame(0))
    assert len(ffcore.read_video(tmp_path)) == 5


@pytest.mark.parametrize("times", [[0, 900, 1000, 4000], [5000, 5040, 5080], [0]])
def test_a_whole_matroska_file_with_odd_timing_is_not_taken_for_cut(tmp_path, times):
    video = ffcore.read_video(film(tmp_path / "slow.mkv", times, sound=len(times) == 4))
    assert sum(1 for _ in video) == len(times)
