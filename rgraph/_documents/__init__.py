"""From a path or an open file to bytes, and from JSON, YAML or TOML bytes to plain data.

Every failure is a one-line FormatError that starts with the file's name. Parsers are imported when
they are first needed.
"""

import re
from collections.abc import Callable
from typing import Any

from rgraph._documents.json_data import parse_json
from rgraph._documents.reading import Document, Source, read
from rgraph._documents.toml_data import parse_toml
from rgraph._documents.yaml_data import parse_yaml, parse_yaml_stream
from rgraph._errors import FormatError

__all__ = [
    "Document",
    "Source",
    "has_suffix",
    "parse",
    "parse_all",
    "parse_json",
    "parse_toml",
    "parse_yaml",
    "read",
]

_JSON_OPENING = re.compile(rb'[\s\[]*\{\s*"')


def has_suffix(name: str, *suffixes: str) -> bool:
    """Whether one of them ends a file's name, or comes just before a compressor's suffix."""
    return bool(re.search(rf"\.({'|'.join(suffixes)})(\.(gz|bz2|xz|zst))?\Z", name))


def parse(document: Document) -> Any:
    """Parse JSON or YAML. If it is neither, complain as of the one that it was meant to be."""
    return _parse(document, lambda document: [parse_yaml(document)])[0]


def parse_all(document: Document) -> list[Any]:
    """As `parse`, for a file that may have several YAML documents."""
    return _parse(document, parse_yaml_stream)


def _parse(document: Document, as_yaml: Callable[[Document], list[Any]]) -> list[Any]:
    if _JSON_OPENING.match(document.data):
        try:
            return [parse_json(document)]
        except FormatError:
            if not has_suffix(document.name, "yaml", "yml"):
                raise
    try:
        return as_yaml(document)
    except FormatError:
        if has_suffix(document.name, "json"):
            parse_json(document)
        raise
