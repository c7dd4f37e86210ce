"""Makes a graph agree with a whole report of machines.

The graph is the only memory. Each machine is compared with what the graph has now, so nothing is
counted up or down, a repeat changes nothing, and a loaded snapshot needs nothing more. A source's
nodes have the property `SOURCE:node`, and its jobs' ids start with `SOURCE/`. The rest is the
user's.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from rgraph._core import Vertex
from rgraph._documents.fields import as_instance
from rgraph._graph import Graph
from rgraph._mirror.limits import check_kinds, check_units
from rgraph._mirror.nodes import Jobs, Nodes, root_of
from rgraph._mirror.outages import reasons_on, set_reasons
from rgraph._mirror.pools import Amounts, Units, pool_part, sync_pools
from rgraph._mirror.slots import Slot, charge_slots, sync_slots


class Machine(NamedTuple):
    sizes: Amounts
    usage: Mapping[str, Amounts] | None
    """By job, less the source's prefix. None if it is unknown, and so stays as it is."""
    faults: list[str]
    properties: Mapping[str, str | None]
    """To set, or if None to remove."""
    slots: Sequence[Slot] = ()
    """Their sizes are besides `sizes`, and their usage is part of `usage`."""


class Mirror:
    """One source's part of a graph. Whoever calls a method that changes it opens a transaction."""

    def __init__(self, graph: Graph | None, source: str, unit: Units, slot_type: str = "") -> None:
        self.graph = Graph() if graph is None else as_instance(graph, Graph, "graph")
        self._source, self._unit, self._slot_type = source, unit, slot_type
        self._mark, self._prefix = f"{source}:node", f"{source}/"
        self._nodes = Nodes(self.graph, self.graph.find(property=self._mark))

    @property
    def nodes(self) -> dict[str, Vertex]:
        """The source's nodes that the user hasn't removed."""
        return self._nodes.present()

    def node(self, host: str) -> Vertex:
        """It is added if need be."""
        return self._nodes.get(host) or self._nodes.add(root_of(self.graph), host, {self._mark: ""})

    def job_id(self, name: str) -> str:
        return self._prefix + name

    def faults(self, host: str) -> list[str]:
        node = self._nodes.get(host)
        return [] if node is None else reasons_on(node, self._source)

    def add_fault(self, host: str, reason: str) -> None:
        reasons = list(dict.fromkeys([reason, *self.faults(host)]))
        set_reasons(self.graph, self.node(host), self._source, reasons)

    def apply(self, machines: Mapping[str, Machine], now: float | None) -> Jobs:
        """These are all the machines. Returns the jobs that lost something."""
        graph, hit = self.graph, []
        amounts = [x for m in machines.values() for x in (m.sizes, *(m.usage or {}).values())]
        amounts += [slot.sizes for m in machines.values() for slot in m.slots]
        kinds = set(chain.from_iterable(amounts))
        check_kinds(kinds)
        check_units(graph, kinds, amounts)
        if now is not None:
            graph.now = now
        for host, node in self.nodes.items():
            if host not in machines:
                hit += graph.jobs_on(node)
                self._set_usage(node, {})
                self._nodes.remove(host)
        reported: set[int | str] = set()
        for host, machine in sorted(machines.items()):
            node = self.node(host)
            hit += self._update(node, machine)
            reported.update(graph.jobs_on(node))
        for job in graph._job_ids():  # those whose nodes or pools have gone
            if self._is_ours(job) and job not in reported:
                graph.release(job)
        return list(dict.fromkeys(hit))

    def _update(self, node: Vertex, machine: Machine) -> Jobs:
        def is_recharged(job: int | str) -> bool:
            return machine.usage is not None and self._is_ours(job)

        graph = self.graph
        hit = set_reasons(graph, node, self._source, machine.faults)
        present = node.properties
        if changes := {k: v for k, v in machine.properties.items() if v != present.get(k)}:
            graph._change_properties(node, changes)
        hit += sync_pools(graph, node, self._pools(node), machine.sizes, self._unit, is_recharged)
        hit += sync_slots(graph, node, self._slot_type, machine.slots, self._unit, is_recharged)
        if machine.usage is not None and any(slot.usage for slot in machine.slots):
            # The jobs step aside into a pool of their own, since one with nothing would end.
            aside = f"{self._source}:aside"
            (pool,) = graph._build(node, [pool_part(aside, len(machine.usage))])
            self._set_usage(node, {job: {aside: 1} for job in machine.usage})
            charge_slots(graph, node, self._slot_type, machine.slots, machine.usage, self._prefix)
            graph.remove(pool)
        elif machine.usage is not None:
            self._set_usage(node, machine.usage)
        return hit

    def _set_usage(self, node: Vertex, usage: Mapping[str, Amounts]) -> None:
        jobs = {self.job_id(job): amounts for job, amounts in usage.items()}
        for job in self.graph.jobs_on(node):
            if self._is_ours(job) and job not in jobs:
                self.graph.set_usage(node, {}, job=job)
        for job, amounts in jobs.items():
            self.graph.set_usage(node, amounts, job=job)

    def _pools(self, node: Vertex) -> dict[str, Vertex]:
        return {v.type: v for v in node.children if v._divisible and v.unit == self._unit(v.type)}

    def _is_ours(self, job: int | str) -> bool:
        return isinstance(job, str) and job.startswith(self._prefix)
