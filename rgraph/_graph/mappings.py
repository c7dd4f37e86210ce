"""The read-only mappings of a graph. They hold nothing, so they are never out of date."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import Allocation, Engine, Vertex
from rgraph._errors import UnknownJobError, UnknownResourceError


class Jobs(Mapping[int | str, Allocation]):
    """Job id to Allocation, oldest first. Jobs may be released while iterating."""

    __slots__ = ("_graph",)

    def __init__(self, graph: Engine) -> None:
        self._graph = graph

    def __getitem__(self, job: int | str) -> Allocation:
        if job not in self:
            raise UnknownJobError(f"no job {quote(job)}")
        return self._graph._job(job)

    def __contains__(self, job: object) -> bool:
        return self._graph._job_state(job) in ("running", "reserved")

    def __iter__(self) -> Iterator[int | str]:
        return iter(self._graph._job_ids())

    def __len__(self) -> int:
        return self._graph._job_count()

    def __repr__(self) -> str:
        return repr(dict(self))


class Window(NamedTuple):
    """A maintenance window.

    Attributes:
        paths: Those of the vertices that it is on, in graph order.
        start: When it begins, in seconds.
        end: When it ends, or None if it doesn't.
    """

    paths: tuple[str, ...]
    start: float
    end: float | None


class Windows(Mapping[int | str, Window]):
    """Id to maintenance window, oldest first. Windows may be released while iterating."""

    __slots__ = ("_graph",)

    def __init__(self, graph: Engine) -> None:
        self._graph = graph

    def __getitem__(self, id: int | str) -> Window:
        if id not in self:
            raise UnknownJobError(f"no maintenance window {quote(id)}")
        held = self._graph._job(id)
        return Window(tuple(vertex.path for vertex in held.vertices()), held.start, held.end)

    def __contains__(self, id: object) -> bool:
        return self._graph._job_state(id) == "downtime"

    def __iter__(self) -> Iterator[int | str]:
        return iter(self._graph._window_ids())

    def __len__(self) -> int:
        return len(self._graph._window_ids())

    def __repr__(self) -> str:
        return repr(dict(self))


class ByRank(Mapping[int, Vertex]):
    """Rank to its top vertex, in rank order."""

    __slots__ = ("_graph",)

    def __init__(self, graph: Engine) -> None:
        self._graph = graph

    def __getitem__(self, rank: int) -> Vertex:
        if isinstance(rank, bool) or not hasattr(rank, "__index__"):
            raise UnknownResourceError(f"no rank {quote(rank)}")
        return self._graph[rank]

    def __iter__(self) -> Iterator[int]:
        return iter(self._graph.ranks)

    def __len__(self) -> int:
        return len(self._graph.ranks)

    def __repr__(self) -> str:
        return f"<vertices of ranks {self._graph.ranks}>"
