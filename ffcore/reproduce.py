"""Run the notebooks through papermill, and keep what each one made only if it finishes."""

import ast
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from ffcore.io import locations
from ffcore.io.paths import atomic

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


@dataclass(frozen=True)
class Job:
    """One notebook's source, the parameters that it is given, and where its products go."""

    source: Path
    parameters: Mapping[str, Any]
    figures: Path
    notebooks: Path


@dataclass(frozen=True)
class Outcome:
    """How a job ended: with the files that it made, or with the reason why not."""

    status: Literal["made", "skipped", "failed", "interrupted"]
    detail: str


def plan(numbers: Sequence[str], parameters: Mapping[str, str], out: Path | None) -> list[Job]:
    """The jobs for a command line.

    Args:
        numbers: notebooks by number or name. None means all, or all that take a given parameter.
        parameters: values as typed. Each is read as the type of its default.
        out: where products go. Only a plain run in a checkout replaces the committed ones.
    """
    available = {
        path.name[:2]: path for path in sorted(locations.NOTEBOOKS.glob("[0-9][0-9]_*.py"))
    }
    sources = []
    for number in numbers:
        stem = Path(number).stem
        source = available.get(stem.partition("_")[0].zfill(2))
        if source is None or ("_" in stem and stem != source.stem):
            raise ValueError(f"there is no notebook {number}; choose from {', '.join(available)}")
        sources.append(source)
    defaults = {source: read_defaults(source) for source in sources or available.values()}
    known = sorted({name for names in defaults.values() for name in names})
    if unknown := sorted(set(parameters) - set(known)):
        raise ValueError(
            f"unknown parameter {unknown[0]}; choose from: {', '.join(known) or 'none'}"
        )

    figures = notebooks = (out or Path("figures", "local" if parameters else "")).resolve()
    if out is None and locations.IN_CHECKOUT:
        figures = locations.ROOT / "figures" / ("local" if parameters else "")
        notebooks = figures if parameters else locations.NOTEBOOKS
    jobs = []
    for source, taken in defaults.items():
        given = {n: _parse(n, text, taken[n]) for n, text in parameters.items() if n in taken}
        if numbers or given or not parameters:
            jobs.append(Job(source, given, figures, notebooks))
    return jobs


def read_defaults(source: Path) -> dict[str, Any]:
    """The names and values in a notebook's parameters cell."""
    return {
        ast.unparse(line.targets[0]): ast.literal_eval(line.value)
        for cell in jupytext.read(source).cells
        if "parameters" in cell.metadata.get("tags", [])
        for line in ast.parse(cell.source).body
        if isinstance(line, ast.Assign)
    }


def _parse(name: str, text: str, default: Any) -> Any:
    if default is None or isinstance(default, str):
        return text
    try:
        value = ast.literal_eval(text.capitalize())
    except (ValueError, SyntaxError):
        value = None
    if isinstance(default, list) and isinstance(value, list | tuple):
        return list(value)
    if type(value) is type(default) or (type(value), type(default)) == (int, float):
        return type(default)(value)
    raise ValueError(f"parameter {name} takes a {type(default).__name__}, not {text!r}")


class _OwnKernel(AsyncKernelManager):
    """Starts this interpreter, whatever else is installed under the name python3."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        if os.name == "posix":  # talk through files, and open no port
            self.transport, self.ip = "ipc", f"/tmp/ffcore-{uuid.uuid4().hex}"


def run(job: Job, *, timeout: int) -> Outcome:
    """Execute a notebook in a scratch folder; `timeout` is in seconds for each cell."""
    with tempfile.TemporaryDirectory() as scratch:
        blank, executed, made = (Path(scratch, name) for name in ("in.ipynb", "out.ipynb", "made"))
        notebook = jupytext.read(job.source)
        notebook.metadata = nbformat.from_dict(_METADATA)
        nbformat.write(notebook, blank)
        try:
            with _headless(made):
                notebook = papermill.execute_notebook(
                    blank,
                    executed,
                    parameters=dict(job.parameters),
                    progress_bar={"desc": job.source.stem, "leave": False, "disable": None},
                    execution_timeout=timeout,
                    shutdown_kernel="immediate",
                    kernel_manager_class=_OwnKernel,
                )
        except papermill.PapermillExecutionError as error:
            if error.ename == "DataUnavailable":
                return Outcome("skipped", error.evalue)
            message = re.sub(r"\x1b\[[0-9;]*m", "", error.evalue)
            return Outcome("failed", f"{_stopped_at(executed)}: {error.ename}: {message}")
        except KeyboardInterrupt:
            return Outcome("interrupted", _stopped_at(executed))
        except TimeoutError:
            return Outcome("failed", f"{_stopped_at(executed)}: timed out after {timeout} s")
        except RuntimeError as error:
            return Outcome("failed", f"{_stopped_at(executed)}: {error}")
        return Outcome("made", ", ".join(_publish(job, notebook, made)))


@contextmanager
def _headless(figures: Path) -> Iterator[None]:
    """The kernel inherits this environment: figures redirected, and widgets off."""
    before = dict(os.environ)
    os.environ.update(FFCORE_FIGURES=str(figures), FFCORE_HEADLESS="1")
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _stopped_at(executed: Path) -> str:
    cells = nbformat.read(executed, as_version=4).cells if executed.exists() else []
    started = [
        cell
        for cell in cells
        if cell.cell_type == "code" and cell.metadata.get("papermill", {}).get("start_time")
    ]
    if not started:
        return "before its first cell"
    return f"in cell {len(started)} ({started[-1].source.partition(chr(10))[0][:50]})"


def _publish(job: Job, notebook: nbformat.NotebookNode, made: Path) -> list[str]:
    names = []
    for file in sorted(path for path in made.rglob("*") if path.is_file()):
        name = Path(file.name) if job.figures.name == "local" else file.relative_to(made)
        with atomic(job.figures / name) as scratch:
            shutil.copyfile(file, scratch)
        names.append(name.as_posix())
    with atomic(job.notebooks / f"{job.source.stem}.ipynb") as scratch:
        scratch.write_bytes((nbformat.writes(_repeatable(notebook)) + "\n").encode())
    return names or [f"{job.source.stem}.ipynb"]


def _repeatable(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Drop what differs from run to run: ids, timings, and where printed text was split."""
    notebook.metadata = nbformat.from_dict(_METADATA)
    for number, cell in enumerate(notebook.cells):
        tags = cell.metadata.get("tags")
        cell.id, cell.metadata = (
            f"cell-{number}",
            nbformat.from_dict({"tags": tags} if tags else {}),
        )
        if cell.cell_type == "code":
            merged: list[nbformat.NotebookNode] = []
            for output in cell.outputs:
                if merged and "name" in output and merged[-1].get("name") == output.name:
                    merged[-1].text += output.text
                else:
                    merged.append(output)
            cell.outputs = merged
    return notebook
