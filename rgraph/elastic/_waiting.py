"""Sorts demand into kinds, so that the rest of a plan costs the same for one task or a million."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from rgraph._documents.fields import mismatch
from rgraph._graph import Graph
from rgraph.elastic._values import Demand, Shape

Kind: TypeAlias = tuple[Shape, bool]
"""A shape, and whether its tasks have ids."""


def as_demands(demand: object) -> list[Demand]:
    if isinstance(demand, str | bytes | Mapping) or not isinstance(demand, Iterable):
        raise mismatch("demand", "a list of Demand", demand)
    demands = []
    for index, each in enumerate(demand):
        if not isinstance(each, Demand):
            raise mismatch(f"demand[{index}]", "a Demand", each)
        demands.append(each)
    return demands


def by_kind(demands: list[Demand], graph: Graph) -> dict[Kind, list[Demand]]:
    """What really waits. An id counts once for each shape, and not at all if its job runs."""
    jobs = set(graph.jobs)
    counted: dict[Shape, list[Demand]] = {}
    named: dict[Shape, dict[int | str, Demand]] = {}
    for each in demands:
        if not (each._shape and each._count):
            continue
        if (id := each._id) is None:
            counted.setdefault(each._shape, []).append(each)
        elif id not in jobs or graph.jobs[id].reserved:
            named.setdefault(each._shape, {})[id] = each
    kinds = {(shape, True): list(by_id.values()) for shape, by_id in named.items()}
    return kinds | {(shape, False): alike for shape, alike in counted.items()}


def last(demands: list[Demand], count: int) -> Iterator[Demand]:
    """The demands that the last `count` tasks belong to, cut down to those tasks."""
    served = sum(each.count for each in demands) - count
    for each in demands:
        if served <= 0:
            yield each
        elif served < each.count:
            yield each._with_count(each.count - served)
        served -= each.count
