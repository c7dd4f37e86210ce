"""The requests and workloads that a queue's entries share, each as JSON text."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta

from rgraph._core import Query, Workload
from rgraph._documents.fields import at
from rgraph._documents.schemas import decode
from rgraph._errors import FormatError
from rgraph._formats.layout import CONTAINMENT
from rgraph._formats.snapshot import document as snapshot
from rgraph._formats.snapshot import gangs
from rgraph._requests.fragmentation import LeastFragmentation
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request


class Kind(snapshot.Record):
    """A request with no time limit."""

    shape: snapshot.Shape | None = None
    subsystem: str = CONTAINMENT
    flexible: bool = False
    spill: bool | None = None
    gang: snapshot.Gang | None = None
    group: snapshot.Assembly | None = None


class Definition(Kind):
    workload: list[tuple[Kind, Annotated[float, Meta(gt=0)]]] | None = None


@lru_cache(maxsize=4096)
def write_definition(defined: Query | Workload) -> str:
    """Reads it back, since one that would not load would take the whole journal with it."""
    if isinstance(defined, Workload):
        data: dict[str, Any] = {"workload": [(_to_data(kind), w) for kind, w in defined.requests]}
    else:
        data = _to_data(defined)
    text = json.dumps(data, separators=(",", ":"))
    with at("it can't be saved, because it would not load"):
        read_definition(text)
    return text


def read_definition(text: str) -> Request | Gang | Group | LeastFragmentation:
    definition = decode(parse_text(text, "definition"), Definition, "definition")
    if definition.workload is None:
        return _from_data(definition)
    return LeastFragmentation({_from_data(kind): weight for kind, weight in definition.workload})


def parse_text(text: str, place: str) -> Any:
    """Users' text is JSON within the JSON, as only that can spell half of a surrogate pair."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise FormatError(f"{place}: it is not JSON that can be read") from None


def _to_data(kind: Query) -> dict[str, Any]:
    if isinstance(kind, Gang):
        return {"gang": gangs.gang_to_data(kind)}
    if isinstance(kind, Group):
        return {"group": gangs.group_to_data(kind)}
    assert isinstance(kind, Request)
    options = {name: getattr(kind._fields, name) for name in ("subsystem", "flexible", "spill")}
    stated = {name: value for name, value in options.items() if value != getattr(Kind(), name)}
    return {"shape": gangs.shape_to_data(kind)} | stated


def _from_data(kind: Kind) -> Request | Gang | Group:
    match kind.shape, kind.gang, kind.group:
        case snapshot.Shape() as shape, None, None:
            plain = gangs.shape_from_data(shape, "shape")
            return Request(
                plain, subsystem=kind.subsystem, flexible=kind.flexible, spill=kind.spill
            )
        case None, snapshot.Gang() as gang, None:
            return gangs.gang_from_data(gang, "gang")
        case None, None, snapshot.Assembly() as group:
            return gangs.group_from_data(group)
    raise FormatError("a request needs just one of `shape`, `gang` and `group`")
