"""The `ffcore reproduce` command, on tiny notebooks in a mock checkout."""

import os
import signal
import subprocess
import sys
import time

import pytest

from ffcore import cli
from ffcore.io import locations

SOURCE = """# %% tags=["parameters"]
word = "plain"
count = 1
loud = False

# %%
from ffcore.plots import output_path
output_path("").mkdir(exist_ok=True)
output_path("{name}.txt").write_text(repr((word, count, loud)), encoding="utf-8")

# %%
{ending}
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setattr(locations, "ROOT", tmp_path)
    monkeypatch.setattr(locations, "NOTEBOOKS", tmp_path / "notebooks")
    locations.NOTEBOOKS.mkdir()
    return tmp_path


def write(name, ending="print('done')"):
    (locations.NOTEBOOKS / f"{name}.py").write_text(SOURCE.format(name=name, ending=ending))


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".py")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def test_a_plain_run_rewrites_the_checkout_repeatably(checkout):
    write("01_one")
    assert cli.main(["reproduce"]) == 0
    first = contents(checkout)
    assert set(first) == {"figures/01_one.txt", "notebooks/01_one.ipynb"}
    assert b"papermill" not in first["notebooks/01_one.ipynb"]
    assert cli.main(["reproduce", "1"]) == 0
    assert contents(checkout) == first


def test_parameters_keep_their_type_and_go_to_local(checkout):
    write("01_one")
    text = '007 "é" \\n\'); import os #'
    assert (
        cli.main(["reproduce", "-p", "word", text, "-p", "count", "3", "-p", "loud", "true"]) == 0
    )
    made = contents(checkout)
    assert set(made) == {"figures/local/01_one.txt", "figures/local/01_one.ipynb"}
    assert made["figures/local/01_one.txt"].decode() == repr((text, 3, True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "wrod", "x"], "unknown parameter wrod"),
        (["-p", "count", "1.5"], "int"),
        (["42"], "no notebook"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(checkout, capsys, arguments, message):
    write("01_one")
    with pytest.raises(SystemExit, match="2"):
        cli.main(["reproduce", *arguments])
    assert message in capsys.readouterr().err
    assert not contents(checkout)


@pytest.mark.parametrize(
    ("ending", "status", "report"),
    [
        ("1 / 0", 1, "in cell 3 (1 / 0): ZeroDivisionError"),
        ("import time; time.sleep(60)", 1, "in cell 3 (import time; time.sleep(60)): timed out"),
        ("import os; os._exit(1)", 1, "in cell 3"),
        ("from ffcore.datasets import *; raise DataUnavailable('get it here')", 0, "get it here"),
    ],
)
def test_an_unfinished_notebook_changes_nothing(checkout, capsys, ending, status, report):
    write("01_bad", ending)
    write("02_good")
    (checkout / "figures").mkdir()
    for name in ("figures/01_bad.txt", "notebooks/01_bad.ipynb"):
        (checkout / name).write_text("old")
    assert cli.main(["reproduce", "--timeout", "8"]) == status
    row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("01_bad"))
    assert report in row and ("failed" if status else "skipped") in row
    made = contents(checkout)
    assert made["figures/01_bad.txt"] == made["notebooks/01_bad.ipynb"] == b"old"
    assert "figures/02_good.txt" in made


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_run_and_names_the_cell(checkout, stop):
    write("01_slow", "import time; open('../started', 'w').close(); time.sleep(60)")
    write("02_next")
    program = (
        "import pathlib, sys; from ffcore import cli; from ffcore.io import locations;"
        "locations.NOTEBOOKS = pathlib.Path.cwd();"
        "sys.exit(cli.main(['reproduce', '--out', '../out']))"
    )
    run = subprocess.Popen(
        [sys.executable, "-c", program], cwd=locations.NOTEBOOKS, stdout=subprocess.PIPE, text=True
    )
    while not (checkout / "started").exists() and run.poll() is None:
        time.sleep(0.1)
    run.send_signal(stop)
    report = run.communicate(timeout=50)[0]
    assert run.returncode == 130
    assert "01_slow" in report and "interrupted" in report and "in cell 3" in report
    assert not contents(checkout / "out")
