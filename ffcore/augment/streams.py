"""Random numbers that differ in every worker of a data loader, and still follow from one seed.

A loader copies its transforms into each worker, by a fork or by pickling, and again for every
epoch. Plain copies of a generator would all draw the same numbers. So the original hands each
copy the next child of its seed, which the copy takes up if it finds itself in another process.
"""

import os
import uuid
from typing import Any
from weakref import WeakSet

import numpy as np

_streams: "WeakSet[Stream]" = WeakSet()
_this_process = uuid.uuid4()  # unlike a process id, it is not repeated on another machine


class Stream:
    """A random generator that branches whenever it is copied to another process.

    Args:
        seed: the root of every branch. None takes one from the operating system.

    Attributes:
        generator: this process's branch.
    """

    def __init__(self, seed: int | None) -> None:
        self._start(np.random.SeedSequence(seed))

    @property
    def branch(self) -> tuple[int, ...]:
        """Which copy this is: empty for the original, `(n,)` for its n-th copy, and so on."""
        return self._seeds.spawn_key

    def _start(self, seeds: np.random.SeedSequence) -> None:
        self._seeds = seeds
        self._seeds_for_copy = seeds
        self.generator = np.random.default_rng(seeds)
        _streams.add(self)

    def _prepare_copy(self) -> None:
        (self._seeds_for_copy,) = self._seeds.spawn(1)

    def __getstate__(self) -> tuple[uuid.UUID, dict[str, Any]]:
        self._prepare_copy()
        return _this_process, dict(vars(self))

    def __setstate__(self, state: tuple[uuid.UUID, dict[str, Any]]) -> None:
        origin, attributes = state
        vars(self).update(attributes)
        _streams.add(self)
        if origin != _this_process:
            self._start(self._seeds_for_copy)


def _before_fork() -> None:
    for stream in list(_streams):
        stream._prepare_copy()


def _after_fork() -> None:
    global _this_process
    _this_process = uuid.uuid4()
    for stream in list(_streams):
        stream._start(stream._seeds_for_copy)


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
