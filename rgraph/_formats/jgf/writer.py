"""Writes the JSON Graph Format as Fluxion does (Flux RFC 40), with defaults left out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from rgraph._formats.layout import CONTAINMENT

if TYPE_CHECKING:
    from rgraph._core import Allocation, Engine, Vertex

SHORTHAND = "fluxion:jgf_shorthand"
"""The `writer` of a job's graph that leaves out what is below an exclusive vertex."""

Row: TypeAlias = "tuple[Vertex, int, float, bool]"
"""A line of an outline: a vertex, its depth, the amount of it, and whether it is exclusive.

The amount is an int, unless it is a fraction of a device.
"""


def children_first(outline: Iterable[Row]) -> Iterator[tuple[Row, Vertex | None]]:
    """An outline in the order that Fluxion prints, each row with the vertex that it is under."""
    open_rows: list[tuple[Row, Vertex | None]] = []
    for row in outline:
        while len(open_rows) > row[1]:
            yield open_rows.pop()
        open_rows.append((row, open_rows[-1][0][0] if open_rows else None))
    yield from reversed(open_rows)


def allocation_to_jgf(allocation: Allocation) -> dict[str, Any]:
    return outline_to_jgf(allocation._outline(implied=True), allocation._subsystem, allocation)


def graph_to_jgf(graph: Engine) -> dict[str, Any]:
    return outline_to_jgf(list(_outline(graph._roots, 0)), None)


def _outline(vertices: Iterable[Vertex], depth: int) -> Iterator[Row]:
    for vertex in vertices:
        yield vertex, depth, vertex.size, False
        yield from _outline(vertex.children, depth + 1)


def outline_to_jgf(
    outline: list[Row], subsystem: str | None, job: Allocation | None = None
) -> dict[str, Any]:
    """No subsystem means a whole graph. Only that has status, and the edges to second parents."""
    whole = subsystem is None
    positions = {} if job is None else _positions(job)
    keys = {row[0]: str(i) for i, row in enumerate(outline)}
    nodes, edges = [], []
    for (vertex, _, amount, exclusive), parent in children_first(outline):
        metadata = _metadata(vertex, amount, exclusive)
        if whole and vertex._outages():
            metadata["status"] = 1
        if positions and vertex in positions:
            metadata["position"] = positions[vertex]
        nodes.append({"id": keys[vertex], "metadata": metadata})
        if parent is not None:
            edges.append(_edge(keys[parent], keys[vertex], subsystem or vertex._subsystem))
    if whole:  # these go last, because a reader takes a vertex's first parent for its real one
        for vertex, key in keys.items():
            edges += (_edge(key, keys[child], name) for name, child in vertex._links())
    return {"graph": {"nodes": nodes, "edges": edges}}


def _positions(job: Allocation) -> dict[Vertex, int | None]:
    """Which each of a job's vertices is, from 0, if others have its path, rank and type."""
    positions = {key: iter(found) for key, found in job._positions().items()}
    rows = job._outline(implied=True) if positions else ()
    keys = ((v, (v.path, -1 if v.rank is None else v.rank, v.type)) for v, *_, held in rows if held)
    return {vertex: next(positions[key], None) for vertex, key in keys if key in positions}


def _metadata(vertex: Vertex, amount: float, exclusive: bool) -> dict[str, Any]:
    metadata: dict[str, Any] = {"type": vertex.type}
    if vertex._basename != vertex.type:
        metadata["basename"] = vertex._basename
    if vertex.name != f"{vertex._basename}{vertex.id}":
        metadata["name"] = vertex.name
    metadata["id"] = vertex.id
    metadata["rank"] = vertex.rank if vertex._shows_rank and vertex.rank is not None else -1
    optional = {
        "properties": vertex.properties,
        "exclusive": exclusive,
        "unit": vertex.unit,
        "divisible": vertex._divisible,
    }
    metadata |= {key: value for key, value in optional.items() if value}
    if isinstance(amount, float):
        metadata["fraction"] = amount  # Fluxion skips the key, and so takes all of the device
    elif amount != 1:
        metadata["size"] = amount
    metadata["paths"] = vertex._paths
    return metadata


def _edge(source: str, target: str, subsystem: str) -> dict[str, Any]:
    edge: dict[str, Any] = {"source": source, "target": target}
    if subsystem != CONTAINMENT:
        edge["metadata"] = {"subsystem": subsystem}
    return edge
