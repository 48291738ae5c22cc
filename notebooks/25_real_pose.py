# %% [markdown]
# # 25. The pose of real people
#
# **Does piecewise affine flow find a real body's joints?** In [notebook
# 08](08_piecewise_affine_pose.ipynb) it beats a single affine map on rendered figures. Real people
# wear clothes, and stand among other things. We ask what each stage of the method adds there.

# %% tags=["parameters"]
photo_step = 1  # score one test photo in so many

# %%
import numpy as np

from ffcore import datasets, plots, shape
from ffcore.compute import spread
from ffcore.experiments import pose
from ffcore.experiments.intervals import bootstrap_mean, bootstrap_ratio

datasets.fetch("PARSE")
photos, joints = datasets.load_parse()
REAL = "real (PARSE's test photos)"

# %% [markdown]
# ## The protocol
#
# PARSE has 305 photos of people about 150 pixels tall, each with 14 marked joints. The first 100
# train, and settings were chosen inside them. The other 205 test. Every method is told the centre
# of the true joints' box and its longer side, so this is alignment and not detection.
#
# | Method | Starts from | Then |
# |---|---|---|
# | mean pose | the training photos' mean | nothing |
# | single affine flow | the mean pose | one affine constraint for the whole body |
# | piecewise flow | the mean pose | one for each part, as the slides propose |
# | learned start | a learned template of each limb | nothing |
# | learned start, piecewise flow | the same | half of the way that the flow suggests; this is `PoseModel.align` |
#
# An error is a joint's distance from the truth, in pixels. Intervals are 95%, and resample photos.

# %%
N_TRAIN = 100
model = shape.PoseModel.learn(photos[:N_TRAIN], joints[:N_TRAIN])
tests = np.arange(N_TRAIN, len(photos), photo_step)
found = list(spread(lambda i: pose.compare(model, photos[i], *shape.window_of(joints[i])), tests))
errors = {
    name: np.linalg.norm(np.array([poses[name] for poses in found]) - joints[tests], axis=2)
    for name in found[0]
}
by_photo = {name: table.mean(axis=1) for name, table in errors.items()}
FULL = "learned start, piecewise flow"

# %% [markdown]
# ## What each stage adds
#
# People differ far more than methods do, so the right panel compares two methods photo by photo.

# %%
COMPARISONS = {
    "flow, from the mean pose": ("piecewise flow", "mean pose"),
    "parts, over one affine map": ("piecewise flow", "single affine flow"),
    "the learned start": ("learned start", "mean pose"),
    "flow, from the learned start": (FULL, "learned start"),
}
levels = {name: bootstrap_mean(values) for name, values in by_photo.items()}
gains = {
    stage: bootstrap_mean(by_photo[without] - by_photo[having])
    for stage, (having, without) in COMPARISONS.items()
}

title = "Joint error on real people"
fig, panels = plots.figure(1, 2, height=3.2, data=f"{REAL}; 95% intervals", title=title)
plots.interval_rows(panels[0], levels, "mean joint error, pixels", ours=levels)
plots.interval_rows(panels[1], gains, "error saved by each stage, pixels", ours=gains)
plots.show(fig, "real_pose.png")

for name, level in levels.items():
    ratio = bootstrap_ratio(by_photo[name], by_photo["mean pose"])
    print(f"{name:<31}{level:.1f} px; {ratio:.2f} of the mean pose's")
print()
for stage, gain in gains.items():
    verdict = "helps" if gain.low > 0 else "harms" if gain.high < 0 else "no clear effect"
    print(f"{stage:<31}saves {gain:.2f} px: {verdict}")
assert levels[FULL].mean < 0.9 * levels["mean pose"].mean

# %% [markdown]
# ## Joint by joint, beside the slides
#
# The slides give errors for four kinds of joint. Their row is quoted, and is not directly
# comparable: they give neither the images, their size nor the start. PARSE includes Mori's photos
# of baseball players, which we also score apart. Our list of them is model-labelled.

# %%
BASEBALL = [
    103, 109, 129, 131, 136, 137, 138, 146, 165, 171, 174, 182, 183, 184, 190, 191, 192,
    195, 208, 212, 213, 215, 220, 225, 227, 230, 249, 262, 263, 269, 278, 284, 304,
]  # fmt: skip
GROUPS = "head", "hip", "knee", "ankle"


def print_row(name, cells, style="7.1f"):
    print(f"{name:<31}" + "".join(f"{cell:{style}}" for cell in cells))


is_baseball = np.isin(tests + 1, BASEBALL)  # files are numbered from 1
for kind, chosen in (("test", np.full(len(tests), True)), ("baseball", is_baseball)):
    print_row(f"{chosen.sum()} {kind} photos", [*GROUPS, "all 14"], ">7")
    for name, table in errors.items():
        means = [table[chosen][:, np.equal(shape.JOINTS, group)].mean() for group in GROUPS]
        print_row(name, [*means, table[chosen].mean()])
    print()
print_row("the slides (quoted)", [12, 27, 24, 27, 26.5])

# %% [markdown]
# ## From the best to the worst
#
# `figures/local/demo/real_pose_gallery.png` shows twelve photos, evenly spaced in order of error.

# %%
best_first = np.argsort(by_photo[FULL])
shown = best_first[np.linspace(0, len(tests) - 1, 12).astype(int)]
title = "Green is the truth, blue the learned start, and orange the end of the flow"
fig, panels = plots.figure(3, 4, height=10, data=REAL, title=title)
for panel, n in zip(panels.flat, shown, strict=True):
    caption = f"{by_photo['learned start'][n]:.1f} px, then {by_photo[FULL][n]:.1f}"
    plots.picture(panel, photos[tests[n]], caption)
    plots.skeleton(panel, joints[tests[n]], plots.TRUTH)
    plots.skeleton(panel, found[n]["learned start"], plots.RIVAL)
    plots.skeleton(panel, found[n][FULL], plots.OURS)
plots.save(fig, "local/real_pose_gallery.png")

# %% [markdown]
# ## What was found
#
# - **The slides' claim does not hold here.** Parts do no better than one affine map. They gain at
#   the knees and ankles, and lose at the head.
# - **Nearly all of the accuracy is the learned start's,** which is no part of the slides. From it,
#   the flow saves under a tenth of a pixel: measurable, and of no use. The flow sees only edges,
#   of which clothes have too many and limbs too few.
# - In the gallery, upright people are found well. Bent arms are often missed, and a body that is
#   not upright is missed altogether.
#
# ## Credit
#
# PARSE is by Ramanan (NIPS 2006). It states no licence, so its photos are not shown here.
