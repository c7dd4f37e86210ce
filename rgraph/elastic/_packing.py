"""Finds every task a seat: on a host, then on a node that is on its way, then on a new one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from rgraph.elastic._hosts import Hosts
from rgraph.elastic._models import Load, allowance
from rgraph.elastic._node_selection import Market, Offer, rounded
from rgraph.elastic._values import NodeType
from rgraph.elastic._waiting import Kind

Seating: TypeAlias = dict[Kind, dict[str, int]]
"""How many tasks of each kind are on each node."""

Labels: TypeAlias = Mapping[str, str]

Node: TypeAlias = "str | tuple[int, int]"
"""One to come: its name in a seating, or the number of a new launch and its place in that."""


@dataclass
class Supply:
    """What is on its way, and what more may be launched."""

    coming: dict[Node, str]
    """The type of each."""
    allowed: dict[str, int]
    """Launches, by type."""
    nodes: int
    """The most that those may have in all."""
    launches: list[NodeType] = field(default_factory=list)

    def copy(self) -> Supply:
        return Supply({**self.coming}, {**self.allowed}, self.nodes, [*self.launches])

    def can_launch(self, type: NodeType) -> bool:
        return self.allowed[type.name] > 0 and type.group <= self.nodes


class Batch(NamedTuple):
    """Nodes to come that have one type and one load."""

    type: str
    load: Load
    nodes: Sequence[Node]


class Attempt:
    """One way to serve some kinds. Groups go first, one at a time, and then all the others."""

    def __init__(
        self,
        hosts: Hosts,
        market: Market,
        supply: Supply,
        barred: Mapping[str, Container[Kind]],
        kinds: list[Kind],
        first: Container[Kind] = (),
    ) -> None:
        """Those that are `first` choose before the others of their group, or of no group."""
        self.hosts, self.supply = hosts, supply.copy()
        self._market, self._barred = market, barred
        self._kinds = sorted(market.in_order(kinds), key=lambda kind: kind not in first)
        self.left = {kind: kind.count for kind in kinds}
        self.on_hosts: Seating = {kind: {} for kind in kinds}
        self.shortages: dict[Kind, dict[str, int]] = {}
        """For each kind that itself found too little room, the launches that were then allowed."""
        self._neighbours: Counter[tuple[str | None, str]] = Counter()
        self._batches: list[Batch] = []
        self._first_launch = len(supply.launches)

    def run(self, kept: Seating, host_of: Callable[[str], str]) -> Attempt:
        """Tasks first take the seats in `kept`."""
        groups: dict[str | None, list[Kind]] = {}
        for kind in self._kinds:
            groups.setdefault(kind.terms.group, []).append(kind)
        loose = groups.pop(None, [])
        free = {kind for kinds in groups.values() if _has_ways(kinds) for kind in kinds}
        self._keep({kind: seats for kind, seats in kept.items() if kind not in free}, host_of)
        order = {kind: index for index, kind in enumerate(self.left)}
        for group in sorted(groups.values(), key=lambda kinds: min(map(order.__getitem__, kinds))):
            if _has_ways(group):
                self._serve_best_way(group)
            else:
                self._serve_group(group, {})
        self._serve(loose, {})
        return self

    def shortfall(self) -> tuple[float, float, int]:
        """What it leaves unserved, and then what it buys. The less the better."""
        market, new = self._market, self.supply.launches[self._first_launch :]
        unserved = sum(market.worths[kind] * count for kind, count in self.left.items())
        return rounded(unserved), rounded(sum(map(market.cost, new))), len(new)

    def crowded_out(self) -> set[Kind]:
        """Those that found too little room, after a kind that may have had somewhere else to go."""
        served: set[str | None] = set()
        found = set()
        for kind in self._kinds:
            if kind not in self.shortages:
                served.add(kind.terms.group)
            elif kind.terms.group in served:
                found.add(kind)
        return found

    def on_their_way(self) -> Iterator[Batch]:
        return (batch for batch in self._batches if batch.load)

    def _keep(self, kept: Seating, host_of: Callable[[str], str]) -> None:
        wishes: dict[Node, list[tuple[Kind, int]]] = {}
        for kind in self._kinds:
            for node, count in kept.get(kind, {}).items():
                if node in self.supply.coming:
                    wishes.setdefault(node, []).append((kind, count))
                elif self.left[kind]:
                    self._seat(kind, host_of(node), count)
        alike: dict[tuple[str, Load], list[Node]] = {}
        for each, type in self.supply.coming.items():
            alike.setdefault((type, tuple(wishes.get(each, ()))), []).append(each)
        for (type, wished), nodes in alike.items():
            batches = [Batch(type, (), nodes)]
            for kind, count in wished:
                batches = self._board(batches, kind, count, self._market.types)
            self._batches += batches

    def _serve_best_way(self, group: list[Kind]) -> None:
        """A way that needs no launch, or else the cheapest of the lowest choice that has any."""
        choices: dict[int, list[Kind]] = {}
        for kind in sorted(group, key=lambda kind: kind.terms.choice):
            choices.setdefault(kind.terms.choice, []).append(kind)
        found = []
        for kinds, labels in self._ways(choices.values()):
            if (new := self._serve_group(kinds, labels, is_trial=True)) is not None:
                cost = rounded(sum(map(self._market.cost, new)))
                found.append(((bool(new), kinds[0].terms.choice, cost, len(new)), kinds, labels))
                if not new:
                    break
        if found:
            _, chosen, labels = min(found, key=itemgetter(0))
            self._serve(chosen, labels)
        else:
            chosen = choices[min(choices)]
            if not any(kind in self.shortages for kind in chosen):  # no node has its label
                self.shortages[chosen[0]] = {**self.supply.allowed}
        for kind in group:
            if kind not in chosen:
                self.left[kind] = 0
            if not self.left[kind]:
                self.shortages.pop(kind, None)

    def _ways(self, choices: Iterable[list[Kind]]) -> Iterator[tuple[list[Kind], Labels]]:
        """Each choice, with each value of the label that it must keep `within`."""
        for kinds in choices:
            if (label := kinds[0].terms.within) is None:
                yield kinds, {}
            else:
                new = {t.labels[label] for t in self._market.types.values() if label in t.labels}
                values = sorted(self.hosts.values_of(label) | new, key=lambda x: (x in new, x))
                yield from ((kinds, {label: value}) for value in values)

    def _serve_group(
        self, kinds: list[Kind], labels: Labels, *, is_trial: bool = False
    ) -> list[NodeType] | None:
        """All of them, and then it returns what it launched, or none. A trial is undone anyway."""
        supply, batches = self.supply, self._batches
        before = {**supply.allowed}, supply.nodes, len(supply.launches), len(supply.coming)
        self._serve(kinds, labels)
        new = None if any(self.left[kind] for kind in kinds) else supply.launches[before[2] :]
        if new is not None and not is_trial:
            return new
        supply.allowed, supply.nodes, launches, coming = before
        del supply.launches[launches:]
        while len(supply.coming) > coming:
            supply.coming.popitem()
        self._batches = [
            batch._replace(load=tuple(each for each in batch.load if each[0] not in kinds))
            for batch in batches
        ]
        for kind in kinds:
            self.hosts.unseat(kind)
            for host, count in self.on_hosts[kind].items():
                self._neighbours[kind.spread, host] -= count
            self.left[kind], self.on_hosts[kind] = kind.count, {}
        return new

    def _serve(self, kinds: list[Kind], labels: Labels) -> None:
        """On the nodes that have `labels`."""
        usable = self._market.types
        if labels:
            usable = {n: t for n, t in usable.items() if labels.items() <= t.labels.items()}
        for kind in kinds:
            if self.left[kind]:
                for host in self.hosts.with_room(
                    kind, partial(self.left.__getitem__, kind), labels
                ):
                    self._seat(kind, host, self.left[kind])
        for kind in kinds:
            if self.left[kind]:
                self._batches = self._board(self._batches, kind, self.left[kind], usable)
        waiting = [kind for kind in kinds if self.left[kind]]
        while waiting:
            types = filter(self.supply.can_launch, usable.values())
            if offers := self._market.offers(types, waiting, self.left, self._barred):
                for kind in self._buy_in_turn(offers):
                    if not self.left[kind]:
                        waiting.remove(kind)
            else:
                self.shortages[waiting.pop(0)] = {**self.supply.allowed}

    def _buy_in_turn(self, offers: list[Offer]) -> set[Kind]:
        """The best, and the next each time that a type meets its limit. Returns who got seats."""
        served: set[Kind] = set()
        for offer in offers:
            if not self.supply.can_launch(offer.type):
                continue
            if any(self.left[kind] < count for kind, count in offer.total.items()):
                break
            self._buy(offer)
            served.update(offer.total)
            if self.supply.can_launch(offer.type) or not all(map(self.left.get, offer.total)):
                break
        return served

    def _seat(self, kind: Kind, host: str, most: int) -> None:
        most = min(most, self.left[kind])
        if kind.spread is not None:
            most = min(most, allowance(kind, self._neighbours[kind.spread, host]))
        if count := self.hosts.seat(kind, host, most):
            self.on_hosts[kind][host] = self.on_hosts[kind].get(host, 0) + count
            self._neighbours[kind.spread, host] += count
            self.left[kind] -= count

    def _board(
        self, batches: list[Batch], kind: Kind, most: int, types: Container[str]
    ) -> list[Batch]:
        """The same nodes, with up to `most` more tasks on each of `types`, filled in turn."""
        after: list[Batch] = []
        for index, batch in enumerate(batches):
            if not self.left[kind]:
                return after + batches[index:]
            type, load, nodes = batch
            room = min(most, self._market.models[type].room(load, kind)) if type in types else 0
            if not room:
                after.append(batch)
                continue
            while nodes and (count := min(room, self.left[kind])):
                times = min(len(nodes), self.left[kind] // count)
                after.append(Batch(type, (*load, (kind, count)), nodes[:times]))
                self.left[kind] -= count * times
                nodes = nodes[times:]
            after += [Batch(type, load, nodes)] if nodes else []
        return after

    def _buy(self, offer: Offer) -> None:
        """As many times as its load can be repeated."""
        supply, type = self.supply, offer.type
        repeats = (self.left[kind] // count for kind, count in offer.total.items())
        times = min(supply.allowed[type.name], supply.nodes // type.group, *repeats)
        numbers = range(len(supply.launches), len(supply.launches) + times)
        supply.launches += [type] * times
        supply.allowed[type.name] -= times
        supply.nodes -= times * type.group
        for kind, count in offer.total.items():
            self.left[kind] -= count * times
        alike: dict[Load, list[Node]] = {}
        for place in range(type.group):
            load = offer.loads[place] if place < len(offer.loads) else ()
            alike.setdefault(load, []).extend([(number, place) for number in numbers])
        for nodes in alike.values():
            supply.coming.update(dict.fromkeys(nodes, type.name))
        new = [Batch(type.name, load, nodes) for load, nodes in alike.items()]
        self._batches = self._batches + new


def _has_ways(group: list[Kind]) -> bool:
    """Such a group keeps no seats from the last plan, which would choose a way for it."""
    return any(kind.terms.choice or kind.terms.within is not None for kind in group)
