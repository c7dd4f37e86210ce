"""The outages that an operator gives the scheduler, in a form that outlives a reload or a restart.

The record is {"version": 1, "marks": [[path, rank, reason], ...], "identities": [...],
"extents": [...]}. The rank is null above the nodes. For each mark in turn, `identities` has [host,
ranks, under], by which its vertex is found again when its path or rank has changed, and `extents`
has the hardware that it stood for. Any of those may be null, and so may all.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import Vertex
from rgraph._documents.fields import as_list, as_mapping, as_text, as_unicode, mismatch
from rgraph._errors import FormatError
from rgraph._flux.extents import Finder, Target, read_extent, write_extent
from rgraph._flux.identity import Place, read_identity, write_identity
from rgraph._graph import Graph

SOURCE = "admin"
_VERSION = 1

_log = logging.getLogger(__name__)


class _Mark(NamedTuple):
    target: Target
    reason: str


class Marks:
    """A mark on a vertex that the graph lacks, such as on an excluded rank, is kept for later."""

    def __init__(self, graph: Graph, record: object = None) -> None:
        self._graph = graph
        self._marks: dict[Place | int, _Mark] = {}  # those kept for later go by a number
        finder = Finder(graph)
        for mark in [] if record is None else _read(record):
            vertices, missing = finder.locate(mark.target)
            self._mark(vertices, mark.reason, finder)
            place, identity, _ = mark.target
            if identity and [place] == [(v.path, v.rank) for v in vertices]:
                target = self._marks[place].target  # its namesakes may be away only for now
                self._marks[place] = _Mark(target._replace(identity=identity), mark.reason)
            for target in missing:
                self._marks[len(self._marks)] = _Mark(target, mark.reason)
        if kept := [m.target.place.path for key, m in self._marks.items() if isinstance(key, int)]:
            message = "%d of the marks name nothing here and are kept for later, such as %s"
            _log.warning(message, len(kept), quote(kept[0]))

    @property
    def record(self) -> dict[str, Any]:
        marks = self._marks.values()
        return {
            "version": _VERSION,
            "marks": [[*mark.target.place, mark.reason] for mark in marks],
            "identities": [write_identity(mark.target.identity) for mark in marks],
            "extents": [write_extent(mark.target.extent) for mark in marks],
        }

    def down(self, where: object, reason: object) -> int:
        """Returns how many vertices `where` names."""
        vertices, text = self._select(where), as_text(reason, "reason")
        self._mark(vertices, text, Finder(self._graph))
        return len(vertices)

    def up(self, where: object) -> tuple[int, list[str]]:
        """Returns how many marks were lifted, and what else keeps anything in them down."""
        vertices = self._select(where)
        lifted = self._graph.mark_up(vertices, source=SOURCE)
        for vertex in vertices:
            self._marks.pop(Place(vertex.path, vertex.rank), None)
        down = self._graph.find(vertices, state="down")
        others = (outage for vertex in down for outage in vertex.why_down)
        causes = (f"{path} is still down: {reason or source}" for path, source, reason in others)
        return lifted, list(dict.fromkeys(causes))

    def _mark(self, vertices: list[Vertex], reason: str, finder: Finder) -> None:
        self._graph.mark_down(vertices, source=SOURCE, reason=reason)
        for vertex in vertices:
            target = finder.describe(vertex)
            self._marks[target.place] = _Mark(target, reason)

    def _select(self, where: object) -> list[Vertex]:
        vertices = self._graph._select(as_text(where, "where"))
        if not vertices:
            raise FormatError(f"where: {quote(where)} names nothing")
        return vertices


def _read(record: object) -> list[_Mark]:
    fields = as_mapping(record, "marks", required=("version", "marks"))
    if fields["version"] != _VERSION:
        raise mismatch("marks: version", str(_VERSION), fields["version"])
    items = as_list(fields["marks"], "marks")
    identities, extents = (_beside(fields, key, len(items)) for key in ("identities", "extents"))
    marks = []
    for i, item in enumerate(items):
        match item:
            case [str(path), int() | None as rank, str(reason)]:
                identity = read_identity(identities[i], f"identities[{i}]")
                extent = read_extent(extents[i], f"extents[{i}]")
                target = Target(Place(path, rank), identity, extent)
                marks.append(_Mark(target, as_unicode(reason, f"marks[{i}]")))
            case _:
                raise mismatch(f"marks[{i}]", "a path, a rank and a reason", item)
    return marks


def _beside(fields: Mapping[str, Any], key: str, marks: int) -> Sequence[object]:
    """A list with an item for each mark, which a record from an earlier release lacks."""
    items = as_list(fields.get(key) or [None] * marks, key)
    if len(items) != marks:
        raise FormatError(f"{key}: {len(items)} for {marks} marks")
    return items
