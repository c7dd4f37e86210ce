"""Standard input and output, and the `-` that stands for them in place of a file."""

from __future__ import annotations

import sys

from rgraph._documents import Source
from rgraph._files import replace_file

STDIN, STDOUT = 0, 1


def file_or_stdin(name: str) -> Source:
    return sys.stdin.buffer if name == "-" else name


def write_output(name: str, data: bytes) -> None:
    """To a file, whole or not at all, or for `-` to standard output, whatever the locale."""
    if name == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    replace_file(name, data)
