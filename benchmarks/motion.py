"""Motion modes learned from real video."""

import numpy as np
from sklearn.cluster import KMeans

import ffcore
from benchmarks import report
from ffcore import datasets, motion, plots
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


if __name__ == "__main__":
    report.run(modes)
