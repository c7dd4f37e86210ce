"""`rgraph kubernetes`: where a job's pods would go, and what keeps a pod or a job off the nodes."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rgraph._cli.arguments import comma_list
from rgraph._cli.overwriting import protect_inputs
from rgraph._cli.statuses import errors_as_trouble
from rgraph._cli.streams import file_or_stdin, write_lines
from rgraph._documents import parse_all, read
from rgraph._documents.fields import as_mapping, at, mismatch
from rgraph._errors import FormatError

if TYPE_CHECKING:
    from rgraph.adapters.kubernetes import KubernetesAdapter

_NO_ROOM = 1
_LEVELS = "the topology's label keys, widest first"


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    summary = "print the assignment that Kueue would give a job, or why there is none"
    place = commands.add_parser("place", help=summary, description=summary)
    place.set_defaults(run=run, answer=_place)
    place.epilog = "The exit status is 0 if the job fits, 1 if it doesn't and 2 on an error."
    add = place.add_argument
    add("job", metavar="JOB", help="a manifest with a Job, JobSet or other workload")
    add("--levels", metavar="KEY,...", required=True, help=_LEVELS)
    help = "repair this assignment: the output of --json, or an admitted Workload"
    add("--current", metavar="FILE", help=help)
    add("--json", action="store_true", help="print the assignment, or null, as JSON")
    _add_cluster(place)

    summary = "say what keeps a pod off every node, or a workload from being placed"
    why = commands.add_parser("why", help=summary, description=summary)
    why.set_defaults(run=run, answer=_why, current=None)
    why.epilog = "The exit status is 0 if it fits, 1 if it doesn't and 2 on an error."
    why.add_argument("job", metavar="FILE", help="a manifest with a Pod or a workload")
    why.add_argument("--levels", metavar="KEY,...", help=_LEVELS)
    _add_cluster(why)


def _add_cluster(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    help = "use only nodes whose label has one of these values; may be repeated"
    add("--require", metavar="KEY=VALUE,...", action="append", default=[], help=help)
    add = parser.add_argument_group("the cluster, which is only read").add_argument
    add("--dump", metavar="FILE", help="the output of `kubectl get nodes,pods -A -o json` or yaml")
    add("--live", action="store_true", help="list the nodes and pods of kubectl's current cluster")
    add("--kubeconfig", metavar="FILE", help="the same, with this configuration")
    add("--context", metavar="NAME", help="the same, with this context")


@errors_as_trouble
def run(options: argparse.Namespace) -> None:
    protect_inputs([options.job, options.current, options.dump, options.kubeconfig])
    if not options.answer(options):
        sys.exit(_NO_ROOM)


def _adapter(options: argparse.Namespace) -> KubernetesAdapter:
    from rgraph.adapters.kubernetes import KubernetesAdapter

    if (options.dump is None) != bool(options.live or options.kubeconfig or options.context):
        raise FormatError("give either --dump, or --live, --kubeconfig or --context")
    levels = () if options.levels is None else comma_list(options.levels)
    return KubernetesAdapter(levels, _accepted(options.require))


def _why(options: argparse.Namespace) -> bool:
    adapter = _adapter(options)
    name, item = _read(options.job)
    _fill(adapter, options)
    with at(name):
        reasons = adapter.why(item)
    write_lines(["it fits"] if reasons is None else reasons.split("\n"))
    return reasons is None


def _place(options: argparse.Namespace) -> bool:
    import json

    from rgraph.adapters.kubernetes._kueue.refusals import NoPlacement

    adapter = _adapter(options)
    name, job = _read(options.job)
    current_name, current = (name, None) if options.current is None else _read(options.current)
    _fill(adapter, options)
    try:
        found = adapter._placer.place(job, current, explains=True)
    except FormatError as error:  # its place starts with the argument's name, unless it is the job
        file = current_name if str(error).startswith("current") else name
        raise FormatError(f"{file}: {error}") from None
    except NoPlacement as refusal:
        if options.json:
            print(refusal, file=sys.stderr)
        write_lines(["null"] if options.json else str(refusal).split("\n"))
        return False
    write_lines([json.dumps(found)] if options.json else _lines(found))
    return True


def _accepted(words: list[str]) -> dict[str, list[str]]:
    accepted: dict[str, list[str]] = {}
    for word in words:
        key, equals, values = word.partition("=")
        if not (key and equals):
            raise mismatch("--require", "KEY=VALUE", word)
        accepted.setdefault(key.strip(), []).extend(comma_list(values))
    return accepted


def _read(file: str) -> tuple[str, Mapping[str, Any]]:
    """Several documents are taken as a List."""
    document = read(file_or_stdin(file))
    items = [as_mapping(item, document.name) for item in parse_all(document)]
    return document.name, {"kind": "List", "items": items} if items[1:] else items[0]


def _fill(adapter: KubernetesAdapter, options: argparse.Namespace) -> None:
    if options.dump is None:
        from rgraph.adapters.kubernetes._watch.listing import list_cluster

        for listing in list_cluster(options.kubeconfig, options.context):
            adapter.apply(listing)
    else:
        from rgraph.adapters.kubernetes._objects.dumps import read_dump

        name, dump = _read(options.dump)
        with at(name):
            adapter._cluster.apply(read_dump(dump))


def _lines(found: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    for name, assignment in found.items():
        yield f"pod set {name}, by {','.join(assignment['levels'])}"
        for domain in assignment["domains"]:
            yield f"{domain['count']:9} {','.join(domain['values'])}"
