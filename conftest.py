"""Set-up shared by the tests and by nbval."""

import os
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from ffcore import datasets
from ffcore.cli.threads import kernel_thread_limits
from ffcore.io import locations

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

if find_spec("torchvision") is None:
    collect_ignore = ["ffcore/augment/for_torchvision.py"]

_NO_ETHZ = pytest.StashKey[str]()


def pytest_configure(config):
    """Send figures to a scratch folder and start with a cold cache, so that all is recomputed."""
    if data := os.environ.get("FFCORE_DATA"):
        os.environ["FFCORE_DATA"] = str(Path(data).resolve())
    scratch = tempfile.TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    try:
        if (ethz := datasets.find_ethz()).parent == locations.cache_folder():
            shutil.copytree(ethz, Path(scratch.name, "cache", ethz.name))  # keep the download
    except datasets.DataUnavailable as error:
        config.stash[_NO_ETHZ] = str(error)
    os.environ.update(
        FFCORE_FIGURES=f"{scratch.name}/figures",
        FFCORE_CACHE=f"{scratch.name}/cache",
        FFCORE_HEADLESS="1",
        NO_ALBUMENTATIONS_UPDATE="1",  # it would ask the network for its newest version
    )


def pytest_collection_modifyitems(config, items):
    if any(item.path.suffix == ".ipynb" for item in items):
        os.environ.update(kernel_thread_limits())  # nbval's kernels inherit them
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
