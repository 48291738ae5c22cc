# %% [markdown]
# # 26. One example, under real light and in real speech
#
# **Do learned modes let one example stand for its class?** That is the memo's thesis. [Notebook
# 10](10_learning_from_one_example.ipynb) tests it on handwritten digits, and on crops whose new
# light is rendered. Here the light is real. Then we try the memo's last idea, flows in
# spectrograms ([notebook 11](11_spectrogram_flows.ipynb)), on real voices.

# %% tags=["parameters"]
crops_per_scene = 6
views_per_crop = 4  # at most

# %%
import numpy as np

from ffcore import datasets, images, plots, speech
from ffcore.experiments import oneshot, spoken
from ffcore.experiments.intervals import bootstrap_mean

datasets.fetch("lighting_test", "speech")


def compare(errors, ours):
    """Print and return each method's error, and how much of each rival's ours saves."""
    levels = {name: bootstrap_mean(100 * values) for name, values in errors.items()}
    gains = {
        name: bootstrap_mean(100 * (values - errors[ours]))
        for name, values in errors.items()
        if name != ours
    }
    print(f"{'':32}{'error, %':<22}points saved by {ours}")
    for name, level in levels.items():
        line = f"{name:<32}" + f"{level:.1f}".ljust(22)
        if name in gains:
            gain = gains[name]
            verdict = "ours wins" if gain.low > 0 else "ours loses" if gain.high < 0 else "unclear"
            line += f"{gain:.1f}: {verdict}"
        print(line.rstrip())
    return levels, gains


# %% [markdown]
# ## Crops: the protocol
#
# Each class is one textured 16-pixel crop from the middle frame of a scene, at 200 pixels across.
# Its views are the same place in up to four other frames; of a bracket of exposures, only frames
# within two steps. Every view is named by its nearest example, among those of all scenes.
#
# The motion modes and eigenflows were learned from rendered scenes, and nothing is tuned here. The
# 15 exposure scenes are unseen. The others (three webcams, one colour chart and one photo under
# several white balances) were among those on which the eigenflows' rendering was chosen, so we also
# score the exposures alone.
#
# The light is real, but a camera on a tripod gives no new pose. So in a second task each view is
# also turned, zoomed and shifted a little, by a **rendered** affine map.

# %%
SIDE, EXPOSURE_STEPS = 200, 2
kinds = {
    kind: datasets.load_scenes(f"lighting_test/{kind}")
    for kind in ("exposures", "webcams", "charts", "white_balance")
}
kinds["charts"] = kinds["charts"][:1]  # every camera saw the same chart
scenes = [(kind, scene.frames) for kind, group in kinds.items() for scene in group]

rng = np.random.default_rng(0)
examples, still, moved, labels, scene_of_view = [], [], [], [], []
for number, (kind, frames) in enumerate(scenes):
    middle = len(frames) // 2
    reach = EXPOSURE_STEPS if kind == "exposures" else len(frames)
    others = [i for i in range(len(frames)) if 0 < abs(i - middle) <= reach]
    chosen = rng.permutation(others)[:views_per_crop]
    first, *rest = (images.shrink(frames[i], SIDE) for i in (middle, *chosen))
    for corner in oneshot.textured_corners(first, crops_per_scene, rng):
        still += [oneshot.crop(frame, corner) for frame in rest]
        moved += [oneshot.crop(frame, corner, rng) for frame in rest]
        labels += [len(examples)] * len(rest)
        scene_of_view += [number] * len(rest)
        examples.append(oneshot.crop(first, corner))
labels, scene_of_view = np.array(labels), np.array(scene_of_view)
print(f"{len(scenes)} scenes, {len(examples)} crops, {len(labels)} views")

# %% [markdown]
# ## Crops: the result
#
# Two rivals learn nothing. Jitter is ordinary data augmentation at its best: it gets the ideal
# brightness and contrast for each comparison. Normalised correlation ignores each channel's gain
# and offset. Views of one scene are not independent, so we average within each scene, and the 95%
# intervals resample scenes.

# %%
OURS = "colour and motion modes"
tasks = {"new light": still, "new light and pose": moved}
data = "real light; the new pose is rendered; 95% intervals over scenes; orange uses learned modes"
fig, panels = plots.figure(2, 2, height=5.6, data=data, title="Naming crops from one example")
wrong, scene_errors = {}, {}
for row, (task, views) in zip(panels, tasks.items(), strict=True):
    wrong[task] = oneshot.crop_errors(examples, views, labels)
    scene_errors[task] = {
        name: np.bincount(scene_of_view, is_wrong) / np.bincount(scene_of_view)
        for name, is_wrong in wrong[task].items()
    }
    print(f"\n{task}")
    levels, gains = compare(scene_errors[task], OURS)
    with_modes = [name for name in levels if "modes" in name]
    plots.interval_rows(row[0], levels, f"error under {task}, %", ours=with_modes)
    del gains["nearest neighbour"]  # it would dwarf the others
    plots.interval_rows(row[1], gains, f"points saved by {OURS}", ours=with_modes)
    assert levels[OURS].mean < levels["nearest neighbour"].mean
plots.show(fig, "real_one_example.png")

# %%
is_unseen = np.array([kind == "exposures" for kind, _ in scenes])
for task, errors in scene_errors.items():
    print(f"\n{task}, in the {is_unseen.sum()} unseen scenes")
    compare({name: values[is_unseen] for name, values in errors.items()}, OURS)

# %% [markdown]
# `figures/local/demo/real_crops_gallery.png` shows views that the modes name wrongly, each under
# its own example.

# %%
mistakes = np.flatnonzero(wrong["new light"][OURS])
fig, panels = plots.figure(2, 10, height=3, data="real", title="Views that are named wrongly")
for column, view in zip(panels.T, rng.permutation(mistakes), strict=False):
    plots.picture(column[0], examples[labels[view]], "example")
    plots.picture(column[1], still[view], "view")
plots.save(fig, "local/real_crops_gallery.png")

# %% [markdown]
# ## Speech: the protocol
#
# Six speakers say each digit five times. Modes are learned on three of them, from pairs of
# recordings of one digit. The price $\lambda$ of a mode's coefficient is chosen on those three too.
# Then one recording of each digit from the other three must name the rest of theirs, for 200
# choices of the examples. The two groups then change places.
#
# All methods compare the same spectral envelopes. The rivals are the nearest example, and dynamic
# time warping, which learns nothing. Guessing would be wrong 90% of the time.

# %%
recordings = datasets.load_spoken_digits()
spectrograms = np.array([speech.spectrogram(each.samples, each.rate) for each in recordings])
digits = np.array([each.digit for each in recordings])
speakers = np.array([each.speaker for each in recordings])
envelopes = spectrograms[:, 0]
items = envelopes.reshape(len(envelopes), -1)


def errors_with_modes(part, flows, price):
    tangents = spoken.envelope_tangents(envelopes[part], flows)
    return oneshot.item_errors(
        oneshot.tangent_distances(items[part], tangents, price), digits[part]
    )


PRICES = 1, 10, 100, 1_000, 10_000
PROHIBITIVE = 1e12  # a price at which no mode is used
METHODS = "nearest neighbour", "dynamic time warping", "learned modes"
recording_errors = {name: np.zeros(len(recordings)) for name in METHODS}
for group in np.split(np.unique(speakers), 2):
    train = np.isin(speakers, group)
    test = ~train
    flows = spoken.learn_flows(spectrograms[train], digits[train])
    price = PRICES[np.argmin([errors_with_modes(train, flows, each).mean() for each in PRICES])]
    print(f"learning from {', '.join(group)}: a price of {price}")

    warped = spoken.warped_distances(envelopes[test])
    recording_errors["dynamic time warping"][test] = oneshot.item_errors(warped, digits[test])
    recording_errors["nearest neighbour"][test] = errors_with_modes(test, flows, PROHIBITIVE)
    recording_errors["learned modes"][test] = errors_with_modes(test, flows, price)

# %% [markdown]
# ## Speech: the result
#
# One speaker's recordings are alike, so the intervals resample the six speakers. So few make them
# rough, and each speaker's error is printed too.

# %%
names = np.unique(speakers)
speaker_errors = {
    method: np.array([errors[speakers == name].mean() for name in names])
    for method, errors in recording_errors.items()
}
print(f"{'error, %':<22}" + "".join(f"{name:>10}" for name in names))
for method, errors in speaker_errors.items():
    print(f"{method:<22}" + "".join(f"{100 * error:10.0f}" for error in errors))
print()
levels, gains = compare(speaker_errors, "learned modes")

data = "real (the Free Spoken Digit Dataset); 95% intervals over speakers; orange is ours"
title = "Naming spoken digits from one example"
fig, panels = plots.figure(1, 2, height=2.6, data=data, title=title)
plots.interval_rows(panels[0], levels, "error, %", ours=["learned modes"])
plots.interval_rows(panels[1], gains, "points saved by learned modes")
plots.show(fig, "real_spoken_digits.png")
assert levels["learned modes"].mean < 75

# %% [markdown]
# ## What was found
#
# With the default settings:
#
# - **Modes make one example go much further** than the nearest neighbour does, and further than
#   the best jitter of brightness and contrast.
# - **Under new light alone, normalised correlation wins,** though it learns nothing. Some views are
#   clipped to black or white, and no method can name those.
# - **Under new light and pose, the modes win,** since neither rival allows for motion. The learned
#   motions do no better than the affine flows written by hand, and that pose is rendered.
# - **In speech, the answer to the memo is no, so far.** Learned modes help a little, for every
#   speaker. Dynamic time warping helps more, and all three methods are often wrong.
#
# ## Credit
#
# | Data | By | Terms |
# |---|---|---|
# | Exposures | gathered by Xiaoning Liu | none stated |
# | Webcams | Verdie et al., CVPR 2015, and AMOS; an archived public webcam | academic use |
# | The chart | Zhao et al. 2022, from the Middlebury colour set | none stated |
# | White balance | Afifi et al. | CC BY-NC-SA 4.0 |
# | Speech | the Free Spoken Digit Dataset | CC BY-SA 4.0 |
