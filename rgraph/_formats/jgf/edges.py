"""Turns each kind of edge that JGF has into arcs from a parent to a child.

A plain edge points down. One may also be labelled as pointing up, be repeated backwards, have
no direction, or join many vertices at once.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from rgraph._base.quoting import quote
from rgraph._errors import FormatError
from rgraph._formats.jgf.schema import Edge, Graph, Hyperedge
from rgraph._formats.layout import CONTAINMENT, MAX_LISTED

Index: TypeAlias = int
"""A vertex's position in `nodes`."""

Arc: TypeAlias = tuple[Index, Index, str]
"""A parent, a child and a subsystem."""

Paths: TypeAlias = Callable[[Index], Mapping[str, str]]

_UPWARD = ("in", "contained_by", "drawn", "drawn_from", "draws_from", "flows_up", "connected_up")
_DOWNWARD = ("contains", "supplies_to", "flows_down", "connected_down")


class _Undirected(NamedTuple):
    ends: list[Index]
    subsystem: str
    place: str


def read_arcs(
    graph: Graph, index: Mapping[str | int, Index], paths: Paths, place: str
) -> list[Arc]:
    """Those of directed edges come first, in the order of the edges."""
    edges = _Edges(graph, index, place)
    arcs = _without_returns(edges, paths, place)
    if edges.undirected:
        arcs += _directed(edges.undirected, [*arcs, *edges.upward], graph, paths)
    if edges.upward:
        joined = {(parent, child) for parent, child, _ in arcs}
        arcs += (arc for arc in edges.upward if arc[:2] not in joined)
    return arcs


class _Edges:
    """A graph's edges, sorted by what they say of their direction."""

    def __init__(self, graph: Graph, index: Mapping[str | int, Index], place: str) -> None:
        self.downward: list[Arc] = []
        self.relations: list[str | None] = []  # one for each of `downward`
        self.upward: list[Arc] = []  # already turned round
        self.undirected: list[_Undirected] = []
        self._index, self._is_directed = index, graph.directed
        self._pairs = 0  # that the hyperedges stand for
        for i, edge in enumerate(graph.edges):
            try:
                source, target = index[edge.source], index[edge.target]
            except KeyError as error:
                raise _no_vertex(f"{place}.edges[{i}]", error) from None
            subsystem, relation = _relation(edge)
            if self._has_direction(edge.directed, relation):
                self._add(source, target, subsystem, relation)
            else:
                here = f"{place}.edges[{i}]"
                self.undirected.append(_Undirected([source, target], subsystem, here))
        for i, hyperedge in enumerate(graph.hyperedges):
            self._add_hyperedge(hyperedge, f"{place}.hyperedges[{i}]")

    def _has_direction(self, directed: bool | None, relation: str | None) -> bool:
        """A relation such as `contains` has one, whatever the edge says."""
        is_directed = self._is_directed if directed is None else directed
        return is_directed or relation == "contains" or relation in _UPWARD

    def _add(self, source: Index, target: Index, subsystem: str, relation: str | None) -> None:
        if relation in _UPWARD:
            self.upward.append((target, source, subsystem))
        else:
            self.downward.append((source, target, subsystem))
            self.relations.append(relation)

    def _add_hyperedge(self, edge: Hyperedge, place: str) -> None:
        try:
            sources, targets, members = (
                [self._index[id] for id in ids] for ids in (edge.source, edge.target, edge.nodes)
            )
        except KeyError as error:
            raise _no_vertex(place, error) from None
        subsystem, relation = _relation(edge)
        if members and not (sources or targets):
            self.undirected.append(_Undirected(members, subsystem, place))
        elif members or not (sources and targets):
            raise FormatError(f"{place}: expected either `nodes`, or `source` and `target`")
        self._pairs += len(sources) * len(targets)
        if self._pairs > MAX_LISTED:
            raise FormatError(f"{place}: the hyperedges stand for over {MAX_LISTED} edges")
        for source in sources:
            for target in targets:
                self._add(source, target, subsystem, relation)


def _no_vertex(place: str, error: KeyError) -> FormatError:
    return FormatError(f"{place}: no vertex has id {quote(error.args[0])}")


def _relation(edge: Edge | Hyperedge) -> tuple[str, str | None]:
    """Its subsystem, and what its source is to its target."""
    if (metadata := edge.metadata) is None:
        return CONTAINMENT, edge.relation
    subsystem, relationship = next(iter(metadata.name.items()), (CONTAINMENT, None))
    return metadata.subsystem or subsystem, metadata.relationship or relationship or edge.relation


def _without_returns(edges: _Edges, paths: Paths, place: str) -> list[Arc]:
    """Of two arcs that go both ways, drop the one that the paths or the labels show to lead up.

    Two labels that differ, but are both unknown, make one undirected edge of the pair.
    """
    arcs = edges.downward
    # One of such a pair leads to an earlier vertex and one to a later. Most graphs have one sort.
    if all(arc[0] < arc[1] for arc in arcs) or all(arc[0] > arc[1] for arc in arcs):
        return arcs
    relations = dict(zip(arcs, edges.relations, strict=True))
    dropped = set()
    for arc, relation in relations.items():
        source, target, subsystem = arc
        if source >= target or (twin := (target, source, subsystem)) not in relations:
            continue
        depths = _depths((source, target), subsystem, paths)
        if depths is not None and depths[0] != depths[1]:
            dropped.add(arc if depths[0] > depths[1] else twin)
        elif (relation in _DOWNWARD) != (relations[twin] in _DOWNWARD):
            dropped.add(twin if relation in _DOWNWARD else arc)
        elif relation != relations[twin] and relation not in _DOWNWARD:
            dropped |= {arc, twin}
            here = f"{place}, the pair of edges between nodes[{source}] and nodes[{target}]"
            edges.undirected.append(_Undirected([source, target], subsystem, here))
    return [arc for arc in arcs if arc not in dropped]


def _depths(ends: Sequence[Index], subsystem: str, paths: Paths) -> list[int] | None:
    """How deep their paths are, if they all have one."""
    found = [paths(end).get(subsystem, "") for end in ends]
    return [path.count("/") for path in found] if all(found) else None


def _directed(
    edges: list[_Undirected], arcs: list[Arc], graph: Graph, paths: Paths
) -> Iterator[Arc]:
    """The highest vertex of each edge is the parent of the rest."""
    steps = None
    for ends, subsystem, place in edges:
        depths = _depths(ends, subsystem, paths)
        if depths is None:
            steps = _steps_from_roots(edges, arcs, graph, paths) if steps is None else steps
            depths = [steps.get((end, subsystem), len(graph.nodes)) for end in ends]
        if depths.count(least := min(depths)) > 1:
            raise FormatError(
                f"{place}: it has no direction, and nothing says which of its vertices is the "
                "parent; direct it, or give them `paths`"
            )
        parent = ends[depths.index(least)]
        yield from ((parent, end, subsystem) for end in ends if end != parent)


def _steps_from_roots(
    edges: list[_Undirected], arcs: list[Arc], graph: Graph, paths: Paths
) -> dict[tuple[Index, str], int]:
    """For each vertex and subsystem, how far it is from a cluster or from the top of a path."""
    # Each group of neighbours is listed once and shared, so a large hyperedge costs only its size.
    groups: defaultdict[tuple[Index, str], list[list[Index]]] = defaultdict(list)
    for parent, child, subsystem in arcs:
        groups[parent, subsystem].append([child])
    for ends, subsystem, _ in edges:
        unvisited = list(ends)
        for end in ends:
            groups[end, subsystem].append(unvisited)
    steps = {
        (vertex, subsystem): 0
        for vertex, subsystem in groups
        if _depths([vertex], subsystem, paths) == [1]
        or (subsystem == CONTAINMENT and graph.nodes[vertex].metadata.type == "cluster")
    }
    pending = deque(steps)
    while pending:
        _, subsystem = here = pending.popleft()
        for group in groups.get(here, ()):
            while group:
                if (there := (group.pop(), subsystem)) not in steps:
                    steps[there] = steps[here] + 1
                    pending.append(there)
    return steps
