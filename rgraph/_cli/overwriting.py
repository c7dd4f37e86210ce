"""Keeps a command from writing to a file that it reads, by whatever name."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable

from rgraph._base.quoting import quote
from rgraph._cli.streams import STDIN, STDOUT
from rgraph._documents.inputs import recorded_inputs
from rgraph._errors import FormatError


def protect_inputs(inputs: Iterable[str | None], outputs: Iterable[str | None] = ()) -> None:
    """Refuse if an output, or standard output, is one of the inputs or has been read so far.

    `-` is standard input or output, and None is a flag that was not given.
    """
    written = {_identity(STDOUT): "standard output"}
    written |= {_identity(name): quote(name) for name in outputs if name and name != "-"}
    written.pop(None, None)
    named: list[str | int] = [STDIN if name == "-" else name for name in inputs if name]
    for file in (*named, *recorded_inputs()) if written else ():
        if output := written.get(_identity(file)):
            source = "standard input" if file == STDIN else f"the input {quote(file)}"
            raise FormatError(f"{output} is the same file as {source}; write to another")


def _identity(file: str | int) -> tuple[int, int] | None:
    """None if there is nothing to lose: a terminal, for one, is often both input and output."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
