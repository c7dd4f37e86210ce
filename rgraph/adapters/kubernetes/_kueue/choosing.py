"""Has the matcher choose nodes for pods, as gangs on the adapter's graph.

It all happens in a transaction that is rolled back, so what is chosen is simply allocated. A gang
can't say everything that pods can. For the rest, it is asked about one domain at a time.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property

from rgraph._core import IdSet
from rgraph._mirror.undo import save_attribute
from rgraph._requests.gang import Gang
from rgraph._requests.request import Request
from rgraph.adapters.kubernetes._filters.scene import Scene
from rgraph.adapters.kubernetes._kueue.claims import Claims
from rgraph.adapters.kubernetes._kueue.leaves import Leaves
from rgraph.adapters.kubernetes._kueue.manifests import Group
from rgraph.adapters.kubernetes._kueue.relations import (
    are_independent,
    is_spread,
    kept_apart,
    kept_together,
)
from rgraph.adapters.kubernetes._kueue.workloads import PodSet
from rgraph.adapters.kubernetes._objects.names import resource_type
from rgraph.adapters.kubernetes._objects.pods import Pod

POLICY = "lonode"  # not the graph's own, which may take whole nodes


class Placed:
    """Some pods of a pod set, counted by their nodes' ranks."""

    def __init__(self, leaves: Leaves, pod_set: PodSet, counts: Counter[int]) -> None:
        self.leaves, self.pod_set, self.counts = leaves, pod_set, counts

    @cached_property
    def guests(self) -> list[Pod]:
        pod, exclusive = self.pod_set.pod, self.pod_set.exclusive
        if exclusive:
            pod = pod._replace(anti_affinity=(*pod.anti_affinity, exclusive))
        return [pod.bound_to(self.leaves.nodes[rank].name) for rank in self.counts.elements()]


class Chooser:
    """Each method that places pods places all of them, or else none and returns False."""

    def __init__(self, leaves: Leaves) -> None:
        self.leaves, self.graph = leaves, leaves.cluster.graph
        self.placed: tuple[Placed, ...] = ()

    def record(self, pod_set: PodSet, counts: Counter[int]) -> None:
        """Have the pods that come later reckon with these."""
        save_attribute(self.graph, self, "placed")
        self.placed += (Placed(self.leaves, pod_set, counts),)

    def scene(self, pod_set: PodSet) -> Scene:
        pod = pod_set.pod
        if pod_set.exclusive:
            pod = pod._replace(anti_affinity=(*pod.anti_affinity, pod_set.exclusive))
        looks = pod.ports or pod.affinity or pod.anti_affinity or pod.spread
        guests = [
            guest
            for each in self.placed
            if looks or each.pod_set.pod.anti_affinity or each.pod_set.exclusive
            for guest in each.guests
        ]
        return Scene(self.leaves.cluster, pod, guests)

    def place(self, group: Group, among: IdSet) -> bool:
        workers, leader = group
        if workers.pods > self.graph.count("pods", "free"):
            return False
        if workers.exclusive is None:
            return self._place_group(group, among)
        job = part(workers, min(workers.job_size, workers.pods))
        jobs = [Group(job, leader), *[Group(job)] * (workers.pods // job.pods - 1)]
        homes = self._homes(workers, among) if jobs[1:] else [among]
        return any(self._all(self._place_job, jobs, home) for home in homes)

    def _place_job(self, job: Group, among: IdSet) -> bool:
        """In one domain that no other job is in. There its pods don't keep each other out."""
        assert job.workers.exclusive
        key, before = job.workers.exclusive.key, len(self.placed)
        among = among - self._shunned(job.workers)
        inside = Group(*(each._replace(exclusive=None) for each in reversed(job.pod_sets)))
        options = self._in_one(inside, among, [key])
        if not any(self._place_group(*option) for option in options):
            return False
        self.placed, new = self.placed[:before], self.placed[before:]
        for each in new:
            self.record(each.pod_set._replace(exclusive=job.workers.exclusive), each.counts)
        return True

    def _shunned(self, pod_set: PodSet) -> IdSet:
        """The nodes of the domains that other jobs are in."""
        assert pod_set.exclusive
        key = pod_set.exclusive.key
        others = self.scene(pod_set).selected(pod_set.exclusive)
        taken = {(node.labels.get(key),) for _, node in others}
        domains = self.leaves.by_label(key)
        return IdSet([rank for value in domains if value in taken for rank in domains[value]])

    def _place_group(self, group: Group, among: IdSet) -> bool:
        workers, leader = group
        if leader and (self._has_claims(group) or not are_independent(leader.pod, workers.pod)):
            parts = Group(leader._replace(topology=part(workers, 1).topology)), Group(workers)
            return any(
                self._all(self._place_group, order, home)
                for home in self._homes(workers, among)
                for order in (parts, parts[::-1])
            )
        if workers.pods > 1 and is_spread(workers.pod):
            pods = [Group(part(workers, 1))] * workers.pods
            homes = self._homes(workers, among)
            return any(self._all(self._place_group, pods, home) for home in homes)
        scene = self.scene(workers)
        allowed = self.leaves.allowed(scene) & among
        if leader is None:
            options = self._in_one(group, allowed, kept_together(scene))
            return any(self._allocate(*option) for option in options)
        # Kueue puts a leader only where its workers could go, so that is tried first.
        own = self.leaves.allowed(self.scene(leader)) & among
        options_for_leader = dict.fromkeys((own & allowed, own))
        return any(self._allocate(group, allowed, nodes) for nodes in options_for_leader)

    def _all(self, place: Callable[..., bool], groups: Iterable[Group], among: IdSet) -> bool:
        with self.graph.transaction() as step:
            if not (is_placed := all(place(group, among) for group in groups)):
                step.rollback()
        return is_placed

    def _homes(self, pod_set: PodSet, among: IdSet) -> Iterator[IdSet]:
        """The domains that could hold a whole pod set, the closest first."""
        required, preferred, *_ = pod_set.topology
        for depth in range(max(required, preferred), required - 1, -1):
            yield from _smallest_first(self.leaves.at_depth(depth).values(), among)

    def _in_one(
        self, group: Group, among: IdSet, keys: Collection[str]
    ) -> Iterator[tuple[Group, IdSet]]:
        """The ways to ask for a group so that its nodes share a value of each of some labels."""
        if not keys:
            yield group, among
            return
        key, *rest = sorted(keys)
        if key in self.leaves.levels:
            topology = group.workers.topology.inside(self.leaves.levels.index(key) + 1)
            workers = group.workers._replace(topology=topology)
            yield from self._in_one(group._replace(workers=workers), among, rest)
        else:
            for domain in _smallest_first(self.leaves.by_label(key).values(), among):
                yield from self._in_one(group, domain, rest)

    def _allocate(self, group: Group, among: IdSet, for_leader: IdSet | None = None) -> bool:
        workers, leader = group
        apart, is_pooled = kept_apart(workers.pod, workers.pod), self.is_pooled(group)
        claims = Claims(self.leaves, workers, among) if self._has_claims(group) else None
        if claims:
            group = Group(claims.rest)
        while among and all(map(self._adds_up, group.pod_sets)):
            with self.graph.transaction() as step:
                with claims.limiting() if claims else nullcontext():
                    gang = self._gang(group, among, for_leader, apart, is_pooled)
                    held = self.graph.allocate(gang, policy=POLICY)
                if held is None:
                    return False
                ranks = [next(iter(member.ranks)) for member in held.members]
                rivals = self._rivals(workers, ranks, apart) & among
                if not rivals and (not claims or claims.hold(Counter(ranks), held.job)):
                    if leader:
                        self.record(leader, Counter([ranks.pop(0)]))
                    self.record(workers, Counter(ranks))
                    return True
                step.rollback()
            among -= rivals
        return False

    def _has_claims(self, group: Group) -> bool:
        return any(self.leaves.cluster.devices.is_needed(each.pod) for each in group.pod_sets)

    def _rivals(self, pod_set: PodSet, ranks: list[int], keys: Collection[str]) -> IdSet:
        """If pods that must be apart are not, the nodes to leave out so that the first is alone.

        `max_per` can't see to it where a label is no level, or has one value in two branches.
        """
        leaves, rivals, depth = self.leaves, [], pod_set.topology.required
        for key in sorted(keys):
            sharing: dict[str, list[int]] = {}
            for rank in ranks:
                if (value := leaves.nodes[rank].labels.get(key)) is not None:
                    sharing.setdefault(value, []).append(rank)
            for value, (first, *others) in sharing.items():
                if others:
                    home = leaves.at_depth(depth)[leaves.path(first)[:depth]]
                    rivals += [r for r in leaves.by_label(key)[value,] & home if r != first]
            if rivals:
                break
        return IdSet(rivals)

    def _gang(
        self,
        group: Group,
        among: IdSet,
        for_leader: IdSet | None,
        apart: Collection[str],
        is_pooled: bool,
    ) -> Gang:
        workers, leader = group
        types, levels = self.leaves.types, self.leaves.levels
        required, preferred, layers, _ = workers.topology
        limited = [types[levels.index(key) + 1] for key in apart if key in levels]
        pool = types[-1] if is_pooled else ""
        return Gang(
            member(workers, among, pool),
            workers.pods,
            within=types[required] or None,
            prefer=types[preferred] or None,
            slices={types[depth]: size for depth, size in layers},
            max_per=dict.fromkeys(["node", *limited], 1) if apart else None,
            leader=leader and member(leader, for_leader, pool),
            duration=workers.duration,
        )._by_name()

    def is_pooled(self, group: Group) -> bool:
        """Kueue adds up the nodes of a leaf, which won't do for pods that care about their node."""
        pods = [each.pod for each in group.pod_sets]
        cares = any(p.ports or p.affinity or p.anti_affinity or p.spread for p in pods)
        return self.leaves.pooled and not cares and not self._has_claims(group)

    def _adds_up(self, pod_set: PodSet) -> bool:
        """Tested first, so that an absurd request is refused here and not by the graph's limits."""
        return all(
            self.graph.count(resource_type(name), "free") >= pod_set.pods * amount
            for name, amount in pod_set.pod.request.items()
        )


def member(pod_set: PodSet, among: IdSet | None = None, pool: str = "") -> Request:
    """One pod. It comes from one node, or from any of those in one vertex of the type `pool`."""
    amounts = pod_set.pod.request.items()
    shape = ";".join(f"{json.dumps(resource_type(name))}={amount}" for name, amount in amounts)
    shape = f"{json.dumps(pool)}/[{shape}]" if pool else f"[{shape}]"
    return Request(shape, constraints=None if among is None else {"ranks": [among]})


def part(pod_set: PodSet, pods: int) -> PodSet:
    """Some of the pods, with the layers that so many can keep to."""
    layers = tuple(layer for layer in pod_set.topology.layers if pods % layer.size == 0)
    return pod_set._replace(pods=pods, topology=pod_set.topology._replace(layers=layers))


def _smallest_first(domains: Iterable[IdSet], among: IdSet) -> list[IdSet]:
    return sorted(filter(None, (domain & among for domain in domains)), key=len)
