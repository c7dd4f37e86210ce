"""The vertices that stand for nodes, their resources and the domains above them.

The graph is the user's too. So each node is compared with what the graph has now, and only what
differs is changed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TypeAlias

from rgraph._core import Engine, Part, Vertex
from rgraph._errors import ConflictError
from rgraph._mirror.nodes import Jobs, Nodes, root_of
from rgraph._mirror.outages import AND, reasons_on, set_reasons
from rgraph._mirror.pools import pool_part, sync_pools
from rgraph._mirror.undo import save_attribute, save_item
from rgraph.adapters.kubernetes._objects.names import (
    POD,
    SOURCE,
    UNLABELLED,
    level_types,
    resource_name,
    resource_type,
    resource_unit,
)
from rgraph.adapters.kubernetes._objects.nodes import UID, Node, node_from_properties, properties_of
from rgraph.adapters.kubernetes._objects.unhealthy import (
    UNHEALTHY,
    sync_unhealthy,
    unhealthy_parts,
    unhealthy_pools,
)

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
        self._nodes = Nodes(graph, graph.find(type="node", property=UID))
        found = [v for type in (*self._levels.values(), UNLABELLED) for v in graph.find(type=type)]
        self._domains = {_path_of(domain): domain for domain in found}
        self._vacated = dict.fromkeys(graph.find(property=_VACATED))  # domains that may be empty
        self.waiting: dict[str, None] = {}
        """The nodes whose jobs can't yet go where they belong, since another job has all of it."""

    def recall(self) -> Iterator[Node]:
        """The nodes that the graph came with."""
        for name, vertex in self._nodes.present().items():
            sizes, unhealthy = (
                {resource: pool.size for resource, pool in pools.items() if pool.size}
                for pools in (pools_of(vertex), unhealthy_pools(vertex))
            )
            reasons = reasons_on(vertex, SOURCE)
            yield node_from_properties(name, vertex.properties, sizes, unhealthy, reasons)

    def vertex(self, name: str) -> Vertex | None:
        return self._nodes.get(name)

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
        pools = [
            pool_part(resource_type(name), size, resource_unit(name))
            for name, size in sorted(node.allocatable.items())
        ]
        pools += unhealthy_parts(node.unhealthy)
        down = [(SOURCE, AND.join(reasons))] if reasons else ()
        self._stop_waiting(node.name)
        self._nodes.add(self._domain(self.path(node)), node.name, properties_of(node), pools, down)

    def update(self, vertex: Vertex, old: Node, node: Node) -> Jobs:
        """Returns the jobs that lost something. Pods lose their holds on a pool that goes."""
        graph, path, reasons = self._graph, self.path(node), self._reasons(node)
        self._stop_waiting(node.name)
        if vertex.parent != (self._domains.get(path) if path else self._domain(path)):
            try:
                with graph.transaction():  # so that a refusal leaves no new domain behind
                    self._vacate(vertex)
                    graph.move(vertex, self._domain(path))
            except ConflictError:
                # It is held down meanwhile, as the next job must not trust the old topology.
                save_item(graph, self.waiting, node.name)
                self.waiting[node.name] = None
                reasons.append(f"moving to {'/'.join(name for _, name in path)} once its jobs end")
        self._set_properties(vertex, old, node)
        hit = set_reasons(graph, vertex, SOURCE, reasons)
        is_resized = (node.allocatable, node.unhealthy) != (old.allocatable, old.unhealthy)
        if is_resized or len(vertex.children) != len(node.allocatable) + len(node.unhealthy):
            pools = {pool.type: pool for pool in pools_of(vertex).values()}
            sizes = {resource_type(name): size for name, size in node.allocatable.items()}
            hit += sync_pools(graph, vertex, pools, sizes, _unit_of, _is_pod)
            sync_unhealthy(graph, vertex, node.unhealthy)
        return hit

    def remove(self, name: str) -> Jobs:
        """Returns the jobs that were on the node."""
        hit = []
        if (vertex := self.vertex(name)) is not None:
            hit = self._graph.jobs_on(vertex)
            self._vacate(vertex)
        self._stop_waiting(name)
        self._nodes.remove(name)
        return hit

    def prune(self) -> None:
        """Remove empty domains. One with an outage, job or window stays while that does."""
        if not self._vacated:
            return
        save_attribute(self._graph, self, "_vacated")
        vacated, self._vacated = self._vacated, {}
        for start in vacated:
            for domain in (start, *_above(start)) if start in self._graph else ():
                # The count comes first, as listing the children of a wide domain is slow.
                if self._graph.count("node", under=domain) or domain.children:
                    if _VACATED in domain.properties:
                        self._graph.remove_property(domain, _VACATED)
                    break
                if domain._outages() or self._graph._holders(domain):
                    self._vacated[domain] = None
                    if _VACATED not in domain.properties:
                        self._graph.set_property(domain, _VACATED, "")
                    break
                if self._domains.get(path := _path_of(domain)) == domain:
                    save_item(self._graph, self._domains, path)
                    del self._domains[path]
                self._graph.remove(domain)

    def _vacate(self, vertex: Vertex) -> None:
        """Have `prune` look at the domain that a node is about to leave."""
        for domain in _above(vertex)[:1]:
            save_item(self._graph, self._vacated, domain)
            self._vacated[domain] = None

    def _stop_waiting(self, name: str) -> None:
        if name in self.waiting:
            save_item(self._graph, self.waiting, name)
            del self.waiting[name]

    def _domain(self, path: Path) -> Vertex:
        domain = self._domains.get(path)
        if domain is None or domain not in self._graph:
            if path:
                type, name = path[-1]
                part = Part(type, (self._graph._next_id(type, None),), names=(name,))
                (domain,) = self._graph._build(self._domain(path[:-1]), [part])
            else:
                domain = root_of(self._graph)
            save_item(self._graph, self._domains, path)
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


def pools_of(node: Vertex) -> dict[str, Vertex]:
    """The healthy ones, by resource name."""
    return {
        name: child
        for child in node.children
        if child._divisible
        and UNHEALTHY not in child.properties
        and (name := resource_name(child.type))
    }


def _unit_of(type: str) -> str | None:
    name = resource_name(type)
    return None if name is None else resource_unit(name)


def _is_pod(job: int | str) -> bool:
    return str(job).startswith(POD)


def _above(vertex: Vertex) -> list[Vertex]:
    """The domains around a vertex, the nearest first. The root is not one."""
    parent = vertex.parent
    return [] if parent is None or parent.parent is None else [parent, *_above(parent)]


def _path_of(domain: Vertex) -> Path:
    return tuple((v.type, v.name) for v in reversed([domain, *_above(domain)]))
