"""`rgraph query`: its flags, the graph that they name, and the loop that reads commands."""

from __future__ import annotations

import argparse
import gc
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from time import perf_counter
from typing import TextIO

from rgraph._base.collector import collector_paused
from rgraph._base.files import replacing
from rgraph._base.quoting import quote
from rgraph._cli.acquire import add_acquire, feed
from rgraph._cli.arguments import add_format, comma_list
from rgraph._cli.overwriting import GuardedOutput, protect_inputs
from rgraph._cli.query.commands import COMMANDS, Quit, execute
from rgraph._cli.query.core import END_OF_TIME, Session
from rgraph._cli.query.scripts import batches
from rgraph._cli.streams import STDIN, STDOUT, as_file, is_stdout, open_stream, write_output
from rgraph._errors import FormatError
from rgraph._formats.layout import CONTAINMENT
from rgraph._formats.listings import roots
from rgraph._formats.match_formats import writers
from rgraph._graph import Graph, generate
from rgraph._loading import reading

_BUILT_IN = "rack=4/node=8/[socket=2/[core=16;gpu=2];memory=512{unit:GB}]"
_PROMPT = "rgraph> "
_CHUNK = 1 << 16

_UNITLESS = ("jgf", "jgf_shorthand")
"""resource-query's readers of these formats drop units, so its results have none."""

_MATCHERS = {
    **dict.fromkeys(("CA", "C+IBA", "C+PFS1BA", "C+PA", "C+P+IBA", "ALL"), CONTAINMENT),
    **dict.fromkeys(("IBA", "IB+IBBA"), "ibnet"),
    **dict.fromkeys(("VA", "V+PFS1BA"), "virtual1"),
    "IBBA": "ibnetbw",
    "PFS1BA": "pfs1bw",
    "PA": "power",
}
"""The first subsystem of each of resource-query's matchers, which is the only one searched."""
_MATCHERS_HELP = f"a subsystem's name, or one of {', '.join(_MATCHERS)} (default: CA)"
_POLICIES_HELP = "which fit to take: lonode, hinode, pack, spread and others (default: first)"
_WRITERS_HELP = f"how to print a match: {', '.join(writers())} (default: simple)"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.epilog = f"Commands: {', '.join(command.name for command in COMMANDS)}."
    add = parser.add_argument
    add("-L", "--load-file", metavar="FILE", help=f"the graph (default: {_BUILT_IN})")
    add_format(parser, "-f", "--load-format")
    add_acquire(parser)
    add("-P", "--match-policy", metavar="POLICY", default="first", help=_POLICIES_HELP)
    add(
        "-F",
        "--match-format",
        metavar="FORMAT",
        choices=writers(),
        default="simple",
        help=_WRITERS_HELP,
    )
    add("-S", "--match-subsystems", metavar="MATCHER", default="CA", help=_MATCHERS_HELP)
    add(
        "-T",
        "--traverser-policy",
        choices=("simple", "flexible"),
        help="flexible makes sibling slots alternatives",
    )
    add("-W", "--load-allowlist", metavar="TYPES", help="the only types to load from hwloc")
    add("-p", "--prune-filters", metavar="FILTERS", help="ignored: every type is always counted")
    add("-r", "--reserve-vtx-vec", metavar="SIZE", type=int, help="ignored: the graph just grows")
    add("-o", "--graph-output", metavar="BASENAME", help="write the graph here at the end")
    add(
        "-g",
        "--graph-format",
        choices=("dot", "graphml"),
        default="dot",
        help="for -o (default: dot)",
    )
    add("-t", "--test-output", metavar="FILE", help="write results here instead of to stdout")
    add("-e", "--elapse-time", action="store_true", help="show how long each match takes")
    add("-d", "--disable-prompt", action="store_true", help="show no prompt on a terminal")


def run(options: argparse.Namespace) -> None:
    began = perf_counter()
    with collector_paused():
        graph, is_saved = _open_graph(options)
        gc.freeze()  # with the next line, it makes every object old, so that none is looked at soon
        gc.unfreeze()
    load_time = perf_counter() - began
    expiration = graph.expiration
    if (expiration is None or not is_saved) and graph.now < END_OF_TIME:
        graph.expiration = END_OF_TIME
    subsystem = _subsystem(graph, options.match_subsystems)
    prompt = "" if options.disable_prompt or not os.isatty(STDIN) else _PROMPT
    to_file = options.test_output is not None
    drawing = options.graph_output
    drawing = None if drawing is None else f"{drawing}.{options.graph_format}"
    outputs = [as_file(options.test_output), drawing]
    if len({os.path.realpath(name) for name in outputs if name}) < sum(map(bool, outputs)):
        raise FormatError(f"-t and -o both name {quote(drawing)}")
    protect_inputs(["-"], outputs)
    old_outputs = [name for name in outputs if name and _has_content(name)]
    inputs: set[str] = set()
    with _guarded(STDOUT, inputs) as console, _results(options.test_output, console, inputs) as out:
        session = Session(
            graph,
            writers(units=options.load_format not in _UNITLESS)[options.match_format],
            out,
            console=console,
            inputs=inputs,
            subsystem=subsystem,
            flexible=options.traverser_policy == "flexible",
            timed=options.elapse_time,
            interactive=not to_file and os.isatty(STDIN) and os.isatty(STDOUT),
        )
        if session.timed:
            session.say(f"INFO: Graph Load Time: {load_time:g}")
        with suppress(Quit):
            _converse(session, prompt)
        protect_inputs(map(as_file, session.inputs), old_outputs)
        if drawing is not None:
            graph.expiration = expiration
            console.flush()
            out.flush()
            write_output(drawing, graph._encode_checked(options.graph_format))


def _converse(session: Session, prompt: str) -> None:
    if session.interactive and prompt:
        from rgraph._cli.query.terminal import interact

        interact(session, prompt)
        return
    with redirect_stdout(session.console):  # so that the prompt is guarded as the results are
        for lines in batches(session.out, prompt):
            execute(session, lines)


def _guarded(descriptor: int, inputs: set[str]) -> TextIO:
    """If it leads to a file with something in it, a command may yet need to read that."""
    if not _has_content(descriptor):
        return _writing(descriptor)
    buffer = io.BufferedWriter(GuardedOutput(descriptor, inputs), _CHUNK)
    return io.TextIOWrapper(buffer, "utf-8", "backslashreplace")


@contextmanager
def _results(path: str | None, console: TextIO, inputs: set[str]) -> Iterator[TextIO]:
    """A file with something in it is replaced only at the end: a command may yet need to read it.

    Any other is written as the results come, for a program that follows them.
    """
    if path is None or is_stdout(path):
        yield console
    elif stream := open_stream(path):
        with stream, _guarded(stream.fileno(), inputs) as out:
            yield out
    elif _has_content(path):
        with replacing(path) as draft, _writing(draft.fileno()) as out:
            yield out
    else:
        with _writing(path) as out:
            yield out


def _has_content(file: int | str) -> bool:
    return os.path.isfile(file) and os.path.getsize(file) > 0


def _writing(target: int | str) -> TextIO:
    """With a buffer of its own, whatever PYTHONUNBUFFERED says."""
    return open(target, "w", _CHUNK, "utf-8", "backslashreplace", closefd=isinstance(target, str))


def _subsystem(graph: Graph, matcher: str) -> str:
    subsystem = _MATCHERS.get(matcher.upper(), matcher)
    if not roots(graph, subsystem):
        raise FormatError(f"-S {quote(matcher)}: the graph has no subsystem {quote(subsystem)}")
    return subsystem


def _open_graph(options: argparse.Namespace) -> tuple[Graph, bool]:
    """The graph, and whether its expiration was saved with it, and is not just that of an R."""
    policy, is_saved = options.match_policy, False
    if options.load_allowlist and options.load_file is None:
        raise FormatError("-W: it chooses the types to load from hwloc, so it needs -L")
    if options.load_file is not None:
        only = comma_list(options.load_allowlist) if options.load_allowlist else None
        with reading(options.load_file, options.load_format, only) as layout:
            graph, is_saved = Graph._blank()._fill(layout), layout.is_saved
        graph._set_policy(policy)
    elif options.acquire is not None:
        graph = Graph(policy=policy)
    else:
        graph = generate(_BUILT_IN, policy=policy)
    if options.acquire is not None:
        feed(graph, options.acquire)
    return graph, is_saved
