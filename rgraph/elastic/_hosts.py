"""Seats tasks on the hosts that are up, by allocating them in a copy of the graph."""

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
from rgraph.elastic._units import PLACE, Units
from rgraph.elastic._values import COMPARTMENT, OVERHEAD, TAINT, TAINTED
from rgraph.elastic._waiting import Kind

PLACES = 2**32
"""How many tasks that need nothing a node has room for."""
_LATELY = "planner:lately"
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
        self._survey, self._units, self._outlook = survey, units, outlook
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
        for type in sorted(units.devices):
            self._cut_into_devices(type)
        for host, arrival in outlook.arriving.items():
            self._add(host, units.parts(arrival.sizes))
            graph._change_properties(self._node(host), arrival.properties)
        if not all(kind.shape for kind in kinds):
            for host in survey.hosts:
                self._add(host, units.parts({PLACE: PLACES}))
        self._started = {} if is_floor or all(kind.named for kind in kinds) else outlook.started
        for host in filter(survey.is_up, self._started):
            self._give_back(host, self._started[host])

    def _node(self, host: str) -> Vertex:
        return self._graph[self._survey.ranks([host])[0]]

    def _add(self, host: str, parts: list[Part]) -> list[Vertex]:
        """In a node with several compartments, they make one more."""
        home = self._node(host)
        if parts and self._has_compartments:
            compartments = self._graph.find(home, type=COMPARTMENT)
            if len(compartments) == 1:
                (home,) = compartments
            elif compartments:
                return self._graph._build(home, [Part(COMPARTMENT, (-1,), parts)])[0].children
        return self._graph._build(home, parts)

    def _give_back(self, host: str, sizes: Mapping[str, int]) -> None:
        mark = {_LATELY: ""}
        self._add(host, self._units.parts(sizes, mark))
        for type in self._units.devices & sizes.keys():
            if rest := sizes[type] % self._units.scale(type):
                self._leave(self._add(host, [Part(type, (0,), properties=mark)])[0], rest)

    def _cut_into_devices(self, type: str) -> None:
        """A pool doesn't say which devices are in use, so its room is taken to be in the fewest."""
        graph, scale = self._graph, self._units.scale(type)
        if scale == 1:
            return
        everything = Request._of((Term(type, Count(1, MAX_COUNT), exclusive=True),))
        pools = [pool for pool in graph.find(type=type) if pool._divisible]
        for pool in pools:
            found = graph.match(everything, policy=POLICY, under=pool)
            free = 0 if found is None else found.amount(type)
            graph._build(pool.parent, self._units.parts({type: free}))
            if free % scale:
                self._leave(graph._build(pool.parent, [Part(type, (0,))])[0], free % scale)
        graph.remove(pools)

    def _leave(self, device: Vertex, units: int) -> None:
        """Take all of an idle device but so many of the graph's units."""
        taken = WHOLE_DEVICE - units * WHOLE_DEVICE // self._units.scale(device.type)
        part = Term(device.type, Count(1, 1), exclusive=True, fraction=taken % WHOLE_DEVICE)
        self._graph.allocate(Request._of((part,)), policy=POLICY, under=device)

    def _task(self, kind: Kind) -> Task:
        if kind not in self._tasks:
            members, constraint = self._units.terms(kind.shape), self._constraint(kind)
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
        for name, value in labels.items():
            task = Task(
                task.members, join("and", [task.constraint, ("property", f"{name}={value}")])
            )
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
