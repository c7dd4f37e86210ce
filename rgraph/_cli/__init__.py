"""The `rgraph` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from rgraph import __version__
from rgraph._base.quoting import printable
from rgraph._cli.streams import STDOUT
from rgraph._documents.inputs import recording_inputs
from rgraph._errors import RGraphError

# Each is a module of this package, with a function `configure`.
_PROGRAMS = {
    "query": "match jobs against a graph, as Fluxion's resource-query does",
    "show": "summarise a graph and what is down in it, or map it in a web page",
    "replay": "run a job trace through a queue, and report utilisation and waits",
    "convert": "write a graph in another format",
    "diff": "say how two graphs differ",
    "flux": "schedule a Flux instance, or audit its scheduler",
    "kubernetes": "say where a Kubernetes job would go",
    "plan": "say which nodes to launch, retire and terminate, and why",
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
    words = sys.argv[1:] if argv is None else argv
    # Importing the other programs would take longer than loading most graphs.
    needed = words[:1] if words and words[0] in _PROGRAMS else _PROGRAMS
    for name, summary in _PROGRAMS.items():
        program = programs.add_parser(name, help=summary, description=summary)
        if name in needed:
            import_module(f"{__name__}.{name}").configure(program)
    options = parser.parse_args(words)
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
