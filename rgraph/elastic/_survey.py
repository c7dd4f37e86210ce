"""Reads a graph as the planner sees it: for each node that is up, amounts of some types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from rgraph._core import Vertex
from rgraph._graph import Graph
from rgraph._terms import NODE_TYPES
from rgraph.elastic._state import Resources

_FRACTION = re.compile(r"1/([1-9][0-9]{0,17})")
_UNSEEN_SCALE = 10_000
"""For a type that no node has yet. Too fine a guess buys too little, which the next plan mends."""


class Host(NamedTuple):
    free: dict[str, int]
    used: dict[str, int]
    """Both have the same keys: the types that it has some of, and up. Like hosts share one Host."""


_NOTHING = Host({}, {})


class Survey:
    def __init__(self, graph: Graph, types: Sequence[str]) -> None:
        self._graph = graph
        self._nodes: dict[str, list[Vertex]] = {}
        self._scales: dict[str, int] = {}
        self.hosts: dict[str, Host] = {}
        """Those that are up, by name. Where a name repeats, the later ones go by `/RANK`."""
        by_rank = self._read(types)
        for node in (node for type in NODE_TYPES for node in graph.find(type=type)):
            self._nodes.setdefault(name := node.name, []).append(node)
            if node.is_up:
                name = f"/{node.rank}" if name in self.hosts else name
                self.hosts[name] = by_rank.get(node.rank, _NOTHING)

    def _read(self, types: Sequence[str]) -> dict[int | None, Host]:
        graph, states = self._graph, ("up", "free")
        columns = [memoryview(graph._count_by_rank(t, s)).cast("q") for t in types for s in states]
        rows: dict[int | None, tuple[int, ...]] = dict(
            zip(graph.ranks, zip(*columns, strict=True), strict=False)
        )
        alike = {}
        for row, rank in {row: rank for rank, row in rows.items()}.items():
            host = alike[row] = Host({}, {})
            for type, up, free in zip(types, row[::2], row[1::2], strict=True):
                if up:
                    host.free[type], host.used[type] = free, up - free
                    if type not in self._scales:
                        fraction = _FRACTION.fullmatch(graph.find(rank, type=type)[0].unit)
                        self._scales[type] = int(fraction[1]) if fraction else 1
        return {rank: alike[row] for rank, row in rows.items()}

    def size(self, host: str) -> Resources:
        """What is up on a host, as the source counts it."""
        free, used = self.hosts[host]
        parts = ((type, free[type] + used[type], self._scales[type]) for type in free)
        return {type: n / scale if n % scale else n // scale for type, n, scale in parts}

    def count_down(self) -> int:
        return sum(map(len, self._nodes.values())) - len(self.hosts)

    def is_down(self, host: str) -> bool:
        """A host that the graph lacks is not known to be."""
        return host in self._nodes and host not in self.hosts

    def has_jobs(self, host: str) -> bool:
        return host in self._nodes and bool(self._graph.jobs_on(self._nodes[host]))

    def units(self, type: str, amount: float) -> int | Fraction:
        """An amount in the graph's units, exactly. A float means the decimal that it prints as."""
        exact = amount if isinstance(amount, int) else Fraction(repr(amount))
        return exact * self._scales.get(type, _UNSEEN_SCALE)
