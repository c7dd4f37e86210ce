"""A graph as plain nodes and edges with attributes, which networkx, GraphML and DOT share.

docs/reference/formats.md lists the attributes. One that has its default is left out.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import Part, split_name
from rgraph._documents.fields import (
    as_flag,
    as_list,
    as_mapping,
    as_positive,
    as_seconds,
    as_text,
    at,
    mismatch,
)
from rgraph._errors import FormatError
from rgraph._formats.layout import CONTAINMENT, Layout, default_name, members
from rgraph._terms import MAX_DEPTH, NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Engine

FLAGS = {"divisible": False, "shows_rank": True, "shows_name": True}


class Network(NamedTuple):
    nodes: dict[Any, dict[str, Any]]
    edges: list[tuple[Any, Any, dict[str, Any]]]
    attributes: Mapping[str, Any]


def to_network(graph: Engine) -> Network:
    """Nodes are in graph order. Each goes by its path, with a number if that repeats."""
    roots, links = graph._parts()
    network = Network({}, [], {} if graph.expiration is None else {"expiration": graph.expiration})
    repeats: Counter[str] = Counter()
    tagged: dict[Hashable, str] = {}

    def add(part: Part, parent: str | None, above: str, inherited: int | None) -> None:
        shared = _attributes(part, is_root=parent is None)
        for id, name, own_rank in members(part):
            key = path = f"{above}/{name}"
            while key in network.nodes:
                repeats[path] += 1
                key = f"{path}#{repeats[path] + 1}"
            rank = inherited if own_rank is None else own_rank
            node = {"type": part.type, "name": name, "id": id, "path": path} | shared
            if part.properties:
                node["properties"] = dict(part.properties)  # its own, for the caller to change
            network.nodes[key] = node if rank is None else node | {"rank": rank}
            if parent is not None:
                network.edges.append((parent, key, {"subsystem": part.subsystem}))
            tagged[part.tag] = key
            for child in part.children:
                add(child, key, path, rank)

    for root in roots:
        add(root, None, "", None)
    for number, (parent, child, subsystem) in enumerate(links, 1):
        edge = {"subsystem": subsystem, "link": number}
        network.edges.append((tagged[parent], tagged[child], edge))
    return network


def _attributes(part: Part, *, is_root: bool) -> dict[str, Any]:
    defaults = {"basename": part.type, "unit": "", **FLAGS}
    if is_root:
        defaults["subsystem"] = CONTAINMENT
    attributes = {"size": part.size}
    for name, default in defaults.items():
        if (value := getattr(part, name)) != default:
            attributes[name] = value
    return attributes | {"outages": part.down} if part.down else attributes


def from_network(network: Network) -> Layout:
    return _Reader(network).layout()


class _Reader:
    def __init__(self, network: Network) -> None:
        self._nodes, _, self._attributes = network
        self._subsystems: dict[Hashable, str] = {}  # of the edge from a vertex's parent
        self._children: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        links = []
        for parent, child, edge in network.edges:
            with at(f"the edge from {quote(parent)} to {quote(child)}"):
                subsystem = as_text(edge.get("subsystem", CONTAINMENT), "subsystem")
                if "link" in edge or child in self._subsystems:
                    number = as_positive(edge.get("link", len(network.edges)), "link")
                    links.append((number, (parent, child, subsystem)))
                else:
                    self._subsystems[child] = subsystem
                    self._children[parent].append(child)
        self._links = [link for _, link in sorted(links, key=lambda each: each[0])]
        self._linked = {end for link in self._links for end in link[:2]}
        self._reached: set[Hashable] = set()

    def layout(self) -> Layout:
        if not self._nodes:
            raise FormatError("there are no vertices")
        roots = [key for key in self._nodes if key not in self._subsystems]
        parts = list(self._parts(roots, None, Counter(), 1))
        for key in self._nodes:
            if key not in self._reached:
                raise FormatError(f"node {quote(key)} is in a cycle, or under one")
        if (expiration := self._attributes.get("expiration")) is not None:
            expiration = as_seconds(expiration, "expiration")
        return Layout(parts, self._links, expiration)

    def _parts(
        self, siblings: Sequence[Hashable], inherited: object, counts: Counter[str], depth: int
    ) -> Iterator[Part]:
        """`counts` says how many of each type have been met, in this node or outside any."""
        if depth > MAX_DEPTH:
            raise FormatError(f"node {quote(siblings[0])} is over {MAX_DEPTH} levels deep")
        self._reached.update(siblings)
        described = [self._describe(key, inherited, counts) for key in siblings]
        for fields, group in groupby(described, lambda vertex: vertex.fields):
            keys, ids, names, _ = zip(*group, strict=True)
            children = []
            if keys[0] in self._children:
                rank = fields["ranks"][0] if fields["ranks"] else inherited
                inside = Counter[str]() if fields["type"] in NODE_TYPES else counts
                children = list(self._parts(self._children[keys[0]], rank, inside, depth + 1))
            usual = names == tuple(default_name(fields["basename"], id) for id in ids)
            with at(f"node {quote(keys[0])}"):
                part = Part(ids=ids, children=children, names=None if usual else names, **fields)
            yield part

    def _describe(self, key: Hashable, inherited: object, counts: Counter[str]) -> _Vertex:
        node = self._nodes[key]
        with at(f"node {quote(key)}"):
            type = as_text(as_mapping(node, "attributes", required=("type",))["type"], "type")
            basename = as_text(node.get("basename", type.replace("/", "_")), "basename")
            name = key.rpartition("/")[2] if isinstance(key, str) else ""
            name = as_text(node.get("name", name), "name")
            suffix = split_name(name)[1]
            id = _as_number(node.get("id", suffix if suffix >= 0 else counts[type]), "id")
            counts[type] += 1
            rank = None if node.get("rank") is None else _as_number(node["rank"], "rank")
            owns_rank = rank not in (None, -1) and (type in NODE_TYPES or rank != inherited)
            fields = {
                "type": type,
                "basename": basename,
                "ranks": (rank,) if owns_rank else None,
                "size": _as_number(node.get("size", 1), "size"),
                "unit": as_text(node.get("unit", ""), "unit"),
                "properties": _as_properties(node.get("properties", {})),
                "down": list(map(_as_outage, as_list(node.get("outages", ()), "outages"))),
                "subsystem": self._subsystems.get(key)
                or as_text(node.get("subsystem", CONTAINMENT), "subsystem"),
                # A tag also keeps a vertex out of a run of alike ones.
                "tag": key if key in self._linked or key in self._children or owns_rank else None,
            }
            for flag, default in FLAGS.items():
                fields[flag] = as_flag(node.get(flag, default), flag)
        return _Vertex(key, id, name or default_name(basename, id), fields)


class _Vertex(NamedTuple):
    key: Hashable
    id: int
    name: str
    fields: dict[str, Any]
    """The rest of its Part's."""


def _as_number(value: object, place: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral) or abs(int(value)) >= 2**63:
        raise mismatch(place, "a 64-bit integer", value)
    return int(value)


def _as_properties(value: object) -> dict[str, str]:
    properties = as_mapping(value, "properties")
    return {name: as_text(text, f"properties[{quote(name)}]") for name, text in properties.items()}


def _as_outage(value: object) -> tuple[str, ...]:
    if len(pair := as_list(value, "outages")) != 2:
        raise mismatch("outages", "a source and a reason", value)
    return tuple(as_text(text, "outages") for text in pair)
