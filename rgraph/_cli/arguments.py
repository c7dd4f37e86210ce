"""From a command's words to the numbers and documents that they stand for."""

from __future__ import annotations

import re
import sys
from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from rgraph._documents import Document, Source, parse_json, read
from rgraph._documents.reading import refuse_empty
from rgraph._errors import FormatError
from rgraph._fields import as_mapping, at
from rgraph._files import replace_file
from rgraph._formats import loading
from rgraph._formats.jgf_writer import SHORTHAND
from rgraph._graph import Graph
from rgraph._quoting import quote

READERS = {"jgf": "graph", "jgf_shorthand": "graph", "rv1exec": "execution"}
"""The formats of a job's resources, each with the key that its documents have."""


def add_format(parser: ArgumentParser, *flags: str) -> None:
    help = f"the graph's format: {', '.join(loading.READERS)} (default: detect it)"
    parser.add_argument(
        *flags, dest="load_format", metavar="FORMAT", choices=loading.READERS, help=help
    )


def add_acquire(parser: ArgumentParser) -> None:
    help = "resource.acquire responses to apply, one on each line"
    parser.add_argument("--acquire", metavar="FILE", help=help)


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


def feed(graph: Graph, path: str) -> None:
    from rgraph.adapters.acquire import AcquireAdapter

    adapter = AcquireAdapter(graph)
    name, data = document = read(path)
    refuse_empty(document)
    if data.lstrip().startswith(b"["):
        raise FormatError(f"{name}: expected one message on each line, not a list")
    if re.match(rb"\s*\{[ \t]*[\r\n]", data):
        raise FormatError(f"{name}: expected one message on each line, as `jq -c` writes them")
    for number, line in enumerate(data.splitlines(), 1):
        if line.strip():
            message = _parse_line(name, number, line)
            with at(f"{name}:{number}"):
                adapter.apply(message)


def _parse_line(name: str, number: int, line: bytes) -> Any:
    try:
        return parse_json(Document(name, line))
    except FormatError:
        # Fail again with the line in its place, so that the message has the right number.
        return parse_json(Document(name, b"\n" * (number - 1) + line))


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
