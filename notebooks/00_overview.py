# %% [markdown]
# # 00. Overview
#
# Two papers share one idea: describe a change by a *flow* in a space of features.
#
# - **Feature Flow Fields** (Miller, Tieu and Stauffer, MIT AI Memo 2001-021; "the memo") *learns*
#   which flows are common, in position and in colour, and applies them to new objects.
# - **Attribute Flow** (Zhang, Srinivasan and Shi, *Discriminative Image Warping using Attribute
#   Flow*; "the slides") *solves* for the flow that carries a drawing onto a cluttered photo.
#
# Each notebook stands alone, and needs no knowledge of the papers. Start with 01, or with 06 if
# you came for shapes.
#
# ## The claims, and whether they held
#
# | Source | Claim | Notebook and figure | Verdict |
# |---|---|---|---|
# | Memo eq. 1-3 | Observed changes extend to a field, between nearest neighbour and mean | [01](01_feature_flow_fields.ipynb), `feature_flow.png` | Holds. As printed, eq. 3 underflows to 0/0. |
# | Memo fig. 1 | Clustering optical flows finds the affine motions | [02](02_affine_cluster_means.ipynb), `affine_cluster_means.png` | Holds for shift, roll and zoom, but not with plain K-means. |
# | Memo footnote 3 | PCA gives similar flows | [02](02_affine_cluster_means.ipynb) | Holds. |
# | Memo eq. 4, fig. 2 | Only colour flows capture a non-linear change | [03](03_nonlinear_colour_match.ipynb), `nonlinear_colour_match.png` | Holds against its rivals. A polynomial captures it too, given many pixels. |
# | Memo 4.2, fig. 3 | A few eigenflows explain lighting, and carry over to new objects | [04](04_eigenflows.ipynb), `first_three_eigenflows.png` | Holds, even from a rendered poster to real cameras. |
# | Memo fig. 4 | Patchwise eigenflows beat patchwise linear maps | [05](05_patchwise_shadow_flows.ipynb), `patchwise_shadow_flows.png` | Holds. |
# | Memo fig. 4, caption | Clustering coefficients will outline a shadow | [05](05_patchwise_shadow_flows.ipynb) | Holds. |
# | Memo 5 | Coefficients may vary linearly or quadratically | [05](05_patchwise_shadow_flows.ipynb) | Suits a gradient of light, and not a shadow. |
# | Memo 4.1, 5 | The model's limited capacity lets it recognise a scene | [05](05_patchwise_shadow_flows.ipynb) | Not by its raw error. Local contrast does the work. |
# | Memo 5 | A mixture of flows reveals a scene's parts | [09](09_motion_layers.ipynb), `motion_layers.png` | Holds. As optical flow, it is less accurate than a dense method. |
# | Memo 1, 3.1.1, 4.3 | One example and the modes give an object's manifold | [10](10_learning_from_one_example.ipynb), `one_example.png` | Holds. Learned modes equal hand-written ones, and do not clearly beat them. |
# | Memo 6 | Flows might model variation in speech | [11](11_spectrogram_flows.ipynb), `spectrogram_flows.png` | They recover pitch, formants and tempo, but lose to time warping on real digits. |
# | Slides, histogram flow | Warping can be posed as a linear programme over position and orientation | [06](06_attribute_flow.ipynb), `attribute_flow.png` | Holds, once the orientation constraint is linearised. |
# | Slides, constraints | EMD fails on a turned shape, and affine constraints repair it | [06](06_attribute_flow.ipynb) | Holds, mostly through the position constraint. |
# | Slides, selection | Selecting contours or segments avoids cherry-picking | [06](06_attribute_flow.ipynb) | Holds: it improves the score, more than the alignment. |
# | Slides, application | One solve gives detection, alignment and foreground | [06](06_attribute_flow.ipynb) | Holds. We solve twice, for accuracy. |
# | Slides, ETHZ table | 0.911 mean AP, by discrimination in canonical space | [07](07_ethz_average_precision.ipynb), `ethz_average_precision.png` | Passed, under our reading of the protocol. |
# | Slides, ETHZ with segments | Segments can stand in for contours | [07](07_ethz_average_precision.ipynb), with `full_ablation` | Holds. |
# | Slides, pose table | Piecewise affine flow aligns a body | [08](08_piecewise_affine_pose.ipynb), `piecewise_affine_pose.png` | On rendered figures. On real people a learned start does the work. |
#
# The memo's suggestion of modes for traffic or vehicle cameras is not tested; notebook 02 takes
# any such video. `docs/results.md` has the measurements on real data behind these verdicts.
#
# ## The idea in one picture

# %% tags=["parameters"]
photo = ""  # your own photo

# %%
import numpy as np

import ffcore
from ffcore import colour, plots, scenes

# %% [markdown]
# Watch one object as the light changes, and note what happens to each *colour*. That record is a
# flow. It mentions no object, so it can relight a second one that it never saw.

# %%
seen = scenes.photo("astronaut", longest=256)
new = ffcore.images.shrink(ffcore.read_image(photo) if photo else scenes.photo("chelsea"), 384)


def evening(image, warmth):
    return scenes.relight(image, stops=-0.7, contrast=1.3, light=np.exp2([warmth, 0, -warmth]))


def explore(warmth=-0.7):
    flow = colour.match(seen, evening(seen, warmth))
    pictures = {
        "one object": seen,
        "under new light": evening(seen, warmth),
        "another object": new,
        "under the same flow": flow.apply(new),
    }
    data = "real photos; the change of light is rendered"
    fig, panels = plots.figure(1, 4, height=2.7, data=data, width_ratios=[2, 2, 3, 3])
    for panel, (title, image) in zip(panels, pictures.items(), strict=True):
        plots.picture(panel, image, title)
    plots.show(fig)
    return colour.rms_error(flow.apply(new), evening(new, warmth))


error = explore()
print(f"The relit object is {error:.1f} levels of 255 from how it would really look.")
assert photo or error < 3

# %% [markdown]
# ## Try it

# %% tags=["nbval-ignore-output"]
plots.slider(explore, warmth=(-1.5, 1.5, 0.1))
