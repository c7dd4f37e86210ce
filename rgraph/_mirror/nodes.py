"""Adds a source's nodes to a graph, finds them again by name, and removes them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from rgraph._core import Engine, Part, Vertex
from rgraph._formats.layout import cluster
from rgraph._mirror.undo import save_item

Jobs: TypeAlias = list[int | str]


class Nodes:
    """The nodes of one source. One that the user has taken out of the graph counts as absent."""

    def __init__(self, graph: Engine, found: Iterable[Vertex]) -> None:
        self._graph = graph
        self._by_name = {node.name: node for node in found}

    def get(self, name: str) -> Vertex | None:
        node = self._by_name.get(name)
        return node if node is not None and node in self._graph else None

    def present(self) -> dict[str, Vertex]:
        """By name, in the order of the names."""
        return {name: node for name in sorted(self._by_name) if (node := self.get(name))}

    def add(
        self,
        parent: Vertex,
        name: str,
        properties: dict[str, str],
        pools: Sequence[Part] = (),
        down: Sequence[tuple[str, str]] = (),
    ) -> Vertex:
        """`down` has the source and reason of each outage that the node starts with."""
        graph = self._graph
        id = graph._next_id("node", None)
        part = Part("node", (id,), pools, names=(name,), properties=properties, down=down)
        save_item(graph, self._by_name, name)
        (self._by_name[name],) = graph._build(parent, [part])
        return self._by_name[name]

    def remove(self, name: str) -> None:
        if (node := self.get(name)) is not None:
            self._graph.remove(node)
        save_item(self._graph, self._by_name, name)
        self._by_name.pop(name, None)


def root_of(graph: Engine) -> Vertex:
    """The graph's first root, which is added if the user has removed them all."""
    return (graph._roots or graph._build(None, [cluster()]))[0]
