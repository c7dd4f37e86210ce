"""Chooses the nodes to launch for tasks that have no seat.

The first task left must go somewhere. One launch of each type that could take it is filled, on
paper, with it and whatever else fits. The one that holds the most for its cost is bought as often
as its load can be repeated, so the work goes by the number of kinds and not of tasks.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from rgraph._requests.conditions import ALWAYS
from rgraph.elastic._models import Load, Model
from rgraph.elastic._state import Resources
from rgraph.elastic._units import is_accelerator
from rgraph.elastic._values import NodeType
from rgraph.elastic._waiting import Kind

_PATIENCE = 16
"""After this many kinds that don't fit a node, the search for more takes ever longer strides."""
_TRIFLE = 1e-9
"""The worth of a task's need for something that no type states."""


class Offer(NamedTuple):
    """One launch, filled."""

    type: NodeType
    loads: list[Load]
    """For each of its nodes that has any."""
    total: Counter[Kind]


class Market:
    """The node types, and a common measure for unlike resources.

    The most of a resource that any type has is worth 1. A type with no price costs its worth, at
    the average rate of those that have one, so with no prices the cheapest wastes the least. But
    accelerators are dear, so such a type comes last for work that would leave its own unused.
    """

    def __init__(
        self,
        types: Mapping[str, NodeType],
        sizes: Mapping[str, Resources],
        models: Mapping[str, Model],
        kinds: Iterable[Kind],
    ) -> None:
        self.types, self.models = types, models
        self._most: dict[str, float] = {}
        for size in sizes.values():
            for name, amount in size.items():
                self._most[name] = max(amount, self._most.get(name, 0))
        self._sizes = {name: self._worth(size.items()) for name, size in sizes.items()}
        priced = [(t.price, self._sizes[t.name]) for t in types.values() if t.price is not None]
        paid, got = sum(price for price, _ in priced), sum(worth for _, worth in priced)
        self._rate = paid / got if paid and got else 1.0
        accelerators = set(filter(is_accelerator, self._most))
        self._dear = {name: accelerators & size.keys() for name, size in sizes.items()}
        self.worths = {kind: self._worth(kind.shape) or _TRIFLE for kind in kinds}

    def _worth(self, amounts: Iterable[tuple[str, float]]) -> float:
        most = self._most
        return sum([n / most[name] if most.get(name) else _TRIFLE for name, n in amounts])

    def in_order(self, kinds: Iterable[Kind]) -> list[Kind]:
        """Those that can't go just anywhere, and then the largest, come first."""
        worths = self.worths
        return sorted(
            kinds, key=lambda k: (k.terms.constraint == ALWAYS, not k.spread, -worths[k], k.key)
        )

    def cost(self, type: NodeType) -> float:
        """Of one launch."""
        price = self._sizes[type.name] * self._rate if type.price is None else type.price
        return price * type.group

    def types_for(self, kind: Kind) -> list[NodeType]:
        return [type for name, type in self.types.items() if self.models[name].room((), kind)]

    def offers(
        self,
        types: Iterable[NodeType],
        waiting: Sequence[Kind],
        left: Mapping[Kind, int],
        barred: Mapping[str, Container[Kind]],
    ) -> list[Offer]:
        """For the first of `waiting`, the best first. None holds a kind `barred` from its type."""
        offers: list[Offer] = []
        for type in types:
            if waiting[0] not in (bars := barred.get(type.name, ())):
                kinds = [kind for kind in waiting if kind not in bars] if bars else waiting
                offers += self._fillings(type, kinds, left)
        if offers and waiting[0].terms.preferences:
            places = [self.models[offer.type.name].preference(waiting[0]) for offer in offers]
            offers = list(compress(offers, map(min(places).__eq__, places)))
        return sorted(offers, key=self._rank)

    def _fillings(
        self, type: NodeType, waiting: Sequence[Kind], left: Mapping[Kind, int]
    ) -> Iterator[Offer]:
        """A node takes all of the first kind that fit, or half, to leave room for complements."""
        model = self.models[type.name]
        most = min(left[waiting[0]], model.room((), waiting[0]))
        for share in (most, most // 2 * (len(waiting) > 1)):
            loads: list[Load] = []
            total: Counter[Kind] = Counter()
            while share and len(loads) < type.group:
                if not (load := _fill(model, waiting, left, total, share)):
                    break
                times = min(type.group - len(loads), *[(left[k] - total[k]) // n for k, n in load])
                loads += [load] * times
                for kind, count in load:
                    total[kind] += count * times
            if loads:
                yield Offer(type, loads, total)

    def _rank(self, offer: Offer) -> tuple[bool, float, float, float]:
        """The cheapest for what it holds, then the least waste, then the fewest launches."""
        type, dear = offer.type, self._dear[offer.type.name]
        held = sum([self.worths[kind] * count for kind, count in offer.total.items()])
        wastes = bool(dear) and type.price is None
        wastes = wastes and dear.isdisjoint([n for kind in offer.total for n, _ in kind.shape])
        size = self._sizes[type.name] * type.group
        return wastes, rounded(self.cost(type) / held), rounded(size / held), -held


def _fill(
    model: Model,
    waiting: Sequence[Kind],
    left: Mapping[Kind, int],
    taken: Counter[Kind],
    share: int,
) -> Load:
    """One node's load, with at most `share` of the first kind."""
    load: Load = ()
    at = misses = 0
    while at < len(waiting):
        kind = waiting[at]
        if spare := left[kind] - taken.get(kind, 0):
            if count := min(spare, model.room(load, kind) if at else share):
                load += ((kind, count),)
            else:
                misses += 1
        at += 1 if misses <= _PATIENCE else 1 + (misses - _PATIENCE) ** 2
    return load


def rounded(ratio: float) -> float:
    """So that ratios that are equal on paper tie."""
    return float(f"{ratio:.9e}")
