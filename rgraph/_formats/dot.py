"""Writes Graphviz's DOT, to be drawn and not read back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rgraph._base.quoting import printable
from rgraph._formats.layout import CONTAINMENT
from rgraph._formats.network import to_network

if TYPE_CHECKING:
    from rgraph._core import Engine

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def write_dot(graph: Engine) -> bytes:
    nodes, edges, _ = to_network(graph)
    numbers = {key: i for i, key in enumerate(nodes)}
    lines = ["digraph rgraph {", "  rankdir=LR;", "  node [shape=box];"]
    lines += (f"  {numbers[key]} [{_node_look(node)}];" for key, node in nodes.items())
    lines += (f"  {numbers[a]} -> {numbers[b]}{_edge_look(edge)};" for a, b, edge in edges)
    return "\n".join([*lines, "}\n"]).encode()


def _node_look(node: Mapping[str, Any]) -> str:
    lines = [node["name"]]
    if node["size"] != 1 or "unit" in node:
        lines.append(f"{node['size']} {node.get('unit', '')}".rstrip())
    lines += (f"{k}={v}" if v else k for k, v in node.get("properties", {}).items())
    for source, reason in node.get("outages", ()):
        lines.append(f"down ({source}): {reason}" if reason else f"down ({source})")
    return _label(*lines) + (", style=filled, fillcolor=mistyrose" if "outages" in node else "")


def _edge_look(edge: Mapping[str, Any]) -> str:
    looks = [] if edge["subsystem"] == CONTAINMENT else [_label(edge["subsystem"])]
    if "link" in edge:
        looks.append("style=dashed")
    return f" [{', '.join(looks)}]" if looks else ""


def _label(*lines: str) -> str:
    """Each line is kept short, because Graphviz refuses very long strings."""
    escaped = (printable(line).translate(_ESCAPES) for line in lines)
    return "label=" + ' + "\\n" + '.join(f'"{line}"' for line in escaped)
