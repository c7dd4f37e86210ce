"""The commands of `rgraph query`. Their output is resource-query's."""

from __future__ import annotations

from collections.abc import Mapping

from rgraph._cli.session import Quit, Session
from rgraph._cli.syntax import Command, Kind, Parameter, choice
from rgraph._core import Vertex
from rgraph._errors import FormatError, RGraphError, UnknownResourceError
from rgraph._graph import Graph
from rgraph._quoting import quote

_RULE = "INFO: =============================\n"
_WAYS_TO_MATCH = {"allocate": Graph.allocate, "allocate_orelse_reserve": Graph.reserve}


def match(session: Session, how: str, jobspec: str) -> None:
    place = _WAYS_TO_MATCH[how]
    graph, request, job = session.graph, session.request(jobspec), session.next_job
    held = place(graph, request, job=job)
    session.next_job += 1
    if held is None:
        hopeless = how != "allocate" and not graph.satisfiable(request)
        note = "INFO: Unsatisfiable request\n" if hopeless else ""
        session.out.write(
            f"{_RULE}INFO: No matching resources found\n{note}INFO: JOBID={job}\n{_RULE}"
        )
        if session.interactive:
            explain(session, jobspec)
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
        print(f"{command.usage:28}{command.summary} (or: {', '.join(command.aliases)})", flush=True)


def finish(session: Session) -> None:
    raise Quit


_JOBSPEC = Parameter("JOBSPEC|SHAPE", Kind.JOBSPEC)
_PLACE = Parameter("PATH", Kind.PLACE)
_JOB = Parameter("JOBID", Kind.JOB)

COMMANDS = (
    Command(
        "match",
        ("m",),
        (choice(*_WAYS_TO_MATCH, name="HOW"), _JOBSPEC),
        match,
        "Find resources for a job",
        ("match allocate node=2/gpu=4",),
    ),
    Command(
        "explain", ("why",), (_JOBSPEC,), explain, "Say why a job doesn't fit", ("explain node=64",)
    ),
    Command("cancel", ("c",), (_JOB,), cancel, "Free a job's resources", ("cancel 1",)),
    Command(
        "set-status",
        ("t",),
        (_PLACE, choice("up", "down")),
        set_status,
        "Mark vertices up or down",
        ("set-status node3 down",),
    ),
    Command(
        "get-status",
        ("e",),
        (_PLACE,),
        get_status,
        "Show a vertex's own status",
        ("get-status node3",),
    ),
    Command("help", ("h",), (), show_help, "List the commands"),
    Command("quit", ("q",), (), finish, "Leave"),
)
BY_WORD = {word: command for command in COMMANDS for word in (command.name, *command.aliases)}


def execute(session: Session, line: str, commands: Mapping[str, Command] = BY_WORD) -> None:
    """Run a line of input. An error is one line on stderr."""
    line = line.strip()
    if not line or line[0] == "#":
        return
    word = line.split(None, 1)[0]
    command = commands.get(word)
    if command is None:
        session.complain(f"unknown command {quote(word)}; try help")
        return
    try:
        command.run(session, *command.arguments(line))
    except RGraphError as error:
        session.complain(f"{command.name}: {error}")
