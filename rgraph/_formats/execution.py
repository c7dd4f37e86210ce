"""The `execution` section of R version 1 (Flux RFC 20): ranks with their hosts, cores and GPUs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby
from typing import Any, NamedTuple

from rgraph._core import Hostlist, IdSet, Part
from rgraph._errors import FormatError
from rgraph._fields import (
    as_idset,
    as_list,
    as_mapping,
    as_properties,
    as_seconds,
    as_text,
    at,
    mismatch,
)
from rgraph._formats.layout import MAX_LISTED, named_parts
from rgraph._quoting import quote
from rgraph._terms import LITE_TYPES as LITE_TYPES


class Entry(NamedTuple):
    """An item of `R_lite`: ranks that have the same children."""

    ranks: IdSet
    children: Mapping[str, IdSet]


class Execution(NamedTuple):
    entries: list[Entry]
    hosts: dict[int, str]
    """By rank, in rank order."""
    properties: dict[int, tuple[str, ...]]
    """By rank, for the ranks that have any."""
    expiration: float | None

    def nodes(self, among: IdSet | None = None) -> Iterator[Part]:
        """The nodes, or those of some ranks, in the order of `R_lite`."""
        for ranks, children in self.entries:
            with at(f"execution.R_lite: rank {quote(str(ranks))}"):
                inside = [Part(type, ids) for type, ids in children.items() if ids]
                chosen = ranks if among is None else ranks & among
                for names, group in groupby(chosen, self.properties.get):
                    run = list(group)
                    hosts = [self.hosts[rank] for rank in run]
                    yield from named_parts(
                        "node", hosts, inside, run, dict.fromkeys(names or (), "")
                    )


def read_execution(document: Mapping[str, Any], *, hosts_needed: bool = True) -> Execution:
    version = as_mapping(document, "R", required=("version", "execution"))["version"]
    if version != 1 or version is True:
        raise mismatch("version", "1", version)
    required = ("R_lite", "nodelist") if hosts_needed else ("R_lite",)
    section = as_mapping(document["execution"], "execution", required=required)
    items = as_list(section["R_lite"], "execution.R_lite")
    entries = [_read_entry(item, f"execution.R_lite[{i}]") for i, item in enumerate(items)]
    ranks = _all_ranks(entries)
    properties: dict[int, tuple[str, ...]] = {}
    if section.get("properties") is not None:
        for name, holders in read_properties(section["properties"], "execution.properties").items():
            for rank in holders & ranks:
                properties[rank] = (*properties.get(rank, ()), name)
    hosts = _read_hosts(section["nodelist"], ranks) if "nodelist" in section else {}
    return Execution(entries, hosts, properties, _read_expiration(section))


def read_properties(value: object, place: str) -> dict[str, IdSet]:
    return {
        name: as_idset(ranks, f"{place}[{quote(name)}]")
        for name, ranks in as_properties(value, place).items()
    }


def _read_entry(item: object, place: str) -> Entry:
    entry = as_mapping(item, place, required=("rank", "children"))
    ranks = as_idset(entry["rank"], f"{place}.rank")
    children = as_mapping(entry["children"], f"{place}.children")
    return Entry(
        ranks,
        {type: as_idset(ids, f"{place}.children[{quote(type)}]") for type, ids in children.items()},
    )


def _all_ranks(entries: list[Entry]) -> IdSet:
    total = sum(len(entry.ranks) for entry in entries)
    if total > MAX_LISTED:
        raise FormatError(f"execution.R_lite: too many ranks ({total})")
    seen: set[int] = set()
    for i, entry in enumerate(entries):
        if repeated := seen.intersection(entry.ranks):
            raise FormatError(f"execution.R_lite[{i}].rank: rank {min(repeated)} is listed twice")
        seen.update(entry.ranks)
    return IdSet(seen)


def _read_hosts(nodelist: object, ranks: IdSet) -> dict[int, str]:
    hostlists = []
    for i, item in enumerate(as_list(nodelist, "execution.nodelist")):
        place = f"execution.nodelist[{i}]"
        text = as_text(item, place)
        with at(place):
            hostlists.append(Hostlist(text))
    if (total := sum(map(len, hostlists))) != len(ranks):
        raise FormatError(f"execution.nodelist: {total} hosts for {len(ranks)} ranks")
    return dict(zip(ranks, chain(*hostlists), strict=True))


def _read_expiration(section: Mapping[str, Any]) -> float | None:
    start = as_seconds(section.get("starttime", 0), "execution.starttime")
    end = as_seconds(section.get("expiration", 0), "execution.expiration")
    if 0 < end <= start:
        raise FormatError(f"execution.expiration: {end} is not after the starttime, {start}")
    return end or None


def write_execution(
    entries: Iterable[tuple[IdSet, Mapping[str, IdSet]]],
    hosts: Hostlist,
    properties: Mapping[str, IdSet],
    start: float,
    end: float | None,
) -> dict[str, Any]:
    """R requires `core`, so a rank with none gets an empty one."""
    section: dict[str, Any] = {
        "R_lite": [
            {
                "rank": str(ranks),
                "children": {"core": ""} | {type: str(ids) for type, ids in children.items()},
            }
            for ranks, children in entries
        ],
        "nodelist": [str(hosts)] if hosts else [],
    }
    if properties:
        section["properties"] = {name: str(properties[name]) for name in sorted(properties)}
    return section | {"starttime": start, "expiration": end or 0.0}
