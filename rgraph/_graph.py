"""Graph: the engine, joined to the languages and formats that it knows nothing of."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from rgraph._core import Allocation, Engine, Hostlist, IdSet, Vertex
from rgraph._errors import FormatError
from rgraph._formats.jgf_writer import allocation_to_jgf, graph_to_jgf
from rgraph._formats.layout import Layout, cluster
from rgraph._formats.loading import reading
from rgraph._formats.r import allocation_to_r, graph_to_r
from rgraph._formats.shapes import shape_parts
from rgraph._mappings import ByRank, Jobs
from rgraph._quoting import quote
from rgraph._requests.request import Request

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from rgraph._core import _Where
    from rgraph._documents import Source

_HOOKS: dict[str, Callable[[Any], object]] = {
    "request": Request,
    "r": allocation_to_r,
    "jgf": allocation_to_jgf,
}


class Graph(Engine):
    """A cluster: what exists, what works and who holds it. A new one has only `/cluster0`."""

    __module__ = "rgraph"

    def __init__(self, *, policy: str = "lonode") -> None:
        super().__init__(policy=policy)
        self._build(None, [cluster()])

    @classmethod
    def _blank(cls, policy: str = "lonode") -> Self:
        """A graph with no vertex at all, for a reader to fill."""
        graph = cls.__new__(cls)
        Engine.__init__(graph, policy=policy)
        return graph

    def _fill(self, layout: Layout) -> Self:
        self._build(None, layout.parts, layout.links)
        self.expiration = layout.expiration
        return self

    @property
    def by_rank(self) -> Mapping[int, Vertex]:
        """Each rank's top vertex."""
        return ByRank(self)

    @property
    def jobs(self) -> Mapping[int | str, Allocation]:
        """Each job's resources, as they are now."""
        return Jobs(self)

    def count_by_rank(self, type: str, state: str = "free") -> NDArray[np.int64]:
        """`count` under each rank, in the order of `ranks`."""
        import numpy as np

        return np.frombuffer(self._count_by_rank(type, state), dtype=np.int64)

    def add(
        self,
        parent: _Where,
        shape: str,
        *,
        name: str | None = None,
        ranks: IdSet | str | int | Iterable[int] | None = None,
        hosts: Hostlist | str | Iterable[str] | None = None,
        properties: Mapping[str, str] | None = None,
        down: str | None = None,
    ) -> list[Vertex]:
        """Add a shape under one vertex, and return its top vertices.

        `ranks` and `hosts` go to its nodes, in order. The top vertices get `name` and `properties`,
        and start with an outage from the source `down`.
        """
        found = self._select(parent)
        if len(found) != 1:
            raise FormatError(f"parent: {quote(parent)} names {len(found)} vertices, not one")
        parts = shape_parts(
            shape,
            lambda type: self._next_id(type, found[0]),
            name=name,
            ranks=ranks,
            hosts=hosts,
            properties=properties,
            down=down,
        )
        return self._build(found[0], parts)

    def to_r(self) -> dict[str, Any]:
        """The graph, less its jobs, as R version 1. What R can't say goes under `scheduling`."""
        return graph_to_r(self)

    def to_jgf(self) -> dict[str, Any]:
        """The graph, less its jobs, as JGF."""
        return graph_to_jgf(self)

    def _hook(self, task: str, value: Any) -> object:
        """The engine's one way up, for the tasks that `Engine._hook` lists."""
        return _HOOKS[task](value)

    def __repr__(self) -> str:
        nodes, down = len(self.ranks), len(self.down)
        return f"<Graph of {nodes} ranks, {down} down, with {len(self.jobs)} jobs>"


def generate(
    shape: str,
    *,
    ranks: IdSet | str | int | Iterable[int] | None = None,
    hosts: Hostlist | str | Iterable[str] | None = None,
    policy: str = "lonode",
) -> Graph:
    """A graph with a shape, such as "rack=2/node=4/[core=16;gpu=4]", under `/cluster0`."""
    graph = Graph(policy=policy)
    graph._build(graph._roots[0], shape_parts(shape, ranks=ranks, hosts=hosts))
    return graph


def load(
    source: Source | Mapping[str, Any], *, format: str | None = None, policy: str | None = None
) -> Graph:
    """A graph from R version 1 or JGF: a path, an open file or a parsed document."""
    graph = Graph._blank() if policy is None else Graph._blank(policy)
    with reading(source, format) as layout:
        return graph._fill(layout)
