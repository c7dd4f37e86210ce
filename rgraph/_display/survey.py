"""Walks a graph by its Parts, so that what is inside alike nodes is read once for them all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from rgraph._core import Allocation, Part, Vertex
from rgraph._formats.layout import members
from rgraph._graph import Graph
from rgraph._terms import NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import _State, _Where

STATES: tuple[_State, ...] = ("total", "free", "allocated", "down")


class Item(NamedTuple):
    """A vertex, and the Part that describes it and what is below it."""

    vertex: Vertex
    part: Part

    @property
    def children(self) -> list[Item]:
        return _pair(self.vertex.children, self.part.children)


def roots(graph: Graph) -> list[Item]:
    return _pair(graph._roots, graph._parts()[0])


def items_of(graph: Graph, vertices: Iterable[Vertex]) -> list[Item]:
    """Siblings are described together, so that they share their Parts."""

    @cache
    def family(parent: Vertex | None) -> dict[Vertex, Part]:
        items = roots(graph) if parent is None else Item(parent, *graph._parts(parent)[0]).children
        return {item.vertex: item.part for item in items}

    return [Item(vertex, family(vertex.parent)[vertex]) for vertex in vertices]


def _pair(vertices: Sequence[Vertex], parts: Sequence[Part]) -> list[Item]:
    described = (part for part in parts for _ in part.ids)
    return [Item(*pair) for pair in zip(vertices, described, strict=True)]


def nodes(items: Iterable[Item]) -> Iterator[Item]:
    """The nodes among or below some items, in graph order."""
    for item in items:
        if item.part.type in NODE_TYPES:
            yield item
        elif item.part.children:
            yield from nodes(item.children)


def units(parts: Iterable[Part]) -> dict[str, str]:
    """Each type among or below some Parts, outermost first, with its unit."""
    found: dict[str, str] = {}
    level = list(parts)
    while level:
        for part in level:
            found.setdefault(part.type, part.unit)
        level = list(dict.fromkeys(child for part in level for child in part.children))
    return found


def totals(graph: Graph, tops: Sequence[Item]) -> list[tuple[str, str, list[float]]]:
    """Each type, its unit, and its count in each of STATES. A lone root is not worth a row."""
    parts = [top.part for top in tops]
    if len(parts) == 1 and parts[0].children and parts[0].type not in NODE_TYPES:
        parts = list(parts[0].children)
    return [
        (type, unit, [count(graph, type, state) for state in STATES])
        for type, unit in units(parts).items()
    ]


def count(graph: Graph, type: str, state: _State, under: _Where | None = None) -> float:
    """With devices counted by the part in use. It is an int if it is whole, so that it is exact."""
    whole = graph.count(type, state, under=under)
    if state not in ("free", "allocated"):
        return whole
    finer = float(graph.count(type, state, under=under, fractional=True))
    return whole if finer == float(whole) else int(finer) if finer.is_integer() else finer


def members_left(job: Allocation) -> int | None:
    """How many members of a gang have something. It is None for any other job."""
    if job._gang() is None or job.parts:
        return None
    return sum(bool(member.ranks or member.vertices()) for member in job.members)


def running(graph: Graph) -> set[int | str]:
    return {job for job, held in graph.jobs.items() if not held.reserved}


def inner_outages(parts: Iterable[Part]) -> list[tuple[str, tuple[str, str]]]:
    """Each (source, reason) on or below some Parts, with a path that starts at their parent."""
    found: list[tuple[str, tuple[str, str]]] = []
    for part in parts:
        if below := [("", outage) for outage in part.down] + inner_outages(part.children):
            found += ((f"/{m.name}{rest}", outage) for m in members(part) for rest, outage in below)
    return found
