"""The flag `--acquire`: a file of resource.acquire responses, to apply to a graph."""

from __future__ import annotations

import re
from argparse import ArgumentParser
from typing import Any

from rgraph._documents import Document, parse_json, read
from rgraph._documents.fields import at
from rgraph._documents.reading import refuse_empty
from rgraph._errors import FormatError
from rgraph._graph import Graph


def add_acquire(parser: ArgumentParser) -> None:
    help = "resource.acquire responses to apply, one on each line"
    parser.add_argument("--acquire", metavar="FILE", help=help)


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
