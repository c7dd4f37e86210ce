"""Folds a graph into a few rows.

Siblings share a row if they are built alike and have the same outages and properties of their own.
The children of all of a row's vertices are then folded together, so a failed node adds one row and
does not set its rack apart. Vertices outside nodes are always read one by one. Those inside are
read from shared Parts, unless just one node was asked about; then they are told apart by job too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from rgraph._core import Part, Vertex
from rgraph._display.devices import read_sharers
from rgraph._display.survey import Item, count, inner_outages, running
from rgraph._display.windows import closed_now, lineage, read_windows
from rgraph._formats.layout import members
from rgraph._graph import Graph
from rgraph._terms import NODE_TYPES

_T = TypeVar("_T")


class Row(NamedTuple):
    """Alike vertices."""

    part: Part
    """That of the first."""
    names: Sequence[str]
    children: Sequence[Row] = ()
    faults: Sequence[Fault] = ()
    live: bool = False
    """Whether the vertices were read one by one. The fields below need that."""
    down: int = 0
    in_use: int = 0
    """How many are up, and have a running job on, above or below them."""
    in_maintenance: int = 0
    """How many are up, and have a maintenance window on or above them now."""
    idle: int = 0
    """How many are none of those three."""
    jobs: Sequence[int | str] = ()
    """The running jobs, if all the vertices have the same."""
    shares: Mapping[int | str, float] = {}
    """If the vertices are devices that those jobs have parts of, how much of each."""
    free: float = 0
    """What is left, of divisible pools or of such devices."""
    unseen: int = 0
    """How many outages lie deeper than was asked for."""


class Fault(NamedTuple):
    """What one source holds down, for one reason, inside the nodes of a row."""

    outage: tuple[str, str]
    hosts: dict[str, list[str]]
    """By the name of the vertex that is down."""


def fold(graph: Graph, items: Sequence[Item], depth: int, within_node: bool = False) -> list[Row]:
    """The rows of some items, and of `depth` levels below them."""
    return _Folder(graph, within_node).rows(items, depth)


def node_around(vertex: Vertex | None) -> Vertex | None:
    while vertex is not None and vertex.type not in NODE_TYPES:
        vertex = vertex.parent
    return vertex


class _Folder:
    def __init__(self, graph: Graph, within_node: bool) -> None:
        self._graph, self._within_node = graph, within_node
        self._running = running(graph)
        self._sharers = read_sharers(graph) if within_node else {}
        self._closed = closed_now(read_windows(graph))
        self._builds: dict[Hashable, int] = {}
        self._build = cache(self._number_build)
        self._outages_below = cache(inner_outages)

    def rows(self, items: Sequence[Item], depth: int) -> list[Row]:
        groups = _grouped(items, self._likeness)
        # A node that is down need not repeat what its working twins show.
        shown = {self._build(group[0].part) for group in groups if not group[0].part.down}
        return [self._row(group, depth, shown) for group in groups]

    def _row(self, group: list[Item], depth: int, shown: set[int]) -> Row:
        part, vertices = group[0].part, [item.vertex for item in group]
        children: Sequence[Row] = ()
        faults: Sequence[Fault] = ()
        unseen = 0
        if not depth:
            unseen = sum(len(self._outages_below(item.part.children)) for item in group)
        elif part.type in NODE_TYPES and not self._within_node:
            faults = self._faults(group)
            if not (part.down and self._build(part) in shown):
                children = self._inner_rows((item.part for item in group), depth)
        else:
            children = self.rows([child for item in group for child in item.children], depth - 1)
        detailed = self._within_node or part.type in NODE_TYPES or not part.children
        jobs = [self._jobs(vertex) if detailed else () for vertex in vertices]
        up = [
            (bool(its), self._is_closed(vertex))
            for vertex, its in zip(vertices, jobs, strict=True)
            if vertex.is_up
        ]
        shares = self._sharers.get(vertices[0], {})
        return Row(
            part,
            [vertex.name for vertex in vertices],
            children,
            faults,
            live=True,
            down=len(vertices) - len(up),
            in_use=sum(used for used, _ in up),
            in_maintenance=sum(closed for _, closed in up),
            idle=up.count((False, False)),
            jobs=jobs[0] if len(set(jobs)) == 1 else (),
            shares=shares,
            free=count(self._graph, part.type, "free", vertices) if part.divisible or shares else 0,
            unseen=unseen,
        )

    def _inner_rows(self, parents: Iterable[Part], depth: int) -> list[Row]:
        if not depth:
            return []
        parts = dict.fromkeys(part for parent in parents for part in parent.children)
        rows = []
        for group in _grouped(parts, self._build):
            names = dict.fromkeys(member.name for part in group for member in members(part))
            rows.append(Row(group[0], list(names), self._inner_rows(group, depth - 1)))
        return rows

    def _faults(self, nodes: Sequence[Item]) -> list[Fault]:
        found: dict[tuple[str, str], dict[str, list[str]]] = {}
        for node in nodes:
            for path, outage in self._outages_below(node.part.children):
                hosts = found.setdefault(outage, {}).setdefault(path.rpartition("/")[2], [])
                hosts.append(node.vertex.name)
        return [Fault(*pair) for pair in found.items()]

    def _likeness(self, item: Item) -> Hashable:
        part = item.part
        jobs = self._jobs(item.vertex) if self._within_node else ()
        shares = tuple(self._sharers.get(item.vertex, {}).items()) if self._sharers else ()
        return self._build(part), part.down, frozenset(part.properties.items()), jobs, shares

    def _is_closed(self, vertex: Vertex) -> bool:
        return bool(self._closed) and not self._closed.isdisjoint(lineage(vertex))

    def _jobs(self, vertex: Vertex) -> tuple[int | str, ...]:
        if not self._running:
            return ()
        return tuple(job for job in self._graph.jobs_on(vertex) if job in self._running)

    def _number_build(self, part: Part) -> int:
        """The same number for vertices that differ only in names, properties and state."""
        below: Counter[int] = Counter()
        for child in part.children:
            below[self._build(child)] += len(child.ids)
        key = part.type, part.size, part.unit, part.divisible, part.subsystem
        return self._builds.setdefault((key, frozenset(below.items())), len(self._builds))


def _grouped(values: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    groups: dict[Hashable, list[_T]] = {}
    for value in values:
        groups.setdefault(key(value), []).append(value)
    return list(groups.values())
