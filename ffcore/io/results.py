"""What a reader makes is named after their inputs, and never replaces another file."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from ffcore.io.paths import PathLike, atomic

DEMO = "demo"  # the folder for what is made with no input of the reader's
_LABEL_BYTES = 150  # with the rest of a name, this stays below file systems' limit of 255


def labelled(name: str, inputs: Iterable[PathLike]) -> str:
    """Name a result after what it was made from.

    Args:
        name: the result's plain name, with its suffix.
        inputs: the reader's files and folders. Empty strings are passed over.

    Returns:
        A name that is valid on every system.

    >>> labelled("look.cube", ["~/day.jpg", "", "shots/dusk 2.jpg"])
    'look-day-dusk_2.cube'
    """
    stems = [Path(os.path.abspath(path)).stem for path in inputs if path]  # noqa: PTH100
    label = "".join("-" + re.sub(r"[^\w.=]+", "_", stem) for stem in stems)
    label = label.encode()[:_LABEL_BYTES].decode(errors="ignore")
    return Path(name).stem + label + Path(name).suffix


def keep(files: Mapping[Path, Path]) -> list[Path]:
    """Copy files that belong together, without replacing any other.

    If a different file has one of the names, all of them get the first number that is free.

    Args:
        files: for each finished file, where it should go.

    Returns:
        Where each one is now.
    """
    for number in count(1):
        ending = f"-{number}" if number > 1 else ""
        places = {file: path.with_stem(path.stem + ending) for file, path in files.items()}
        missing = {file: path for file, path in places.items() if not _same(file, path)}
        if _copy_if_free(missing):
            break
    return list(places.values())


def _same(file: Path, path: Path) -> bool:
    return path.is_file() and filecmp.cmp(file, path, shallow=False)


def _copy_if_free(places: Mapping[Path, Path]) -> bool:
    """Copy all of the files or none. Names are claimed first, so two runs cannot share one."""
    for path in places.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    claimed = []
    try:
        for path in places.values():
            path.touch(exist_ok=False)
            claimed.append(path)
        for file, path in places.items():
            with atomic(path) as scratch:
                shutil.copyfile(file, scratch)
        claimed.clear()
    except FileExistsError:
        return False
    finally:
        for path in claimed:
            path.unlink()
    return True
