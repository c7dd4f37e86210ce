"""The outages that an operator gives the scheduler, in a form that outlives a reload or a restart.

The record is {"version": 1, "marks": [[path, rank, reason], ...], "identities": [...]}. The rank is
null above the nodes. For each mark in turn, `identities` has [host, ranks, under], by which its
vertex is found again when its path or rank has changed. An identity may be null, and so may all.
"""

from __future__ import annotations

import logging
from typing import Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import Vertex
from rgraph._documents.fields import as_idset, as_list, as_mapping, as_text, as_unicode, mismatch
from rgraph._errors import FormatError
from rgraph._flux.identity import Directory, Identity, Place
from rgraph._graph import Graph

SOURCE = "admin"
_VERSION = 1

_log = logging.getLogger(__name__)


class _Mark(NamedTuple):
    place: Place
    identity: Identity | None
    reason: str


class Marks:
    """A mark on a vertex that the graph lacks, such as on an excluded rank, is kept for later."""

    def __init__(self, graph: Graph, record: object = None) -> None:
        self._graph = graph
        self._marks: dict[Place | int, _Mark] = {}  # those kept for later go by a number
        directory = Directory(graph)
        for i, mark in enumerate([] if record is None else _read(record)):
            if vertices := directory.locate(mark.place, mark.identity):
                self._mark(vertices, mark.reason, directory)
                if mark.identity and [mark.place] == [(v.path, v.rank) for v in vertices]:
                    self._marks[mark.place] = mark  # its namesakes may be away only for now
            else:
                self._marks[i] = mark
        if kept := [mark.place.path for key, mark in self._marks.items() if key != mark.place]:
            message = "%d of the marks name nothing here and are kept for later, such as %s"
            _log.warning(message, len(kept), quote(kept[0]))

    @property
    def record(self) -> dict[str, Any]:
        return {
            "version": _VERSION,
            "marks": [[*mark.place, mark.reason] for mark in self._marks.values()],
            "identities": [_write_identity(mark.identity) for mark in self._marks.values()],
        }

    def down(self, where: object, reason: object) -> int:
        """Returns how many vertices `where` names."""
        vertices, text = self._select(where), as_text(reason, "reason")
        self._mark(vertices, text, Directory(self._graph))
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

    def _mark(self, vertices: list[Vertex], reason: str, directory: Directory) -> None:
        self._graph.mark_down(vertices, source=SOURCE, reason=reason)
        for vertex in vertices:
            place = Place(vertex.path, vertex.rank)
            self._marks[place] = _Mark(place, directory.identify(vertex), reason)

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
    identities = as_list(fields.get("identities") or [None] * len(items), "identities")
    if len(identities) != len(items):
        raise FormatError(f"identities: {len(identities)} for {len(items)} marks")
    marks = []
    for i, (item, identity) in enumerate(zip(items, identities, strict=True)):
        match item:
            case [str(path), int() | None as rank, str(reason)]:
                known_by = _read_identity(identity, f"identities[{i}]")
                marks.append(_Mark(Place(path, rank), known_by, as_unicode(reason, f"marks[{i}]")))
            case _:
                raise mismatch(f"marks[{i}]", "a path, a rank and a reason", item)
    return marks


def _read_identity(item: object, place: str) -> Identity | None:
    match item:
        case None:
            return None
        case [str(host), str(ranks), None]:
            return Identity(host, as_idset(ranks, place), None)
        case [str() | None as host, str(ranks), [*under]]:
            return Identity(host, as_idset(ranks, place), tuple(as_text(n, place) for n in under))
    raise mismatch(place, "a host, its ranks and a list of names", item)


def _write_identity(identity: Identity | None) -> list[Any] | None:
    if identity is None:
        return None
    host, ranks, under = identity
    return [host, str(ranks), None if under is None else list(under)]
