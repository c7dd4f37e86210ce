"""Graphs, with the Python that builds them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from hypothesis import note
from hypothesis import strategies as st

from rgraph._core import IdSet, Vertex
from rgraph._documents.fields import as_flag, as_positive
from rgraph._graph import Graph
from rgraph.testing._drawing import (
    counted,
    lists,
    mostly,
    seldom,
    siblings,
)


class _Device(NamedTuple):
    type: str
    number: int
    pools: str
    """The shape of what each has under it."""
    properties: dict[str, str]


class _Batch(NamedTuple):
    """Alike nodes with consecutive ranks."""

    nodes: int
    inside: str
    """The shape of what each has."""
    groups: tuple[tuple[str, int], ...]
    """The way to them from the cluster. Batches that name the same way are siblings."""
    neighbour: str
    """The shape of something with no rank that is beside them."""
    skipped_ranks: int
    host: str
    """A pattern for names, given the node's number counting up and counting down."""
    properties: dict[str, str]
    outages: list[tuple[int, str]]
    """Each is a position among the vertices near these nodes, and a source."""
    devices: Sequence[_Device] = ()
    """More for each of these nodes to have."""


def _inside(cores: int, gpus: int, sockets: int, memory: int) -> str:
    terms = [counted(type, count) for type, count in (("core", cores), ("gpu", gpus)) if count]
    if sockets:
        terms = [f"{counted('socket', sockets)}/{siblings(terms)}"]
    if memory:
        terms.append(f"memory={memory}{{unit:GB}}")
    return siblings(terms)


_RACKS = [(("rack", rack),) for rack in range(3)]
BATCHES = st.builds(
    _Batch,
    nodes=st.integers(1, 3),
    inside=st.builds(
        _inside,
        cores=st.sampled_from([1, 2, 3, 4] * 4 + [65]),
        gpus=mostly(0, 1, 2, odds=1),
        sockets=mostly(0, 1, 2, odds=1),
        memory=mostly(0, 1, 5, 16),
    ),
    groups=st.sampled_from(
        [(), (), (), *_RACKS, *((("row", row), *rack) for row in (0, 1) for rack in _RACKS[:2])]
    ),
    neighbour=mostly("", "disk", "disk=2", "storage=10{unit:GB}"),
    # No larger, so that code which loops up to the highest rank fails instead of hanging.
    skipped_ranks=mostly(0, 1, 2, 10, 100, 2**16),
    host=mostly("", "elm{down}", "elm{up:03}", "r{up}-ib", "vm"),
    properties=seldom(
        st.sampled_from([("big", ""), ("ssd", ""), ("arch", "x86"), ("arch", "arm")])
    ).map(dict),
    outages=seldom(st.tuples(st.integers(0, 15), mostly("admin", "health"))),
    devices=st.just(()),
)
_DEVICES = st.builds(
    _Device,
    type=mostly("gpu", "fpga", odds=3),
    number=mostly(1, 2, 3, odds=1),
    pools=st.sampled_from(
        ["", "vram=80{unit:GB}", "vram=3{unit:GB}", "[vram=40{unit:GB};encoder=2{unit:streams}]"]
    ),
    properties=st.sampled_from(
        [
            {},
            {"model": "h100", "vram": "80"},
            {"model": "a100", "vram": "39.5"},
            {"model": "t4"},
            {"vram": "unknown"},
        ]
    ),
)
_WITH_DEVICES = st.builds(
    lambda batch, devices: batch._replace(devices=devices), BATCHES, st.lists(_DEVICES, max_size=3)
)


class Builder:
    """Makes a graph from batches, and keeps the Python that would make it again."""

    def __init__(self, batches: Sequence[_Batch], max_nodes: int) -> None:
        self.graph = Graph()
        self.lines = ["graph = rgraph.Graph()"]
        self._max_nodes = max_nodes
        self._nodes = self._next_rank = 0
        self._paths: dict[tuple[tuple[str, int], ...], str] = {(): "/cluster0"}
        for batch in batches:
            if self._nodes < max_nodes:
                self._add(batch, min(batch.nodes, max_nodes - self._nodes))

    def _add(self, batch: _Batch, count: int) -> None:
        parent = self._path(batch.groups)
        first = self._next_rank + batch.skipped_ranks
        hosts = [
            batch.host.format(up=number, down=self._max_nodes - number)
            for number in range(self._nodes, self._nodes + count)
        ]
        added = self._call(
            "add",
            parent,
            f"{counted('node', count)}/{batch.inside}",
            ranks=batch.skipped_ranks and str(IdSet(range(first, first + count))),
            hosts=batch.host and ",".join(hosts),
            properties=batch.properties,
        )
        self._nodes += count
        self._next_rank = first + count
        for rank in range(first, first + count):
            for type, number, pools, properties in batch.devices:
                shape = counted(type, number) + (pools and f"/{pools}")
                self._call("add", rank, shape, properties=properties)
        if batch.neighbour:
            added += self._call("add", parent, batch.neighbour)
        near = [*added, *([self.graph[parent]] if batch.groups else [])]
        places = places_of(self.graph, [*near, *self.graph.find(added)])
        for position, source in batch.outages:
            where = places[position % len(places)]
            self._call("mark_down", where, source=source != "admin" and source)

    def _path(self, groups: tuple[tuple[str, int], ...]) -> str:
        if groups not in self._paths:
            (group,) = self._call("add", self._path(groups[:-1]), groups[-1][0])
            self._paths[groups] = group.path
        return self._paths[groups]

    def _call(self, method: str, *arguments: object, **options: object) -> Any:
        """Options that are false are left to their defaults."""
        given = {name: value for name, value in options.items() if value}
        written = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in given.items())]
        self.lines.append(f"graph.{method}({', '.join(written)})")
        return getattr(self.graph, method)(*arguments, **given)


def places_of(graph: Graph, vertices: Sequence[Vertex]) -> list[int | str]:
    """A `where` for each vertex that has one to itself: its rank, or else its path."""
    places: dict[int | str, None] = {}
    for vertex in vertices:
        if vertex.rank is not None and graph[vertex.rank] == vertex:
            places[vertex.rank] = None
        elif vertex.path in graph and graph._select(vertex.path) == [vertex]:
            places[vertex.path] = None
    return list(places)


def builders_of(batches: st.SearchStrategy[_Batch], max_nodes: int) -> st.SearchStrategy[Builder]:
    most = as_positive(max_nodes, "max_nodes")
    return lists(batches, most).filter(bool).map(lambda drawn: Builder(drawn, most))


def graphs(*, max_nodes: int = 8, devices: bool = False) -> st.SearchStrategy[Graph]:
    """Draw uneven trees with gaps in their ranks, and with outages, properties and pools.

    A failing test's report has the Python that builds its graph.

    Args:
        max_nodes: The most nodes that a graph may have.
        devices: Whether nodes also get devices that have pools, and properties of their own.

    Returns:
        A strategy for new graphs, each with at least one node and no jobs.

    Raises:
        FormatError: `max_nodes` is not a count above 0, or `devices` is not a bool.
    """
    return _graphs(
        builders_of(_WITH_DEVICES if as_flag(devices, "devices") else BATCHES, max_nodes)
    )


@st.composite
def _graphs(draw: st.DrawFn, builders: st.SearchStrategy[Builder]) -> Graph:
    builder = draw(builders)
    note("\n".join(builder.lines))
    return builder.graph
