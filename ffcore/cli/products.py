"""Putting what a notebook made in its place, without losing anything of the reader's."""

import os
import shutil
import tempfile
from pathlib import Path

from ffcore.cli.jobs import Job
from ffcore.cli.stamps import read_stamp
from ffcore.io import results
from ffcore.io.paths import atomic


def check_writable(job: Job) -> None:
    """Make a job's folders, and try them before any time is spent.

    Args:
        job: the job.

    Raises:
        ValueError: a folder cannot be made or written to.
    """
    for folder in (job.figures, job.notebooks):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise ValueError(f"cannot write to {folder}: {error.strerror}") from error


def publish(job: Job, notebook: Path, made: Path) -> list[str]:
    """Copy a finished job's products out of its scratch folder.

    Only the demonstration's figures and notebook replace files: their own earlier copies.

    Args:
        job: the job.
        notebook: the executed notebook, under its final name.
        made: the folder that it wrote to. What is under `local/` there is never committed.

    Returns:
        The files' names, from the job's folder of figures.
    """
    files = sorted(path for path in made.rglob("*") if path.is_file())
    if job.parameters:
        inputs = [_as_input(name, value) for name, value in job.parameters.items()]
        places = {f: job.figures / results.labelled(f.name, inputs) for f in [*files, notebook]}
        return [path.name for path in results.keep(places)]

    local = job.figures if job.figures.name == "local" else job.figures / "local"
    written = _set_aside_if_edited(job.notebooks / notebook.name, local)
    for file in files:
        if file.parent == made:
            written.append(_replace(file, job.figures))
        else:
            written += results.keep({file: local / results.DEMO / file.name})
    _replace(notebook, job.notebooks)
    names = [Path(os.path.relpath(path, job.figures)).as_posix() for path in written]
    return names or [notebook.name]


def _as_input(name: str, value: object) -> str:
    """Text is a path. Any other value is named like one, so that it shows in results' names."""
    return value if isinstance(value, str) else f"{name}={value}.setting"


def _set_aside_if_edited(path: Path, folder: Path) -> list[Path]:
    if not path.exists():
        return []
    _, is_untouched = read_stamp(path)
    return [] if is_untouched else results.keep({path: folder / f"{path.stem}-edited.ipynb"})


def _replace(file: Path, folder: Path) -> Path:
    with atomic(folder / file.name) as scratch:
        shutil.copyfile(file, scratch)
    return folder / file.name
