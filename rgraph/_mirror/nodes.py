"""What every source that keeps nodes and their usage in a graph needs.

A source's reasons for holding a node down share one outage, so that snapshots keep them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import TypeAlias

from rgraph._base.quoting import quote
from rgraph._core import Engine, Vertex
from rgraph._errors import FormatError
from rgraph._terms import MAX_COUNT

Jobs: TypeAlias = list[int | str]

AND = "; "
_MAX_RESOURCES = 2000  # half of the types that a graph has room for


def reasons_on(vertex: Vertex, source: str) -> list[str]:
    return [
        reason
        for outage in vertex._outages()
        if outage.source == source
        for reason in outage.reason.split(AND)
    ]


def set_reasons(graph: Engine, vertex: Vertex, source: str, reasons: Sequence[str]) -> Jobs:
    """Each new reason hits the jobs: they run on through a drain, and must hear of a crash."""
    if not reasons:
        graph.mark_up(vertex, source=source)
        return []
    before, reason = set(reasons_on(vertex, source)), AND.join(reasons)
    graph.mark_down(vertex, source=source, reason=reason)
    return [] if before.issuperset(reason.split(AND)) else graph.jobs_on(vertex)


def check_room(
    graph: Engine,
    known: set[str],
    amounts: Sequence[Mapping[str, int]],
    type_of: Callable[[str], str] = str,
) -> None:
    """Refuse sizes and usage that might overflow the graph's counts, or its table of types.

    `known` has the resources that the source has brought so far, and gains the new ones.
    """
    resources = set(chain.from_iterable(amounts))
    if len(known) + len(resources - known) > _MAX_RESOURCES:
        raise FormatError(f"message: it brings the kinds of resource to over {_MAX_RESOURCES}")
    of_all_kinds = sum([sum(each.values()) for each in amounts])  # a bound that is quick to find
    for resource in sorted(resources):
        type = type_of(resource)
        room = MAX_COUNT - graph.count(type) - graph.count(type, "allocated")
        if of_all_kinds >= room and sum(each.get(resource, 0) for each in amounts) >= room:
            raise FormatError(f"message: it brings {quote(resource)} to over {MAX_COUNT} units")
    known.update(resources)
