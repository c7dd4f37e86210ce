"""A graph's maintenance windows, and which vertices they close now."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from rgraph._core import Vertex
from rgraph._graph import Graph


class Window(NamedTuple):
    id: int | str
    vertices: list[Vertex]
    start: float
    end: float | None
    phase: Literal["now", "ahead", "over"]


def read_windows(graph: Graph) -> list[Window]:
    """In the order of their starts, but with those that are over last."""
    windows = []
    for id, (_, start, end) in graph.windows.items():
        window = Window(id, graph._window_vertices(id), start, end, "now")
        if graph.now < start:
            window = window._replace(phase="ahead")
        elif end is not None and end <= graph.now:
            window = window._replace(phase="over")
        windows.append(window)
    return sorted(windows, key=lambda window: (window.phase == "over", window.start))


def closed_now(windows: Iterable[Window]) -> set[Vertex]:
    """The tops of the subtrees that are in maintenance."""
    return {vertex for window in windows if window.phase == "now" for vertex in window.vertices}


def touching(windows: Iterable[Window], vertices: Iterable[Vertex]) -> list[Window]:
    """The windows on, above or below any of some vertices."""
    tops = set(vertices)
    above = {ancestor for top in tops for ancestor in lineage(top)}
    return [
        window
        for window in windows
        if any(v in above or not tops.isdisjoint(lineage(v)) for v in window.vertices)
    ]


def lineage(vertex: Vertex | None) -> Iterator[Vertex]:
    """A vertex and its ancestors."""
    while vertex is not None:
        yield vertex
        vertex = vertex.parent
