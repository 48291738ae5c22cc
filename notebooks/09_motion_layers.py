# %% [markdown]
# # 09. Mixtures of flows
#
# **What if several things move at once?** No common flow explains the whole frame, but each
# object's motion may be common. Section 5 of the memo proposes a *mixture* of flows, and expects
# its parts to be the objects. We try it on its easiest case: rendered, flat and rigid textures.

# %% tags=["parameters"]
first = ""  # your own frame
second = ""  # the next one; by default, both are rendered
n_layers = 0  # 0 lets the method choose

# %%
import numpy as np

import ffcore
from ffcore import colour, compute, motion, plots, scenes
from ffcore.flows import mixture

if bool(first) != bool(second):
    raise ValueError("set both first and second")
scene = scenes.moving_layers(3, seed=20)
frames = [scene.first, scene.second]
if first:
    frames = [ffcore.images.shrink(ffcore.read_image(path), 640) for path in (first, second)]
RENDERED = "rendered (real textures, moved as three layers)"
data = "real (your frames)" if first else RENDERED

# %% [markdown]
# ## One layer is a few numbers
#
# Notebook 02 learned seven modes $\Phi_k$ from a video of a room. A layer is one set of
# coefficients $\gamma_\ell$ for them, and pixel $p$ in layer $\ell$ moves by
#
# $$\mathbf d(p) = \sum_k \gamma_{\ell k}\, \Phi_k(p) + \text{noise}.$$
#
# Given the layers' pixels, their coefficients are least squares. Given the coefficients, each
# pixel belongs to the layer that predicts it best. Alternating the two is the EM algorithm. One
# layer alone is not enough:

# %%
observed = motion.optical_flow(*frames)
single = motion.split_layers(*frames, n_layers=1)

fig, panels = plots.figure(1, 3, height=3.2, data=data)
plots.picture(panels[0], frames[0])
plots.arrows(panels[0], observed, "optical flow", across=16, colour="yellow")
plots.arrows(panels[1], single.flow, "the best single mix of modes", across=16)
plots.heat(panels[2], np.linalg.norm(observed - single.flow, axis=2), "what it leaves unexplained")
plots.show(fig)

# %% [markdown]
# ## How many layers, and where?
#
# Layers are added while a new one explains pixels that the others miss. Optical flow is blurred
# at borders, so pixels are then assigned by which layer carries their *colour* best, with
# neighbours voting for each other. Two layers merge if their motion does not jump where they
# touch. A pixel that no layer explains, such as one about to be covered, is an outlier.

# %%
layers = motion.split_layers(*frames, n_layers=n_layers or None)

fig, panels = plots.figure(2, 2, height=8, data=data, title="Motion layers from learned modes")
plots.picture(panels[0, 0], frames[0], "a. the first frame")
plots.picture(panels[0, 1], frames[1], "b. the second frame")
plots.heat(panels[1, 0], layers.labels, cmap="Pastel1", vmin=0, vmax=8)
plots.arrows(panels[1, 0], layers.flow, f"c. {len(layers.flows)} layers and their flows", across=18)
plots.heat(panels[1, 1], layers.outliers, "d. outliers (black)", cmap="gray_r", vmin=0, vmax=1)
plots.show(fig, "motion_layers.png", inputs=[first, second])

# %% [markdown]
# ## The numbers
#
# Over ten rendered pairs: the overlap (IoU) of found and true layers, and the distance from the
# true flow. The modes come from a 3-D room, so they are not exactly the layers' turn and zoom.


# %%
def score(seed):
    pair = scenes.moving_layers(3, seed=seed)
    split = motion.split_layers(pair.first, pair.second)
    flows = [motion.optical_flow(pair.first, pair.second, method=m) for m in ("template", "dis")]
    misses = [np.linalg.norm(flow - pair.flow, axis=2).mean() for flow in (*flows, split.flow)]
    return [len(split.flows) == 3, pair.overlap(split.labels), *misses]


scores = list(compute.spread(score, range(20, 30)))
right, overlap, *misses = np.mean(scores, axis=0)
print(f"three layers chosen in {right:.0%} of pairs; mean IoU {overlap:.2f}")
print("end-point error in px: template {:.1f}, DIS {:.1f}, layers {:.1f}".format(*misses))
assert overlap > 0.85  # the memo's expectation, on rendered layers

# %% [markdown]
# ## The same mixture, for colour
#
# `mixture.find_layers` only sees how each mode changes each pixel's feature. Give it eigenflows
# and changes of colour, and its layers are light and shade.

# %%
shot = scenes.cast_shadow(scenes.photo("chelsea", longest=300), seed=2)
lit = shot.lit / 255
changes = shot.shadowed / 255 - lit

basis = colour.default_basis()
deviations = np.sqrt(basis.variances[:3])
effects = colour.mode_effects(basis.components[:3], lit.reshape(-1, 3)) * deviations
effects = effects.reshape(*lit.shape, 3)

noise = 0.04
lights = mixture.find_layers(effects, changes, noise=noise)
squared_errors = np.array([((effects @ light - changes) ** 2).sum(axis=2) for light in lights])
costs = squared_errors / noise**2 / 2
labels = mixture.assign(costs).argmax(axis=0)

fig, panels = plots.figure(1, 2, height=3.9, data="a real photo with a rendered shadow")
plots.picture(panels[0], shot.shadowed, "shadowed")
plots.heat(panels[1], labels, f"{len(lights)} layers of light", cmap="Pastel1", vmin=0, vmax=8)
plots.show(fig)

# %% [markdown]
# ## On real video
#
# The overlap above is for rendered layers, and does not carry over. In [notebook
# 20](20_real_motion.ipynb), layers describe real motion compactly, but DIS is more accurate in every
# set. Nor are they reliably the objects: a curved surface is cut into several, things that move
# alike are joined, and a small walker is missed.
#
# ## What differs from the memo
#
# It only proposes this, citing Jepson and Black's mixtures of affine flows. The rules for the
# number of layers are ours.
#
# ## Try it
#
# How small a difference in motion can it see?


# %%
def explore(shift=2.0, true_layers=4):
    pair = scenes.moving_layers(true_layers, shift=shift, seed=20)
    split = motion.split_layers(pair.first, pair.second)
    fig, panels = plots.figure(1, 2, height=4.2, data="rendered (real textures, moved as layers)")
    plots.heat(panels[0], pair.labels, "true layers", cmap="Pastel1", vmin=0, vmax=8)
    title = f"found: IoU {pair.overlap(split.labels):.2f}"
    plots.heat(panels[1], split.labels, title, cmap="Pastel1", vmin=0, vmax=8)
    plots.show(fig)


explore()

# %% tags=["nbval-ignore-output"]
plots.slider(explore, shift=(0, 6, 0.5), true_layers=(1, 5, 1))
