"""Reads what the planner needs of a graph's hosts, at little cost for those that it leaves be."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import ceil

from rgraph._core import Vertex
from rgraph._graph import Graph
from rgraph._terms import NODE_TYPES
from rgraph.elastic._lag import Look
from rgraph.elastic._values import OVERHEAD


class Roster:
    """The name of each rank. Of namesakes, the first that is up keeps it, and the rest are `/RANK`.

    To read them is most of the cost of a small plan on a large graph, so plans share one.
    """

    def __init__(self, graph: Graph) -> None:
        self._source = graph.ranks
        self.names = [top.name for top in graph._select(graph.ranks)]
        self.ranks = dict(zip(self.names, graph.ranks, strict=True))
        self.aliases: dict[int, str] = {}
        if len(self.ranks) < len(self.names):
            pairs = zip(self.names, graph.ranks, strict=True)
            self.ranks, down = {}, graph.down
            for name, rank in sorted(pairs, key=lambda pair: pair[1] in down):
                if name in self.ranks:
                    self.aliases[rank] = f"/{rank}"
                self.ranks[self.aliases.get(rank, name)] = rank
            self.names = sorted(self.ranks, key=self.ranks.__getitem__)

    def is_true_of(self, graph: Graph) -> bool:
        """A graph's `ranks` is the same object until a vertex with a rank comes or goes."""
        return graph.ranks is self._source and not self.aliases


class Survey:
    def __init__(self, graph: Graph, types: Sequence[str], roster: Roster | None = None) -> None:
        self.graph = graph
        self.roster = roster if roster and roster.is_true_of(graph) else Roster(graph)
        self._ranks = self.roster.ranks
        self._busy: dict[str, bool] = {}
        present = (type for type in types if graph.count(type))
        columns = {type: graph._count_by_rank(type, "allocated") for type in present}
        self.look = Look(self.roster.names, columns)

    @cached_property
    def hosts(self) -> list[str]:
        """Those that are up."""
        nodes = {host: self.node(host) for host in self._ranks}
        return [host for host, node in nodes.items() if node.type in NODE_TYPES and node.is_up]

    def node(self, host: str) -> Vertex:
        return self.graph[self._ranks[host]]

    def rank(self, host: str) -> int | None:
        """None unless it is up."""
        return self._ranks[host] if self.is_up(host) else None

    def ranks(self, hosts: Iterable[str]) -> list[int]:
        return [rank for rank in map(self.rank, hosts) if rank is not None]

    def host(self, rank: int) -> str:
        return self.roster.aliases.get(rank) or self.graph[rank].name

    def is_up(self, host: str) -> bool:
        return host in self._ranks and self.node(host).is_up

    def is_down(self, host: str) -> bool:
        """A host that the graph lacks is not known to be."""
        return host in self._ranks and not self.node(host).is_up

    def count_down(self) -> int:
        return sum(self.graph.count(type, "down") for type in NODE_TYPES)

    def has_jobs(self, host: str) -> bool:
        """Besides its overhead."""
        if host not in self._busy and host in self._ranks:
            jobs = self.graph.jobs_on(node := self.node(host))
            self._busy[host] = bool(jobs) and len(jobs) > len(overhead_on(self.graph, node))
        return self._busy.get(host, False)

    def shows_work(self, host: str) -> bool:
        """Whether it has jobs besides its overhead, whose end would show in a later look."""
        used = self.look.used(host)
        taken = self.overhead(host, used)
        return self.has_jobs(host) and any(n > ceil(taken.get(t, 0)) for t, n in used.items())

    def absent_since(self, earlier: Roster | None) -> list[str]:
        """The hosts that are down, and those of an earlier roster that have gone."""
        hosts = list(map(self.host, self.graph.down))
        if earlier is not None and earlier is not self.roster:
            hosts += earlier.ranks.keys() - self._ranks.keys()
        return hosts

    def overhead(self, host: str, types: Iterable[str]) -> dict[str, float]:
        """What its overhead takes of these types, in the graph's units."""
        jobs = [self.graph._job(job) for job in overhead_on(self.graph, self.node(host))]
        rank, taken = self._ranks[host], dict.fromkeys(types, 0.0)
        for _, on, type, units, _, _ in (each for job in jobs for each in job._holdings()):
            if on == rank and type in taken:
                taken[type] += units
        return {type: units for type, units in taken.items() if units}


def overhead_on(graph: Graph, node: Vertex) -> list[int | str]:
    listed = set(node.properties.get(OVERHEAD, "").split())
    return [job for job in graph.jobs_on(node) if str(job) in listed] if listed else []
