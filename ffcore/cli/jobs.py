"""From a command line to the notebooks to run, their parameters, and where their products go."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext

from ffcore.io import locations

_FIRST_EVIDENCE = "20"  # notebooks from this number up measure real data, and those below teach


@dataclass(frozen=True)
class Job:
    """One run of one notebook.

    Attributes:
        source: the notebook's `.py` file.
        parameters: those that the reader set. With none, the run is the demonstration.
        figures: the folder for its figures.
        notebooks: the folder for the executed notebook.
    """

    source: Path
    parameters: Mapping[str, Any]
    figures: Path
    notebooks: Path


def plan(
    numbers: Sequence[str],
    parameters: Mapping[str, str],
    out: Path | None,
    *,
    evidence: bool = False,
) -> list[Job]:
    """Turn a command line into jobs.

    Args:
        numbers: notebooks by number or name. None means all, or all that take a given parameter.
        parameters: values as typed. Each is read as the type of its default.
        out: where products go. Only a plain run in a checkout replaces the committed ones.
        evidence: whether "all" means those from 20 up, and not those below.

    Returns:
        The jobs, in order.

    Raises:
        ValueError: a notebook or a parameter is unknown, or a value is of the wrong type.
    """
    defaults = {source: read_defaults(source) for source in _sources(numbers, evidence)}
    known = sorted({name for names in defaults.values() for name in names})
    unknown = sorted(set(parameters) - set(known))
    if unknown:
        choices = ", ".join(known) or "none"
        raise ValueError(f"unknown parameter {unknown[0]}; choose from: {choices}")

    figures, notebooks = _folders(out, is_plain=not parameters)
    jobs = []
    for source, taken in defaults.items():
        given = {n: _parse(n, text, taken[n]) for n, text in parameters.items() if n in taken}
        if numbers or given or not parameters:
            jobs.append(Job(source, given, figures, notebooks))
    return jobs


def read_defaults(source: Path) -> dict[str, Any]:
    """Read a notebook's parameters cell.

    Args:
        source: the notebook's `.py` file.

    Returns:
        Each parameter's default, by name.
    """
    return {
        ast.unparse(line.targets[0]): ast.literal_eval(line.value)
        for cell in jupytext.read(source).cells
        if "parameters" in cell.metadata.get("tags", [])
        for line in ast.parse(cell.source).body
        if isinstance(line, ast.Assign)
    }


def data_needs(notebook: Path) -> list[str]:
    """Read which real data a notebook needs, from its call of `datasets.fetch`.

    Args:
        notebook: its `.py` or `.ipynb` file.

    Returns:
        The names in that call.
    """
    return [
        ast.literal_eval(name)
        for cell in jupytext.read(notebook).cells
        if cell.cell_type == "code" and "datasets.fetch(" in cell.source
        for node in ast.walk(ast.parse(cell.source))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "datasets.fetch"
        for name in node.args
    ]


def _sources(numbers: Sequence[str], evidence: bool) -> list[Path]:
    paths = sorted(locations.NOTEBOOKS.glob("[0-9][0-9]_*.py"))
    available = {path.name[:2]: path for path in paths}
    sources = []
    for number in numbers:
        stem = Path(number).stem
        source = available.get(stem.partition("_")[0].zfill(2))
        if source is None or ("_" in stem and stem != source.stem):
            raise ValueError(f"there is no notebook {number}; choose from {', '.join(available)}")
        sources.append(source)
    return sources or [path for path in paths if (path.name >= _FIRST_EVIDENCE) == evidence]


def _folders(out: Path | None, *, is_plain: bool) -> tuple[Path, Path]:
    """The folders for figures and for executed notebooks."""
    if out is not None:
        return (out.expanduser().resolve(),) * 2
    figures = locations.figures_folder()
    if not is_plain:
        return (figures / "local",) * 2
    return figures, locations.NOTEBOOKS if locations.IN_CHECKOUT else figures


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
