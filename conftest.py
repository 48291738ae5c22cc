"""Set-up shared by the tests and by nbval."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from ffcore import datasets
from ffcore.cli.jobs import data_needs
from ffcore.cli.threads import kernel_thread_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

if find_spec("torchvision") is None:
    collect_ignore = ["ffcore/augment/for_torchvision.py"]


def pytest_configure(config):
    """Send figures to a scratch folder, and keep no earlier result, so that all is recomputed."""
    if data := os.environ.get("FFCORE_DATA"):
        os.environ["FFCORE_DATA"] = str(Path(data).resolve())
    scratch = tempfile.TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    os.environ.update(
        FFCORE_FIGURES=f"{scratch.name}/figures",
        FFCORE_RESULTS=f"{scratch.name}/results",
        FFCORE_HEADLESS="1",
        NO_ALBUMENTATIONS_UPDATE="1",  # it would ask the network for its newest version
    )


def pytest_collection_modifyitems(items):
    """Fetch each notebook's data before nbval compares what it prints, or else skip it."""
    notebooks = {item.path for item in items if item.path.suffix == ".ipynb"}
    if notebooks:
        os.environ.update(kernel_thread_limits())  # nbval's kernels inherit them
    for notebook in sorted(notebooks):
        try:
            datasets.fetch(*data_needs(notebook))
        except datasets.DataUnavailable as error:
            for item in items:
                if item.path == notebook:
                    item.add_marker(pytest.mark.skip(str(error)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test whose real data is absent is skipped, with the reason."""
    try:
        return (yield)
    except datasets.DataUnavailable as error:
        pytest.skip(str(error))
