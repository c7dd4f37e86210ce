"""Finds the launches whose room went to overhead that nothing marks, as the next one's would too.

Work that is smaller than any task that waited is none of them, so its launch is `crowded`.
Larger work may be, so its launch is only `suspect`, until several in a row have just the same.
Either may be passing work, so it counts against a type only while it lasts, and until another
launch of the type shows that not all of them come with it.

Counts can't say that none of a kind's tasks started on a host, since new ones may have made the
number up. Ids can.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Set
from math import inf
from typing import NamedTuple, TypeVar

from rgraph._requests.conditions import ALWAYS
from rgraph.elastic._asking import POLICY, Task
from rgraph.elastic._ledger import launch_of
from rgraph.elastic._state import Order, Resources, Seats, State, Usage
from rgraph.elastic._survey import Survey
from rgraph.elastic._units import Units
from rgraph.elastic._waiting import Kind

_T = TypeVar("_T")
_ROUNDS = 3
"""How many plans must each have made a launch that is suspect."""


class _Turnover(NamedTuple):
    """How the tasks of a kind have changed since the last plan."""

    shape: Resources
    left: Set[str] | None = None
    """The ids that no longer wait, or None if tasks may have left unnamed."""
    oldest: float = inf
    """Since when the oldest of the others has waited."""


def _turnover(last: Seats, record: Seats | None) -> _Turnover:
    """An id may stand for several tasks, and then only the count says that some have left."""
    if (
        record is None
        or not last.ids
        or record.count - len(record.ids) < last.count - len(last.ids)
    ):
        return _Turnover(last.resources)
    stayed = (since for id, since in last.ids.items() if id in record.ids)
    return _Turnover(last.resources, last.ids.keys() - record.ids.keys(), min(stayed, default=inf))


class Crowding:
    def __init__(self, state: State, survey: Survey, units: Units, before: Usage) -> None:
        """`state` is the last plan's, and `before` is what hosts that have changed used then."""
        self._state, self._survey, self._units, self._before = state, survey, units, before

    def note(self, records: Mapping[Kind, Seats], old: Mapping[Kind, Seats]) -> None:
        """Bring what each kind's `old` record knows up to date, in its new one."""
        new = {id(last): records[kind] for kind, last in old.items()}
        turnovers = {id(last): _turnover(last, new.get(id(last))) for last in self._state.seats}
        seated = [
            turnovers[id(each)] for each in self._state.seats if each.nodes and each.resources
        ]
        waited = [each.shape for each in seated]
        for kind, last in old.items():
            ids = filter(self._state.launches.__contains__, map(launch_of, last.nodes))
            meant = {id: self._state.launches[id] for id in ids}
            suspect, cleared = self._suspect(last, meant, seated, turnovers[id(last)])
            records[kind].crowded = self._without(cleared, self._crowded(last, meant, waited))
            records[kind].suspect = self._without(cleared, suspect)

    def _without(self, types: Set[str], by_launch: dict[str, _T]) -> dict[str, _T]:
        launches = self._state.launches
        return {
            id: each
            for id, each in by_launch.items()
            if id in launches and launches[id].type not in types
        }

    def _crowded(
        self, last: Seats, meant: Mapping[str, Order], waited: list[Resources]
    ) -> dict[str, str]:
        """`meant` are the launches on which the kind had seats."""
        shape = last.resources
        found = {i: h for i, h in last.crowded.items() if self._is_taken(h, shape, [shape])}
        for id, order in meant.items():
            new = [host for host, phase in order.hosts.items() if phase == "joined"]
            if new and all(self._is_taken(host, shape, waited) for host in new):
                found[id] = new[0]
        return found

    def _suspect(
        self, last: Seats, meant: Mapping[str, Order], seated: list[_Turnover], own: _Turnover
    ) -> tuple[Usage, set[str]]:
        """The suspects, and the types that are cleared. `seated` are of all the kinds with seats.

        A launch's first work clears its type if it leaves room, or if waiting tasks filled it.
        """
        launches, used = self._state.launches, self._survey.look.used
        found, cleared = {}, set()
        for id, least in last.suspect.items():
            if id not in launches:
                continue
            host = first_host(launches[id])
            if self._is_taken(host, last.resources, self._started([own], launches[id])):
                found[id] = {t: min(n, least[t]) for t, n in used(host).items() if t in least}
        for id, order in meant.items():
            host = first_host(order)
            is_new = order.hosts.get(host) == "joined" or self._before.get(host) == {}
            if is_new and self._survey.is_up(host) and used(host):
                started = self._started(seated, order)
                fillers = (each for each in started if not self._has_room(host, each))
                if self._is_taken(host, last.resources, fillers):
                    found[id] = used(host)
                else:
                    cleared.add(order.type)
        return found, cleared

    def _started(self, kinds: Iterable[_Turnover], order: Order) -> Iterator[Resources]:
        """The shapes of those that may have just started on a launch's first host.

        Tasks with ids have not if none has left. Nor have they if no job there is one that left,
        and a task that the launch was made for is still waiting.
        """
        jobs = list(map(str, self._survey.graph.jobs_on(self._survey.node(first_host(order)))))
        jobs += [job.partition("/")[2] for job in jobs]  # an adapter puts its name in front
        for shape, left, oldest in kinds:
            if left is None or (left and (oldest > order.requested or not left.isdisjoint(jobs))):
                yield shape

    def _is_taken(self, host: str, shape: Resources, others: Iterable[Resources]) -> bool:
        """Whether a host has no room for `shape`, for work that can't be any of the `others`."""
        if not (self._survey.is_up(host) and self._survey.has_jobs(host)):
            return False
        used, exactly = self._survey.look.used(host), self._units.exactly
        if any(all(used.get(t, 0) >= exactly(t, n) for t, n in each.items()) for each in others):
            return False
        return not self._has_room(host, shape)

    def _has_room(self, host: str, shape: Resources) -> bool:
        if not shape:
            return True
        node, terms = self._survey.node(host), self._units.as_pools().terms(tuple(shape.items()))
        request = Task(terms, ALWAYS).request((node.type,), 1, 1)
        return self._survey.graph.match(request, policy=POLICY, under=node) is not None


def forget_ids(records: list[Seats]) -> None:
    """They would be most of a state, and are of use only until a launch's first work is judged."""
    is_judging = any(each.suspect or any(map(launch_of, each.nodes)) for each in records)
    for each in records:
        if not (is_judging and (each.nodes or each.suspect)):
            each.ids = {}


def first_host(order: Order) -> str:
    return next(iter(order.hosts), "")


def confirmed(suspect: Usage, launches: Mapping[str, Order]) -> dict[str, str]:
    """The suspect launches that have the same work as those of enough other plans, with a host."""
    alike: dict[object, dict[str, Order]] = {}
    for id, least in suspect.items():
        alike.setdefault((launches[id].type, frozenset(least.items())), {})[id] = launches[id]
    return {
        id: first_host(order)
        for orders in alike.values()
        if len({order.requested for order in orders.values()}) >= _ROUNDS
        for id, order in orders.items()
    }
