"""`rgraph replay`: its flags, the graph that they name, and what it prints."""

from __future__ import annotations

import argparse
import os
from importlib.util import find_spec

from rgraph._base.extras import missing_extra
from rgraph._base.quoting import quote
from rgraph._cli import replay_report as report
from rgraph._cli.overwriting import protect_inputs
from rgraph._cli.streams import file_or_stdin, write_lines
from rgraph._documents.fields import at, mismatch
from rgraph._errors import FormatError, RGraphError
from rgraph._graph import Graph, generate
from rgraph._loading import load
from rgraph.queue import DEPTH, POLICIES, Queue
from rgraph.simulation import Trace, read_trace, simulate
from rgraph.simulation._reading import processor_of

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
    if options.plot is not None:
        _check_plot(options.plot)
    name, graph, trace = _open(options)
    protect_inputs([options.trace], [options.plot])
    unit = trace._processor
    result = simulate(Queue(graph, options.queue_policy, depth=options.depth or None), trace)
    runs, jobs, refused = [], [], dict[str, list[int | str]]()
    for job, start, size in zip(trace, result._starts, result._sizes, strict=True):
        if start == start:
            runs.append((job.submit, start, start + job.run, size))
            jobs.append(job)
        else:
            refused.setdefault(str(graph.explain(job.request)), []).append(job.job)

    capacity = graph.count(unit, "up")
    policies = f"{options.queue_policy} queue, {options.match_policy} match"
    counts = {
        "ran": len(runs),
        "can't run here": len(trace) - len(jobs),
        "skipped": sum(map(len, trace.skipped.values())),
    }
    tally = ", ".join(f"{count:,} {fate}" for fate, count in counts.items())
    if overran := sum(job.run > (job.request.duration or 0) for job in jobs):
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
        raise RGraphError(f"{trace._name}: no job could run")
    if options.plot is not None:
        from rgraph.simulation._plot import draw

        draw(runs, capacity, f"{os.path.basename(trace._name)}: {policies}", options.plot)


def _check_plot(path: str) -> None:
    """A replay can take minutes, so find out first."""
    if os.path.splitext(path)[1].lower() not in _PICTURES:
        raise mismatch("--plot", f"a name that ends in one of {', '.join(_PICTURES)}", path)
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise FormatError(f"--plot: there is no folder {quote(folder)}")
    if find_spec("matplotlib") is None:
        raise missing_extra("plot", "matplotlib", "--plot")


def _open(options: argparse.Namespace) -> tuple[str, Graph, Trace]:
    """What to call the graph; the graph, idle and at time 0; and the jobs."""
    source, graph = file_or_stdin(options.trace), Graph(policy=options.match_policy)
    if (name := options.load_file) is not None:
        graph.attach(load(name))  # which leaves its jobs and times behind
    elif (name := options.shape) is not None:
        graph = generate(name, policy=options.match_policy)
    else:
        trace = read_trace(source, processor=options.processor)
        if trace.shape is None:
            raise FormatError(f"{trace._name}: it describes no machine; give one with -L")
        with at(f"{trace._name}: its machine, {trace.shape}"):
            graph = generate(trace.shape, policy=options.match_policy)
        processor_of(graph, options.processor)
        return trace.shape, graph, trace
    return name, graph, read_trace(source, graph=graph, processor=options.processor)
