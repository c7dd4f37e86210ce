"""The answer to `sched.resource-status`: all, down and allocated resources, each as R."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from rgraph import Graph, Hostlist, IdSet
from rgraph._flux.marks import SOURCE
from rgraph._formats.execution import write_execution
from rgraph._terms import LITE_TYPES

_Leaves = tuple[int | None, str, Iterable[int]]  # a rank, a type and ids


def resource_status(graph: Graph) -> dict[str, Any]:
    """`marked` is our addition: what is down only by an operator's word, unknown to Flux."""
    down = [vertex for type in LITE_TYPES for vertex in graph.find(type=type, state="down")]
    marked = (v for v in down if all(outage.source == SOURCE for outage in v.why_down))
    return {
        "all": {"version": 1, "execution": graph.to_r()["execution"]},
        "down": _r(graph, ((v.rank, v.type, [v.id]) for v in down)),
        "allocated": _r(graph, _given(graph)),
        "marked": _r(graph, ((v.rank, v.type, [v.id]) for v in marked)),
    }


def _given(graph: Graph) -> Iterator[_Leaves]:
    """What the jobs' Rs list. A job may block more, such as the rest of its node or socket."""
    for held in graph.jobs.values():
        for type in () if held.reserved else LITE_TYPES:
            yield from ((rank, type, ids) for rank, ids in held.ids(type).items())


def _r(graph: Graph, leaves: Iterable[_Leaves]) -> dict[str, Any]:
    ids: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for rank, type, some in leaves:
        if rank is not None:
            ids[rank][type] += some
    alike: defaultdict[tuple[tuple[str, IdSet], ...], list[int]] = defaultdict(list)
    for rank in sorted(ids):
        alike[tuple((type, IdSet(each)) for type, each in ids[rank].items())].append(rank)
    entries = [(IdSet(ranks), dict(children)) for children, ranks in alike.items()]
    hosts = Hostlist(graph.by_rank[rank].name for rank in sorted(ids))
    return {"version": 1, "execution": write_execution(entries, hosts, {}, 0.0, None)}
