"""The paths that users give: found or refused by name, and written whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


def existing(path: PathLike) -> Path:
    """Find a file or folder that is to be read.

    Args:
        path: as the user gave it. `~` stands for their home.

    Returns:
        Its absolute path.

    Raises:
        FileNotFoundError: naming the whole path, not its first missing part.
    """
    found = Path(path).expanduser()
    if not found.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    return found.resolve()


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Write a file whole or not at all. A file that is replaced keeps its permissions.

    Args:
        path: the file to write. `~` stands for the user's home, and missing folders are made.

    Yields:
        An empty scratch file with the same suffix, which replaces `path` if the block succeeds.

    Raises:
        OSError: before the block runs, if `path` cannot be written.
    """
    final = Path(path).expanduser().resolve()
    scratch = final.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        if final.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        if final.exists() and not os.access(final, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        final.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
    except OSError as error:  # name the user's file, and not our scratch one
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    try:
        if final.exists():  # first, so that private content is never open to others
            shutil.copymode(final, scratch)
        yield scratch
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)
