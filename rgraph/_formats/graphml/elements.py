"""GraphML's nodes, edges and their data. What they mean is for a reader to say."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._documents.markup import Element
from rgraph._errors import FormatError

_MAX_DEFAULTS = 4096  # characters, which every node or edge then stands for


class Item(NamedTuple):
    """A node, an edge or the graph itself."""

    element: Element
    data: dict[str, str]
    """By `attr.name`, with the keys' defaults."""


class GraphML:
    def __init__(self, root: Element) -> None:
        graphs = list(root.each("graph"))
        if root.tag != "graphml" or len(graphs) != 1:
            raise FormatError(f"line {root.line}: expected a <graphml> with one <graph> in it")
        self._keys = {key.required("id"): key for key in root.each("key")}
        self._names = {id: key.attributes.get("attr.name", id) for id, key in self._keys.items()}
        self.graph = next(self._items(root, "graph"))
        self.nodes: dict[str, Item] = {}
        for node in self._items(graphs[0], "node"):
            if self.nodes.setdefault(node.element.required("id"), node) is not node:
                raise FormatError(f"{node.element.place}: an earlier node has this id")
        self.edges = [
            (self._end(edge.element, "source"), self._end(edge.element, "target"), edge)
            for edge in self._items(graphs[0], "edge")
        ]

    def _items(self, parent: Element, tag: str) -> Iterator[Item]:
        defaults = {
            self._names[id]: default.text
            for id, key in self._keys.items()
            if key.attributes.get("for", "all") in (tag, "all")
            for default in key.each("default")
        }
        if sum(len(name) + len(text) for name, text in defaults.items()) > _MAX_DEFAULTS:
            raise FormatError(f"the defaults for a {tag} come to over {_MAX_DEFAULTS} characters")
        for element in parent.each(tag):
            data = dict(defaults)
            for datum in element.each("data"):
                if (key := datum.required("key")) not in self._names:
                    raise FormatError(f"{datum.place}: no <key> has the id {quote(key)}")
                data[self._names[key]] = datum.text
            yield Item(element, data)

    def _end(self, edge: Element, end: str) -> str:
        if (id := edge.required(end)) not in self.nodes:
            raise FormatError(f"{edge.place}: {end}: no node has the id {quote(id)}")
        return id
