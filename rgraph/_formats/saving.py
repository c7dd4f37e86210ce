"""Writes a whole graph in a named format, reads that back, and says what the format leaves out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rgraph._documents import Document, parse_json
from rgraph._documents.fields import as_choice, as_mapping, at
from rgraph._formats.jgf.writer import graph_to_jgf
from rgraph._formats.layout import Layout
from rgraph._formats.r.document import graph_to_r, read_r

if TYPE_CHECKING:
    from rgraph._core import Engine

_JOBS, _CLOCK, _EXPIRATION = "jobs and downtime", "the current time", "the expiration"
_POLICY, _REASONS = "the policy", "the sources and reasons of outages"

LEAVES_OUT = {
    "snapshot": (),
    "r": (_JOBS, _CLOCK, _POLICY, _REASONS),
    "jgf": (_JOBS, _CLOCK, _POLICY, _REASONS, _EXPIRATION),
    "graphml": (_JOBS, _CLOCK, _POLICY),
    "dot": (_JOBS, _CLOCK, _POLICY, _EXPIRATION),
}


def encode(graph: Engine, format: str) -> bytes:
    """Each writer is imported when it is first needed."""
    match as_choice(format, LEAVES_OUT, "format"):
        case "snapshot":
            from rgraph._formats.snapshot.document import write_snapshot

            return write_snapshot(graph)
        case "graphml":
            from rgraph._formats.graphml.graphs import write_graphml

            return write_graphml(graph)
        case "dot":
            from rgraph._formats.dot import write_dot

            return write_dot(graph)
        case _:
            import json

            document = graph_to_r(graph) if format == "r" else graph_to_jgf(graph)
            return f"{json.dumps(document)}\n".encode()


def decode(document: Document, format: str) -> Layout:
    """Read what `encode` wrote, in any format but DOT, with the readers and limits of `load`."""
    if format == "snapshot":
        from rgraph._formats.snapshot.document import read_snapshot

        parsed = parse_json(document)
        with at(document.name):
            return read_snapshot(as_mapping(parsed, "snapshot"))
    if format == "graphml":
        from rgraph._documents.markup import parse_xml
        from rgraph._formats.graphml.graphs import read_graphml

        root = parse_xml(document)
        with at(document.name):
            return read_graphml(root)
    from rgraph._formats.jgf.reader import read_jgf
    from rgraph._formats.jgf.schema import parse_around_graph

    parsed = parse_around_graph(document)
    with at(document.name):
        return read_r(parsed) if format == "r" else read_jgf(parsed)


def losses(graph: Engine, format: str) -> list[str]:
    """What this graph has and the format can't keep."""
    has = {
        _JOBS: graph._job_ids() or graph._window_ids(),
        _CLOCK: graph.now,
        _POLICY: graph._policy_name() != "lonode",
        _EXPIRATION: graph.expiration is not None,
        _REASONS: any(outage[1:] != ("admin", "") for outage in graph.outages),
    }
    return [what for what in LEAVES_OUT[format] if has[what]]
