"""Writes are whole, keep permissions, and never replace what a reader made."""

import os
import stat

import pytest

from ffcore import FlowBasis, plots
from ffcore.io import locations, results
from ffcore.io.paths import atomic, existing


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_stays_private_even_while_it_is_written(tmp_path):
    (path := tmp_path / "mine.txt").touch(0o600)
    with atomic(path) as scratch:
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
        scratch.write_text("new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_an_error_names_the_whole_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.*photo\.jpg"):
        existing(tmp_path / "absent" / "photo.jpg")
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=r"file.*out\.png"), atomic(tmp_path / "file" / "out.png"):
        pytest.fail("the work must not start")


def test_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    FlowBasis.learn([[0, 1], [1, 0]]).save("~/basis.npz")
    assert (tmp_path / "basis.npz").is_file() and len(FlowBasis.load("~/basis.npz")) == 1


def test_a_long_or_odd_input_gives_a_valid_name(tmp_path):
    name = results.labelled("look.cube", ["猫" * 80 + ".jpg", 'a:b*"?.png', "frames/"])
    (tmp_path / name).touch()
    assert results.labelled("x.npz", ['a:b*"?.png', "frames/"]) == "x-a_b_-frames.npz"


def test_a_notebook_run_by_hand_replaces_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("FFCORE_FIGURES")
    monkeypatch.setattr(locations, "figures_folder", lambda: tmp_path)
    for text, inputs in [("1", ["day.jpg"]), ("2", ["day.jpg"]), ("1", ["day.jpg"]), ("3", [""])]:
        with plots.saving("local/look.cube", inputs) as path:
            path.write_text(text)
    made = {p.relative_to(tmp_path).as_posix(): p.read_text() for p in tmp_path.rglob("*.cube")}
    assert made == {
        "local/look-day.cube": "1",
        "local/look-day-2.cube": "2",
        "local/demo/look.cube": "3",
    }
    assert "look-day-2.cube" in capsys.readouterr().out
