"""Finding a data set under `FFCORE_DATA`, or downloading, checking and unpacking it once."""

import os
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ffcore.io import locations


class DataUnavailable(RuntimeError):
    """A data set is absent and cannot be fetched. Notebooks and tests that need it are skipped."""


@dataclass(frozen=True)
class Archive:
    """A data set that is published as one tar file.

    Attributes:
        title: what messages call it.
        url: where it is published.
        checksum: of the file, as `algorithm:digest`.
        file_name: what the file is called, here and under `FFCORE_DATA`.
        folder_name: the one folder that it unpacks to.
    """

    title: str
    url: str
    checksum: str
    file_name: str
    folder_name: str


def real_data(name: str) -> Path:
    """Find data that the user has supplied.

    Args:
        name: a file or folder under `FFCORE_DATA`, such as "video/kitchen.mp4".

    Returns:
        Its path.

    Raises:
        DataUnavailable: it is not there.
    """
    root = locations.from_environment("FFCORE_DATA")
    if root is None or not (root / name).exists():
        raise DataUnavailable(f"needs {name} under FFCORE_DATA; docs/data.md says where to get it")
    return root / name


def find_or_fetch(archive: Archive) -> Path:
    """Find a data set under `FFCORE_DATA` or in the cache, and download it if it is in neither.

    Args:
        archive: the data set.

    Returns:
        Its unpacked folder.

    Raises:
        DataUnavailable: there is no copy and no way to download one.
        ValueError: the file has the wrong checksum, or cannot be unpacked.
    """
    supplied = locations.from_environment("FFCORE_DATA")
    if supplied and (supplied / archive.folder_name).is_dir():
        return supplied / archive.folder_name

    file = None
    if supplied and (supplied / archive.file_name).is_file():
        file = supplied / archive.file_name
        _check(file, archive.checksum)
    folder = locations.cache_folder() / archive.folder_name
    if not folder.is_dir():
        _unpack(file or _download(archive, folder.parent), folder)
    return folder


def _check(file: Path, checksum: str) -> None:
    import pooch

    algorithm, expected = checksum.split(":")
    actual = pooch.file_hash(file, algorithm)
    if actual != expected:
        raise ValueError(f"{file} has the wrong checksum: {actual}, not {expected}")


def _download(archive: Archive, cache: Path) -> Path:
    import pooch
    import requests

    title = archive.title
    advice = f"Download {archive.url} and set FFCORE_DATA to the folder that holds it."
    if os.environ.get("FFCORE_OFFLINE", "0") not in ("", "0"):
        cause = "is not here, and FFCORE_OFFLINE forbids fetching it"
        raise DataUnavailable(f"{title} {cause}. {advice}")
    try:
        return Path(pooch.retrieve(archive.url, archive.checksum, archive.file_name, cache))
    except (requests.ConnectionError, requests.Timeout, requests.HTTPError) as error:
        cause = f"cannot be fetched ({type(error).__name__})"
        raise DataUnavailable(f"{title} {cause}. {advice}") from error
    except requests.RequestException as error:
        raise ValueError(f"the download of {title} broke off; run again. {advice}") from error
    except ValueError as error:
        raise ValueError(f"the download of {title} has the wrong checksum: {error}") from error


def _unpack(file: Path, folder: Path) -> None:
    """Unpack plain files only, in a scratch folder that is then renamed in one step."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        root = Path(scratch).resolve()
        try:
            with tarfile.open(file) as tar:
                for member in filter(tarfile.TarInfo.isfile, tar):
                    path = (root / member.name).resolve()
                    if not path.is_relative_to(root):
                        raise tarfile.TarError(f"{member.name} lies outside its folder")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(tar.extractfile(member).read())  # type: ignore[union-attr]
        except tarfile.TarError as error:
            raise ValueError(f"cannot unpack {file}: {error}") from error
        try:
            (root / folder.name).rename(folder)
        except OSError:
            if not folder.is_dir():  # if it is, another process was quicker
                raise
