"""The commands of `rgraph query`. Their output is resource-query's."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import NamedTuple, TextIO

from rgraph._cli.jobspecs import compile_request
from rgraph._cli.writers import Writer
from rgraph._core import Vertex
from rgraph._errors import FormatError, RGraphError, UnknownResourceError
from rgraph._graph import Graph
from rgraph._quoting import quote
from rgraph._requests.request import Request

_RULE = "INFO: =============================\n"
_WAYS_TO_MATCH = {"allocate": Graph.allocate, "allocate_orelse_reserve": Graph.reserve}


class Quit(Exception):
    """The user has finished."""


class Session:
    def __init__(self, graph: Graph, writer: Writer, out: TextIO) -> None:
        self.graph = graph
        self.writer = writer
        self.out = out
        self.next_job = 1 + max((job for job in graph.jobs if isinstance(job, int)), default=0)
        self.requests: dict[str, Request] = {}
        """By argument. Cleared whenever more input is read, in case a file has been edited."""

    def request(self, jobspec: str) -> Request:
        request = self.requests.get(jobspec)
        if request is None:
            request = self.requests[jobspec] = compile_request(jobspec)
        return request


def match(session: Session, how: str, jobspec: str) -> None:
    place = _WAYS_TO_MATCH.get(how)
    if place is None:
        raise FormatError(f"expected {' or '.join(_WAYS_TO_MATCH)}, not {quote(how)}")
    graph, request, job = session.graph, session.request(jobspec), session.next_job
    held = place(graph, request, job=job)
    session.next_job += 1
    if held is None:
        hopeless = how != "allocate" and not graph.satisfiable(request)
        note = "INFO: Unsatisfiable request\n" if hopeless else ""
        session.out.write(
            f"{_RULE}INFO: No matching resources found\n{note}INFO: JOBID={job}\n{_RULE}"
        )
        return
    state, time = ("RESERVED", int(held.start)) if held.reserved else ("ALLOCATED", "Now")
    session.out.write(
        f"{session.writer(held)}{_RULE}INFO: JOBID={job}\n"
        f"INFO: RESOURCES={state}\nINFO: SCHEDULED AT={time}\n{_RULE}"
    )


def explain(session: Session, jobspec: str) -> None:
    session.out.write(f"{session.graph.explain(session.request(jobspec))}\n")


def cancel(session: Session, job: str) -> None:
    if not (job.isascii() and job.isdecimal() and len(job) < 20):
        raise FormatError(f"{quote(job)} is not a job id")
    session.graph.release(int(job))


def set_status(session: Session, path: str, status: str) -> None:
    if status not in ("up", "down"):
        raise FormatError(f"expected up or down, not {quote(status)}")
    vertices = _look_up(session, path)
    if status == "down":
        session.graph.mark_down(vertices)
        return
    session.graph.mark_up(vertices)
    for vertex in vertices:
        for outage in vertex._outages():
            raise RGraphError(f"{outage.path} stays down until {outage.source} reports it up")


def get_status(session: Session, path: str) -> None:
    """A vertex's own status, whatever its ancestors' is."""
    for vertex in _look_up(session, path):
        session.out.write(f"{vertex.path} is {'down' if vertex._outages() else 'up'}\n")


def _look_up(session: Session, path: str) -> list[Vertex]:
    try:
        return session.graph._select(path)
    except UnknownResourceError:
        # To resource-query, and to scripts that read its output, this is a result and no error.
        session.out.write(f"Could not find path {path} in resource graph.\n")
        return []


def show_help(session: Session) -> None:
    session.out.flush()
    for command in COMMANDS:
        print(f"{command.usage:28}{command.summary} (or: {command.alias})", flush=True)


def finish(session: Session) -> None:
    raise Quit


class Command(NamedTuple):
    name: str
    alias: str
    parameters: tuple[str, ...]
    """The last takes the rest of the line, spaces and all."""
    run: Callable[..., None]
    summary: str

    @property
    def usage(self) -> str:
        return " ".join((self.name, *self.parameters))


COMMANDS = (
    Command("match", "m", ("HOW", "JOBSPEC|SHAPE"), match, f"HOW is {' or '.join(_WAYS_TO_MATCH)}"),
    Command("explain", "why", ("JOBSPEC|SHAPE",), explain, "Say why a job doesn't fit"),
    Command("cancel", "c", ("JOBID",), cancel, "Free a job's resources"),
    Command("set-status", "t", ("PATH", "up|down"), set_status, "Mark a vertex up or down"),
    Command("get-status", "e", ("PATH",), get_status, "Show a vertex's own status"),
    Command("help", "h", (), show_help, "List the commands"),
    Command("quit", "q", (), finish, "Leave"),
)
_BY_WORD = {word: command for command in COMMANDS for word in (command.name, command.alias)}


def execute(session: Session, line: str) -> None:
    """Run a line of input. An error is one line on stderr."""
    words = line.split()
    if not words or words[0][0] == "#":
        return
    command = _BY_WORD.get(words[0])
    if command is None:
        _complain(session, f"unknown command {quote(words[0])}; try help")
        return
    wanted = len(command.parameters)
    if len(words) > wanted + 1 > 1:
        words = line.rstrip().split(None, wanted)
    if len(words) != wanted + 1:
        _complain(session, f"usage: {command.usage}")
        return
    try:
        command.run(session, *words[1:])
    except RGraphError as error:
        _complain(session, f"{command.name}: {error}")


def _complain(session: Session, message: str) -> None:
    session.out.flush()  # keeps the two streams in order where they meet
    print(f"ERROR: {message}", file=sys.stderr)
