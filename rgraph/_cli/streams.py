"""Standard input and output, and the `-` that stands for them in place of a file."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

from rgraph._base.files import replace_file
from rgraph._base.quoting import printable
from rgraph._documents import Source

STDIN, STDOUT = 0, 1


def file_or_stdin(name: str) -> Source:
    return sys.stdin.buffer if name == "-" else name


def as_file(name: str | None) -> str | None:
    """For a flag to which `-` is a file like any other."""
    return "./-" if name == "-" else name


def is_stdout(name: str) -> bool:
    """As `/dev/stdout` is. If that leads to a log, replacing it would lose what is there."""
    try:
        return os.path.samestat(os.stat(name), os.fstat(STDOUT))
    except (OSError, ValueError):
        return False


def write_lines(lines: Iterable[str]) -> None:
    """To standard output. Nothing in a line can start another, or steer a terminal."""
    write_output("-", "".join(f"{printable(line, whole=True)}\n" for line in lines).encode())


def write_output(name: str, data: bytes) -> None:
    """To a file, whole or not at all, or for `-` to standard output, whatever the locale."""
    if name == "-" or is_stdout(name):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    replace_file(name, data)
