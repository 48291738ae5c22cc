"""The same results with other threads, on another CPU, and on a second run."""

import sys

import pytest

from ffcore.io import locations
from tests.release.commands import run

pytestmark = pytest.mark.release


@pytest.mark.parametrize(("threads", "cpu"), [("1", "host"), ("2", "generic")])
def test_nbval_passes_with_other_threads_and_on_a_generic_cpu(tmp_path, threads, cpu):
    limits = (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
        "LOKY_MAX_CPU_COUNT",
    )
    machine = dict.fromkeys(limits, threads)
    if cpu == "generic":
        machine |= {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    notebooks = sorted(locations.NOTEBOOKS.glob("[01]*.ipynb"))
    run(sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", *notebooks, **machine)


def test_a_second_run_gives_the_committed_bytes(tmp_path):
    """Holds on the machine that made the committed figures; elsewhere, run `make figures` first."""
    run(sys.executable, "-m", "ffcore", "reproduce", "--out", tmp_path)
    made = [path for path in tmp_path.iterdir() if path.is_file()]
    folders = {
        path: locations.NOTEBOOKS if path.suffix == ".ipynb" else locations.ROOT / "figures"
        for path in made
    }
    assert made
    assert not [p.name for p in made if p.read_bytes() != (folders[p] / p.name).read_bytes()]


def test_compiled_loops_stay_in_bounds(tmp_path):
    folders = ("flows", "shape", "colour", "motion", "images")
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    run(sys.executable, "-m", "pytest", *(f"tests/{name}" for name in folders), **checked)
