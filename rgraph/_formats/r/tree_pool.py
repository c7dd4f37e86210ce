"""The topology inside nodes that Flux's TreePool scheduler keeps in R's `scheduling` (RFC 49)."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from rgraph._base.quoting import quote
from rgraph._core import IdSet, Part
from rgraph._documents.fields import as_idset, as_list, as_mapping, as_text, at, mismatch
from rgraph._errors import FormatError
from rgraph._formats.layout import Layout, cluster, named_parts
from rgraph._formats.r.execution import Execution
from rgraph._terms import BYTE_UNITS, MAX_DEPTH

_LEAF_TYPES = {"cores": "core", "gpus": "gpu"}
_UNIT = "GiB"  # of memory, and by default of storage


def read_tree_pool(section: Mapping[str, Any], execution: Execution) -> Layout:
    """The nodes of `execution`, each with the sockets and so on that `section` gives its rank."""
    described: list[tuple[IdSet, list[Part]]] = []
    listed = IdSet()
    for i, item in enumerate(as_list(section["children"], "scheduling.children")):
        place = f"scheduling.children[{i}]"
        entry = as_mapping(item, place, required=("ranks", "topo"))
        ranks = as_idset(entry["ranks"], f"{place}.ranks")
        if repeated := ranks & listed:
            raise FormatError(f"{place}.ranks: rank {next(iter(repeated))} is listed twice")
        listed |= ranks
        parts = _Node().read(entry["topo"], f"{place}.topo", 1)
        is_as_first = described and entry["topo"] == section["children"][0]["topo"]
        described.append((ranks, described[0][1] if is_as_first else parts))

    insides = _by_our_rank(described, listed, execution)
    nodes = [
        node
        for ranks, _ in execution.entries
        for rank in ranks
        for node in named_parts("node", [execution.hosts[rank]], insides.get(rank, ()), [rank])
    ]
    return Layout([cluster(nodes)])


def _by_our_rank(
    described: list[tuple[IdSet, list[Part]]], listed: IdSet, execution: Execution
) -> dict[int, list[Part]]:
    """A nested instance numbers its ranks from 0, and is passed the section with its parent's."""
    ours = IdSet(execution.hosts)
    is_from_0 = ours == IdSet(range(len(ours)))
    if is_from_0 and execution.is_allocation and len(listed) != len(ours):
        # The parent did not trim the section, and nothing says which of its ranks these are.
        are_alike = len(listed) > len(ours) and all(p is described[0][1] for _, p in described)
        return dict.fromkeys(ours, described[0][1]) if are_alike else {}
    is_nested = is_from_0 and len(listed) == len(ours)
    our_rank = dict(zip(listed if is_nested else ours, ours, strict=True))
    theirs = IdSet(our_rank)
    return {our_rank[rank]: parts for ranks, parts in described for rank in ranks & theirs}


class _Node:
    """Reads one node's topology. Domains and pools are numbered by type across the node."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._ids = dict.fromkeys(_LEAF_TYPES, IdSet())

    def read(self, value: object, place: str, depth: int) -> list[Part]:
        """What is in a locality domain, such as the node itself or a socket."""
        if depth > MAX_DEPTH:
            raise FormatError(f"{place}: domains nest more than {MAX_DEPTH} deep")
        return [
            part
            for key, item in as_mapping(value, place).items()
            for part in self._parts(as_text(key, place), item, f"{place}[{quote(key)}]", depth)
        ]

    def _parts(self, key: str, value: object, place: str, depth: int) -> Iterator[Part]:
        if key in _LEAF_TYPES:
            ids = as_idset(value, place)
            if repeated := ids & self._ids[key]:
                raise FormatError(f"{place}: {quote(str(repeated))} is also in another domain")
            self._ids[key] |= ids
            if ids:
                yield self._part(place, _LEAF_TYPES[key], ids)
        elif key == "memory":
            yield self._pool(place, key, value, _UNIT)
        elif key == "storage":
            for i, item in enumerate(as_list(value, place)):
                disk = as_mapping(item, f"{place}[{i}]", required=("path", "capacity"))
                unit = as_text(disk.get("unit", _UNIT), f"{place}[{i}].unit")
                path = as_text(disk["path"], f"{place}[{i}].path")
                yield self._pool(f"{place}[{i}].capacity", key, disk["capacity"], unit, path=path)
        else:
            for i, item in enumerate(as_list(value, place)):
                id, children = self._next_id(key), self.read(item, f"{place}[{i}]", depth + 1)
                yield self._part(place, key, id, children=children)

    def _pool(self, place: str, type: str, size: object, unit: str, **properties: str) -> Part:
        if isinstance(size, bool) or not (isinstance(size, int | float) and 0 <= size < math.inf):
            raise mismatch(place, "a number, 0 or more", size)
        units, unit = _in_whole_units(size, unit)
        fields = {"size": units, "unit": unit, "divisible": True, "properties": properties}
        return self._part(place, type, self._next_id(type), **fields)

    def _part(self, place: str, type: str, ids: IdSet, **fields: Any) -> Part:
        with at(place):
            return Part(type, ids, **fields)

    def _next_id(self, type: str) -> IdSet:
        self._counts[type] += 1
        return IdSet(self._counts[type] - 1)


def _in_whole_units(size: float, unit: str) -> tuple[int, str]:
    """Sizes are integers, so 1.5 TiB becomes 1536 GiB. What is still a fraction is rounded down."""
    if size != int(size) and (scale := BYTE_UNITS.get(unit, 0)) > BYTE_UNITS["MiB"]:
        factor = 1024 if scale.bit_count() == 1 else 1000
        smaller = next(name for name, its in BYTE_UNITS.items() if its * factor == scale)
        return int(round(size * factor, 6)), smaller
    return int(size), unit
