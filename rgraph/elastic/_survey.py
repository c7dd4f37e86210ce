"""Reads a graph as the planner sees it: for each node that is up, amounts of some types."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from rgraph._core import Vertex
from rgraph._graph import Graph
from rgraph._terms import NODE_TYPES

_FRACTION = re.compile(r"1/([1-9][0-9]{0,17})")
_UNSEEN_SCALE = 10_000
"""For a type that no node has yet. Too fine a guess buys too little, which the next plan mends."""


class Host(NamedTuple):
    free: dict[str, int]
    used: dict[str, int]
    """Both have the same keys: the types that it has some of, and up."""


class Survey:
    def __init__(self, graph: Graph, types: Iterable[str]) -> None:
        self._graph = graph
        self._nodes: dict[str, list[Vertex]] = {}
        self._scales: dict[str, int] = {}
        self.hosts: dict[str, Host] = {}
        """Those that are up, by name. Where a name repeats, the later ones go by `/RANK`."""
        ranks = list(graph.ranks)
        by_rank: dict[int | None, Host] = {}
        for node in (node for type in NODE_TYPES for node in graph.find(type=type)):
            self._nodes.setdefault(node.name, []).append(node)
            if node.is_up:
                name = f"/{node.rank}" if node.name in self.hosts else node.name
                self.hosts[name] = by_rank[node.rank] = Host({}, {})
        for type in types:
            ups, frees = (memoryview(graph._count_by_rank(type, s)) for s in ("up", "free"))
            for rank, up, free in zip(ranks, ups.cast("q"), frees.cast("q"), strict=True):
                if up and (host := by_rank.get(rank)):
                    host.free[type], host.used[type] = free, up - free
                    if type not in self._scales:
                        fraction = _FRACTION.fullmatch(graph.find(rank, type=type)[0].unit)
                        self._scales[type] = int(fraction[1]) if fraction else 1

    def is_down(self, host: str) -> bool:
        """A host that the graph lacks is not known to be."""
        return host in self._nodes and host not in self.hosts

    def has_jobs(self, host: str) -> bool:
        return host in self._nodes and bool(self._graph.jobs_on(self._nodes[host]))

    def units(self, type: str, amount: float) -> int | Fraction:
        """An amount in the graph's units, exactly. A float means the decimal that it prints as."""
        exact = amount if isinstance(amount, int) else Fraction(repr(amount))
        return exact * self._scales.get(type, _UNSEEN_SCALE)
