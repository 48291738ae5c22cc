"""Finding real data under `FFCORE_DATA`, or else in the cache, downloaded as it is needed."""

import os
from collections.abc import Sequence
from pathlib import Path

from ffcore.datasets import archive, registry
from ffcore.datasets.registry import RemoteFile
from ffcore.io import locations

_ADVICE = "Or supply it under FFCORE_DATA; docs/data.md says how."


class DataUnavailable(RuntimeError):
    """A data set is absent and cannot be fetched. Notebooks and tests that need it are skipped."""


def fetch(*names: str) -> None:
    """See that some data is at hand. If any must be downloaded, first say how much.

    A notebook calls this once, with all that it needs. `ffcore reproduce` reads that call, and
    makes it beforehand in the terminal.

    Args:
        *names: files or folders, such as "speech" or "video/box.mp4".

    Raises:
        DataUnavailable: some is absent, and cannot be fetched.
        ValueError: a download keeps breaking off, or has the wrong checksum.
    """
    missing = {name: _missing_files(name) for name in names if _supplied(name) is None}
    wanted = ", ".join(name for name, files in missing.items() if files)
    files = sorted({file for files in missing.values() for file in files})
    if not files:
        return
    size = f"{sum(file.size for file in files) / 1e6:.1f} MB"
    if os.environ.get("FFCORE_OFFLINE", "0") not in ("", "0"):
        raise DataUnavailable(
            f"needs {wanted} ({size}), and FFCORE_OFFLINE forbids fetching it. Unset it. {_ADVICE}"
        )
    print(f"Downloading {size} in {len(files):,} files to {_downloads()}: {wanted}", flush=True)
    _download(files, wanted)


def real_data(name: str) -> Path:
    """Find a file or folder of real data, and fetch it if need be.

    Args:
        name: its path in the data folder, such as "speech" or "video/box.mp4".

    Returns:
        Its path on this machine.

    Raises:
        DataUnavailable: it is absent, and cannot be fetched.
    """
    fetch(name)
    return _supplied(name) or _downloads() / name


def _downloads() -> Path:
    return locations.cache_folder() / "data"


def _supplied(name: str) -> Path | None:
    """The user's own copy, if they have one."""
    root = locations.from_environment("FFCORE_DATA")
    if root and (root / name).exists():
        return root / name
    if name != archive.ETHZ_FOLDER:
        return None
    unpacked = locations.cache_folder() / name
    if root and (root / archive.ETHZ_ARCHIVE).is_file():
        archive.unpack_once(root / archive.ETHZ_ARCHIVE, unpacked)
    return unpacked if unpacked.is_dir() else None


def _missing_files(name: str) -> list[RemoteFile]:
    """A file gets its name only once it has been checked, so its size is proof enough."""
    files = registry.files_of(name)
    if not files:
        raise DataUnavailable(f"needs {name}, which has no public source, under FFCORE_DATA")
    folder = _downloads()
    paths = {file: folder / file.path for file in files}
    return [f for f, path in paths.items() if not path.is_file() or path.stat().st_size != f.size]


def _download(files: Sequence[RemoteFile], wanted: str) -> None:
    import requests

    from ffcore.datasets.download import download

    resume = "Run again to fetch the rest."
    try:
        download(files, _downloads())
    except requests.exceptions.ChunkedEncodingError as error:
        raise ValueError(f"the download of {wanted} keeps breaking off. {resume}") from error
    except requests.RequestException as error:
        cause = f"cannot be fetched ({type(error).__name__})"
        raise DataUnavailable(f"needs {wanted}, which {cause}. {resume} {_ADVICE}") from error
    except ValueError as error:
        raise ValueError(f"the download of {wanted} has a wrong checksum: {error}") from error
