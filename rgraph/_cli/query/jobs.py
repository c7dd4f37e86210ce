"""The commands that list jobs, and that give or take the resources in a file."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from time import perf_counter

from rgraph._base.quoting import printable, quote
from rgraph._cli.arguments import read_resources
from rgraph._cli.query.core import Session, report_match, report_refusal, whole_number
from rgraph._core import Allocation
from rgraph._documents import read
from rgraph._documents.fields import at
from rgraph._errors import ConflictError, FormatError, RGraphError, UnknownJobError
from rgraph._formats.layout import CONTAINMENT
from rgraph._formats.listings import list_job


def update(
    session: Session, _how: str, reader: str, file: str, id: str, start: str, duration: str
) -> None:
    """As in resource-query, it is the start that decides whether this is a reservation."""
    from rgraph._formats.claims import has_edges_in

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
        report_refusal(session, job, perf_counter() - began)
        raise
    took = perf_counter() - began
    session.history[job] = held.start, file, took
    text = ""  # resource-query shows a job only along the edges of the subsystem that it searches
    if session.subsystem == CONTAINMENT:
        text = session.writer(held, ())
    elif has_edges_in(resources, session.subsystem):
        text = session.writer(list_job(graph, held, session.subsystem), ())
    report_match(session, text, held, job, took)


def partial_cancel(session: Session, id: str, reader: str, file: str, _stats: str = "") -> None:
    from rgraph._formats.claims import ranks_to_release

    graph = session.graph
    held = graph.jobs[session.job_id(id)]
    if held.reserved:
        raise FormatError(f"job {quote(held.job)} is a reservation, so can only be cancelled whole")
    resources = read_resources(reader, file)
    with at(quote(file)):
        graph.release(held.job, ranks_to_release(graph, held, resources))


def info(session: Session, id: str) -> None:
    job = session.job_id(id)
    if job not in session.history:
        raise UnknownJobError(f"no job {quote(job)}")
    _describe(session, job)
    if (held := session.graph.jobs.get(job)) is not None:
        for line in _pieces(held):
            session.say(printable(f"INFO: {line}", whole=True))


def _pieces(job: Allocation, prefix: str = "") -> Iterator[str]:
    """Where each part of a group is, and each member of a gang."""
    for name, part in job.parts.items():
        yield f"part {name}: {_whereabouts(part)}"
        yield from _pieces(part, f"part {name}, ")
    if job._gang() and not job.parts:
        yield from (f"{prefix}member {i}: {_whereabouts(m)}" for i, m in enumerate(job.members))


def _whereabouts(piece: Allocation) -> str:
    if ranks := piece.ranks:
        return f"rank{'s' * (len(ranks) > 1)} {ranks}"
    return "no rank" if piece.vertices() else "nothing"


def list_jobs(session: Session) -> None:
    for job in sorted(session.history, key=lambda job: (isinstance(job, str), job)):
        _describe(session, job)


def stat(session: Session) -> None:
    times = [took for _, _, took in session.history.values()]
    session.say(
        f"INFO: Num. of Jobs Matched: {len(times)}\n"
        f"INFO: Min. Match Time: {min(times, default=0):g}\n"
        f"INFO: Max. Match Time: {max(times, default=0):g}\n"
        f"INFO: Avg. Match Time: {sum(times) / max(len(times), 1):g}"
    )
    graph = session.graph
    for type in graph._types(parents_only=False):
        used, touched = (graph.count(type, "allocated", fractional=f) for f in (True, False))
        if used != float(touched):
            line = f"INFO: In Use: {used:.15g} {type}, on {touched} of {graph.count(type)}"
            session.say(printable(line, whole=True))


def cat(session: Session, file: str) -> None:
    """Tabs and line ends are the file's layout. Any other control character is escaped."""
    pieces = re.split(r"(\t|\r?\n)", read(file).data.decode())
    pieces[::2] = [printable(piece, whole=True) for piece in pieces[::2]]
    text = "".join(pieces).removesuffix("\n")
    session.say(f"{text}\nINFO: Jobspec in {printable(file, whole=True)}")


def _describe(session: Session, job: int | str) -> None:
    start, source, took = session.history[job]
    held = session.graph.jobs.get(job)
    state = "CANCELED" if held is None else "RESERVED" if held.reserved else "ALLOCATED"
    session.say(printable(f"INFO: {job}, {state}, {int(start)}, {source}, {took:g}", whole=True))
