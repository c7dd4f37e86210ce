"""What started lately, and so may still be in a count of waiting tasks.

A count that is `lag` seconds old is compared with the last look that is at least as old, and with
every look since. Only the differences between looks are kept.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import count

from rgraph.elastic._state import Change, Usage

_BLOCK = 128
"""Hosts whose usage is compared in one step, since few change between two looks."""


class Look:
    """What every host uses: for each type, a column of 64-bit integers in the order of `hosts`."""

    def __init__(self, hosts: list[str], columns: Mapping[str, bytes | bytearray]) -> None:
        self._hosts = hosts
        self._columns = {type: memoryview(data).cast("q") for type, data in columns.items()}
        self._data = columns

    def __reduce__(self) -> tuple[object, ...]:
        return Look, (self._hosts, self._data)

    @classmethod
    def of(cls, usage: Usage) -> Look:
        types = {type for used in usage.values() for type in used}
        columns = {t: array("q", [used.get(t, 0) for used in usage.values()]) for t in types}
        return cls(list(usage), {type: column.tobytes() for type, column in columns.items()})

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return dict(zip(self._hosts, count()))

    def _row(self, index: int) -> dict[str, int]:
        return {type: column[index] for type, column in self._columns.items() if column[index]}

    def used(self, host: str) -> dict[str, int]:
        return self._row(self._indexes[host]) if host in self._indexes else {}

    def usage(self) -> Usage:
        return {host: self._row(index) for index, host in enumerate(self._hosts)}

    def changes_since(self, earlier: Look) -> Usage:
        """What the hosts that differ used before. One that has just come was empty."""
        if self._hosts is earlier._hosts:
            self._indexes = earlier._indexes
        before = {}
        for index in self._suspects(earlier):
            if (used := earlier.used(self._hosts[index])) != self._row(index):
                before[self._hosts[index]] = used
        return before

    def _suspects(self, earlier: Look) -> Iterator[int]:
        """A block is sought where its first host was, since others may have come or gone."""
        is_comparable = self._columns.keys() == earlier._columns.keys()
        for first in range(0, len(self._hosts), _BLOCK):
            was = earlier._indexes.get(self._hosts[first], first)
            if not (is_comparable and self._block(first) == earlier._block(was)):
                yield from range(len(self._hosts))[first : first + _BLOCK]

    def _block(self, first: int) -> object:
        rows = slice(8 * first, 8 * (first + _BLOCK))
        return self._hosts[first : first + _BLOCK], {t: x[rows] for t, x in self._data.items()}


def started(changes: list[Change], look: Look) -> Usage:
    """How much more each host uses than the least that it did. What it lacked, it didn't use."""
    rises: Usage = {}
    for change in changes:
        for host, before in change.before.items():
            for type, used in look.used(host).items():
                if (rise := used - before.get(type, 0)) > 0:
                    most = rises.setdefault(host, {})
                    most[type] = max(rise, most.get(type, 0))
    return rises
