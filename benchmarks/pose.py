"""Articulated pose on PARSE: the first 100 photos train, and the other 205 test."""

import numpy as np

from benchmarks import report
from ffcore import datasets, shape
from ffcore.compute import spread
from ffcore.experiments import pose
from ffcore.shape import JOINTS

# The test photos that show baseball, by file number. This list is model-labelled.
BASEBALL = [
    103, 109, 129, 131, 136, 137, 138, 146, 165, 171, 174, 182, 183, 184, 190, 191, 192,
    195, 208, 212, 213, 215, 220, 225, 227, 230, 249, 262, 263, 269, 278, 284, 304,
]  # fmt: skip
GROUPS = ("head", "hip", "knee", "ankle")


def parse():
    photos, joints = datasets.load_parse()
    model = shape.PoseModel.learn(photos[:100], joints[:100])
    found = list(
        spread(lambda p, j: pose.compare(model, p, *shape.window_of(j)), photos[100:], joints[100:])
    )
    rows = []
    for part, which in (("all 205", np.arange(205)), ("33 baseball", np.subtract(BASEBALL, 101))):
        errors = {
            name: np.linalg.norm([found[i][name] - joints[100 + i] for i in which], axis=2)
            for name in found[0]
        }
        for name, table in errors.items():
            means = [*(table[:, np.equal(JOINTS, group)].mean() for group in GROUPS), table.mean()]
            rows.append(
                [
                    part,
                    name,
                    *(f"{m:.1f}" for m in means),
                    f"{table.mean() / errors['mean pose'].mean():.3f}",
                ]
            )
    rows.append(["theirs", "the slides (quoted)", 12, 27, 24, 27, 26.5, ""])
    report.table(
        "pose", ["Photos", "Method", "Head", "Hips", "Knees", "Ankles", "All 14", "Ratio"], rows
    )


if __name__ == "__main__":
    report.run(parse)
