"""Builds a throwaway graph from free amounts, so that the engine can say where things would go."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import TypeAlias

from rgraph._core import Part
from rgraph._graph import Graph
from rgraph._mirror.pools import pool_part

Sizes: TypeAlias = tuple[tuple[str, int], ...]
"""The type and size of each pool of one node. One whose size is not above 0 is left out."""


def scratch_graph(
    nodes: Sequence[Sizes],
    levels: Sequence[str] = (),
    paths: Sequence[Sequence[str]] = (),
) -> Graph:
    """A graph whose nodes have their ranks and ids in the order given.

    `levels` are the types of the domains above the nodes, widest first. If there are any, `paths`
    names the domains of each node, and the nodes of one domain must be next to one another.
    """

    @cache
    def pools(sizes: Sizes) -> list[Part]:
        return [pool_part(type, size) for type, size in sizes if size > 0]

    def parts(ranks: Sequence[int], depth: int) -> list[Part]:
        if depth == len(levels):
            alike = ((sizes, list(run)) for sizes, run in groupby(ranks, nodes.__getitem__))
            return [Part("node", run, pools(sizes), ranks=run) for sizes, run in alike]
        domains = (list(run) for _, run in groupby(ranks, lambda rank: paths[rank][depth]))
        return [Part(levels[depth], run[:1], parts(run, depth + 1)) for run in domains]

    graph = Graph()
    graph._build(graph._roots[0], parts(range(len(nodes)), 0))
    return graph
