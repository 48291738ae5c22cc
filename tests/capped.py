"""Evaluate expressions under a cap on memory, and print the peak of each. Linux only.

The arguments are the height and width of the images `a` and `b`, and then the expressions. Each
gives a line of JSON: the megabytes that it added at its peak, its seconds, and any refusal.
"""

import json
import re
import resource
import sys
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ffcore import FeatureFlow, FlowBasis, colour, motion, scenes, shape, speech

CAP = 8_000_000_000  # bytes: a call that runs away fails, and leaves the machine alone


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1000


@cache
def people():
    return shape.PoseModel.learn(*zip(*(scenes.person(seed) for seed in range(4)), strict=True))


def inputs(height, width):
    hidden = scenes.hide(scenes.rabbit(), scenes.photo("coffee")).image
    a = cv2.resize(hidden, (width, height))
    return {
        "H": height,
        "W": width,
        "a": a,
        "b": np.roll(a - a // 16, 2, axis=1),
        "everywhere": np.broadcast_to(True, (height, width)),
        "drift": np.broadcast_to(np.float32([1.5, -2]), (height, width, 2)),
        "lines": cv2.resize(shape.find_edges(hidden), (width, height), interpolation=0) > 0.1,
        "drawing": scenes.rabbit(),
        "people": people,
        "noise": np.random.default_rng(0).random,
    }


def main():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    names = inputs(int(sys.argv[1]), int(sys.argv[2]))
    names |= {"np": np, "FeatureFlow": FeatureFlow, "FlowBasis": FlowBasis}
    names |= {"colour": colour, "motion": motion, "shape": shape, "speech": speech}
    for call in sys.argv[3:]:
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
        before, start, refusal = megabytes("VmRSS"), time.monotonic(), None
        try:
            eval(call, names)
        except ValueError as error:
            refusal = str(error)
        seconds = round(time.monotonic() - start, 1)
        print(json.dumps([call, megabytes("VmHWM") - before, seconds, refusal]), flush=True)


if __name__ == "__main__":
    main()
