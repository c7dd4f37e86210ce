"""The commands that list jobs and end them."""

from __future__ import annotations

import re

from rgraph._base.quoting import printable, quote
from rgraph._cli.arguments import read_resources, whole_number
from rgraph._cli.query.session import Session
from rgraph._documents import read
from rgraph._documents.fields import at
from rgraph._errors import FormatError, UnknownJobError
from rgraph._formats.claims import ranks_to_release


def cancel(session: Session, id: str, _stats: str = "") -> None:
    session.graph.release(_job(session, id))


def partial_cancel(session: Session, id: str, reader: str, file: str, _stats: str = "") -> None:
    graph = session.graph
    held = graph.jobs[_job(session, id)]
    if held.reserved:
        raise FormatError(f"job {quote(held.job)} is a reservation, so can only be cancelled whole")
    resources = read_resources(reader, file)
    with at(quote(file)):
        graph.release(held.job, ranks_to_release(graph, held, resources))


def info(session: Session, id: str) -> None:
    job = _job(session, id)
    if job not in session.history:
        raise UnknownJobError(f"no job {quote(job)}")
    _describe(session, job)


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


def cat(session: Session, file: str) -> None:
    """Tabs and line ends are the file's layout. Any other control character is escaped."""
    pieces = re.split(r"(\t|\r?\n)", read(file).data.decode())
    pieces[::2] = [printable(piece, whole=True) for piece in pieces[::2]]
    text = "".join(pieces).removesuffix("\n")
    session.say(f"{text}\nINFO: Jobspec in {printable(file, whole=True)}")


def _job(session: Session, word: str) -> int | str:
    """A snapshot's jobs may have text for ids."""
    return word if word in session.history else whole_number(word, "a job id")


def _describe(session: Session, job: int | str) -> None:
    start, source, took = session.history[job]
    held = session.graph.jobs.get(job)
    state = "CANCELED" if held is None else "RESERVED" if held.reserved else "ALLOCATED"
    session.say(printable(f"INFO: {job}, {state}, {int(start)}, {source}, {took:g}", whole=True))
