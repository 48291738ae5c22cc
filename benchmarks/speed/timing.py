"""Timing calls side by side, each repeat on a fresh input. Peak memory is read from Linux."""

import ctypes
import re
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Cost(NamedTuple):
    """Medians over the repeats. `cores` is CPU time over wall time."""

    seconds: float
    cores: float
    megabytes: float
    results: list


def resident(field="VmHWM"):
    """This process's peak or present memory, in megabytes."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def race(make, *functions, repeats=7, keep=False, rest=0.15):
    """The `Cost` of each function. Every round, all get the arguments `make(round)` in turn.

    Round 0 loads compiled code, and is not counted. The last round measures the memory that a call
    adds, and is not timed. A `rest` lets the last call's BLAS threads stop spinning.
    """
    clocks, results = np.zeros((len(functions), repeats + 2, 2)), [[] for _ in functions]
    peaks = []
    for seed in range(repeats + 2):
        arguments = make(seed)
        for index, function in enumerate(functions):
            if seed > repeats:
                peaks.append(once(function, *arguments).megabytes)
                continue
            time.sleep(rest)
            start = time.perf_counter(), time.process_time()
            result = function(*arguments)
            clocks[index, seed] = np.subtract((time.perf_counter(), time.process_time()), start)
            results[index] += [result] if keep and seed else []
            del result
    return [
        Cost(np.median(wall), cpu.sum() / wall.sum(), peak, kept)
        for (wall, cpu), peak, kept in zip(
            clocks[:, 1:-1].swapaxes(1, 2), peaks, results, strict=True
        )
    ]


def once(function, *arguments):
    """The `Cost` of a single call."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    before, wall, cpu = resident("VmRSS"), time.perf_counter(), time.process_time()
    result = function(*arguments)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return Cost(wall, cpu / wall, max(resident() - before, 0), [result])


def duration(seconds):
    """Two or three digits and a unit."""
    value, unit = (seconds, "s") if seconds >= 1 else (1000 * seconds, "ms")
    return f"{value:.{0 if value >= 10 else 1 if value >= 1 else 2}f} {unit}"
