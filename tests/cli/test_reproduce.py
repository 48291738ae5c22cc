"""The `ffcore reproduce` command, on tiny notebooks in a mock checkout."""

import os
import signal
import subprocess
import sys
import time

import pytest

from ffcore import cli
from ffcore.cli import lab
from ffcore.io import locations

SOURCE = """# %% tags=["parameters"]
word = "plain"
count = 1
loud = False

# %%
from ffcore import plots
for name in ("{name}.txt", "local/{name}.cube"):
    with plots.saving(name) as path:
        path.write_text(repr((word, count, loud)), encoding="utf-8")

# %%
{ending}
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setattr(locations, "IN_CHECKOUT", True)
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
    assert set(first) == {
        "figures/01_one.txt",
        "figures/local/demo/01_one.cube",
        "notebooks/01_one.ipynb",
    }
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
    stem = "figures/local/01_one-007_é_n_import_os_-count=3-loud=True"
    if os.name == "nt":  # a backslash divides a path there
        stem = stem.replace("007_é_", "")
    assert set(made) == {f"{stem}.txt", f"{stem}.cube", f"{stem}.ipynb"}
    assert made[f"{stem}.txt"].decode() == repr((text, 3, True))


def test_no_run_replaces_a_readers_result_or_input(checkout):
    write("01_one")
    out, made = checkout / "out", {}
    for word in ("a/day.jpg", "b/day.jpg", None, "out/01_one-day.cube", "a/day.jpg"):
        options = ["-p", "word", word] if word else []
        assert cli.main(["reproduce", "--out", str(out), *options]) == 0
        assert made.items() <= contents(out).items()
        made = contents(out)
    assert {name for name in made if name.endswith(".cube")} == {
        "01_one-day.cube",
        "01_one-day-2.cube",
        "01_one-01_one_day.cube",
        "local/demo/01_one.cube",
    }
    assert b"b/day.jpg" in made["01_one-day-2.cube"]


def test_edits_saved_in_a_notebook_are_set_aside(checkout, capsys):
    write("01_one")
    cli.main(["reproduce"])
    path = checkout / "notebooks" / "01_one.ipynb"
    fresh = path.read_bytes()
    path.write_bytes(edited := fresh.replace(b"count = 1", b"count = 2"))
    assert cli.main(["reproduce"]) == 0
    assert "local/01_one-edited.ipynb" in capsys.readouterr().out
    assert contents(checkout)["figures/local/01_one-edited.ipynb"] == edited != fresh
    assert path.read_bytes() == fresh


def test_lab_renews_its_copies_unless_they_were_changed(checkout):
    for name in ("01_one", "02_two"):
        write(name)
    cli.main(["reproduce"])
    assert lab.copy_notebooks(checkout / "lab") == []
    mine = checkout / "lab" / "01_one.ipynb"
    mine.write_bytes(edited := mine.read_bytes().replace(b"count = 1", b"count = 2"))
    assert lab.copy_notebooks(checkout / "lab") == []
    for name in ("01_one", "02_two"):
        write(name, "print('renewed')")
    cli.main(["reproduce"])
    assert lab.copy_notebooks(checkout / "lab") == [mine]
    assert mine.read_bytes() == edited and b"renewed" in contents(checkout)["lab/02_two.ipynb"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "wrod", "x"], "unknown parameter wrod"),
        (["-p", "count", "1.5"], "int"),
        (["42"], "no notebook"),
        (["--jobs", "0"], "at least 1"),
        (["--out", f"{os.devnull}/out"], "cannot write to"),
        pytest.param(
            ["--out", "/proc"],
            "cannot write to /proc",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc"),
        ),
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
    write("03_slow", "import time; time.sleep(60)")
    program = (  # a background job starts with SIGINT ignored, so turn it on
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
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


def test_notebooks_run_side_by_side_and_keep_their_own_products(checkout, capsys):
    meet = (
        "import pathlib, time; pathlib.Path({!r}).touch()\n"
        "while not pathlib.Path({!r}).exists(): time.sleep(0.05)\n"
    )
    one, two = str(checkout / "one"), str(checkout / "two")
    write("01_one", meet.format(one, two) + "time.sleep(1)")
    write("02_two", meet.format(two, one))
    assert cli.main(["reproduce", "--jobs", "2", "--timeout", "40"]) == 0
    rows = [line for line in capsys.readouterr().out.splitlines() if " made " in line]
    assert [row.partition(" s  ")[2] for row in rows] == [
        "01_one.txt, local/demo/01_one.cube",
        "02_two.txt, local/demo/02_two.cube",
    ]


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs OpenBLAS, 2 cores")
@pytest.mark.parametrize("chosen", [None, "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"])
def test_blas_has_one_thread_unless_the_user_chose(checkout, monkeypatch, chosen):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    if chosen:
        monkeypatch.setenv(chosen, "2")
    count = "threadpoolctl.threadpool_info()[0]['num_threads']"
    write("01_one", f"import threadpoolctl; assert {count} == {2 if chosen else 1}")
    assert cli.main(["reproduce"]) == 0
