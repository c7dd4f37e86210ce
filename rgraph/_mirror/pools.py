"""Makes a node's pools agree with the sizes that its source reports."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeAlias

from rgraph._core import Engine, Part, Vertex
from rgraph._mirror.nodes import Jobs

Amounts: TypeAlias = Mapping[str, int]
Units: TypeAlias = Callable[[str], str | None]
"""Gives the unit of one of a source's types, and None for any other type."""


@lru_cache(maxsize=256)
def pool_part(type: str, size: int, unit: str = "") -> Part:
    return Part(type, (0,), size=size, unit=unit, divisible=True)


def sync_pools(
    graph: Engine,
    node: Vertex,
    pools: Mapping[str, Vertex],
    sizes: Amounts,
    unit_of: Units,
    is_recharged: Callable[[int | str], bool],
) -> Jobs:
    """Resize, remove and add pools. Returns the jobs on those that shrank below their use.

    `pools` are those of the node's that belong to the source. They and `sizes` are by type.
    An empty pool stays for an outage, or for a job unless the source is about to charge it afresh.
    """
    hit = []
    for type, pool in pools.items():
        size = sizes.get(type, 0)
        if size < min(pool.size, graph.count(type, "allocated", under=node)):
            hit += graph.jobs_on(pool)
        # A device plugin that restarts reports none for a while, which must cost the user nothing.
        is_kept = size or pool._outages()
        if not is_kept and all(map(is_recharged, graph._holders(pool))):
            graph.remove(pool)
        elif size != pool.size:
            graph.resize(pool, type, size)
    if new := sorted(type for type, size in sizes.items() if size and type not in pools):
        graph._build(node, [pool_part(type, sizes[type], unit_of(type) or "") for type in new])
    return hit
