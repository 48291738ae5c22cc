"""Folders of frames: read whole and in order, or refused by cause."""

import numpy as np
import pytest

import ffcore
from tests.io.clips import graded, stored


def fill(folder, names):
    """Image i is grey at level 20 i."""
    for number, name in enumerate(names.split("|")):
        name += "" if name.endswith((".jpg", ".png")) else ".png"
        ffcore.write_image(folder / name, np.full((16, 16, 3), 20 * number, np.uint8))
    return folder


@pytest.mark.parametrize(
    "names",
    [
        "frame|frame (2)|frame (3)|frame (10)",
        "IMG_7|IMG_7 (1)|IMG_7 (2)|IMG_7 (3)",
        "9.9|10|10.05|10.2|10.25",
        "t0,25|t0,5|t1,0",
        "1.8|1.9|1.10|1.11|2.1",
        "-10|-2|-1|0|1",
        "ev-2|ev-0.5|ev0|ev+1",
        "frame-1|frame-2|frame-10",
        "2023-12-31 23.59.58|2023-12-31 23.59.59|2024-01-01 00.00.00",
        "1305031102.175304|1305031102.2|1305031103.01",
        "a1.png|a2.jpg|A3.png",
        "IMG_9998|IMG_9999|IMG_0001",
        "100_9990|100_9997|100_0002|100_0003",
        "IMG_0001|IMG_0002|IMG_5000",
        "step0001|step0100|step5000|step9999",
        "step0000|step9999",
        "dawn|dusk|noon",
    ],
)
def test_frames_are_read_whole_and_in_order(tmp_path, names):
    levels = [round(frame.mean() / 20) for frame in ffcore.read_video(fill(tmp_path, names))]
    assert levels == list(range(names.count("|") + 1))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("1_colour|1_depth|2_colour|2_depth", "two series"),
        ("left1|left2|left3|right1|right2", "two series"),
        ("1.png|1.jpg|2.png|2.jpg", "same name"),
        ("1|01|2", "same number"),
        ("f1|f2|f3|f2 (1)", "copy"),
        ("f1|f2|f2 - Copy", "copy"),
        ("f1|f2|f3|last", "no place"),
        ("31-01-2024|01-02-2024", "day or the month"),
        ("t_-1|t_-2", "minus signs"),
    ],
)
def test_a_folder_in_doubt_is_refused(tmp_path, names, cause):
    with pytest.raises(ValueError, match=cause):
        ffcore.read_video(fill(tmp_path, names))


def test_a_frame_in_an_unread_format_is_not_passed_over(tmp_path):
    (fill(tmp_path, "1|2|4") / "3.exr").write_bytes(b"v/1\x01")
    with pytest.raises(ValueError, match=r"3\.exr"):
        ffcore.read_video(tmp_path)


@pytest.mark.parametrize("odd", [np.zeros((16, 20, 3), np.uint8), np.ones((16, 16), np.uint16)])
def test_another_size_or_a_depth_map_is_refused(tmp_path, odd):
    ffcore.write_image(fill(tmp_path, "1|3") / "2.png", odd)
    with pytest.raises(ValueError, match=r"2\.png is .* 1\.png is 16 x 16"):
        list(ffcore.read_video(tmp_path))


@pytest.mark.parametrize(("frame_rate", "step"), [(None, 0.04), (29.97, 1 / 29.97), (0.5, 2)])
def test_a_folder_is_graded_at_a_given_rate(tmp_path, frame_rate, step):
    result = graded(fill(tmp_path / "frames", "1|2|10"), np.invert, frame_rate=frame_rate)
    assert np.allclose([frame.time for frame in stored(result)], step * np.arange(3))
    assert np.allclose([f.mean() for f in ffcore.read_video(result)], [255, 235, 215], atol=1.5)


def test_deep_grey_frames_are_graded_to_ten_bits(tmp_path):
    ffcore.write_image(tmp_path / "frames/1.png", np.full((16, 16), 257 * 100, np.uint16))
    result = graded(tmp_path / "frames", np.invert)
    assert stored(result)[0].format.name == "yuv420p10le"
    assert np.allclose(list(ffcore.read_video(result)), 155, atol=1)
