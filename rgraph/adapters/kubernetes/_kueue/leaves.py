"""The nodes that have a place in the topology, as sets of ranks.

Looking at every node costs more than placing a job, so all this is kept, and only the nodes that
have changed are looked at again.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

from rgraph._core import IdSet
from rgraph._errors import UnknownResourceError
from rgraph.adapters.kubernetes._filters.scene import Scene
from rgraph.adapters.kubernetes._filters.table import FILTERS, barred
from rgraph.adapters.kubernetes._objects.names import HOSTNAME, level_types
from rgraph.adapters.kubernetes._objects.nodes import UID, Node

if TYPE_CHECKING:
    from rgraph.adapters.kubernetes._filters.candidates import Candidate
    from rgraph.adapters.kubernetes._objects.cluster import Cluster

Path: TypeAlias = tuple[str, ...]
"""A value of each level's label, widest first."""

ELSEWHERE = ("room", "claims")
"""The filters whose work the matcher does."""
_LASTING = ("node name", "node selector", "node affinity", "taints")
_MAX_KEPT = 64


class Leaves:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.levels = cluster.levels or (HOSTNAME,)
        self.types = ["", *level_types(self.levels).values()]
        """The type of the vertices at each depth."""
        self.pooled = self.levels[-1] != HOSTNAME
        """Whether a leaf pools the nodes that share a path."""
        self.named_by = slice(0 if self.pooled else -1, None)
        """The part of the levels, and of a path, that an assignment gives."""
        self.nodes: dict[int, Node] = {}
        self.rank_of: dict[str, int] = {}
        self.ranks = IdSet()
        self._seen: dict[str, Node] = {}
        self._graph_ranks = IdSet()
        self._domains: dict[Hashable, dict[Path, IdSet]] = {}
        self._verdicts: dict[Hashable, tuple[IdSet, IdSet]] = {}
        """For the wishes of recent pods, the nodes that were tried, and those of them that suit."""

    def path(self, rank: int) -> Path:
        return tuple(map(self.nodes[rank].labels.__getitem__, self.levels))

    def refresh(self) -> None:
        """Catch up with the cluster, and with nodes that the caller took out of the graph."""
        graph, nodes, seen = self.cluster.graph, self.cluster.nodes, self._seen
        ranks = graph.ranks
        names = [name for name, node in nodes.items() if seen.get(name) is not node]
        stale = self.ranks_of(names) | (self.ranks - ranks)
        if len(seen) + sum(name not in seen for name in names) > len(nodes):
            stale |= self.ranks_of(seen.keys() - nodes.keys())
        due = stale | (ranks - self._graph_ranks)
        due |= IdSet(self._ranks_now(names)) if self._graph_ranks else ranks
        if not (due or names):
            return
        for rank in due & self.ranks:
            del self.rank_of[self.nodes.pop(rank).name]
        keys = set(self.levels)
        for vertex in graph.find(due & ranks, type="node", property=UID) if due & ranks else ():
            node = nodes.get(vertex.name)
            if node and node.labels.keys() >= keys and (own := vertex.rank) is not None:
                self.nodes[own], self.rank_of[node.name] = node, own
        before, self.ranks = self.ranks, IdSet(self.nodes)
        self._seen, self._graph_ranks = dict(nodes), ranks
        is_relabelled = any(n not in seen or nodes[n].labels != seen[n].labels for n in names)
        if is_relabelled or before != self.ranks:
            self._domains = {}
        self._verdicts = {key: (a - due, b - due) for key, (a, b) in self._verdicts.items()}

    def allowed(self, scene: Scene) -> IdSet:
        """The nodes that the scheduler's filters leave to one more pod, if they have room."""
        pod, filter = scene.pod, scene.pod.filter
        needed = self.must_be_listed(pod)
        key = pod.node_name, filter.tolerations, (*filter.selector.items(),), filter.terms, needed
        tried, suited = self._verdicts.pop(key, (IdSet(), IdSet()))
        if untried := self.ranks - tried:
            nodes = [self.nodes[rank] for rank in untried]
            unfit = [node.name for node in nodes if not node.allocatable.keys() >= needed]
            unfit += barred(scene, nodes, skip=FILTERS.keys() - _LASTING)
            suited |= untried - self.ranks_of(unfit)
        if len(self._verdicts) >= _MAX_KEPT:
            del self._verdicts[next(iter(self._verdicts))]
        self._verdicts[key] = self.ranks, suited
        return suited - self.ranks_of(barred(scene, skip=(*_LASTING, *ELSEWHERE)))

    def must_be_listed(self, pod: Candidate) -> frozenset[str]:
        """The extended resources that the matcher could mistake a node's DRA devices for."""
        names = () if self.cluster.devices.is_needed(pod) else pod.request
        return frozenset(name for name in names if "/" in name)

    def ranks_of(self, names: Iterable[str]) -> IdSet:
        return IdSet([self.rank_of[name] for name in names if name in self.rank_of])

    def at_depth(self, depth: int) -> dict[Path, IdSet]:
        """The domains of a level, in the order of their paths."""
        return self._divided(depth, lambda rank: self.path(rank)[:depth])

    def by_name(self) -> dict[Path, IdSet]:
        """The leaves, as an assignment names them."""
        return self._divided(None, lambda rank: self.path(rank)[self.named_by])

    def by_label(self, key: str) -> dict[Path, IdSet]:
        """The nodes with each value of a label."""

        def value(rank: int) -> Path | None:
            labels = self.nodes[rank].labels
            return (labels[key],) if key in labels else None

        return self._divided(key, value)

    def _divided(self, key: Hashable, path_of: Callable[[int], Path | None]) -> dict[Path, IdSet]:
        if key not in self._domains:
            found: dict[Path, list[int]] = {}
            for rank in self.nodes:
                if (path := path_of(rank)) is not None:
                    found.setdefault(path, []).append(rank)
            if len(self._domains) >= _MAX_KEPT:
                self._domains.clear()
            self._domains[key] = {path: IdSet(found[path]) for path in sorted(found)}
        return self._domains[key]

    def _ranks_now(self, names: Iterable[str]) -> Iterator[int]:
        for name in names:
            with suppress(UnknownResourceError):  # the caller took it out of the graph
                if (rank := self.cluster.vertex(name).rank) is not None:
                    yield rank
