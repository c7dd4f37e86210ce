"""A Gang or a Group as plain data, for a snapshot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rgraph._base.quoting import quote
from rgraph._documents.fields import as_unicode, at
from rgraph._errors import FormatError
from rgraph._requests.constraints import constraint_data, constraint_from_data
from rgraph._requests.counts import ONE, count_text
from rgraph._requests.gang import Gang, members_text
from rgraph._requests.group import Group
from rgraph._requests.jobspecs import compile_resources
from rgraph._requests.request import Request
from rgraph._requests.resources import SLOT_TYPES, all_terms
from rgraph._terms import DEFAULT_LABEL, WHOLE_DEVICE, Term

if TYPE_CHECKING:
    from rgraph._formats.snapshot import document as snapshot


def request_of_job(job: snapshot.Job) -> Gang | Group | None:
    with at(f"job {quote(job.id)}"):
        if job.gang is not None and job.group is not None:
            raise FormatError("it is both a gang and a group")
        _check_labels(job)
        if job.group is not None:
            return group_from_data(job.group)
        return None if job.gang is None else gang_from_data(job.gang, "gang")


def _check_labels(job: snapshot.Job) -> None:
    seen = set()
    for i, (part, label, _) in enumerate(job.labels or ()):
        if part is not None and not (job.group and 0 <= part < len(job.group.parts)):
            raise FormatError(f"labels[{i}]: it has no part {quote(part)}")
        if (part, as_unicode(label, f"labels[{i}]")) in seen:
            raise FormatError(f"labels[{i}]: {quote(label)} is repeated")
        seen.add((part, label))


def version_for(gang: Gang) -> int:
    """The first version of the format that can hold a gang."""
    grouping = gang._grouping
    terms = gang._variants[0] + (grouping.leader._variants[0] if grouping.leader else ())
    constraints = [each._constraint for each in (gang, grouping.leader) if each]
    if grouping.amount or grouping.max_per or any(map(_compares, constraints)):
        return 4
    if any(term.fraction or term.requires or term.taskless for term in all_terms(terms)):
        return 4
    return 2 if gang._spill is None else 3


def _compares(constraint: Any) -> bool:
    match constraint:
        case ("not", part):
            return _compares(part)
        case ("and" | "or", parts):
            return any(map(_compares, parts))
    return constraint is not None and constraint[0] == "compare"


def gang_to_data(gang: Gang) -> dict[str, Any]:
    count, within, prefer, slices, leader, amount, max_per, _ = gang._grouping
    fields = {
        "member": shape_to_data(gang._member),
        "count": members_text(amount) if amount else count,
        "within": within,
        "prefer": prefer,
        "slices": dict(slices),
        "max_per": dict(max_per),
        "leader": leader and shape_to_data(leader),
        "duration": gang.duration,
    }
    return _stated(fields, spill=gang._spill)


def gang_from_data(data: snapshot.Gang, place: str) -> Gang:
    return Gang(
        shape_from_data(data.member, f"{place}.member"),
        data.count,
        within=data.within,
        prefer=data.prefer,
        slices=data.slices,
        max_per=data.max_per,
        leader=None if data.leader is None else shape_from_data(data.leader, f"{place}.leader"),
        duration=data.duration,
        spill=data.spill,
    )


def group_to_data(group: Group) -> dict[str, Any]:
    parts = []
    for name, part in group._assembly.parts:
        if isinstance(part, Gang):
            parts.append({"name": name, "gang": gang_to_data(part._untimed())})
        else:
            fields = {
                "name": name,
                "shape": shape_to_data(part),
                "flexible": part._fields.flexible,
            }
            parts.append(_stated(fields, spill=part._spill))
    return _stated({"parts": parts, "within": group._assembly.within, "duration": group.duration})


def group_from_data(data: snapshot.Assembly) -> Group:
    parts: dict[str, Request | Gang] = {}
    for i, part in enumerate(data.parts):
        place = f"group.parts[{i}]"
        if part.name in parts:
            raise FormatError(f"{place}: the name {quote(part.name)} is repeated")
        if part.gang is not None and part.shape is None:
            parts[part.name] = gang_from_data(part.gang, f"{place}.gang")
            if part.flexible or part.spill is not None:
                raise FormatError(f"{place}: `flexible` and `spill` are for a shape, not a gang")
        elif part.shape is not None and part.gang is None:
            shape = shape_from_data(part.shape, f"{place}.shape")
            parts[part.name] = Request(shape, flexible=part.flexible, spill=part.spill)
        else:
            raise FormatError(f"{place}: it needs either a gang or a shape")
    return Group(parts, within=data.within, duration=data.duration)


def _stated(fields: dict[str, Any], spill: bool | None = None) -> dict[str, Any]:
    data = {key: value for key, value in fields.items() if value}
    return data if spill is None else data | {"spill": spill}


def shape_to_data(request: Request) -> dict[str, Any]:
    terms = request._fields.terms
    data: dict[str, Any] = {
        "resources": _resources(terms[0].children if terms[0].implied else terms)
    }
    if terms[0].implied:
        data["one_slot"] = True
    if taskless := {_label(term) for term in all_terms(terms) if term.taskless}:
        data["taskless"] = sorted(taskless)
    if request._constraint is not None:
        data["constraints"] = constraint_data(request._constraint)
    return data


def _resources(terms: tuple[Term, ...]) -> list[dict[str, Any]]:
    fields = (
        {
            "type": term.type,
            "count": term.amount.low
            if term.amount.low == term.amount.high
            else count_text(term.amount),
            "fraction": term.fraction / WHOLE_DEVICE or None,
            "unit": term.unit,
            "exclusive": term.exclusive,
            "requires": term.requires and constraint_data(term.requires),
            "label": _label(term) if term.type in SLOT_TYPES else term.label,
            "with": _resources(term.children) or None,
        }
        for term in terms
    )
    return [{key: value for key, value in each.items() if value is not None} for each in fields]


def _label(slot: Term) -> str:
    return DEFAULT_LABEL if slot.label is None else slot.label


def _with_taskless(terms: tuple[Term, ...], labels: set[str]) -> tuple[Term, ...]:
    return tuple(
        term._replace(
            children=_with_taskless(term.children, labels),
            taskless=term.type in SLOT_TYPES and _label(term) in labels,
        )
        for term in terms
    )


def shape_from_data(data: snapshot.Shape, place: str) -> Request:
    terms = compile_resources(data.resources, f"{place}.resources")
    if data.taskless:
        labels = {_label(term) for term in all_terms(terms) if term.type in SLOT_TYPES}
        if unknown := set(data.taskless) - labels:
            raise FormatError(f"{place}.taskless: no slot has the label {quote(min(unknown))}")
        terms = _with_taskless(terms, set(data.taskless))
    if data.one_slot:
        terms = (Term("slot", ONE, None, terms, implied=True),)
    constraint = constraint_from_data(data.constraints, f"{place}.constraints")
    return Request._of(terms, constraint=constraint)
