"""Writes that are whole or absent, and the pickle-free format of saved models."""

import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 1


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    final = Path(path).resolve()
    final.parent.mkdir(parents=True, exist_ok=True)
    scratch = final.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        yield scratch
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def save_model(path: PathLike, kind: str, arrays: Mapping[str, ArrayLike]) -> None:
    """Write named arrays as an `.npz` that records its kind and format version."""
    content = {"kind": kind, "format_version": FORMAT_VERSION, **arrays}
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **content)


@contextmanager
def load_model(path: PathLike, kind: str) -> Iterator[Mapping[str, np.ndarray]]:
    """Yield the arrays of a saved model. Any damage found within the block names the file."""
    with Path(path).open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if (version := int(arrays["format_version"])) > FORMAT_VERSION:
                raise ValueError(f"its format version {version} needs a newer ffcore")
            if str(arrays["kind"]) != kind:
                raise ValueError(f"it holds a {arrays['kind']}")
            yield arrays
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"cannot load {path} as a {kind}: {error}") from error
