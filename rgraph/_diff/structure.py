"""Compares what two graphs have: ranks, hosts, resources, status, properties and expiration."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from rgraph._core import Hostlist
from rgraph._diff.findings import Finding, Findings, either, fold, only, when, written
from rgraph._diff.survey import Family, Survey, Traits


def compare_graphs(a: Survey, b: Survey, by_name: bool) -> Findings:
    """`by_name` leaves out the ids of what has no rank, which then say only when it arrived."""
    compare_families, compare_traits = cache(_compare_families), cache(_compare_traits)
    for finding in fold(_compare_below(a.roots, b.roots, (), "", with_ids=not by_name)):
        yield None, finding
    if a.expiration != b.expiration:
        yield None, Finding("expiration", f"expires {when(a.expiration, b.expiration)}")
    renamed = sorted(rank for rank, host in a.hosts.items() if b.hosts.get(rank, host) != host)
    renaming = Finding("hosts", f"named {written(Hostlist(b.hosts[r] for r in renamed))} in b")
    for rank in renamed:
        yield rank, renaming
    for rank in sorted(a.hosts | b.hosts):
        ours, theirs = a.tops.get(rank), b.tops.get(rank)
        if ours is None or theirs is None:
            yield rank, Finding("ranks", only(theirs is None))
            continue
        if ours.folder != theirs.folder:
            folders = either(ours.folder, theirs.folder)
            yield rank, Finding("resources", f"under {folders}")
        own = compare_traits(ours.traits, theirs.traits)
        for finding in (*own, *compare_families(ours.family, theirs.family, own)):
            yield rank, finding
    for edge in sorted(a.edges ^ b.edges, key=lambda edge: (edge[0] or 0, edge[1:])):
        owner, path, words = edge
        if owner is None or (owner in a.hosts and owner in b.hosts):
            paths = (path,) if path else ()
            yield owner, Finding("resources", f"{words} {only(edge in a.edges)}", paths)


def _compare_families(a: Family, b: Family, above: tuple[Finding, ...] = ()) -> list[Finding]:
    """`above` is what has been said of their parent."""
    return fold(_compare_below(a, b, above, ""))


def _compare_below(
    a: Family, b: Family, above: tuple[Finding, ...], folder: str, with_ids: bool = True
) -> Iterator[tuple[str, Finding]]:
    if a is b:
        return
    for name in sorted(a.unranked | b.unranked):
        ours, theirs, path = a.unranked.get(name), b.unranked.get(name), f"{folder}/{name}"
        if ours is None or theirs is None:
            yield path, Finding("resources", only(theirs is None))
        elif ours != theirs:
            if with_ids and ours.id != theirs.id:
                yield path, Finding("resources", f"id {either(ours.id, theirs.id)}")
            own = _compare_traits(ours.traits, theirs.traits)
            for finding in own:
                if not (finding.kind == "status" and finding in above):
                    yield path, finding
            yield from _compare_below(ours.family, theirs.family, own, path, with_ids)


def _compare_traits(a: Traits, b: Traits) -> tuple[Finding, ...]:
    found = [
        Finding("resources", f"{name} {either(repr(ours), repr(theirs))}")
        for name, ours, theirs in zip(Traits._fields[:-2], a, b, strict=False)
        if ours != theirs
    ]
    if a.is_up != b.is_up:
        found.append(Finding("status", either(*("up" if v.is_up else "down" for v in (a, b)))))
    ours, theirs = dict(a.properties), dict(b.properties)
    for name in sorted(ours | theirs):
        if name not in ours or name not in theirs:
            found.append(Finding("properties", f"property {name!r} {only(name in ours)}"))
        elif ours[name] != theirs[name]:
            values = either(repr(ours[name]), repr(theirs[name]))
            found.append(Finding("properties", f"property {name!r} is {values}"))
    return tuple(found)
