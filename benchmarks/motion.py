"""Motion modes learned from real video, and motion layers."""

from itertools import islice, pairwise

import cv2
import numpy as np
from sklearn.cluster import KMeans

import ffcore
from benchmarks import report
from ffcore import datasets, images, motion, plots, scenes
from ffcore.motion import affine


def modes():
    rows = []
    for clip in ("kitchen.mp4", "walk_forward.m4v", "sculpture.m4v"):
        video = ffcore.read_video(datasets.real_data(f"video/{clip}"))
        for method in ("dis", "template") if clip == "kitchen.mp4" else ("dis",):
            flows = motion.video_flows(video, method=method)
            found, points = motion.find_modes(flows), flows.reshape(len(flows), -1)
            plain = KMeans(16, n_init=10, random_state=0).fit(
                points / np.linalg.norm(points, axis=1)[:, None]
            )
            measures = {
                "share held by 6 principal flows": affine.share_held(found.components[:6]),
                "best cosine, our clusters": affine.cosines(found.cluster_means).max(axis=0),
                "best cosine, plain K-means": affine.cosines(
                    plain.cluster_centers_.reshape(-1, *flows.shape[1:])
                ).max(axis=0),
            }
            rows += [
                [clip, method, name, *(f"{x:.3f}" for x in row[:4])]
                for name, row in measures.items()
            ]
            if (clip, method) == ("kitchen.mp4", "dis"):
                fig, panels = plots.figure(4, 4, height=9, data="real (a 7-Scenes kitchen)")
                plots.named_modes(panels, found.cluster_means)
                report.plot("kitchen_cluster_means.png", fig)
    report.table("motion", ["Clip", "Flow", "Measure", *affine.NAMES[:4]], rows)


def three_flows(first, second):
    split = motion.split_layers(first, second)
    dense = [motion.optical_flow(first, second, method=method) for method in ("template", "dis")]
    return [*dense, split.flow], len(split.flows)


def layers():
    header, rows = ["Layers", "Template matching", "DIS", "Layered fit"], []
    for folder in sorted(datasets.real_data("optical_flow").iterdir()):
        truth = cv2.readOpticalFlow(str(folder / "flow10.flo"))
        known = (np.abs(truth) < 1e9).all(axis=2)
        flows, count = three_flows(*(ffcore.read_image(folder / f"frame{n}.png") for n in (10, 11)))
        rows.append(
            [
                folder.name,
                count,
                *(f"{np.linalg.norm((f - truth)[known], axis=1).mean():.2f}" for f in flows),
            ]
        )
    report.table("middlebury", ["End-point error, px", *header], rows)

    rows = []
    for clip in ("box.mp4", "following_walker.m4v"):
        video, scores = ffcore.read_video(datasets.real_data(f"video/{clip}")), []
        for pair in islice(pairwise(islice(video, 0, None, 3)), 5, None, 12):
            first, second = (images.to_unit(images.shrink(frame, 480)) for frame in pair)
            flows, count = three_flows(first, second)
            scores.append(
                [
                    count,
                    *(
                        255 * np.abs(motion.warp(second, f) - first).mean()
                        for f in (*flows, 0 * flows[0])
                    ),
                ]
            )
        rows.append([clip, *(f"{value:.1f}" for value in np.mean(scores, axis=0))])
    report.table("clips", ["Mean colour mismatch", *header, "No flow"], rows)

    rows = []
    for shift in (1.5, 2, 3, 5):
        pairs = [scenes.moving_layers(3, shift=shift, seed=seed) for seed in range(100, 110)]
        overlaps = [
            pair.overlap(motion.split_layers(pair.first, pair.second).labels) for pair in pairs
        ]
        rows.append([shift, f"{np.mean(overlaps):.3f}", f"{min(overlaps):.3f}"])
    report.table("layers", ["Shift, px", "Mean layer IoU", "Worst of 10"], rows)


if __name__ == "__main__":
    report.run(modes, layers)
