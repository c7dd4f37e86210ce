"""The outages that an operator gives the scheduler, in a form that outlives a reload.

The record is {"version": 1, "marks": [[path, rank, reason], ...]}. A path can repeat, as host names
can, so the rank tells such vertices apart. It is null above the nodes.
"""

from __future__ import annotations

from typing import Any

from rgraph import Graph, Vertex
from rgraph._errors import FormatError
from rgraph._fields import as_list, as_mapping, as_text, as_unicode, mismatch
from rgraph._quoting import quote

SOURCE = "admin"
_VERSION = 1


class Marks:
    """A mark on a vertex that the graph lacks, such as on an excluded rank, is kept for later."""

    def __init__(self, graph: Graph, record: object = None) -> None:
        self._graph = graph
        self._reasons = {} if record is None else _read(record)
        if self._reasons:
            for vertex in graph.find():
                if (reason := self._reasons.get((vertex.path, vertex.rank))) is not None:
                    graph.mark_down(vertex, source=SOURCE, reason=reason)

    @property
    def record(self) -> dict[str, Any]:
        marks = [[*place, reason] for place, reason in self._reasons.items()]
        return {"version": _VERSION, "marks": marks}

    def down(self, where: object, reason: object) -> int:
        """Returns how many vertices `where` names."""
        vertices, text = self._select(where), as_text(reason, "reason")
        self._graph.mark_down(vertices, source=SOURCE, reason=text)
        self._reasons |= {(vertex.path, vertex.rank): text for vertex in vertices}
        return len(vertices)

    def up(self, where: object) -> tuple[int, list[str]]:
        """Returns how many marks were lifted, and what else keeps anything in them down."""
        vertices = self._select(where)
        lifted = self._graph.mark_up(vertices, source=SOURCE)
        for vertex in vertices:
            self._reasons.pop((vertex.path, vertex.rank), None)
        down = self._graph.find(vertices, state="down")
        others = (outage for vertex in down for outage in vertex.why_down)
        causes = (f"{path} is still down: {reason or source}" for path, source, reason in others)
        return lifted, list(dict.fromkeys(causes))

    def _select(self, where: object) -> list[Vertex]:
        vertices = self._graph._select(as_text(where, "where"))
        if not vertices:
            raise FormatError(f"where: {quote(where)} names nothing")
        return vertices


def _read(record: object) -> dict[tuple[str, int | None], str]:
    fields = as_mapping(record, "marks", required=("version", "marks"))
    if fields["version"] != _VERSION:
        raise mismatch("marks: version", str(_VERSION), fields["version"])
    reasons = {}
    for i, mark in enumerate(as_list(fields["marks"], "marks")):
        match mark:
            case [str(path), int() | None as rank, str(reason)]:
                reasons[path, rank] = as_unicode(reason, f"marks[{i}]")
            case _:
                raise mismatch(f"marks[{i}]", "a path, a rank and a reason", mark)
    return reasons
