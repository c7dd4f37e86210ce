"""The commands that define gangs and groups, and that change the jobs that are placed."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from time import perf_counter
from typing import Any

from rgraph._base.quoting import printable, quote
from rgraph._cli.query.core import Command, Session, report_match, report_refusal, whole_number
from rgraph._cli.query.syntax import Kind, Parameter, regrouped
from rgraph._core import Allocation, IdSet
from rgraph._documents.fields import as_mapping, mismatch
from rgraph._errors import FormatError
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.repair import Repair

_GROUP_OPTIONS = ("within", "duration")
_GANG_OPTIONS = ("within", "prefer", "slices", "max_per", "leader", "duration", "constraints")


def define_gang(session: Session, name: str, count: str, *words: str) -> None:
    member, *rest = regrouped(words)
    options = _options(session, _pairs(rest), _GANG_OPTIONS)
    session.named[_name(name)] = Gang(_request(session, member), count, **options)


def define_group(session: Session, name: str, *words: str) -> None:
    pairs = _pairs(regrouped(words))
    options = {key: pairs.pop(key) for key in _GROUP_OPTIONS if key in pairs}
    parts = {part: _request(session, jobspec) for part, jobspec in pairs.items()}
    session.named[_name(name)] = Group(parts, **_options(session, options, _GROUP_OPTIONS))


def grow(session: Session, id: str, more: str) -> None:
    job = session.job_id(id)
    wanted = whole_number(more, "a number") if more.isdigit() else session.request(more)
    _report(session, job, partial(session.graph.grow, job, wanted))


def repair(session: Session, id: str, *sources: str) -> None:
    graph, job, only = session.graph, session.job_id(id), sources or None
    if not _report(session, job, partial(graph.repair, job, sources=only)) and session.interactive:
        session.write_line(str(graph.explain(Repair(job, sources=only))))


def cancel_members(session: Session, id: str, members: str) -> None:
    session.graph.release(session.job_id(id), members=IdSet(members))


def _report(session: Session, job: int | str, change: Callable[[], Allocation | None]) -> bool:
    """Show all that a job has after a change, as a match is shown. Returns whether it was made."""
    began = perf_counter()
    held = change()
    took, id = perf_counter() - began, printable(str(job), whole=True)
    if held is None:
        report_refusal(session, id, took)
    else:
        report_match(session, session.writer(held, ()), held, id, took)
    return held is not None


def _name(word: str) -> str:
    """The `@` tells it from a shape."""
    if not re.fullmatch(r"@[\w-]+", word):
        raise mismatch("NAME", "a name such as @workers", word)
    return word


def _request(session: Session, jobspec: str) -> Any:
    session.inputs.add(jobspec)
    return session.request(jobspec)


def _pairs(words: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        key, _, value = word.partition("=")
        if not (key and value):
            raise FormatError(f"expected KEY=VALUE, not {quote(word)}")
        if key in pairs:
            raise FormatError(f"{quote(key)} is given twice")
        pairs[key] = value
    return pairs


def _options(session: Session, pairs: dict[str, str], known: Collection[str]) -> dict[str, Any]:
    options = dict(as_mapping(pairs, "options", known=known))
    for key, text in pairs.items():
        if key == "leader":
            options[key] = _request(session, text)
        elif key == "duration":
            options[key] = whole_number(text, "a duration")
        elif key == "constraints" and (quoted := re.fullmatch(r'"([^"]*)"', text)):
            options[key] = quoted[1]
        elif key in ("slices", "max_per"):
            options[key] = _numbers_by_type(text, key)
    return options


def _numbers_by_type(text: str, place: str) -> dict[str, int]:
    items = [item.rpartition(":") for item in text.split(",")]
    types = {type for type, _, _ in items}
    if "" in types or len(types) < len(items):
        raise mismatch(place, "a number for each of some types, such as node:1,rack:4", text)
    return {type: whole_number(number, f"a number for {place}") for type, _, number in items}


def _offered(options: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{option}=" for option in options)


_NAME = Parameter("@NAME", Kind.TEXT)
_JOB = Parameter("JOBID", Kind.JOB)
_GANG_OPTION = Parameter("OPTION", Kind.TEXT, _offered(_GANG_OPTIONS), optional=True, repeats=True)
_GROUP_OPTION = _GANG_OPTION._replace(choices=_offered(_GROUP_OPTIONS))

GANGS = (
    Command(
        "gang",
        (),
        (_NAME, Parameter("COUNT", Kind.TEXT), Parameter("JOBSPEC", Kind.JOBSPEC), _GANG_OPTION),
        define_gang,
        "Name a gang of alike members, for use as a JOBSPEC",
        ("gang @workers 2-8 [core=4;gpu] within=rack max_per=node:1", "match allocate @workers"),
    ),
    Command(
        "group",
        (),
        (_NAME, Parameter("PART=JOBSPEC", Kind.TEXT, repeats=True), _GROUP_OPTION),
        define_group,
        "Name a job of several parts, for use as a JOBSPEC",
        ("group @train head=core=8 workers=@workers within=rack", "match allocate @train"),
    ),
    Command(
        "grow",
        (),
        (_JOB, Parameter("NUMBER|JOBSPEC", Kind.JOBSPEC)),
        grow,
        "Add members to a gang, or resources to any other job",
        ("grow 1 4", "grow 2 gpu=0.5"),
    ),
    Command(
        "cancel-members",
        (),
        (_JOB, Parameter("MEMBERS", Kind.TEXT)),
        cancel_members,
        "Free some members of a gang, counting from 0",
        ("cancel-members 1 2-3",),
    ),
    Command(
        "repair",
        (),
        (_JOB, Parameter("SOURCE", Kind.TEXT, optional=True, repeats=True)),
        repair,
        "Move the members that are down, or those that some sources hold down",
        ("repair 1", "repair 1 admin"),
    ),
)
