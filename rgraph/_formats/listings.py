"""Any set of vertices, arranged as a subsystem's tree, for the writers that take an Allocation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from rgraph._core import Hostlist, IdSet
from rgraph._formats.layout import CONTAINMENT
from rgraph._terms import LITE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Allocation, Engine, Vertex
    from rgraph._formats.jgf.writer import Row


class Listing:
    """An outline, with as much of Allocation's interface as a writer uses."""

    def __init__(self, rows: list[Row], subsystem: str, job: Allocation | None = None) -> None:
        self.rows = rows
        self._subsystem = subsystem
        self.is_job = job is not None
        self.start, self.end = (0.0, None) if job is None else (job.start, job.end)

    @property
    def ranks(self) -> IdSet:
        return IdSet(self._tops())

    @property
    def hosts(self) -> Hostlist:
        return Hostlist([top.name for top in self._tops().values()])

    def _outline(self) -> list[Row]:
        return self.rows

    def _tops(self) -> dict[int, Vertex]:
        """Each rank's top vertex, in rank order."""
        tops = {rank: row[0] for row in reversed(self.rows) if (rank := row[0].rank) is not None}
        return dict(sorted(tops.items()))

    def _r_lite(self) -> list[tuple[IdSet, dict[str, IdSet]]]:
        ids: defaultdict[tuple[int | None, str], list[int]] = defaultdict(list)
        for vertex, _, _, exclusive in self.rows:
            if exclusive and vertex.type in LITE_TYPES and vertex.id >= 0:
                ids[vertex.rank, vertex.type].append(vertex.id)
        alike = defaultdict(list)
        for rank in self._tops():
            children = ((type, IdSet(ids[rank, type])) for type in LITE_TYPES if ids[rank, type])
            alike[tuple(children)].append(rank)
        return [(IdSet(ranks), dict(children)) for children, ranks in alike.items()]

    def _properties(self) -> dict[str, IdSet]:
        holders = defaultdict(list)
        for rank, top in self._tops().items():
            for name in top.properties:
                holders[name].append(rank)
        return {name: IdSet(ranks) for name, ranks in holders.items()}


def list_vertices(graph: Engine, vertices: Iterable[Vertex], subsystem: str) -> Listing:
    """As resource-query shows what it has found: all at full size, and all marked exclusive."""
    rows = outline(graph, {vertex: vertex.size for vertex in vertices}, subsystem)
    return Listing([(vertex, depth, amount, True) for vertex, depth, amount, _ in rows], subsystem)


def list_job(graph: Engine, job: Allocation, subsystem: str) -> Listing:
    held = {vertex: amount for vertex, _, amount, exclusive in job._outline() if exclusive}
    return Listing(outline(graph, held, subsystem), subsystem, job)


def outline(graph: Engine, amounts: Mapping[Vertex, int], subsystem: str) -> list[Row]:
    """Those of the vertices that are in a subsystem, with their ancestors, each only once."""
    rows: list[Row] = []
    seen: set[Vertex] = set()
    # Vertex.parent leads upwards in containment only. Other subsystems are walked in full.
    above = _ancestors(amounts) if subsystem == CONTAINMENT else None

    def visit(vertex: Vertex, depth: int) -> None:
        seen.add(vertex)
        chosen, before = vertex in amounts, len(rows)
        rows.append((vertex, depth, amounts[vertex] if chosen else vertex.size, chosen))
        if above is None:
            for child in _below(vertex, subsystem):
                if child not in seen:
                    visit(child, depth + 1)
        elif vertex in above:
            for child in _children(vertex, subsystem):
                if child in amounts or child in above:
                    visit(child, depth + 1)
        if not chosen and len(rows) == before + 1:
            rows.pop()

    for root in roots(graph, subsystem):
        visit(root, 0)
    return rows


def roots(graph: Engine, subsystem: str) -> list[Vertex]:
    return [
        root
        for root in graph._roots
        if root._subsystem == subsystem or any(_below(root, subsystem))
    ]


def _ancestors(vertices: Iterable[Vertex]) -> set[Vertex]:
    found: set[Vertex] = set()
    for vertex in vertices:
        parent = vertex.parent
        while parent is not None and parent not in found:
            found.add(parent)
            parent = parent.parent
    return found


def _children(vertex: Vertex, subsystem: str) -> Iterator[Vertex]:
    return (child for child in vertex.children if child._subsystem == subsystem)


def _below(vertex: Vertex, subsystem: str) -> Iterator[Vertex]:
    """Those that it is a second parent of, and then its own children."""
    yield from (child for name, child in vertex._links() if name == subsystem)
    yield from _children(vertex, subsystem)
