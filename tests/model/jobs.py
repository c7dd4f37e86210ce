"""Jobs, reservations and maintenance windows, and the room that they leave."""

from collections import Counter
from dataclasses import dataclass, field, replace
from math import inf


@dataclass
class Job:
    held: Counter  # vertex to units
    start: float
    end: float | None
    kind: str = "running"  # or "reserved", or "downtime"
    duration: float | None = field(default=None, compare=False)  # what a reservation asked for
    lost: tuple = field(default=(), compare=False)  # for each removed vertex: was it in a node?
    crew: object = field(default=None, compare=False)  # if it is a gang

    def span(self, now):
        """From when until when plans must allow for this job."""
        end = inf if self.end is None else self.end
        if end <= now and self.kind != "downtime":
            end = now + 1
        return (now if self.kind == "running" else self.start), end

    def give_up(self, nodes):
        for node in nodes:
            for vertex in node.lineage() + node.below():
                self.drop(vertex)

    def drop(self, vertex, is_lost=False):
        if self.held.pop(vertex, None) and is_lost:
            self.lost += (bool(vertex.node),)
        if self.crew:
            self.crew.drop(vertex, is_lost)

    def copy(self):
        return replace(self, held=self.held.copy(), crew=self.crew and self.crew.copy())


@dataclass
class Room:
    """What stands in a request's way."""

    used: Counter = field(default_factory=Counter)
    down: set = field(default_factory=set)  # descendants included
    indebted: set = field(default_factory=set)  # nodes
    owed: set = field(default_factory=set)  # what their debts will take
    outside: frozenset = frozenset()  # of a call's `under`, so counted as down
    passages: frozenset = frozenset()  # above a call's `under`, so they can only be shared

    def limited_to(self, inside, vertices):
        passages = {above for each in inside for above in each.lineage()} - set(inside)
        outside = set(vertices) - passages - set(inside)
        return replace(self, down=self.down | outside, outside=outside, passages=passages)

    def at_best(self):
        """The same, if everything were up and idle."""
        return Room(down=self.outside, outside=self.outside, passages=self.passages)

    def obstructs(self, vertex, units):
        if vertex in self.passages or self.indebted.intersection(vertex.subtree()):
            return True
        relatives = vertex.parent.lineage() + vertex.below()
        return self.used[vertex] + units > vertex.size or any(v in self.used for v in relatives)

    def admits(self, held):
        return not any(v in self.down or self.obstructs(v, units) for v, units in held.items())


def peak_use(jobs, now, start, end):
    """The most units of each vertex that these jobs hold at any one time from start until end."""
    spans = [(*job.span(now), job.held) for job in jobs]
    peak = Counter()
    for time in {start} | {begins for begins, _, _ in spans if start < begins < end}:
        peak |= sum((held for begins, ends, held in spans if begins <= time < ends), Counter())
    return peak
