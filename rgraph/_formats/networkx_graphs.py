"""To and from networkx, which is slow to import."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import networkx

from rgraph._base.quoting import quote
from rgraph._errors import FormatError
from rgraph._formats.layout import Layout
from rgraph._formats.network import Network, from_network, to_network

if TYPE_CHECKING:
    from rgraph._core import Engine


def write_networkx(graph: Engine) -> networkx.DiGraph[Any]:
    nodes, edges, attributes = to_network(graph)
    has_twins = len({edge[:2] for edge in edges}) < len(edges)
    result: networkx.DiGraph[Any] = networkx.MultiDiGraph() if has_twins else networkx.DiGraph()
    result.graph.update(attributes)
    result.add_nodes_from(nodes.items())
    result.add_edges_from(edges)
    return result


def read_networkx(graph: object) -> Layout:
    if not isinstance(graph, networkx.DiGraph):
        raise FormatError(f"expected a DiGraph, not {quote(graph)}")
    return from_network(Network(dict(graph.nodes), list(graph.edges(data=True)), graph.graph))
