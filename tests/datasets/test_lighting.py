import numpy as np
import pytest

import ffcore
from ffcore import datasets


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setenv("FFCORE_DATA", str(tmp_path))

    def write(name, image):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        ffcore.write_image(tmp_path / name, image)

    return write


def flat(level):
    return np.full((12, 16, 3), level, np.uint8)


def test_scenes_and_their_frames_come_in_order_of_name(write):
    for name, level in {"b/01": 4, "b/00": 3, "a/01": 2, "a/00": 1}.items():
        write(f"lighting_test/exposures/{name}.png", flat(level))
    scenes = datasets.load_scenes("lighting_test/exposures")
    levels = [(name, [frame[0, 0, 0] for frame in frames]) for name, frames in scenes]
    assert levels == [("a", [1, 2]), ("b", [3, 4])]


def test_the_black_of_an_aligned_reference_is_unknown_and_so_is_its_rim(write):
    aligned = flat(90)
    aligned[:, :4] = 0
    write("pairs/hwang/mart/input.png", flat(50))
    write("pairs/hwang/mart/reference_aligned.png", aligned)
    (pair,) = datasets.load_hwang()
    assert pair.known[:, 6:].all() and not pair.known[:, :6].any()


def test_the_shadowed_photo_is_the_source(write):
    write("shadows/shadow/p1.jpg", flat(50))
    write("shadows/free/p1.jpg", flat(200))
    (pair,) = datasets.load_shadows(8)
    assert pair.source.shape == (6, 8, 3)
    assert np.allclose([pair.source.mean(), pair.target.mean()], [50, 200], atol=1)
