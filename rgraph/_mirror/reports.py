"""Makes a graph agree with a whole report of machines.

The graph is the only memory. Each machine is compared with what the graph has now, so nothing is
counted up or down, a repeat changes nothing, and a loaded snapshot needs nothing more. A source's
nodes have the property `SOURCE:node`, and its jobs' ids start with `SOURCE/`. The rest is the
user's.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from rgraph._core import Part, Vertex
from rgraph._documents.fields import as_instance
from rgraph._formats.layout import cluster
from rgraph._graph import Graph
from rgraph._mirror.nodes import Jobs, check_room, reasons_on, set_reasons

Amounts: TypeAlias = Mapping[str, int]


class Machine(NamedTuple):
    sizes: Amounts
    usage: Mapping[str, Amounts] | None
    """By job, less the source's prefix. None if it is unknown, and so stays as it is."""
    faults: list[str]
    properties: Mapping[str, str | None]
    """To set, or if None to remove."""


class Mirror:
    """`unit` gives the unit of one of the source's types, and None for any other type."""

    def __init__(self, graph: Graph | None, source: str, unit: Callable[[str], str | None]) -> None:
        self.graph = Graph() if graph is None else as_instance(graph, Graph, "graph")
        self._source, self._unit = source, unit
        self._mark, self._prefix = f"{source}:node", f"{source}/"
        self._nodes = {node.name: node for node in self.graph.find(property=self._mark)}
        self._types = {type for node in self._nodes.values() for type in self._pools(node)}

    @property
    def nodes(self) -> dict[str, Vertex]:
        """The source's nodes that the user hasn't removed."""
        return {host: node for host, node in self._nodes.items() if node in self.graph}

    def node(self, host: str) -> Vertex:
        """It is added if need be."""
        graph, node = self.graph, self._nodes.get(host)
        if node is None or node not in graph:
            root, *_ = graph._roots or graph._build(None, [cluster()])
            id = graph._next_id("node", None)
            part = Part("node", (id,), names=(host,), properties={self._mark: ""})
            (node,) = graph._build(root, [part])
            self._nodes[host] = node
        return node

    def job_id(self, name: str) -> str:
        return self._prefix + name

    def faults(self, host: str) -> list[str]:
        node = self._nodes.get(host)
        return [] if node is None or node not in self.graph else reasons_on(node, self._source)

    def add_fault(self, host: str, reason: str) -> None:
        reasons = list(dict.fromkeys([reason, *self.faults(host)]))
        set_reasons(self.graph, self.node(host), self._source, reasons)

    def apply(self, machines: Mapping[str, Machine], now: float | None) -> Jobs:
        """These are all the machines. Returns the jobs that lost something."""
        graph, hit = self.graph, []
        amounts = [x for m in machines.values() for x in (m.sizes, *(m.usage or {}).values())]
        check_room(graph, self._types, amounts)
        if now is not None:
            graph.now = now
        for host, node in self.nodes.items():
            if host not in machines:
                hit += graph.jobs_on(node)
                self._set_usage(node, {})
                graph.remove(node)
                del self._nodes[host]
        reported: set[int | str] = set()
        for host, machine in sorted(machines.items()):
            node = self.node(host)
            hit += self._update(node, machine)
            reported.update(graph.jobs_on(node))
        for job in graph._job_ids():  # those whose nodes the user removed
            if self._is_ours(job) and job not in reported:
                graph.release(job)
        return list(dict.fromkeys(hit))

    def _update(self, node: Vertex, machine: Machine) -> Jobs:
        graph, pools = self.graph, self._pools(node)
        hit = set_reasons(graph, node, self._source, machine.faults)
        present = node.properties
        if changes := {k: v for k, v in machine.properties.items() if v != present.get(k)}:
            graph._change_properties(node, changes)
        for type, pool in pools.items():
            size = machine.sizes.get(type, 0)
            if size < min(pool.size, graph.count(type, "allocated", under=node)):
                hit += graph.jobs_on(pool)
            if size != pool.size:
                graph.resize(pool, type, size)
        if new := sorted(t for t, size in machine.sizes.items() if size and t not in pools):
            graph._build(node, [self._pool(type, machine.sizes[type]) for type in new])
        if machine.usage is not None:
            self._set_usage(node, machine.usage)
        for pool in pools.values():
            if not (pool.size or pool._outages() or graph._holders(pool)):
                graph.remove(pool)
        return hit

    def _set_usage(self, node: Vertex, usage: Mapping[str, Amounts]) -> None:
        jobs = {self.job_id(job): amounts for job, amounts in usage.items()}
        for job in self.graph.jobs_on(node):
            if self._is_ours(job) and job not in jobs:
                self.graph.set_usage(node, {}, job=job)
        for job, amounts in jobs.items():
            self.graph.set_usage(node, amounts, job=job)

    def _pool(self, type: str, size: int) -> Part:
        return Part(type, (0,), size=size, unit=self._unit(type) or "", divisible=True)

    def _pools(self, node: Vertex) -> dict[str, Vertex]:
        return {v.type: v for v in node.children if v._divisible and v.unit == self._unit(v.type)}

    def _is_ours(self, job: int | str) -> bool:
        return isinstance(job, str) and job.startswith(self._prefix)
