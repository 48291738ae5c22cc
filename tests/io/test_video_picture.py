"""What is shown: colours, orientation, pixel shape and fields."""

from fractions import Fraction

import av
import numpy as np
import pytest

import ffcore
from tests.io.clips import COLOURS, bars, centres, clip, first, graded, joined, stored

HLG, PQ = 18, 16


def ycbcr(picture, red, blue, full):
    """A 4:4:4 frame by the standards' own equations, given the weights of red and blue."""
    rgb = picture / 255
    luma = rgb @ [red, 1 - red - blue, blue]
    cb, cr = (rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red)
    black, white, swing = (0, 255, 255) if full else (16, 219, 224)
    planes = np.rint([black + white * luma, 128 + swing * cb, 128 + swing * cr])
    return av.VideoFrame.from_ndarray(planes.astype(np.uint8), "yuv444p")


@pytest.mark.parametrize(
    ("size", "weights", "tags"),
    [
        ((1280, 720), (0.2126, 0.0722), {}),
        ((720, 1280), (0.2126, 0.0722), {}),
        ((720, 576), (0.299, 0.114), {}),
        ((1280, 720), (0.299, 0.114), {"colorspace": 6}),
        ((64, 48), (0.2126, 0.0722), {"colorspace": 1, "color_range": 2}),
    ],
)
def test_the_matrix_and_range_are_a_players(tmp_path, size, weights, tags):
    frame = ycbcr(bars(*size), *weights, full="color_range" in tags)
    source = clip(tmp_path / "in.mp4", [frame], layout="yuv444p", **tags)
    assert np.abs(centres(first(source)) - COLOURS).max() <= 2
    assert np.abs(centres(first(graded(source))) - COLOURS).max() <= 3


def wide_clip(path, picture, primaries, curve, **more):
    tags = {"colorspace": 9, "color_primaries": primaries, "color_trc": curve, "color_range": 1}
    convert = {"dst_colorspace": "BT2020", "dst_color_range": 1}
    return clip(path, [picture] * 2, layout="yuv420p10le", convert=convert, **tags, **more)


def samples(path):
    """The stored 10-bit Y, Cb and Cr of the first frame, as `(3, H, W)`."""
    frame = stored(path)[0].reformat(format="yuv444p16le", threads=1)
    return frame.to_ndarray().transpose(2, 0, 1).astype(int) >> 6


def test_display_p3_is_converted_to_srgb(tmp_path):
    srgb_to_p3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
    colours = np.array([[200, 60, 60], [70, 180, 70], [60, 60, 200], [224, 172, 140]])
    linear = ((colours / 255 + 0.055) / 1.055) ** 2.4 @ srgb_to_p3.T
    p3 = np.rint(65535 * (1.055 * linear ** (1 / 2.4) - 0.055)).astype(np.uint16)
    source = wide_clip(tmp_path / "in.mov", bars(colours=p3), 12, 13)
    assert np.abs(centres(first(source)) - colours).max() <= 4


@pytest.mark.parametrize("curve", [HLG, PQ])
def test_hdr_stays_hdr_and_is_graded_as_it_is_shown(tmp_path, curve):
    signal = [[0.2] * 3, [0.5] * 3, [0.7] * 3, [0.74] * 3, [0.6, 0.2, 0.2], [0.1, 0.6, 0.1]]
    signal += [[0.55, 0.5, 0.45], [0.4, 0.43, 0.5]]
    picture = bars(128, colours=(np.array(signal) * 65535).astype(np.uint16))
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    options = {"x264-params": f"mastering-display={display}:cll=900,300"} if curve == PQ else {}
    source = wide_clip(tmp_path / "in.mov", picture, 9, curve, options=options)
    seen = []

    def look(frame):
        """The identity on the first frame, and a warm, pale look on the second."""
        changed = (0.5 * frame + 0.4 * frame[..., 1:2] + [20, 8, 0]).astype(np.uint8)
        seen.append(changed if seen else frame)
        return seen[-1]

    result = graded(source, look)
    old, new = stored(source)[0], stored(result)[0]
    assert (new.format.name, new.color_primaries, new.color_trc) == ("yuv420p10le", 9, curve)
    assert np.abs(samples(result) - samples(source))[:, 24, 8::16].max() <= 4  # of 1023
    for name in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL") if options else ():
        assert bytes(new.side_data[name]) == bytes(old.side_data[name])
    greys = centres(seen[0], 8)[:4]
    assert np.ptp(greys, axis=1).max() <= 2 and np.all(np.diff(greys[:, 0]) > 2)
    assert centres(seen[0], 8)[4, 1] < greys[0, 1]  # a red beyond sRGB has less green than stored
    for expected, shown in zip(seen, ffcore.read_video(result), strict=True):
        assert np.abs(centres(shown, 8) - centres(expected, 8))[[0, 1, 2, 3, 6, 7]].max() <= 4
    # Tone mapping is steep for the two vivid bars, and magnifies the encoder's rounding.
    assert np.abs(centres(shown, 8) - centres(expected, 8)).max() <= 10


def test_ten_bits_outlast_an_eight_bit_function(tmp_path):
    greys = np.repeat(64 * np.arange(500, 516, dtype=np.uint16)[:, None], 3, axis=1)
    source = wide_clip(tmp_path / "in.mov", bars(512, colours=greys), 1, 1)
    before = samples(source)[0, 24, 16::32]
    after = samples(graded(source, lambda frame: frame + np.uint8(20)))[0, 24, 16::32]
    assert np.abs(after - before - 20 * 876 / 255).max() < 1.5 and len(set(after)) > 9


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_all_eight_orientations(tmp_path, turn, mirror):
    picture = bars()
    picture[:24] //= 3
    source = clip(
        tmp_path / "in.mp4", [picture], prepare=lambda v: v.set_display_rotation(turn, hflip=mirror)
    )
    expected = np.rot90(picture, turn // 90)[:, :: -1 if mirror else 1].astype(int)
    for path in (source, graded(source)):
        assert np.abs(first(path) - expected).mean() < 6


@pytest.mark.parametrize(("turn", "shape"), [(0, (48, 96, 3)), (90, (96, 48, 3))])
def test_pixels_are_made_square(tmp_path, turn, shape):
    source = clip(
        tmp_path / "in.mp4",
        [bars()],
        sample_aspect_ratio=Fraction(3, 2),
        prepare=lambda video: video.set_display_rotation(turn),
    )
    assert first(source).shape == first(graded(source)).shape == shape


def test_a_change_of_size_is_fitted_between_bars(tmp_path):
    parts = clip(tmp_path / "a.ts", [bars()] * 3), clip(tmp_path / "b.ts", [bars(128, 48)] * 3)
    source = joined(tmp_path / "in.ts", *parts)
    for path in (source, graded(source)):
        frames = np.array(list(ffcore.read_video(path)))
        assert frames.shape == (6, 48, 64, 3) and frames[-1, :8].max() < 8
        assert np.abs(centres(frames[-1]) - COLOURS).max() < 8


def moving_bar(moment):
    picture = np.zeros((48, 128, 3), np.uint8)
    picture[:, 8 * moment : 8 * moment + 16] = 220
    return picture


def interlaced_clip(path, order):
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(width=128, height=48, format="yuv420p", time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink")).configure()
    frames, later = [], slice(order == "tff", None, 2)
    for moment in range(0, 12, 2):
        woven = moving_bar(moment)
        woven[later] = moving_bar(moment + 1)[later]
        graph.push(av.VideoFrame.from_ndarray(woven).reformat(format="yuv420p", threads=1))
        frames.append(graph.pull())
    return clip(path, frames, options={"flags": "+ildct+ilme"})


def assert_moments(path, moments):
    for frame, moment in zip(ffcore.read_video(path), moments, strict=True):
        assert np.abs(frame.astype(int) - moving_bar(moment)[: len(frame)]).mean() < 4


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlacing_is_undone_for_reading_and_kept_in_grading(tmp_path, order, suffix):
    source = interlaced_clip(tmp_path / "in.ts", order)
    result = graded(source, suffix=suffix)
    assert_moments(source, range(0, 12, 2))
    assert_moments(result, range(0, 12, 2))
    for old, new in zip(stored(source), stored(result), strict=True):
        assert new.interlaced_frame
        assert np.abs(old.to_ndarray().astype(int) - new.to_ndarray()).mean() < 1


def test_fields_become_frames_when_their_rows_move(tmp_path):
    result = graded(interlaced_clip(tmp_path / "in.ts", "bff"), lambda frame: frame[1:31])
    assert_moments(result, range(12))
    assert np.allclose([frame.time for frame in stored(result)], np.arange(12) / 50)


@pytest.mark.parametrize(
    ("element", "kept"),
    [(b"\xdd", np.s_[:, :-16]), (b"\xcc", np.s_[:, 16:]), (b"\xbb", np.s_[16:])],
)
def test_a_crop_that_the_container_states(tmp_path, element, kept):
    """Matroska's DisplayUnit is rewritten as a PixelCrop of 16: on the right, left and top."""
    picture = bars() // np.repeat(np.uint8([3, 1]), [16, 32])[:, None, None]
    path = clip(tmp_path / "cropped.mkv", [picture] * 5, muxing={"write_crc32": "0"})
    path.write_bytes(
        path.read_bytes().replace(b"\x54\xb2\x81\x04", b"\x54" + element + b"\x81\x10")
    )
    result = graded(path)
    for shown in (first(path), first(result)):
        assert shown.shape == picture[kept].shape
        assert np.median(np.abs(shown.astype(int) - picture[kept])) <= 2
    assert [frame.time for frame in stored(result)] == pytest.approx(np.arange(5) / 25)
