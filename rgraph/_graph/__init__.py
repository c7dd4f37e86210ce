"""Graph, and all that needs one."""

from rgraph._graph.graph import Graph, from_networkx, generate

__all__ = ["Graph", "from_networkx", "generate"]
