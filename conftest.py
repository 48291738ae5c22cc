"""Set-up shared by the tests and by nbval."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from ffcore import datasets

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

_NO_ETHZ = pytest.StashKey[str]()


def pytest_configure(config):
    """Send figures to a scratch folder and start with a cold cache, so that all is recomputed."""
    if data := os.environ.get("FFCORE_DATA"):
        os.environ["FFCORE_DATA"] = str(Path(data).resolve())
    try:
        ethz = datasets.find_ethz()
        os.environ.setdefault("FFCORE_DATA", str(ethz.parent))
    except datasets.DataUnavailable as error:
        config.stash[_NO_ETHZ] = str(error)
    scratch = tempfile.TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    os.environ.update(
        FFCORE_FIGURES=f"{scratch.name}/figures",
        FFCORE_CACHE=f"{scratch.name}/cache",
        FFCORE_HEADLESS="1",
    )


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.name.startswith("07_") and _NO_ETHZ in config.stash:
            item.add_marker(pytest.mark.skip(config.stash[_NO_ETHZ]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test whose real data is absent is skipped, with the reason."""
    try:
        return (yield)
    except datasets.DataUnavailable as error:
        pytest.skip(str(error))
