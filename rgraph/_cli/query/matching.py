"""The commands that give jobs resources: `match`, `multi-match` and `update`."""

from __future__ import annotations

import math
import os
from time import perf_counter
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._cli.arguments import read_resources, whole_number
from rgraph._cli.query.session import RULE, Session
from rgraph._core import Allocation
from rgraph._documents.fields import at
from rgraph._errors import ConflictError, FormatError, RGraphError
from rgraph._formats.claims import has_edges_in
from rgraph._formats.layout import CONTAINMENT
from rgraph._formats.listings import list_job
from rgraph._requests.resources import SLOT_TYPES


class Way(NamedTuple):
    holds: bool
    may_wait: bool
    says_if_hopeless: bool


WAYS = {
    "allocate": Way(holds=True, may_wait=False, says_if_hopeless=False),
    "allocate_with_satisfiability": Way(holds=True, may_wait=False, says_if_hopeless=True),
    "allocate_orelse_reserve": Way(holds=True, may_wait=True, says_if_hopeless=True),
    "without_allocating": Way(holds=False, may_wait=False, says_if_hopeless=False),
    "without_allocating_future": Way(holds=False, may_wait=True, says_if_hopeless=True),
}
SATISFIABILITY = "satisfiability"

_NO_MATCH = f"{RULE}INFO: No matching resources found\n"
_HOPELESS = "INFO: Unsatisfiable request\n"


def match(session: Session, how: str, jobspec: str) -> bool:
    """Returns whether it fitted."""
    if how == SATISFIABILITY:
        return _satisfiability(session, jobspec)
    holds, may_wait, says_if_hopeless = WAYS[how]
    graph, job = session.graph, session.next_job
    while job in session.history or job in session.windows:
        job += 1
    try:
        request = session.request(jobspec)
    except FormatError:
        if os.path.isfile(jobspec):
            session.write(f"{_NO_MATCH}INFO: JOBID={job}\n{RULE}")
        raise
    began = perf_counter()
    if not holds:
        held = graph.match(request, reserve=may_wait)
    else:
        held = graph.reserve(request, job=job) if may_wait else graph.allocate(request, job=job)
        session.next_job = job + 1
    took = perf_counter() - began
    if held is None:
        note = _HOPELESS if says_if_hopeless and not graph.satisfiable(request) else ""
        _conclude(session, f"{_NO_MATCH}{note}INFO: JOBID={job}\n", took)
        _give_reasons(session, jobspec)
        return False
    if holds:
        session.history[job] = held.start, jobspec, took
    text = session.writer(held, request._fields.terms)
    _conclude(session, text + _verdict(held, job, holds), took)
    return True


def multi_match(session: Session, how: str, *jobspecs: str) -> None:
    for jobspec in jobspecs:
        if not match(session, how, jobspec):
            break


def explain(session: Session, jobspec: str) -> None:
    session.write(f"{session.graph.explain(session.request(jobspec))}\n")


def update(
    session: Session, _how: str, reader: str, file: str, id: str, start: str, duration: str
) -> None:
    """As in resource-query, it is the start that decides whether this is a reservation."""
    graph, job = session.graph, whole_number(id, "a job id")
    first, length = whole_number(start, "a start time"), whole_number(duration, "a duration")
    last = math.inf if graph.expiration is None else graph.expiration
    if not length or first + length > last:
        raise FormatError(f"{length} seconds from {first} is not within 0 to {last:.15g}")
    if job in graph.jobs:
        raise ConflictError(f"job {job} already exists")
    resources = read_resources(reader, file)
    session.next_job = job + 1
    began = perf_counter()
    try:
        with at(quote(file)):
            held = graph.claim(resources, job=job, start=first, end=first + length)
    except RGraphError:
        _conclude(session, f"{_NO_MATCH}INFO: JOBID={job}\n", perf_counter() - began)
        raise
    took = perf_counter() - began
    session.history[job] = held.start, file, took
    text = ""  # resource-query shows a job only along the edges of the subsystem that it searches
    if session.subsystem == CONTAINMENT:
        text = session.writer(held, ())
    elif has_edges_in(resources, session.subsystem):
        text = session.writer(list_job(graph, held, session.subsystem), ())
    _conclude(session, text + _verdict(held, job, True), took)


def _satisfiability(session: Session, jobspec: str) -> bool:
    request = session.request(jobspec)
    began = perf_counter()
    possible = session.graph.satisfiable(request)
    verdict = "INFO: Satisfiable request\n" if possible else _HOPELESS
    _conclude(session, RULE + verdict, perf_counter() - began)
    if not possible:
        _give_reasons(session, jobspec)
    return possible


def _verdict(held: Allocation, job: int, holds: bool) -> str:
    state, time = ("RESERVED", int(held.start)) if held.reserved else ("ALLOCATED", "Now")
    return (
        f"{RULE}INFO: JOBID={job}\n"
        f"INFO: RESOURCES={state if holds else 'MATCHED'}\nINFO: SCHEDULED AT={time}\n"
    )


def _conclude(session: Session, text: str, took: float) -> None:
    if session.timed:
        session.write(text)
        session.say(f"INFO: ELAPSE={took:.6f}")
        text = ""
    session.write(text + RULE)


def _give_reasons(session: Session, jobspec: str) -> None:
    """A script is told, once, only of a type that the graph lacks: it may be a misspelling."""
    if session.interactive:
        explain(session, jobspec)
    elif jobspec not in session.refused:
        session.refused.add(jobspec)
        pending = list(session.request(jobspec)._fields.terms)
        for term in pending:
            pending += term.children
            if term.type not in SLOT_TYPES and not session.graph.count(term.type):
                session.complain(
                    f"{quote(jobspec)}: the graph has no {quote(term.type)}", "WARNING"
                )
                return
