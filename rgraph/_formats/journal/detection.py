"""Tells a journal from other files, without disturbing a writer in this process.

Closing any descriptor of a file drops all of the process's locks on it, SQLite's among them. So
only SQLite may open a file that is being written.
"""

from __future__ import annotations

import os
import stat
from weakref import WeakValueDictionary

_SIGNATURE = b"SQLite format 3\0"

WRITERS: WeakValueDictionary[tuple[int, int], object] = WeakValueDictionary()
"""By the device and inode of their files."""


def is_database(path: str) -> bool:
    """Whether a file starts as SQLite's do. False if it can't be read."""
    try:
        status = os.stat(path)
        if (status.st_dev, status.st_ino) in WRITERS:
            return True
        if not stat.S_ISREG(status.st_mode):  # to look into a pipe would empty it
            return False
        with open(path, "rb", buffering=0) as file:
            return file.read(len(_SIGNATURE)) == _SIGNATURE
    except (OSError, ValueError):
        return False
