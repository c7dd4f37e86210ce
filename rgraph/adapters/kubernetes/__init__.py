"""Follows a Kubernetes cluster's nodes and pods."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from rgraph._base.quoting import printable, quote
from rgraph._base.sealing import sealed
from rgraph._core import Vertex
from rgraph._documents.fields import (
    as_instance,
    as_list,
    as_mapping,
    as_seconds,
    as_unicode,
    mismatch,
)
from rgraph._errors import UnknownResourceError
from rgraph._graph import Graph
from rgraph._mirror.steps import Steps
from rgraph.adapters.kubernetes._filters.candidates import read_candidate
from rgraph.adapters.kubernetes._filters.reasons import why_unschedulable
from rgraph.adapters.kubernetes._filters.scene import Scene
from rgraph.adapters.kubernetes._filters.table import objections
from rgraph.adapters.kubernetes._kueue.placement import Placer
from rgraph.adapters.kubernetes._kueue.refusals import NoPlacement
from rgraph.adapters.kubernetes._objects.cluster import Cluster
from rgraph.adapters.kubernetes._objects.messages import read_message
from rgraph.adapters.kubernetes._watch.watching import Watch

__all__ = ["KubernetesAdapter", "Watch"]

_MAX_LEVELS = 16


@sealed
class KubernetesAdapter:
    """Keeps a graph in step with nodes and pods. Each pod is a job, `pod/NAMESPACE/NAME`.

    Args:
        levels: The node labels that make the topology, widest first. At most 16.
        require: The accepted value or values of some labels. Any other node is down.
        graph: A graph to carry on with, such as a loaded snapshot. By default, a new one.

    Raises:
        FormatError: An argument is malformed.
    """

    def __init__(
        self,
        levels: Sequence[str] = (),
        require: Mapping[str, str | Collection[str]] | None = None,
        *,
        graph: Graph | None = None,
    ) -> None:
        self._graph = Graph() if graph is None else as_instance(graph, Graph, "graph")
        self._steps = Steps(self._graph)
        self._cluster = Cluster(self._graph, _read_levels(levels), _read_require(require))
        self._placer = Placer(self._cluster)

    @property
    def graph(self) -> Graph:
        """The graph that it keeps in step, which is the same object for life."""
        return self._graph

    @property
    def orphans(self) -> dict[str, list[str]]:
        """The pods, as `NAMESPACE/NAME`, that are bound to each node that doesn't exist."""
        return self._cluster.orphans

    def apply(self, message: Mapping[str, Any], *, now: float | None = None) -> list[int | str]:
        """Apply news of nodes, pods and devices, wholly or not at all.

        It is safe to repeat. If a transaction around it is rolled back, so is the adapter.

        Args:
            message: A Node, a Pod, one of DRA's objects, a list or one page of it, or a watch
                event, as JSON data.
            now: The time to set `graph.now` to.

        Returns:
            The ids of the jobs, pods' included, with resources that it took down or removed.
            If Ctrl-C came just as the last call had finished, that call's come first.

        Raises:
            FormatError: The message or the time is malformed, or over a limit.
        """
        if now is not None:
            now = as_seconds(now, "now")
        update = read_message(message)
        return self._steps.take(lambda: self._cluster.apply(update, now))

    def free(self, node: str | Vertex) -> dict[str, int]:
        """What a node has left: its allocatable, less what pods and your own jobs use.

        Args:
            node: Its name or its vertex.

        Returns:
            Millicores, bytes or a count for each resource, negative if it is over-committed.
            It always has `cpu`, `memory` and `pods`.

        Raises:
            FormatError: `node` is neither text nor a vertex.
            UnknownResourceError: The cluster has no such node.
        """
        return self._cluster.free(self._name_of(node))

    def fits(self, pod: Mapping[str, Any], node: str | Vertex) -> bool:
        """Ask whether kube-scheduler would let a pod onto a node, which may yet be down.

        Args:
            pod: A Pod, as JSON data. If it is on that node already, it is not counted twice.
            node: The node's name or its vertex.

        Returns:
            Whether the node passes all of the scheduler's default filters.

        Raises:
            FormatError: An argument is malformed, or the answer depends on what isn't followed.
            UnknownResourceError: The cluster has no such node.
            RGraphError: A selector needs the extra `cel`, or the search for devices gave up.
        """
        scene, name = Scene(self._cluster, read_candidate(pod)), self._name_of(node)
        self._cluster.vertex(name)
        return not objections(scene, [self._cluster.nodes[name]])

    def why(
        self, item: Mapping[str, Any], *, current: Mapping[str, Any] | None = None
    ) -> str | None:
        """Say what keeps a pod off every node, or a workload from being placed.

        Args:
            item: A Pod, or anything that `place` takes, as JSON data.
            current: An earlier answer of `place`. With it, a Pod too is taken as a workload.

        Returns:
            The causes, a line each. None if the pod `fits` some node, or `place` has an answer.

        Raises:
            FormatError: An argument is malformed, or the answer depends on what isn't followed.
        """
        if as_mapping(item, "item").get("kind", "Pod") == "Pod" and current is None:
            return why_unschedulable(Scene(self._cluster, read_candidate(item)))
        try:
            self._placer.place(item, current, explains=True)
        except NoPlacement as refusal:
            return str(refusal)
        return None

    def place(
        self, workload: Mapping[str, Any], *, current: Mapping[str, Any] | None = None
    ) -> dict[str, dict[str, Any]] | None:
        """Work out where Kueue would put a job. It changes nothing.

        Args:
            workload: A Job, JobSet or other workload, or a List that has some, as JSON data.
            current: An earlier answer, to repair, grow or shrink.

        Returns:
            The `levels` and `domains` of each pod set, by its name. None if there is no room.

        Raises:
            FormatError: An argument is malformed, over a limit, or asks for what isn't followed.
        """
        try:
            return self._placer.place(workload, current)
        except NoPlacement:
            return None

    def _name_of(self, node: object) -> str:
        if not isinstance(node, Vertex):
            return as_unicode(node, "node")
        if node != self._cluster.vertex(node.name):
            raise UnknownResourceError(f"the {node.type} {quote(node.name)} is not a node here")
        return node.name


def _read_levels(levels: object) -> list[str]:
    keys = [as_unicode(key, "levels") for key in as_list(levels, "levels")]
    if len(keys) > _MAX_LEVELS or len(set(keys) - {""}) < len(keys):
        raise mismatch("levels", f"up to {_MAX_LEVELS} different label keys", levels)
    return keys


def _read_require(require: object) -> dict[str, list[str]]:
    accepted = {}
    for key, values in as_mapping({} if require is None else require, "require").items():
        place = f"require.{printable(as_unicode(key, 'require'))}"
        if isinstance(values, str):
            values = [values]
        if isinstance(values, Collection):
            accepted[key] = sorted({as_unicode(value, place) for value in values})
        if not accepted.get(key):
            raise mismatch(place, "a value, or a list of them", values)
    return accepted
