"""Follows a Ray cluster's resource state."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rgraph._base.sealing import sealed
from rgraph._documents.fields import as_seconds
from rgraph._graph import Graph
from rgraph._mirror.nodes import Jobs
from rgraph._mirror.reports import Mirror
from rgraph._mirror.steps import Steps
from rgraph._mirror.undo import save_attribute
from rgraph.adapters.ray._polling import poll
from rgraph.adapters.ray._resources import unit_of
from rgraph.adapters.ray._state import GROUP_LABEL, State, read_state
from rgraph.elastic import Demand

__all__ = ["RayAdapter", "poll"]


@sealed
class RayAdapter:
    """Keeps a graph in step with a Ray cluster. What Ray uses of a node is the job `ray/NODE_ID`.

    Args:
        graph: A graph to carry on with, such as a loaded snapshot. By default, a new one.

    Raises:
        FormatError: `graph` is not a Graph.
    """

    def __init__(self, graph: Graph | None = None) -> None:
        self._mirror = Mirror(graph, "ray", unit_of)
        self._steps = Steps(self.graph)
        self._demand: list[Demand] = []

    @property
    def graph(self) -> Graph:
        """The graph that it keeps in step, which is the same object for life."""
        return self._mirror.graph

    @property
    def demand(self) -> list[Demand]:
        """The tasks, actors and placement groups that wait, and the floor that was requested."""
        return list(self._demand)

    def apply(self, message: Mapping[str, Any], *, now: float | None = None) -> list[int | str]:
        """Apply a whole report of the cluster, wholly or not at all.

        It is safe to repeat. If a transaction around it is rolled back, so is the adapter.

        Args:
            message: Ray's ClusterResourceState as JSON data, such as `poll` returns.
            now: The time to set `graph.now` to.

        Returns:
            The ids of the jobs, Ray's included, with resources that it took down or removed.
            If Ctrl-C came just as the last call had finished, that call's come first.

        Raises:
            FormatError: The message or the time is malformed. A fault inside one node makes that
                node down instead, and one inside a request makes that demand unmet.
        """
        if now is not None:
            now = as_seconds(now, "now")
        state = read_state(message)
        return self._steps.take(lambda: self._apply(state, now))

    def _apply(self, state: State, now: float | None) -> Jobs:
        save_attribute(self.graph, self, "_demand")
        self._demand = state.demand
        machines = dict(state.machines)
        for host, node in self._mirror.nodes.items():
            left = [name for name in node.properties if name.startswith(GROUP_LABEL)]
            if left and host in machines:
                properties = {**dict.fromkeys(left), **machines[host].properties}
                machines[host] = machines[host]._replace(properties=properties)
        return self._mirror.apply(machines, now)
