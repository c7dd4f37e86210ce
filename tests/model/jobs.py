"""Jobs, reservations and maintenance windows, and the room that they leave."""

from collections import Counter
from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple


def total(holdings):
    """As `sum`, without a new Counter for each."""
    units = Counter()
    for held in holdings:
        units.update(held)
    return units


class Loss(NamedTuple):
    """A vertex that was removed from under a job."""

    was_in_a_node: bool
    is_replaceable: bool  # by `repair`


@dataclass
class Crew:
    """A gang, or a part of a group, that has been placed. A plain part is its own only member."""

    request: object
    members: list  # a Counter for each index
    lost: frozenset = frozenset()  # the indexes that have had a vertex removed

    def copy(self):
        return replace(self, members=[member.copy() for member in self.members])

    @property
    def held(self):
        return total(self.members)

    def drop(self, vertex, is_lost=False):
        had = {i for i, member in enumerate(self.members) if member.pop(vertex, None)}
        self.lost |= had if is_lost else set()

    def broken(self, sources=None):
        """The indexes that `repair` moves."""
        return [
            i
            for i, member in enumerate(self.members)
            if (sources is None and i in self.lost)
            or any(sources is None or source in sources for source in _sources_against(member))
        ]


def _sources_against(held):
    return {source for vertex in held for each in vertex.lineage() for source in each.outages}


@dataclass
class Job:
    held: Counter  # vertex to units
    start: float
    end: float | None
    kind: str = "running"  # or "reserved", or "downtime"
    duration: float | None = field(default=None, compare=False)  # what a reservation asked for
    lost: tuple = field(default=(), compare=False)  # of Losses
    crews: dict = field(default_factory=dict, compare=False)  # by name; a gang's one is under None
    within: str | None = field(default=None, compare=False)  # of a group
    whole_nodes: bool = field(default=False, compare=False)  # whether an `x` policy placed it
    slots: dict | None = field(default=None, compare=False)  # None where the manual is silent
    is_queued: bool = field(default=False, compare=False)  # a queue made it

    @property
    def is_promise(self):
        return self.is_queued and self.kind == "reserved"

    @property
    def crew(self):
        """If it is a gang."""
        return self.crews.get(None)

    @property
    def loose(self):
        """What it holds for no member or part."""
        return self.held - total(crew.held for crew in self.crews.values())

    def broken(self, sources=None):
        """For each crew that `repair` changes, the indexes that it moves."""
        broken = {name: crew.broken(sources) for name, crew in self.crews.items()}
        return {name: indexes for name, indexes in broken.items() if indexes}

    def seat(self, name, index, held):
        """Give a member these holdings in place of its own."""
        crew = self.crews[name]
        self.held = self.held - crew.members[index] + held
        crew.members[index], crew.lost, self.slots = held, crew.lost - {index}, None
        if not any(each.lost for each in self.crews.values()):
            self.lost = tuple(loss for loss in self.lost if not loss.is_replaceable)

    def without(self, members):
        """A copy in which these indexes of its crews are empty."""
        left = self.copy()
        for name, indexes in members.items():
            for index in indexes:
                left.seat(name, index, Counter())
        return left

    def span(self, now):
        """From when until when plans must allow for this job."""
        end = inf if self.end is None else self.end
        if end <= now and self.kind != "downtime":
            end = now + 1
        return (now if self.kind == "running" else self.start), end

    def give_up(self, nodes):
        for node in nodes:
            for vertex in node.lineage() + node.holdables():
                self.drop(vertex)

    def drop(self, vertex, is_lost=False):
        if vertex not in self.held:
            return
        if is_lost:
            self.lost += (Loss(bool(vertex.node), vertex not in self.loose),)
        del self.held[vertex]
        for crew in self.crews.values():
            crew.drop(vertex, is_lost)
            self.slots = None

    def copy(self):
        crews = {name: crew.copy() for name, crew in self.crews.items()}
        return replace(self, held=self.held.copy(), crews=crews)


@dataclass
class Room:
    """What stands in a request's way."""

    used: Counter = field(default_factory=Counter)
    down: set = field(default_factory=set)  # descendants included
    indebted: set = field(default_factory=set)  # nodes
    owed: set = field(default_factory=set)  # what their debts will take
    owing: set = field(default_factory=set)  # the node and the type of each debt
    outside: frozenset = frozenset()  # of a call's `under`, so counted as down
    passages: frozenset = frozenset()  # above a call's `under`, so they can only be shared
    is_in_doubt: bool = False  # the manual doesn't say if a debt keeps others off an empty pool

    def limited_to(self, inside, vertices):
        passages = {above for each in inside for above in each.lineage()} - set(inside)
        outside = set(vertices) - passages - set(inside)
        return replace(self, down=self.down | outside, outside=outside, passages=passages)

    def under(self, domain, vertices):
        """The same, limited further to one subtree."""
        barred = self.outside | self.passages
        return self.limited_to([each for each in domain.subtree() if each not in barred], vertices)

    def inside(self, domain, vertices):
        """As `under`, but no term can use what is above the subtree."""
        room = self.under(domain, vertices)
        return replace(room, down=room.down.union(domain.lineage()[1:]))

    def less(self, held):
        """The same, once these holdings are taken too."""
        return replace(self, used=self.used + held)

    def at_best(self):
        """The same, if everything were up and idle."""
        return Room(down=self.outside, outside=self.outside, passages=self.passages)

    def obstructs(self, vertex, units):
        if vertex.owner in self.passages or self.indebted.intersection(vertex.subtree()):
            return True
        relatives = vertex.parent.lineage() + vertex.holdables()[1:]
        return self.used[vertex] + units > vertex.size or any(v in self.used for v in relatives)

    def admits(self, held):
        return not any(v.owner in self.down or self.obstructs(v, n) for v, n in held.items())


def peak_use(jobs, now, start, end):
    """The most units of each vertex that these jobs hold at any one time from start until end."""
    spans = [(*job.span(now), job.held) for job in jobs]
    peak = Counter()
    for time in {start} | {begins for begins, _, _ in spans if start < begins < end}:
        peak |= total(held for begins, ends, held in spans if begins <= time < ends)
    return peak
