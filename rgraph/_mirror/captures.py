"""A capture is a source's saved output: a message for its adapter, and perhaps its time."""

from __future__ import annotations

from typing import Any, TypeAlias

from rgraph._documents import Source, parse_json, read
from rgraph._documents.fields import as_mapping, as_seconds, at

Capture: TypeAlias = tuple[dict[str, Any], float | None]


def read_timed(source: Source) -> tuple[str, dict[str, Any], float | None]:
    """A JSON file's name, its fields, and its `time` if it has one."""
    document = read(source)
    fields = dict(as_mapping(parse_json(document), document.name))
    with at(document.name):
        return (
            document.name,
            fields,
            as_seconds(fields["time"], "time") if "time" in fields else None,
        )
