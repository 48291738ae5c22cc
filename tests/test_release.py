"""Slow checks, run by `make release-check`."""

import os
import subprocess
import sys

import pytest

from ffcore import locations

pytestmark = pytest.mark.release


def run(*command, cwd=locations.ROOT, **environment):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def test_the_wheel_reproduces_outside_a_checkout_and_skips_ethz_offline(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ".")
    run(sys.executable, "-m", "venv", tmp_path / "env")
    programs, constraints = tmp_path / "env" / "bin", locations.ROOT / "constraints.txt"
    run(programs / "pip", "install", "--constraint", constraints, *tmp_path.glob("*.whl"))
    report = run(
        programs / "ffcore",
        "reproduce",
        "--out",
        "out",
        cwd=tmp_path,
        FFCORE_DATA="",
        FFCORE_OFFLINE="1",
    )
    assert report.count(" skipped ") == 1 and "FFCORE_DATA" in report
    expected = {path.name for path in (locations.ROOT / "figures").glob("*.png")}
    assert {path.name for path in (tmp_path / "out").glob("*.png")} == expected - {
        "ethz_average_precision.png"
    }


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
    tests = [
        f"tests/test_{name}.py"
        for name in ("field", "programme", "align", "detector", "colour_flow")
    ]
    run(
        sys.executable, "-m", "pytest", *tests, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path)
    )
