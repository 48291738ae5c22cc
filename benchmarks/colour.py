"""Colour matching on real scenes, beside its peers, on pixels that no method was fitted to.

Settings were chosen on part of the data. Every third scene or shadow pair, in order of name and
starting with the first, was kept out of that, and is reported apart; but for the only
white-balance scene.
"""

import warnings
from collections import defaultdict
from functools import partial
from itertools import permutations

import cv2
import numpy as np
from skimage.exposure import match_histograms

import ffcore
from benchmarks import report
from ffcore import colour, datasets, images, plots, scenes
from ffcore.colour import rms_error
from ffcore.experiments import capacity

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from colour import colour_correction

SETS = ("exposures", "webcams", "charts", "white_balance", "objects")
PAIRS = 8  # at most, from each scene


def held_out(name, index):
    return index % 3 == 0 and name != "white_balance"


def scene_pairs(name):
    """(is it held out, source, target); exposures are paired up to two steps apart."""
    rng = np.random.default_rng(1)
    for index, folder in enumerate(sorted(datasets.real_data(f"lighting/{name}").iterdir())):
        frames = ffcore.read_video(folder)
        pairs = [
            (i, j)
            for i, j in permutations(range(len(frames)), 2)
            if name != "exposures" or abs(i - j) <= 2
        ]
        for i, j in rng.permutation(pairs)[:PAIRS]:
            yield held_out(name, index), images.rgb(frames[i]), images.rgb(frames[j])


def by_histograms(source, target, others):
    matched = match_histograms(source, target, channel_axis=-1)[0]
    order = source[0].argsort(axis=0)
    curves = [(source[0, order[:, c], c], matched[order[:, c], c]) for c in range(3)]
    return np.dstack([np.interp(others[..., c], *curve) for c, curve in enumerate(curves)])


def by_colour_science(source, target, others, **options):
    return colour_correction(others[0], source[0], target[0], **options)[None]


PEERS = {
    "diagonal": lambda a, b, c: colour.fit_baseline(a, b, "diagonal").apply(c),
    "linear": lambda a, b, c: colour.fit_baseline(a, b, "linear").apply(c),
    "match_histograms": by_histograms,
}
for terms in (4, 5, 7, 8, 10, 11, 14, 16, 17, 19, 20, 22, 35):
    PEERS[f"Cheung {terms}"] = partial(by_colour_science, method="Cheung 2004", terms=terms)
for degree in (2, 3, 4):
    for root in (False, True):
        PEERS[f"Finlayson {'root ' * root}{degree}"] = partial(
            by_colour_science,
            method="Finlayson 2015",
            degree=degree,
            root_polynomial_expansion=root,
        )
OURS = {
    "ours": lambda a, b, c: colour.match(a, b).apply(c),
    "9 modes": lambda a, b, c: colour.match(a, b, n_modes=9).apply(c),
}


def matching():
    rng, errors = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
    for name in SETS:
        for kept_out, source, target in scene_pairs(name):
            before, after = (image.reshape(1, -1, 3) / 255 for image in (source, target))
            for known in (8, 8, 8, 5000):
                fit, test = np.split(
                    rng.choice(before.shape[1], known + 4000, replace=False), [known]
                )
                for method, function in (OURS | PEERS).items():
                    result = function(before[:, fit], after[:, fit], before[:, test]).clip(0, 1)
                    for part in ("all", "held out")[: 1 + kept_out]:
                        errors[part, name, known][method].append(rms_error(result, after[:, test]))

    few_rows, many_rows = [], []
    for part in ("all", "held out"):
        few_ratios, many_ratios = [], []
        for name in (name for name in SETS if (part, name, 8) in errors):
            few, many = (
                {m: np.mean(e) for m, e in errors[part, name, n].items()} for n in (8, 5000)
            )
            best_few, best_many = min(PEERS, key=few.get), min(PEERS, key=many.get)
            floor = many[best_many]
            few_ratios.append((few["ours"] - floor) / (few[best_few] - floor))
            many_ratios.append(many["ours"] / floor)
            few_rows.append(
                [
                    part,
                    name,
                    f"{few['ours']:.1f}",
                    f"{few[best_few]:.1f} ({best_few})",
                    f"{few_ratios[-1]:.2f}",
                ]
            )
            classic = (
                f"{many[m]:.1f}" for m in ("diagonal", "linear", "9 modes", "match_histograms")
            )
            many_rows.append(
                [
                    part,
                    name,
                    *classic,
                    f"{floor:.1f} ({best_many})",
                    f"{many['ours']:.1f}",
                    f"{many_ratios[-1]:.2f}",
                ]
            )
        few_rows.append([part, "**mean**", "", "", f"**{np.mean(few_ratios):.2f}**"])
        many_rows.append([part, "**mean**", *[""] * 6, f"**{np.mean(many_ratios):.2f}**"])
    report.table("few", ["Scenes", "Set", "`match`", "Best peer", "Excess ratio"], few_rows)
    header = [
        "Scenes",
        "Set",
        "Diagonal",
        "Linear",
        "9 eigenflows",
        "Histograms",
        "Best peer",
        "`match`",
        "Ratio",
    ]
    report.table("many", header, many_rows)


def local():
    folder, rng, errors = datasets.real_data("shadows"), np.random.default_rng(0), []
    methods = {
        "patchwise linear": colour.patchwise_linear,
        "9 eigenflows, separate patches": lambda *a, **k: (
            colour.match_locally(*a, layout="patches", **k).image
        ),
        "9 eigenflows, interpolated (default)": lambda *a, **k: colour.match_locally(*a, **k).image,
    }
    for path in sorted((folder / "shadow").iterdir()):
        dark, lit = (
            images.shrink(ffcore.read_image(p), 320) for p in (path, folder / "free" / path.name)
        )
        known = rng.random(dark.shape[:2]) < 0.5
        errors.append([rms_error(f(dark, lit, mask=known), lit, ~known) for f in methods.values()])
    every, kept_out = np.mean(errors, axis=0), np.mean(errors[::3], axis=0)
    rows = [
        [name, f"{a:.2f}", f"{a / every[0]:.2f}", f"{b:.2f}", f"{b / kept_out[0]:.2f}"]
        for name, a, b in zip(methods, every, kept_out, strict=True)
    ]
    report.table("local", ["Method", "All 25 pairs", "Ratio", "Held out", "Ratio"], rows)


def shadows():
    paths, overlaps = sorted(datasets.real_data("bsds/images").iterdir())[1::2], []
    for seed in range(1000, 1070):
        scene = scenes.cast_shadow(
            ffcore.read_image(paths[seed % len(paths)]), camera_changes=True, seed=seed
        )
        found = colour.find_shadows(scene.shadowed, scene.lit)
        overlaps.append((found & scene.mask).sum() / (found | scene.mask).sum())
    report.table(
        "shadows",
        ["Shadows", "Mean IoU", "Worst"],
        [[len(overlaps), f"{np.mean(overlaps):.3f}", f"{min(overlaps):.3f}"]],
    )


def same_scene():
    rng, views, kept_out = np.random.default_rng(1), [], []
    for name in SETS:
        folders = sorted(datasets.real_data(f"lighting/{name}").iterdir())
        for index, folder in enumerate(folders[:1] if name == "charts" else folders):  # one chart
            frames = [images.rgb(frame).copy() for frame in ffcore.read_video(folder)]
            views.append([cv2.resize(f, (160, 120), interpolation=cv2.INTER_AREA) for f in frames])
            kept_out.append(held_out(name, index))
    methods = {**capacity.rival_distances(), "scene_distance": colour.scene_distance}
    fig, panels = plots.figure(1, 2, height=4.5, data="real (scenes under changing light)")
    rows = [[name] for name in methods]
    for panel, title, pool in zip(
        panels,
        ("all scenes", "held out"),
        (range(len(views)), np.flatnonzero(kept_out)),
        strict=True,
    ):
        same, wrong = [], []
        for _ in range(400):
            own, other = (views[i] for i in rng.choice(pool, 2, replace=False))
            first, second = rng.choice(len(own), 2, replace=False)
            same.append((own[first], own[second]))
            wrong.append((own[first], other[rng.integers(len(other))]))
        for row, (name, distance) in zip(rows, methods.items(), strict=True):
            near, far = ([distance(*pair) for pair in pairs] for pairs in (same, wrong))
            row.append(f"{capacity.equal_error_rate(near, far):.3f}")
            panel.plot(*capacity.roc_curve(near, far), label=name)
        panel.set(
            title=title,
            xlabel="share of wrong scenes accepted",
            ylabel="share of right scenes accepted",
        )
    panels[0].legend()
    report.plot("same_scene_roc.png", fig)
    report.table("same-scene", ["Distance", "All scenes", "Held out"], rows)


if __name__ == "__main__":
    report.run(matching, local, shadows, same_scene)
