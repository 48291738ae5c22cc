"""Every public function, on a small and on a large input."""

import tempfile
from collections import deque
from pathlib import Path

import cv2
import numpy as np

import ffcore
from benchmarks import report
from benchmarks.speed import inputs
from benchmarks.speed.inputs import frame_pair, photo, relit_pair, shadow_pair
from benchmarks.speed.timing import duration, race
from ffcore import colour, datasets, motion, scenes, shape, speech


def one(seed, size):
    return [photo(seed, size)]


def with_shape(seed, size):
    """A drawing, a photo of it, the photo's edges and its box."""
    hidden = scenes.hide(scenes.rabbit(), photo(seed), turn=10, seed=seed)
    image = inputs.grainy(cv2.resize(hidden.image, size), seed)
    return scenes.rabbit(), image, shape.find_edges(image), hidden.box * size[0] / inputs.VGA[0]


def image_jobs(folder):
    def saved(suffix):
        def make(seed, size):
            ffcore.write_image(folder / f"photo{suffix}", photo(seed, size))
            return [folder / f"photo{suffix}"]

        return make

    def saved_drawing(seed, size):
        ffcore.write_image(folder / "ink.png", cv2.resize(255 * scenes.rabbit().astype("u1"), size))
        return [folder / "ink.png"]

    def filmed(seed, size):
        writer = cv2.VideoWriter(str(folder / "in.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, size)
        for frame in inputs.clip()[seed : seed + 5]:
            writer.write(cv2.resize(frame, size))
        writer.release()
        return [folder / "in.mp4"]

    def with_look(seed, size):
        return inputs.look(seed), photo(seed, size)

    def with_local_match(seed, size):
        return colour.match_locally(*(pair := shadow_pair(seed, size))), pair[0]

    def with_person(seed, size):
        zoom = min(size) / max(people[seed].shape)
        image = cv2.resize(people[seed], None, None, zoom, zoom)
        return image, *shape.window_of(joints[seed] * zoom)

    people, joints = datasets.load_parse()
    poser, grade = shape.PoseModel.learn(people[-20:], joints[-20:]), inputs.look(0).apply
    return {
        "read_image, JPEG": (saved(".jpg"), ffcore.read_image),
        "read_image, PNG": (saved(".png"), ffcore.read_image),
        "write_image, JPEG": (one, lambda a: ffcore.write_image(folder / "out.jpg", a)),
        "write_image, PNG": (one, lambda a: ffcore.write_image(folder / "out.png", a)),
        "read_video, 5 frames": (filmed, lambda path: deque(ffcore.read_video(path), 0)),
        "map_video, 5 frames": (
            filmed,
            lambda path: ffcore.map_video(grade, path, folder / "out.mp4", progress=False),
        ),
        "colour.estimate_flow": (relit_pair, lambda *a: colour.estimate_flow(*a, sigma=8 / 255)),
        "colour.match": (relit_pair, colour.match),
        "colour.match, n_modes=9": (relit_pair, lambda *a: colour.match(*a, n_modes=9)),
        "ColourFlow.apply": (with_look, colour.ColourFlow.apply),
        "colour.rms_error": (relit_pair, colour.rms_error),
        "colour.fit_baseline": (relit_pair, lambda *a: colour.fit_baseline(*a, model="linear")),
        "colour.patchwise_linear": (shadow_pair, colour.patchwise_linear),
        "colour.match_locally": (shadow_pair, colour.match_locally),
        "LocalMatch.apply": (with_local_match, colour.LocalMatch.apply),
        "colour.find_shadows": (shadow_pair, colour.find_shadows),
        "colour.scene_distance": (shadow_pair, colour.scene_distance),
        "motion.optical_flow": (frame_pair, motion.optical_flow),
        "motion.match_blocks": (frame_pair, motion.match_blocks),
        "motion.split_layers": (frame_pair, motion.split_layers),
        "Sampler": (one, ffcore.Sampler()),
        "Manifold.distance": (relit_pair, lambda a, b: ffcore.Manifold(a).distance(b)),
        "shape.read_drawing": (saved_drawing, shape.read_drawing),
        "shape.find_edges": (one, shape.find_edges),
        "shape.trace": (with_shape, lambda *a: shape.trace(a[2])),
        "shape.find_segments": (with_shape, lambda *a: shape.find_segments(a[2])),
        "shape.align": (with_shape, lambda drawing, _, *a: shape.align(drawing, *a)),
        "Detector.detect": (with_shape, lambda drawing, a, *_: shape.Detector(drawing).detect(a)),
        "PoseModel.align": (with_person, poser.align),
    }


def counted_jobs(folder):
    """Each has a unit, a small and a large count, a maker of inputs, and a function."""

    def features(seed, count):
        return np.random.default_rng(seed).random((2, count, 2))

    def flows(seed, count):
        return [np.random.default_rng(seed).normal(size=(count, 16, 16, 16, 3))]

    def table(seed, size):
        flow = colour.ColourFlow.from_vectors(
            np.random.default_rng(seed).random((size,) * 3 + (3,))
        )
        flow.to_cube(folder / "in.cube")
        return [flow]

    def people(seed, count):
        return [part[seed : seed + count] for part in datasets.load_parse()]

    def words(seed, count):
        pitches = np.random.default_rng(seed).uniform(-0.2, 0.2, (count, 2))
        return [[[scenes.vowels(pitch=pitch) for pitch in pair] for pair in pitches]]

    def learn_speech(pairs):
        speech.learn_modes([speech.spectrogram(word, scenes.RATE) for word in p] for p in pairs)

    def estimate(*pair):
        return ffcore.FeatureFlow.estimate(*pair, axes=[np.linspace(0, 1, 32)] * 2, sigma=0.05)

    return {
        "FeatureFlow.estimate": ("points", 1000, 1_000_000, features, estimate),
        "FlowBasis.learn": (
            "flows",
            100,
            2000,
            flows,
            lambda f: ffcore.FlowBasis.learn(f, n_modes=64),
        ),
        "ColourFlow.to_cube": ("a side", 17, 65, table, lambda f: f.to_cube(folder / "out.cube")),
        "ColourFlow.from_cube": (
            *("a side", 17, 65, table),
            lambda _: colour.ColourFlow.from_cube(folder / "in.cube"),
        ),
        "motion.learn_modes": (
            *("frames", 20, 280),
            lambda seed, count: [inputs.clip()[seed : seed + count]],
            motion.learn_modes,
        ),
        "PoseModel.learn": ("photos", 10, 100, people, shape.PoseModel.learn),
        "speech.learn_modes": ("pairs", 10, 100, words, learn_speech),
    }


def cells(make, function, sizes):
    found = []
    for size, repeats in zip(sizes, (5, 1), strict=True):
        (cost,) = race(
            lambda seed, size=size: make(seed, size), function, repeats=repeats, rest=0.1
        )
        found.append(f"{duration(cost.seconds)}, {cost.megabytes:.0f} MB")
    return found


def functions():
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [f"`{name}`", *cells(make, function, (inputs.VGA, inputs.PHONE))]
            for name, (make, function) in image_jobs(Path(folder)).items()
        ]
        report.table("images", ["Call", "640 x 480", "12 MP"], rows)
        rows = [
            [f"`{name}`, {small:,} and {large:,} {unit}", *cells(make, function, (small, large))]
            for name, (unit, small, large, make, function) in counted_jobs(Path(folder)).items()
        ]
        report.table("counts", ["Call", "Small", "Large"], rows)
