"""`rgraph plan`: what to launch, retire and terminate, and why. It acts on none of it."""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from rgraph._base.files import names_descriptor, replace_file, replacing
from rgraph._base.quoting import printable
from rgraph._cli.overwriting import protect_inputs
from rgraph._cli.streams import as_file, file_or_stdin, write_lines
from rgraph._documents import parse, parse_json, read
from rgraph._documents.fields import as_list, as_mapping, as_seconds, at, mismatch
from rgraph._documents.inputs import recording_inputs
from rgraph._errors import RGraphError
from rgraph._graph import Graph
from rgraph._loading import load

if TYPE_CHECKING:
    from rgraph.elastic import Demand, Planner

T = TypeVar("T")

_TIMES = {
    "lag": "how old a count of waiting tasks may be (10)",
    "launch_timeout": "how long a launch or a retirement may take (900)",
    "idle_after": "how long a host may be idle (600)",
}


class _Report(NamedTuple):
    flag: str
    word: str


class _Cluster(NamedTuple):
    graph: Graph
    demand: list[Demand]
    terminable: set[str]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("types", metavar="TYPES", help="a list of node types, in YAML or JSON")
    add("--demand", metavar="FILE", help="a list of demand, to add to the cluster's own")
    add("--state", metavar="FILE", help="the ledger: read if it exists, then replaced")
    add("--now", metavar="SECONDS", type=float, help="the time, in place of the snapshot's")
    for name, help in _TIMES.items():
        add(f"--{name.replace('_', '-')}", metavar="SECONDS", type=float, help=help)
    add("--json", action="store_true", help="print the plan as JSON")
    group = parser.add_argument_group("the cluster, which is only read")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--graph", metavar="FILE", help="a saved graph, in any format")
    add("--ray", metavar="FILE", help="Ray's cluster resource state, as JSON")
    add("--htcondor", metavar="FOLDER", help="startd.json, master.json and queue.json")
    add("--live-ray", metavar="HOST:PORT", help="ask the Ray cluster with this address")
    add("--live-htcondor", metavar="COLLECTOR", help="ask the HTCondor pool with this collector")
    help = "with --live-htcondor, a queue to read in place of the configured one; may be repeated"
    group.add_argument("--schedd", metavar="NAME", action="append", help=help)
    add = parser.add_argument_group("reports on earlier plans, taken in order").add_argument
    for flag, metavar, help in (
        ("--joined", "ID=HOST", "a node of this launch has this name"),
        ("--failed", "ID", "give this launch up"),
        ("--stockout", "ID", "the same, because the provider has none of its type"),
        ("--retired", "HOST", "the provider has taken this host back"),
    ):
        tagged = partial(_Report, flag)
        add(flag, metavar=metavar, dest="reports", type=tagged, action="append", help=help)


def run(options: argparse.Namespace) -> None:
    with nullcontext() if options.state is None else _locked(options.state):
        _plan(options)


@contextmanager
def _locked(state: str) -> Iterator[None]:
    """Two runs at once would each forget the other's launches.

    The lock is on a file beside the state, since that is replaced. It ends with the process.
    """
    import fcntl

    if names_descriptor(state) or (os.path.exists(state) and not os.path.isfile(state)):
        raise mismatch("--state", "a regular file", state)
    with open(f"{state}.lock", "ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RGraphError(f"no plan, because another run is using {printable(state)}") from None
        yield


def _plan(options: argparse.Namespace) -> None:
    import json

    from rgraph._cli.plan_output import as_data, as_lines, summary
    from rgraph.elastic import Demand
    from rgraph.elastic._waiting import by_kind

    if options.now is not None:
        as_seconds(options.now, "--now")
    if options.schedd and options.live_htcondor is None:
        raise RGraphError("--schedd goes only with --live-htcondor")
    planner = _planner(options)
    for report in options.reports or ():
        _report(planner, *report)
    more = []
    if options.demand is not None:
        optional = "count", "id", "constraints", "apart", "group", "floor"
        more = _read_list(options.demand, Demand, ("resources",), optional)
    graph, demand, terminable = _cluster(options, planner._ledger.retiring())
    if graph.now < (last := planner._state.now):  # it would lack hosts and jobs that came since
        raise RGraphError(
            f"no plan, because the time is {graph.now}, and the last plan's was {last}"
        )
    inputs = options.types, options.demand, options.graph, options.ray
    protect_inputs(inputs, [as_file(options.state)])
    protect_inputs([as_file(options.state)])  # only the new state may be written to it
    demand += more
    plan = planner.plan(graph, demand)
    waiting = by_kind(demand, graph)
    data = as_data(plan, planner, waiting, terminable)
    if options.json:
        lines = [json.dumps(data)]
    else:
        lines = [
            summary(graph, waiting, planner, plan),
            *(list(as_lines(data)) or ["nothing to do"]),
        ]
    new = f"{json.dumps(planner.state)}\n".encode()
    with nullcontext() if options.state is None else _saving(options.state, new):
        write_lines(lines)


@contextmanager
def _saving(state: str, new: bytes) -> Iterator[None]:
    """Replace the state only if the block ends well, so that it counts no launch that nobody saw.

    Nor may a launch be printed that it then forgets, so all that can fail is tried first. Only the
    renaming is left for afterwards.
    """
    if os.path.exists(state):
        replace_file(state, Path(state).read_bytes())  # some files can't be renamed over
    with replacing(state, atomic=True) as draft:
        draft.write(new)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            yield
        except OSError as error:
            error.filename = "standard output"
            raise


def _read_list(
    file: str, build: Callable[..., T], required: tuple[str, ...], optional: tuple[str, ...]
) -> list[T]:
    document, values = read(file_or_stdin(file)), []
    for index, item in enumerate(as_list(parse(document), document.name)):
        place = f"{document.name}[{index}]"
        fields = as_mapping(item, place, required=required, known=required + optional)
        with at(place):
            values.append(build(**fields))
    return values


def _planner(options: argparse.Namespace) -> Planner:
    from rgraph.elastic import NodeType, Planner

    optional = "price", "limit", "group", "labels"
    types = _read_list(options.types, NodeType, ("name", "resources"), optional)
    times = {name: given for name in _TIMES if (given := getattr(options, name)) is not None}
    planner = Planner(types, **times)
    if options.state is None or not os.path.lexists(options.state):
        return planner
    with recording_inputs():  # apart from the others, since this one is meant to be replaced
        document = read(options.state)
    state = as_mapping(parse_json(document), document.name)
    with at(document.name):
        return Planner(types, state=state, **times)


def _report(planner: Planner, flag: str, word: str) -> None:
    if flag == "--joined":
        id, equals, host = word.rpartition("=")
        if not equals:
            raise mismatch(flag, "ID=HOST", word)
        planner.joined(id, host)
    elif flag == "--retired":
        planner.retired(word)
    else:
        planner.failed(word, stockout=flag == "--stockout")


def _cluster(options: argparse.Namespace, retiring: list[str]) -> _Cluster:
    from rgraph.elastic._survey import Survey

    if options.htcondor is not None or options.live_htcondor is not None:
        return _htcondor(options, retiring)
    if options.graph is None:
        graph, demand = _ray(options)
    else:
        graph, demand = load(file_or_stdin(options.graph)), []
        graph.now = _time(options.now, graph.now or None)
    survey = Survey(graph, ())
    closed = {host for host in retiring if survey.is_down(host) and not survey.has_jobs(host)}
    return _Cluster(graph, demand, closed)


def _ray(options: argparse.Namespace) -> tuple[Graph, list[Demand]]:
    from rgraph.adapters.ray import RayAdapter, poll
    from rgraph.adapters.ray._captures import read_ray

    live = options.ray is None
    message, taken = (
        (poll(options.live_ray), None) if live else read_ray(file_or_stdin(options.ray))
    )
    adapter = RayAdapter()
    with at(printable(options.live_ray if live else options.ray)):
        adapter.apply(message, now=_time(options.now, taken))
    return adapter.graph, adapter.demand


def _htcondor(options: argparse.Namespace, retiring: list[str]) -> _Cluster:
    from rgraph.adapters.htcondor import HTCondorAdapter, poll
    from rgraph.adapters.htcondor._captures import read_htcondor

    if options.htcondor is None:
        ads, taken = poll(options.live_htcondor, options.schedd), None
    else:
        ads, taken = read_htcondor(options.htcondor)
    if failed := [part for part in ("startd", "queue") if ads[part] is None]:
        raise RGraphError(f"no plan, because the poll of HTCondor's {' and '.join(failed)} failed")
    adapter = HTCondorAdapter()
    for host in retiring:
        adapter.retire(host)
    with at(printable(options.htcondor or options.live_htcondor)):
        adapter.apply(ads, now=_time(options.now, taken))
    return _Cluster(adapter.graph, adapter.demand, adapter.terminable)


def _time(*choices: float | None) -> float:
    return next((each for each in choices if each is not None), time.time())
