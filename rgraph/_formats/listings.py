"""Any set of vertices, arranged as a subsystem's tree, for the writers that take an Allocation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from rgraph._core import stand_in_allocation
from rgraph._formats.layout import CONTAINMENT

if TYPE_CHECKING:
    from rgraph._core import Allocation, Engine, Vertex
    from rgraph._formats.jgf.writer import Row


class Listing:
    """An outline, with as much of Allocation's interface as a writer uses."""

    def __init__(
        self, graph: Engine, rows: list[Row], subsystem: str, job: Allocation | None = None
    ) -> None:
        self._graph = graph
        self.rows = rows
        self._subsystem = subsystem
        self.job = job
        self._times = (0.0, None) if job is None else (job.start, job.end)

    def _r_lite_text(self) -> str:
        return self._stand_in()._r_lite_text()

    def _r_text(self, scheduling: str | None = None) -> str:
        return self._stand_in()._r_text(scheduling)

    def _stand_in(self) -> Allocation:
        """The first vertex that is listed with a rank gives that rank its name."""
        tops = {rank: row[0] for row in reversed(self.rows) if (rank := row[0].rank) is not None}
        held = [vertex for vertex, _, _, exclusive in self.rows if exclusive]
        in_order = [tops[rank] for rank in sorted(tops)]
        return stand_in_allocation(self._graph, in_order, held, *self._times)


def list_vertices(graph: Engine, vertices: Iterable[Vertex], subsystem: str) -> Listing:
    """As resource-query shows what it has found: all at full size, and all marked exclusive."""
    rows = outline(graph, {vertex: vertex.size for vertex in vertices}, subsystem)
    rows = [(vertex, depth, amount, True) for vertex, depth, amount, _ in rows]
    return Listing(graph, rows, subsystem)


def job_outline(job: Allocation) -> list[Row]:
    """What a job asked for, without what came with that, except the pools of its fractions.

    Those are listed, since each share was rounded down, and so doesn't follow from their sum.
    """
    rows = job._outline()
    devices = {vertex for vertex, _, amount, _ in rows if type(amount) is float}
    if not devices:
        return rows
    asked, listed = {row[0]: row for row in rows}, []
    above: list[Vertex | None] = [None]  # by depth, the parent of the next row
    for row in job._outline(implied=True):
        vertex, depth = row[:2]
        above[depth + 1 :] = [vertex]
        if above[depth] in devices:
            listed.append(row)
        elif vertex in asked:
            listed.append(asked[vertex])
    return listed


def list_job(graph: Engine, job: Allocation, subsystem: str) -> Listing:
    held = {vertex: amount for vertex, _, amount, exclusive in job_outline(job) if exclusive}
    return Listing(graph, outline(graph, held, subsystem), subsystem, job)


def outline(graph: Engine, amounts: Mapping[Vertex, float], subsystem: str) -> list[Row]:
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
