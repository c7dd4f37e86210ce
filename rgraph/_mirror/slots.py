"""Mirrors a machine that is divided into slots, where a job must fit in one.

Each slot is a vertex in the node, with pools of its own.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from rgraph._core import Engine, Part, Vertex
from rgraph._mirror.nodes import Jobs
from rgraph._mirror.pools import Amounts, Units, sync_pools


class Slot(NamedTuple):
    name: str
    sizes: Amounts
    whole: str | None
    """If it runs one job at a time, the type that a job takes all of."""
    usage: Mapping[str, Amounts]
    """By job: the part of the machine's usage that is here."""


def sync_slots(
    graph: Engine,
    node: Vertex,
    type: str,
    slots: Sequence[Slot],
    unit_of: Units,
    is_recharged: Callable[[int | str], bool],
) -> Jobs:
    """Add, resize and remove the vertices of a `type` in a node, as `sync_pools` does pools."""
    present = [vertex for vertex in node.children if vertex.type == type]
    names = {vertex.name for vertex in present}
    ids = count(1 + max((vertex.id for vertex in present), default=-1))
    if new := [Part(type, (next(ids),), names=(s.name,)) for s in slots if s.name not in names]:
        present += graph._build(node, new)
    hit, wanted = [], {slot.name: slot for slot in slots}
    for vertex in present:
        slot = wanted.get(vertex.name) or Slot(vertex.name, {}, None, {})
        pools, sizes = {}, dict(slot.sizes)
        whole = sizes.pop(slot.whole, 0) if slot.whole else 0
        for child in vertex.children:
            if child.unit != unit_of(child.type):
                continue
            if child._divisible:
                pools[child.type] = child
            elif (child.type, child.size) == (slot.whole, whole):
                whole = 0
            else:
                hit += graph.jobs_on(child)
                graph.remove(child)
        if slot.whole and whole:
            graph._build(
                vertex, [Part(slot.whole, (0,), size=whole, unit=unit_of(slot.whole) or "")]
            )
        hit += sync_pools(graph, vertex, pools, sizes, unit_of, is_recharged)
        if vertex.name not in wanted and not vertex.children and not vertex._outages():
            graph.remove(vertex)
    return hit


def charge_slots(
    graph: Engine,
    node: Vertex,
    type: str,
    slots: Sequence[Slot],
    usage: Mapping[str, Amounts],
    prefix: str,
) -> None:
    """Charge jobs that hold none of the pools yet, each in its slots. Their ids get a `prefix`.

    `set_usage` fills a node's pools from first to last. So the slots are filled in that order,
    and a job with no name plugs the room that is left in each until the last is done.
    """
    wanted = {slot.name: slot for slot in slots}
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for vertex in node.children:
        if vertex.type == type and (slot := wanted.get(vertex.name)):
            for job, amounts in slot.usage.items():
                totals[job].update(amounts)
                graph.set_usage(node, totals[job], job=prefix + job)
            for kind, size in slot.sizes.items():
                totals[""][kind] += max(0, size - graph.count(kind, "allocated", under=vertex))
            graph.set_usage(node, totals[""], job=prefix)
    graph.set_usage(node, {}, job=prefix)
    for job, amounts in usage.items():
        if amounts != totals[job]:  # some of it is in no known slot
            graph.set_usage(node, amounts, job=prefix + job)
