"""Writes a file so that a reader, or a crash, finds either the old content or the new."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

from rgraph._base.quoting import quote
from rgraph._errors import FormatError

_ACL = "system.posix_acl_access"


def replace_file(path: str | os.PathLike[str], content: bytes) -> None:
    """A failure of the file system is an OSError, and leaves the old file as it was."""
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A draft to write to, which takes the file's place if the block ends without an error."""
    target = os.path.realpath(_as_path(path))  # a symbolic link stays one
    folder, name = os.path.split(target)
    old = os.stat(target) if os.path.exists(target) else None
    if old is not None and not stat.S_ISREG(old.st_mode):
        raise FormatError(f"{quote(os.fsdecode(path))} is not a regular file, so can't be replaced")
    draft = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.tmp")
    # Whoever opens a draft can go on reading it, so it is private until it has the old rights.
    create = partial(os.open, mode=0o666 if old is None else 0o600)
    try:
        with open(draft, "xb", opener=create) as file:
            yield file
            file.flush()
            if old is not None:
                _copy_rights(target, old, file.fileno())
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.filename in (None, draft):
            error.filename = os.fspath(path)
        raise
    with suppress(OSError):  # not every system can sync a folder
        _sync_folder(folder)


def _copy_rights(target: str, old: os.stat_result, draft: int) -> None:
    """Keep as much of the owner, group, ACL and mode as is allowed, and let no one new in."""
    for owner, group in (-1, old.st_gid), (old.st_uid, -1):
        with suppress(OSError):  # only root can give a file away, or to a group that it isn't in
            os.fchown(draft, owner, group)
    new, mode, acl = os.fstat(draft), stat.S_IMODE(old.st_mode), _read_acl(target)
    if new.st_uid != old.st_uid:
        mode &= ~stat.S_ISUID
    if new.st_gid != old.st_gid:
        # People move between "group" and "others", so both get only what both had. An ACL may
        # have shut out anyone.
        common = 0 if acl else mode >> 3 & mode & stat.S_IRWXO
        mode, acl = mode & stat.S_IRWXU | common << 3 | common, None
    if acl:
        os.setxattr(draft, _ACL, acl)
    elif _read_acl(draft):  # which it has from its folder
        os.removexattr(draft, _ACL)
    os.fchmod(draft, mode)


def _read_acl(file: str | int) -> bytes | None:
    with suppress(OSError, AttributeError):  # only Linux has getxattr
        return os.getxattr(file, _ACL)
    return None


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
