"""Slow results, kept on disk under a key made of their arguments and the code."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import joblib

from ffcore.io import locations

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-image", "numba", "opencv-python-headless")


def code_digest() -> str:
    """Changes with any edit to the package: joblib alone sees only the cached function."""
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for path in sorted(locations.PACKAGE.rglob("*.py")):
        if "bundled" not in path.relative_to(locations.PACKAGE).parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


_CODE = code_digest()  # of the code as imported, which a later edit does not change


def cached(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, remembering its results. Pass it a digest of any file that it reads."""
    return joblib.Memory(locations.cache_folder() / "results" / _CODE, verbose=0).cache(function)
