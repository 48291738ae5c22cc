# %% [markdown]
# # 08. A body of parts
#
# **Can attribute flow follow a shape that bends at joints?** One affine constraint cannot: an arm
# turns while the torso stays. The slides' last idea gives each part a constraint of its own.

# %% tags=["parameters"]
parse = ""  # the folder of the PARSE data set; by default, rendered figures

# %%
import numpy as np

from ffcore import datasets, plots, scenes, shape
from ffcore.compute import spread
from ffcore.experiments import pose

if parse:
    photos, joints = datasets.load_parse(parse)
    n_train, data = 100, "real (PARSE, by Ramanan)"
else:
    photos, joints = zip(*(scenes.person(seed) for seed in range(80)), strict=True)
    joints, n_train, data = np.array(joints), 60, "rendered figures in real photos"

# %% [markdown]
# ## Parts, tied at the joints
#
# We draw each limb as its two sides, and add the 14 joints as bins with no mass. In notebook 06
# each bin was predicted from three anchors. Here a limb's anchors are its two joints and one more
# of its own bins. So every limb has its own affine map, yet the forearm and the upper arm share
# the elbow and cannot come apart. The programme and the solver are unchanged.
#
# Below, the start is the true pose with each joint knocked off by a few pixels.

# %%
photo, truth = photos[n_train + 1], joints[n_train + 1]
centre, size = shape.window_of(truth)
contours = shape.trace(shape.find_edges(photo))
view = np.r_[centre - 0.65 * size, centre + 0.65 * size]


def explore(knock=5, reach=8):
    start = truth + np.random.default_rng(0).normal(0, knock, truth.shape)
    flow = shape.flow_body(start, size, contours, pose.FAR_START._replace(reach=reach))
    errors = [np.linalg.norm(points - truth, axis=1).mean() for points in (start, flow.end[:14])]
    fig, panels = plots.figure(1, 3, height=4.1, data=data)
    plots.picture(panels[0], photo, f"start: {errors[0]:.1f} px off")
    plots.skeleton(panels[0], start, "yellow")
    plots.contours(panels[1], contours, "the flow of sides and joints", view=view)
    plots.flow(panels[1], flow)
    plots.picture(panels[2], photo, f"end: {errors[1]:.1f} px off")
    plots.skeleton(panels[2], flow.end[:14], "yellow")
    plots.show(fig)


explore()

# %% [markdown]
# ## Where to start
#
# The programme looks only nearby, and a forearm can be anywhere on a half circle. The rigid case
# solved this with candidates; here `PoseModel.learn` makes one linear template per part, and
# notes where parts tend to be. Belief propagation over the body's tree then weighs every pose on
# a grid at once. The flow starts from the median of those that fit the window.
#
# `align` is told only the centre of the joints' box and that box's longer side.

# %%
model = shape.PoseModel.learn(photos[:n_train], joints[:n_train])
tests = range(n_train, len(photos))
found = list(spread(lambda i: pose.compare(model, photos[i], *shape.window_of(joints[i])), tests))
errors = {
    name: np.linalg.norm(np.array([poses[name] for poses in found]) - joints[n_train:], axis=2)
    for name in found[0]
}

shown = ["mean pose", "single affine flow", "piecewise flow", "learned start, piecewise flow"]
title = "Piecewise affine attribute flow (mean joint error in pixels)"
fig, panels = plots.figure(3, 4, height=9, data=data, title=title)
for n, row in enumerate(panels):
    for panel, name in zip(row, shown, strict=True):
        plots.picture(panel, photos[tests[n]], f"{name}: {errors[name][n].mean():.1f}")
        plots.skeleton(panel, found[n][name], "yellow")
plots.show(fig, "piecewise_affine_pose.png", inputs=[parse])

# %% [markdown]
# ## The numbers
#
# Errors are in pixels, for people about 150 pixels tall. The last row is quoted from the slides.
# It is not directly comparable: they give neither the images, their size nor the start. Nor does
# its mean match its own columns.

# %%
groups = ("head", "hip", "knee", "ankle")
print(" " * 31 + "".join(f"{group:>7}" for group in (*groups, "all 14")))
for name, table in errors.items():
    means = [table[:, np.equal(shape.JOINTS, group)].mean() for group in groups]
    print(f"{name:<31}" + "".join(f"{error:7.1f}" for error in (*means, table.mean())))
print(f"{'the slides (quoted)':<31}" + "".join(f"{error:7.1f}" for error in (12, 27, 24, 27, 26.5)))

means = {name: table.mean() for name, table in errors.items()}
assert parse or means["piecewise flow"] < means["single affine flow"]  # the slides' claim
assert means["learned start, piecewise flow"] < 0.9 * means["mean pose"]

# %% [markdown]
# On rendered figures, parts beat a single affine map, as the slides claim. But most of the accuracy
# comes from the learned start. On real people ([notebook 25](25_real_pose.ipynb)) parts do no better
# than one map, and the flow adds next to nothing to the start: clothes have too many edges, and
# limbs too few.
#
# ## What differs from the slides
#
# They show results and no method, so the parts, the ties and the start are ours. `align` moves
# each joint half of the way that the flow suggests, which did best in cross-validation.
#
# ## Try it
#
# How far off may the start be, and does a longer reach help?

# %%
explore(knock=9, reach=12)

# %% tags=["nbval-ignore-output"]
plots.slider(explore, knock=(0, 15, 1), reach=(2, 16, 1))
