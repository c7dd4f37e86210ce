"""A graph as people read it: a summary, a folded tree, or a page for a browser."""

from __future__ import annotations

from rgraph._display.page import page
from rgraph._display.text import Style, report
from rgraph._documents.fields import as_flag, as_instance
from rgraph._graph import Graph


def show(graph: Graph, *, html: bool = False) -> str:
    """What `rgraph show` prints: a summary and a folded tree, or a self-contained HTML page."""
    as_instance(graph, Graph, "graph")
    with graph._lock:
        return page(graph) if as_flag(html, "html") else report(graph, Style())
