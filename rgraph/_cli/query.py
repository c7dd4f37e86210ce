"""`rgraph query`: its flags, the graph that they name, and the loop that reads commands."""

from __future__ import annotations

import argparse
import os
from contextlib import nullcontext, suppress
from time import perf_counter
from typing import TextIO

from rgraph._cli.acquire import add_acquire, feed
from rgraph._cli.arguments import add_format, comma_list
from rgraph._cli.commands import COMMANDS, execute
from rgraph._cli.jobspecs import END_OF_TIME
from rgraph._cli.scripts import batches
from rgraph._cli.session import Quit, Session
from rgraph._cli.streams import STDIN, STDOUT
from rgraph._errors import FormatError
from rgraph._formats.layout import CONTAINMENT
from rgraph._formats.listings import roots
from rgraph._formats.match_formats import writers
from rgraph._graph import Graph, generate, load
from rgraph._quoting import quote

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
    graph = _open_graph(options)
    load_time = perf_counter() - began
    graph.expiration = END_OF_TIME
    subsystem = _subsystem(graph, options.match_subsystems)
    prompt = "" if options.disable_prompt or not os.isatty(STDIN) else _PROMPT
    to_file = options.test_output is not None
    with (
        _writing(STDOUT) as console,
        _writing(options.test_output) if to_file else nullcontext(console) as out,
    ):
        session = Session(
            graph,
            writers(units=options.load_format not in _UNITLESS)[options.match_format],
            out,
            console=console,
            subsystem=subsystem,
            flexible=options.traverser_policy == "flexible",
            timed=options.elapse_time,
            interactive=not to_file and os.isatty(STDIN) and os.isatty(STDOUT),
        )
        if session.timed:
            session.say(f"INFO: Graph Load Time: {load_time:g}")
        with suppress(Quit):
            _converse(session, prompt)
    if options.graph_output is not None:
        graph.save(f"{options.graph_output}.{options.graph_format}", format=options.graph_format)


def _converse(session: Session, prompt: str) -> None:
    if session.interactive and prompt:
        from rgraph._cli.terminal import interact

        interact(session, prompt)
        return
    for lines in batches(session.out, prompt):
        session.requests.clear()
        for line in lines:
            execute(session, line)


def _writing(target: int | str) -> TextIO:
    """With a buffer of its own, whatever PYTHONUNBUFFERED says."""
    return open(target, "w", _CHUNK, "utf-8", "backslashreplace", closefd=target != STDOUT)


def _subsystem(graph: Graph, matcher: str) -> str:
    subsystem = _MATCHERS.get(matcher.upper(), matcher)
    if not roots(graph, subsystem):
        raise FormatError(f"-S {quote(matcher)}: the graph has no subsystem {quote(subsystem)}")
    return subsystem


def _open_graph(options: argparse.Namespace) -> Graph:
    policy = options.match_policy
    if options.load_file is not None:
        only = comma_list(options.load_allowlist) if options.load_allowlist else None
        graph = load(
            options.load_file,
            format=options.load_format,
            policy=policy,
            only=only,
        )
    elif options.acquire is not None:
        graph = Graph(policy=policy)
    else:
        graph = generate(_BUILT_IN, policy=policy)
    if options.acquire is not None:
        feed(graph, options.acquire)
    return graph
