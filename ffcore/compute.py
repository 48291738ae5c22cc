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
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

# With no fast-math, every CPU rounds alike. Without numba's runtime, a loop cannot make an array,
# and so needs no reference counts, which take over a quarter of the time to compile.
_NUMBA_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_thread = threading.local()
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0
_cores = cache(joblib.cpu_count)


def compiled(function: Function) -> Function:
    """Compile a hot loop once per machine, and let threads run it side by side.

    NumPy makes the arrays, and the loop fills them; `docs/development.md` has the rules.

    Args:
        function: plain loops over numbers and arrays.

    Returns:
        The same function, compiled on its first call.
    """
    return _compile(function, nogil=True)


def brief(function: Function) -> Function:
    """Like `compiled`, for a loop of a few microseconds. Handing over the GIL would take longer.

    Args:
        function: written by the rules of `compiled`.

    Returns:
        The same function, compiled on its first call.
    """
    return _compile(function, nogil=False)


def _compile(function: Function, *, nogil: bool) -> Function:
    loop = numba.njit(nogil=nogil, **_NUMBA_OPTIONS)(function)
    with suppress(RuntimeError):  # with nowhere to write, each process compiles for itself
        loop.enable_caching()
    return cast(Function, loop)


def subroutine(function: Function) -> Function:
    """Let `compiled` loops call a function. It is quicker to compile, having no way in from Python.

    Args:
        function: written by the rules of `compiled`.

    Returns:
        The function itself, which Python would run uncompiled.
    """
    return cast(Function, register_jitable(**_NUMBA_OPTIONS)(function))


def spread(function: Callable[..., Result], *arguments: Iterable[Any]) -> Iterator[Result]:
    """Like `map`, lazily and in order, on all cores or on the active joblib backend.

    Args:
        function: one independent job, such as a pair of frames or a photo.
        *arguments: an iterable for each of its parameters, all of one length.

    Returns:
        The results, each as soon as it and those before it are done.
    """
    jobs = (joblib.delayed(_as_job)(function, *job) for job in zip(*arguments, strict=True))
    return joblib.Parallel(n_jobs=-1, prefer="threads", return_as="generator")(jobs)


def in_threads(function: Callable[[Any], Result], parts: Sequence[Any]) -> list[Result]:
    """Like `map`, for the parts of one call. Within another parallel job it takes no more cores.

    Args:
        function: the work on one part.
        parts: its arguments.

    Returns:
        The results, in order.
    """
    if len(parts) < 2 or getattr(_thread, "busy", False):
        return [function(part) for part in parts]
    with ThreadPoolExecutor(_cores(), initializer=lambda: setattr(_thread, "busy", True)) as pool:
        return list(pool.map(function, parts))


def in_batches(
    function: Callable[[Any], Result], parts: Sequence[Any], at_once: int
) -> Iterator[Result]:
    """`in_threads`, a few parts at a time, for results too large to hold all together.

    Args:
        function: the work on one part.
        parts: its arguments.
        at_once: the most results that are made before any is used.

    Yields:
        The results, in order.
    """
    for first in range(0, len(parts), at_once):
        yield from in_threads(function, parts[first : first + at_once])


def _as_job(function: Callable[..., Result], *arguments: Any) -> Result:
    was_busy = getattr(_thread, "busy", False)
    _thread.busy = True
    try:
        with one_blas_thread():
            return function(*arguments)
    finally:
        _thread.busy = was_busy


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Small matrices gain nothing from BLAS's threads, which spin and hold up our own.

    The limit is the whole process's, so it lasts until the last thread that wants it is done.

    Yields:
        Nothing; use it in a `with` statement, or as a decorator.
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
