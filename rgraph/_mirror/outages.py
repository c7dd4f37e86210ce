"""A source's reasons for holding a node down. They share one outage, which snapshots keep."""

from __future__ import annotations

from collections.abc import Sequence

from rgraph._core import Engine, Vertex
from rgraph._mirror.nodes import Jobs

AND = "; "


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
