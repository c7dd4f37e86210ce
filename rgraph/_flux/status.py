"""The answer to `sched.resource-status`: all, down and allocated resources, each as R."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rgraph import Graph, Hostlist, IdSet, Vertex
from rgraph._flux.marks import SOURCE
from rgraph._formats.execution import LITE_TYPES, write_execution


def resource_status(graph: Graph) -> dict[str, Any]:
    """`marked` is our addition: what is down only by an operator's word, unknown to Flux."""
    down, allocated = (
        [vertex for type in LITE_TYPES for vertex in graph.find(type=type, state=state)]
        for state in ("down", "allocated")
    )
    marked = (v for v in down if all(outage.source == SOURCE for outage in v.why_down))
    return {
        "all": {"version": 1, "execution": graph.to_r()["execution"]},
        "down": _r(graph, down),
        "allocated": _r(graph, allocated),
        "marked": _r(graph, marked),
    }


def _r(graph: Graph, leaves: Iterable[Vertex]) -> dict[str, Any]:
    ids: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for leaf in leaves:
        if leaf.rank is not None:
            ids[leaf.rank][leaf.type].append(leaf.id)
    alike: defaultdict[tuple[tuple[str, IdSet], ...], list[int]] = defaultdict(list)
    for rank in sorted(ids):
        alike[tuple((type, IdSet(each)) for type, each in ids[rank].items())].append(rank)
    entries = [(IdSet(ranks), dict(children)) for children, ranks in alike.items()]
    hosts = Hostlist(graph.by_rank[rank].name for rank in sorted(ids))
    return {"version": 1, "execution": write_execution(entries, hosts, {}, 0.0, None)}
