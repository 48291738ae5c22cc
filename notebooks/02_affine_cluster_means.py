# %% [markdown]
# # 02. Affine motions, learned from video
#
# **Can a program discover shift, roll and zoom just by watching?** Geometry says that a small
# camera motion changes the picture by nearly an affine map. The memo's figure 1 claims that
# clustering optical flows finds those maps with no geometry built in. Here the feature is a
# pixel's *position*, so a feature flow is an optical flow.

# %% tags=["parameters"]
video = ""  # a video file or a folder of frames; by default, a rendered room
n_clusters = 16

# %%
import math
from itertools import islice

import numpy as np

import ffcore
from ffcore import compute, images, motion, plots, scenes
from ffcore.motion import affine

frames = ffcore.read_video(video) if video else scenes.RoomVideo()
data = "real (your video)" if video else "rendered (a 3-D room and a hand-held camera)"

# %% [markdown]
# ## Flow between two frames
#
# The memo uses template matching: cut the first frame into blocks, and find the shift at which
# each best fits the second. Equation 3 then spreads those shifts over the frame. OpenCV's dense
# inverse search (DIS) is a modern rival. Near things move more than far ones, so no flow here is
# exactly affine.

# %%
footage = frames  # your own video may be long, so it is read afresh for each method
if not video:  # the room is rendered once, and kept in grey
    footage = list(compute.spread(lambda n: images.grey8(frames[n]), range(len(frames))))
flows = {method: motion.video_flows(footage, method=method) for method in ("template", "dis")}
first, second = (images.shrink(frame, 320) for frame in islice(frames, 2))

fig, panels = plots.figure(1, 3, height=3.1, data=data)
plots.picture(panels[0], second, "the second frame")
for panel, method, name in zip(panels[1:], flows, ("template matching", "DIS"), strict=True):
    flow = motion.optical_flow(first, second, method=method)
    plots.picture(panel, first)
    plots.arrows(panel, flow, f"the first frame, with flow by {name}", across=14, colour="yellow")
    if not video:
        error = np.linalg.norm(flow - frames.true_flow(0), axis=2).mean()
        print(f"{name}: {error:.1f} px from the true flow")
plots.show(fig)

# %% [markdown]
# ## Clusters
#
# Each frame pair is now one point in a space of flows. The memo clusters them with "a simple
# variant" of K-means, and does not say which. Plain K-means does poorly, because a hand-held
# camera always pans and the pan drowns everything else. Our variant has two ideas, neither of
# which knows what an affine map is:
#
# 1. A flow and its negative are the same motion, so clusters are lines through the origin.
# 2. Cluster in rounds. The first sees only the smoothest part of every flow, in which neighbouring
#    arrows differ least. Later rounds leave that part out, so that weaker motions surface, and
#    scale the roughest parts down.
#
# Only afterwards do we name each mean, by the affine flow that it is closest to.

# %%
modes = {name: motion.find_modes(found, n_clusters=n_clusters) for name, found in flows.items()}
means = modes["dis"].cluster_means
rows = math.ceil(len(means) / 4)
title = "Means of flow clusters: nearest affine flow, |cosine| to it, and share that is affine"
fig, panels = plots.figure(rows, 4, height=0.7 + 2.2 * rows, data=data, title=title)
plots.named_modes(panels, means)
plots.show(fig, "affine_cluster_means.png", inputs=[video])

# %% [markdown]
# Orange marks a mean within a cosine of 0.85 of a pure motion. The others are mixtures, which the
# memo also reports, or parallax, which no affine map explains.
#
# ## Principal components
#
# A footnote says that PCA gives similar results, with fewer distinct flows.

# %%
fig, panels = plots.figure(1, 6, height=2, data=data, title="The first principal flows")
plots.named_modes(panels, modes["dis"].components[:6])
plots.show(fig)

# %% [markdown]
# ## The numbers
#
# For each pure motion: the best |cosine| of a cluster mean, and the share of the motion's norm
# that the first six principal flows hold. Plain K-means is the baseline.

# %%
from sklearn.cluster import KMeans

points = flows["dis"].reshape(len(flows["dis"]), -1)
points = points / np.linalg.norm(points, axis=1, keepdims=True)
plain = KMeans(min(n_clusters, len(points)), n_init=3, random_state=0).fit(points).cluster_centers_
results = {
    "plain K-means, DIS": affine.cosines(plain.reshape(-1, *means.shape[1:])).max(axis=0),
    "our clusters, template": affine.cosines(modes["template"].cluster_means).max(axis=0),
    "our clusters, DIS": affine.cosines(means).max(axis=0),
    "PCA, template": affine.share_held(modes["template"].components[:6]),
    "PCA, DIS": affine.share_held(modes["dis"].components[:6]),
}
print(" " * 24 + "".join(f"{name:>9}" for name in affine.NAMES))
for name, values in results.items():
    print(f"{name:<24}" + "".join(f"{value:9.2f}" for value in values))

if not video and n_clusters >= 16:
    assert results["our clusters, DIS"][:4].min() > 0.85  # the memo's figure 1
    assert results["PCA, DIS"][:4].min() > 0.95  # its footnote
    shipped = motion.default_modes().components
    assert np.einsum("kyxd,kyxd->k", modes["dis"].components[:4], shipped[:4]).min() > 0.99
with plots.saving("local/motion_modes.npz", inputs=[video]) as path:
    modes["dis"].basis.save(path)

# %% [markdown]
# In the rendered room, both shifts, roll and zoom emerge. Stretch and shear mostly do not, and should
# not: a camera produces them only weakly, through parallax on slanted surfaces. What is learned is
# the set of motions that *happen*, which is smaller than the affine group. The package ships the
# default video's principal flows, which notebooks 09 and 10 put to work.
#
# ## On real video
#
# This camera was made to move freely in every way. [Notebook 20](20_real_motion.ipynb) repeats the
# figure on real offices. There, shifts and roll emerge, but zoom is weaker, and is clear in only
# one of three short clips. It also shows that our variant finds nearly affine flows even in blurred
# noise, so the principal flows are the better evidence.
#
# ## What differs from the memo
#
# - Its office video is not available, so the default is rendered.
# - The clustering variant is ours. It averages parts of flows, not whole ones, and it favours
#   smooth flows, where the memo favours none.
# - Pairs that span a cut, or in which nothing moves, are left out.
#
# ## Try it
#
# A learned mode moves a picture that the video never showed.

# %%
import cv2

cat = scenes.photo("chelsea")


def explore(mode=0, amount=20):
    field = modes["dis"].components[mode]
    field = cv2.resize(field / np.abs(field).max(), cat.shape[1::-1])
    moved = motion.warp(cat, -amount * field)
    fig, panels = plots.figure(1, 2, height=3.6, data="a real photo, moved by a learned flow")
    plots.arrows(panels[0], field, f"principal flow {mode}", across=12)
    plots.picture(panels[1], moved, f"applied by {amount} pixels")
    plots.show(fig)


explore()

# %% tags=["nbval-ignore-output"]
plots.slider(explore, mode=(0, len(modes["dis"].components) - 1, 1), amount=(-60, 60, 5))
