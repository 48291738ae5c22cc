"""Timing, sound, tags, damage, destinations and forks."""

import os
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest

import ffcore
from tests.io.clips import bars, clip, graded, joined, noise, stored


def times(path):
    return np.array([frame.time for frame in stored(path)])


@pytest.mark.parametrize("rate", [25, 50, Fraction(30000, 1001)])
@pytest.mark.parametrize(("name", "codec"), [("in.h264", "libx264"), ("in.hevc", "libx265")])
def test_a_raw_stream_keeps_its_rate(tmp_path, name, codec, rate):
    source = clip(tmp_path / name, [bars()] * 12, codec=codec, rate=rate)
    assert np.allclose(times(graded(source)), np.arange(12) / float(rate), atol=1e-3)


def test_stamps_in_the_order_of_decoding_are_put_right(tmp_path):
    source = clip(tmp_path / "in.avi", [bars()] * 20)
    assert np.allclose(np.diff(times(graded(source))), 0.04)


@pytest.mark.parametrize("sound", ["aac", "mp2"])
@pytest.mark.parametrize("offsets", [(0, 0, 0), (500, 100, 3000)])
def test_joined_transport_streams_play_end_to_end(tmp_path, offsets, sound):
    parts = [
        clip(tmp_path / f"{n}.ts", noise(25), sounds=[sound], muxing={"output_ts_offset": str(at)})
        for n, at in enumerate(offsets)
    ]
    result = graded(joined(tmp_path / "in.ts", *parts))
    assert np.allclose(times(result), np.arange(75) / 25, atol=0.03)
    blocks = stored(result, "audio")
    assert sum(block.samples for block in blocks) / 48000 == pytest.approx(3, abs=0.1)
    assert blocks[-1].time == pytest.approx(3, abs=0.08)


def test_a_short_pause_between_joined_streams_is_not_damage(tmp_path):
    first = clip(tmp_path / "a.ts", noise(9))
    second = clip(tmp_path / "b.ts", noise(9), muxing={"output_ts_offset": "3"})
    assert len(list(ffcore.read_video(joined(tmp_path / "in.ts", first, second)))) == 18


def test_joined_streams_with_unlike_tracks_are_refused(tmp_path):
    first = clip(tmp_path / "a.ts", noise(9))
    second = clip(tmp_path / "b.ts", noise(9), muxing={"mpegts_start_pid": "700"})
    with pytest.raises(ValueError, match=r"in\.ts.*tracks differ"):
        list(ffcore.read_video(joined(tmp_path / "in.ts", first, second)))


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_the_last_frame_stays_as_long_as_it_did(tmp_path, suffix):
    with av.open(str(tmp_path / "in.mp4"), "w") as file:
        video = file.add_stream("libx264", 25, {"bf": "0"}, width=64, height=48)
        packets = []
        for number, picture in enumerate(noise(4)):
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts, frame.time_base = number, Fraction(1, 25)
            packets += video.encode(frame)
        packets += video.encode(None)
        packets[-1].duration = 50
        file.mux(packets)
    with av.open(str(graded(tmp_path / "in.mp4", suffix=suffix))) as file:
        assert file.duration / av.time_base == pytest.approx(2.12, abs=0.002)


@pytest.mark.parametrize("suffix", [".mp4", ".m4v", ".mov", ".mkv"])
@pytest.mark.parametrize(
    ("name", "sound"),
    [
        *[("in.avi", sound) for sound in ("pcm_u8", "pcm_s16le", "adpcm_ms", "libmp3lame")],
        *[("in.mkv", sound) for sound in ("libopus", "flac", "ac3", "pcm_s24le")],
        ("in.asf", "wmav2"),
    ],
)
def test_any_sound_goes_into_any_container(tmp_path, name, sound, suffix):
    def prepare(video):
        video.container.streams.audio[0].codec_context.bit_rate = 128_000

    source = clip(tmp_path / name, [bars()] * 13, codec="mpeg4", sounds=[sound], prepare=prepare)
    resampler = av.AudioResampler("flt", "mono")
    blocks = stored(graded(source, suffix=suffix), "audio")
    wave = np.hstack([part.to_ndarray()[0] for b in blocks for part in resampler.resample(b)])
    assert len(wave) / 48000 == pytest.approx(0.52, abs=0.07)
    pitch = np.abs(np.fft.rfft(wave)).argmax() / len(wave)
    assert pitch == pytest.approx(1 / (18 * np.pi), rel=0.01)


def test_a_track_that_cannot_be_decoded_is_left_out(tmp_path):
    source = clip(tmp_path / "in.mov", [bars()] * 5, sounds=["aac", "alac"])
    source.write_bytes(source.read_bytes().replace(b"alac", b"apac"))
    with pytest.warns(UserWarning, match=r"audio track 2 of .*in\.mov"):
        result = graded(source)
    assert sum(block.samples for block in stored(result, "audio")) >= 9600


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
@pytest.mark.parametrize("extra", [{}, {"com.apple.quicktime.model": "Phone"}])
def test_tags_and_chapters_are_kept(tmp_path, suffix, extra):
    tags = {"creation_time": "2021-03-04T05:06:07.000000Z", "title": "caf#"}

    def prepare(video):
        file = video.container
        file.metadata.update(tags | extra)
        video.metadata["timecode"] = "01:02:03:04"
        file.streams.audio[0].metadata["language"] = "fra"
        chapter = {"id": 1, "start": 0, "end": 5, "time_base": Fraction(1, 25)}
        file.set_chapters([chapter | {"metadata": {"title": "Dawn"}}])

    muxing = {"movflags": "use_metadata_tags"} if extra else {}
    source = clip(tmp_path / "in.mov", [bars()] * 5, sounds=["aac"], prepare=prepare, muxing=muxing)
    source.write_bytes(source.read_bytes().replace(b"caf#", b"caf\xe9"))  # Latin-1
    with av.open(str(graded(source, suffix=suffix))) as file:
        found = {k.lower(): v for k, v in (file.metadata | file.streams[0].metadata).items()}
        assert set(file.metadata["creation_time"].split(";")) == {tags["creation_time"]}
        assert found["timecode"] == "01:02:03:04" and found["title"].startswith("caf")
        assert extra.items() <= found.items()
        assert file.streams.audio[0].language == "fra"
        assert [chapter["metadata"]["title"] for chapter in file.chapters()] == ["Dawn"]


@pytest.mark.parametrize("place", [0.3, 0.5, 0.7])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *[(f"in.{suffix}", "libx264") for suffix in ("mkv", "mp4", "ts", "flv")],
        *[(f"in.{suffix}", "libx265") for suffix in ("mkv", "mp4", "ts")],
        ("in.webm", "libvpx"),
        ("in.avi", "mpeg4"),
        ("in.mkv", "ffv1"),
        ("in.wmv", "wmv2"),
    ],
)
def test_a_damaged_stretch_is_refused(tmp_path, name, codec, place):
    source = clip(tmp_path / name, noise(60), codec=codec, options={"g": "10"})
    assert sum(1 for _ in ffcore.read_video(source)) == 60
    content = bytearray(source.read_bytes())
    start, length = int(place * len(content)), len(content) // 12
    content[start : start + length] = bytes(length)
    source.write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        list(ffcore.read_video(source))


def test_matroska_that_has_lost_its_start_is_refused(tmp_path):
    source = clip(tmp_path / "in.mkv", noise(30), options={"g": "10"})
    with av.open(str(source)) as file:
        start = next(file.demux()).pos - 4
    content = source.read_bytes()
    source.write_bytes(content[:start] + bytes(100) + content[start + 100 :])
    with pytest.raises(ValueError, match=r"in\.mkv is damaged"):
        list(ffcore.read_video(source))


@pytest.mark.parametrize("offset", ["0", "5"])
def test_matroska_that_has_lost_the_end_of_its_header_too_is_refused(tmp_path, offset):
    muxing = {"cluster_size_limit": "1000", "output_ts_offset": offset}
    source = clip(tmp_path / "in.mkv", noise(30), options={"g": "10"}, muxing=muxing)
    assert len(list(ffcore.read_video(source))) == 30
    content = source.read_bytes()
    start = content.index(bytes.fromhex("1f43b675")) - 30  # before the first cluster
    source.write_bytes(content[:start] + bytes(3000) + content[start + 3000 :])
    with pytest.raises(ValueError, match=r"in\.mkv is damaged"):
        list(ffcore.read_video(source))


def test_a_recording_may_begin_between_key_frames(tmp_path):
    source = clip(tmp_path / "in.ts", noise(30), options={"g": "10", "sc_threshold": "0"})
    whole, content = list(ffcore.read_video(source)), source.read_bytes()
    source.write_bytes(content[len(content) // 6 // 188 * 188 :])
    assert np.array_equal(list(ffcore.read_video(source)), whole[10:])


@pytest.mark.parametrize("suffix", ["txt", "nfo", "bin", "idf", "mp4", "h264", "jpg", "srt"])
def test_text_is_not_a_video(tmp_path, suffix):
    (tmp_path / f"notes.{suffix}").write_bytes(b"Some notes on a film.\n" * 2000)
    with pytest.raises(ValueError, match=f"notes.{suffix}"):
        ffcore.read_video(tmp_path / f"notes.{suffix}")


@pytest.mark.parametrize("suffix", ["png", "jpg", "avif"])
def test_a_photo_is_not_a_video(tmp_path, suffix):
    ffcore.write_image(tmp_path / f"photo.{suffix}", bars())
    with pytest.raises(ValueError, match="still image"):
        ffcore.read_video(tmp_path / f"photo.{suffix}")


def test_cover_art_is_not_a_video(tmp_path):
    def as_cover(video):
        video.disposition = av.stream.Disposition.attached_pic

    song = tmp_path / "song.mp4"
    clip(song, [bars()], codec="png", layout="rgb24", sounds=["aac"], prepare=as_cover)
    with pytest.raises(ValueError, match="holds no video"):
        ffcore.read_video(song)


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_no_input_is_replaced_through_a_link(tmp_path, link):
    source, frame = clip(tmp_path / "in.mp4", [bars()]), tmp_path / "1.png"
    ffcore.write_image(frame, bars())
    for given, file in ((source, source), (tmp_path, frame)):
        link(file, tmp_path / f"{file.stem}.mov")
        with pytest.raises(ValueError, match="is the source"):
            ffcore.map_video(np.invert, given, tmp_path / f"{file.stem}.mov")


def test_the_destination_is_checked_before_any_work(tmp_path):
    source = clip(tmp_path / "in.mp4", [bars()])
    (tmp_path / "taken.mp4").mkdir()
    with pytest.raises(OSError, match=r"taken\.mp4"):
        ffcore.map_video(pytest.fail, source, tmp_path / "taken.mp4")


def test_the_function_sees_each_frame_once_and_must_keep_to_one_size(tmp_path):
    source, heights = clip(tmp_path / "in.mp4", noise(3)), iter([40, 40, 20])
    with pytest.raises(ValueError, match=r"\(40, 64, 3\).*\(20, 64, 3\)"):
        graded(source, lambda frame: frame[: next(heights)])
    assert list(tmp_path.iterdir()) == [source]


FORK = """
import gc, os, signal, sys
import numpy as np
import ffcore

gc.disable()
source, result = sys.argv[1:]
video = ffcore.read_video(source)
whole = list(video)
ffcore.map_video(np.invert, source, result, progress=False)
dropped, resumed, kept = iter(video), iter(video), iter(video)
next(dropped), next(resumed), next(kept)
child = os.fork()
if child == 0:
    signal.alarm(30)
    del dropped
    gc.collect()
    assert np.array_equal(list(video), whole) and np.array_equal(list(resumed), whole[1:])
    ffcore.map_video(np.invert, source, result, progress=False)
    sys.exit()
assert os.waitpid(child, 0)[1] == 0
assert np.array_equal(list(resumed), whole[1:])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_reads_grades_and_exits(tmp_path):
    source = clip(tmp_path / "in.mp4", noise(40))
    command = [sys.executable, "-c", FORK, source, tmp_path / "out.mp4"]
    subprocess.run(command, check=True, timeout=90)
