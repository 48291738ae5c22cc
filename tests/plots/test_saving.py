"""Saved figures are small, repeatable, and as good as matplotlib's own."""

import io

import numpy as np
import pytest
from PIL import Image

from ffcore import plots, scenes
from ffcore.io import locations
from ffcore.plots import png

COMMITTED = [*locations.ROOT.glob("figures/*.png"), *locations.ROOT.glob("docs/images/*.png")]


def decoded(file):
    return np.asarray(Image.open(file).convert("RGB")).astype(int)


def gallery(columns):
    fig, panels = plots.figure(1, columns, height=4, data="real", squeeze=False)
    for panel, name in zip(panels.flat, scenes.PHOTOS, strict=False):
        plots.picture(panel, scenes.photo(name), name)
    return fig


def by_matplotlib(fig):
    buffer = io.BytesIO()
    fig.savefig(buffer, dpi=130)
    return decoded(buffer)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FFCORE_FIGURES", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("path", COMMITTED, ids=lambda path: path.name)
def test_a_committed_figure_is_under_500_kb(path):
    assert path.stat().st_size < 500_000


@pytest.mark.parametrize("tolerance", [0, 2, 4])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (40, 25), (25, 40)])
def test_no_value_moves_past_the_tolerance_and_white_stays(shape, tolerance):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    pixels[3::4] = 255
    result = decoded(io.BytesIO(png.encode(pixels, tolerance)))
    assert np.abs(result - pixels).max() <= tolerance
    assert (result[3::4] == 255).all()


def test_a_figure_of_photos_is_brought_under_the_limit_repeatably(folder):
    plots.save(gallery(3), "saved.png")
    plots.show(gallery(3), "shown.png")
    content = (folder / "saved.png").read_bytes()
    assert len(content) < 500_000 and content == (folder / "shown.png").read_bytes()
    errors = decoded(folder / "saved.png") - by_matplotlib(gallery(3))
    assert 0 < np.abs(errors).max() <= 4 and np.abs(errors.mean(axis=(0, 1))).max() < 0.5


@pytest.mark.parametrize(
    ("columns", "name", "inputs"),
    [(1, "a.png", []), (3, "local/a.png", []), (3, "a.png", ["my.jpg"])],
)
def test_a_small_figure_or_the_readers_own_loses_nothing(folder, columns, name, inputs):
    plots.save(gallery(columns), name, inputs)
    assert np.array_equal(decoded(folder / name), by_matplotlib(gallery(columns)))


def test_resolution_gives_way_when_rounding_is_not_enough(folder):
    fig, panels = plots.figure(2, 4, height=6.5, data="real")
    for number, panel in enumerate(panels.flat):
        plots.picture(panel, np.rot90(scenes.photo("astronaut"), number))
    plots.save(fig, "large.png")
    assert 350_000 < (folder / "large.png").stat().st_size < 500_000
    assert 990 <= decoded(folder / "large.png").shape[1] < 1430
