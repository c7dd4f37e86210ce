"""The scheduler's options, and their form as a module's arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, Self
from urllib.parse import quote as escape
from urllib.parse import unquote as unescape

from rgraph._base.quoting import quote
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph.queue import DEPTH, Queue


class Options(NamedTuple):
    queue_policy: Any = "easy"  # `build` checks it
    match_policy: str = "lonode"
    plan_depth: int = DEPTH

    @classmethod
    def take(cls, arguments: Iterable[str]) -> tuple[Self, list[str]]:
        """The options among some `name=value` arguments, and the arguments that are left."""
        options, rest = cls(), []
        for argument in arguments:
            name, _, value = argument.partition("=")
            if name == "plan-depth":
                if not (value.isascii() and value.isdecimal() and len(value) < 20):
                    raise FormatError(f"{name}: expected a positive integer, not {quote(value)}")
                options = options._replace(plan_depth=int(value))
            elif name == "queue-policy":
                options = options._replace(queue_policy=unescape(value))
            elif name == "match-policy":
                options = options._replace(match_policy=unescape(value))
            else:
                rest.append(argument)
        return options, rest

    def arguments(self) -> list[str]:
        """Flux splits arguments at white space, so the values are escaped as in a URL."""
        return [
            f"{name.replace('_', '-')}={escape(str(value), safe='=')}"
            for name, value in self._asdict().items()
        ]

    def build(self) -> tuple[Graph, Queue]:
        """An empty graph and its queue. Raises if an option is bad."""
        graph = Graph(policy=self.match_policy)
        return graph, Queue(graph, self.queue_policy, depth=self.plan_depth)
