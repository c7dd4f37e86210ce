"""Places a workload's pod sets in order, and repairs an assignment that has lost nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rgraph.adapters.kubernetes._kueue.assignments import read_current
from rgraph.adapters.kubernetes._kueue.choosing import choose
from rgraph.adapters.kubernetes._kueue.leaves import Leaves, Path
from rgraph.adapters.kubernetes._kueue.refusals import NoPlacement, describe_shortage
from rgraph.adapters.kubernetes._kueue.workloads import Group, PodSet, grouped, read_workload
from rgraph.adapters.kubernetes._objects.names import HOSTNAME

if TYPE_CHECKING:
    from rgraph.adapters.kubernetes._objects.cluster import Cluster


def place(cluster: Cluster, workload: object, current: object) -> dict[str, dict[str, Any]]:
    """Each pod set's `levels` and `domains`. If there is no room, NoPlacement says why."""
    levels = cluster.levels or (HOSTNAME,)
    pod_sets = read_workload(workload, levels)
    groups = grouped(pod_sets)
    leaves = Leaves(cluster, levels, {name for pod_set in pod_sets for name in pod_set.request})
    before = None if current is None else read_current(current, pod_sets, levels[leaves.named_by])
    placement = _Placement(leaves, {pod_set.name: Counter() for pod_set in pod_sets})
    for group in groups:
        if before is not None:
            placement.repair(group, before)
        elif group.workers.pods:
            placement.add(group)
    return {
        name: {
            "levels": list(levels[leaves.named_by]),
            "domains": [
                {"values": list(path[leaves.named_by]), "count": count}
                for path, count in sorted(counts.items())
            ],
        }
        for name, counts in placement.counts.items()
    }


class _Placement:
    def __init__(self, leaves: Leaves, counts: dict[str, Counter[Path]]) -> None:
        self.leaves = leaves
        self.counts = counts

    def add(self, group: Group, domain: Path = ()) -> None:
        """Place more pods, on the leaves whose paths start with `domain`."""
        survey = self.leaves.survey(group.workers.filter, domain)
        chosen = choose(group, survey.free)
        if chosen is None:
            raise NoPlacement(*describe_shortage(group, domain, survey, self.leaves.levels))
        for pod_set in group.pod_sets:
            self.leaves.charge(chosen[pod_set.name], pod_set.request)
            self.counts[pod_set.name].update(chosen[pod_set.name])

    def repair(self, group: Group, before: Mapping[str, Mapping[Path, int]]) -> None:
        """Keep the pods on leaves that the group may still use, and replace the others.

        Survivors are not charged, as the cluster knows of them as pods.
        """
        workers, leader = group
        usable = self.leaves.survey(workers.filter).free
        failed = set()
        for pod_set in group.pod_sets:
            for values, count in before[pod_set.name].items():
                if (path := self.leaves.paths.get(values, ())) in usable:
                    self.counts[pod_set.name][path] = count
                else:
                    failed.add(values)
        if not failed:
            return
        self._complete_slices(workers, together=len(failed) == 1)
        home, lost = self._home(group), self._lost(workers)
        if leader is not None and not self._lost(leader):
            leader = None
        if lost:
            self.add(Group(_part(workers, lost), leader), home)
        elif leader is not None:
            alone = _part(workers, 1)._replace(name=leader.name, request=leader.request)
            self.add(Group(alone), home)

    def _complete_slices(self, workers: PodSet, *, together: bool) -> None:
        """Make each broken slice whole in its own domain, from the innermost layer outwards.

        Kueue sends all the pods of one failed node there `together`, even if fewer would do.
        """
        for depth, size in reversed(workers.topology.layers):
            domains: Counter[Path] = Counter()
            for path, count in self.counts[workers.name].items():
                domains[path[:depth]] += count
            gaps = {domain: -count % size for domain, count in domains.items() if count % size}
            lost = self._lost(workers)
            if sum(gaps.values()) > lost:
                level = self.leaves.levels[depth - 1]
                raise _astray(workers, f"are not in slices of {size} in one {level}")
            for domain, gap in sorted(gaps.items()):
                pods = lost if together and len(gaps) == 1 else gap
                self.add(Group(_part(workers, pods)), domain)

    def _home(self, group: Group) -> Path:
        """The required domain that the group's pods are in, or () if none binds it."""
        depth = group.workers.topology.required
        homes = {path[:depth] for pod_set in group.pod_sets for path in self.counts[pod_set.name]}
        if len(homes) > 1:
            raise _astray(group.workers, f"are not in one {self.leaves.levels[depth - 1]}")
        return min(homes, default=())

    def _lost(self, pod_set: PodSet) -> int:
        return pod_set.pods - self.counts[pod_set.name].total()


def _part(pod_set: PodSet, pods: int) -> PodSet:
    """Some of the pods, with the layers that so many can keep to."""
    layers = tuple(layer for layer in pod_set.topology.layers if pods % layer.size == 0)
    return pod_set._replace(pods=pods, topology=pod_set.topology._replace(layers=layers))


def _astray(pod_set: PodSet, how: str) -> NoPlacement:
    return NoPlacement(f"pod set {pod_set.name} can't be repaired: its remaining pods {how}")
