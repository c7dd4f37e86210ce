"""From TOML, in a file or a folder of them, to plain data."""

from __future__ import annotations

import os
import re
from typing import Any

from rgraph._base.quoting import printable
from rgraph._documents.reading import Document, error_after, near, read, unreadable
from rgraph._errors import FormatError
from rgraph._terms import MAX_DEPTH

_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_DEPTH}}}"


def read_toml_folder(folder: str) -> dict[str, Any] | None:
    """Its `*.toml` files in order of name, merged as Flux does it. None if there are none."""
    try:
        names = sorted(name for name in os.listdir(folder) if re.fullmatch(r"[^.].*\.toml", name))
    except OSError as error:
        raise unreadable(printable(folder), error) from None
    tables: dict[str, Any] = {}
    for name in names:
        _update(tables, parse_toml(read(os.path.join(folder, name))))
    return tables if names else None


def _update(tables: dict[str, Any], later: dict[str, Any]) -> None:
    """Tables merge at every depth. Any other value, a list included, replaces the earlier one."""
    pending = [(tables, later)]
    while pending:
        old, new = pending.pop()
        for key, value in new.items():
            if isinstance(value, dict) and isinstance(old.get(key), dict):
                pending.append((old[key], value))
            else:
                old[key] = value


def parse_toml(document: Document) -> dict[str, Any]:
    import tomllib

    name, text = document.name, re.sub("\r\n?", "\n", document.data.decode())
    if found := re.search(_LONG_KEY, text, re.MULTILINE):  # tomllib would take quadratic memory
        raise error_after(name, text[: found.start()], f"a key has over {MAX_DEPTH} parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise FormatError(f"{name}: the TOML is nested too deeply") from None
    except ValueError as error:
        found = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", str(error), re.DOTALL)
        if found is None:
            raise FormatError(f"{name}: bad TOML: {printable(error)}") from None
        line, column = int(found[2]), int(found[3])
        problem = printable(found[1]) + near(text.split("\n")[line - 1][column - 1 :])
        raise FormatError(f"{name}:{line}:{column}: bad TOML: {problem}") from None
