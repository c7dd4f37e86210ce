"""The `execution` section of R version 1 (Flux RFC 20): ranks with their hosts, cores and GPUs."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby
from numbers import Integral
from typing import Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import Hostlist, IdSet, Part
from rgraph._documents.fields import (
    as_idset,
    as_list,
    as_mapping,
    as_properties,
    as_seconds,
    as_text,
    at,
    mismatch,
)
from rgraph._errors import FormatError
from rgraph._formats.layout import MAX_LISTED, check_rows, host_names, leaf_rows, named_parts

_MAX_CHILD_TYPES = 64  # in one entry
_MAX_PROPERTIES = 2**25  # each counted once for each of its ranks


class Entry(NamedTuple):
    """An item of `R_lite`: ranks that have the same children."""

    ranks: IdSet
    children: Mapping[str, IdSet]

    @property
    def rows(self) -> int:
        return len(self.ranks) * (1 + sum(leaf_rows(len(ids)) for ids in self.children.values()))


class Execution(NamedTuple):
    entries: list[Entry]
    hosts: dict[int, str]
    """By rank, in rank order."""
    properties: dict[int, tuple[str, ...]]
    """By rank, for the ranks that have any."""
    expiration: float | None
    is_allocation: bool = False
    """Whether it is a job's R, as a nested instance's inventory is."""

    def nodes(self, among: IdSet | None = None) -> Iterator[Part]:
        """The nodes, or those of some ranks, in the order of `R_lite`."""
        for ranks, children in self.entries:
            with at(f"execution.R_lite: rank {quote(str(ranks))}"):
                inside = [Part(type, ids) for type, ids in children.items() if ids]
                chosen = ranks if among is None else filter(among.__contains__, ranks)
                for names, group in groupby(chosen, self.properties.get):
                    run = list(group)
                    hosts = [self.hosts[rank] for rank in run]
                    yield from named_parts(
                        "node", hosts, inside, run, dict.fromkeys(names or (), "")
                    )


def read_execution(document: Mapping[str, Any], *, hosts_needed: bool = True) -> Execution:
    """What a short text stands for is counted before it is spelled out."""
    entries, ranks = read_lite(document)
    required = ("nodelist",) if hosts_needed else ()
    section = as_mapping(document["execution"], "execution", required=required)
    expiration = _read_expiration(section)
    hostlists = _read_hostlists(section["nodelist"], len(ranks)) if "nodelist" in section else None
    properties = _properties_by_rank(section.get("properties"), ranks)
    with at("execution.nodelist"):
        hosts = dict(zip(ranks, host_names(chain(*hostlists)), strict=True)) if hostlists else {}
    is_allocation = bool(section.get("nslots") or section.get("starttime"))
    return Execution(entries, hosts, properties, expiration, is_allocation)


def read_lite(document: Mapping[str, Any]) -> tuple[list[Entry], IdSet]:
    """The entries of `R_lite`, and all their ranks."""
    version = as_mapping(document, "R", required=("version", "execution"))["version"]
    if isinstance(version, bool) or not isinstance(version, int | float | Integral) or version != 1:
        raise mismatch("version", "1", version)
    section = as_mapping(document["execution"], "execution", required=("R_lite",))
    items = as_list(section["R_lite"], "execution.R_lite")
    entries = [_read_entry(item, f"execution.R_lite[{i}]") for i, item in enumerate(items)]
    ranks = _all_ranks(entries)
    with at("execution.R_lite"):
        check_rows(sum(entry.rows for entry in entries))
    return entries, ranks


def read_properties(value: object, place: str) -> dict[str, IdSet]:
    return {
        name: as_idset(ranks, f"{place}[{quote(name)}]")
        for name, ranks in as_properties(value, place).items()
    }


def _read_entry(item: object, place: str) -> Entry:
    entry = as_mapping(item, place, required=("rank", "children"))
    ranks = as_idset(entry["rank"], f"{place}.rank")
    children = as_mapping(entry["children"], f"{place}.children")
    if len(children) > _MAX_CHILD_TYPES:
        raise FormatError(f"{place}.children: over {_MAX_CHILD_TYPES} types")
    return Entry(
        ranks,
        {type: as_idset(ids, f"{place}.children[{quote(type)}]") for type, ids in children.items()},
    )


def _all_ranks(entries: list[Entry]) -> IdSet:
    total = sum(len(entry.ranks) for entry in entries)
    if total > MAX_LISTED:
        raise FormatError(f"execution.R_lite: too many ranks ({total}): the most is {MAX_LISTED}")
    ranks = _union(entries)
    if len(ranks) < total:

        def repeats(i: int) -> bool:
            return len(_union(entries[: i + 1])) < sum(len(e.ranks) for e in entries[: i + 1])

        i = bisect_left(range(len(entries)), True, key=repeats)
        repeated = next(iter(entries[i].ranks & _union(entries[:i])))
        raise FormatError(f"execution.R_lite[{i}].rank: rank {repeated} is listed twice")
    return ranks


def _union(entries: list[Entry]) -> IdSet:
    """Of their ranks. Taking them one at a time would be quadratic."""
    if len(entries) < 2:
        return entries[0].ranks if entries else IdSet()
    return _union(entries[: len(entries) // 2]) | _union(entries[len(entries) // 2 :])


def _read_hostlists(nodelist: object, ranks: int) -> list[Hostlist]:
    hostlists, total = [], 0
    for i, item in enumerate(as_list(nodelist, "execution.nodelist")):
        place = f"execution.nodelist[{i}]"
        text = as_text(item, place)
        with at(place):
            hostlists.append(Hostlist(text))
        if (total := total + len(hostlists[-1])) > MAX_LISTED:
            break
    if total != ranks:
        raise FormatError(f"execution.nodelist: {total} hosts for {ranks} ranks")
    return hostlists


def _properties_by_rank(value: object, ranks: IdSet) -> dict[int, tuple[str, ...]]:
    place = "execution.properties"
    holders = {} if value is None else read_properties(value, place)
    # Either set may be huge or in many pieces, so the smaller is looked up in the larger.
    pairs = {name: sorted((ids, ranks), key=len) for name, ids in holders.items()}
    if sum(len(smaller) for smaller, _ in pairs.values()) > _MAX_PROPERTIES:
        raise FormatError(f"{place}: over {_MAX_PROPERTIES}, counting each once for each rank")
    names: defaultdict[int, list[str]] = defaultdict(list)
    for name, (smaller, larger) in pairs.items():
        for rank in filter(larger.__contains__, smaller):
            names[rank].append(name)
    return {rank: tuple(its) for rank, its in names.items()}


def _read_expiration(section: Mapping[str, Any]) -> float | None:
    start = as_seconds(section.get("starttime", 0), "execution.starttime")
    end = as_seconds(section.get("expiration", 0), "execution.expiration")
    if 0 < end <= start:
        raise FormatError(f"execution.expiration: {end} is not after the starttime, {start}")
    return end or None


def write_execution(
    entries: Iterable[tuple[IdSet, Mapping[str, IdSet | str]]],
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
