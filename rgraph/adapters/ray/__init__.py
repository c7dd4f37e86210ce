"""Follows a Ray cluster's resource state."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rgraph._documents.fields import as_seconds
from rgraph._graph import Graph
from rgraph._mirror.reports import Mirror
from rgraph.adapters.ray._polling import poll
from rgraph.adapters.ray._state import read_state, unit_of
from rgraph.elastic import Demand

__all__ = ["RayAdapter", "poll"]


class RayAdapter:
    """Keeps `graph` in step with a cluster. What Ray uses of a node is one job, `ray/NODE_ID`."""

    def __init__(self, graph: Graph | None = None) -> None:
        self._mirror = Mirror(graph, "ray", unit_of)
        self._demand: list[Demand] = []

    @property
    def graph(self) -> Graph:
        return self._mirror.graph

    @property
    def demand(self) -> list[Demand]:
        """The tasks, actors and placement groups that wait for a node."""
        return list(self._demand)

    def apply(self, message: Mapping[str, Any], *, now: float | None = None) -> list[int | str]:
        """Apply a cluster resource state, wholly or not at all.

        Returns the jobs, Ray's included, with resources that it took down or removed.
        """
        if now is not None:
            now = as_seconds(now, "now")
        with self.graph._lock:
            state = read_state(message)
            hit = self._mirror.apply(state.machines, now)
        self._demand = state.demand
        return hit
