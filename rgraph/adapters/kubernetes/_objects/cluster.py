"""Keeps a graph in step with reports of nodes and pods.

Every bound, unfinished pod is known by its node's name, and is a job exactly when that node is in
the graph. All that is known here follows the graph when a transaction is rolled back.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from math import ceil

from rgraph._base.quoting import quote
from rgraph._core import Engine, Vertex
from rgraph._errors import UnknownResourceError
from rgraph._mirror.limits import MAX_KINDS, check_kinds, check_units
from rgraph._mirror.nodes import Jobs
from rgraph._mirror.undo import save_attribute, save_item, save_items
from rgraph.adapters.kubernetes._dra.devices import Devices
from rgraph.adapters.kubernetes._objects.marks import anti_affinity_in, marks_of, overhead_in
from rgraph.adapters.kubernetes._objects.messages import Update
from rgraph.adapters.kubernetes._objects.names import POD, resource_name, resource_type
from rgraph.adapters.kubernetes._objects.neighbours import Neighbours
from rgraph.adapters.kubernetes._objects.nodes import Node
from rgraph.adapters.kubernetes._objects.pods import Pod
from rgraph.adapters.kubernetes._objects.store import Store
from rgraph.adapters.kubernetes._objects.tree import Tree, pools_of
from rgraph.adapters.kubernetes._objects.unhealthy import unhealthy_pools
from rgraph.adapters.kubernetes._objects.words import with_words

_MAX_EXCESS = 2**40  # millions of pods can be this far over their nodes before a count overflows


class Cluster:
    def __init__(
        self, graph: Engine, levels: Sequence[str], require: Mapping[str, Collection[str]]
    ) -> None:
        self.graph = graph
        self.levels = tuple(levels)
        self._tree = Tree(graph, levels, require)
        self._nodes: Store[Node] = Store(graph, matters=lambda node: True)
        self._pods: Store[Pod] = Store(graph, matters=lambda pod: bool(pod.node or pod.nominated))
        self.nodes: Mapping[str, Node] = self._nodes.objects
        self.pods: Mapping[str, Pod] = self._pods.objects  # unfinished, and bound or nominated
        self.devices = Devices(graph, self.nodes, self._tree.vertex)
        self._residents: dict[str, dict[str, Pod]] = {}  # by node, and then by their own names
        self._nodes.objects.update((node.name, node) for node in self._tree.recall())
        for pod in _pods_in(graph):
            self._pods.objects[pod.name] = self._residents.setdefault(pod.node, {})[pod.name] = pod
        self.neighbours = Neighbours(graph, self.pods)
        self._kinds = self._kinds_after({}, {})  # of resource; later, also some that have left

    @property
    def orphans(self) -> dict[str, list[str]]:
        gone = self._residents.keys() - self.nodes.keys()
        return {node: sorted(self._residents[node]) for node in sorted(gone)}

    def vertex(self, name: str) -> Vertex:
        if (vertex := self._tree.vertex(name)) is None:
            raise UnknownResourceError(f"no node {quote(name)}")
        return vertex

    def present(self) -> list[Node]:
        """The nodes, less any that the user has taken out of the graph."""
        return [node for node in self.nodes.values() if self._tree.vertex(node.name) is not None]

    def residents(self, name: str) -> Collection[Pod]:
        return self._residents.get(name, {}).values()

    def free(self, name: str) -> dict[str, int]:
        vertex, count = self.vertex(name), self.graph.count
        requested = [pod.request for pod in self._residents.get(name, {}).values()]
        resources = dict.fromkeys(chain(("cpu", "memory", "pods"), pools_of(vertex), *requested))
        free = {
            resource: count(type, under=vertex) - count(type, "allocated", under=vertex)
            for resource, type in zip(resources, map(resource_type, resources), strict=True)
        }
        for resource, size in self.nodes[name].unhealthy.items():
            free[resource] = free.get(resource, size) - size
        for request in requested:
            if (charged := _capped(request, self.nodes[name])) is not request:
                for resource, amount in request.items():
                    free[resource] -= amount - charged[resource]
        return free

    def apply(self, update: Update, now: float | None = None) -> Jobs:
        """Returns the jobs whose resources went down or were removed."""
        nodes, pods = self._nodes.changes(update.nodes), self._pods.changes(update.pods)
        self._check_limits(nodes, pods)
        if now is not None:
            self.graph.now = now

        marks = self._mark_changes(nodes, pods)

        # Pods leave before the nodes change and arrive after, so that only those that stay are hit.
        arrivals = [
            pod for name, pod in pods.items() if self._make_way(name, pod) and pod and pod.node
        ]
        due = {name: self.nodes[name] for name in self._tree.waiting} | nodes
        hit = self._change_nodes(due) if due else []
        self._tree.prune()
        self._nodes.commit(update.nodes, nodes)
        hit += self.devices.apply(update, due)
        if arrivals:
            self._admit(arrivals)
        if pods:
            self.neighbours.change(pods)
        self._pods.commit(update.pods, pods)
        for (name, key), words in marks.items():
            self._mark(name, key, words)
        charged = {pod.node for pod in arrivals} | due.keys()
        for name in sorted(name for name in charged if (n := self.nodes.get(name)) and n.unhealthy):
            self._leave_unhealthy(self.nodes[name])
        return list(dict.fromkeys(hit))

    def _leave_unhealthy(self, node: Node) -> None:
        """Pods that overflowed into failed devices over-commit the healthy ones instead.

        Otherwise the healthy ones would seem free as soon as any other job gave them back.
        """
        graph, vertex = self.graph, self._tree.vertex(node.name)
        if vertex is None:
            return
        pools = pools_of(vertex)
        for name, failed in unhealthy_pools(vertex).items():
            jobs = (job for job in map(str, graph._holders(failed)) if job.startswith(POD))
            strays = [pod for job in sorted(jobs) if (pod := self.pods.get(job.removeprefix(POD)))]
            if strays and (healthy := pools.get(name)) is not None:
                # A pool is charged only what it can spare, so for a moment it has room for all.
                type, sizes = failed.type, {healthy: healthy.size, failed: failed.size}
                graph.resize(failed, type, 0)
                used = graph.count(type, "allocated", under=vertex)
                graph.resize(healthy, type, max(used, healthy.size))
                for pod in strays:
                    self._charge(pod, node)
                for pool, size in sizes.items():
                    graph.resize(pool, type, size)

    def _mark_changes(
        self, nodes: Mapping[str, Node | None], pods: Mapping[str, Pod | None]
    ) -> dict[tuple[str, str], dict[str, bool]]:
        """For each node and property, the words that may be about to join (True) or leave it."""
        # A node that is reported may be a new vertex, which lists none yet.
        residents = (self.pods[pod] for name in nodes for pod in self._residents.get(name, ()))
        steps = (residents, True), (map(self.pods.get, pods), False), (pods.values(), True)
        changes: dict[tuple[str, str], dict[str, bool]] = {}
        for versions, joins in steps:
            for pod in filter(None, versions):
                for key, word in marks_of(pod):
                    changes.setdefault((pod.node, key), {})[word] = joins
        return changes

    def _mark(self, name: str, key: str, changes: Mapping[str, bool]) -> None:
        if (vertex := self._tree.vertex(name)) is not None:
            listed = vertex.properties.get(key, "")
            if (words := with_words(listed, changes)) != listed:
                self.graph._change_properties(vertex, {key: words or None})

    def _check_limits(self, nodes: dict[str, Node | None], pods: dict[str, Pod | None]) -> None:
        amounts = list(self._new_amounts(nodes, pods))
        if not amounts:
            return
        brought = set(chain.from_iterable(amounts))
        if not brought <= self._kinds:
            kinds = self._kinds | brought
            if len(kinds) > MAX_KINDS:  # only now is it worth a look at every node and pod
                kinds = self._kinds_after(nodes, pods)
                check_kinds(kinds)
            save_attribute(self.graph, self, "_kinds")
            self._kinds = kinds
        check_units(self.graph, brought, amounts, resource_type)

    def _kinds_after(self, nodes: dict[str, Node | None], pods: dict[str, Pod | None]) -> set[str]:
        """The resources that some node has or some pod asks for, once these changes are made."""
        sizes = (n.allocatable | n.unhealthy for n in {**self.nodes, **nodes}.values() if n)
        requests = (pod.request for pod in {**self.pods, **pods}.values() if pod)
        return set(chain.from_iterable(chain(sizes, requests)))

    def _new_amounts(
        self, nodes: dict[str, Node | None], pods: dict[str, Pod | None]
    ) -> Iterator[dict[str, int]]:
        for name, node in nodes.items():
            absent = self._tree.vertex(name) is None
            if node and node.unhealthy and (absent or node.unhealthy != self.nodes[name].unhealthy):
                yield node.unhealthy
            if node and (absent or node.allocatable != self.nodes[name].allocatable):
                yield node.allocatable
                for resident in self._residents.get(name, {}).values():
                    if absent or _is_vast(resident.request):
                        yield _capped(resident.request, node)
        for pod in filter(None, pods.values()):
            yield _capped(pod.request, nodes.get(pod.node) or self.nodes.get(pod.node))

    def _make_way(self, name: str, pod: Pod | None) -> bool:
        """Take out what `pod` replaces. Returns whether it needs charging."""
        old = self.pods.get(name)
        if old and pod and old.node == pod.node and old.uid in ("", pod.uid):
            return old.request != pod.request or not self.graph._job_state(POD + name)
        self._discharge(name)
        if old and old.node:
            residents = self._residents[old.node]
            save_item(self.graph, residents, name)
            del residents[name]
            if not residents:
                save_item(self.graph, self._residents, old.node)
                del self._residents[old.node]
        return True

    def _admit(self, pods: list[Pod]) -> None:
        """Record pods under their nodes, and charge those whose nodes exist."""
        by_node: dict[str, dict[str, Pod]] = {}
        for pod in pods:
            by_node.setdefault(pod.node, {})[pod.name] = pod
            if node := self.nodes.get(pod.node):
                self._charge(pod, node)
        for name, arrivals in by_node.items():
            if (residents := self._residents.get(name)) is None:
                save_item(self.graph, self._residents, name)
                self._residents[name] = arrivals
            else:
                save_items(self.graph, residents, arrivals)
                residents.update(arrivals)

    def _change_nodes(self, changes: Mapping[str, Node | None]) -> Jobs:
        tree, hit = self._tree, []
        for name, node in sorted(changes.items()):
            if (old := self.nodes.get(name)) and not (node and node.uid == old.uid):
                hit += tree.remove(name)
                for pod in sorted(self._residents.get(name, ())):
                    self._discharge(pod)
        for node in sorted(filter(None, changes.values()), key=lambda n: (tree.path(n), n.name)):
            before = self._holdable(node.name)
            if before:
                hit += tree.update(before[0], self.nodes[node.name], node)
            else:
                tree.add(node)
            rebuilt = self._holdable(node.name) != before
            if rebuilt or node.allocatable != self.nodes[node.name].allocatable:
                for _, resident in sorted(self._residents.get(node.name, {}).items()):
                    if rebuilt or _is_vast(resident.request):
                        self._charge(resident, node)
        return hit

    def _holdable(self, node: str) -> list[Vertex]:
        """The vertices that a node's pods are charged to, starting with its own."""
        vertex = self._tree.vertex(node)
        return [] if vertex is None else [vertex, *vertex.children]

    def _charge(self, pod: Pod, node: Node) -> None:
        if (vertex := self._tree.vertex(pod.node)) is not None:
            request = _capped(pod.request, node)
            amounts = {resource_type(name): amount for name, amount in request.items()}
            self.graph.set_usage(vertex, amounts, job=POD + pod.name)

    def _discharge(self, pod: str) -> None:
        if self.graph._job_state(POD + pod):
            self.graph.release(POD + pod)


def _is_vast(request: dict[str, int]) -> bool:
    return sum(request.values()) > _MAX_EXCESS


def _capped(request: dict[str, int], node: Node | None) -> dict[str, int]:
    """What the graph is charged. Anyone may bind a pod that asks for more than it can count."""
    if not _is_vast(request):
        return request
    sizes = node.allocatable if node else {}
    return {name: min(amount, sizes.get(name, 0) + _MAX_EXCESS) for name, amount in request.items()}


def _pods_in(graph: Engine) -> Iterator[Pod]:
    overhead, repelling = overhead_in(graph), anti_affinity_in(graph)
    for job in graph._job_ids():
        if isinstance(job, str) and job.startswith(POD):
            held = graph._job(job)
            request: dict[str, int] = {}
            for _, _, type, units, _, _ in held._holdings():
                if name := resource_name(type):
                    request[name] = request.get(name, 0) + ceil(units)
            for node in held.hosts[:1]:
                pod = job.removeprefix(POD)
                terms = tuple(repelling.get((node, pod), ()))
                yield Pod(pod, "", None, node, request, job in overhead, anti_affinity=terms)
