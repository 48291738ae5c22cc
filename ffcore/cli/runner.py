"""Run the notebooks through papermill, and keep what each one made only if it finishes."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from ffcore.cli.jobs import Job
from ffcore.cli.products import publish
from ffcore.cli.stamps import stamp

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


@dataclass(frozen=True)
class Outcome:
    """How a job ended.

    Attributes:
        status: in one word.
        detail: the files that it made, or the reason why it made none.
    """

    status: Literal["made", "skipped", "failed", "interrupted"]
    detail: str


class _OwnKernel(AsyncKernelManager):
    """Starts this interpreter, whatever else is installed under the name python3."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        if os.name == "posix":  # talk through files, and open no port
            self.transport, self.ip = "ipc", f"/tmp/ffcore-{uuid.uuid4().hex}"


def run(job: Job, *, timeout: int) -> Outcome:
    """Execute a notebook in a scratch folder, and publish what it made if it finishes.

    Args:
        job: the notebook, its parameters and its folders.
        timeout: for each cell, in seconds.

    Returns:
        How it ended.
    """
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
        finished = Path(scratch, f"{job.source.stem}.ipynb")
        finished.write_bytes((nbformat.writes(_repeatable(notebook)) + "\n").encode())
        try:
            return Outcome("made", ", ".join(publish(job, finished, made)))
        except OSError as error:
            return Outcome("failed", f"while saving its results: {error}")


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


def _repeatable(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Drop what differs from run to run: ids, timings, and where printed text was split."""
    notebook.metadata = nbformat.from_dict(_METADATA)
    for number, cell in enumerate(notebook.cells):
        tags = cell.metadata.get("tags")
        cell.id = f"cell-{number}"
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
        if cell.cell_type == "code":
            merged: list[nbformat.NotebookNode] = []
            for output in cell.outputs:
                if merged and "name" in output and merged[-1].get("name") == output.name:
                    merged[-1].text += output.text
                else:
                    merged.append(output)
            cell.outputs = merged
    stamp(notebook)
    return notebook
