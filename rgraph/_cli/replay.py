"""`rgraph replay`: its flags, the graph that they name, and what it prints."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from rgraph._base.extras import missing_extra
from rgraph._base.quoting import quote
from rgraph._cli.overwriting import protect_inputs
from rgraph._cli.streams import write_lines
from rgraph._documents.fields import at, mismatch
from rgraph._errors import FormatError, RGraphError
from rgraph._graph import Graph, generate
from rgraph._loading import load
from rgraph.queue._backfill import DEPTH, POLICIES

if TYPE_CHECKING:
    from rgraph._replay.simulation import Run
    from rgraph._replay.swf import Trace

_PICTURES = (".png", ".svg", ".pdf")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    add, add_graph = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add(
        "trace", metavar="TRACE", help="in Standard Workload Format, compressed or not; - for stdin"
    )
    add_graph("-L", "--load-file", metavar="FILE", help="the graph, from a file")
    add_graph("--shape", help="the graph, such as node=64/core=16 (default: from the header)")
    add("--processor", metavar="TYPE", help="what a processor is (default: core, or else node)")
    add("-Q", "--queue-policy", choices=POLICIES, default="easy", help="default: easy")
    add("-P", "--match-policy", metavar="POLICY", default="lonode", help="default: lonode")
    depth = "how many jobs conservative plans for; 0 is all (default: %(default)s)"
    add("--depth", metavar="N", type=int, default=DEPTH, help=depth)
    add("--plot", metavar="FILE", help=f"draw the run in a file: {', '.join(_PICTURES)}")


def run(options: argparse.Namespace) -> None:
    from rgraph._replay import report, simulation, swf
    from rgraph.queue import Queue

    if options.plot is not None:
        _check_plot(options.plot)
    trace = swf.read_trace(options.trace)
    name, graph = _open_graph(options, trace)
    protect_inputs([options.trace], [options.plot])
    unit = _processor(graph, options.processor)
    queue = Queue(graph, options.queue_policy, depth=options.depth or None)
    jobs, refused = simulation.screen(graph, trace.jobs, unit)
    runs = list(_with_progress(simulation.simulate(graph, queue, jobs, unit), len(jobs)))

    capacity = graph.count(unit, "up")
    policies = f"{options.queue_policy} queue, {options.match_policy} match"
    counts = {
        "ran": len(runs),
        "can't run here": len(trace.jobs) - len(jobs),
        "skipped": sum(map(len, trace.skipped.values())),
    }
    tally = ", ".join(f"{count:,} {fate}" for fate, count in counts.items())
    if overran := sum(job.run > job.limit for job in jobs):
        tally += f"; {overran:,} overran the requested time"
    lines = [
        report.labelled("Graph", f"{name}: {capacity:,} working processors of type {unit}"),
        report.labelled("Policies", policies),
        report.labelled("Jobs", tally),
        *(report.figures(runs, capacity) if runs else ()),
        *report.left_out("Can't run here", refused),
        *report.left_out("Skipped", trace.skipped),
    ]
    write_lines(lines)
    if not runs:
        raise RGraphError(f"{trace.name}: no job could run")
    if options.plot is not None:
        from rgraph._replay.plot import draw

        draw(runs, capacity, f"{os.path.basename(trace.name)}: {policies}", options.plot)


def _check_plot(path: str) -> None:
    """A replay can take minutes, so find out first."""
    if os.path.splitext(path)[1].lower() not in _PICTURES:
        raise mismatch("--plot", f"a name that ends in one of {', '.join(_PICTURES)}", path)
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise FormatError(f"--plot: there is no folder {quote(folder)}")
    if find_spec("matplotlib") is None:
        raise missing_extra("plot", "matplotlib", "--plot")


def _open_graph(options: argparse.Namespace, trace: Trace) -> tuple[str, Graph]:
    """An idle graph at time 0, and what to call it."""
    graph = Graph(policy=options.match_policy)
    if options.load_file is not None:
        graph.attach(load(options.load_file))  # which leaves its jobs and times behind
        return options.load_file, graph
    if options.shape is not None:
        return options.shape, generate(options.shape, policy=options.match_policy)
    shape = _shape_of_machine(trace)
    with at(f"{trace.name}: its machine, {shape}"):
        return shape, generate(shape, policy=options.match_policy)


def _shape_of_machine(trace: Trace) -> str:
    nodes, processors = trace.header.get("MaxNodes"), trace.header.get("MaxProcs")
    if processors is None:
        processors = max(nodes or 1, *(job.processors for job in trace.jobs), 1)
    if nodes is None or processors % nodes:
        nodes = processors
    return f"node={nodes}/core={processors // nodes}"


def _processor(graph: Graph, chosen: str | None) -> str:
    types = ["core", "node"] if chosen is None else [chosen]
    for type in types:
        if graph.count(type):
            return type
    missing = " or ".join(map(quote, types))
    raise FormatError(f"the graph has no {missing}: give one of its types as --processor")


def _with_progress(runs: Iterable[Run], total: int) -> Iterable[Run]:
    if not sys.stderr.isatty():
        return runs
    from rich.console import Console
    from rich.progress import track

    return track(runs, "Replaying", total, console=Console(stderr=True), transient=True)
