"""The passes of a queue: which waiting jobs start now, and what the rest are promised.

The first jobs that can't start are each promised a start, which a reservation under the job's id
holds in the graph. The caller may have changed anything between passes, so a pass gives up each
reservation in turn and asks for the earliest again. The old place is still open unless something
has gone wrong, so promises only move earlier. If one slips, or a job comes in ahead of it, the
promises behind are withdrawn and made again in order.

A job that waits for one with no limit is promised NEVER. Only jobs with a limit end before that, so
only they may pass it. A job that no release would help is stuck: it is promised nothing, and
doesn't count.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from math import inf
from typing import NamedTuple

from rgraph._core import Allocation
from rgraph._errors import RGraphError
from rgraph._graph import Graph
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request

JobId = int | str
NEVER = inf
POLICIES = ("fcfs", "easy", "conservative")
DEPTH = 100


class Entry(NamedTuple):
    """A waiting job. Entries sort into the order of service."""

    minus_priority: float
    serial: int
    job: JobId
    request: Request | Gang | Group
    limit: float
    kind: object


@lru_cache(maxsize=4096)
def kind_of(untimed: Request | Gang | Group) -> object:
    """A token for a request less its duration. A Request takes 1 µs to hash."""
    return object()


class Line:
    """The waiting jobs in order, and their promises.

    It is changed inside a transaction of the graph, and goes back with the graph in a rollback.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.entries: dict[JobId, Entry] = {}
        self.order: list[Entry] = []
        self.promises: dict[JobId, float] = {}  # in the order of the last pass

    def add(self, entry: Entry) -> None:
        self.graph._on_rollback(self._take_out, entry)
        self._put_in(entry)

    def remove(self, job: JobId) -> None:
        entry = self.entries[job]
        self.graph._on_rollback(self._put_in, entry)
        self._take_out(entry)

    # Each of these two finishes or undoes the other, wherever that was interrupted.

    def _put_in(self, entry: Entry) -> None:
        self.entries[entry.job] = entry
        place = bisect_left(self.order, entry)
        if self.order[place : place + 1] != [entry]:
            self.order.insert(place, entry)

    def _take_out(self, entry: Entry) -> None:
        self.entries.pop(entry.job, None)
        place = bisect_left(self.order, entry)
        if self.order[place : place + 1] == [entry]:
            del self.order[place]

    def will_change_promises(self) -> None:
        """Their order matters, so a rollback puts them all back."""
        self.graph._on_rollback(setattr, self, "promises", self.promises.copy())

    def is_reserved(self, job: JobId) -> bool:
        """Whether the graph still has the reservation that was made for a job."""
        promise = self.promises.get(job, NEVER)
        held = None if promise == NEVER else self.graph.jobs.get(job)
        return held is not None and held.reserved and held.start == promise

    def withdraw(self, job: JobId) -> float | None:
        """Take back a job's promise, and return it."""
        if self.is_reserved(job):
            self.graph.release(job)
        return self.promises.pop(job, None)

    def withdraw_behind(self, entry: Entry) -> bool:
        """Take back the promises of later jobs. Returns whether any of them was for a time."""
        behind = [job for job in self.promises if self.entries[job] > entry]
        return bool({self.withdraw(job) for job in behind} - {NEVER})

    def reconcile(self) -> None:
        """Allow for reservations that the caller started, and for priorities that changed."""
        jobs = self.graph.jobs
        for job, promise in list(self.promises.items()):
            if promise < NEVER and (held := jobs.get(job)) is not None and not held.reserved:
                del self.promises[job]
                self.remove(job)
        due, in_order = sorted(self.promises, key=self.entries.__getitem__), True
        for was, now in zip(list(self.promises), due, strict=True):
            in_order = in_order and was == now
            if not in_order:
                self.withdraw(was)


class Walk:
    """One trip down a line. Room only shrinks on the way, so a refusal holds for all like it."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.started: list[Allocation] = []
        self.places = 0  # how many jobs hold one
        self.endless = False  # whether a job has been promised NEVER
        self._refused: dict[object, float] = {}  # the shortest limit, by kind
        self._time_left = inf if graph.expiration is None else graph.expiration - graph.now

    def book(self, entry: Entry, not_before: float | None = None) -> float | None:
        """Start a job or reserve for it, and return its start: NEVER, or None if it is stuck."""
        held = None
        if self._is_worth_trying(entry):
            try:
                held = self.graph.reserve(entry.request, job=entry.job, not_before=not_before)
            except RGraphError:  # such as an id that is taken; it must not stop the other jobs
                return None
            if held is None:
                self._refuse(entry)
        if held is None:
            return NEVER if self.endless else None
        if held.reserved:
            self.places += 1
        else:
            self.started.append(held)
        return held.start

    def backfill(self, entries: Iterator[Entry]) -> None:
        """Start the jobs that fit around the reservations."""
        for entry in entries:
            if self._is_worth_trying(entry):
                try:
                    held = self.graph.allocate(entry.request, job=entry.job)
                except RGraphError:
                    continue
                if held is None:
                    self._refused[entry.kind] = entry.limit
                else:
                    self.started.append(held)

    def _is_worth_trying(self, entry: Entry) -> bool:
        if entry.limit < inf:
            return entry.limit < self._refused.get(entry.kind, inf)
        shortest = self._refused.get(entry.kind)
        return not self.endless and (shortest is None or self._time_left < shortest < inf)

    def _refuse(self, entry: Entry) -> None:
        """No time works for a job. Find out whether a release could change that."""
        self._refused[entry.kind] = entry.limit
        if self.endless:
            return
        why = self.graph.explain(entry.request)
        if why.verdict != "busy":
            if why.type != "time":
                self._refused[entry.kind] = 0
            return
        only_jobs_stop_it = why.certain and set(why.jobs).issubset(self.graph.jobs)
        if only_jobs_stop_it or self._idle.match(entry.request, reserve=True) is not None:
            self.endless = True
            self.places += 1

    @cached_property
    def _idle(self) -> Graph:
        """The graph with only its maintenance windows. One copy serves a whole walk."""
        graph = self.graph.copy()
        for job in graph.jobs:
            graph.release(job)
        return graph


def run_pass(line: Line, places: float, backfill: bool) -> tuple[list[Allocation], JobId | None]:
    """Returns the jobs that started, and the job at which the pass stopped, if it did."""
    line.will_change_promises()
    line.reconcile()
    started: list[Allocation] = []
    settled = False
    while not settled:
        walk, entries = Walk(line.graph), iter(line.order)
        settled, last = _promise(line, walk, entries, places)
        if settled and backfill:
            walk.backfill(entries)
        for held in walk.started:
            line.remove(held.job)
        started += walk.started
    return started, None if backfill else last


def _promise(
    line: Line, walk: Walk, entries: Iterator[Entry], places: float
) -> tuple[bool, JobId | None]:
    """Returns whether the plan is settled, and the job that took the last place.

    It isn't if a reservation has gone or slipped, since the jobs ahead were planned around it.
    """
    now, settled = line.graph.now, True
    for entry in entries:
        old = line.withdraw(entry.job) if entry.job in line.promises else None
        is_first = not walk.places
        start = walk.book(entry)
        slipped = old is not None and old < (NEVER if start is None else start)
        if slipped and not is_first:
            settled = False
        if start is not None and start > now:
            line.promises[entry.job] = start
            is_full = walk.places >= places
            if (old is None or slipped or is_full) and line.withdraw_behind(entry):
                return False, None
            if is_full:
                return settled, entry.job
    return settled, None


def forecast(line: Line, depth: float, in_order: bool) -> dict[JobId, float]:
    """The promises that stand, and for the jobs after them, what the graph offers.

    It books those jobs, so the caller must roll it back.
    """
    walk, now = Walk(line.graph), line.graph.now
    starts: dict[JobId, float] = {}
    not_before = None
    for entry in line.order:
        if len(starts) >= depth or (in_order and walk.endless):
            break
        if line.is_reserved(entry.job):
            start: float | None = max(line.promises[entry.job], now)
        else:
            start = walk.book(entry, not_before)
        if start is not None and start < NEVER:
            starts[entry.job] = start
            not_before = start if in_order else None
    return starts
