"""Slow checks, run by `make release-check`."""

import os
import subprocess
import sys

import pytest

from ffcore.io import locations

pytestmark = pytest.mark.release


def run(*command, cwd=locations.ROOT, **environment):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ".")
    return "--constraint", locations.ROOT / "constraints.txt", *folder.glob("*.whl")


def git_url(folder):
    """The last commit, with the newest dependencies."""
    return (f"git+{locations.ROOT.as_uri()}",)


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_reproduces_outside_a_checkout_and_skips_ethz_offline(tmp_path, source):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    programs, alone = tmp_path / "env" / "bin", {"PYTHONPATH": "", "FFCORE_DATA": ""}
    run(programs / "pip", "install", *source(tmp_path), cwd=tmp_path, **alone)
    command = programs / "ffcore", "reproduce", "--out", "out"
    report = run(*command, cwd=tmp_path, FFCORE_OFFLINE="1", **alone)
    assert report.count(" skipped ") == 1 and "FFCORE_DATA" in report
    expected = {path.name for path in (locations.ROOT / "figures").glob("*.png")}
    made = {path.name for path in (tmp_path / "out").glob("*.png")}
    assert made == expected - {"ethz_average_precision.png"}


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
    notebooks = sorted(locations.NOTEBOOKS.glob("*.ipynb"))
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
    names = (
        "field",
        "programme",
        "align",
        "detector",
        "colour_flow",
        "colour_local",
        "arrays",
        "pose",
    )
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    run(sys.executable, "-m", "pytest", *(f"tests/test_{name}.py" for name in names), **checked)
