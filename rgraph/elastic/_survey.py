"""Reads what the planner needs of a graph's hosts, at little cost for those that it leaves be."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import attrgetter

from rgraph._core import Vertex
from rgraph._graph import Graph
from rgraph._terms import NODE_TYPES
from rgraph.elastic._lag import Look
from rgraph.elastic._values import OVERHEAD


class Survey:
    def __init__(self, graph: Graph, types: Sequence[str]) -> None:
        self.graph = graph
        self._ranks = graph.ranks
        self._tops = graph._select(self._ranks)
        names = list(map(attrgetter("name"), self._tops))
        self._nodes = dict(zip(names, self._tops, strict=True))
        self._aliases: dict[int | None, str] = {}
        if len(self._nodes) < len(names):
            names = self._tell_namesakes_apart()
        present = (type for type in types if graph.count(type))
        self.look = Look(names, {type: graph._count_by_rank(type, "allocated") for type in present})

    def _tell_namesakes_apart(self) -> list[str]:
        """The first that is up keeps the name, and the others go by `/RANK`."""
        self._nodes = {}
        for top in sorted(self._tops, key=lambda top: not top.is_up):
            if top.name in self._nodes:
                self._aliases[top.rank] = f"/{top.rank}"
            self._nodes[self._aliases.get(top.rank, top.name)] = top
        return [self._aliases.get(top.rank, top.name) for top in self._tops]

    @cached_property
    def hosts(self) -> list[str]:
        """Those that are up."""
        return [name for name, top in self._nodes.items() if top.type in NODE_TYPES and top.is_up]

    def node(self, host: str) -> Vertex:
        return self._nodes[host]

    def rank(self, host: str) -> int | None:
        """None unless it is up."""
        return self._nodes[host].rank if self.is_up(host) else None

    def ranks(self, hosts: Iterable[str]) -> list[int]:
        return [rank for rank in map(self.rank, hosts) if rank is not None]

    def host(self, rank: int) -> str:
        return self._aliases.get(rank) or self.graph[rank].name

    def is_up(self, host: str) -> bool:
        return host in self._nodes and self._nodes[host].is_up

    def is_down(self, host: str) -> bool:
        """A host that the graph lacks is not known to be."""
        return host in self._nodes and not self._nodes[host].is_up

    def count_down(self) -> int:
        return sum(top.type in NODE_TYPES for top in self._tops) - len(self.hosts)

    def has_jobs(self, host: str) -> bool:
        """Besides its overhead."""
        if host not in self._nodes or not (jobs := self.graph.jobs_on(self._nodes[host])):
            return False
        return len(jobs) > len(overhead_on(self.graph, self._nodes[host]))

    def overhead(self, host: str, types: Iterable[str]) -> dict[str, float]:
        """What its overhead takes of these types, in the graph's units."""
        jobs = [self.graph._job(job) for job in overhead_on(self.graph, self._nodes[host])]
        rank, taken = self._nodes[host].rank, dict.fromkeys(types, 0.0)
        for _, on, type, units, _, _ in (each for job in jobs for each in job._holdings()):
            if on == rank and type in taken:
                taken[type] += units
        return {type: units for type, units in taken.items() if units}


def overhead_on(graph: Graph, node: Vertex) -> list[int | str]:
    listed = set(node.properties.get(OVERHEAD, "").split())
    return [job for job in graph.jobs_on(node) if str(job) in listed] if listed else []
