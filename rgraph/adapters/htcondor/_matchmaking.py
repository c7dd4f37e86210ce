"""Says which machines a job will take and be taken by, as a constraint. Room is the planner's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rgraph._core import Hostlist
from rgraph._requests.conditions import ALWAYS, NEVER
from rgraph._terms import Constraint
from rgraph.adapters.htcondor._ads import Slot
from rgraph.adapters.htcondor._classad.evaluation import Lookup, Memo, evaluate, holds
from rgraph.adapters.htcondor._classad.operations import truth
from rgraph.adapters.htcondor._classad.syntax import Tree, Unworkable, parse, tree_of
from rgraph.adapters.htcondor._labels import (
    ON_EVERY_SLOT,
    Translation,
    combine,
    holds_without_labels,
)

PARALLEL_UNIVERSE = 11

_POLICY = parse("MY.Start && MY.Requirements")
_DEDICATED = parse("TARGET.DedicatedScheduler == MY.Scheduler")


class Matches(NamedTuple):
    labels: Constraint
    """What a new machine's type needs."""
    caseless: tuple[str, ...]
    """The values in that whose case doesn't matter. No attribute's name has any."""
    willing: list[str]
    unwilling: list[str]
    divided: dict[str, list[Slot]]
    """The machines with slots of both minds, and those slots that are willing."""

    def constraint(self, request: Mapping[str, int]) -> Constraint:
        """A divided machine will do for as long as a willing slot has room."""
        willing, unwilling = list(self.willing), list(self.unwilling)
        for host, slots in self.divided.items():
            (willing if any(_has_room(s, request) for s in slots) else unwilling).append(host)
        if self.labels == NEVER:
            return _among(willing)
        wanted = self.labels
        if not holds_without_labels(wanted):
            wanted = combine("or", [wanted, _among(willing)])
        return combine("and", [("not", _among(unwilling)) if unwilling else ALWAYS, wanted])


def match(
    job: Lookup, resources: Sequence[str], hosts: Mapping[str, list[Slot]], now: float
) -> Matches:
    """`resources` are those that it requests, and `hosts` has open slots. Raises Unworkable."""
    translation = Translation(job, now)
    clauses = list(_clauses(job, resources, translation))
    reads = [translation.slot_attributes(clause) for clause in clauses]

    def is_willing(slot: Lookup) -> bool:
        for clause, names in zip(clauses, reads, strict=True):
            found = truth(evaluate(clause, job, slot, now))
            # Ads may have been saved without some of the attributes that every slot has.
            if found is not True and not (found is None and names and names <= ON_EVERY_SLOT):
                return False
        return True

    def accepts(slot: Lookup) -> bool:
        def policy(name: str) -> object:
            found = None if name == "withinresourcelimits" else slot(name)
            is_optional = name in ("start", "requirements", "withinresourcelimits")
            return True if found is None and is_optional else found

        try:
            return holds(_POLICY, policy, job, now)
        except Unworkable:
            return False

    wants, takes = Memo(is_willing), Memo(accepts)
    labels = combine("and", map(translation.when, clauses))
    found = Matches(labels, tuple(sorted(translation.caseless)), [], [], {})
    for host, slots in hosts.items():
        good = [s for s in slots if wants(s.fields.get) and (s.in_flux or takes(s.fields.get))]
        if not good:
            found.unwilling.append(host)
        elif len(good) == len(slots):
            found.willing.append(host)
        else:
            found.divided[host] = good
    return found


def _clauses(job: Lookup, resources: Sequence[str], translation: Translation) -> Iterator[Tree]:
    """What a job asks of a slot, besides the amounts that it requests."""
    written = job("requirements")
    tree = tree_of(True if written is None else written)
    yield from (clause for clause in _conjuncts(tree) if not _repeats_a_request(clause))
    reads = translation.slot_attributes(tree)
    for name in resources:
        if job(f"require{name.lower()}") is not None and f"available{name.lower()}" not in reads:
            yield parse(f"countMatches(MY.Require{name}, TARGET.Available{name}) >= Request{name}")
    if is_parallel(job) and job("scheduler") is not None:
        yield _DEDICATED


def is_parallel(job: Lookup) -> bool:
    return job("jobuniverse") == PARALLEL_UNIVERSE or job("wantparallelscheduling") is True


def _conjuncts(tree: Tree) -> list[Tree]:
    return [c for part in tree[1:] for c in _conjuncts(part)] if tree[0] == "&&" else [tree]


def _repeats_a_request(clause: Tree) -> bool:
    match clause:
        case (">=", ("name", "target" | "", resource, _), ("name", "my" | "", name, _)):
            return bool(name == f"request{resource}" or (resource, name) == ("disk", "diskusage"))
        case ("||", ("call", "versionge", *_), part):  # as condor_submit writes it for disk
            return _repeats_a_request(part)
    return False


def _has_room(slot: Slot, request: Mapping[str, int]) -> bool:
    left = {name: size - slot.given.get(name, 0) for name, size in slot.size.items()}
    return not slot.in_use and all(left.get(name, 0) >= n for name, n in request.items())


def _among(hosts: list[str]) -> Constraint:
    return ("hosts", Hostlist(",".join(sorted(hosts)))) if hosts else NEVER
