"""The thread settings that every notebook's kernel starts with."""

import os

# The notebooks' matrices are small. BLAS's and OpenMP's idle threads spin while they wait, and on
# shared cores that holds up the work many times over. OpenBLAS and MKL obey OMP_NUM_THREADS unless
# their own variable is set; Apple's Accelerate has only its own. ffcore's threads are not affected.
_VARIABLES = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def kernel_thread_limits() -> dict[str, str]:
    """Keep BLAS and OpenMP to one thread, unless the user has chosen otherwise.

    Returns:
        The variables to add to a kernel's environment.
    """
    return {name: "1" for name in _VARIABLES if not os.environ.get(name)}
