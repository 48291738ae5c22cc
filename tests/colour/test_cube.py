"""`.cube` files, against OpenColorIO, FFmpeg and direct formulas."""

from fractions import Fraction

import av
import numpy as np
import PyOpenColorIO as ocio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ffcore import images
from ffcore.colour import ColourFlow
from ffcore.flows import field

RNG = np.random.default_rng(0)
WILD = ColourFlow.from_vectors(RNG.normal(0, 0.2, (7, 7, 7, 3)))
# Half of its pixels are deep shadows, where a steep curve is hardest to follow.
PICTURE = np.vstack([RNG.integers(0, top, (32, 64, 3), np.uint8) for top in (256, 8)])
SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def rows(values, spelling="{:.6f}"):
    return [" ".join(map(spelling.format, row)) for row in values.reshape(-1, 3)]


def curve(size, power):
    return np.linspace(0, 1, size)[:, None] ** np.multiply(power, [1, 1.1, 0.9])


def grid(size, low=0, high=1):
    """A table's inputs, in the file's order."""
    return field.grid_nodes([np.linspace(low, high, size)] * 3)[..., ::-1]


def look(colours):
    return 0.9 * colours**2 + 0.07 * colours[..., [1, 2, 0]] + 0.0123


def save(path, lines):
    path.write_bytes("\n".join([*lines, ""]).encode())
    return path


def by_opencolorio(path, image):
    ocio.ClearAllCaches()
    transform = ocio.FileTransform(str(path), interpolation=ocio.INTERP_BEST)
    result = images.to_unit(image)
    processor = ocio.Config.CreateRaw().getProcessor(transform)
    processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_NONE).applyRGB(result)
    return result.clip(0, 1)


def by_ffmpeg(path, image):
    height, width = image.shape[:2]
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(width=width, height=height, format="rgb24", time_base=Fraction(1, 25)),
        graph.add("lut3d", file=str(path)),
        graph.add("buffersink"),
    ).configure()
    graph.push(av.VideoFrame.from_ndarray(image, format="rgb24"))
    return graph.pull().to_ndarray(format="rgb24")


def levels_apart(first, second):
    return 255 * np.abs(images.to_unit(first, float) - images.to_unit(second, float)).max()


CUBE = rows(look(grid(5)))
FILES = {
    "3-D": ["LUT_3D_SIZE 5", *CUBE],
    "domain": ["LUT_3D_SIZE 5", "DOMAIN_MIN 0.1 -0.5 0", "DOMAIN_MAX 0.9 2 1", *CUBE],
    "wide": ["LUT_3D_SIZE 5", "LUT_3D_INPUT_RANGE 0 1.5", *CUBE],
    "narrow": ["LUT_3D_SIZE 5", "LUT_3D_INPUT_RANGE 0 0.8", *CUBE],
    "1-D": ["LUT_1D_SIZE 9", "DOMAIN_MIN -0.1 0 0", "DOMAIN_MAX 1 2 1", *rows(curve(9, 2))],
    "shaper": [
        *["LUT_1D_SIZE 6", "LUT_1D_INPUT_RANGE 0 1.2", "LUT_3D_SIZE 5", "LUT_3D_INPUT_RANGE -1 3"],
        *rows(4 * curve(6, 0.8) - 1),
        *CUBE,
    ],
}
STEEP = {
    "steep 1-D": ["LUT_1D_SIZE 4096", *rows(curve(4096, 0.3))],
    "steep shaper": ["LUT_1D_SIZE 4096", "LUT_3D_SIZE 5", *rows(curve(4096, 0.15)), *CUBE],
}


@pytest.mark.parametrize("name", FILES | STEEP)
@pytest.mark.parametrize(("dtype", "levels"), [(np.uint8, 0.51), (np.uint16, 0.01), (float, 0.01)])
def test_tables_are_applied_as_opencolorio_applies_them(tmp_path, name, dtype, levels):
    path = save(tmp_path / "a.cube", (FILES | STEEP)[name])
    image = images.from_unit((PICTURE / 255) ** 1.3, dtype)
    ours = ColourFlow.from_cube(path).apply(image)
    assert ours.dtype == dtype and levels_apart(ours, by_opencolorio(path, image)) < levels


def test_a_shaped_flow_moves_features_and_keeps_alpha_and_grey(tmp_path):
    flow = ColourFlow.from_cube(path := save(tmp_path / "a.cube", STEEP["steep shaper"]))
    assert levels_apart(flow(PICTURE / 255), by_opencolorio(path, PICTURE)) < 0.01
    opacity = PICTURE[..., 0]
    expected = np.dstack([flow.apply(PICTURE), opacity])
    assert np.array_equal(flow.apply(np.dstack([PICTURE, opacity])), expected)
    negative = save(tmp_path / "b.cube", ["LUT_1D_SIZE 2", "1 1 1", "0 0 0"])
    assert np.array_equal(ColourFlow.from_cube(negative).apply(opacity), 255 - opacity)


@pytest.mark.parametrize("name", ["3-D", "1-D", "shaper"])
@pytest.mark.parametrize("sides", [["IN"], ["OUT"], ["IN", "OUT"]])
def test_video_range_is_64_to_940(tmp_path, name, sides):
    keywords = [f"LUT_{side}_VIDEO_RANGE" for side in sides]
    flow = ColourFlow.from_cube(save(tmp_path / "video.cube", keywords + FILES[name]))
    image = PICTURE / 255
    fed = (64 + 876 * image) / 1023 if "IN" in sides else image
    given_out = by_opencolorio(save(tmp_path / "plain.cube", FILES[name]), fed)
    expected = (1023 * given_out - 64) / 876 if "OUT" in sides else given_out
    assert levels_apart(flow.apply(image), expected.clip(0, 1)) < 0.01


@pytest.mark.parametrize("title", ["", 'a "title"\nLUT_3D_SIZE 2 # é', "x" * 600])
def test_a_flow_is_written_exactly_at_its_own_size(tmp_path, title):
    WILD.to_cube(path := tmp_path / "wild.cube", title=title)
    assert np.allclose(ColourFlow.from_cube(path).vectors, WILD.vectors, atol=1e-6)
    assert levels_apart(WILD.apply(PICTURE / 255), by_opencolorio(path, PICTURE)) < 0.01
    assert levels_apart(WILD.apply(PICTURE / 255), by_ffmpeg(path, PICTURE)) < 1.01  # it truncates


@pytest.mark.parametrize("name", FILES)
def test_what_was_read_is_written_so_that_both_programs_agree(tmp_path, name):
    flow = ColourFlow.from_cube(save(tmp_path / "in.cube", FILES[name]))
    flow.to_cube(path := tmp_path / "out.cube")
    theirs = by_opencolorio(path, PICTURE)
    assert levels_apart(theirs, by_ffmpeg(path, PICTURE)) < 1.01
    assert levels_apart(theirs, flow.apply(PICTURE / 255)) < 1


@pytest.mark.parametrize("size", [2, 17, 33])
def test_a_flow_is_sampled_at_any_size(tmp_path, size):
    WILD.to_cube(path := tmp_path / "a.cube", size=size)
    written = ColourFlow.from_cube(path)
    nodes = written.nodes.reshape(size, -1, 3)
    assert written.vectors.shape == (size, size, size, 3)
    assert levels_apart(by_opencolorio(path, nodes), WILD.apply(nodes)) < 0.01


def test_a_table_that_would_be_wrong_or_unreadable_is_not_written(tmp_path):
    steep = ColourFlow.from_cube(save(tmp_path / "in.cube", STEEP["steep 1-D"]))
    with pytest.raises(ValueError, match=r"out\.cube.*levels off; pass size="):
        steep.to_cube(tmp_path / "out.cube")
    for size in (1, 130, 16.5):
        with pytest.raises(ValueError, match=f"size must be .*, not {size}"):
            WILD.to_cube(tmp_path / "out.cube", size=size)
    assert not (tmp_path / "out.cube").exists()


def test_the_home_folder_is_expanded(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    WILD.to_cube("~/étalonnage.CUBE")
    assert (tmp_path / "étalonnage.CUBE").exists()
    assert np.allclose(ColourFlow.from_cube("~/étalonnage.CUBE").vectors, WILD.vectors, atol=1e-6)


TWO = ["0 0 0"] * 8


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "no LUT_3D_SIZE"),
        (["0 0 0"], "no LUT_3D_SIZE"),
        (["LUT_3D_SIZE 9999"], "2 to 256"),
        (["LUT_1D_SIZE 70000"], "2 to 65,536"),
        (["LUT_3D_SIZE 2.5", *TWO], "whole number"),
        (["LUT_3D_SIZE 2 3 4", *TWO], "line 1.*1 finite number"),
        (["LUT_3D_SIZE 2"], "0 rows"),
        (["LUT_3D_SIZE 2", *TWO[1:]], "7 rows"),
        (["LUT_3D_SIZE 2", *TWO, *TWO], "line 10.*after the 8 rows"),
        (["LUT_3D_SIZE 2", *["0 nan 0"] * 8], "finite"),
        (["LUT_3D_SIZE 2", *["0,5 0,5 0,5"] * 8], "line 2.*0,5"),
        (["LUT_3D_SIZE 2", *TWO[4:], "0 0", *TWO[5:]], "line 6.*not three numbers"),
        (["LUT_3D_SIZE 3", "LUT_3D_SIZE 2", *TWO], "contradicts an earlier LUT_3D_SIZE"),
        (["LUT_3D_SIZE 2", "LUT_3D_GAMMA 2.2", *TWO], "LUT_3D_GAMMA.*unknown keyword"),
        (["LUT_3D_SIZE 2", "LUT_IN_VIDEO_RANGE 0", *TWO], "line 2"),
        (["LUT_3D_SIZE 2", "LUT_1D_INPUT_RANGE 0 2", *TWO], "no LUT_1D_SIZE"),
        (["LUT_3D_SIZE 2", "LUT_3D_INPUT_RANGE 1 0", *TWO], "must rise"),
        (["LUT_3D_SIZE 2", "LUT_3D_INPUT_RANGE 0 2", "DOMAIN_MAX 3 3 3", *TWO], "contradicts"),
        (["LUT_3D_SIZE 2", "LUT_1D_SIZE 8", "DOMAIN_MAX 2 2 2", *TWO, *TWO], "either table"),
    ],
)
def test_bad_cubes_are_refused_by_name_and_cause(tmp_path, lines, message):
    with pytest.raises(ValueError, match=rf"bad\.cube.*{message}"):
        ColourFlow.from_cube(save(tmp_path / "bad.cube", lines))


HARMLESS = [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: text.replace(" ", "\t"),
    lambda text: text.replace("\n", "  \n\n "),
    lambda text: text.replace("\n", "  # note\n", 4),
    lambda text: "TITLE sans guillemets, é\n# LUT_3D_SIZE 9\n" + text,
    lambda text: text.splitlines()[0] + "\n" + text,
    str.lower,
    str.rstrip,
]
valid_files = st.sampled_from(list(FILES.values()))


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """What a file with some text does to the picture."""
    path = tmp_path_factory.mktemp("cubes") / "mangled.cube"

    def grade(text):
        path.write_bytes(text.encode())
        return ColourFlow.from_cube(path).apply(PICTURE / 255)

    return grade


def assert_right_or_refused(graded, damaged, whole, levels=0.0):
    expected = graded(whole)
    try:
        assert levels_apart(graded(damaged), expected) <= levels
    except ValueError as error:
        assert "mangled.cube as a .cube LUT: " in str(error)


@SEEDED
@given(
    valid_files, st.lists(st.sampled_from(HARMLESS), max_size=4), st.sampled_from(["", "\ufeff"])
)
def test_cubes_as_people_save_them_are_read_alike(graded, lines, edits, mark):
    text = clean = "\n".join([*lines, ""])
    for edit in edits:
        text = edit(text)
    assert np.array_equal(graded(mark + text), graded(clean))


@SEEDED
@given(st.sampled_from(["{:.6f}", "{:.2f}", "{:g}", "{:.5e}", "{}"]), st.integers(1, 60))
def test_a_file_cut_short_is_read_right_or_refused(graded, spelling, lost):
    text = "\n".join(["LUT_3D_SIZE 4", *rows(look(0.95 * grid(4)), spelling), ""])
    assert_right_or_refused(graded, text[:-lost], text, levels=0.26)


@SEEDED
@given(valid_files, st.data())
def test_a_lost_repeated_joined_or_split_line_is_read_right_or_refused(graded, lines, data):
    at = data.draw(st.integers(0, len(lines) - 1))
    line, following = lines[at], lines[at + 1 : at + 2]
    instead = [
        [line, line, *following],
        [" ".join([line, *following])],
        [*line.split(" ", 1), *following],
        [line.rpartition(" ")[0], *following],
        [line + " 1", *following],
        [line.replace(".", ","), *following],
    ]
    if not line[0].isalpha():  # without an optional keyword, it is simply another valid file
        instead.append(following)
    damaged = lines[:at] + data.draw(st.sampled_from(instead)) + lines[at + 2 :]
    assert_right_or_refused(graded, "\n".join([*damaged, ""]), "\n".join([*lines, ""]))


@SEEDED
@given(valid_files, st.floats(0, 1, exclude_max=True), st.sampled_from("xQ_;\0é"), st.booleans())
def test_a_stray_character_is_read_right_or_refused(graded, lines, share, stray, in_header):
    text = "\n".join([*lines, ""])
    at = int(share * (60 if in_header else len(text)))
    assert_right_or_refused(graded, text[:at] + stray + text[at + 1 :], text)
