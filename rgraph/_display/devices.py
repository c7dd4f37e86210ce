"""Which jobs have only part of a device, and how large a part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from rgraph._core import Allocation, Part, Vertex
from rgraph._graph import Graph
from rgraph._terms import WHOLE_DEVICE

Sharers: TypeAlias = Mapping[Vertex, Mapping[int | str, float]]
"""For each device that running jobs have parts of, the part that each has."""


def read_sharers(graph: Graph) -> Sharers:
    types = graph._types(parents_only=False)
    sharers: defaultdict[Vertex, dict[int | str, float]] = defaultdict(dict)
    for job, held in graph.jobs.items():
        if not held.reserved:
            for device, share in shares_of(held, types).items():
                sharers[device][job] = share
    return dict(sharers)


def shares_of(job: Allocation, types: Iterable[str]) -> dict[Vertex, float]:
    """A job's parts of devices of some types, counted as `Allocation.amount` counts them."""
    devices = {v for type in types if _is_split(job, type) for v in job.vertices(type)}
    shares: dict[Vertex, float] = {}
    for vertex, _, amount, is_held in job._outline(implied=True) if devices else ():
        if vertex in devices and not is_held:
            shares[vertex] = 1 / WHOLE_DEVICE
        elif isinstance(amount, float):
            shares[vertex] = amount
        elif (device := vertex.parent) in shares:
            parts = min(WHOLE_DEVICE, amount * WHOLE_DEVICE // max(1, vertex.size))
            shares[device] = max(shares[device], parts / WHOLE_DEVICE)
    return shares


def _is_split(job: Allocation, type: str) -> bool:
    return isinstance(job.amount(type), float)


def has_only_pools(part: Part) -> bool:
    """Whether a Part inside a node is of devices that have pools."""
    pools = part.children
    return bool(pools) and part.size == 1 and not part.divisible and all(p.divisible for p in pools)
