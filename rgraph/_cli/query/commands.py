"""The table of `rgraph query`'s commands."""

from __future__ import annotations

from functools import partial

from rgraph._base.quoting import quote
from rgraph._cli.arguments import READERS
from rgraph._cli.query import core, jobs, resources
from rgraph._cli.query.browsing import BROWSING
from rgraph._cli.query.core import Command, Session
from rgraph._cli.query.gangs import GANGS
from rgraph._cli.query.syntax import Kind, Parameter, choice
from rgraph._errors import FormatError
from rgraph._graph.criteria import WORDS


class Quit(Exception):
    """The user has finished."""


def show_help(session: Session, word: str | None = None) -> None:
    from rgraph._cli.query import manual

    if word is None:
        session.say((manual.overview if session.interactive else manual.listing)(COMMANDS))
    elif word in BY_WORD:
        session.say(manual.describe(BY_WORD[word]))
    else:
        raise FormatError(f"unknown command {quote(word)}")


def finish(session: Session) -> None:
    raise Quit


_JOBSPEC = Parameter("JOBSPEC", Kind.JOBSPEC)
_WHERE = Parameter("WHERE", Kind.PLACE)
_JOB = Parameter("JOBID", Kind.JOB)
_FILE = Parameter("FILE", Kind.FILE)
_READER = choice(*READERS, name="FORMAT")
_STATS = choice("stats", optional=True)

COMMANDS = (
    Command(
        "match",
        ("m",),
        (choice(*core.WAYS, core.SATISFIABILITY, name="HOW"), _JOBSPEC),
        core.match,
        "Find resources for a jobspec file or a shape",
        ("match allocate node=2/gpu=4", "match allocate_orelse_reserve job.yaml"),
    ),
    Command(
        "multi-match",
        ("M",),
        (choice(*core.WAYS, name="HOW"), _JOBSPEC._replace(repeats=True)),
        core.multi_match,
        "Match several jobs, and stop at the first that doesn't fit",
        ("multi-match allocate node=2 [core=8;gpu]",),
    ),
    Command(
        "explain",
        ("why",),
        (_JOBSPEC,),
        core.explain,
        "Say why a job doesn't fit",
        ("explain node=64",),
    ),
    Command(
        "update",
        ("u",),
        (
            choice("allocate", "reserve"),
            _READER,
            _FILE,
            *(Parameter(name, Kind.TEXT) for name in ("JOBID", "START", "DURATION")),
        ),
        jobs.update,
        "Give a job exactly the resources in a file",
        ("update allocate jgf job.json 7 0 3600",),
    ),
    Command("cancel", ("c",), (_JOB, _STATS), core.cancel, "Free a job's resources", ("cancel 1",)),
    Command(
        "partial-cancel",
        ("pc",),
        (_JOB, _READER, _FILE, _STATS),
        jobs.partial_cancel,
        "Free a job's share of the ranks in a file",
        ("partial-cancel 1 rv1exec R.json",),
    ),
    *GANGS,
    Command("list", ("l",), (), jobs.list_jobs, "List the jobs"),
    Command("info", ("i",), (_JOB,), jobs.info, "Show one job", ("info 1",)),
    Command("stat", ("s", "stats"), (), jobs.stat, "Show how long the matches took"),
    Command("cat", ("a",), (_FILE,), jobs.cat, "Print a jobspec file", ("cat job.yaml",)),
    Command(
        "find",
        ("f",),
        (Parameter("EXPRESSION", Kind.TEXT, WORDS),),
        resources.find,
        "Show the vertices that meet some criteria",
        ("find status=down", "find names=node[0-3] and (sched-now=allocated or property=big)"),
    ),
    Command(
        "set-status",
        ("t",),
        (_WHERE, choice("up", "down")),
        core.set_status,
        "Mark vertices up or down",
        ("set-status node3 down", "set-status /cluster0/rack0 up"),
    ),
    Command(
        "get-status",
        ("e",),
        (_WHERE,),
        core.get_status,
        "Show a vertex's own status",
        ("get-status node[0-3]",),
    ),
    Command(
        "set-property",
        ("p",),
        (_WHERE, Parameter("NAME=VALUE", Kind.TEXT)),
        resources.set_property,
        "Give vertices a property",
        ("set-property node3 perf_class=1",),
    ),
    Command(
        "get-property",
        ("g",),
        (_WHERE,),
        resources.get_property,
        "Show a vertex's properties",
        ("get-property node3",),
    ),
    Command(
        "remove-property",
        (),
        (_WHERE, Parameter("NAME", Kind.TEXT)),
        resources.remove_property,
        "Take a property from vertices",
        ("remove-property node3 perf_class",),
    ),
    Command(
        "attach",
        ("j",),
        (_FILE,),
        resources.attach,
        "Merge in the graph in a file",
        ("attach more.json",),
    ),
    Command(
        "remove",
        (),
        (_WHERE, choice("true", "false", optional=True)),
        resources.remove,
        "Take subtrees out; true insists on a path, and false on ranks",
        ("remove node3", "remove /cluster0/rack1 true"),
    ),
    *BROWSING,
    Command(
        "help",
        ("h",),
        (Parameter("COMMAND", Kind.COMMAND, optional=True),),
        show_help,
        "List the commands, or describe one",
        ("help match",),
    ),
    Command("quit", ("q",), (), finish, "Leave"),
)
BY_WORD = {word: command for command in COMMANDS for word in (command.name, *command.aliases)}

execute = partial(core.run_lines, BY_WORD)
"""Runs a list of lines in a session."""
