"""From a manifest, which is one object or a List, to the groups of pod sets that it asks for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rgraph._base.quoting import printable, quote
from rgraph._base.spelling import nearest
from rgraph._documents.fields import (
    Fields,
    as_mapping,
    at,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._kueue.kinds import KINDS, UNPLACED
from rgraph.adapters.kubernetes._kueue.workloads import MAX_POD_SETS, PodSet, read_workload
from rgraph.adapters.kubernetes._objects.fields import read_identity

_DEVICE_KINDS = ("DeviceClass", "ResourceClaim", "ResourceClaimTemplate")


class Group(NamedTuple):
    """Pod sets that are placed together. The workers' topology binds the leader too."""

    workers: PodSet
    leader: PodSet | None = None

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        return (self.workers,) if self.leader is None else (self.leader, self.workers)


class Manifest(NamedTuple):
    pod_sets: list[PodSet]
    devices: list[Fields]
    """The objects of DRA that came with the workloads."""


def read_manifest(manifest: object, levels: Sequence[str]) -> Manifest:
    document = as_mapping(manifest, "workload", required=("kind",))
    if not text_at(document, "kind", "").endswith("List"):
        return Manifest(_checked(read_workload(document, levels)), [])
    workloads, devices = [], []
    for item, place in mappings_at(document, "items", ""):
        kind = text_at(as_mapping(item, place[:-1], required=("kind",)), "kind", place)
        if kind in _DEVICE_KINDS:
            with at(place[:-1]):  # any later complaint goes by its name
                read_identity(item)
            devices.append(item)
        elif kind in UNPLACED or nearest(kind, KINDS):
            name = text_at(mapping_at(item, "metadata", place), "name", place + "metadata.")
            workloads.append((item, f"{kind}/{name}" if name else place[:-1]))
    if not workloads:
        raise mismatch("items", f"one of {', '.join(KINDS)}", document.get("items"))
    pod_sets = []
    for item, name in workloads:
        with at(printable(name)):
            found = read_workload(item, levels)
        pod_sets += [_renamed(each, name) for each in found] if len(workloads) > 1 else found
    return Manifest(_checked(pod_sets), devices)


def _renamed(pod_set: PodSet, workload: str) -> PodSet:
    prefix = printable(workload, whole=True) + "/"
    group = pod_set.topology.group and prefix + pod_set.topology.group
    topology = pod_set.topology._replace(group=group)
    return pod_set._replace(name=prefix + pod_set.name, topology=topology)


def _checked(pod_sets: list[PodSet]) -> list[PodSet]:
    if len(pod_sets) > MAX_POD_SETS:
        raise FormatError(f"workload: it has over {MAX_POD_SETS} pod sets")
    names = set()
    for pod_set in pod_sets:
        if pod_set.name in names:
            raise FormatError(f"spec: two pod sets are named {quote(pod_set.name)}")
        names.add(pod_set.name)
    if sum(pod_set.least < pod_set.pods for pod_set in pod_sets) > 1:
        raise FormatError("spec: only one pod set may have a minCount")
    return pod_sets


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
    if not leader.pods:
        return Group(workers)
    if leader.pods != 1:
        raise FormatError(f"the group {quote(name)} needs a leader of 1 pod, not {leader.pods}")
    return Group(workers, leader)
