# %% [markdown]
# # 24. Shapes in real photos
#
# **Which parts of attribute flow earn their place, and were its settings chosen fairly?**
# [Notebook 07](07_ethz_average_precision.ipynb) states the protocol of the ETHZ Shape Classes, and
# compares the detector with published results. Here we take it apart, audit its settings, and
# measure its alignment and its edges.
#
# Training so many detectors takes about 20 minutes of CPU. So **the average precisions (AP) here
# are stored**, in `data/ethz_ablation.csv` and `data/ethz_tuning.csv`. In a checkout,
# `python -m benchmarks.ethz_runs` makes both files afresh. This notebook computes the intervals
# from them, reruns a part of each to show that they are current, and runs the tests of alignment
# and of edges itself.
#
# ETHZ is by Ferrari, Tuytelaars and Van Gool (ECCV 2006). The Berkeley photos and boundaries
# (BSDS) are by Arbelaez, Maire, Fowlkes and Malik (TPAMI 2011).

# %% tags=["parameters"]
rerun_variant = "full method"  # the stored row to compute again
rerun_class = "Swans"
n_hidden = 30  # edge maps in which each drawing is hidden

# %%
from functools import cache

import numpy as np

from ffcore import datasets, images, plots, scenes, shape
from ffcore.compute import spread
from ffcore.experiments import boundaries, ethz, ethz_scores, ethz_tuning
from ffcore.experiments.intervals import bootstrap_mean

datasets.fetch("ETHZShapeClasses-V1.2", "bsds")
data = datasets.load_ethz()
CLASSES = datasets.ETHZ_CLASSES
STORED = "real (ETHZ Shape Classes); stored scores, with 95% intervals over photos"

stored = ethz_scores.read(ethz_scores.ABLATION_FILE) + ethz_scores.read(ethz_scores.TUNING_FILE)
scores = {(score.variant, score.split, score.label): score for score in stored}

# %% [markdown]
# ## Intervals that hold still
#
# A class has only 16 to 44 test photos, so one detection can move its AP by several points. Even
# stopping the solver at another point within its tolerance moves a variant's mean by about 0.01.
# One split therefore cannot rank close variants. We average over splits, and compare each variant
# with the full method on the same photos.
#
# `by_photo` writes a mean AP as a mean over the 255 photos, and the intervals resample those. A
# photo that is tested in several splits is still one photo. The intervals take the trained
# detectors as given, so we show each split as well.


# %%
@cache
def by_photo(variant, splits):
    cells = [scores[variant, split, label] for split in splits for label in CLASSES]
    return ethz_scores.by_photo(cells, len(data.samples))


def gain(variant, over, splits):
    return bootstrap_mean(by_photo(variant, splits) - by_photo(over, splits))


def verdict(difference):
    if difference.low > 0:
        return "better"
    return "worse" if difference.high < 0 else "not told apart"


def report(variants, reference, splits):
    """Print each class's AP, their mean, and its difference from the reference's."""
    print(f"{'':<29}" + "".join(f"{label[:7]:>8}" for label in CLASSES), end="")
    print(f"  {'mean':<22}  less {reference}")
    for variant in variants:
        table = [[scores[variant, s, label].average_precision for label in CLASSES] for s in splits]
        line = f"{variant:<29}" + "".join(f"{ap:8.3f}" for ap in np.mean(table, axis=0))
        line += f"  {bootstrap_mean(by_photo(variant, splits)):.3f}"
        if variant != reference:
            line += f"  {gain(variant, reference, splits):+.3f}"
        print(line)


def draw_intervals(panel, intervals, xlabel, colour=plots.OURS):
    """One row for each named interval, from the top down."""
    means, lows, highs = np.transpose(list(intervals.values()))
    rows = np.arange(len(intervals))
    panel.hlines(rows, lows, highs, color=colour)
    panel.plot(means, rows, "o", color=colour, label="mean, and 95% interval")
    panel.set(yticks=rows, yticklabels=list(intervals), ylim=(len(rows) - 0.4, -0.6), xlabel=xlabel)
    panel.grid(axis="x", color="0.9")
    panel.set_axisbelow(True)


# %% [markdown]
# ## The ablation
#
# Each row is a whole detector, with poses and an SVM of its own, on the edge maps that come with
# the data.
#
# | Row | Affine constraints | What the flow must account for |
# |---|---|---|
# | SVM without alignment | no programme is solved | |
# | plain EMD | none | all contours within reach |
# | + position constraint | position | all contours within reach |
# | + both constraints | position and orientation | all contours within reach |
# | any points | both | nothing: `Settings(mass=0)` lets it pick any edge points |
# | full method | both | whole contours, which it selects |
#
# The rows keep the full method's other settings, which may favour it. The SVM without alignment
# has its own penalty and its own overlap for a right candidate. Even plain EMD has a smooth warp
# fitted to its flow.
#
# The first split is the protocol's. A random one reuses photos that the settings were chosen
# on, so it shows the spread and is no fresh test. To save time, each detector is tested on every
# test photo of its class but on **only every second one of the others**. So these APs are a little
# above notebook 07's, and should not be set beside published ones.

# %%
FULL = "full method"
SPLITS = tuple(dict.fromkeys(score.split for score in stored if score.variant == FULL))
print(f"Stored AP, averaged over {len(SPLITS)} splits")
report(ethz.ABLATION, FULL, SPLITS)

print(f"\n{'mean AP on each split':<29}" + "".join(f"{split:>10}" for split in SPLITS))
each_split = {
    variant: np.array([by_photo(variant, (split,)).mean() for split in SPLITS])
    for variant in ethz.ABLATION
}
for variant, means in each_split.items():
    print(f"{variant:<29}" + "".join(f"{ap:10.3f}" for ap in means))

# %%
title = f"What each part of the detector adds, over {len(SPLITS)} splits"
fig, (left, right) = plots.figure(1, 2, height=4, data=STORED, title=title, sharey=True)
precisions = {variant: bootstrap_mean(by_photo(variant, SPLITS)) for variant in ethz.ABLATION}
differences = {variant: gain(variant, FULL, SPLITS) for variant in ethz.ABLATION}
draw_intervals(left, precisions, "mean AP")
draw_intervals(right, differences, "mean AP, less the full method's on the same photos")
right.axvline(0, color="black", linewidth=0.8)

table = np.array(list(each_split.values()))
just_below = np.repeat(np.arange(len(table)), len(SPLITS)) + 0.22
left.plot(table.ravel(), just_below, "|", color=plots.RIVAL, label="one split")
right.plot((table - each_split[FULL]).ravel(), just_below, "|", color=plots.RIVAL)
left.legend(loc="lower left")
plots.show(fig, "real_shape_ablation.png")

# %% [markdown]
# Each of the slides' claims is a difference between two rows.

# %%
claims = {
    "the full method, against no alignment": (FULL, "SVM without alignment"),
    "plain EMD, against no alignment": ("plain EMD", "SVM without alignment"),
    "both constraints, against plain EMD": ("+ both constraints", "plain EMD"),
    "  position, against plain EMD": ("+ position constraint", "plain EMD"),
    "  both, against position alone": ("+ both constraints", "+ position constraint"),
    "selection, against all contours": (FULL, "+ both constraints"),
    "selection, against any points": (FULL, "any points"),
}
for claim, (variant, over) in claims.items():
    difference = gain(variant, over, SPLITS)
    print(f"{claim:<39}{difference:+.3f}  {verdict(difference)}")
assert precisions[FULL].mean > 0.8

# %% [markdown]
# ## Other variants
#
# This table is **copied, not computed here**, and has no intervals. It is for the protocol's split
# with all of its test photos; `ffcore reproduce 07 -p full_ablation true` runs it again.
#
# | AP | Applelogos | Bottles | Giraffes | Mugs | Swans | Mean |
# |---|---|---|---|---|---|---|
# | full method | 1.000 | 0.968 | 0.930 | 1.000 | 0.983 | 0.976 |
# | + orientation constraint | 1.000 | 0.947 | 0.864 | 0.954 | 0.997 | 0.952 |
# | segments for contours | 1.000 | 0.957 | 0.897 | 0.962 | 0.990 | 0.961 |
# | our edges | 1.000 | 0.986 | 0.905 | 0.967 | 1.000 | 0.972 |
# | Canny edges | 1.000 | 0.969 | 0.835 | 0.966 | 1.000 | 0.954 |
# | everything mirrored | 1.000 | 0.958 | 0.902 | 0.973 | 0.997 | 0.966 |
#
# "+ orientation constraint" has neither the position constraint nor selection. "Our edges" are
# those of `find_edges`. Canny's are in colour, with low thresholds and strengths graded by the
# gradient; those settings were set by hand, so its row may be a little low. Mirroring every photo
# and drawing should change nothing, so that row shows how far a score moves by chance.
#
# The next table is copied too. It averages `ethz.evaluate(data, variant, seed=seed)` over seeds 0
# to 4, with all test photos. SD is that of the mean AP between the splits.
#
# | AP | Applelogos | Bottles | Giraffes | Mugs | Swans | Mean | SD |
# |---|---|---|---|---|---|---|---|
# | full method | 0.973 | 0.972 | 0.943 | 0.945 | 0.991 | 0.965 | 0.002 |
# | SVM without alignment | 0.953 | 0.932 | 0.810 | 0.841 | 0.920 | 0.891 | 0.023 |
# | our edges | 0.997 | 0.984 | 0.922 | 0.951 | 0.970 | 0.965 | 0.016 |

# %% [markdown]
# ## From the drawing alone
#
# With no training, all 255 photos can be searched. About half of them were used to choose the
# settings.

# %%
RIGID, FLOW = "rigid template, drawing only", "flow, drawing only"
EVERY_PHOTO = (ethz_scores.EVERY_PHOTO,)
report([RIGID, FLOW], RIGID, EVERY_PHOTO)
print(f"\nThe flow, against the rigid template: {verdict(gain(FLOW, RIGID, EVERY_PHOTO))}")

# %% [markdown]
# ## The settings, and their neighbours
#
# The defaults were chosen inside the protocol's training photos, and are the same for every class.
# The search that chose them is not in this repository. What follows is an audit of its result.
#
# Each class's training photos are dealt into five folds. An SVM learns from four and scores the
# fifth, and the five folds' detections are ranked together. No test photo of that class's detector
# is read. We try the ten numbers of `shape.Settings` one at a time: each price halved and doubled,
# and each size divided and multiplied by 1.5. That AP is near its ceiling, so we also score the
# same photos from the drawing alone, which is harder.
#
# The audit has limits.
#
# - Its detector is lighter than a fitted one. It learns no poses, and has no flipped negatives.
# - The second pass has its own `reach`, `max_turn`, `arcs` and `distance`, which stay as they are.
# - It covers no other constant: not those of the templates, the warp, the features or the SVM.
# - The defaults were chosen on these very photos, which favours them.

# %%
CHOSEN = ethz_tuning.CHOSEN
WAYS = ethz_tuning.CROSS_VALIDATED, ethz_tuning.UNFITTED
neighbours = [name for name in ethz_tuning.neighbours() if name != CHOSEN]
changes = {way: {name: gain(name, CHOSEN, (way,)) for name in neighbours} for way in WAYS}
defaults = shape.Settings()._asdict()
captions = {name: f"{name} (from {defaults[name.split()[0]]:g})" for name in neighbours}

print(f"{'stored mean AP':<30}" + "".join(f"{way:<34}" for way in WAYS).rstrip())
chosen = [f"{bootstrap_mean(by_photo(CHOSEN, (way,))):.3f}" for way in WAYS]
print(f"{CHOSEN:<30}{chosen[0]:<34}{chosen[1]}")
for name in neighbours:
    cells = [f"{by_photo(name, (way,)).mean():.3f} {changes[way][name]:+.3f}" for way in WAYS]
    print(f"{captions[name]:<30}{cells[0]:<34}{cells[1]}")

# %%
title = "The chosen settings against their neighbours, inside the training photos"
fig, panels = plots.figure(1, 2, height=6.5, data=STORED, title=title, sharex=True, sharey=True)
for panel, way in zip(panels, WAYS, strict=True):
    captioned = {captions[name]: change for name, change in changes[way].items()}
    draw_intervals(panel, captioned, "mean AP, less that of the chosen settings")
    panel.axvline(0, color="black", linewidth=0.8, label="the chosen settings")
    panel.set_title(f"{way}: the chosen settings score {by_photo(CHOSEN, (way,)).mean():.3f}")
panels[0].legend(loc="lower left", fontsize=8)
plots.show(fig, "real_shape_settings.png")

for way in WAYS:
    verdicts = {name: verdict(change) for name, change in changes[way].items()}
    n_alike = list(verdicts.values()).count("not told apart")
    print(f"{way}: {n_alike} of {len(neighbours)} neighbours are not told apart from the defaults")
    n_higher = sum(change.mean > 0 for change in changes[way].values())
    print(f"  {n_higher} have a higher mean")
    for kind in ("better", "worse"):
        print(f"  {kind}:", ", ".join(n for n in neighbours if verdicts[n] == kind) or "none")

# %% [markdown]
# Among 40 such intervals, about one would lie above zero by chance, and one below, even if no
# setting mattered.
#
# ## Are the stored scores current?
#
# We train and test one class's detector again, and repeat its cross-validation. Another machine
# rounds differently, so we ask for agreement to 0.03.

# %%
is_fitted = ethz.VARIANTS[rerun_variant].fitted
results = ethz.evaluate(
    data, rerun_variant, everything=not is_fitted, halved=is_fitted, labels=[rerun_class]
)
split = ethz_scores.split_name(None) if is_fitted else ethz_scores.EVERY_PHOTO
fresh = {(rerun_variant, split, rerun_class): results[rerun_class].ranking.average_precision()}
for score in ethz_tuning.CrossValidation(data, rerun_class).score(CHOSEN, shape.Settings()):
    fresh[score.variant, score.split, score.label] = score.average_precision

for names, now in fresh.items():
    then = scores[names].average_precision
    print(f"{', '.join(names):<42} stored {then:.2f}, now {now:.2f}")
    assert abs(now - then) < 0.03, "the scores are stale: run python -m benchmarks.ethz_runs"

# %% [markdown]
# ## Alignment, where the answer is known
#
# A real object has no true warp, so this test is **rendered**. Each drawing is turned by 15 to 30
# degrees, sheared by up to 0.2, broken by gaps, and drawn into the real edge maps of other classes'
# test photos. `align` gets only its box. A case's error is the median over the drawing's points,
# as a share of the box's diagonal. Notebook 07 scores the outlines of real objects.

# %%
rng = np.random.default_rng(0)


def alignment_error(drawing, hidden):
    alignment = shape.align(drawing, hidden.image, hidden.box)
    return hidden.error(alignment.warp(hidden.points))


print(f"{'error':<11}{'median':>8}{'90th percentile':>17}{'worst':>8}")
errors = []
for label, path in data.drawings.items():
    drawing = shape.read_drawing(path)
    backgrounds = [sample for sample in data.split(label)[1] if sample.label != label]
    cases = []
    for index in rng.permutation(len(backgrounds))[:n_hidden]:
        turn = rng.uniform(15, 30) * rng.choice([-1, 1])
        shear = rng.uniform(-0.2, 0.2)
        clutter = backgrounds[index].edges()
        cases.append(scenes.hide(drawing, clutter, turn=turn, shear=shear, seed=index))
    its_errors = list(spread(alignment_error, [drawing] * len(cases), cases))
    median, high, worst = np.percentile(its_errors, [50, 90, 100])
    print(f"{label:<11}{median:8.1%}{high:17.1%}{worst:8.1%}")
    errors += its_errors
print(f"mean of all {len(errors)} cases: {bootstrap_mean(errors):.2%}")
assert np.median(errors) < 0.02

# %% [markdown]
# ## Edges, against those that people drew
#
# On a reader's own photo the detector uses `find_edges`. Is that better than Canny's? The score is
# the F-measure against the boundaries that people drew on BSDS photos, with pixels matched one to
# one within 0.75% of the diagonal.
#
# The constants of `find_edges` were chosen on eight of the 15 validation photos. Each detector's
# threshold, and Canny's blur, are chosen here on the same eight. The other seven are held out, and
# so are 40 photos from BSDS's training set.

# %%
folder = datasets.real_data("bsds")
drawn = boundaries.load(folder) + boundaries.load(folder / "train")
TUNING, SEVEN, FORTY = range(0, 15, 2), range(1, 15, 2), range(15, len(drawn))
HELD_OUT = [*SEVEN, *FORTY]
strengths = list(spread(shape.find_edges, [each.photo for each in drawn]))

# A blur weakens gradients, so Canny's thresholds fall as it grows.
canny_settings = [
    (sigma, threshold / sigma**0.8)
    for sigma in (1, 2, 3, 4)
    for threshold in (100, 140, 180, 240, 320)
]
settings = {
    "find_edges": np.linspace(0.2, 0.65, 10),
    "Canny, grey": canny_settings,
    "Canny, colour": canny_settings,
}


@cache
def matches(detector, setting, index):
    photo, people = drawn[index]
    if detector == "find_edges":
        edges = strengths[index] > setting
    else:
        image = images.grey8(photo) if detector == "Canny, grey" else photo
        edges = boundaries.plain_canny(image, *setting)
    return boundaries.count_matches(edges, people)


def pooled(detector, setting, photos):
    return boundaries.f_measure(sum(matches(detector, setting, index) for index in photos))


headings = "8, tuned on", "7 held out", "7 at their best", "40 held out"
print(f"{'F of all pixels':<15}" + "".join(f"{heading:>17}" for heading in headings))
each_photo = {}
for detector, choices in settings.items():
    best = choices[np.argmax([pooled(detector, choice, TUNING) for choice in choices])]
    ceiling = max(pooled(detector, choice, SEVEN) for choice in choices)
    tuned_on, seven, forty = (pooled(detector, best, photos) for photos in (TUNING, SEVEN, FORTY))
    print(f"{detector:<15}" + "".join(f"{f:17.2f}" for f in (tuned_on, seven, ceiling, forty)))
    counts = [matches(detector, best, index) for index in range(len(drawn))]
    each_photo[detector] = boundaries.f_measure(counts)

# %%
leads = {}
for rival in ("Canny, grey", "Canny, colour"):
    lead = each_photo["find_edges"] - each_photo[rival]
    leads[f"{rival}: {len(TUNING)} tuned on"] = bootstrap_mean(lead[TUNING])
    leads[f"{rival}: {len(HELD_OUT)} held out"] = bootstrap_mean(lead[HELD_OUT])

source = "real (BSDS photos, with boundaries drawn by people); 95% intervals over photos"
fig, (left, right) = plots.figure(1, 2, height=4, data=source, title="find_edges against Canny")
ours, theirs = each_photo["find_edges"], each_photo["Canny, colour"]
left.axline((0.5, 0.5), slope=1, color=plots.QUIET, linewidth=0.8, label="equal")
left.plot(theirs[HELD_OUT], ours[HELD_OUT], "o", color=plots.OURS, label="a held-out photo")
left.plot(theirs[TUNING], ours[TUNING], "x", color=plots.RIVAL, label="a photo tuned on")
left.set(xlabel="F-measure of Canny, in colour", ylabel="F-measure of find_edges")
left.legend()
draw_intervals(right, leads, "mean lead of find_edges in a photo's F-measure")
right.axvline(0, color="black", linewidth=0.8)
plots.show(fig, "real_shape_edges.png")

for name, lead in leads.items():
    print(f"find_edges less {name:<28}{lead:+.2f}  {verdict(lead)}")
assert ours[HELD_OUT].mean() > 0.4

# %% [markdown]
# ## What was found
#
# A difference counts as shown if its interval leaves out zero. The ablation's small ones rest
# on few splits: raise `RANDOM_SPLITS` in `benchmarks/ethz_runs.py` for more.

# %%
for claim, (variant, over) in claims.items():
    print(f"{claim.strip()}: {verdict(gain(variant, over, SPLITS))}")
n_better = sum(change.low > 0 for way in WAYS for change in changes[way].values())
print(f"neighbouring settings shown to beat the defaults: {n_better}")
held_out_lead = leads[f"Canny, colour: {len(HELD_OUT)} held out"]
print(f"find_edges, against Canny in colour on held-out photos: {verdict(held_out_lead)}")
