"""How work runs: compiled loops, and independent jobs spread over cores."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

import joblib
import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")


def compiled(function: Function) -> Function:
    """Compile a hot loop once per machine, and let threads run it side by side.

    There is no fast-math, so every CPU rounds alike. A compiled function calls only others in
    its own file, because numba's cache does not notice an edit elsewhere.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def spread(function: Callable[..., Result], *arguments: Iterable[Any]) -> Iterator[Result]:
    """Like `map`, lazily and in order, on all cores or on the active joblib backend."""
    jobs = (joblib.delayed(function)(*job) for job in zip(*arguments, strict=True))
    return joblib.Parallel(n_jobs=-1, prefer="threads", return_as="generator")(jobs)
