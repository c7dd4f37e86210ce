"""The room that a node has for pods that get devices through DRA.

A gang can't ask for a claim. So each node is tried until its devices run out, and the gang is left
only so many of that node's `pods`.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from rgraph._core import IdSet
from rgraph.adapters.kubernetes._kueue.leaves import Leaves
from rgraph.adapters.kubernetes._kueue.workloads import PodSet
from rgraph.adapters.kubernetes._objects.names import POD, resource_type

_JOB = POD + "/"  # no pod lacks a namespace
_ROOMY = 16  # pods. Nodes with room for so many, and for the whole pod set, count as equal.


class Claims:
    """Of one pod set, on some nodes, in a transaction that will be rolled back."""

    def __init__(self, leaves: Leaves, pod_set: PodSet, among: IdSet) -> None:
        self._leaves, self._pod = leaves, pod_set.pod
        self._graph, self._devices = leaves.cluster.graph, leaves.cluster.devices
        request = self._pod.request
        served = {name for rank in among for name in self._stand_ins(rank)}
        self._served = {name: request[name] for name in served}
        rest = {name: amount for name, amount in request.items() if name not in served}
        self.rest = pod_set._replace(pod=self._pod._replace(request=rest))
        """What the gang asks for: not the resources that some nodes serve with devices."""
        self._tried: dict[Hashable, int] = {}
        self.rooms = {rank: self._room(rank, max(pod_set.pods, _ROOMY)) for rank in among}

    @contextmanager
    def limiting(self) -> Iterator[None]:
        """While this lasts, no node has more of `pods` free than it has room."""
        for rank, room in self.rooms.items():
            if (excess := self._graph.count("pods", "free", under=rank) - room) > 0:
                self._graph.set_usage(rank, {"pods": excess}, job=_JOB)
        yield
        if self._graph._job_state(_JOB):
            self._graph.release(_JOB)

    def hold(self, counts: Mapping[int, int], job: int | str) -> bool:
        """Give pods their devices. If nodes compete for some, one's room is cut and this fails."""
        for rank, count in counts.items():
            if (held := self._hold(rank, count)) < count:
                self.rooms[rank] = held
                return False
            listed = self._served.keys() - self._stand_ins(rank)
            if amounts := {resource_type(name): count * self._served[name] for name in listed}:
                self._graph.set_usage(rank, amounts, job=f"{_JOB}{job}")
        return True

    def _room(self, rank: int, most: int) -> int:
        stand_ins, listed = self._stand_ins(rank), self._leaves.nodes[rank].allocatable
        for name, amount in self._pod.request.items():
            if name not in stand_ins:
                free = self._graph.count(resource_type(name), "free", under=rank)
                most = min(most, free // amount if name in listed else 0)
        key = most, self._devices.likeness(self._pod, self._leaves.nodes[rank])
        if key not in self._tried:
            with self._graph.transaction() as step:
                self._tried[key] = self._hold(rank, most)
                step.rollback()
        return self._tried[key]

    def _hold(self, rank: int, most: int) -> int:
        name = self._leaves.nodes[rank].name
        return next((n for n in range(most) if not self._devices.hold(self._pod, name)), most)

    def _stand_ins(self, rank: int) -> Iterable[str]:
        return self._devices.stand_ins(self._pod.request, self._leaves.nodes[rank])
