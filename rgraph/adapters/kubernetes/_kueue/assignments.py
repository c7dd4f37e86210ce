"""Reads the assignment that is to be repaired, in either of Kueue's forms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._documents.fields import (
    Fields,
    as_list,
    as_mapping,
    as_positive,
    as_text,
    list_at,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._kueue.leaves import Path
from rgraph.adapters.kubernetes._kueue.workloads import PodSet


class Current(NamedTuple):
    counts: dict[str, dict[Path, int]]
    """For each pod set that has any, how many pods are under each list of the levels' values."""
    elsewhere: set[str]
    """The pod sets that were admitted with no topology, and so are no concern of a repair."""
    unhealthy: set[str]
    """The hosts that Kueue has given up on."""


def read_current(current: object, pod_sets: Sequence[PodSet], levels: Sequence[str]) -> Current:
    given, found = as_mapping(current, "current"), Current({}, set(), set())
    if given.get("kind") == "Workload":
        status = mapping_at(given, "status", "current.")
        nodes = mappings_at(status, "unhealthyNodes", "current.status.")
        found.unhealthy.update(text_at(node, "name", place) for node, place in nodes)
        admitted = dict(_admitted(status))
        found.elsewhere.update(name for name in admitted if not admitted[name])
        given = {name: assignment for name, assignment in admitted.items() if assignment}
    as_mapping(given, "current", known=[pod_set.name for pod_set in pod_sets])
    if not given:
        raise FormatError("current: it assigns no pod set to nodes")
    for name, assignment in given.items():
        found.counts[name] = _counts(assignment, f"current[{quote(name)}]", levels)
    return found


def _admitted(status: Fields) -> Iterator[tuple[str, object]]:
    if not (admission := mapping_at(status, "admission", "current.status.")):
        raise FormatError("current: the Workload has no status.admission")
    for entry, place in mappings_at(admission, "podSetAssignments", "current.status.admission."):
        yield text_at(entry, "name", place) or "main", entry.get("topologyAssignment")


def _counts(value: object, place: str, levels: Sequence[str]) -> dict[Path, int]:
    assignment = as_mapping(value, place, required=("levels",))
    if list(as_list(assignment["levels"], f"{place}.levels")) != list(levels):
        raise mismatch(f"{place}.levels", str(list(levels)), assignment["levels"])
    counts: dict[Path, int] = {}
    for where, values, count in _domains(assignment, place):
        path = tuple(as_text(text, where) for text in as_list(values, where))
        if len(path) != len(levels):
            raise mismatch(where, "a value for each level", values)
        if path in counts:
            raise FormatError(f"{where}: {quote(values)} is repeated")
        counts[path] = as_positive(count, f"{where}: the count")
    return counts


def _domains(assignment: Fields, place: str) -> Iterator[tuple[str, object, object]]:
    """The place, values and count of each domain, whether it is listed or packed in a slice."""
    for index, entry in enumerate(list_at(assignment, "domains", f"{place}.")):
        where = f"{place}.domains[{index}]"
        domain = as_mapping(entry, where, required=("values", "count"))
        yield where, domain["values"], domain["count"]
    for index, entry in enumerate(list_at(assignment, "slices", f"{place}.")):
        where = f"{place}.slices[{index}]"
        packed = as_mapping(entry, where, required=("domainCount", "valuesPerLevel", "podCounts"))
        columns = list_at(packed, "valuesPerLevel", f"{where}.")
        size = as_positive(packed["domainCount"], f"{where}.domainCount")
        for row in range(size):
            values = [_value(column, row, size, f"{where}.valuesPerLevel") for column in columns]
            yield where, values, _count(packed["podCounts"], row, size, f"{where}.podCounts")


def _value(value: object, row: int, size: int, place: str) -> object:
    column = as_mapping(value, place)
    if "universal" in column:
        return column["universal"]
    parts, place = mapping_at(column, "individual", f"{place}."), f"{place}.individual."
    root = as_text(_item(parts, "roots", row, size, place), f"{place}roots")
    return text_at(parts, "prefix", place) + root + text_at(parts, "suffix", place)


def _count(value: object, row: int, size: int, place: str) -> object:
    column = as_mapping(value, place)
    if "universal" in column:
        return column["universal"]
    return _item(column, "individual", row, size, f"{place}.")


def _item(parent: Fields, key: str, row: int, size: int, place: str) -> object:
    items = list_at(parent, key, place)
    if len(items) != size:
        raise FormatError(f"{place}{key}: it has {len(items)} items for {quote(size)} domains")
    return items[row]
