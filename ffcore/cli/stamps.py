"""Telling a notebook as we wrote it from one that a reader has since changed and saved."""

import hashlib
import json
from pathlib import Path

import nbformat

_KEY = "ffcore_digest"


def stamp(notebook: nbformat.NotebookNode) -> None:
    """Record a digest of the cells in a notebook's metadata, which Jupyter carries along.

    Args:
        notebook: changed in place.
    """
    notebook.metadata[_KEY] = _digest(notebook)


def read_stamp(path: Path) -> tuple[str | None, bool]:
    """Check a notebook against its stamp.

    Args:
        path: an `.ipynb` file.

    Returns:
        The stamp, if it has one; and whether its cells are still those that were stamped.
    """
    try:
        notebook = nbformat.reader.reads(path.read_text(encoding="utf-8"))
        notebook = nbformat.v4.rwbase.rejoin_lines(notebook)
        recorded = notebook.metadata.get(_KEY)
        return recorded, recorded == _digest(notebook)
    except (ValueError, AttributeError, nbformat.ValidationError):  # whatever it is, it is not ours
        return None, False


def _digest(notebook: nbformat.NotebookNode) -> str:
    content = [(cell.source, cell.get("outputs")) for cell in notebook.cells]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
