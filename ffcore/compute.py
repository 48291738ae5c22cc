"""How work runs: compiled loops, threads within a call, and jobs spread over cores or machines."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, TypeVar, cast

import joblib
import numba
import threadpoolctl

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

_thread = threading.local()
_blas_lock, _blas_limit, _blas_users = threading.Lock(), ExitStack(), 0
_cores = cache(joblib.cpu_count)


def compiled(function: Function) -> Function:
    """Compile a hot loop once per machine, and let threads run it side by side.

    There is no fast-math, so every CPU rounds alike. A compiled function uses only functions and
    constants of its own file, because numba's cache does not notice an edit elsewhere. An index
    that might be negative keeps a loop from vectorising, so offsets are unsigned.
    """
    loop = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # with nowhere to write, each process compiles for itself
        loop.enable_caching()
    return cast(Function, loop)


def spread(function: Callable[..., Result], *arguments: Iterable[Any]) -> Iterator[Result]:
    """Like `map`, lazily and in order, on all cores or on the active joblib backend."""
    jobs = (joblib.delayed(_as_job)(function, *job) for job in zip(*arguments, strict=True))
    return joblib.Parallel(n_jobs=-1, prefer="threads", return_as="generator")(jobs)


def in_threads(function: Callable[[Any], Result], parts: Sequence[Any]) -> list[Result]:
    """Like `map`, for the parts of one call. Within another parallel job it takes no more cores."""
    if len(parts) < 2 or getattr(_thread, "busy", False):
        return [function(part) for part in parts]
    with ThreadPoolExecutor(_cores(), initializer=lambda: setattr(_thread, "busy", True)) as pool:
        return list(pool.map(function, parts))


def _as_job(function: Callable[..., Result], *arguments: Any) -> Result:
    before, _thread.busy = getattr(_thread, "busy", False), True
    try:
        with one_blas_thread():
            return function(*arguments)
    finally:
        _thread.busy = before


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Small matrices gain nothing from BLAS's threads, which spin and hold up our own.

    The limit is the whole process's, so it lasts until the last thread that wants it is done.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_blas().limit(limits=1))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


@cache
def _blas() -> threadpoolctl.ThreadpoolController:
    import scipy.linalg  # noqa: F401 (only a loaded library is found)

    return threadpoolctl.ThreadpoolController().select(user_api="blas")
