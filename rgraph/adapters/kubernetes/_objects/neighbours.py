"""Finds the pods that bear on another's placement, without a look at every pod."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from rgraph._base.quoting import printable
from rgraph._core import Engine
from rgraph._errors import FormatError
from rgraph._mirror.index import Index
from rgraph._mirror.undo import save_attribute, save_items
from rgraph.adapters.kubernetes._objects.affinity import Term
from rgraph.adapters.kubernetes._objects.pods import Pod

_MAX_SELECTIONS = 64


class Neighbours:
    """The `pods` that it starts with came with the graph, which keeps no labels or ports."""

    def __init__(self, graph: Engine, pods: Mapping[str, Pod]) -> None:
        self._graph = graph
        self._pods = pods
        self._unreported = dict.fromkeys(pods)
        self._ports: Index[str, str] = Index(graph)  # by node
        terms = ((term, pod.name) for pod in pods.values() for term in pod.anti_affinity)
        self._repelling: Index[Term, str] = Index(graph, terms)
        self._nominated: Index[str, str] = Index(graph)
        self._selections: dict[Term, list[Pod]] = {}  # since the pods last changed

    def change(self, changes: Mapping[str, Pod | None]) -> None:
        """Call it just before the pods are changed so."""
        save_attribute(self._graph, self, "_selections")
        self._selections = {}
        if self._unreported:
            save_items(self._graph, self._unreported, changes)
            for name in changes:
                self._unreported.pop(name, None)
        for name, new in changes.items():
            old = self._pods.get(name)
            if _is_indexed(old) or _is_indexed(new):
                before, after = _keys(old), _keys(new)
                self._ports.move(name, before[0], after[0])
                self._repelling.move(name, before[1], after[1])
                self._nominated.move(name, before[2], after[2])

    def with_ports(self, node: str) -> Iterable[Pod]:
        self._check_reported()
        return self._named(self._ports[node])

    def nominated_for(self, node: str) -> Iterable[Pod]:
        return self._named(self._nominated[node])

    def by_anti_affinity(self) -> Iterator[tuple[Term, Iterable[Pod]]]:
        """Each term, with the bound pods that have it."""
        return ((term, self._named(self._repelling[term])) for term in self._repelling)

    def selected(self, term: Term) -> list[Pod]:
        """The bound pods that it selects. It does look at all, but once for many nodes."""
        self._check_reported()
        if term not in self._selections:
            if len(self._selections) >= _MAX_SELECTIONS:
                self._selections.clear()
            self._selections[term] = [
                pod
                for pod in self._pods.values()
                if pod.node and term.selects(pod.namespace, pod.labels)
            ]
        return self._selections[term]

    def _named(self, names: Iterable[str]) -> list[Pod]:
        return [self._pods[name] for name in names]

    def _check_reported(self) -> None:
        if self._unreported:
            raise FormatError(
                f"the labels and ports of the pod {printable(min(self._unreported))} are unknown, "
                "as it came with the graph; list the pods first"
            )


def _is_indexed(pod: Pod | None) -> bool:
    return pod is not None and bool(pod.ports or pod.anti_affinity or pod.nominated)


def _keys(pod: Pod | None) -> tuple[list[str], Iterable[Term], list[str]]:
    """Where it takes ports, what it repels, and where it is nominated."""
    if pod is None:
        return [], (), []
    if not pod.node:
        return [], (), [pod.nominated]
    return [pod.node] if pod.ports else [], pod.anti_affinity, []
