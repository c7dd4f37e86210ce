"""The fields of a JGF graph, and their decoding.

A graph is decoded straight into structs, and its paths only on demand. Plain dicts would take
several times the time and the memory.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Raw, Struct

from rgraph._documents import Document, parse_json
from rgraph._documents.schemas import decode

Paths = TypeVar("Paths")
Number = Annotated[int, Meta(ge=-1, le=2**63 - 2)]


class Metadata(Struct, Generic[Paths], gc=False):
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
    paths: Paths = Raw(b"{}")  # type: ignore[assignment]


class Node(Struct, Generic[Paths], gc=False):
    id: str | int
    metadata: Metadata[Paths]


class Relation(Struct, gc=False):
    subsystem: str | None = None
    relationship: str | None = None
    name: dict[str, str] = {}
    """Older graphs give `{subsystem: relationship}` instead."""


class Edge(Struct, gc=False):
    source: str | int
    target: str | int
    metadata: Relation | None = None


class Graph(Struct, Generic[Paths], gc=False):
    nodes: list[Node[Paths]]
    edges: list[Edge]


def parse_around_graph(document: Document, inner: str | None = "scheduling") -> dict[str, Any]:
    """Parse a JSON object, but leave its `graph`, and that of `inner`, as text to decode."""
    parsed: dict[str, Any] = {}
    for key, raw in parse_json(document, dict[str, Raw]).items():
        if key == "graph":
            parsed[key] = raw
        elif (value := Document(document.name, bytes(raw))).data[:1] == b"{" and key == inner:
            parsed[key] = parse_around_graph(value, None)
        else:
            parsed[key] = parse_json(value)
    return parsed


def decode_graph(document: Mapping[str, Any], place: str) -> Graph[Any]:
    graph = document.get("graph")
    return decode(graph, Graph[Raw] if isinstance(graph, Raw) else Graph[Any], place)
