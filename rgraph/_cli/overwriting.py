"""Keeps a command from writing to a file that it reads, by whatever name."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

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


class GuardedOutput(io.FileIO):
    """An open descriptor, for a command that learns of its inputs while it writes.

    Once it proves to be one of them, it takes no more, and what was added to it is taken back.
    Saying so is left to `protect_inputs`.
    """

    def __init__(self, descriptor: int, inputs: set[str]) -> None:
        """The caller goes on adding to `inputs`."""
        super().__init__(descriptor, "w", closefd=False)
        self._inputs = inputs
        self._checked: set[str] = set()
        self._is_input = False
        self._old_size = os.fstat(descriptor).st_size
        self._written = 0

    def write(self, data: Any, /) -> int:
        self._check()
        if self._is_input:
            return len(data)
        count = super().write(data)
        self._written += count
        return count

    def close(self) -> None:
        if not self.closed:
            self._check()
        super().close()

    def _check(self) -> None:
        if self._is_input:
            return
        new = (self._inputs - self._checked) | (recorded_inputs() - self._checked)
        self._checked |= new
        self._is_input = _identity(self.fileno()) in map(_identity, new)
        # At any other size, someone else has written to it too, and their text must stay.
        if self._is_input and os.fstat(self.fileno()).st_size == self._old_size + self._written:
            with suppress(OSError):  # a file may be append-only
                self.truncate(self._old_size)
                self.seek(self._old_size)


def _identity(file: str | int) -> tuple[int, int] | None:
    """None if there is nothing to lose: a terminal, for one, is often both input and output."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
