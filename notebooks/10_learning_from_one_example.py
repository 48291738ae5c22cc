# %% [markdown]
# # 10. Learning from one example
#
# **Shown an object once, can a program know it again from another angle, under another light?**
# This is the memo's thesis. Modes of change belong to no object, so one picture plus the modes
# gives a whole *manifold* of pictures. To recognise an image, find the nearest manifold.

# %% tags=["parameters"]
photo = ""  # your own example

# %%
import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

import ffcore
from ffcore import compute, motion, plots, scenes
from ffcore.experiments import oneshot

example = ffcore.read_image(photo) if photo else scenes.photo("chelsea")
example = ffcore.images.shrink(example, 200)

# %% [markdown]
# ## New views of one example
#
# A `Sampler` draws coefficients for the motion modes of notebook 02 and the eigenflows of
# notebook 04, each with the spread that it had in training. It is a plain callable, so it also
# serves as data augmentation.

# %%
sample = ffcore.Sampler(seed=1)
views = [sample(example) for _ in range(5)]

# %% [markdown]
# ## The distance to a manifold
#
# A small motion $\Phi_k$ changes an image $I$ by $\nabla I \cdot \Phi_k$, and an eigenflow changes
# it by $\Phi_k(I)$. Those *tangents* $T$ span a plane, and the distance from another image $J$ is
#
# $$\min_\gamma \; \lVert J - I - T\gamma \rVert^2 + \lambda \lVert \gamma \rVert^2.$$
#
# `Manifold` repeats that step from the moved image, to follow the manifold's curve.

# %%
small = ffcore.images.shrink(example, 64)
manifold, view = ffcore.Manifold(small), ffcore.Sampler(seed=3, move=0.5)(small)
for name, image in (("a new view", view), ("the mirror image", view[:, ::-1])):
    plain = ffcore.colour.rms_error(small, image) / 255
    distance = manifold.distance(image)
    print(f"{name:<17} from the example {plain:.2f}, from its manifold {distance:.2f}")

# %% [markdown]
# ## Digits, with modes learned from a room
#
# One example of each handwritten digit must name all the others. The modes never saw a digit.
# The baselines are the nearest example, and tangents of the six affine flows written by hand.
# Each method's $\lambda$ is chosen on 400 digits, and tested on 1,397 others. Intervals are 95%,
# over 200 choices of the examples.

# %%
digits = load_digits()
padded = np.pad(digits.images / 16, ((0, 0), (1, 1), (1, 1)))
pictures = zoom(padded, (1, 2, 2), order=1)
items = pictures.reshape(len(pictures), -1)
learned = motion.motion_tangents(motion.default_modes(), (20, 20))
flows = {
    "nearest neighbour": 0 * learned[:1],
    "hand-written affine": motion.affine.affine_flows(20, 20),
    "learned motion modes": learned / np.linalg.norm(learned[0]),
}


def score(name, part, price):
    tangents = oneshot.flow_tangents(pictures[part], flows[name])
    table = oneshot.tangent_distances(items[part], tangents, price)
    return oneshot.accuracies(table, digits.target[part])


def errors_of(name):
    prices = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2]
    tuning_scores = [score(name, np.s_[:400], price).mean() for price in prices]
    return 1 - score(name, np.s_[400:], prices[np.argmax(tuning_scores)])


digit_errors = dict(zip(flows, compute.spread(errors_of, flows), strict=True))
for name, errors in digit_errors.items():
    print(f"{name:<22}error {oneshot.interval(errors)}")
assert digit_errors["learned motion modes"].mean() < digit_errors["nearest neighbour"].mean()

# %% [markdown]
# ## Photo crops, under new light and pose
#
# Now 60 small crops of photos are the classes. Each comes back twice, moved by an affine map and
# relit; neither change is made by the modes. The baseline from ordinary data augmentation is
# brightness and contrast jitter, given its best case: the ideal amount of each. Normalised
# correlation is the classic way to ignore each channel's gain and offset.

# %%
rng = np.random.default_rng(0)
examples, retaken = [], []
for name in scenes.PHOTOS:
    whole = scenes.photo(name, longest=200)
    for corner in oneshot.textured_corners(whole, 15, rng):
        examples.append(oneshot.crop(whole, corner))
        for _ in range(2):
            light = np.exp2(rng.normal(0, 1) + rng.normal(0, 0.4, 3))
            contrast = np.exp(rng.normal(0, 0.25))
            moved = oneshot.crop(whole, corner, rng)
            retaken.append(scenes.relight(moved, contrast=contrast, light=light))
crop_errors = oneshot.crop_errors(examples, retaken, np.arange(len(retaken)) // 2)
for name, wrong in crop_errors.items():
    print(f"{name:<32}error {oneshot.interval(wrong)}")
assert crop_errors["colour and motion modes"].mean() < crop_errors["nearest neighbour"].mean()

# %%
data = "real photos and digits; the crops' new light and pose are rendered"
fig, panels = plots.figure(2, 6, height=4.6, data=data, title="A manifold from one example")
for panel, image, title in zip(
    panels[0], [example, *views], ["the example", *["a sample"] * 5], strict=True
):
    plots.picture(panel, image, title)
grid = panels[1, 0].get_gridspec()
for panel in panels[1]:
    panel.remove()
for place, results, task in (
    (grid[1, 1:3], digit_errors, "digits"),
    (grid[1, 4:], crop_errors, "crops"),
):
    panel = fig.add_subplot(place)
    means, margins = 100 * np.transpose([oneshot.mean_and_margin(e) for e in results.values()])
    shades = [plots.OURS if "modes" in name else plots.QUIET for name in results]
    panel.barh(range(len(results)), means, xerr=margins, color=shades)
    panel.set_yticks([])
    style = {"ha": "right", "va": "center", "fontsize": 8, "in_layout": False}
    for y, name in enumerate(results):
        panel.text(-0.02, y, name, transform=panel.get_yaxis_transform(), **style)
    panel.invert_yaxis()
    panel.set_xlim(left=0)
    panel.set_xlabel(f"one-shot error on {task}, %")
plots.show(fig, "one_example.png", inputs=[photo])

# %% [markdown]
# ## What differs from the memo
#
# It states the thesis and does not test it. Here learned modes beat the nearest neighbour, and
# match what a person would write by hand. They do not clearly beat hand-written changes.
# [Notebook 26](26_real_one_example.ipynb) repeats the crops under real light. Where only the light
# changes, normalised correlation does better there than the modes.
#
# ## Try it
#
# How far can the example be moved and relit before it stops looking like a photo?


# %%
def explore(move=1.0, relight=0.4):
    sampler = ffcore.Sampler(move=move, relight=relight, seed=2)
    fig, panels = plots.figure(1, 4, height=2.3, data="a real photo, changed by learned flows")
    for panel in panels:
        plots.picture(panel, sampler(example))
    plots.show(fig)


explore()

# %% tags=["nbval-ignore-output"]
plots.slider(explore, move=(0, 4, 0.25), relight=(0, 1.5, 0.1))
