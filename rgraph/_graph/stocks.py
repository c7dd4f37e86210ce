"""Groups the pools that a new description replaces with those that replace them, as stocks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property
from math import ceil, inf
from typing import TYPE_CHECKING, NamedTuple

from rgraph._graph.pools import describe, home_of, in_line, is_amount, mount_of, overlaps, rate
from rgraph._graph.successors import ancestors
from rgraph._terms import NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Engine, Vertex


class Charge(NamedTuple):
    start: float
    end: float
    units: int


class Ledger:
    """What has been put on each pool, and for when."""

    def __init__(self) -> None:
        self._charges: defaultdict[Vertex, list[Charge]] = defaultdict(list)

    def add(self, pool: Vertex, units: int, start: float = -inf, end: float = inf) -> None:
        charges = self._charges[pool]
        if charges and charges[-1][:2] == (start, end):  # running jobs add up to one charge
            units += charges.pop().units
        charges.append(Charge(start, end, units))

    def spread(
        self,
        units: int,
        rates: Mapping[Vertex, Fraction],
        start: float = -inf,
        end: float = inf,
    ) -> tuple[dict[Vertex, int], int]:
        """Fill pools in turn. `rates` has how many of each one's units make one of `units`.

        Returns what each has taken, and what is left over, in the first one's unit.
        """
        taken, left = {}, Fraction(units)
        for pool, its_rate in rates.items():
            room = self._room(pool, start, end) if left > 0 else 0
            if room > 0 and (pool._divisible or room == pool.size):
                taken[pool] = min(ceil(left * its_rate), room) if pool._divisible else room
                self.add(pool, taken[pool], start, end)
                left -= taken[pool] / its_rate
        return taken, max(0, ceil(left * next(iter(rates.values()))))

    def _room(self, pool: Vertex, start: float, end: float) -> int:
        steps = sorted(
            step
            for charge in self._charges[pool]
            if charge.start < end and start < charge.end
            for step in ((charge.start, charge.units), (charge.end, -charge.units))
        )
        used = peak = 0
        for _, units in steps:
            used += units
            peak = max(peak, used)
        return pool.size - peak


class Stock:
    """The pools of one type that have gone from one home, and those that have come there."""

    def __init__(self, home: Vertex) -> None:
        self.home = home
        self.old: dict[Vertex, Vertex] = {}
        """Each with the home that it had."""
        self.new: dict[Vertex, Vertex] = {}

    @cached_property
    def redivision(self) -> dict[Vertex, list[Vertex]] | None:
        """The new pools that have any of each old one, or None if each goes to its successor."""
        old, new = in_line(self.old), in_line(self.new)
        spans = overlaps(
            [describe(pool, self.old[pool]) for pool in old],
            [describe(pool, self.new[pool]) for pool in new],
            in_node=self.home.rank is not None,
        )
        if spans is None:
            return None
        return {pool: [new[i] for i in span] for pool, span in zip(old, spans, strict=True)}

    def rate(self, old: Vertex, new: Vertex) -> Fraction:
        """Between units that don't convert, a job keeps its fraction of the whole."""
        if (exact := rate(old.unit, new.unit)) is not None:
            return exact
        sides = ([old], [new]) if self.redivision is None else (self.old, self.new)
        before, after = (max(1, sum(pool.size for pool in side)) for side in sides)
        return Fraction(after, before)


def find_stocks(
    graph: Engine, old: Sequence[Vertex], new: Sequence[Vertex], successors: Mapping[Vertex, Vertex]
) -> dict[Vertex, Stock]:
    """The stock of each old pool. `old` has been removed from the graph, and `new` added."""
    if not any(map(is_amount, old)):
        return {}
    gone = set(old)
    had: defaultdict[Vertex, set[Vertex]] = defaultdict(set)
    for node in (vertex for vertex in old if vertex.type in NODE_TYPES):
        for above in (node, *ancestors(node)):
            for home in (above, successors.get(above, above)):
                had[home].add(successors.get(node, node))

    @cache
    def nodes(home: Vertex) -> frozenset[Vertex]:
        """Those that it had and those that it has, as the vertices that they are now."""
        has = [] if home in gone else [v for t in NODE_TYPES for v in graph.find(home, type=t)]
        return frozenset([*had.get(home, ()), *has])

    stocks: dict[tuple[str, Vertex, str], Stock] = {}
    for pool in filter(is_amount, (*old, *new)):
        home = home_of(pool, nodes)
        key = pool.type, successors.get(home, home), mount_of(pool)
        stock = stocks.setdefault(key, Stock(key[1]))
        (stock.old if pool in gone else stock.new)[pool] = home

    # Pools that only go, or only come, may have been merged into or split from others that serve
    # the same nodes, as when a rack's storage is divided among its chassis.
    kin: defaultdict[tuple[str, int | None], list[Stock]] = defaultdict(list)
    for (type, home, _), stock in stocks.items():
        kin[type, home.rank].append(stock)
    groups = (group for alike in kin.values() for group in _joined(alike, nodes))
    return {pool: stock for stock in groups for pool in stock.old}


def _joined(stocks: list[Stock], nodes: Callable[[Vertex], frozenset[Vertex]]) -> Iterator[Stock]:
    groups = {stock: [stock] for stock in stocks}
    for lone in stocks:
        if not (lone.old and lone.new):
            for other in stocks:
                is_opposite = other.new if lone.old else other.old
                is_near = other.home == lone.home or nodes(other.home) & nodes(lone.home)
                if is_opposite and is_near and groups[other] is not groups[lone]:
                    group = groups[other] + groups[lone]
                    groups |= dict.fromkeys(group, group)
    for first, *others in {id(group): group for group in groups.values()}.values():
        for other in others:
            first.old |= other.old
            first.new |= other.new
        yield first
