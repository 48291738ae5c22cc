"""FFmpeg's threads do not survive a fork, and freeing their owner would wait for them for ever."""

import ctypes
import os
import weakref

_owners: weakref.WeakSet[object] = weakref.WeakSet()


def keep_after_fork(owner: object) -> None:
    """See that no forked child ever frees an object. This process frees it as usual.

    Args:
        owner: holds a decoder, encoder or scaler that has threads.
    """
    _owners.add(owner)


def _keep_owners() -> None:
    for owner in _owners:
        # A reference from Python would not do, as those are all dropped at exit.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_keep_owners)
