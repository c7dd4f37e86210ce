"""The nodes that have a place in the topology, as sets of ranks.

Looking at every node costs more than placing a job, so all this is kept until a node comes, goes,
or gets other labels or taints.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, TypeAlias

from rgraph._core import IdSet
from rgraph._errors import UnknownResourceError
from rgraph.adapters.kubernetes._filters.scene import Scene
from rgraph.adapters.kubernetes._filters.table import FILTERS, barred
from rgraph.adapters.kubernetes._objects.names import HOSTNAME, level_types
from rgraph.adapters.kubernetes._objects.nodes import UID, Node

if TYPE_CHECKING:
    from rgraph.adapters.kubernetes._objects.cluster import Cluster

Path: TypeAlias = tuple[str, ...]
"""A value of each level's label, widest first."""

ELSEWHERE = ("room",)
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
        self._seen = seen = dict(cluster.nodes)
        self._graph_ranks = cluster.graph.ranks
        self._domains: dict[Hashable, dict[Path, IdSet]] = {}
        self._suited: dict[Hashable, IdSet] = {}
        keys = set(self.levels)
        self.rank_of: dict[str, int] = {
            name: rank
            for vertex in cluster.graph.find(type="node", property=UID)
            if (name := vertex.name) in seen and seen[name].labels.keys() >= keys
            if (rank := vertex.rank) is not None
        }
        self.nodes: dict[int, Node] = {rank: seen[name] for name, rank in self.rank_of.items()}
        self.ranks = IdSet(self.nodes)

    def path(self, rank: int) -> Path:
        return tuple(map(self.nodes[rank].labels.__getitem__, self.levels))

    def is_current(self) -> bool:
        nodes, seen = self.cluster.nodes, self._seen
        if len(nodes) != len(seen) or self.cluster.graph.ranks != self._graph_ranks:
            return False
        for node in [node for name, node in nodes.items() if seen.get(name) is not node]:
            old, rank = seen.get(node.name), self.rank_of.get(node.name)
            if old is None or (old.labels, old.taints) != (node.labels, node.taints):
                return False
            if rank is not None and rank != self._rank_now(node.name):
                return False
            seen[node.name] = node
        return True

    def allowed(self, scene: Scene) -> IdSet:
        """The nodes that the scheduler's filters leave to one more pod, if they have room."""
        filter = scene.pod.filter
        key = scene.pod.node_name, filter.tolerations, (*filter.selector.items(),), filter.terms
        if key not in self._suited:
            if len(self._suited) >= _MAX_KEPT:
                self._suited.clear()
            reasons = barred(scene, skip=FILTERS.keys() - _LASTING)
            self._suited[key] = self.ranks - self.ranks_of(reasons)
        return self._suited[key] - self.ranks_of(barred(scene, skip=(*_LASTING, *ELSEWHERE)))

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

    def _rank_now(self, name: str) -> int | None:
        try:
            return self.cluster.vertex(name).rank
        except UnknownResourceError:  # the caller took it out of the graph
            return None
