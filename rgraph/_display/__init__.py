"""A graph as people read it: a summary, a folded tree, or a page for a browser."""

from __future__ import annotations

from rgraph._display.page import page
from rgraph._display.text import Style, report
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph._quoting import quote


def show(graph: Graph, *, html: bool = False) -> str:
    """What `rgraph show` prints: a summary and a folded tree, or a self-contained HTML page."""
    if not isinstance(graph, Graph):
        raise FormatError(f"graph: expected a Graph, not {quote(graph)}")
    if not isinstance(html, bool):
        raise FormatError(f"html: expected True or False, not {quote(html)}")
    return page(graph) if html else report(graph, Style())
