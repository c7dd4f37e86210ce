"""Standard input and output, and the `-` that stands for them in place of a file."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterable
from typing import BinaryIO

from rgraph._base.files import open_descriptor, replacing
from rgraph._base.quoting import printable
from rgraph._documents import Source

STDIN, STDOUT, STDERR = 0, 1, 2


def file_or_stdin(name: str) -> Source:
    return sys.stdin.buffer if name == "-" else name


def as_file(name: str | None) -> str | None:
    """For a flag to which `-` is a file like any other."""
    return "./-" if name == "-" else name


def is_stdout(name: str) -> bool:
    """As `/dev/stdout` is. If that leads to a log, replacing it would lose what is there."""
    return _leads_to(name, STDOUT)


def open_stream(name: str) -> BinaryIO | None:
    """Standard error or another open descriptor, if the name leads to one."""
    if _leads_to(name, STDERR):
        return open(STDERR, "wb", closefd=False)
    return open_descriptor(name)


def _leads_to(name: str, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.stat(name), os.fstat(descriptor))
    except (OSError, ValueError):
        return False


def write_lines(lines: Iterable[str]) -> None:
    """To standard output. Nothing in a line can start another, or steer a terminal."""
    write_output("-", "".join(f"{printable(line, whole=True)}\n" for line in lines).encode())


def write_output(name: str, data: bytes) -> None:
    """To a file, whole or not at all, or for `-` to standard output, whatever the locale."""
    if name == "-" or is_stdout(name):
        _write_stdout(data)
        return
    with open_stream(name) or replacing(name) as file:
        file.write(data)


def _write_stdout(data: bytes) -> None:
    """All of it, or an OSError. Under PYTHONUNBUFFERED, one write may take only a part."""
    if sys.stdout is None:  # it was closed before the program began
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    sys.stdout.flush()
    rest = memoryview(data)
    while rest:
        if not (written := sys.stdout.buffer.write(rest)):
            raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        rest = rest[written:]
    sys.stdout.buffer.flush()
