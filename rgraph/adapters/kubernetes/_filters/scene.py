"""What a filter is given, and what it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from rgraph.adapters.kubernetes._objects.nodes import Node

if TYPE_CHECKING:
    from rgraph.adapters.kubernetes._filters.candidates import Candidate
    from rgraph.adapters.kubernetes._objects.affinity import Term
    from rgraph.adapters.kubernetes._objects.cluster import Cluster
    from rgraph.adapters.kubernetes._objects.pods import Pod

Check: TypeAlias = Callable[[Node], str | None]
"""Gives the reason that keeps the pod off a node, in words that other nodes can share."""


class Scene(NamedTuple):
    """A pod, and the cluster that it would enter. The pod is never among its own neighbours."""

    cluster: Cluster
    pod: Candidate
    guests: Sequence[Pod] = ()
    """Pods to take as bound, though the cluster doesn't have them so."""

    def selected(self, term: Term) -> Iterator[tuple[Pod, Node]]:
        """The other pods that a term selects, with their nodes."""
        guests = [pod for pod in self.guests if term.selects(pod.namespace, pod.labels)]
        return self.located([*self.cluster.neighbours.selected(term), *guests])

    def located(self, pods: Iterable[Pod]) -> Iterator[tuple[Pod, Node]]:
        """Those that are other pods, and whose nodes exist."""
        nodes, own = self.cluster.nodes, self.pod.name
        return ((pod, nodes[pod.node]) for pod in pods if pod.node in nodes and pod.name != own)
