"""Every function gives one result for any form of an image, and ignores what is transparent."""

import io
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import ffcore
from ffcore import colour, images, motion, scenes, shape
from tests.io.image_samples import exif, saved

PHOTO = scenes.photo("chelsea", longest=151)
LIT, SHADED = scenes.relight(PHOTO, stops=1), scenes.cast_shadow(PHOTO).shadowed
MOVED, FARTHER = np.roll(PHOTO, 2, axis=1), np.roll(PHOTO, 5, axis=1)
RABBIT = scenes.rabbit()
HIDDEN = scenes.hide(RABBIT, PHOTO, size=0.7).image


def on_its_side(image):
    """As a phone stores it: turned, with the EXIF orientation that turns it back."""
    return Image.open(io.BytesIO(saved(np.rot90(image), "PNG", exif=exif(6))))


# Each is given two functions, which change the form of its first and of its other images.
CALLS = {
    "match": lambda a, b: colour.match(a(PHOTO), b(LIT)).apply(a(PHOTO)),
    "estimate_flow": lambda a, b: colour.estimate_flow(a(PHOTO), b(LIT), sigma=0.05).vectors,
    "match_locally": lambda a, b: colour.match_locally(a(PHOTO), b(LIT)).image,
    "shadow_depth": lambda a, b: colour.shadow_depth(a(SHADED), b(PHOTO)),
    "scene_distance": lambda a, b: colour.scene_distance(a(PHOTO), b(MOVED)),
    "eigenflows": lambda a, b: (
        colour.learn_eigenflows([a(PHOTO), b(LIT)], n_pairs=2).variances[0] / 1e3
    ),
    "optical_flow": lambda a, b: motion.optical_flow(a(PHOTO), b(MOVED), method="template"),
    "split_layers": lambda a, b: motion.split_layers(a(PHOTO), b(MOVED)).flow,
    "learn_modes": lambda a, b: motion.learn_modes([a(PHOTO), b(MOVED), b(FARTHER)]).components[0],
    "find_edges": lambda a, b: shape.find_edges(a(PHOTO)),
    "detect": lambda a, b: shape.Detector(RABBIT).detect(a(HIDDEN))[0].box / 151,
    "Manifold": lambda a, b: ffcore.Manifold(a(PHOTO)).distance(b(LIT)),
    "Sampler": lambda a, b: images.flatten(images.as_image(ffcore.Sampler(seed=0)(a(PHOTO)))),
}
FORMS = {
    "16 bits": lambda x: x * np.uint16(257),
    "big-endian": lambda x: (x * np.uint16(257)).astype(">u2"),
    "float": lambda x: x / 255,
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "strided": lambda x: np.asfortranarray(x[::-1, ::-1, ::-1])[::-1, ::-1, ::-1],
    "Pillow": Image.fromarray,
    "Pillow CMYK": lambda x: Image.fromarray(x).convert("CMYK"),
    "Pillow, on its side": on_its_side,
    "masked nowhere": np.ma.array,
    "opaque alpha": lambda x: np.dstack([x, np.full_like(x[..., 0], 255)]),
}
MISTAKES = {
    r"span 0\.\.1": lambda x: x * 1.0,
    "NaN": lambda x: np.where(x == x.max(), np.nan, x / 255),
    "channels-first": lambda x: x.transpose(2, 0, 1),
    "int64": lambda x: x.astype(np.int64),
}


def values(result):
    array = np.asarray(result)
    array = images.to_unit(array) if array.dtype.kind == "u" else array
    return array[..., :3] if array.ndim == 3 else array


def holed(seed):
    """Makes a rectangle transparent, with other colours hidden under it each time."""
    rng = np.random.default_rng(seed)

    def hole(image):
        result = FORMS["opaque alpha"](image)
        result[20:60, 30:90] = rng.integers([256, 256, 256, 1], size=(40, 60, 4))
        return result

    return hole


@pytest.mark.parametrize("name", CALLS)
def test_any_form_gives_the_same_result(name):
    expected = values(CALLS[name](np.array, np.array))
    for form, change in FORMS.items():
        assert np.abs(values(CALLS[name](change, np.array)) - expected).mean() < 0.002, form


@pytest.mark.parametrize("name", CALLS)
def test_mistakes_are_named(name):
    for message, change in MISTAKES.items():
        with pytest.raises(ValueError, match=message):
            CALLS[name](change, np.array)


@pytest.mark.parametrize("name", CALLS)
def test_hidden_colours_change_nothing_that_is_seen(name):
    results = CALLS[name](holed(0), holed(1)), CALLS[name](holed(2), holed(3))
    if name.startswith("match"):
        results = map(images.flatten, results)
    assert np.allclose(*map(values, results), atol=1e-5)


@pytest.mark.parametrize("name", ["optical_flow", "split_layers"])
def test_a_still_hole_does_not_vote_for_no_motion(name):
    assert np.abs(CALLS[name](holed(0), holed(1))[10:-10, 10:-20] - [2, 0]).mean() < 0.1


def masked(filler):
    """Masks the rectangle of `holed`, which then holds `filler`."""

    def mask(image):
        result = np.ma.array(image / 255)
        result[20:60, 30:90] = filler
        result[20:60, 30:90] = np.ma.masked
        return result

    return mask


@pytest.mark.parametrize("name", CALLS)
def test_masked_values_change_nothing(name):
    results = CALLS[name](masked(np.nan), masked(-9999)), CALLS[name](masked(0), masked(1))
    assert np.allclose(*map(values, results), atol=1e-5)


def test_a_masked_target_is_matched_as_by_the_mask_keyword():
    target = masked(np.nan)(LIT)
    expected = colour.match(PHOTO, LIT / 255, mask=~target.mask[..., 0]).apply(PHOTO)
    assert np.array_equal(colour.match(PHOTO, target).apply(PHOTO), expected)


def test_the_rim_of_a_mask_is_no_edge():
    photo = np.full((100, 150, 3), 240, np.uint8)
    photo[:, 120:] = 30
    edges = shape.find_edges(masked(np.nan)(photo))
    assert edges[:, 115:125].any() and not edges[:, :110].any()


def test_line_maps_keep_their_mask_and_their_turn():
    lines = np.where(RABBIT > 0, 255, 0).astype(np.uint8)
    spoilt = lines / 255
    spoilt[:40] = np.nan
    assert np.array_equal(shape.Detector(on_its_side(lines)).drawing, lines > 0)
    lines[:40] = 0
    assert np.array_equal(shape.Detector(np.ma.masked_invalid(spoilt)).drawing, lines > 0)


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 4), (np.float64, 1)])
def test_a_large_image_is_shrunk_without_a_float_copy(dtype, channels):
    """Each 20 x 20 block is one colour, but for a transparent stripe that must not count."""
    small = np.random.default_rng(0).integers(1, 256, (105, 110, channels), np.uint8).squeeze()
    small = small if dtype == np.uint8 else small / 255
    large = small.repeat(20, axis=0).repeat(20, axis=1)
    if channels == 4:
        large[..., 3], small[..., 3] = 200, 190
        large[::20] = 255, 255, 255, 0
    tracemalloc.start()
    result = images.shrink(large, 110)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.allclose(result, small, atol=1e-5)
    assert peak < 2 * large.shape[0] * large.shape[1]
