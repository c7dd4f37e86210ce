"""The `rgraph` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from rgraph import __version__
from rgraph._base.quoting import printable
from rgraph._cli import convert, diff, flux, kubernetes, plan, query, replay, show
from rgraph._cli.streams import STDOUT
from rgraph._documents.inputs import recording_inputs
from rgraph._errors import RGraphError

_PROGRAMS = {
    "query": (query.configure, "match jobs against a graph, as Fluxion's resource-query does"),
    "show": (show.configure, "summarise a graph and what is down in it, or map it in a web page"),
    "replay": (
        replay.configure,
        "run a job trace through a queue, and report utilisation and waits",
    ),
    "convert": (convert.configure, "write a graph in another format"),
    "diff": (diff.configure, "say how two graphs differ"),
    "flux": (flux.configure, "schedule a Flux instance, or audit its scheduler"),
    "kubernetes": (kubernetes.configure, "say where a Kubernetes job would go"),
    "plan": (plan.configure, "say which nodes to launch, retire and terminate, and why"),
}

# A shell's statuses for the signals that end a program quietly.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """The message may repeat an argument, such as a file's name from a shell's glob."""
        super().error(printable(message, whole=True))


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="rgraph", description="A resource graph for schedulers.")
    parser.add_argument("--version", action="version", version=f"rgraph {__version__}")
    programs = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (configure, summary) in _PROGRAMS.items():
        configure(programs.add_parser(name, help=summary, description=summary))
    options = parser.parse_args(argv)
    try:
        with recording_inputs():
            options.run(options)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except OSError as error:
        _discard_output()
        facts = map(printable, filter(None, (error.filename, error.strerror)))
        print("rgraph", *facts, sep=": ", file=sys.stderr)
        return 1
    except RGraphError as error:
        print(f"rgraph: {error}", file=sys.stderr)
        return 1
    return 0


def _discard_output() -> None:
    """Or Python would try to flush it again at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), STDOUT)
