"""Where each file of real data is published, and its checksum: `data/sources.toml`."""

import tomllib
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from ffcore.io import locations

HOST = "https://raw.githubusercontent.com"


class RemoteFile(NamedTuple):
    """One published file.

    Attributes:
        path: under the data folder, with `/` between its parts.
        address: below `HOST`, quoted for a URL.
        size: in bytes.
        sha256: its checksum, in hexadecimal.
    """

    path: str
    address: str
    size: int
    sha256: str


@cache
def all_files() -> tuple[RemoteFile, ...]:
    """Read the registry.

    Returns:
        Every file that can be downloaded.
    """
    content = tomllib.loads((locations.DATA / "sources.toml").read_text(encoding="utf-8"))
    return tuple(
        RemoteFile(path, quote(f"{source['repository']}/{source['commit']}/{there}"), size, sha256)
        for source in content["sources"]
        for path, there, size, sha256 in source["files"]
    )


def files_of(name: str) -> list[RemoteFile]:
    """Look up a file or a folder.

    Args:
        name: its path under the data folder, such as "speech" or "video/box.mp4".

    Returns:
        That file, or all those in that folder; none if it is not published.
    """
    return [file for file in all_files() if f"{file.path}/".startswith(f"{name}/")]
