"""From a path or an open file to a Document: its bytes in UTF-8, and a name for messages."""

from __future__ import annotations

import os
import stat
from typing import IO, NamedTuple, TypeAlias

from rgraph._base.quoting import printable, quote
from rgraph._documents.compression import SIGNATURES, unpacked
from rgraph._documents.inputs import recorded_inputs
from rgraph._errors import FormatError

Source: TypeAlias = str | os.PathLike[str] | IO[str] | IO[bytes]


class Document(NamedTuple):
    name: str
    """What to call it in a message."""
    data: bytes
    """Valid UTF-8, with no byte order mark. Line ends are as they were: every parser takes CRLF."""


def read(source: Source, *, errors: str = "strict") -> Document:
    """Read a path, or the rest of an open file, in UTF-8, UTF-16 or UTF-32, compressed or not.

    `errors` is as in `bytes.decode`.
    """
    if isinstance(source, (str, os.PathLike)):
        path: object = source
    elif callable(getattr(source, "read", None)) and not isinstance(source, type):
        path = getattr(source, "name", None)
    else:
        raise FormatError(f"expected a path or an open file, not {quote(source)}")
    name = "<file>"
    if isinstance(path, (str, bytes, os.PathLike)):
        name = printable(path if isinstance(path, str) else os.fsdecode(path))
    try:
        content = read_path(source) if isinstance(source, (str, os.PathLike)) else source.read()
        if isinstance(content, bytes) and content.startswith(SIGNATURES):
            with unpacked(content) as stream:
                content = stream.read()
        return Document(name, _as_utf8(content, errors))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        cut = error.reason in ("unexpected end of data", "truncated data")
        problem = "it ends early" if cut else f"not {error.encoding} text"
        raise error_after(name, before, problem) from None
    except (OSError, ValueError) as error:
        raise unreadable(name, error) from None


def unreadable(name: str, error: Exception) -> FormatError:
    reason = getattr(error, "strerror", None) or error
    return FormatError(f"{name}: can't be read: {reason}")


def refuse_empty(document: Document) -> None:
    if not document.data or document.data.isspace():
        raise FormatError(f"{document.name}: it is empty")


def read_path(path: str | os.PathLike[str]) -> bytes:
    """It makes four system calls for an ordinary file, where a file object would make eight."""
    recorded_inputs().add(path if isinstance(path, str) else os.fsdecode(path))
    descriptor = os.open(path, os.O_RDONLY)
    try:
        status = os.fstat(descriptor)
        content = b""
        if stat.S_ISREG(mode := status.st_mode):
            content = os.read(descriptor, status.st_size + 1)
            if len(content) == status.st_size:
                return content
        elif (stat.S_ISCHR(mode) or stat.S_ISBLK(mode)) and not os.isatty(descriptor):
            raise OSError("it is a device")  # which may have no end
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            return content + file.read()
    finally:
        os.close(descriptor)


def _as_utf8(content: object, errors: str) -> bytes:
    if isinstance(content, bytes):
        if content.isascii() and 0 not in content[:2]:  # in UTF-16 or UTF-32, ASCII has zeros
            return content
        from json import detect_encoding

        content = content.decode(detect_encoding(content), errors)
    if not isinstance(content, str):
        raise ValueError(f"it gave {quote(content)}")
    return content.removeprefix("\N{BYTE ORDER MARK}").encode()


def near(rest: str) -> str:
    """Shows what a parser stopped at, given the text from there on: it may be invisible."""
    line = rest[:30].partition("\n")[0].removesuffix("\r")
    return f", at {quote(line)}" if line else ""


def error_after(name: str, before: str, problem: str) -> FormatError:
    line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    return FormatError(f"{name}:{line}:{column}: {problem}")
