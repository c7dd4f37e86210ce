"""Applies each message as one step, and sees that the caller hears of every job that it hit."""

from __future__ import annotations

from collections.abc import Callable

from rgraph._core import Engine
from rgraph._mirror.nodes import Jobs
from rgraph._mirror.undo import save_attribute


class Steps:
    """Keeps the jobs that a step hit until they are returned, as Ctrl-C may come after a commit."""

    def __init__(self, graph: Engine) -> None:
        self._graph = graph
        self._untold: Jobs = []

    def take(self, change: Callable[[], Jobs]) -> Jobs:
        """Make a change in a transaction. Returns any untold jobs, and then those that it hit.

        Return the result at once: Python handles no signal on the way, if nothing is called.
        """
        with self._graph.transaction():
            save_attribute(self._graph, self, "_untold")
            self._untold = list(dict.fromkeys(self._untold + change()))
        hit, self._untold = self._untold, []
        return hit
