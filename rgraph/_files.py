"""Writes a file so that a reader, or a crash, finds either the old content or the new."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from rgraph._errors import FormatError
from rgraph._quoting import quote


def replace_file(path: str | os.PathLike[str], content: bytes) -> None:
    """A failure of the file system is an OSError, and leaves the old file as it was."""
    target = os.path.realpath(_as_path(path))  # a symbolic link stays one
    folder, name = os.path.split(target)
    old = os.stat(target).st_mode if os.path.exists(target) else None
    if old is not None and not stat.S_ISREG(old):
        raise FormatError(f"{quote(os.fsdecode(path))} is not a regular file, so can't be replaced")
    draft = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if old is not None:
                os.chmod(draft, stat.S_IMODE(old))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError):
            error.filename = os.fspath(path)  # not the draft's
        raise
    with suppress(OSError):  # not every system can sync a folder
        _sync_folder(folder)


def _as_path(path: object) -> str:
    with suppress(UnicodeError):
        if isinstance(path, str | os.PathLike) and b"\0" not in os.fsencode(path):
            return os.fsdecode(path)
    raise FormatError(f"expected a path, not {quote(path)}")


def _sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
