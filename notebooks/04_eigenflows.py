# %% [markdown]
# # 04. Eigenflows
#
# **Which changes of colour actually happen?** Light can turn one colour into almost any other,
# but it cannot move all colours independently. The memo films a poster under changing light,
# finds that a few flows explain nearly all that it sees, and applies them to a new object
# (its figure 3).

# %% tags=["parameters"]
frames = ""  # a video or a folder of frames of one still scene; by default, a rendered poster
photo = ""  # the new object
n_pairs = 800

# %%
from dataclasses import replace
from itertools import islice

import numpy as np

import ffcore
from ffcore import colour, plots, scenes

footage = ffcore.read_video(frames) if frames else scenes.PosterVideo(1646)
origin = "your real frames" if frames else "a poster rendered from measured spectra"
novel = ffcore.images.shrink(ffcore.read_image(photo) if photo else scenes.photo("coffee"), 400)

# %% [markdown]
# ## One scene, many lights
#
# The default poster has 3,072 patches of mixed, measured pigments, lit from the right so that it
# spans deep shade to glare. Each of its 1,646 frames mixes two measured lamps, and passes through
# a measured camera with its own white balance, exposure, flare and tone curve.

# %%
samples = list(islice(footage, 6))
fig, panels = plots.figure(1, len(samples), height=1.9, data=origin, squeeze=False)
for number, frame in enumerate(samples):
    plots.picture(panels[0, number], frame, f"frame {number}")
plots.show(fig)

# %% [markdown]
# ## One pair, one flow
#
# Two frames give an arrow at each colour of the first. Equation 3 fills in a grid of $16^3$
# colours, so a flow is a point with $3 \times 4096 = 12{,}288$ coordinates. Below is the slice of
# the cube in which blue equals green, with each arrow in the colour that it starts from.


# %%
def draw_slice(panel, vectors, title):
    flow = colour.ColourFlow.from_vectors(vectors)
    levels = np.arange(len(vectors))
    start = flow.nodes[:, levels, levels].reshape(-1, 3)
    change = flow.vectors[:, levels, levels].reshape(-1, 3)
    plots.moves(panel, start[:, :2], change[:, :2], 0.85 * start)
    panel.set(title=title, xlabel="red", ylabel="green and blue", aspect=1)
    panel.set(xlim=(-0.1, 1.1), ylim=(-0.1, 1.1))


fig, panels = plots.figure(1, 2, height=4.2, data=origin)
for panel, other in zip(panels, (1, len(samples) - 1), strict=True):
    flow = colour.estimate_flow(samples[0], samples[other], sigma=4 / 255)
    draw_slice(panel, flow.vectors / 4, f"frame 0 to frame {other} (quarter length)")
plots.show(fig)

# %% [markdown]
# ## Many pairs, a few flows
#
# The memo draws 800 random pairs, since neighbouring frames hardly differ, and takes the
# principal components of their flows. Those are the *eigenflows*. Their spectrum shows how much
# of the change each one holds.

# %%
basis = colour.learn_eigenflows(footage, n_pairs=n_pairs)
compact = replace(basis, components=basis.components.astype(np.float16))  # as the package ships it
with plots.saving("local/eigenflows.npz", inputs=[frames]) as path:
    (basis if frames else compact).save(path)
shown = min(3, len(basis))

fig, panels = plots.figure(1, 4, height=3.1, data=origin)
panels[0].semilogy(np.arange(len(basis)) + 1, basis.explained, ".-", color=plots.OURS)
panels[0].set(title="spectrum", xlabel="eigenflow", ylabel="share of the variance")
for k, mode in enumerate(basis.components[:shown]):
    draw_slice(panels[k + 1], 0.08 * mode / np.abs(mode).max(), f"eigenflow {k + 1}")
plots.show(fig)

# %% [markdown]
# ## A new object
#
# The photo below played no part in training. Adding multiples of an eigenflow to its colours
# shows it under lights in which it was never seen. Steps are in standard deviations (sd) of that
# eigenflow's coefficient over the training pairs.


# %%
def relit(steps):
    coefficients = np.multiply(steps[:shown], np.sqrt(basis.variances[:shown]))
    return colour.ColourFlow.from_vectors(basis.synthesise(coefficients)).apply(novel)


data = f"a real photo, with flows learned from {origin}"
fig, panels = plots.figure(3, 5, height=5.6, data=data, title="The first three eigenflows")
for k, row in enumerate(panels):
    for panel, step in zip(row, np.linspace(-1, 1, 5) * (1, 2, 2)[k], strict=True):
        plots.picture(panel, relit(step * np.eye(3)[k]), f"{step:+g} sd" if step else "original")
    row[0].set_ylabel(f"eigenflow {k + 1}")
plots.show(fig, "first_three_eigenflows.png", inputs=[frames, photo])

# %% [markdown]
# On the default poster the first is brightness, the second trades red against green and blue,
# and the third is contrast.
#
# ## The numbers
#
# The memo's claim is that a small number of components represent the flows well. That is true of
# their variance, most of which is brightness. A close match of a real pair takes 9 to 15 of them,
# or more ([notebook 21](21_real_light.ipynb)). The package ships the default basis, and this run
# must reproduce it.

# %%
for count in (1, 3, 9, 30):
    print(f"first {count:2} eigenflows: {basis.explained[:count].sum():.1%} of the variance")

if not frames and n_pairs == 800:
    assert basis.explained[:9].sum() > 0.9
    shipped = colour.default_basis()
    agreement = np.einsum("krgbc,krgbc->k", basis.components, shipped.components)
    assert agreement[:30].min() > 0.999 and np.allclose(basis.variances, shipped.variances, 0.01)
    print("This is the basis that the package ships.")

# %% [markdown]
# ## What differs from the memo
#
# - Its poster footage is not available. Ours is rendered, at the memo's size, so the spectrum
#   reflects the changes that we chose to render. [Notebook 21](21_real_light.ipynb) learns
#   eigenflows from real cameras; they match real pairs about as well as these.
# - It gives no $\sigma$. We use 4 levels of 255.
# - Our PCA is centred on "no change", so two equal images match with all coefficients at zero.
#
# ## Try it
#
# Your own basis is saved in `figures/local/`, named after your frames. `FlowBasis.load` reads it,
# and `colour.match` takes it as `basis`.


# %%
def explore(first=0.3, second=-0.5, third=0.0):
    fig, panels = plots.figure(1, 2, height=3.9, data=data)
    plots.picture(panels[0], novel, "original")
    plots.picture(
        panels[1], relit([first, second, third]), f"{first:+g}, {second:+g}, {third:+g} sd"
    )
    plots.show(fig)


explore()

# %% tags=["nbval-ignore-output"]
plots.slider(explore, first=(-2, 2, 0.1), second=(-3, 3, 0.1), third=(-3, 3, 0.1))
