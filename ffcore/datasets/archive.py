"""ETHZ's official archive, which a user may supply in place of its separate files."""

import hashlib
import tarfile
import tempfile
from pathlib import Path

ETHZ_FOLDER = "ETHZShapeClasses-V1.2"
ETHZ_ARCHIVE = "ethz_shape_classes_v12.tgz"
ETHZ_SHA1 = "ae9b8fad2d170e098e5126ea9181d0843505a84b"


def unpack_once(file: Path, folder: Path) -> None:
    """Check the archive, and unpack it unless that was done before.

    Args:
        file: the archive.
        folder: where its one folder should be, under the same name.

    Raises:
        ValueError: it has the wrong checksum, or cannot be unpacked.
    """
    with file.open("rb") as content:
        checksum = hashlib.file_digest(content, "sha1").hexdigest()
    if checksum != ETHZ_SHA1:
        raise ValueError(f"{file} has the wrong checksum: {checksum}, not {ETHZ_SHA1}")
    if not folder.is_dir():
        _unpack(file, folder)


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
