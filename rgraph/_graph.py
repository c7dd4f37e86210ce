"""Graph: the engine, joined to the languages and formats that it knows nothing of."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from rgraph._core import Allocation, Engine, Part, Vertex
from rgraph._mappings import ByRank, Jobs
from rgraph._requests.request import Request

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Graph(Engine):
    """A cluster: what exists, what works and who holds it. A new one has only `/cluster0`."""

    __module__ = "rgraph"

    def __init__(self, *, policy: str = "lonode") -> None:
        super().__init__(policy=policy)
        self._build(None, [Part("cluster", [0])])

    @classmethod
    def _blank(cls, policy: str) -> Self:
        """A graph with no vertex at all, for a reader to fill."""
        graph = cls.__new__(cls)
        Engine.__init__(graph, policy=policy)
        return graph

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

    def _hook(self, task: str, value: Any) -> object:
        """The engine's one way up, for the tasks that `Engine._hook` lists."""
        return Request(value)

    def __repr__(self) -> str:
        nodes, down = len(self.ranks), len(self.down)
        return f"<Graph of {nodes} ranks, {down} down, with {len(self.jobs)} jobs>"
