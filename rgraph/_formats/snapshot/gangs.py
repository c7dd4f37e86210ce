"""A Gang as plain data, for a snapshot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rgraph._requests.constraints import constraint_data, constraint_from_data
from rgraph._requests.counts import ONE
from rgraph._requests.gang import Gang
from rgraph._requests.jobspecs import compile_resources
from rgraph._requests.request import Request
from rgraph._terms import Term

if TYPE_CHECKING:
    from rgraph._core import Query
    from rgraph._formats.snapshot import document as snapshot


def gang_to_data(gang: Gang) -> dict[str, Any]:
    count, within, prefer, slices, leader = gang._grouping
    fields = {
        "member": _shape_to_data(gang._member),
        "count": count,
        "within": within,
        "prefer": prefer,
        "slices": dict(slices),
        "leader": leader and _shape_to_data(leader),
        "duration": gang.duration,
    }
    data = {key: value for key, value in fields.items() if value}
    return data if gang._spill is None else data | {"spill": gang._spill}


def gang_from_data(data: snapshot.Gang) -> Gang:
    return Gang(
        _shape_from_data(data.member, "gang.member"),
        data.count,
        within=data.within,
        prefer=data.prefer,
        slices=data.slices,
        leader=None if data.leader is None else _shape_from_data(data.leader, "gang.leader"),
        duration=data.duration,
        spill=data.spill,
    )


def _shape_to_data(request: Query) -> dict[str, Any]:
    terms = request._variants[0]
    data: dict[str, Any] = {
        "resources": _resources(terms[0].children if terms[0].implied else terms)
    }
    if terms[0].implied:
        data["one_slot"] = True
    if request._constraint is not None:
        data["constraints"] = constraint_data(request._constraint)
    return data


def _resources(terms: tuple[Term, ...]) -> list[dict[str, Any]]:
    fields = (
        {
            "type": term.type,
            "count": term.amount.low,
            "unit": term.unit,
            "exclusive": term.exclusive,
            "label": "default" if term.type == "slot" else term.label,
            "with": _resources(term.children) or None,
        }
        for term in terms
    )
    return [{key: value for key, value in each.items() if value is not None} for each in fields]


def _shape_from_data(data: snapshot.Shape, place: str) -> Request:
    terms = compile_resources(data.resources, f"{place}.resources")
    if data.one_slot:
        terms = (Term("slot", ONE, None, terms, implied=True),)
    constraint = constraint_from_data(data.constraints, f"{place}.constraints")
    return Request._of(terms, constraint=constraint)
