# %% [markdown]
# # 07. Detection on the ETHZ Shape Classes
#
# **Does aligning a shape help to detect it?** The slides report a mean average precision (AP) of
# 0.911 on five classes of object, each given as one drawing. We compute our own row of their
# table, and then ask how much of it is due to the flow.
#
# The data is by Ferrari, Tuytelaars and Van Gool (ECCV 2006). It is downloaded on first use, or
# found under `FFCORE_DATA`. It has no licence that lets us show its photos here, so the gallery
# goes to `figures/local/`.

# %% tags=["parameters"]
full_ablation = False  # every variant of the programme: about ten more minutes
random_splits = 0  # about two minutes each

# %%
import csv

import numpy as np

from ffcore import datasets, plots
from ffcore.experiments import ethz

datasets.fetch("ETHZShapeClasses-V1.2")
data = datasets.load_ethz()
CLASSES = datasets.ETHZ_CLASSES
REAL = "real (ETHZ Shape Classes, with the edge maps that come with it)"

# %% [markdown]
# ## The protocol
#
# For each class, the first half of its images train, in order of file name. So does the first
# eighth of each other class, as negatives. Every other image tests. A detection is right if its
# box overlaps a true one with an intersection over union (IoU) of at least 0.5, and each true box
# can be found once. AP is the area under the interpolated precision-recall curve.
#
# The settings were chosen inside the training images, and are the same for all classes.
# [Notebook 24](24_real_shapes.ipynb) cross-validates the programme's against their neighbours.
# The papers in the table may have chosen their negatives differently.

# %%
for label in CLASSES:
    train, test = data.split(label)
    boxes = [sum(len(sample.boxes_of(label)) for sample in part) for part in (train, test)]
    print(f"{label:<11} trains on {len(train)} images ({boxes[0]} boxes),", end=" ")
    print(f"tests on {len(test)} ({boxes[1]})")

# %% [markdown]
# ## Step 1: candidates
#
# A rigid template of the drawing slides over maps of oriented edges at every scale, and the best
# 30 boxes of each image go on. With no training this is already a detector, though a weak one.

# %%
results = {"rigid template, drawing only": ethz.evaluate(data, "rigid template, drawing only")}


def report(name):
    precisions = ethz.average_precisions(results[name])
    print(f"{name:<30}", *(f"{ap:.2f}" for ap in precisions), f" mean {precisions.mean():.2f}")


report("rigid template, drawing only")

# %% [markdown]
# ## Step 2: the programme, for each candidate
#
# The constrained histogram flow of notebook 06 bends the drawing onto each candidate's contours.
# A low objective means that whole contours fit a locally affine copy of the drawing.

# %%
results["flow, drawing only"] = ethz.evaluate(data, "flow, drawing only")
report("flow, drawing only")

# %% [markdown]
# ## Step 3: an SVM in canonical space
#
# Undoing each candidate's warp brings its contours into the drawing's own frame, where a neck is
# always in the same place. A support vector machine (SVM) then sees histograms of those contours
# and of the selected ones, what each model bin paid, and the unwarped histogram. Training also
# aligns the drawing to every training box, and keeps a few typical poses as templates.
#
# The fair baseline is the same detector with no programme, tuned in the same way.

# %%
for name in ethz.VARIANTS if full_ablation else ("SVM without alignment", "full method"):
    if name not in results:
        results[name] = ethz.evaluate(data, name)
        report(name)
ours = results["full method"]

# %% [markdown]
# ## The table

# %%
header = ["average precision", *CLASSES, "Mean"]
unaligned = results["SVM without alignment"]
rows = {
    "ffcore (computed here)": ethz.average_precisions(ours),
    "ffcore, no alignment (computed here)": ethz.average_precisions(unaligned),
}
rows |= {f"{name} (quoted)": values for name, values in ethz.QUOTED.items()}
cells = [[name, *(f"{ap:.3f}" for ap in (*row, np.mean(row)))] for name, row in rows.items()]

title = "Detection on the ETHZ Shape Classes"
fig, panels = plots.figure(2, 5, height=6, data=REAL, title=title, height_ratios=[5, 4])
for panel in panels[0]:
    panel.remove()
top_row = fig.add_subplot(panels[1, 0].get_gridspec()[0, :])
plots.table(top_row, header, cells)
styles = {
    "flow, drawing only": plots.QUIET,
    "SVM without alignment": plots.RIVAL,
    "full method": plots.OURS,
}
for panel, label in zip(panels[1], CLASSES, strict=True):
    for name, shade in styles.items():
        panel.plot(*results[name][label].ranking.curve(), color=shade, label=name)
    panel.set(title=label, xlabel="recall", xlim=(0, 1.03), ylim=(0, 1.03))
    panel.label_outer()
panels[1, 0].set_ylabel("precision")
panels[1, 0].legend(fontsize=7, loc="lower left")
plots.show(fig, "ethz_average_precision.png")

assert rows["ffcore (computed here)"].mean() > 0.8  # a loose bound: test AP must steer nothing


# %% [markdown]
# The table and every detection are written as CSV, so that anyone can score them again.


# %%
def write_csv(name, lines):
    with plots.saving(name) as path, path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(lines)


write_csv("ethz_average_precision.csv", [header, *cells])
detections = [["class", "image", "score", "x0", "y0", "x1", "y1"]]
for label, result in ours.items():
    for sample, found in zip(result.samples, result.found, strict=True):
        for score, box in zip(found.scores, found.boxes, strict=True):
            detections.append([label, sample.name, f"{score:.5f}", *(f"{x:.2f}" for x in box)])
write_csv("ethz_detections.csv", detections)

# %% [markdown]
# ## How sure, and how well aligned?
#
# The test sets are small: one swan is about a point of the mean. The intervals resample the test
# images. The detection rate is the recall at 0.3 and 0.4 false positives per image. *Coverage* is
# the share of the true outline within 4% of the box's diagonal of ours, and *precision* is the
# converse; the detector never sees those outlines.

# %%
resampled = {
    name: np.array([result.ranking.bootstrap() for result in results[name].values()])
    for name in ("full method", "SVM without alignment")
}
headings = ("rate 0.3", "rate 0.4", "coverage", "precision")
print(f"{'AP, 95% interval':>29}" + "".join(f"{heading:>10}" for heading in headings))
lines = []
for result, draws in zip(ours.values(), resampled["full method"], strict=True):
    rates = [result.ranking.detection_rate(budget) for budget in (0.3, 0.4)]
    lines.append([*np.percentile(draws, [2.5, 97.5]), *rates, *result.boundary_scores()])
interval = np.percentile(resampled["full method"].mean(axis=0), [2.5, 97.5])
lines.append([*interval, *np.mean(lines, axis=0)[2:]])
for label, (low, high, *rest) in zip([*CLASSES, "Mean"], lines, strict=True):
    print(f"{label:<11}{low:10.2f} to {high:.2f}" + "".join(f"{value:10.2f}" for value in rest))

gain = (resampled["full method"] - resampled["SVM without alignment"]).mean(axis=0)
low, high = np.percentile(gain, [2.5, 97.5])
print(f"Alignment adds between {low:.2f} and {high:.2f} to the mean AP.")

# %% [markdown]
# Random splits reuse the images that the settings were chosen on, so they show the spread between
# splits and are no fresh test. [Notebook 24](24_real_shapes.ipynb) has the ablation, with paired
# intervals. Aligning at all is the large step, and the constraints add about two points to plain
# EMD, which is at the edge of what can be resolved. Contour selection gains about a point over
# picking any points, and nothing that can be measured over keeping every contour.

# %%
for seed in range(random_splits):
    means = [
        ethz.average_precisions(ethz.evaluate(data, name, seed=seed)).mean() for name in resampled
    ]
    print(f"split {seed}: {means[0]:.3f}, and {means[1]:.3f} without alignment")

# %% [markdown]
# ## Hits and misses
#
# For each class, `figures/local/demo/ethz_gallery.png` shows the two best hits, the two most
# confident false alarms, and the two true boxes that scored worst.

# %%
fig, panels = plots.figure(5, 6, height=9, data=REAL, title="Green is the truth; orange is ours")
for row, result in zip(panels, ours.values(), strict=True):
    for panel, (kind, sample, score, outline) in zip(row, result.examples(2), strict=False):
        caption = f"{kind} {score:.2f}" if np.isfinite(score) else "missed"
        plots.picture(panel, sample.photo(), caption)
        for box in sample.boxes_of(result.label):
            plots.box(panel, box, plots.TRUTH)
        if outline is not None:
            plots.outline(panel, outline, width=1.5)
plots.save(fig, "local/ethz_gallery.png")

# %% [markdown]
# ## What differs from the slides
#
# They give neither the split, the candidates nor the classifier, so all three are ours. Learned
# poses, the second solve, and the Gaussian kernel are additions. Their rows are quoted, not rerun.
#
# ## Try it
#
# A detector in use needs one threshold on its score. See what each choice costs.


# %%
def explore(threshold=-0.5):
    fig, panel = plots.figure(height=3, data=REAL)
    rankings = [result.ranking for result in ours.values()]
    kept = [ranking.hits[ranking.scores >= threshold] for ranking in rankings]
    found = np.array([hits.sum() for hits in kept])
    counts = {
        "found": (found, plots.TRUTH),
        "missed": ([ranking.n_true.sum() for ranking in rankings] - found, plots.QUIET),
        "false alarms": ([(~hits).sum() for hits in kept], plots.OURS),
    }
    for i, (name, (values, shade)) in enumerate(counts.items()):
        places = np.arange(len(CLASSES)) + 0.27 * (i - 1)
        bars = panel.bar(places, values, width=0.27, color=shade, label=name)
        panel.bar_label(bars)
    panel.set(xticks=range(5), xticklabels=CLASSES, title=f"scores of {threshold:.2f} or more")
    panel.margins(y=0.12)
    panel.legend()
    plots.show(fig)


explore()

# %% tags=["nbval-ignore-output"]
plots.slider(explore, threshold=(-1.2, 1, 0.05))
