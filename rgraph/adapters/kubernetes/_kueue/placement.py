"""Places a workload's pod sets in order, and repairs an assignment that has lost nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from rgraph._core import IdSet
from rgraph.adapters.kubernetes._kueue.assignments import Current, read_current
from rgraph.adapters.kubernetes._kueue.choosing import Chooser, part
from rgraph.adapters.kubernetes._kueue.kinds import KINDS
from rgraph.adapters.kubernetes._kueue.leaves import Leaves, Path
from rgraph.adapters.kubernetes._kueue.manifests import Group, grouped, read_manifest
from rgraph.adapters.kubernetes._kueue.refusals import NoPlacement, describe_shortage
from rgraph.adapters.kubernetes._kueue.workloads import PodSet
from rgraph.adapters.kubernetes._objects.messages import read_message

if TYPE_CHECKING:
    from rgraph.adapters.kubernetes._objects.cluster import Cluster

Answer: TypeAlias = dict[str, dict[str, Any]]


class Placer:
    """Answers for one cluster, and leaves it as it was."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._leaves: Leaves | None = None

    def place(self, workload: object, current: object = None, *, explains: bool = False) -> Answer:
        """Each pod set's `levels` and `domains`.

        If there is no room it raises NoPlacement, which with `explains` says why.
        """
        with self._cluster.graph.transaction() as step:
            # It is not kept while it is brought up to date, in case that is interrupted.
            leaves, self._leaves = self._leaves or Leaves(self._cluster), None
            leaves.refresh()
            self._leaves = leaves
            pod_sets, devices = read_manifest(workload, leaves.levels)
            for item in devices:
                self._cluster.apply(read_message(item))
            before = Current({}, set(), set())
            if current is not None:
                before = read_current(current, pod_sets, leaves.levels[leaves.named_by])
            answer = _with_most_pods(leaves, pod_sets, before, explains)
            step.rollback()
        return answer


def _with_most_pods(
    leaves: Leaves, pod_sets: Sequence[PodSet], before: Current, explains: bool
) -> Answer:
    """Partial admission: a pod set with a `minCount` gets as many pods as fit, in whole slices."""

    def attempt(pods: int, explains: bool) -> Answer:
        sets = [each._replace(pods=pods) if each is elastic else each for each in pod_sets]
        with leaves.cluster.graph.transaction() as step:
            answer = _Placement(leaves, sets, before, explains).answer()
            step.rollback()
        return answer

    elastic = next((each for each in pod_sets if each.least < each.pods), None)
    if elastic is None:
        return attempt(0, explains)
    if admitted := sum(before.counts.get(elastic.name, {}).values()):
        return attempt(min(max(admitted, elastic.least), elastic.pods), explains)
    size = max((layer.size for layer in elastic.topology.layers), default=1)
    low, high = -(-elastic.least // size), elastic.pods // size
    answer = attempt(low * size, explains)
    while low < high:
        middle = (low + high + 1) // 2
        try:
            answer, low = attempt(middle * size, False), middle
        except NoPlacement:
            high = middle - 1
    return answer


class _Placement:
    def __init__(
        self, leaves: Leaves, pod_sets: Sequence[PodSet], before: Current, explains: bool
    ) -> None:
        self.leaves, self.before, self.explains = leaves, before, explains
        self.chooser = Chooser(leaves)
        self.groups = grouped(pod_sets)
        self.counts: dict[str, Counter[int]] = {
            each.name: Counter() for each in pod_sets if each.name not in before.elsewhere
        }
        """Each pod set's pods, by their nodes' ranks. In a pooled leaf, any node stands for all."""
        self.usable = leaves.ranks
        for host in before.unhealthy:
            self.usable -= leaves.by_name().get((host,), IdSet())

    def answer(self) -> Answer:
        groups = [group for group in self.groups if group.workers.name in self.counts]
        failures = [sum(map(self._keep, group.pod_sets)) for group in groups]
        ordered = sorted(zip(groups, failures, strict=True), key=lambda each: self._waits(each[0]))
        for group, failed in ordered:
            self._complete(group, together=failed == 1)
        return {name: self._assignment(counts) for name, counts in self.counts.items()}

    def _waits(self, group: Group) -> bool:
        """Pods that want the company of a later pod set can't be scheduled before it."""
        pod = group.workers.pod
        if not pod.affinity or all(t.selects(pod.namespace, pod.labels) for t in pod.affinity):
            return False
        groups = self.groups[self.groups.index(group) + 1 :]
        later = (each.pod for other in groups for each in other.pod_sets)
        return any(all(t.selects(p.namespace, p.labels) for t in pod.affinity) for p in later)

    def _assignment(self, counts: Mapping[int, int]) -> dict[str, Any]:
        path, named_by = self.leaves.path, self.leaves.named_by
        totals: dict[Path, int] = {}
        for whole, count in sorted(zip(map(path, counts), counts.values(), strict=True)):
            totals[whole[named_by]] = totals.get(whole[named_by], 0) + count
        domains = [{"values": list(values), "count": count} for values, count in totals.items()]
        return {"levels": list(self.leaves.levels[named_by]), "domains": domains}

    def _keep(self, pod_set: PodSet) -> int:
        """Keep the first pods that can stay, and return how many leaves have failed.

        They are not charged, as the cluster knows of them as pods.
        """
        if pod_set.name not in self.before.counts:
            return 0
        leaves, kept, failed = self.leaves, {}, 0
        up = leaves.cluster.graph.up & self.usable
        for values, count in self.before.counts[pod_set.name].items():
            ranks = leaves.by_name().get(values, IdSet()) & up
            rank = next((rank for rank in ranks if self._can_stay(pod_set, rank)), None)
            if rank is None:
                failed += 1
            else:
                kept[rank] = count
        counts, wanted = self.counts[pod_set.name], pod_set.pods
        for rank in sorted(kept, key=leaves.path):
            if count := min(kept[rank], wanted):
                counts[rank], wanted = count, wanted - count
        if not (leaves.pooled or pod_set.pod.spread):  # a spread would count them twice
            self.chooser.record(pod_set._replace(exclusive=None), counts.copy())
        return failed

    def _can_stay(self, pod_set: PodSet, rank: int) -> bool:
        """A NoSchedule taint drives no pod out, so it counts only once the pods there are gone."""
        node, pod = self.leaves.nodes[rank], pod_set.pod
        effects = {taint.effect for taint in node.taints if not pod.filter.tolerates(taint)}
        if "NoExecute" in effects or not pod.filter.selects(node):
            return False
        labels = pod_set.labels.items()
        return not effects or any(
            labels <= other.labels.items() if labels else other.request == pod.request
            for other in self.leaves.cluster.residents(node.name)
        )

    def _complete(self, group: Group, *, together: bool) -> None:
        """Place the pods that a group lacks: all of them, or those that it has lost or gained."""
        workers, leader = group
        if not any(map(self._lacking, group.pod_sets)):
            return
        self._complete_slices(workers, together=together)
        home = self._home(group)
        if workers.exclusive:
            self._complete_jobs(group, home)
        if leader is not None and not self._lacking(leader):
            leader = None
        if lacking := self._lacking(workers):
            self._add(Group(part(workers, lacking), leader), home)
        elif leader is not None:
            self._add(Group(leader._replace(topology=part(workers, 1).topology)), home)

    def _add(self, group: Group, domain: Path, among: IdSet | None = None) -> None:
        """Place more pods, on the leaves whose paths start with `domain`."""
        among = self.usable if among is None else among & self.usable
        if domain:
            among &= self.leaves.at_depth(len(domain))[domain]
        earlier = len(self.chooser.placed)
        if not self.chooser.place(group, among):
            lines = describe_shortage(self.chooser, group, among, domain) if self.explains else ()
            raise NoPlacement(*lines)
        for each in self.chooser.placed[earlier:]:
            self.counts[each.pod_set.name].update(each.counts)

    def _complete_slices(self, workers: PodSet, *, together: bool) -> None:
        """Make each broken slice whole in its own domain, from the innermost layer outwards.

        Kueue sends all the pods of one failed node there `together`, even if fewer would do.
        """
        for depth, size in reversed(workers.topology.layers):
            domains: Counter[Path] = Counter()
            for rank, count in self.counts[workers.name].items():
                domains[self.leaves.path(rank)[:depth]] += count
            gaps = {domain: -count % size for domain, count in domains.items() if count % size}
            lacking = self._lacking(workers)
            if sum(gaps.values()) > lacking:
                level = self.leaves.levels[depth - 1]
                raise _astray(workers, f"are not in slices of {size} in one {level}")
            for domain, gap in sorted(gaps.items()):
                pods = lacking if together and len(gaps) == 1 else gap
                if workers.exclusive is None:
                    self._add(Group(part(workers, pods)), domain)
                    continue
                ours = self.leaves.at_depth(depth)[domain] & IdSet(self.counts[workers.name])
                jobs = self.leaves.by_label(workers.exclusive.key).values()
                job = next((ranks for ranks in jobs if ranks & ours), IdSet())
                self._add(Group(_rejoining(part(workers, gap))), domain, job)

    def _complete_jobs(self, group: Group, home: Path) -> None:
        """Make whole each exclusive job that has a pod left, in the domain that it has."""
        workers, leader = group
        assert workers.exclusive
        key, size = workers.exclusive.key, workers.job_size
        for ranks in self.leaves.by_label(key).values():
            counts = [
                Counter({r: n for r, n in self.counts[each.name].items() if r in ranks})
                for each in group.pod_sets
            ]
            if not any(counts):
                continue
            gap = size - counts[-1].total()
            if not 0 <= gap <= self._lacking(workers):
                raise _astray(workers, f"are not in jobs of {size} in one {key}")
            if gap:
                self._add(Group(_rejoining(part(workers, gap))), home, ranks)
            if leader and self._lacking(leader):
                self._add(Group(_rejoining(leader)), home, ranks)
            self.chooser.record(workers, counts[-1])

    def _home(self, group: Group) -> Path:
        """The required domain that the group's pods are in, or () if none binds it."""
        depth, path = group.workers.topology.required, self.leaves.path
        homes = {path(rank)[:depth] for each in group.pod_sets for rank in self.counts[each.name]}
        if len(homes) > 1:
            raise _astray(group.workers, f"are not in one {self.leaves.levels[depth - 1]}")
        return min(homes, default=())

    def _lacking(self, pod_set: PodSet) -> int:
        return pod_set.pods - self.counts[pod_set.name].total()


def _rejoining(pod_set: PodSet) -> PodSet:
    """Pods that go back to their own job, and so lack the label that it keeps others out by."""
    marks = {kind.exclusion.label for kind in KINDS.values() if kind.exclusion}
    labels = {key: value for key, value in pod_set.pod.labels.items() if key not in marks}
    return pod_set._replace(exclusive=None, pod=pod_set.pod._replace(labels=labels))


def _astray(pod_set: PodSet, how: str) -> NoPlacement:
    return NoPlacement(f"pod set {pod_set.name} can't be repaired: its remaining pods {how}")
