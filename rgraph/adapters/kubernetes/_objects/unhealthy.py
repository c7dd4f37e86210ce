"""The devices that a node has but doesn't offer: a second pool of their type, which is down."""

from __future__ import annotations

from collections.abc import Mapping

from rgraph._core import Engine, Part, Vertex
from rgraph.adapters.kubernetes._objects.names import POD, SOURCE, resource_name, resource_type

UNHEALTHY = "kubernetes:unhealthy"
"""The property that tells such a pool from the healthy one."""

_OUTAGE = (SOURCE, "unhealthy: in the node's capacity, but not allocatable")


def unhealthy_parts(sizes: Mapping[str, int]) -> list[Part]:
    marks = {UNHEALTHY: ""}
    return [
        Part(resource_type(name), (1,), size=size, divisible=True, properties=marks, down=[_OUTAGE])
        for name, size in sorted(sizes.items())
    ]


def unhealthy_pools(node: Vertex) -> dict[str, Vertex]:
    """By resource name."""
    return {
        name: child
        for child in node.children
        if UNHEALTHY in child.properties and (name := resource_name(child.type))
    }


def sync_unhealthy(graph: Engine, node: Vertex, sizes: Mapping[str, int]) -> None:
    """An empty pool stays for the user's outage, job or window. Pods must be charged afresh."""
    pools = unhealthy_pools(node)
    for name, pool in pools.items():
        is_kept = (
            name in sizes
            or any(outage.source != SOURCE for outage in pool._outages())
            or any(not str(job).startswith(POD) for job in graph._holders(pool))
        )
        if not is_kept:
            graph.remove(pool)
        elif pool.size != sizes.get(name, 0):
            graph.resize(pool, pool.type, sizes.get(name, 0))
    if new := {name: size for name, size in sizes.items() if name not in pools}:
        graph._build(node, unhealthy_parts(new))
