"""What the commands of `rgraph query` share: the graph, the flags, the output and the job list."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TextIO, TypeAlias

from rgraph._base.quoting import printable
from rgraph._cli.query.jobspecs import compile_request
from rgraph._formats.layout import CONTAINMENT
from rgraph._formats.match_formats import Writer
from rgraph._graph import Graph
from rgraph._requests.request import Request

RULE = "INFO: =============================\n"

Origin: TypeAlias = tuple[float, str, float]
"""A job's start, the jobspec or file that it came from, and the seconds that it took to place."""


class Quit(Exception):
    """The user has finished."""


class Session:
    def __init__(
        self,
        graph: Graph,
        writer: Writer,
        out: TextIO,
        *,
        console: TextIO | None = None,
        inputs: set[str] | None = None,
        subsystem: str = CONTAINMENT,
        flexible: bool = False,
        timed: bool = False,
        interactive: bool = False,
    ) -> None:
        self.graph = graph
        self.writer = writer
        self.out = out
        self.write: Callable[[str], object] = out.write
        """For results that are printable already. Names and properties go through `write_line`."""
        self.console = console or out
        """For what resource-query keeps out of the file of `-t`."""
        self.subsystem = subsystem
        self.flexible = flexible
        self.timed = timed
        self.interactive = interactive
        """A person is reading, so the output may say more than resource-query's."""
        self.history: dict[int | str, Origin] = {
            job: (held.start, "-", 0.0) for job, held in graph.jobs.items()
        }
        """Every job that there has been, cancelled or not."""
        self.windows = set(graph.windows)
        """The ids of maintenance windows, which no job can have."""
        self.next_job = 1 + max((job for job in graph.jobs if isinstance(job, int)), default=0)
        self.refused: set[str] = set()
        """The jobspecs that have failed to fit."""
        self.requests: dict[str, Request] = {}
        """By argument. Cleared whenever more input is read, in case a file has been edited."""
        self.inputs = set() if inputs is None else inputs
        """The words that commands were given in the place of a file."""

    def request(self, jobspec: str) -> Request:
        request = self.requests.get(jobspec)
        if request is None:
            request = compile_request(jobspec, self.subsystem, self.flexible)
            self.requests[jobspec] = request
        return request

    def write_line(self, text: str) -> None:
        self.write(f"{printable(text, whole=True)}\n")

    def say(self, text: str) -> None:
        print(text, file=self.console, flush=self.console is not self.out)

    def complain(self, message: str, level: str = "ERROR") -> None:
        self.out.flush()  # keeps the two streams in order where they meet
        print(f"{level}: {printable(message, whole=True)}", file=sys.stderr)
