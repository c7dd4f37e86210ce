"""The vertices that stand for nodes, their resources and the domains above them.

The graph is the user's too. So each node is compared with what the graph has now, and only what
differs is changed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from rgraph._core import Engine, Part, Vertex
from rgraph._formats.layout import cluster
from rgraph._graph.handover import Handover
from rgraph._mirror.nodes import AND, Jobs, reasons_on, set_reasons
from rgraph.adapters.kubernetes._objects.names import (
    POD,
    UNLABELLED,
    level_types,
    resource_name,
    resource_type,
    resource_unit,
)
from rgraph.adapters.kubernetes._objects.nodes import UID, Node, node_from_properties, properties_of

SOURCE = "kubernetes"
_VACATED = "kubernetes:vacated"  # tells a domain that is due to go from an empty one of the user's

Path: TypeAlias = tuple[tuple[str, str], ...]
"""The type and name of each domain, from the widest down."""


class Tree:
    def __init__(
        self, graph: Engine, levels: Sequence[str], require: Mapping[str, Collection[str]]
    ) -> None:
        self._graph = graph
        self._levels = {key: type for key, type in level_types(levels).items() if type != "node"}
        self._require = require
        self._nodes = {node.name: node for node in graph.find(type="node", property=UID)}
        found = [v for type in (*self._levels.values(), UNLABELLED) for v in graph.find(type=type)]
        self._domains = {_path_of(domain): domain for domain in found}
        self._vacated = set(graph.find(property=_VACATED))  # the domains that may be empty
        self.waiting: set[str] = set()
        """The nodes that are to move once the user's jobs on them end."""

    def recall(self) -> Iterator[Node]:
        """The nodes that the graph came with."""
        for name, vertex in self._nodes.items():
            sizes = {
                resource: pool.size for resource, pool in pools_of(vertex).items() if pool.size
            }
            yield node_from_properties(name, vertex.properties, sizes, reasons_on(vertex, SOURCE))

    def vertex(self, name: str) -> Vertex | None:
        vertex = self._nodes.get(name)
        return vertex if vertex is not None and vertex in self._graph else None

    def path(self, node: Node) -> Path:
        """Where a node belongs. All lie at one depth, or a request would see only the highest."""
        return tuple(
            (type, node.labels[key] or "_")
            if key in node.labels
            else (UNLABELLED, f"no-{type}".replace("/", "_"))
            for key, type in self._levels.items()
        )

    def add(self, node: Node) -> None:
        reasons = self._reasons(node)
        part = Part(
            "node",
            (self._graph._next_id("node", None),),
            [_pool(*item) for item in sorted(node.allocatable.items())],
            names=(node.name,),
            properties=properties_of(node),
            down=[(SOURCE, AND.join(reasons))] if reasons else (),
        )
        self._plant(part, node)

    def update(self, old: Node, node: Node) -> Jobs:
        """Returns the jobs that lost something. Pods lose their holds on a vertex that goes."""
        vertex, path, reasons = self._nodes[node.name], self.path(node), self._reasons(node)
        self.waiting.discard(node.name)
        if vertex.parent != (self._domains.get(path) if path else self._domain(path)):
            if not _are_pods(self._graph.jobs_on(vertex)):
                # A job can't follow its vertices, and the next must not trust the old topology.
                self.waiting.add(node.name)
                reasons.append(f"moving to {'/'.join(name for _, name in path)} once its jobs end")
            else:
                (part,), _ = self._graph._parts(vertex)
                handover = Handover(self._graph, [vertex])
                self.remove(node.name)
                vertex = self._plant(part, node)
                handover.finish([vertex], {})
        self._set_properties(vertex, old, node)
        hit = set_reasons(self._graph, vertex, SOURCE, reasons)
        if node.allocatable != old.allocatable or len(vertex.children) != len(node.allocatable):
            hit += self._set_pools(vertex, node)
        return hit

    def remove(self, name: str) -> Jobs:
        vertex = self.vertex(name)
        self._nodes.pop(name, None)
        self.waiting.discard(name)
        if vertex is None:
            return []
        hit = self._graph.jobs_on(vertex)
        self._vacated.update(_above(vertex)[:1])
        self._graph.remove(vertex)
        return hit

    def prune(self) -> None:
        """Remove empty domains. One with an outage, job or window stays while that does."""
        vacated, self._vacated = self._vacated, set()
        for start in vacated:
            for domain in (start, *_above(start)) if start in self._graph else ():
                # The count comes first, as listing the children of a wide domain is slow.
                if self._graph.count("node", under=domain) or domain.children:
                    if _VACATED in domain.properties:
                        self._graph.remove_property(domain, _VACATED)
                    break
                if domain._outages() or self._graph._holders(domain):
                    self._vacated.add(domain)
                    if _VACATED not in domain.properties:
                        self._graph.set_property(domain, _VACATED, "")
                    break
                self._domains.pop(_path_of(domain), None)
                self._graph.remove(domain)

    def _plant(self, part: Part, node: Node) -> Vertex:
        (self._nodes[node.name],) = self._graph._build(self._domain(self.path(node)), [part])
        return self._nodes[node.name]

    def _domain(self, path: Path) -> Vertex:
        domain = self._domains.get(path)
        if domain is None or domain not in self._graph:
            if path:
                type, name = path[-1]
                part = Part(type, (self._graph._next_id(type, None),), names=(name,))
                (domain,) = self._graph._build(self._domain(path[:-1]), [part])
            else:
                domain, *_ = self._graph._roots or self._graph._build(None, [cluster()])
            self._domains[path] = domain
        return domain

    def _reasons(self, node: Node) -> list[str]:
        reasons = list(node.faults)
        for key, accepted in self._require.items():
            if (value := node.labels.get(key)) is None:
                reasons.append(f"lacks the label {key}")
            elif value not in accepted:
                reasons.append(f"has {key}={value}, not {' or '.join(accepted)}")
        return reasons

    def _set_properties(self, vertex: Vertex, old: Node, node: Node) -> None:
        if (old.labels, old.taints) == (node.labels, node.taints):
            return
        changes = dict.fromkeys(properties_of(old)) | properties_of(node)
        self._graph._change_properties(vertex, changes)

    def _set_pools(self, vertex: Vertex, node: Node) -> Jobs:
        graph, pools, hit = self._graph, pools_of(vertex), []
        for name, pool in pools.items():
            size = node.allocatable.get(name, 0)
            if size < min(pool.size, graph.count(pool.type, "allocated", under=vertex)):
                hit += graph.jobs_on(pool)
            # A device plugin that restarts reports none for a while, which must cost nothing.
            if not (size or pool._outages() or not _are_pods(graph._holders(pool))):
                graph.remove(pool)
            elif size != pool.size:
                graph.resize(pool, pool.type, size)
        if new := [_pool(*item) for item in node.allocatable.items() if item[0] not in pools]:
            graph._build(vertex, new)
        return hit


def pools_of(node: Vertex) -> dict[str, Vertex]:
    """By resource name."""
    return {
        name: child
        for child in node.children
        if child._divisible and (name := resource_name(child.type))
    }


@lru_cache(maxsize=256)
def _pool(name: str, size: int) -> Part:
    return Part(resource_type(name), (0,), size=size, unit=resource_unit(name), divisible=True)


def _are_pods(jobs: Jobs) -> bool:
    return all(str(job).startswith(POD) for job in jobs)


def _above(vertex: Vertex) -> list[Vertex]:
    """The domains around a vertex, the nearest first. The root is not one."""
    parent = vertex.parent
    return [] if parent is None or parent.parent is None else [parent, *_above(parent)]


def _path_of(domain: Vertex) -> Path:
    return tuple((v.type, v.name) for v in reversed([domain, *_above(domain)]))
