"""From a Workload, a Job or a JobSet to its pod sets, grouped as they are placed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._documents.fields import Fields, as_mapping, mapping_at, mappings_at, mismatch, text_at
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._kueue.topologies import (
    Topology,
    read_annotations,
    read_topology_request,
)
from rgraph.adapters.kubernetes._objects.pods import read_request
from rgraph.adapters.kubernetes._objects.selectors import Filter, read_filter


class PodSet(NamedTuple):
    name: str
    pods: int
    request: Mapping[str, int]
    """Of each pod."""
    filter: Filter
    topology: Topology


class Group(NamedTuple):
    """Pod sets that are placed together. The workers' topology and filter bind the leader too."""

    workers: PodSet
    leader: PodSet | None = None

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        return (self.workers,) if self.leader is None else (self.leader, self.workers)


def read_workload(workload: object, levels: Sequence[str]) -> list[PodSet]:
    document = as_mapping(workload, "workload", required=("kind", "spec"))
    kind = text_at(document, "kind", "")
    if kind not in _READERS:
        raise mismatch("kind", "Workload, Job or JobSet", kind)
    pod_sets: dict[str, PodSet] = {}
    for pod_set in _READERS[kind](document, levels):
        if pod_sets.setdefault(pod_set.name, pod_set) is not pod_set:
            raise FormatError(f"spec: two pod sets are named {quote(pod_set.name)}")
    if not pod_sets:
        raise FormatError(f"spec: the {kind} has no pod sets")
    return list(pod_sets.values())


def grouped(pod_sets: Sequence[PodSet]) -> list[Group]:
    """In the order of each group's first pod set."""
    together: dict[str | int, list[PodSet]] = {}
    for index, pod_set in enumerate(pod_sets):
        together.setdefault(pod_set.topology.group or index, []).append(pod_set)
    return [
        _led(name, members) if isinstance(name, str) else Group(*members)
        for name, members in together.items()
    ]


def _led(name: str, members: list[PodSet]) -> Group:
    if len(members) != 2:
        raise FormatError(f"the group {quote(name)} must have 2 pod sets, not {len(members)}")
    workers, leader = sorted(members, key=lambda pod_set: -pod_set.pods)
    if leader.pods != 1:
        raise FormatError(f"the group {quote(name)} needs a leader of 1 pod, not {leader.pods}")
    return Group(workers, leader)


def _from_workload(workload: Fields, levels: Sequence[str]) -> Iterator[PodSet]:
    for entry, place in mappings_at(mapping_at(workload, "spec", ""), "podSets", "spec."):
        name, pods = text_at(entry, "name", place) or "main", _count_at(entry, "count", place)
        yield _pod_set(name, pods, entry, place, levels)


def _from_job(job: Fields, levels: Sequence[str]) -> Iterator[PodSet]:
    yield _job_pod_set("main", 1, job, "", levels)


def _from_job_set(job_set: Fields, levels: Sequence[str]) -> Iterator[PodSet]:
    if read_annotations(job_set, "", 0, levels) != Topology():
        raise FormatError("metadata: topology annotations belong in each pod template")
    for entry, place in mappings_at(mapping_at(job_set, "spec", ""), "replicatedJobs", "spec."):
        name = text_at(as_mapping(entry, place[:-1], required=("name",)), "name", place)
        job, replicas = mapping_at(entry, "template", place), _count_at(entry, "replicas", place)
        yield _job_pod_set(name, replicas, job, f"{place}template.", levels)


_READERS = {"Workload": _from_workload, "Job": _from_job, "JobSet": _from_job_set}


def _count_at(parent: Fields, key: str, place: str, default: int = 1) -> int:
    value = parent.get(key)
    if value is None:
        return default
    if type(value) is not int or not 0 <= value < 2**31:
        raise mismatch(place + key, "a count", value)
    return value


def _job_pod_set(
    name: str, replicas: int, job: Fields, place: str, levels: Sequence[str]
) -> PodSet:
    spec, inside = mapping_at(job, "spec", place), f"{place}spec."
    parallelism = _count_at(spec, "parallelism", inside)
    pods = replicas * min(parallelism, _count_at(spec, "completions", inside, parallelism))
    pod_set = _pod_set(name, pods, spec, inside, levels)
    if pod_set.topology == Topology() != read_annotations(job, place, pods, levels):
        raise FormatError(f"{place}metadata: topology annotations belong in {inside}template")
    return pod_set


def _pod_set(name: str, pods: int, parent: Fields, place: str, levels: Sequence[str]) -> PodSet:
    if not (name.isprintable() and 0 < len(name) <= 63):
        raise mismatch("a pod set's name", "1 to 63 printable characters", name)
    inside = f"{place}template."
    template = as_mapping(parent.get("template"), inside[:-1], required=("spec",))
    spec = as_mapping(template["spec"], f"{inside}spec", required=("containers",))
    if fields := mapping_at(parent, "topologyRequest", place):
        topology = read_topology_request(fields, f"{place}topologyRequest", pods, levels)
    else:
        topology = read_annotations(template, inside, pods, levels)
    request, filter = read_request(spec, f"{inside}spec."), read_filter(spec, f"{inside}spec.")
    return PodSet(name, pods, request, filter, topology)
