"""Chooses the nodes to launch for tasks that have no seat.

The largest task left must go somewhere. One launch of each type that could take it is filled, on
paper, with it and whatever else fits. The one that holds the most for its cost is bought as often
as its load can be repeated, so the work goes by the number of kinds and not of tasks.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from rgraph._mirror.pools import Amounts
from rgraph.elastic._values import NodeType
from rgraph.elastic._waiting import Kind

_PATIENCE = 16
"""After this many kinds that don't fit a node, the search for more takes ever longer strides."""

_Load: TypeAlias = dict[int, int]
"""Tasks on one node, by the index of their kind."""


class Purchase(NamedTuple):
    type: NodeType
    times: int
    loads: list[dict[Kind, int]]
    """For each node of one launch that has any."""


class Market:
    """The node types, and a common measure for unlike resources.

    The most of a resource that any type has is worth 1. A type with no price costs its worth, at
    the average rate of those that have one, so with no prices the cheapest wastes the least.
    """

    def __init__(self, sizes: Mapping[NodeType, Amounts]) -> None:
        self._sizes = sizes
        self._most: dict[str, int] = {}
        for size in sizes.values():
            for name, units in size.items():
                self._most[name] = max(units, self._most.get(name, 1))
        priced = [(t.price, self.worth(size)) for t, size in sizes.items() if t.price is not None]
        paid, got = sum(price for price, _ in priced), sum(worth for _, worth in priced)
        self._rate = paid / got if paid and got else 1.0
        self._worths = {type.name: self.worth(size) for type, size in sizes.items()}

    def worth(self, amounts: Amounts) -> float:
        return sum([units / self._most.get(name, 1) for name, units in amounts.items()])

    def types_for(self, need: Amounts) -> list[NodeType]:
        return [type for type, size in self._sizes.items() if _room(size, need, 1)]

    def buy(
        self,
        needs: Mapping[Kind, Amounts],
        left: dict[Kind, int],
        allowed: dict[str, int],
        nodes: int,
    ) -> Iterator[Purchase]:
        """At most `nodes` in all. Takes from `left`, and from the launches `allowed` by type.

        `needs` has the largest first.
        """
        kinds = [kind for kind in needs if left[kind]]
        queue = _Queue([needs[kind] for kind in kinds], [left[kind] for kind in kinds], self)
        while queue.waiting:
            offers = [
                (self._rank(type, queue.worth(total)), type, loads, total)
                for type, size in self._sizes.items()
                if allowed[type.name] and type.group <= nodes
                for loads, total in queue.fillings(size, type.group)
            ]
            if not offers:
                del queue.waiting[0]
                continue
            _, type, loads, total = min(offers, key=lambda offer: offer[0])
            repeats = (queue.left[k] // n for k, n in total.items())
            times = min(allowed[type.name], nodes // type.group, *repeats)
            allowed[type.name] -= times
            nodes -= times * type.group
            for k, count in total.items():
                queue.take(k, count * times)
                left[kinds[k]] = queue.left[k]
            yield Purchase(type, times, [{kinds[k]: n for k, n in x.items()} for x in loads])

    def _rank(self, type: NodeType, held: float) -> tuple[float, float, float]:
        """The cheapest for what it holds, then the least waste, then the fewest launches."""
        worth = self._worths[type.name]
        cost = worth * self._rate if type.price is None else type.price
        share = type.group / held
        return _rounded(cost * share), _rounded(worth * share), -held


class _Queue:
    """The kinds that still wait, the largest first."""

    def __init__(self, needs: Sequence[Amounts], left: list[int], market: Market) -> None:
        self.left = left
        self.waiting = list(range(len(needs)))
        self._needs = needs
        self._worths = [market.worth(need) for need in needs]

    def worth(self, load: _Load) -> float:
        return sum([self._worths[k] * count for k, count in load.items()])

    def take(self, k: int, count: int) -> None:
        self.left[k] -= count
        if not self.left[k]:
            del self.waiting[bisect_left(self.waiting, k)]

    def fillings(self, size: Amounts, group: int) -> Iterator[tuple[list[_Load], _Load]]:
        """Ways to fill a launch, starting with the first kind: its nodes' loads, and their sum.

        A node takes all of that kind that fit, or half, to leave room for kinds that complement it.
        """
        first = self.waiting[0]
        most = _room(size, self._needs[first], self.left[first])
        for share in (most, most // 2):
            loads: list[_Load] = []
            total: _Load = {}
            while share and len(loads) < group and (load := self._fill(size, share, total)):
                spare = [(self.left[k] - total.get(k, 0)) // n for k, n in load.items()]
                times = min(group - len(loads), *spare)
                loads += [load] * times
                for k, count in load.items():
                    total[k] = total.get(k, 0) + count * times
            if loads:
                yield loads, total

    def _fill(self, size: Amounts, share: int, taken: _Load) -> _Load:
        """One node's load, with at most `share` of the first kind."""
        free, load, waiting = dict(size), {}, self.waiting
        at = misses = 0
        while at < len(waiting):
            k = waiting[at]
            spare = self.left[k] - taken.get(k, 0)
            if count := _room(free, self._needs[k], spare if at else min(spare, share)):
                load[k] = count
                for name, units in self._needs[k].items():
                    free[name] -= count * units
            elif spare:
                misses += 1
            at += 1 + max(0, misses - _PATIENCE) ** 2
        return load


def _room(free: Amounts, need: Amounts, most: int) -> int:
    """How many fit, up to `most`."""
    for name, units in need.items():
        if (count := free.get(name, 0) // units) < most:
            if not count:
                return 0
            most = count
    return most


def _rounded(ratio: float) -> float:
    """So that ratios that are equal on paper tie."""
    return float(f"{ratio:.9e}")
