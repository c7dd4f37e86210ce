"""Makes a live graph agree with a layout, and touches only what differs.

A vertex that the layout still describes in the same place stays. The others are removed, and what
is new is added. Where that rebuilds a resource, it keeps its jobs, outages and windows.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

from rgraph._core import Part
from rgraph._formats.layout import Layout, Member, members, only, replace
from rgraph._graph.handover import Handover
from rgraph._terms import NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Vertex
    from rgraph._graph.graph import Graph

_description = attrgetter("type", "basename", "names", "size", "unit", "divisible", "properties")


class Changes:
    """What a graph needs in order to agree with a layout. Working it out changes nothing."""

    def __init__(self, graph: Graph, layout: Layout, *, exact: bool = True) -> None:
        """Unless `exact`, ignore sizes, units, and the ranks made up for nodes that had none."""
        self._removals: list[Vertex] = []
        self._graph = graph
        self._layout = layout
        self._exact = exact
        self._additions: list[tuple[Vertex | None, list[Part]]] = []
        self._properties: list[tuple[Vertex, dict[str, str]]] = []
        self._tagged: dict[Hashable, Vertex] = {}
        self._compare(None, graph._roots, layout.parts)

    def apply(self, new_ranks: Mapping[int, int | None]) -> list[int | str]:
        """Returns the jobs that lost something. The layout must be one that the engine can build.

        `new_ranks` has the layout's rank for each node of the graph, or None if it lacks the node.
        """
        graph = self._graph
        handover = Handover(graph, self._removals)
        graph.remove(self._removals)
        hit = handover.finish(self.add(), new_ranks)
        for vertex, wanted in self._properties:
            current = vertex.properties
            for name in current.keys() - wanted.keys():
                graph.remove_property(vertex, name)
            for name, value in wanted.items():
                if current.get(name) != value:
                    graph.set_property(vertex, name, value)
        return hit

    def add(self) -> list[Vertex]:
        """Add what the graph lacks, and leave the rest as it is. Returns the top vertices."""
        graph, added = self._graph, []
        for parent, parts in self._additions:
            parts = parts if self._exact else list(map(_without_made_up_ranks, parts))
            added += graph._build(parent, parts)
        if self._layout.links:
            found = Changes(graph, self._layout, exact=self._exact)._tagged
            links = [
                (found[above], found[below], kind) for above, below, kind in self._layout.links
            ]
            graph._build(None, (), links)
        return added

    def _compare(
        self, parent: Vertex | None, vertices: Sequence[Vertex], parts: Sequence[Part]
    ) -> None:
        unmatched: defaultdict[Hashable, deque[Vertex]] = defaultdict(deque)
        for vertex in vertices:
            member = Member(vertex.id, vertex.name, vertex.rank)
            unmatched[self._identity(vertex, member)].append(vertex)
        additions = []
        for part in parts:
            new = []
            for member in members(part):
                if same := unmatched.get(self._identity(part, member)):
                    self._keep(same.popleft(), part)
                else:
                    new.append(member)
            if new:
                additions.append(only(part, new))
        if additions:
            self._additions.append((parent, additions))
        self._removals += (vertex for same in unmatched.values() for vertex in same)

    def _keep(self, vertex: Vertex, part: Part) -> None:
        self._tagged[part.tag] = vertex
        if vertex.properties != part.properties:
            self._properties.append((vertex, part.properties))
        if vertex.type in NODE_TYPES and not self._layout.links:
            # Most nodes are unchanged, and this sees so without making a Vertex for each core.
            (current,), _ = self._graph._parts(vertex)
            if _digest(current.children) == _digest(part.children):
                return
        self._compare(vertex, vertex.children, part.children)

    def _identity(self, kind: Vertex | Part, member: Member) -> Hashable:
        if isinstance(kind, Part):
            shows_rank, divisible = kind.shows_rank, kind.divisible
        else:
            shows_rank, divisible = kind._shows_rank, kind._divisible
        rank = member.rank if kind.type in NODE_TYPES and (self._exact or shows_rank) else None
        amount = (kind.size, kind.unit, divisible) if self._exact else None
        return kind.type, member.id, member.name, rank, amount


def _without_made_up_ranks(part: Part) -> Part:
    if part.type in NODE_TYPES:
        return part if part.shows_rank else replace(part, ranks=None)
    return replace(part, children=[_without_made_up_ranks(child) for child in part.children])


def _digest(parts: Sequence[Part]) -> list[object]:
    return [(_description(part), [*part.ids], _digest(part.children)) for part in parts]
