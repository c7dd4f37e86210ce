"""What the commands of `rgraph query` share: the graph, the flags and the output."""

from __future__ import annotations

import sys
from typing import TextIO

from rgraph._cli.jobspecs import compile_request
from rgraph._cli.writers import Writer
from rgraph._graph import Graph
from rgraph._requests.request import Request


class Quit(Exception):
    """The user has finished."""


class Session:
    def __init__(
        self, graph: Graph, writer: Writer, out: TextIO, *, interactive: bool = False
    ) -> None:
        self.graph = graph
        self.writer = writer
        self.out = out
        self.interactive = interactive
        """A person is reading, so the output may say more than resource-query's."""
        self.next_job = 1 + max((job for job in graph.jobs if isinstance(job, int)), default=0)
        self.requests: dict[str, Request] = {}
        """By argument. Cleared whenever more input is read, in case a file has been edited."""

    def request(self, jobspec: str) -> Request:
        request = self.requests.get(jobspec)
        if request is None:
            request = self.requests[jobspec] = compile_request(jobspec)
        return request

    def complain(self, message: str) -> None:
        self.out.flush()  # keeps the two streams in order where they meet
        print(f"ERROR: {message}", file=sys.stderr)
