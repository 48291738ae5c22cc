"""The slow ETHZ measurements, alignment accuracy, and edge quality."""

import cv2
import numpy as np
from scipy import io, sparse
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import KDTree

import ffcore
from benchmarks import report
from ffcore import datasets, images, scenes, shape
from ffcore.compute import spread
from ffcore.experiments import ethz

HEADER = [*datasets.ETHZ_CLASSES, "Mean"]


def cells(precisions):
    return [f"{ap:.3f}" for ap in (*precisions, np.mean(precisions))]


def ablation():
    data = datasets.load_ethz()
    rows = [
        [name, *cells(ethz.average_precisions(ethz.evaluate(data, name)))] for name in ethz.VARIANTS
    ]
    report.table("ablation", ["Variant", *HEADER], rows)


def splits():
    data, rows = datasets.load_ethz(), []
    for name in ("full method", "SVM without alignment", "our edges"):
        runs = np.array(
            [ethz.average_precisions(ethz.evaluate(data, name, seed=s)) for s in range(5)]
        )
        rows.append([name, *cells(runs.mean(axis=0)), f"{runs.mean(axis=1).std(ddof=1):.3f}"])
    report.table("splits", ["Variant", *HEADER, "SD"], rows)


def drawing_only():
    data = datasets.load_ethz()
    rows = [
        [name, *cells(ethz.average_precisions(ethz.evaluate(data, name, everything=True)))]
        for name, variant in ethz.VARIANTS.items()
        if not variant.fitted
    ]
    report.table("drawing-only", ["Variant", *HEADER], rows)


def alignment():
    data, rng, rows = datasets.load_ethz(), np.random.default_rng(0), []
    for label, path in data.drawings.items():
        drawing = shape.read_drawing(path)
        others = [s for s in data.split(label)[1] if s.label != label]
        cases = [
            scenes.hide(
                drawing,
                others[i].edges(),
                turn=rng.uniform(15, 30) * rng.choice([-1, 1]),
                shear=rng.uniform(-0.2, 0.2),
                seed=i,
            )
            for i in rng.permutation(len(others))[:30]
        ]
        errors = list(
            spread(
                lambda h, d=drawing: h.error(shape.align(d, h.image, h.box).warp(h.points)), cases
            )
        )
        rows.append([label, *(f"{x:.2%}" for x in np.percentile(errors, [50, 90, 100]))])
    report.table("alignment", ["Drawing", "Median", "90th percentile", "Worst"], rows)


def matched(found, truth, tolerance):
    """Which found pixels a largest one-to-one matching pairs with true pixels."""
    near = found.sparse_distance_matrix(truth, tolerance, output_type="ndarray")
    n = found.n
    m = truth.n
    tails = np.r_[near["i"], np.full(n, n + m), n + np.arange(m)].astype(np.int32)
    heads = np.r_[near["j"] + n, np.arange(n), np.full(m, n + m + 1)].astype(np.int32)
    graph = sparse.csr_array((np.ones_like(tails), (tails, heads)), (n + m + 2,) * 2)
    return maximum_flow(graph, n + m, n + m + 1).flow[[n + m]].toarray()[0, :n] > 0


def f_measure(maps, boundaries):
    counts = np.zeros(4)
    for edges, people in zip(maps, boundaries, strict=True):
        found = KDTree(np.argwhere(edges))
        hits = np.array(
            [matched(found, truth, 0.0075 * np.hypot(*edges.shape)) for truth in people]
        )
        counts += hits.any(axis=0).sum(), found.n, hits.sum(), sum(truth.n for truth in people)
    precision, recall = counts[0] / max(counts[1], 1), counts[2] / counts[3]
    return 2 * precision * recall / max(precision + recall, 1e-9)


def edges():
    folder = datasets.real_data("bsds")
    paths = sorted((folder / "images").iterdir())
    photos = [ffcore.read_image(path) for path in paths]
    drawn = [
        io.loadmat(folder / "groundTruth" / f"{path.stem}.mat")["groundTruth"][0] for path in paths
    ]
    people = [[KDTree(np.argwhere(one["Boundaries"][0, 0])) for one in photo] for photo in drawn]
    ours = [shape.find_edges(photo) for photo in photos]
    options = {
        "`find_edges`": [[e > level for e in ours] for level in np.arange(0.2, 0.7, 0.05)],
        "Canny, grey": [],
        "Canny, colour": [],
    }
    for sigma in (1, 2, 3, 4):
        for high in np.array([100, 140, 180, 240, 320]) / sigma**0.8:
            for name, inputs in (
                ("Canny, grey", map(images.grey8, photos)),
                ("Canny, colour", photos),
            ):
                blurred = (cv2.GaussianBlur(image, (0, 0), sigma) for image in inputs)
                options[name].append(
                    [cv2.Canny(b, 0.5 * high, high, L2gradient=True) for b in blurred]
                )
    rows = []
    for name, settings in options.items():
        tuning, held_out = (
            list(spread(lambda maps, s=half: f_measure(maps[s], people[s]), settings))
            for half in (np.s_[::2], np.s_[1::2])
        )
        scores = max(tuning), held_out[np.argmax(tuning)], max(held_out)
        rows.append([name, *(f"{score:.3f}" for score in scores)])
    header = ["Detector", "8 photos used for tuning", "7 held out", "The 7, at their best setting"]
    report.table("edges", header, rows)


if __name__ == "__main__":
    report.run(ablation, splits, drawing_only, alignment, edges)
