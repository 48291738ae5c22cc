"""Times calls for `benchmarks.against`, in whichever version of the repository is on the path.

It prints the names of its jobs. Then, for each name that it reads, it prints a time in seconds.
"""

import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.speed import functions, inputs
from ffcore import shape

ENOUGH = 0.15  # seconds; a quicker call is repeated, and its best time counts
REST = 0.1  # seconds, for BLAS's threads to stop spinning


def detection_jobs():
    """Detection in ETHZ with the supplied edges, where the programme takes most of the time."""
    data = inputs.ethz()
    drawing = shape.read_drawing(data.drawings["Swans"])
    train, test = data.split("Swans")

    def make(fitted, **options):
        detector = shape.Detector(drawing, **options)
        if fitted:
            examples = [(s.photo(), s.boxes_of("Swans"), s.edges()) for s in train[::3]]
            detector.fit(*zip(*examples, strict=True))
        return detector, [(sample.photo(), sample.edges()) for sample in test[::20]]

    def detect(detector, photos):
        return [detector.detect(*photo) for photo in photos]

    return {
        "Detect in ETHZ, fitted": (partial(make, True), detect),
        "Detect in ETHZ, drawing only": (partial(make, False), detect),
        "Detect in ETHZ, `aligned=False`": (partial(make, False, aligned=False), detect),
    }


def all_jobs(folder):
    jobs = detection_jobs()
    for name, (make, function) in functions.image_jobs(folder).items():
        for label, size in (("640 x 480", inputs.VGA), ("12 MP", inputs.PHONE)):
            jobs[f"`{name}`, {label}"] = partial(make, 1, size), function
    for name, (unit, *counts, make, function) in functions.counted_jobs(folder).items():
        for count in counts:
            jobs[f"`{name}`, {count:,} {unit}"] = partial(make, 1, count), function
    return jobs


def best_time(function, arguments):
    time.sleep(REST)
    times = []
    while sum(times) < ENOUGH:
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        jobs, prepared = all_jobs(Path(scratch)), None
        print(json.dumps(list(jobs)), flush=True)
        for line in sys.stdin:
            make, function = jobs[line.strip()]
            if line != prepared:
                arguments, prepared = make(), line
            print(best_time(function, arguments), flush=True)
