"""Learning from boxes: a class's typical poses, then a classifier of its candidates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ffcore.compute import spread
from ffcore.shape.boxes import area, bounding_box, iou
from ffcore.shape.detection import features
from ffcore.shape.detection.classifier import Classifier
from ffcore.shape.detection.photo import TracedPhoto
from ffcore.shape.detection.search import Match, Search
from ffcore.shape.model import SIZE, Model
from ffcore.shape.placements import affine_pose, rotation
from ffcore.shape.warp import Warp

Example = tuple[TracedPhoto, np.ndarray]  # a photo, and the `(n, 4)` boxes of the class in it


class _Strictness(NamedTuple):
    right_overlap: float  # a candidate with a higher IoU than this is the class
    penalty: float  # the SVM's C


# Tuned on ETHZ's training images; that search was not kept.
_ROUNDS = 2  # of aligning to the boxes and clustering the warps
_POSES = 5  # clusters
_TILT = 15  # degrees either way, for two more poses
_NEGATIVE_PHOTOS = 100  # photos without the class are flipped until there are about this many
_MOST_NEGATIVES = 8000  # candidates; the best-scoring are kept
_WRONG_OVERLAP = 0.4  # a candidate with a lower IoU than this is background
_WITH_ALIGNMENT = _Strictness(right_overlap=0.65, penalty=2.0)
_WITHOUT_ALIGNMENT = _Strictness(right_overlap=0.55, penalty=10.0)

_FLIPS = (-1, 1), (1, -1), (-1, -1)


def learn_poses(search: Search, examples: Sequence[Example]) -> Search:
    """Align the drawing to every box, cluster the warps, and do it again from the clusters.

    Args:
        search: gives the model, the views and the settings.
        examples: photos and their boxes.

    Returns:
        A search for the clusters' means, and for the mean of all, tilted both ways.
    """
    photos = [photo for photo, boxes in examples for _ in boxes]
    boxes = np.concatenate([boxes for _, boxes in examples])
    poses: list[Warp] = []
    for _ in range(_ROUNDS):
        so_far = search.with_poses([*poses, affine_pose(search.model)])
        warps = [warp for _, warp in spread(so_far.explain, photos, boxes)]
        poses = _typical_poses(search.model, warps, _POSES)
    (mean,) = _typical_poses(search.model, warps, 1)
    return search.with_poses([*poses, mean.then(rotation(-_TILT)), mean.then(rotation(_TILT))])


def learn_classifier(search: Search, examples: Sequence[Example]) -> Classifier:
    """Train on the search's own candidates, so that the negatives are the hard ones.

    Args:
        search: proposes, aligns and describes the candidates.
        examples: photos and their boxes.

    Returns:
        The classifier.
    """
    strictness = _WITHOUT_ALIGNMENT if search.settings is None else _WITH_ALIGNMENT
    negatives = [photo for photo, boxes in examples if not len(boxes)]
    flipped = ((photo.flipped(flip), np.empty((0, 4))) for flip in _FLIPS for photo in negatives)
    extra = islice(flipped, max(0, _NEGATIVE_PHOTOS - len(negatives)))

    right: list[Match] = []
    wrong: list[Match] = []
    label = partial(_label, search, strictness.right_overlap)
    for more_right, more_wrong in spread(label, [*examples, *extra]):
        right += more_right
        wrong = sorted(wrong + more_wrong, key=lambda match: -match.alignment.score)
        del wrong[_MOST_NEGATIVES:]
    if not wrong:
        raise ValueError("fit found no background to learn from: add photos without the shape")

    blocks = right[0].blocks
    return Classifier.train(
        rows=features.as_rows([match.blocks for match in right + wrong]),
        labels=np.repeat([True, False], [len(right), len(wrong)]),
        sizes=[len(block) for block in blocks.values()],
        shares=[features.SHARES[name] for name in blocks],
        penalty=strictness.penalty,
    )


def _label(
    search: Search, right_overlap: float, example: Example
) -> tuple[list[Match], list[Match]]:
    """The candidates that are clearly the class, with one for each box missed; and clearly not."""
    photo, boxes = example
    matches = search.examine(photo, search.propose(photo), describe=True)
    overlaps = iou([match.alignment.box for match in matches], boxes)
    scored = list(zip(matches, overlaps.max(axis=1, initial=0), strict=True))
    right = [match for match, overlap in scored if overlap > right_overlap]
    wrong = [match for match, overlap in scored if overlap < _WRONG_OVERLAP]

    missed = boxes[overlaps.max(axis=0, initial=0) <= right_overlap]
    stand_ins = [search.explain(photo, box)[0] for box in missed]
    return right + search.examine(photo, stand_ins, describe=True), wrong


def _typical_poses(model: Model, examples: Sequence[Warp], count: int) -> list[Warp]:
    """The means of up to `count` clusters of example warps, each first centred and sized."""
    from sklearn.cluster import KMeans

    warps = []
    for warp in examples:
        box = bounding_box(warp(model.outline.points))
        scale = SIZE / np.sqrt(area(box))
        warps.append(warp.then(np.eye(2) * scale, -(box[:2] + box[2:]) / 2 * scale))
    shapes = np.array([warp(model.bins.points).ravel() for warp in warps])
    n_distinct = len(np.unique(shapes.round(3), axis=0))
    clusters = KMeans(min(count, n_distinct), n_init=10, random_state=0).fit_predict(shapes)

    affines = np.array([warp.affine for warp in warps])
    weights = np.array([warp.weights for warp in warps])
    means = []
    for cluster in np.unique(clusters):
        members = clusters == cluster
        affine, bumps = affines[members].mean(axis=0), weights[members].mean(axis=0)
        means.append(replace(warps[0], affine=affine, weights=bumps))
    return means
