"""`rgraph replay`: its flags, the graph that they name, and what it prints."""

from __future__ import annotations

import argparse
import json
import os
import sys
from importlib.util import find_spec

from rgraph._base.collector import collector_paused
from rgraph._base.extras import missing_extra
from rgraph._base.quoting import quote
from rgraph._cli.overwriting import protect_inputs
from rgraph._cli.replay_output import report, table
from rgraph._cli.streams import file_or_stdin, is_stdout, write_lines, write_output
from rgraph._documents.fields import at, mismatch
from rgraph._errors import FormatError, RGraphError
from rgraph._formats.layout import Layout
from rgraph._graph import Graph, generate
from rgraph._loading import load
from rgraph.queue import DEPTH, POLICIES, Queue
from rgraph.simulation import Result, Trace, read_trace, simulate
from rgraph.simulation._reading import processor_of

_PICTURES = (".png", ".svg", ".pdf")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    add, add_graph = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add(
        "trace",
        metavar="TRACE",
        help="in SWF or from sacct, compressed or not; - for stdin",
    )
    add_graph("-L", "--load-file", metavar="FILE", help="the graph, from a file")
    add_graph("--shape", help="the graph, such as node=64/core=16 (default: from the header)")
    add("--processor", metavar="TYPE", help="what a processor is (default: core, or else node)")
    add("-Q", "--queue-policy", choices=POLICIES, default="easy", help="default: easy")
    add("-P", "--match-policy", metavar="POLICY", default="lonode", help="default: lonode")
    depth = "how many jobs conservative plans for; 0 is all (default: %(default)s)"
    add("--depth", metavar="N", type=int, default=DEPTH, help=depth)
    add("--json", action="store_true", help="print the summary as JSON, in place of the report")
    add("--csv", metavar="FILE", help="write the times of each job; - for stdout")
    add("--plot", metavar="FILE", help=f"draw the run in a file: {', '.join(_PICTURES)}")


@collector_paused()
def run(options: argparse.Namespace) -> None:
    _check_outputs(options)
    name, graph, trace = _open(options)
    protect_inputs([options.trace], [options.plot, options.csv])
    result = _replay(Queue(graph, options.queue_policy, depth=options.depth or None), trace)

    policies = f"{options.queue_policy} queue, {options.match_policy} match"
    if options.json:
        write_lines(json.dumps(result.summary, indent=2).splitlines())
    elif not _is_printed(options.csv):
        write_lines(report(result, trace, name, policies))
    if options.csv is not None:
        write_output(options.csv, table(result, trace))
    if not result.summary["jobs"]:
        raise RGraphError(f"{trace._name}: no job could run")
    if options.plot is not None:
        from rgraph.simulation._plot import draw

        draw(result, f"{os.path.basename(trace._name)}: {policies}", options.plot)


def _replay(queue: Queue, trace: Trace) -> Result:
    if not sys.stderr.isatty():
        return simulate(queue, trace)
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Replaying", total=len(trace))
        return simulate(queue, trace, _on_progress=lambda n: progress.update(bar, completed=n))


def _is_printed(path: str | None) -> bool:
    return path is not None and (path == "-" or is_stdout(path))


def _check_outputs(options: argparse.Namespace) -> None:
    """A replay can take minutes, so find out first."""
    if options.json and _is_printed(options.csv):
        raise FormatError("--json and --csv can't both write to standard output")
    for flag, path in ("--csv", options.csv), ("--plot", options.plot):
        if path is not None and not os.path.isdir(folder := os.path.dirname(path) or "."):
            raise FormatError(f"{flag}: there is no folder {quote(folder)}")
        if path not in (None, "-") and os.path.isdir(path):
            raise FormatError(f"{flag}: {quote(path)} is a folder")
    if (path := options.plot) is None:
        return
    if os.path.splitext(path)[1].lower() not in _PICTURES:
        raise mismatch("--plot", f"a name that ends in one of {', '.join(_PICTURES)}", path)
    if options.csv is not None and os.path.realpath(options.csv) == os.path.realpath(path):
        raise FormatError(f"--csv and --plot can't both write to {quote(path)}")
    if find_spec("matplotlib") is None:
        raise missing_extra("plot", "matplotlib", "--plot")


def _open(options: argparse.Namespace) -> tuple[str, Graph, Trace]:
    """What to call the graph; the graph, idle and at time 0; and the jobs."""
    source = file_or_stdin(options.trace)
    if (name := options.load_file) is not None:
        graph = Graph._blank()
        graph._fill(Layout(*load(name)._parts()))  # which leaves its jobs and times behind
        graph.policy = options.match_policy
    elif (name := options.shape) is not None:
        graph = generate(name, policy=options.match_policy)
    else:
        trace = read_trace(source, processor=options.processor)
        assert trace.shape is not None  # or the log would have needed a graph
        with at(f"{trace._name}: its machine, {trace.shape}"):
            graph = generate(trace.shape, policy=options.match_policy)
        processor_of(graph, options.processor)
        return trace.shape, graph, trace
    return name, graph, read_trace(source, graph=graph, processor=options.processor)
