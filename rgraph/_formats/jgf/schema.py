"""The fields of a JGF graph, in version 1 or 2 of the format, and their decoding.

A graph is decoded straight into structs, and its paths only on demand. Plain dicts would take
several times the time and the memory.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

from msgspec import Meta, Raw, Struct

from rgraph._base.quoting import quote
from rgraph._documents import Document, parse_json
from rgraph._documents.fields import as_list, as_mapping
from rgraph._documents.schemas import decode
from rgraph._errors import FormatError
from rgraph._terms import WHOLE_DEVICE

Paths = TypeVar("Paths")
Number = Annotated[int, Meta(ge=-1, le=2**63 - 2)]
Fraction = Annotated[float, Meta(ge=1 / WHOLE_DEVICE, le=1)]

_GRAPH_KEYS = ("nodes", "edges", "hyperedges", "directed", "id", "label", "type", "metadata")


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
    fraction: Fraction | None = None
    """How much of a device a job has. A graph that is loaded has the whole vertex."""
    position: Annotated[int, Meta(ge=0, le=2**63 - 2)] | None = None
    """In a job's graph, which it is of the vertices that have its path, rank and type."""
    status: Literal[0, 1] = 0
    """1 is down."""
    properties: dict[str, str] | list[str] | None = None
    """A list is of names that have no values."""
    paths: Paths = Raw(b"{}")  # type: ignore[assignment]


class Node(Struct, Generic[Paths], gc=False):
    id: str | int
    metadata: Metadata[Paths]


class _KeyedNode(Struct, Generic[Paths], gc=False):
    """In version 2, `nodes` maps each id to the rest."""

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
    relation: str | None = None
    directed: bool | None = None
    """By default, as the graph is."""


class Hyperedge(Struct, gc=False):
    """It has `source` and `target` if it is directed, and `nodes` if not."""

    source: list[str | int] = []
    target: list[str | int] = []
    nodes: list[str | int] = []
    relation: str | None = None
    metadata: Relation | None = None


class _WrittenGraph(Struct, Generic[Paths], gc=False):
    """The values in a mapping of nodes are put off as paths are, to name the key of a bad one."""

    nodes: list[Node[Paths]] | dict[str, Paths] | None = None
    edges: list[Edge] | None = None
    hyperedges: list[Hyperedge] | None = None
    directed: bool | None = None


class Graph(NamedTuple):
    nodes: list[Node[Any]]
    edges: list[Edge]
    hyperedges: list[Hyperedge]
    directed: bool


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


def decode_graphs(document: Mapping[str, Any], prefix: str) -> list[tuple[Graph, str]]:
    """Its `graph` or its `graphs`, each with its place."""
    if "graphs" not in document:
        return [(_decode(document.get("graph"), f"{prefix}graph"), f"{prefix}graph")]
    if "graph" in document:
        raise FormatError(f"it has both `{prefix}graph` and `{prefix}graphs`")
    graphs = as_list(document["graphs"], f"{prefix}graphs")
    if not graphs:
        raise FormatError(f"{prefix}graphs: there are none")
    places = (f"{prefix}graphs[{i}]" for i in range(len(graphs)))
    return [(_decode(graph, place), place) for graph, place in zip(graphs, places, strict=True)]


def _decode(value: object, place: str) -> Graph:
    is_text = isinstance(value, Raw)
    graph = decode(value, _WrittenGraph[Raw] if is_text else _WrittenGraph[Any], place)
    if graph.nodes is None or (graph.edges is None and graph.hyperedges is None):
        # They may be left out, but they may not be under another name.
        keys = decode(value, dict[str, Raw], place) if is_text else value
        as_mapping(keys, place, known=_GRAPH_KEYS)
    nodes = graph.nodes or []
    if isinstance(nodes, dict):
        schema = _KeyedNode[Raw] if is_text else _KeyedNode[Any]
        nodes = [
            Node(id, decode(node, schema, f"{place}.nodes[{quote(id)}]").metadata)
            for id, node in nodes.items()
        ]
    return Graph(nodes, graph.edges or [], graph.hyperedges or [], graph.directed is not False)
