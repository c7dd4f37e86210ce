"""Follows the responses to Flux's `resource.acquire` request (RFC 28)."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from rgraph._core import IdSet
from rgraph._fields import as_idset, as_instance, as_mapping, as_seconds, at
from rgraph._formats.execution import Execution, read_execution, read_properties
from rgraph._formats.layout import Layout, Member
from rgraph._formats.overlay import match_ranks, overlay
from rgraph._formats.r import read_scheduling
from rgraph._formats.reconcile import Changes
from rgraph._graph import Graph
from rgraph._quoting import quote
from rgraph._terms import NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Vertex

__all__ = ["AcquireAdapter"]

_SOURCE = "acquire"
_REASON = "not reported up"
_KEYS = {"resources", "up", "down", "shrink", "property-add", "property-remove", "expiration"}

_log = logging.getLogger(__name__)


class AcquireAdapter:
    """Keeps `graph` in step with an acquire stream. A node is down until `up` names it."""

    def __init__(self, graph: Graph | None = None) -> None:
        self._graph = Graph() if graph is None else as_instance(graph, Graph, "graph")

    @property
    def graph(self) -> Graph:
        return self._graph

    def apply(self, message: Mapping[str, Any], *, now: float | None = None) -> list[int | str]:
        """Apply one response, wholly or not at all.

        Returns the jobs with resources that it took down or removed.
        """
        response = _read_response(message)
        if now is not None:
            now = as_seconds(now, "now")
        for key in message.keys() - _KEYS:
            _log.warning("ignoring the unknown key %s", quote(key))
        with self._graph._lock:
            return self._apply(response, now)

    def _apply(self, response: _Response, now: float | None) -> list[int | str]:
        graph = self._graph
        hit = []
        if response.inventory is not None:
            hit += _take_inventory(graph, *response.inventory)

        up, down = self._known("up", response.up), self._known("down", response.down)
        gone = self._known("shrink", response.shrink)
        if response.inventory is not None:
            down |= IdSet(response.inventory[0].hosts) - up
        hit += graph.jobs_on([gone, *(rank for rank in down if not _is_held_down(graph[rank]))])
        graph.mark_up(up - down, source=_SOURCE)
        graph.mark_down(down, source=_SOURCE, reason=_REASON)
        for name, ranks in response.added.items():
            graph.set_property(self._known("property-add", ranks), name)
        for name, ranks in response.removed.items():
            graph.remove_property(self._known("property-remove", ranks), name)
        graph.remove(gone)

        if response.expiration is not None:
            graph.expiration = response.expiration or None
        if now is not None:
            graph.now = now
        return list(dict.fromkeys(hit))

    def _known(self, key: str, ranks: IdSet) -> IdSet:
        if not ranks or ranks in self._graph:  # `graph.ranks` is rebuilt after each removal
            return ranks
        unknown = ranks - self._graph.ranks
        _log.warning("%s: ignoring the unknown ranks %s", key, quote(str(unknown)))
        return ranks - unknown


def _is_held_down(node: Vertex) -> bool:
    """By this adapter. A job runs on through someone else's drain, and must hear of a crash."""
    return any(outage.source == _SOURCE for outage in node._outages())


class _Response(NamedTuple):
    inventory: tuple[Execution, Layout | None] | None
    """With the topology that came under `scheduling`, if any."""
    up: IdSet
    down: IdSet
    shrink: IdSet
    added: dict[str, IdSet]
    removed: dict[str, IdSet]
    expiration: float | None
    """0 lifts the limit."""


def _read_response(message: object) -> _Response:
    fields = as_mapping(message, "message")
    inventory = None
    if "resources" in fields:
        resources = as_mapping(fields["resources"], "resources")
        with at("resources"):
            inventory = read_execution(resources), read_scheduling(resources)
    return _Response(
        inventory,
        as_idset(fields.get("up", ""), "up"),
        as_idset(fields.get("down", ""), "down"),
        as_idset(fields.get("shrink", ""), "shrink"),
        read_properties(fields.get("property-add", {}), "property-add"),
        read_properties(fields.get("property-remove", {}), "property-remove"),
        as_seconds(fields["expiration"], "expiration") if "expiration" in fields else None,
    )


def _take_inventory(graph: Graph, execution: Execution, topology: Layout | None) -> list[int | str]:
    """Reconcile the graph, and return the jobs that lost something."""
    changes = None if topology is None else _plan(graph, execution, topology)
    if changes is not None and _moves_held(graph, changes.removals, execution):
        # Removing and adding them again would offer a running job's cores to another.
        _log.warning("keeping the old topology: the new one moves resources that jobs hold")
        changes = None
    if changes is None:
        changes = _plan(graph, execution, Layout(*graph._parts()))

    hit = list(graph.jobs_on(changes.removals))
    outages = _outages_to_keep(graph, changes.removals, execution)
    changes.apply()
    for rank, type, id, source, reason in outages:
        graph.mark_down(graph.find(rank, type=type, id=id), source=source, reason=reason)
    graph.expiration = execution.expiration
    return hit


def _plan(graph: Graph, execution: Execution, topology: Layout) -> Changes:
    with at("resources"):
        layout = overlay(topology, execution)
        Graph._blank()._fill(layout)  # so that applying it can't fail
    return Changes(graph, layout)


def _moves_held(graph: Graph, removals: list[Vertex], execution: Execution) -> bool:
    """Whether a job holds something that is to be removed, though `execution` still lists it."""
    children = {rank: ids for ranks, ids in execution.entries for rank in ranks}
    return any(
        vertex.rank in children
        and graph.by_rank[vertex.rank].name == execution.hosts[vertex.rank]
        and (vertex.type in NODE_TYPES or vertex.id in children[vertex.rank].get(vertex.type, ()))
        for vertex in graph.find(removals, state="allocated")
    )


def _outages_to_keep(
    graph: Graph, removals: list[Vertex], execution: Execution
) -> list[tuple[int, str, int | None, str, str]]:
    """Other sources' outages in nodes that are about to be rebuilt, by their new ranks."""
    held_down = [vertex for vertex in graph.find(removals, state="down") if vertex._outages()]
    if not held_down:
        return []
    nodes = [Member(node.id, node.name, rank) for rank, node in graph.by_rank.items()]
    new_ranks = dict(zip((n.rank for n in nodes), match_ranks(nodes, execution.hosts), strict=True))
    return [
        (rank, vertex.type, None if vertex.type in NODE_TYPES else vertex.id, source, reason)
        for vertex in held_down
        if (rank := new_ranks.get(vertex.rank)) is not None
        for _, source, reason in vertex._outages()
        if source != _SOURCE
    ]
