"""The fields of a JGF graph, and their decoding.

A graph is decoded straight into structs, and its paths only on demand. Plain dicts would take
several times the time and the memory.
"""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from rgraph._documents import Document, parse_json
from rgraph._errors import FormatError
from rgraph._fields import mismatch
from rgraph._quoting import quote

T = TypeVar("T")
Number = Annotated[int, Meta(ge=-1, le=2**63 - 2)]


class Metadata(Struct, gc=False):
    type: str
    basename: str | None = None
    name: str | None = None
    id: Number | None = None
    uniq_id: Number | None = None
    rank: Number = -1
    size: int = 1
    unit: str = ""
    divisible: bool = False
    exclusive: bool = False
    status: Literal[0, 1] = 0
    """1 is down."""
    properties: dict[str, str] | None = None
    paths: Raw = Raw(b"{}")


class Node(Struct, gc=False):
    id: str | int
    metadata: Metadata


class Relation(Struct, gc=False):
    subsystem: str | None = None
    relationship: str | None = None
    name: dict[str, str] = {}
    """Older graphs give `{subsystem: relationship}` instead."""


class Edge(Struct, gc=False):
    source: str | int
    target: str | int
    metadata: Relation | None = None


class Graph(Struct, gc=False):
    nodes: list[Node]
    edges: list[Edge]


def parse_around_graph(document: Document, inner: str | None = "scheduling") -> dict[str, Any]:
    """Parse a JSON object, but leave its `graph`, and that of `inner`, as text for `decode`."""
    parsed: dict[str, Any] = {}
    for key, raw in parse_json(document, dict[str, Raw]).items():
        if key == "graph":
            parsed[key] = raw
        elif (value := Document(document.name, bytes(raw))).data[:1] == b"{" and key == inner:
            parsed[key] = parse_around_graph(value, None)
        else:
            parsed[key] = parse_json(value)
    return parsed


def decode(value: object, schema: type[T], place: str) -> T:
    """Check and convert JSON text that was left unparsed, or plain data."""
    try:
        text = value if isinstance(value, Raw) else msgspec.json.encode(value)
        return msgspec.json.decode(text, type=schema)
    except msgspec.ValidationError as error:
        raise _restate(str(error), text, place) from None
    except RecursionError:
        raise FormatError(f"{place}: it is nested too deeply") from None
    except (TypeError, ValueError, OverflowError, msgspec.MsgspecError) as error:
        raise FormatError(f"{place}: not JSON data: {quote(str(error))}") from None


def _restate(message: str, text: bytes | Raw, place: str) -> FormatError:
    """Give msgspec's complaint our form, with the value that it leaves out."""
    problem, _, path = message.replace("`", "").partition(" - at $")
    try:
        value = msgspec.json.decode(text)
        for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", path):
            value = value[key or int(index)]
    except (msgspec.MsgspecError, RecursionError, LookupError):
        return FormatError(f"{place}{path}: {quote(problem)}")
    if problem.startswith("Expected "):
        kind = problem.removeprefix("Expected ").partition(", got ")[0].removesuffix(" | null")
        return mismatch(place + path, kind, value)
    if problem.startswith("Object missing"):
        return FormatError(f"{place}{path}: the key {quote(problem.split()[-1])} is missing")
    return FormatError(f"{place}{path}: {quote(value)} is not allowed here")
