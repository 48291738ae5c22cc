# %% [markdown]
# # 05. Shadows, patch by patch
#
# **What if the light changes differently in different places?** One flow sends a colour to one
# other colour, so it cannot brighten a shadow and leave the same colour alone elsewhere. The
# memo's figure 4 fits a flow to each small patch, and hopes that clustering their coefficients
# will outline the shadow.

# %% tags=["parameters"]
shadowed = ""  # your own photo with a shadow
lit = ""  # the same view without it; given alone, a shadow is rendered on it
patch = 20
n_modes = 9

# %%
import numpy as np

import ffcore
from ffcore import colour, plots, scenes
from ffcore.experiments import capacity

if shadowed and not lit:
    raise ValueError("a shadowed photo needs a lit one: set both parameters")
light = ffcore.read_image(lit) if lit else scenes.photo("chelsea")
if shadowed:
    dark, truth, data = ffcore.read_image(shadowed), None, "real (your pair)"
    ffcore.images.check_aligned(dark, light)
    dark, light = ffcore.images.shrink(dark, 640), ffcore.images.shrink(light, 640)
else:
    scene = scenes.cast_shadow(ffcore.images.shrink(light, 640), camera_changes=True, seed=2)
    dark, light, truth = scene.shadowed, scene.lit, scene.mask
    data = "a real photo; the shadow and a change of exposure, contrast and gradient are rendered"

# %% [markdown]
# ## A flow for each patch
#
# Each patch gets its own eigenflow coefficients (notebook 03), or, for the rival, its own
# $3 \times 3$ matrix. Both spend nine numbers a patch. A patch that straddles the shadow's edge
# must brighten its dark pixels and spare its light ones, which is a non-linear change.

# %%
patchwise = colour.match_locally(dark, light, patch=patch, n_modes=n_modes, layout="patches")
linear = colour.patchwise_linear(dark, light, patch=patch)

# %% [markdown]
# ## Seamless coefficients
#
# Separate patches leave seams. The memo expects coefficients to vary slowly instead. We can
# interpolate them between patches and fit them all at once, for the same count of numbers; or
# make each one a linear or quadratic function over the whole image, which suits a gradient of
# light but not the edge of a shadow.

# %%
fields = {
    layout: colour.match_locally(dark, light, patch=patch, n_modes=n_modes, layout=layout)
    for layout in ("linear", "quadratic", "smooth")
}
fig, panels = plots.figure(1, 3, height=3, data=data)
for panel, (layout, found) in zip(panels, fields.items(), strict=True):
    error = colour.rms_error(found.image, light)
    plots.picture(panel, found.image, f"{layout}, {found.coefficients.size} numbers: {error:.1f}")
plots.show(fig)

# %% [markdown]
# ## Clustering the coefficients
#
# Coefficients jump where the light does. Splitting the local brightness coefficients into two
# clusters gives a first guess at the shadow, but a change of contrast or a gradient confuses it.
# So `find_shadows` fits one flow to each cluster, measures at every pixel how far it is from the
# lit cluster's flow towards the shadowed one's, and clusters again.

# %%
depth = colour.shadow_depth(dark, light)
shadow = depth > 0.5  # what find_shadows returns
results = {
    "patchwise eigenflows": patchwise.image,
    "patchwise linear": linear,
    "interpolated eigenflows": fields["smooth"].image,
}
errors = {name: colour.rms_error(image, light) for name, image in results.items()}

title = f"Removing a shadow with {patch}-pixel patches (RMS error out of 255)"
fig, panels = plots.figure(2, 3, height=5.9, data=data, title=title)
plots.picture(panels[0, 0], dark, "a. shadowed")
plots.picture(panels[1, 0], light, "b. evenly lit")
for letter, panel, name in zip("cde", (*panels[:, 1], panels[0, 2]), results, strict=True):
    plots.picture(panel, results[name], f"{letter}. {name}: {errors[name]:.1f}")
plots.heat(
    panels[1, 2], depth, "f. the shadow's coefficient and boundary", vmin=0, vmax=1.2, cmap="gray_r"
)
if shadow.any():
    panels[1, 2].contour(shadow, [0.5], colors=plots.OURS)
plots.show(fig, "patchwise_shadow_flows.png", inputs=[shadowed, lit])

# %%
for name, error in errors.items():
    print(f"{name:<25}{error:5.1f}")
if truth is not None:
    overlap = (shadow & truth).sum() / (shadow | truth).sum()
    print(f"overlap (IoU) of the found shadow with the true one: {overlap:.2f}")
if not lit and (patch, n_modes) == (20, 9):
    assert errors["patchwise eigenflows"] < errors["patchwise linear"]  # the memo's claim
    assert overlap > 0.9  # its hope

# %% [markdown]
# ## Can it turn anything into anything?
#
# With enough freedom any image matches any other, and a good match then means nothing. So ask
# each model to tell the same scene under new light from a different scene, by the error that it
# leaves. The curves show the trade between accepting right pairs and accepting wrong ones; the
# equal error rate (EER) is where both mistakes are as common.
#
# A raw error is fooled by dark or flat targets, which everything matches. `scene_distance`
# therefore measures what is left as a share of each patch's own contrast. Plain
# patchwise correlation does that too, with no eigenflows, so it is the rival to watch.

# %%
photos = [scenes.photo(name, longest=300) for name in scenes.PHOTOS]
corners = [(0, 0), (0, 150), (100, 0), (100, 150)]
crops = [photo[y : y + 90, x : x + 120] for photo in photos for y, x in corners]
originals = crops * 2  # each is retaken twice
exposures = np.random.default_rng(0).uniform(-4, 2, len(originals))

retaken = []
for seed, (crop, stops) in enumerate(zip(originals, exposures, strict=True)):
    in_shadow = scenes.cast_shadow(crop, camera_changes=True, seed=seed).shadowed
    retaken.append(scenes.relight(in_shadow, stops=stops))
same = list(zip(originals, retaken, strict=True))
wrong = list(zip(originals, retaken[5:] + retaken[:5], strict=True))  # each from another photo
distances = capacity.rival_distances() | {"scene_distance": colour.scene_distance}

fig, panel = plots.figure(height=3.8, data="crops of real photos, under rendered changes of light")
for name, distance in distances.items():
    near = [distance(*pair) for pair in same]
    far = [distance(*pair) for pair in wrong]
    width = 3 if name == "scene_distance" else 1.5
    panel.plot(*capacity.roc_curve(near, far), label=name, linewidth=width)
    print(f"{name:<23}EER {capacity.equal_error_rate(near, far):.2f}")
panel.set(xlabel="share of wrong scenes accepted", ylabel="share of right scenes accepted")
panel.legend()
plots.show(fig)

# %% [markdown]
# On raw error, eigenflows tell these scenes apart no better than the classic maps. The large gain
# comes from judging each patch against its own contrast, and correlation has it as well.
# [Notebook 22](22_real_colour.ipynb) finds much the same on real scenes.
#
# ## What differs from the memo
#
# - Its photos are not available. The default shadow is rendered, and is of the very kind that
#   `find_shadows` fits, so its outline here is a best case. On real shadows the outline is no
#   better than a threshold on the ratio of the two photos, and sometimes fails
#   ([notebook 23](23_real_shadows.ipynb)).
# - It gives no patch size or number of modes. We add a weak prior, the eigenvalues, because a
#   patch of one colour cannot pin down nine coefficients.
# - Panels e and f and the test of capacity go beyond it.
# - Photos above 640 pixels are shrunk here, to keep the slider quick. The functions take any size.
#
# ## Try it
#
# Trade the size of a patch against the number of eigenflows in each.

# %%
small_dark, small_light = (ffcore.images.shrink(image, 320) for image in (dark, light))


def explore(patch=32, n_modes=3):
    found = colour.match_locally(
        small_dark, small_light, patch=patch, n_modes=n_modes, layout="patches"
    )
    fig, panels = plots.figure(1, 2, height=3.9, data=data)
    plots.picture(panels[0], found.image, f"error {colour.rms_error(found.image, small_light):.1f}")
    plots.heat(panels[1], found.coefficients[..., 0], "each patch's first coefficient")
    plots.show(fig)


explore()

# %% tags=["nbval-ignore-output"]
plots.slider(explore, patch=(8, 96, 4), n_modes=(1, 20, 1))
