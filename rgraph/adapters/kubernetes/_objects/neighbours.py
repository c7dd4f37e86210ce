"""Finds the pods that bear on another's placement, without a look at every pod."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Generic, TypeGuard, TypeVar

from rgraph._core import Engine
from rgraph._mirror.undo import save_attribute, save_item
from rgraph.adapters.kubernetes._objects.affinity import Term
from rgraph.adapters.kubernetes._objects.pods import Pod

K = TypeVar("K", bound=Hashable)

_MAX_SELECTIONS = 64


class _Index(Generic[K]):
    """Pods under some keys each. It follows the rollbacks of `graph`."""

    def __init__(self, graph: Engine, keys_of: Callable[[Pod], Iterable[K]]) -> None:
        self._graph = graph
        self._keys_of = keys_of
        self.pods: dict[K, dict[str, Pod]] = {}

    def add(self, pod: Pod) -> None:
        for key in self._keys_of(pod):
            if key not in self.pods:
                save_item(self._graph, self.pods, key)
                self.pods[key] = {}
            save_item(self._graph, self.pods[key], pod.name)
            self.pods[key][pod.name] = pod

    def remove(self, pod: Pod) -> None:
        for key in set(self._keys_of(pod)):
            save_item(self._graph, self.pods[key], pod.name)
            del self.pods[key][pod.name]
            if not self.pods[key]:
                save_item(self._graph, self.pods, key)
                del self.pods[key]


class Neighbours:
    def __init__(self, graph: Engine, pods: Mapping[str, Pod]) -> None:
        self._graph = graph
        self._pods = pods
        self._ports = _Index(graph, lambda pod: [pod.node] if pod.node and pod.ports else ())
        self._repelling = _Index(graph, lambda pod: pod.anti_affinity if pod.node else ())
        self._nominated = _Index(graph, lambda pod: [pod.nominated] if pod.nominated else ())
        self._selections: dict[Term, list[Pod]] = {}  # since the pods last changed

    def change(self, changes: Mapping[str, Pod | None]) -> None:
        """Call it just before the pods are changed so."""
        save_attribute(self._graph, self, "_selections")
        self._selections = {}
        indexes = self._ports, self._repelling, self._nominated
        for old in filter(_is_indexed, map(self._pods.get, changes)):
            for index in indexes:
                index.remove(old)
        for new in filter(_is_indexed, changes.values()):
            for index in indexes:
                index.add(new)

    def with_ports(self, node: str) -> Iterable[Pod]:
        return self._ports.pods.get(node, {}).values()

    def nominated_for(self, node: str) -> Iterable[Pod]:
        return self._nominated.pods.get(node, {}).values()

    def by_anti_affinity(self) -> Iterator[tuple[Term, Iterable[Pod]]]:
        """Each term, with the bound pods that have it."""
        return ((term, pods.values()) for term, pods in self._repelling.pods.items())

    def selected(self, term: Term) -> list[Pod]:
        """The bound pods that it selects. It does look at all, but once for many nodes."""
        if term not in self._selections:
            if len(self._selections) >= _MAX_SELECTIONS:
                self._selections.clear()
            self._selections[term] = [
                pod
                for pod in self._pods.values()
                if pod.node and term.selects(pod.namespace, pod.labels)
            ]
        return self._selections[term]


def _is_indexed(pod: Pod | None) -> TypeGuard[Pod]:
    return pod is not None and bool(pod.ports or pod.anti_affinity or pod.nominated)
