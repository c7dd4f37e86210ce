"""Seats tasks on the hosts that are up, by allocating them in a copy of the graph.

Some sources keep a node's GPUs as one pool. When a task that needs one is first tried on such a
node, the pool's room is also set out as devices, and from then on tasks take from both.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from rgraph._core import IdSet, Part, Vertex
from rgraph._graph import Graph
from rgraph._requests.conditions import join
from rgraph._requests.request import Request
from rgraph._terms import MAX_COUNT, NODE_TYPES, WHOLE_DEVICE, Constraint, Count, Term
from rgraph.elastic._asking import POLICY, Task, named_properties, shunning_taints, taints_in
from rgraph.elastic._state import Usage
from rgraph.elastic._survey import Survey, overhead_on
from rgraph.elastic._units import MOST_DEVICES, PLACE, Units
from rgraph.elastic._values import COMPARTMENT, OVERHEAD, TAINT, TAINTED
from rgraph.elastic._waiting import Kind

PLACES = 2**32
"""How many tasks that need nothing a node has room for."""
_LATELY = "planner:lately"
_DEVICE = "planner:device "  # starts the type of a device that stands for part of a pool
_FIRST_BATCH = 16  # of nodes to ask for


class Arrival(NamedTuple):
    """What a host that is still starting has yet to show, or to shed."""

    sizes: Mapping[str, int]
    properties: dict[str, str | None]


class Outlook(NamedTuple):
    """How the hosts differ, for a plan, from what the graph says."""

    leaving: list[str]
    arriving: Mapping[str, Arrival]
    idle: list[str]
    """Ours, which are filled last so that they can go."""
    started: Usage
    """Room that tasks without an id may take, since what started there may be themselves."""
    booked: list[int | str]
    """Reservations of the tasks that wait, which are their own room."""
    doubts: Mapping[Kind, list[str]]
    """The hosts that seem to have room for a kind, but have proved not to."""


class Hosts:
    def __init__(self, survey: Survey, units: Units, outlook: Outlook, kinds: list[Kind]) -> None:
        """`kinds` are all floors, for which the hosts count as empty, or else none are."""
        self._survey, self._outlook = survey, outlook
        self._units, self._in_devices = units.as_pools(), units
        self._pooled = units.devices - self._units.devices
        self._set_out: set[tuple[int, str]] = set()
        self._graph = graph = survey.graph.copy()
        graph.expiration = None
        self._types = [type for type in NODE_TYPES if graph.count(type)]
        self._has_compartments = graph.count(COMPARTMENT) > 0
        self._idle = IdSet(survey.ranks(outlook.idle))
        self._tasks: dict[Kind, Task] = {}
        self._jobs: dict[Kind, list[int | str]] = {}
        is_floor = kinds[0].terms.floor
        for job in _work_in(graph) if is_floor else outlook.booked:
            graph.release(job)
        if leaving := survey.ranks(outlook.leaving):
            graph.mark_down(leaving, source="planner")
        for host, arrival in outlook.arriving.items():
            self._add(host, self._units.parts(arrival.sizes))
            graph._change_properties(self._node(host), arrival.properties)
        if not all(kind.shape for kind in kinds):
            for host in survey.hosts:
                self._add(host, self._units.parts({PLACE: PLACES}))
        self._started = {} if is_floor or all(kind.named for kind in kinds) else outlook.started
        for host in filter(survey.is_up, self._started):
            self._add(host, self._units.parts(self._started[host], {_LATELY: ""}))

    def _node(self, host: str) -> Vertex:
        return self._graph[self._survey.ranks([host])[0]]

    def _add(self, host: str, parts: list[Part]) -> None:
        """In a node with several compartments, they make one more."""
        home = self._node(host)
        compartments = self._graph.find(home, type=COMPARTMENT) if self._has_compartments else []
        if len(compartments) == 1:
            (home,) = compartments
        elif parts and compartments:
            parts = [Part(COMPARTMENT, (-1,), parts)]
        self._graph._build(home, parts)

    def _set_out_devices(self, rank: int, type: str) -> None:
        """A pool doesn't say which devices are in use, so its room is taken to be in the fewest."""
        self._set_out.add((rank, type))
        graph, scale = self._graph, self._units.scale(type)
        everything = Request._of((Term(type, Count(1, MAX_COUNT), exclusive=True),))
        for pool in graph.find(rank, type=type):
            found = graph.match(everything, policy=POLICY, under=pool)
            whole, rest = divmod(0 if found is None else found.amount(type), scale)
            if count := min(whole + bool(rest), MOST_DEVICES):
                part = Part(_DEVICE + type, range(count), properties=pool.properties)
                devices = graph._build(pool.parent, [part])
                if rest:
                    self._leave(devices[0], rest * WHOLE_DEVICE // scale)

    def _leave(self, device: Vertex, room: int) -> None:
        """Take all of an idle device but so many of its parts."""
        taken = WHOLE_DEVICE - room
        part = Term(device.type, Count(1, 1), exclusive=True, fraction=taken % WHOLE_DEVICE)
        self._graph.allocate(Request._of((part,)), policy=POLICY, under=device)

    def _task(self, kind: Kind) -> Task:
        if kind not in self._tasks:
            members, constraint = self._units.terms(kind.shape), self._constraint(kind)
            members += tuple(
                each._replace(type=_DEVICE + each.type)
                for each in self._in_devices.terms(kind.shape)
                if each.type in self._pooled
            )
            if kind.named and self._started:
                real: Constraint = ("not", ("property", _LATELY))
                members = tuple(each._replace(requires=real) for each in members)
            if doubted := self._survey.ranks(self._outlook.doubts.get(kind, ())):
                constraint = join("and", [constraint, ("not", ("ranks", IdSet(doubted)))])
            self._tasks[kind] = Task(members, constraint)
        return self._tasks[kind]

    def _constraint(self, kind: Kind) -> Constraint:
        constraint, taints = kind.terms.constraint, [TAINTED]
        if any(name.startswith(TAINT) for name in named_properties(constraint)):
            tainted = self._graph.find(property=TAINTED)
            taints = [taint for node in tainted for taint in taints_in(node.properties)]
        return shunning_taints(constraint, taints)

    def _path(self, rank: int) -> tuple[str, ...]:
        is_divided = self._has_compartments and self._graph.count(COMPARTMENT, under=rank)
        return (self._graph[rank].type, *[COMPARTMENT] * bool(is_divided))

    def seat(self, kind: Kind, host: str, most: int) -> int:
        """Returns how many found room."""
        if (rank := self._survey.rank(host)) is None:
            return 0
        for type, _ in kind.shape:
            if type in self._pooled and (rank, type) not in self._set_out:
                self._set_out_devices(rank, type)
        jobs = self._jobs.setdefault(kind, [])
        return self._task(kind).fill(self._graph, self._path(rank), rank, most, jobs)

    def unseat(self, kind: Kind) -> None:
        for job in self._jobs.pop(kind, ()):
            self._graph.release(job)

    def values_of(self, label: str) -> set[str]:
        return {each.properties[label] for each in self._graph.find(property=label) if each.is_up}

    def with_room(
        self, kind: Kind, left: Callable[[], int], labels: Mapping[str, str]
    ) -> Iterator[str]:
        """Each host with `labels` that may have room for a task, once, while some are `left`."""
        task = self._task(kind)
        wanted: list[Constraint] = [("property", f"{k}={value}") for k, value in labels.items()]
        members = tuple(each for each in task.members if not each.type.startswith(_DEVICE))
        task = Task(members, join("and", [task.constraint, *wanted]))
        stages = [task]
        if self._idle:
            in_use = join("and", [task.constraint, ("not", ("ranks", self._idle))])
            stages.insert(0, Task(task.members, in_use))
        tried: set[int] = set()
        for stage, type in ((stage, type) for stage in stages for type in self._types):
            batch = _FIRST_BATCH
            while left():
                found = self._graph.match(stage.request((type,), batch, 1), policy=POLICY)
                ranks = IdSet() if found is None else found.ranks
                for rank in ranks:
                    if rank not in tried and left():
                        tried.add(rank)
                        yield self._survey.host(rank)
                if len(ranks) < batch:
                    break
                batch *= 2

    def serves(self, kind: Kind, host: str, *, if_idle: bool) -> bool:
        """Whether a host that is up has room for a task, or would have, whatever the doubts."""
        (rank,) = self._survey.ranks([host])
        task = Task(self._units.terms(kind.shape), self._constraint(kind))
        request = task.request(self._path(rank), 1, 1)
        if if_idle:
            return self._graph.satisfiable(request, policy=POLICY, under=rank)
        return self._graph.match(request, policy=POLICY, under=rank) is not None


def _work_in(graph: Graph) -> list[int | str]:
    overhead = {job for node in graph.find(property=OVERHEAD) for job in overhead_on(graph, node)}
    return [job for job in graph._job_ids() if job not in overhead]
