"""A graph as people read it: a summary, a folded tree, or a page for a browser."""

from __future__ import annotations

from rgraph._display.page import page
from rgraph._display.text import Style, report
from rgraph._documents.fields import as_flag, as_instance
from rgraph._graph import Graph


def show(graph: Graph, *, html: bool = False) -> str:
    """Summarise a graph, as `rgraph show` does.

    Args:
        graph: The graph.
        html: Whether to make a web page instead of text for a terminal.

    Returns:
        The text, or the page.

    Raises:
        FormatError: `graph` is not a Graph.
    """
    as_instance(graph, Graph, "graph")
    with graph.transaction():
        return page(graph) if as_flag(html, "html") else report(graph, Style())
