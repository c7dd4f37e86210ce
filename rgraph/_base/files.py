"""Writes a file so that a reader, or a crash, finds either the old content or the new."""

from __future__ import annotations

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import BinaryIO

from rgraph._base.quoting import quote
from rgraph._errors import FormatError

_ACL = "system.posix_acl_access"
_DESCRIPTOR = r"(/dev|/proc/\d+)(?:/task/\d+)?/fd/(\d+)"
_FIXED_NAME = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)
"""A folder is read-only or sticky, or the file is mounted by itself, as in a container."""


def replace_file(path: str | os.PathLike[str], content: bytes) -> None:
    """A failure of the file system is an OSError, and leaves the old file as it was."""
    with replacing(path, atomic=True) as file:
        file.write(content)


@contextmanager
def replacing(path: str | os.PathLike[str], *, atomic: bool = False) -> Iterator[BinaryIO]:
    """A draft to write to, which takes the file's place if the block ends without an error.

    Where the folder doesn't allow that, the finished draft is copied over the file, unless `atomic`
    forbids it. A name for an open descriptor, such as `/dev/stderr`, is written to as a stream.
    """
    name = as_path(path)
    try:
        stream = open_descriptor(name)
        target = name if stream else _resolve(name)
    except OSError as error:
        error.filename = name
        raise
    try:
        with stream or _drafting(name, target, atomic) as file:
            yield file
    except OSError as error:
        error.filename = error.filename or name
        raise


def names_descriptor(path: str) -> bool:
    """Whether it leads to a file through a process's open descriptor, as `/dev/fd/3` does."""
    return os.path.exists(path) and re.fullmatch(_DESCRIPTOR, _resolve(path)) is not None


def open_descriptor(path: str) -> BinaryIO | None:
    """A stream that goes on from what has been written to the descriptor, if the path names one."""
    if not (os.path.exists(path) and (found := re.fullmatch(_DESCRIPTOR, _resolve(path)))):
        return None
    if found[1] in ("/dev", os.path.realpath("/proc/self")):
        return open(int(found[2]), "wb", closefd=False)
    return open(path, "ab")


def _resolve(path: str) -> str:
    """The file that `open` would write to, with links followed as far as a descriptor.

    `realpath` alone takes `file/` and `missing/../file` for `file`, where the system refuses them.
    """
    while True:
        with suppress(FileNotFoundError):
            os.stat(path)  # which refuses a loop of links, and a file in the place of a folder
        folder, name = os.path.split(path)
        os.stat(folder or os.curdir)
        path = os.path.join(os.path.realpath(folder), name)
        if re.fullmatch(_DESCRIPTOR, path) or not os.path.islink(path):
            return path
        path = os.path.join(os.path.dirname(path), os.readlink(path))


@contextmanager
def _drafting(path: str, target: str, atomic: bool) -> Iterator[BinaryIO]:
    folder, name = os.path.split(target)
    old = os.stat(target) if os.path.exists(target) else None
    if old is not None and not stat.S_ISREG(old.st_mode):
        raise FormatError(f"{quote(path)} is not a regular file, so can't be replaced")
    draft = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.tmp")
    # Whoever opens a draft can go on reading it, so it is private until it has the old rights.
    create = partial(os.open, mode=0o666 if old is None else 0o600)
    tolerated = () if atomic or old is None else _FIXED_NAME
    try:
        with ExitStack() as stack:
            try:
                file = stack.enter_context(open(draft, "x+b", opener=create))
            except OSError as error:
                if error.errno not in tolerated:
                    raise
                yield stack.enter_context(_overwriting(target))
                return
            yield file
            file.flush()
            if old is not None:
                _copy_rights(target, old, file.fileno())
            os.fsync(file.fileno())
            try:
                os.replace(draft, target)
            except OSError as error:
                if error.errno not in tolerated:
                    raise
                with open(target, "r+b") as kept:
                    _copy_content(file, kept)
                os.unlink(draft)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.filename in (draft, target):
            error.filename = path
        raise
    with suppress(OSError):  # not every system can sync a folder
        _sync_folder(folder)


@contextmanager
def _overwriting(target: str) -> Iterator[BinaryIO]:
    """A draft in the temporary folder. The file is opened first, so that a refusal comes early."""
    from tempfile import TemporaryFile

    with open(target, "r+b") as file, TemporaryFile() as draft:
        yield draft
        _copy_content(draft, file)


def _copy_content(draft: BinaryIO, file: BinaryIO) -> None:
    from shutil import copyfileobj

    draft.seek(0)
    copyfileobj(draft, file)
    file.truncate()
    os.fsync(file.fileno())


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


def as_path(path: object) -> str:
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
