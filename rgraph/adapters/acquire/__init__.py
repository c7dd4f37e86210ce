"""Follows the responses to Flux's `resource.acquire` request (RFC 28)."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._base.sealing import sealed
from rgraph._core import IdSet
from rgraph._documents.fields import as_idset, as_instance, as_mapping, as_seconds, at
from rgraph._formats.layout import Layout, Member
from rgraph._formats.r.document import read_scheduling
from rgraph._formats.r.execution import Execution, read_execution, read_properties
from rgraph._formats.r.overlay import match_ranks, overlay
from rgraph._graph import Graph
from rgraph._graph.reconcile import Changes
from rgraph._mirror.steps import Steps
from rgraph._terms import NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Vertex

__all__ = ["AcquireAdapter"]

_SOURCE = "acquire"
_REASON = "not reported up"
_KEYS = {"resources", "up", "down", "shrink", "property-add", "property-remove", "expiration"}

_log = logging.getLogger(__name__)


@sealed
class AcquireAdapter:
    """Keeps a graph in step with an acquire stream. A node is down until `up` names it.

    Args:
        graph: A graph to carry on with, such as a loaded snapshot. By default, a new one.

    Raises:
        FormatError: `graph` is not a Graph.
    """

    def __init__(self, graph: Graph | None = None) -> None:
        self._graph = Graph() if graph is None else as_instance(graph, Graph, "graph")
        self._steps = Steps(self._graph)

    @property
    def graph(self) -> Graph:
        """The graph that it keeps in step, which is the same object for life."""
        return self._graph

    def apply(self, message: Mapping[str, Any], *, now: float | None = None) -> list[int | str]:
        """Apply one response, wholly or not at all.

        It is safe to repeat. If a transaction around it is rolled back, so is the adapter.

        Args:
            message: The response's payload, parsed. Unknown keys and ranks are logged and ignored.
            now: The time to set `graph.now` to.

        Returns:
            The ids of the jobs with resources that it took down or removed.
            If Ctrl-C came just as the last call had finished, that call's come first.

        Raises:
            FormatError: The message or the time is malformed, or over a limit.
        """
        response = _read_response(message)
        if now is not None:
            now = as_seconds(now, "now")
        for key in message.keys() - _KEYS:
            _log.warning("ignoring the unknown key %s", quote(key))
        return self._steps.take(lambda: self._apply(response, now))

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
        return hit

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
            execution = read_execution(resources)
            inventory = execution, read_scheduling(resources, execution)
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
    """Reconcile the graph. Returns the jobs that lost something, or whose host has another name."""
    with at("resources"):
        if topology is None:
            layout = overlay(Layout(*graph._parts()), execution, is_inherited=False)
        else:
            layout = overlay(topology, execution)
        Graph._blank()._fill(layout)  # so that the whole of it is checked, changed or not

    nodes = {rank: top for rank, top in graph.by_rank.items() if top.type in NODE_TYPES}
    members = [Member(node.id, node.name, rank) for rank, node in nodes.items()]
    new_ranks = dict(zip(nodes, match_ranks(members, execution.hosts), strict=True))
    renamed = [
        nodes[old]
        for old, new in new_ranks.items()
        if new is not None and execution.hosts[new] != nodes[old].name
    ]
    hit = graph.jobs_on(renamed) + Changes(graph, layout).apply(new_ranks)
    graph.expiration = execution.expiration
    return hit
