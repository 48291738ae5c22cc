"""Choose how flows are clustered: `python -m benchmarks.tuning.clusters`.

It never reads the TUM clips, on which notebook 20 reports. It cuts the rendered room and four real
clips into pieces as short as those. `kitchen.mp4` is a reduced copy with no public source: without
it, the other clips are used, and the scores differ.

A motion's score in a piece is its best cluster's |cosine|, over what six principal flows allow.
The approach that is chosen has the most pieces in which all four motions reach `TARGET`.
"""

import warnings
from functools import partial

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

import ffcore
from ffcore import datasets, motion, scenes
from ffcore.experiments import motions
from ffcore.motion import affine
from ffcore.motion.clusters import ROUNDS, Round, cluster_smoothest_first, peel
from ffcore.motion.modes import principal_flows

CLIPS = "kitchen.mp4", "walk_forward.m4v", "sculpture.m4v", "following_walker.m4v"
PIECE, PIECE_STEP = 109, 55  # flows in a piece, and between the starts of two
TARGET = 0.9
K = motions.N_CLUSTERS
ONE_ROUND = [Round(0, None, 1)]


def pieces():
    videos = [scenes.RoomVideo()]
    for clip in CLIPS:
        try:
            videos.append(ffcore.read_video(datasets.real_data(f"video/{clip}")))
        except datasets.DataUnavailable as error:
            print(f"Left out: {error}")
    for video in videos:
        flows = motion.video_flows(video)
        for start in range(0, len(flows) - PIECE + 1, PIECE_STEP):
            yield flows[start : start + PIECE]


def whitened(flows):
    """Rounds in which weak principal flows count for more."""
    basis, coefficients = principal_flows(flows)
    return basis.synthesise(peel(coefficients / basis.variances**0.25, K, ROUNDS))


def changes(flows):
    """Rounds on how the flow changes from frame to frame, as a hand's shakes may be purer."""
    return motions.strongest_first(np.diff(flows, axis=0))


def independent(flows):
    """Independent components of the first six, five and four principal flows."""
    basis, coefficients = principal_flows(flows)
    found = []
    for count in (6, 5, 4):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixing = FastICA(random_state=0).fit(coefficients[:, :count]).mixing_
        found.append(basis.synthesise(mixing.T))
    return np.concatenate(found)


def short_runs(flows, length=20, step=3, count=5):
    """Clusters of the principal flows of short runs of frames."""
    basis, coefficients = principal_flows(flows)
    runs = [coefficients[start : start + length] for start in range(0, PIECE - length, step)]
    axes = [np.linalg.svd(run, full_matrices=False).Vh[:count] for run in runs]
    return basis.synthesise(peel(np.vstack(axes), K, ONE_ROUND))


def smoothest(flows, **settings):
    basis, coefficients = principal_flows(flows)
    return basis.synthesise(cluster_smoothest_first(coefficients, basis.components, K, **settings))


def rounds_of(*bands):
    """Rounds from (start, stop, clusters)."""
    return tuple(Round(start, stop, count / K) for start, stop, count in bands)


def approaches():
    yield "plain K-means", motions.plain_k_means
    yield "plain K-means, not normalised", partial(motions.plain_k_means, normalise=False)
    yield "lines through the origin", partial(motions.strongest_first, rounds=ONE_ROUND)
    yield "strongest first", motions.strongest_first
    for bands in (
        [(0, None, 3), (1, None, 2), (2, None, K)],
        [(0, None, 3), (1, None, 2), (2, None, 4), (3, None, K)],
        [(0, None, 2), (1, None, 2), (2, None, 3), (3, None, K)],
        [(0, 2, 5), (2, 5, K)],
    ):
        yield f"  {bands}", partial(motions.strongest_first, rounds=rounds_of(*bands))
    yield "whitened", whitened
    yield "changes of flow", changes
    yield "independent components", independent
    yield "principal flows of short runs", short_runs
    yield "smoothest first", motions.smoothest_first
    for damping in (0, 0.5, 2):
        yield f"  damping {damping}", partial(smoothest, rounds=ROUNDS, damping=damping)
    for bands in (
        [(0, 2, 4), (2, 5, 6), (3, 7, K)],
        [(0, 2, 5), (2, 4, 4), (3, 7, K)],
        [(0, 2, 5), (2, None, 5), (3, None, K)],
        [(0, 2, 5), (2, None, K)],
        [(0, None, 4), (2, None, 6), (3, None, K)],
    ):
        yield f"  {bands}", partial(smoothest, rounds=rounds_of(*bands))
    yield "control: no clumps", motions.without_clumps


def main():
    cut = list(pieces())
    allowed = np.array([motions.allowed_cosines(flows) for flows in cut])
    names = "".join(f"{name:>13}" for name in affine.NAMES[:4])
    print(f"{len(cut)} pieces: the mean score (and the share that reach {TARGET})")
    print(f"{'':60}{names}  all four")
    for name, cluster in approaches():
        best = np.array([motions.best_cosines(cluster(flows)) for flows in cut])
        scores = (best / allowed)[:, :4]
        reached = scores >= TARGET
        columns = zip(scores.mean(axis=0), reached.mean(axis=0), strict=True)
        cells = "".join(f"{mean:6.2f} ({share:4.0%})" for mean, share in columns)
        print(f"{name:<60}{cells}{reached.all(axis=1).mean():10.0%}", flush=True)


if __name__ == "__main__":
    main()
