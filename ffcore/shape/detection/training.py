"""Learning from boxes: a class's typical poses, then a classifier of its candidates."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np

from ffcore.compute import spread
from ffcore.shape.boxes import iou
from ffcore.shape.detection import features
from ffcore.shape.detection.classifier import Classifier
from ffcore.shape.detection.search import Match, Scene, Search
from ffcore.shape.placements import affine_pose, rotation, typical_poses
from ffcore.shape.warp import Warp

Example = tuple[Scene, np.ndarray]

_POSES = 5
_TILT = 15  # degrees either way, for two more poses
_NEGATIVE_IMAGES = 100  # images without the class are flipped until there are about this many
_MAX_NEGATIVES = 8000
_WRONG = 0.4  # a candidate with a lower IoU than this is background
# The IoU above which a candidate is the class, and the SVM's C: with alignment, and without.
_RIGHT = {True: 0.65, False: 0.55}
_PENALTY = {True: 2.0, False: 10.0}


def learn_poses(search: Search, examples: Sequence[Example]) -> Search:
    """Align the drawing to every box, cluster the warps, and do it again from the clusters."""
    scenes = [scene for scene, boxes in examples for _ in boxes]
    boxes = np.concatenate([boxes for _, boxes in examples])
    poses: list[Warp] = []
    for _ in range(2):
        explain = search.with_poses([*poses, affine_pose(search.model)]).explain
        warps = [warp for _, warp in spread(explain, scenes, boxes)]
        poses = typical_poses(search.model, warps, _POSES)
    (mean,) = typical_poses(search.model, warps, 1)
    return search.with_poses([*poses, mean.then(rotation(-_TILT)), mean.then(rotation(_TILT))])


def learn_classifier(search: Search, examples: Sequence[Example]) -> Classifier:
    """Train on the search's own candidates, so that the negatives are the hard ones."""
    empty = [scene for scene, boxes in examples if not len(boxes)]
    flips = (scene.flipped(signs) for signs in ((-1, 1), (1, -1), (-1, -1)) for scene in empty)
    extra = [
        (scene, np.empty((0, 4))) for scene in islice(flips, max(0, _NEGATIVE_IMAGES - len(empty)))
    ]
    right: list[Match] = []
    wrong: list[Match] = []
    for hits, others in spread(partial(_label, search), [*examples, *extra]):
        right += hits
        wrong = sorted(wrong + others, key=lambda match: -match.alignment.score)[:_MAX_NEGATIVES]
    if not wrong:
        raise ValueError("fit found no background to learn from: add photos without the shape")
    blocks = right[0].blocks
    return Classifier.train(
        features.as_rows([match.blocks for match in right + wrong]),
        np.repeat([True, False], [len(right), len(wrong)]),
        [len(block) for block in blocks.values()],
        [features.WEIGHTS[name] for name in blocks],
        _PENALTY[search.settings is not None],
    )


def _label(search: Search, example: Example) -> tuple[list[Match], list[Match]]:
    """The candidates that are clearly the class, with one for each box missed; and clearly not."""
    (scene, boxes), least = example, _RIGHT[search.settings is not None]
    matches = search.examine(scene, search.propose(scene), describe=True)
    overlaps = iou([match.alignment.box for match in matches], boxes)
    missed = [search.explain(scene, box)[0] for box in boxes[overlaps.max(0, initial=0) <= least]]
    scored = list(zip(matches, overlaps.max(1, initial=0), strict=True))
    right = [match for match, overlap in scored if overlap > least]
    wrong = [match for match, overlap in scored if overlap < _WRONG]
    return right + search.examine(scene, missed, describe=True), wrong
