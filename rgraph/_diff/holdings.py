"""Compares what a job holds in two graphs, and when."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeAlias

from rgraph._core import Allocation
from rgraph._diff.findings import Finding, Findings, either, fold, only, when

_Leaves: TypeAlias = tuple[tuple[str, str, tuple[str, ...], int], ...]


def compare_jobs(
    a: Allocation | None,
    b: Allocation | None,
    compare: Callable[[_Leaves, _Leaves], list[Finding]],
) -> Findings:
    if a is None or b is None:
        for rank in next(job.ranks for job in (a, b) if job is not None) or [None]:
            yield rank, Finding("holdings", only(b is None))
        return
    ranks_a, ranks_b = a.ranks, b.ranks
    for words in _compare_records(a, b):
        for rank in ranks_a | ranks_b or [None]:
            yield rank, Finding("holdings", words)
    for rank in ranks_a ^ ranks_b:
        yield rank, Finding("holdings", f"held {only(rank in ranks_a)}")
    ours, theirs = a._leaves(), b._leaves()
    if ours != theirs:
        for rank in (None, *ranks_a & ranks_b):
            for finding in compare(tuple(ours.get(rank, ())), tuple(theirs.get(rank, ()))):
                yield rank, finding
    if a._gang() and b._gang():
        for rank in {rank for rank, *_ in _members_shares(a) ^ _members_shares(b)}:
            if not compare(tuple(ours.get(rank, ())), tuple(theirs.get(rank, ()))):
                yield rank, Finding("holdings", "held by other members in b")


def _members_shares(gang: Allocation) -> set[tuple[int | None, int, str, int]]:
    return {
        (rank, index, path, units)
        for index, member in enumerate(gang.members)
        for rank, leaves in member._leaves().items()
        for path, units in _units(tuple(leaves)).items()
    }


def _compare_records(a: Allocation, b: Allocation) -> Iterator[str]:
    if (is_gang := bool(a._gang())) != bool(b._gang()):
        yield f"a gang {only(is_gang)}"
    if a.reserved != b.reserved:
        yield either(*("reserved" if job.reserved else "running" for job in (a, b)))
    for verb, ours, theirs in (("starts", a.start, b.start), ("ends", a.end, b.end)):
        if ours != theirs:
            yield f"{verb} {when(ours, theirs)}"


def compare_leaves(a: _Leaves, b: _Leaves) -> list[Finding]:
    ours, theirs = _units(a), _units(b)
    return fold(
        (path, Finding("holdings", _shares(ours[path], theirs[path])))
        for path in ours | theirs
        if ours[path] != theirs[path]
    )


def _units(leaves: _Leaves) -> Counter[str]:
    units: Counter[str] = Counter()
    for type, folder, names, each in leaves:
        for name in names or [f"{type}(debt)"]:
            units[f"/{folder}{name}"] += each
    return units


def _shares(ours: int, theirs: int) -> str:
    return f"holds {either(ours, theirs)}" if ours and theirs else f"held {only(not theirs)}"
