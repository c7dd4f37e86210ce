"""Chooses the reader for a file or a parsed document."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rgraph._documents import Document, Source, parse_json, read
from rgraph._errors import FormatError
from rgraph._formats.fields import at
from rgraph._formats.layout import Layout
from rgraph._formats.r import read_r
from rgraph._quoting import quote
from rgraph._requests.fields import as_mapping


def _read_jgf(document: Mapping[str, Any]) -> Layout:
    from rgraph._formats.jgf_reader import read_jgf

    return read_jgf(document)


def _read_snapshot(document: Mapping[str, Any]) -> Layout:
    from rgraph._formats.snapshot import read_snapshot

    return read_snapshot(document)


READERS: dict[str, Callable[[Mapping[str, Any]], Layout]] = {
    "r": read_r,
    "rv1exec": read_r,
    "jgf": _read_jgf,
    "snapshot": _read_snapshot,
}

_TELLTALE_KEYS = {"rgraph_snapshot": "snapshot", "execution": "r", "graph": "jgf"}


@contextmanager
def reading(source: Source | Mapping[str, Any], format: str | None) -> Iterator[Layout]:
    """Read a layout, and put the file's name on the faults that come up in building it too."""
    if format is not None and not (isinstance(format, str) and format in READERS):
        raise FormatError(f"format: expected one of {', '.join(READERS)}, not {quote(format)}")
    if isinstance(source, Mapping):
        name, parsed = "document", source
    else:
        document = read(source)
        name, parsed = document.name, _parse(document)
    with at(name):
        yield READERS[format or _detect(parsed)](parsed)


def _parse(document: Document) -> Mapping[str, Any]:
    if b'"graph"' not in document.data:
        return as_mapping(parse_json(document), document.name)
    from rgraph._formats.jgf_schema import parse_around_graph

    return parse_around_graph(document)


def _detect(document: Mapping[str, Any]) -> str:
    for key, format in _TELLTALE_KEYS.items():
        if key in document:
            return format
    raise FormatError(
        "it is neither R, which has `execution`, JGF, which has `graph`, nor a snapshot"
    )
