"""How Flux is told of resources: the answer to `sched.resource-status`, and a job's summary."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rgraph._core import Hostlist, IdSet
from rgraph._flux.marks import SOURCE
from rgraph._formats.r.execution import read_lite, write_execution
from rgraph._graph import Graph
from rgraph._terms import LITE_TYPES

_Leaves = tuple[int | None, str, Iterable[int]]  # a rank, a type and ids


def resource_status(graph: Graph, expiration: float | None = None) -> dict[str, Any]:
    """All, down and allocated resources, each as R, with the properties that tell queues apart.

    `marked` is our addition: what is down only by an operator's word, unknown to Flux.
    """
    everything = graph.to_r()["execution"] | {"expiration": expiration or 0.0}
    properties = {name: IdSet(ranks) for name, ranks in everything.get("properties", {}).items()}
    down = [vertex for type in LITE_TYPES for vertex in graph.find(type=type, state="down")]
    marked = (v for v in down if all(outage.source == SOURCE for outage in v.why_down))
    return {
        "all": {"version": 1, "execution": everything},
        "down": _r(graph, properties, ((v.rank, v.type, [v.id]) for v in down)),
        "allocated": _r(graph, properties, _given(graph)),
        "marked": _r(graph, properties, ((v.rank, v.type, [v.id]) for v in marked)),
    }


def resource_summary(r: Mapping[str, Any]) -> str:
    """A job's R on one line, such as `rank[3-4]/core[0-3],gpu0 rank5/core0`."""
    words = []
    for ranks, children in sorted(read_lite(r)[0], key=lambda entry: next(iter(entry.ranks))):
        inside = (type + _bracketed(children[type]) for type in LITE_TYPES if children.get(type))
        words.append(f"rank{_bracketed(ranks)}/{','.join(inside)}")
    return " ".join(words)


def _bracketed(ids: IdSet) -> str:
    return f"[{ids}]" if len(ids) > 1 else str(ids)


def _given(graph: Graph) -> Iterator[_Leaves]:
    """What the jobs' Rs list. A job may block more, such as the rest of its node or socket."""
    for held in graph.jobs.values():
        for type in () if held.reserved else LITE_TYPES:
            yield from ((rank, type, ids) for rank, ids in held.ids(type).items())


def _r(graph: Graph, properties: Mapping[str, IdSet], leaves: Iterable[_Leaves]) -> dict[str, Any]:
    ids: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for rank, type, some in leaves:
        if rank is not None:
            ids[rank][type] += some
    alike: defaultdict[tuple[tuple[str, IdSet], ...], list[int]] = defaultdict(list)
    for rank in sorted(ids):
        alike[tuple((type, IdSet(each)) for type, each in ids[rank].items())].append(rank)
    entries = [(IdSet(ranks), dict(children)) for children, ranks in alike.items()]
    hosts = Hostlist(graph.by_rank[rank].name for rank in sorted(ids))
    listed = IdSet(ids)
    holders = {name: both for name, ranks in properties.items() if (both := ranks & listed)}
    return {"version": 1, "execution": write_execution(entries, hosts, holders, 0.0, None)}
