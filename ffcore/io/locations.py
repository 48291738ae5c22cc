"""Where the shipped notebooks and data are, and where downloads and results are kept."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = not (PACKAGE / "bundled").is_dir()
ROOT = PACKAGE.parent if IN_CHECKOUT else PACKAGE / "bundled"
NOTEBOOKS = ROOT / "notebooks"
DATA = ROOT / "data"


def from_environment(name: str) -> Path | None:
    """Read a path from the environment.

    Args:
        name: the variable.

    Returns:
        The absolute path, or None if the variable is unset or empty.
    """
    value = os.environ.get(name)
    return Path(value).expanduser().resolve() if value else None


def cache_folder() -> Path:
    """Where downloads and slow results are kept.

    Returns:
        `FFCORE_CACHE`, or else the user's cache folder.
    """
    import pooch

    return from_environment("FFCORE_CACHE") or Path(pooch.os_cache("ffcore"))


def figures_folder() -> Path:
    """Where figures go.

    Returns:
        `figures/` in the checkout or, for an installed package, in the current folder.
    """
    return (ROOT if IN_CHECKOUT else Path.cwd()) / "figures"
