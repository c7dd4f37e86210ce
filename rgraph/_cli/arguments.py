"""From a command's words to the lists and documents that they stand for."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from rgraph._documents import parse_json, read
from rgraph._documents.fields import as_mapping
from rgraph._formats.jgf.writer import SHORTHAND
from rgraph._loading import READERS as GRAPH_READERS

READERS = {"jgf": "graph", "jgf_shorthand": "graph", "rv1exec": "execution"}
"""The formats of a job's resources, each with the key that its documents have."""


def add_format(parser: ArgumentParser, *flags: str) -> None:
    help = f"the graph's format: {', '.join(GRAPH_READERS)} (default: detect it)"
    parser.add_argument(
        *flags, dest="load_format", metavar="FORMAT", choices=GRAPH_READERS, help=help
    )


def comma_list(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def read_resources(reader: str, file: str) -> Mapping[str, Any]:
    document = read(file)
    resources = as_mapping(parse_json(document), document.name, required=(READERS[reader],))
    return {**resources, "writer": SHORTHAND} if reader == "jgf_shorthand" else resources
