"""`rgraph flux`: load rgraph into a Flux instance, talk to it, and audit any scheduler there."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from rgraph._cli.statuses import errors_as_trouble
from rgraph._cli.streams import write_lines, write_output
from rgraph._flux import MODULE
from rgraph._formats.saving import LEAVES_OUT
from rgraph.queue import DEPTH, POLICIES

if TYPE_CHECKING:
    from rgraph._flux.instance import Instance

_DRIFT = 1
_READINGS, _BETWEEN_READINGS = 10, 0.2


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[..., None], summary: str) -> Callable[..., object]:
        inner = commands.add_parser(name, help=summary, description=summary)
        inner.set_defaults(run=errors_as_trouble(run) if action is _audit else run, action=action)
        return inner.add_argument

    add = command("load", _load, "make rgraph the instance's scheduler; running jobs carry on")
    add("--queue-policy", choices=POLICIES, default="easy", help="(default: %(default)s)")
    add("--match-policy", metavar="NAME", default="lonode", help="(default: %(default)s)")
    help = "how many waiting jobs get a reason and a start time (default: %(default)s)"
    add("--plan-depth", metavar="N", type=int, default=DEPTH, help=help)
    add("--queue-depth", metavar="N", type=int, help="how many jobs Flux sends (default: all)")

    add = command("explain", _explain, "say why a job waits")
    add("job", metavar="JOBID", help="in any of Flux's encodings")
    add("--json", action="store_true", help="print the explanation's fields")

    where = "a path or path glob, a host list, or ranks"
    add = command("down", _down, "keep new jobs off a GPU, a node, a rack or any other vertex")
    add("where", metavar="WHERE", help=where)
    add("reason", metavar="REASON", nargs="*")
    command("up", _up, "undo `down`")("where", metavar="WHERE", help=where)

    add = command("dump", _dump, "write the scheduler's graph, with its jobs and outages")
    add("output", metavar="FILE", nargs="?", default="-", help="(default: stdout)")
    add("-t", "--to", choices=LEAVES_OUT, default="snapshot", help="(default: %(default)s)")

    summary = "compare the loaded scheduler with Flux; exit with 1 on drift, 2 on an error"
    command("audit", _audit, summary)


def run(options: argparse.Namespace) -> None:
    from rgraph._flux.instance import connect

    with connect() as instance:
        options.action(instance, options)


def _load(instance: Instance, options: argparse.Namespace) -> None:
    from rgraph._flux.options import Options

    chosen = Options(options.queue_policy, options.match_policy, options.plan_depth)
    instance.load(chosen, options.queue_depth)


def _explain(instance: Instance, options: argparse.Namespace) -> None:
    import json

    answer = instance.ask(MODULE, "explain", {"id": options.job})
    write_lines([json.dumps(answer) if options.json else answer["text"]])
    if not options.json and answer.get("start") is not None:
        print(f"expected to start in {max(0, answer['start'] - time.time()):.0f} s")


def _down(instance: Instance, options: argparse.Namespace) -> None:
    request = {"where": options.where, "reason": " ".join(options.reason)}
    print(f"marked {_vertices(instance.ask(MODULE, 'down', request)['count'])} down")


def _up(instance: Instance, options: argparse.Namespace) -> None:
    answer = instance.ask(MODULE, "up", {"where": options.where})
    write_lines([f"lifted the mark on {_vertices(answer['count'])}", *answer["still_down"]])


def _dump(instance: Instance, options: argparse.Namespace) -> None:
    text = instance.ask(MODULE, "dump", {"format": options.to})["text"]
    write_output(options.output, text.encode())


def _audit(instance: Instance, options: argparse.Namespace) -> None:
    from rgraph._flux.audit import drift, marked, report

    beliefs: list[Any] = []

    def readings() -> Iterator[tuple[Any, Any]]:
        for _ in range(_READINGS):
            beliefs[:] = [instance.ask("sched", "resource-status")]
            yield instance.request("resource.sched-status"), beliefs[0]
            time.sleep(_BETWEEN_READINGS)

    found = drift(readings())
    lines = report(found) or ["the scheduler agrees with Flux"]
    write_lines([*lines, *(f"note: {line}" for line in report(marked(beliefs[0])))])
    if found:
        sys.exit(_DRIFT)


def _vertices(count: int) -> str:
    return f"{count} {'vertex' if count == 1 else 'vertices'}"
