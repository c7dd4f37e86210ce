"""GraphML that lists every vertex, as opposed to a GRUG recipe."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rgraph._base.quoting import quote
from rgraph._documents import Document, parse_json
from rgraph._documents.markup import Element, as_integer
from rgraph._errors import FormatError
from rgraph._formats.graphml.elements import GraphML, Item
from rgraph._formats.layout import Layout
from rgraph._formats.network import FLAGS, Network, from_network, to_network

if TYPE_CHECKING:
    from rgraph._core import Engine

_KINDS = {
    "graph": {"expiration": "double"},
    "node": {
        **dict.fromkeys(("type", "name", "path", "basename", "unit", "subsystem"), "string"),
        **dict.fromkeys(("id", "rank", "size"), "long"),
        **dict.fromkeys(FLAGS, "boolean"),
        **dict.fromkeys(("properties", "outages"), "json"),
    },
    "edge": {"subsystem": "string", "link": "long"},
}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(graph: Engine) -> bytes:
    """networkx's writer would reorder the edges, and turn a carriage return into a newline."""
    nodes, edges, attributes = to_network(graph)
    ids = {key: f"n{i}" for i, key in enumerate(nodes)}
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
    ]
    for tag, kinds in _KINDS.items():
        for name, kind in kinds.items():
            type = "string" if kind == "json" else kind
            lines.append(
                f'<key id="{tag}.{name}" for="{tag}" attr.name="{name}" attr.type="{type}"/>'
            )
    lines.append(f'<graph edgedefault="directed">{_data("graph", attributes)}')
    lines += (f'<node id="{ids[key]}">{_data("node", node)}</node>' for key, node in nodes.items())
    for a, b, edge in edges:
        lines.append(f'<edge source="{ids[a]}" target="{ids[b]}">{_data("edge", edge)}</edge>')
    return "\n".join([*lines, "</graph>", "</graphml>\n"]).encode()


def _data(tag: str, attributes: Mapping[str, Any]) -> str:
    return "".join(
        f'<data key="{tag}.{k}">{_text(value)}</data>' for k, value in attributes.items()
    )


def _text(value: object) -> str:
    if type(value) is int:
        return str(value)
    text = value if isinstance(value, str) else json.dumps(value)
    if _NOT_XML.search(text):
        raise FormatError(f"can't write {quote(text)} as GraphML: XML forbids a character in it")
    return text.translate(_ESCAPES)


def read_graphml(root: Element) -> Layout:
    document = GraphML(root)
    nodes = {id: _values(node) for id, node in document.nodes.items()}
    edges = [(source, target, _values(edge)) for source, target, edge in document.edges]
    return from_network(Network(nodes, edges, _values(document.graph)))._replace(is_saved=True)


def _values(item: Item) -> dict[str, Any]:
    kinds, place = _KINDS[item.element.tag], item.element.place
    return {
        name: _value(text, kinds[name], f"{place}: {name}")
        for name, text in item.data.items()
        if name in kinds
    }


def _value(text: str, kind: str, place: str) -> object:
    if kind == "string":
        return text
    if kind == "long":
        return as_integer(text, place)
    if kind == "boolean":
        return _TRUTHS.get(text.strip().lower(), text)
    return parse_json(Document(place, text.encode()))
