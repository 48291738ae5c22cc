"""Run notebooks side by side through papermill, and keep what each made only if it finishes."""

import asyncio
import os
import re
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from tqdm import tqdm

from ffcore.cli.jobs import Job
from ffcore.cli.products import publish
from ffcore.cli.stamps import stamp
from ffcore.cli.threads import kernel_thread_limits

_POLL_SECONDS = 0.1  # between looks for an interrupt
_QUOTED_CHARACTERS = 50  # of the cell at which a notebook stopped
_TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


Status = Literal["made", "skipped", "failed", "interrupted"]


@dataclass(frozen=True)
class Outcome:
    """How a job ended.

    Attributes:
        status: in one word.
        detail: the files that it made, or the reason why it made none.
        seconds: how long it ran.
    """

    status: Status
    detail: str
    seconds: float


def run_all(
    jobs: Sequence[Job], *, timeout: int, at_once: int, interrupt: threading.Event
) -> Iterator[Outcome]:
    """Execute notebooks in scratch folders, and publish what those that finish have made.

    They are published in order, so the files are those that running them in turn would leave.

    Args:
        jobs: the notebooks, their parameters and their folders.
        timeout: for each cell, in seconds.
        at_once: the most that run side by side.
        interrupt: once it is set, every kernel is stopped and nothing more is published.

    Yields:
        How each ended, in order, as far as the first that was interrupted.
    """
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(at_once) as pool:
        started: dict[_Run, Future] = {}
        try:
            for position, job in enumerate(jobs, 1):
                run = _Run(job, Path(scratch, str(position)), f"[{position}/{len(jobs)}]")
                started[run] = pool.submit(run.execute, timeout)
            for run, future in started.items():
                while not (future.done() or interrupt.is_set()):
                    wait([future], _POLL_SECONDS)
                if interrupt.is_set():
                    yield Outcome("interrupted", run.place, run.seconds)
                    return
                status, detail = future.result() or run.publish()
                yield Outcome(status, detail, run.seconds)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for run, future in started.items():
                while not future.done():  # its kernel may not have started yet
                    run.kill()
                    wait([future], _POLL_SECONDS)


class _Run:
    """One job, in a scratch folder and a kernel of its own."""

    def __init__(self, job: Job, scratch: Path, heading: str) -> None:
        self.place = "before its first cell"
        self._job, self._heading = job, heading
        self._made = scratch / "made"
        self._blank = scratch / "in.ipynb"
        self._finished = scratch / f"{job.source.stem}.ipynb"
        self._kernel: AsyncKernelManager | None = None
        self._n_cells = 0
        self._start: float | None = None
        self._end: float | None = None

    @property
    def seconds(self) -> float:
        now = time.monotonic()
        return (self._end or now) - (self._start or now)

    def execute(self, timeout: int) -> tuple[Status, str] | None:
        """Run every cell. If that cannot be done, say how it ended and why."""
        name = self._job.source.stem
        tqdm.write(f"{self._heading} {name}")
        sys.stdout.flush()
        self._start = time.monotonic()
        self._made.mkdir(parents=True)
        notebook = jupytext.read(self._job.source)
        notebook.metadata = nbformat.from_dict(_METADATA)
        nbformat.write(notebook, self._blank)
        try:
            notebook = papermill.execute_notebook(
                self._blank,
                None,
                parameters=dict(self._job.parameters),
                progress_bar={"desc": name, "leave": False, "disable": None},
                execution_timeout=timeout,
                shutdown_kernel="immediate",
                kernel_manager_class=self._kernel_class(),
                on_cell_execute=self._see_cell,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename == "DataUnavailable":
                return "skipped", error.evalue
            message = _TERMINAL_COLOURS.sub("", error.evalue)
            return "failed", f"{self.place}: {error.ename}: {message}"
        except TimeoutError:
            return "failed", f"{self.place}: timed out after {timeout} s"
        except RuntimeError as error:
            return "failed", f"{self.place}: {error}"
        finally:
            self._end = time.monotonic()
        self._finished.write_bytes((nbformat.writes(_repeatable(notebook)) + "\n").encode())
        return None

    def publish(self) -> tuple[Status, str]:
        try:
            return "made", ", ".join(publish(self._job, self._finished, self._made))
        except OSError as error:
            return "failed", f"while saving its results: {error}"

    def kill(self) -> None:
        """End the kernel and its children, from any thread."""
        provisioner = self._kernel and self._kernel.provisioner
        if provisioner:
            asyncio.run(provisioner.kill())

    def _see_cell(self, cell: nbformat.NotebookNode, **_: Any) -> None:
        self._n_cells += 1
        first_line = cell.source.partition("\n")[0]
        self.place = f"in cell {self._n_cells} ({first_line[:_QUOTED_CHARACTERS]})"

    def _kernel_class(self) -> type[AsyncKernelManager]:
        """Papermill takes a class, and makes the kernel's manager from it."""
        run = self
        headless = {"FFCORE_FIGURES": str(self._made), "FFCORE_HEADLESS": "1"}

        class OwnKernel(AsyncKernelManager):
            """Starts this interpreter, whatever else is installed under the name python3."""

            def __init__(self, **options: Any) -> None:
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
                if os.name == "posix":  # talk through files, and open no port
                    self.transport, self.ip = "ipc", f"/tmp/ffcore-{uuid.uuid4().hex}"
                run._kernel = self

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                environment = os.environ | kernel_thread_limits() | headless
                await super().start_kernel(env=environment, **options)

        return OwnKernel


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
