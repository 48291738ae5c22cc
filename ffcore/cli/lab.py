"""JupyterLab on the reader's own copies of the notebooks, since it saves as they work."""

import os
import shutil
from pathlib import Path

from ffcore.cli.stamps import read_stamp
from ffcore.cli.threads import kernel_thread_limits
from ffcore.io import locations
from ffcore.io.paths import atomic


def copy_notebooks(folder: Path) -> list[Path]:
    """Give a folder a copy of each notebook. A copy that was changed and saved is left alone.

    Args:
        folder: absolute; made if need be.

    Returns:
        The changed copies whose originals have since been renewed.
    """
    outdated = []
    for original in sorted(locations.NOTEBOOKS.glob("*.ipynb")):
        copy = folder / original.name
        if not copy.exists():
            _copy(original, copy)
            continue
        stamp, is_untouched = read_stamp(copy)
        is_current = stamp == read_stamp(original)[0]
        if is_untouched and not is_current:
            _copy(original, copy)
        elif not is_current:
            outdated.append(copy)
    return outdated


def launch(folder: Path, options: list[str]) -> None:
    """Run JupyterLab until it is stopped. It sees only the folder, and opens on the overview.

    Args:
        folder: that of the copies.
        options: more words for JupyterLab's command line.
    """
    from jupyterlab.labapp import LabApp

    os.environ.update(kernel_thread_limits())  # its kernels inherit them
    ours = [f"--ServerApp.root_dir={folder}", "--LabApp.default_url=/lab/tree/00_overview.ipynb"]
    LabApp.launch_instance(argv=ours + options)


def _copy(original: Path, copy: Path) -> None:
    with atomic(copy) as scratch:
        shutil.copyfile(original, scratch)
