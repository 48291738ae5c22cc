"""Downloading published files, several at a time. Each is checked, and is whole or absent."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import pooch
import requests
from requests.adapters import HTTPAdapter
from tqdm.auto import tqdm
from urllib3 import Retry

from ffcore.datasets import registry
from ffcore.datasets.registry import RemoteFile

# Set by hand, to be gentle with a server that limits its rate.
_AT_ONCE = 6
_TIMEOUT = 30  # seconds of silence
_REPEATS = 2  # of a file that broke off or has the wrong checksum
_WHEN_BUSY = Retry(  # waits as long as the server says, or else for 0, 2, 4, ... 120 seconds
    total=8, connect=0, read=0, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504)
)

_thread = threading.local()


def download(files: Sequence[RemoteFile], folder: Path) -> None:
    """Fetch files, with a progress bar. The first that fails for good stops the rest.

    Args:
        files: from the registry.
        folder: the data folder to put them under.

    Raises:
        requests.RequestException: the server cannot be reached, or refuses.
        ValueError: a file keeps arriving with the wrong checksum.
    """
    store = pooch.create(
        folder,
        base_url="",
        registry={file.path: file.sha256 for file in files},
        urls={file.path: f"{registry.HOST}/{file.address}" for file in files},
        retry_if_failed=_REPEATS,
    )
    for file in files:  # here, since pooch's threads would race to make them
        (folder / file.path).parent.mkdir(parents=True, exist_ok=True)

    log = pooch.get_logger()
    level = log.level
    log.setLevel(logging.WARNING)  # it would print a line for every file
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        sizes = {pool.submit(store.fetch, f.path, downloader=_get): f.size for f in files}
        with tqdm(total=sum(sizes.values()), unit="B", unit_scale=True, leave=False) as bar:
            for fetched in as_completed(sizes):
                fetched.result()
                bar.update(sizes[fetched])
    finally:
        pool.shutdown(cancel_futures=True)
        log.setLevel(level)


def _get(url: str, scratch: str, _store: pooch.Pooch) -> None:
    """Stands in for pooch's own downloader, which takes no retry policy and keeps no connection."""
    if not hasattr(_thread, "session"):
        _thread.session = requests.Session()
        _thread.session.mount(registry.HOST, HTTPAdapter(max_retries=_WHEN_BUSY))
    response = _thread.session.get(url, timeout=_TIMEOUT)
    response.raise_for_status()
    Path(scratch).write_bytes(response.content)
