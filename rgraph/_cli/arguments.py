"""From a command's words to the numbers and documents that they stand for."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from rgraph._documents import Source, parse_json, read
from rgraph._errors import FormatError
from rgraph._fields import as_mapping
from rgraph._files import replace_file
from rgraph._formats.jgf_writer import SHORTHAND
from rgraph._quoting import quote

READERS = {"jgf": "graph", "jgf_shorthand": "graph", "rv1exec": "execution"}
"""The formats of a job's resources, each with the key that its documents have."""


def whole_number(word: str, meaning: str) -> int:
    if not (word.isascii() and word.isdecimal() and len(word) < 20):
        raise FormatError(f"{quote(word)} is not {meaning}")
    return int(word)


def comma_list(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def read_resources(reader: str, file: str) -> Mapping[str, Any]:
    document = read(file)
    resources = as_mapping(parse_json(document), document.name, required=(READERS[reader],))
    return {**resources, "writer": SHORTHAND} if reader == "jgf_shorthand" else resources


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
