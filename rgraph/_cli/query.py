"""`rgraph query`: its flags, the graph that they name, and the loop that reads commands."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from typing import Any, TextIO

from rgraph._cli.commands import COMMANDS, execute
from rgraph._cli.jobspecs import END_OF_TIME
from rgraph._cli.session import Quit, Session
from rgraph._cli.writers import WRITERS
from rgraph._documents import Document, parse_json, read
from rgraph._errors import FormatError
from rgraph._formats.fields import at
from rgraph._formats.loading import READERS
from rgraph._graph import Graph, generate, load

STDIN, STDOUT = 0, 1

_BUILT_IN = "rack=4/node=8/[socket=2/[core=16;gpu=2];memory=512{unit:GB}]"
_PROMPT = "rgraph> "
_CHUNK = 1 << 16


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.epilog = f"Commands: {', '.join(command.name for command in COMMANDS)}."
    add = parser.add_argument
    add("-L", "--load-file", metavar="FILE", help=f"the graph (default: {_BUILT_IN})")
    add("-f", "--load-format", choices=READERS, help="the graph's format (default: detect it)")
    add("--acquire", metavar="FILE", help="resource.acquire responses to apply, one on each line")
    add("-P", "--match-policy", metavar="POLICY", default="first", help="default: first")
    add("-F", "--match-format", choices=WRITERS, default="simple", help="default: simple")
    add("-S", "--match-subsystems", choices=["CA"], type=str.upper, help="CA: containment")
    add("-p", "--prune-filters", metavar="FILTERS", help="ignored: every type is always counted")
    add("-t", "--test-output", metavar="FILE", help="write results here instead of to stdout")
    add("-d", "--disable-prompt", action="store_true", help="show no prompt on a terminal")


def run(options: argparse.Namespace) -> None:
    graph = _open_graph(options)
    graph.expiration = END_OF_TIME
    prompt = "" if options.disable_prompt or not os.isatty(STDIN) else _PROMPT
    # Results have a buffer of their own, whatever PYTHONUNBUFFERED says.
    to_file = options.test_output is not None
    target = options.test_output if to_file else STDOUT
    with open(target, "w", _CHUNK, "utf-8", "backslashreplace", closefd=to_file) as out:
        interactive = not to_file and os.isatty(STDIN) and os.isatty(STDOUT)
        session = Session(graph, WRITERS[options.match_format], out, interactive=interactive)
        try:
            for lines in _batches(out, prompt):
                session.requests.clear()
                for line in lines:
                    execute(session, line)
        except Quit:
            pass


def _open_graph(options: argparse.Namespace) -> Graph:
    policy = options.match_policy
    if options.load_file is not None:
        graph = load(options.load_file, format=options.load_format, policy=policy)
    elif options.acquire is not None:
        graph = Graph(policy=policy)
    else:
        graph = generate(_BUILT_IN, policy=policy)
    if options.acquire is not None:
        feed(graph, options.acquire)
    return graph


def feed(graph: Graph, path: str) -> None:
    from rgraph.adapters.acquire import AcquireAdapter

    adapter = AcquireAdapter(graph)
    name, data = read(path)
    if not data.strip():
        raise FormatError(f"{name}: it is empty")
    for number, line in enumerate(data.splitlines(), 1):
        if line.strip():
            message = _parse_line(name, number, line)
            with at(f"{name}:{number}"):
                adapter.apply(message)


def _parse_line(name: str, number: int, line: bytes) -> Any:
    try:
        return parse_json(Document(name, line))
    except FormatError:
        # Fail again with the line in its place, so that the message has the right number.
        return parse_json(Document(name, b"\n" * (number - 1) + line))


def _batches(out: TextIO, prompt: str) -> Iterator[list[str]]:
    """The lines of input as they arrive. Output is flushed only before a read, which may wait."""
    unfinished = bytearray()
    while True:
        out.flush()
        if prompt:
            print(prompt, end="", flush=True)
        chunk = os.read(STDIN, _CHUNK)
        if not chunk:
            break
        finished, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield _decode(unfinished + finished).split("\n")
            unfinished.clear()
        unfinished += rest
    if prompt:
        print()
    yield [_decode(unfinished)]


def _decode(text: bytearray) -> str:
    return text.decode("utf-8-sig", "surrogateescape")
