"""Compares a scheduler's picture of the cluster with that of Flux's resource module.

Both give `all`, `down` and `allocated` as R. The two can't be read at one instant, so only a
difference that stays through every reading is drift.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from rgraph._base.quoting import printable, quote
from rgraph._core import Hostlist, IdSet
from rgraph._documents.fields import as_mapping, at
from rgraph._formats.r.execution import Execution, read_execution

Status = Mapping[str, Any]
_Leaves = dict[tuple[int, str], IdSet]  # by rank and type
_NONE = IdSet()


class Finding(NamedTuple):
    """Something that is true of one rank, or of some of its cores or GPUs."""

    claim: str
    rank: int
    host: str
    type: str = ""
    ids: IdSet = _NONE
    whole: bool = False
    """Whether it is true of the rank's other cores and GPUs too."""


class _Picture(NamedTuple):
    inventory: Execution
    all: _Leaves
    down: _Leaves
    allocated: _Leaves
    marked: _Leaves


def drift(readings: Iterable[tuple[Status, Status]]) -> list[Finding]:
    """What differs in every reading of Flux and the scheduler. It stops at the first that agree."""
    lasting: dict[tuple[str, int, str, str], Finding] | None = None
    for flux, scheduler in readings:
        found = _compare(_read(flux, "Flux's status"), _read(scheduler, "the scheduler's status"))
        latest = {finding[:4]: finding for finding in found}
        if lasting is not None:
            both = ((key, _common(lasting[key], latest[key])) for key in latest if key in lasting)
            latest = {key: finding for key, finding in both if finding.ids or not finding.type}
        if not (lasting := latest):
            break
    return list((lasting or {}).values())


def marked(scheduler: Status) -> list[Finding]:
    """What an operator has marked down in the scheduler alone. That is meant, so not drift."""
    picture = _read(scheduler, "the scheduler's status")
    return list(_of_leaves("marked down in the scheduler", picture.marked, picture))


def report(findings: Iterable[Finding]) -> list[str]:
    """A line for each finding, with the ranks that share it."""
    alike: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for claim, rank, host, type, ids, whole in sorted(findings, key=lambda finding: finding.rank):
        alike[f"{printable(type)} {ids}: {claim}" if type and not whole else claim][rank] = host
    return [
        f"{Hostlist(hosts.values())} (rank{'s' * (len(hosts) > 1)} {IdSet(hosts)}): {claim}"
        for claim, hosts in alike.items()
    ]


def _common(one: Finding, other: Finding) -> Finding:
    return one._replace(ids=one.ids & other.ids, whole=one.whole and other.whole)


def _compare(flux: _Picture, ours: _Picture) -> Iterator[Finding]:
    yield from _compare_nodes(flux, ours)
    shared = flux.inventory.hosts.keys() & ours.inventory.hosts.keys()
    for one, other, name, other_name in (
        (flux, ours, "Flux", "the scheduler"),
        (ours, flux, "the scheduler", "Flux"),
    ):
        absent = _less(one.all, other.all)
        extra = {key: ids for key, ids in absent.items() if key[0] in shared}
        yield from _of_leaves(f"in {name}, unknown to {other_name}", extra, one)
        down = _less(one.down, one.marked, _less(other.down, other.marked), absent)
        yield from _of_leaves(f"down in {name}, up in {other_name}", down, one)
        held = _less(one.allocated, other.allocated, absent)
        yield from _of_leaves(f"allocated in {name}, free in {other_name}", held, one)


def _compare_nodes(flux: _Picture, ours: _Picture) -> Iterator[Finding]:
    theirs, mine = flux.inventory, ours.inventory
    usable = {rank for rank, _ in _less(flux.all, flux.down)}
    for rank, host in theirs.hosts.items():
        if rank not in mine.hosts:
            if rank in usable:  # a scheduler drops a lost rank, which Flux keeps as down
                yield Finding("in Flux, unknown to the scheduler", rank, host)
            continue
        if mine.hosts[rank] != host:
            yield Finding(f"the scheduler calls it {quote(mine.hosts[rank])}", rank, host)
        given, known = (set(side.properties.get(rank, ())) for side in (theirs, mine))
        for name in sorted(given ^ known):
            holder = "Flux" if name in given else "the scheduler"
            yield Finding(f"has the property {quote(name)} only in {holder}", rank, host)
    for rank in mine.hosts.keys() - theirs.hosts.keys():
        yield Finding("in the scheduler, unknown to Flux", rank, mine.hosts[rank])


def _of_leaves(claim: str, leaves: _Leaves, picture: _Picture) -> Iterator[Finding]:
    partly = {rank for rank, _ in _less(picture.all, leaves)}
    for (rank, type), ids in leaves.items():
        host = picture.inventory.hosts.get(rank, "unknown")
        yield Finding(claim, rank, host, type, ids, rank not in partly)


def _less(leaves: _Leaves, *others: _Leaves) -> _Leaves:
    for other in others:
        leaves = {key: left for key, ids in leaves.items() if (left := ids - other.get(key, _NONE))}
    return leaves


def _read(status: Status, name: str) -> _Picture:
    fields = as_mapping(status, name, required=("all", "down", "allocated"))
    parts = {}
    for key in ("all", "down", "allocated", "marked"):
        with at(f"{name}: {key}"):
            parts[key] = _execution(fields.get(key))
    return _Picture(parts["all"], *map(_leaves, parts.values()))


def _execution(r: object) -> Execution:
    """Fluxion writes null for an empty set. Flux's own schedulers list hosts only in `all`."""
    if r is None:
        return Execution([], {}, {}, None)
    return read_execution(as_mapping(r, "R"), hosts_needed=False)


def _leaves(execution: Execution) -> _Leaves:
    return {
        (rank, type): ids
        for ranks, children in execution.entries
        for rank in ranks
        for type, ids in children.items()
        if ids
    }
