"""Compares what a job holds in two graphs, and when."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from rgraph._core import Allocation
from rgraph._diff.findings import Finding, Findings, either, fold, only, renumbered, when
from rgraph._terms import DEFAULT_LABEL

_Leaves: TypeAlias = tuple[tuple[str, str, tuple[str, ...], float], ...]


def compare_jobs(
    a: Allocation | None,
    b: Allocation | None,
    compare: Callable[[_Leaves, _Leaves], list[Finding]],
    as_in_a: Mapping[int, int],
) -> Findings:
    """`as_in_a` has the ranks of `b` that are known by another number."""
    ranks_a = set(a.ranks) if a is not None else set()
    ranks_b = {as_in_a.get(rank, rank) for rank in b.ranks} if b is not None else set()
    ranks: list[int | None] = [*sorted(ranks_a | ranks_b)] or [None]
    if a is None or b is None:
        for rank in ranks:
            yield rank, Finding("holdings", only(b is None))
        return
    for words in _compare_records(a, b):
        for rank in ranks:
            yield rank, Finding("holdings", words)
    for rank in sorted(ranks_a ^ ranks_b):
        yield rank, Finding("holdings", f"held {only(rank in ranks_a)}")
    ours = a._leaves()
    theirs = {renumbered(rank, as_in_a): leaves for rank, leaves in b._leaves().items()}
    if ours != theirs:
        for rank in (None, *sorted(ranks_a & ranks_b)):
            for finding in compare(tuple(ours.get(rank, ())), tuple(theirs.get(rank, ()))):
                yield rank, finding
    if a._gang() and _kind(a) == _kind(b) and a.parts.keys() == b.parts.keys():
        words = f"held by other {'parts or ' if a.parts else ''}members in b"
        for rank in {rank for rank, *_ in _members_shares(a, {}) ^ _members_shares(b, as_in_a)}:
            if not compare(tuple(ours.get(rank, ())), tuple(theirs.get(rank, ()))):
                yield rank, Finding("holdings", words)


def _kind(job: Allocation) -> str | None:
    record = job._gang()
    return record and ("a gang" if record[0]._assembly is None else "a group")


def _members_shares(
    job: Allocation, ranks: Mapping[int, int]
) -> set[tuple[int | None, str, int, str, float]]:
    return {
        (renumbered(rank, ranks), name, index, path, units)
        for name, part in (job.parts or {"": job}).items()
        for index, member in enumerate(part.members)
        for rank, leaves in member._leaves().items()
        for path, units in _units(tuple(leaves)).items()
    }


def _compare_records(a: Allocation, b: Allocation) -> Iterator[str]:
    yield from _compare_makeup(a, b)
    if a.reserved != b.reserved:
        yield either(*("reserved" if job.reserved else "running" for job in (a, b)))
    for verb, ours, theirs in (("starts", a.start, b.start), ("ends", a.end, b.end)):
        if ours != theirs:
            yield f"{verb} {when(ours, theirs)}"


def _compare_makeup(a: Allocation, b: Allocation) -> Iterator[str]:
    """The parts, members and slots of a job, or of one part of a group."""
    ours, theirs = _kind(a), _kind(b)
    if ours != theirs:
        yield either(ours, theirs) if ours and theirs else f"{ours or theirs} {only(not theirs)}"
    elif parts := a.parts:
        others = b.parts
        for name in parts | others:
            if name in parts and name in others:
                found = _compare_makeup(parts[name], others[name])
                yield from (f"part {name!r}: {words}" for words in found)
            else:
                yield f"part {name!r} {only(name in parts)}"
        return
    elif ours and len(a.members) != len(b.members):
        yield f"members: {either(len(a.members), len(b.members))}"
    # R has no labels, so a job that was claimed from it has lost them, which is no difference.
    if a.slots != b.slots and all(job.slots.keys() - {DEFAULT_LABEL} for job in (a, b)):
        yield f"slots {either(a.slots, b.slots)}"


def compare_leaves(a: _Leaves, b: _Leaves) -> list[Finding]:
    ours, theirs = _units(a), _units(b)
    return fold(
        (path, Finding("holdings", _shares(ours[path], theirs[path])))
        for path in ours | theirs
        if ours[path] != theirs[path]
    )


def _units(leaves: _Leaves) -> defaultdict[str, float]:
    units: defaultdict[str, float] = defaultdict(int)
    for type, folder, names, each in leaves:
        for name in names or [f"{type}(debt)"]:
            units[f"/{folder}{name}"] += each
    return units


def _shares(ours: float, theirs: float) -> str:
    return f"holds {either(ours, theirs)}" if ours and theirs else f"held {only(not theirs)}"
