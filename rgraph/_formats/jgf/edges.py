"""Turns each kind of edge that JGF has into arcs from a parent to a child.

A plain edge points down. One may also be labelled as pointing up, be repeated backwards, have
no direction, or join many vertices at once.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from rgraph._errors import FormatError
from rgraph._formats.jgf.schema import Graph
from rgraph._formats.jgf.tree import Arcs, Edges, Indexes
from rgraph._formats.layout import CONTAINMENT

Index: TypeAlias = int
"""A vertex's position in `nodes`."""

Arc: TypeAlias = tuple[Index, Index, str]
"""A parent, a child and a subsystem."""

Paths: TypeAlias = Callable[[Index], Mapping[str, str]]

_Undirected: TypeAlias = tuple[list[Index], str, str]
"""The ends of an edge, its subsystem and its place."""

_DOWNWARD = ("contains", "supplies_to", "flows_down", "connected_down")


def read_arcs(graph: Graph, index: Indexes, paths: Paths, place: str) -> Arcs:
    """Those of directed edges come first, in the order of the edges."""
    edges = Edges(graph, index, place)
    # Of an arc and its return, one leads to an earlier vertex and one to a later.
    may_return = edges.leads_to_later and edges.leads_to_earlier
    if not (may_return or edges.undirected or edges.upward):
        return edges.downward
    arcs = _without_returns(edges, paths, place) if may_return else list(edges.downward)
    if edges.undirected:
        arcs += _directed(edges.undirected, [*arcs, *edges.upward], graph, paths)
    if edges.upward:
        joined = {(parent, child) for parent, child, _ in arcs}
        arcs += (arc for arc in edges.upward if arc[:2] not in joined)
    return Arcs(arcs)


def _without_returns(edges: Edges, paths: Paths, place: str) -> list[Arc]:
    """Of two arcs that go both ways, drop the one that the paths or the labels show to lead up.

    Two labels that differ, but are both unknown, make one undirected edge of the pair.
    """
    arcs = list(edges.downward)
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
            edges.undirected.append(([source, target], subsystem, here))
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
