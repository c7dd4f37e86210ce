"""A queue of jobs for one graph, with priorities and backfill."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, Literal

from rgraph._base.quoting import quote
from rgraph._base.sealing import sealed
from rgraph._core import Allocation, job_id
from rgraph._documents.fields import as_instance, as_positive, mismatch
from rgraph._errors import ConflictError, FormatError, UnknownJobError
from rgraph._graph import Graph
from rgraph._graph.explanation import Explanation
from rgraph._requests.gang import Gang, refuse_misspelt_wishes
from rgraph._requests.group import Group
from rgraph._requests.repair import Repair
from rgraph._requests.request import Request
from rgraph.queue import _backfill

__all__ = ["Queue"]


@sealed
class Queue:
    """The jobs that wait for a graph, highest priority first and then oldest first.

    `len`, `in` and iteration go by their ids. Each call is done or not begun, whatever interrupts
    it, and is undone with the graph if a transaction around it is rolled back.

    Args:
        graph: The graph that the jobs are to run on.
        policy: When a job may pass one ahead of it: never (`fcfs`), if the first isn't delayed
            (`easy`), or if none is (`conservative`).
        depth: How many waiting jobs get an estimate, and under `conservative`, how many a pass
            reserves for before it stops. None is all of them.

    Raises:
        FormatError: An argument is not one of those.
    """

    def __init__(
        self,
        graph: Graph,
        policy: Literal["fcfs", "easy", "conservative"] = "easy",
        *,
        depth: int | None = _backfill.DEPTH,
    ) -> None:
        self._graph = as_instance(graph, Graph, "graph")
        self._line = _backfill.Line(graph)
        if not isinstance(policy, str) or policy not in _backfill.POLICIES:
            raise mismatch("policy", f"one of {', '.join(_backfill.POLICIES)}", policy)
        self._policy = policy
        self._depth = inf if depth is None else as_positive(depth, "depth")
        self._serials = count()
        self._stopped_at: int | str | None = None
        self._started: list[Allocation] = []  # by a pass that has not returned them

    def submit(
        self,
        request: Request | Gang | Group | str | Mapping[str, Any],
        *,
        job: int | str,
        priority: float = 0,
    ) -> None:
        """Add a job. Only `schedule` starts it.

        Args:
            request: A Request, a Gang, a Group, a shape, or a jobspec as a dict.
            job: The id that it will have in the graph.
            priority: Any finite number. The highest goes first.

        Raises:
            FormatError: An argument is malformed.
            ConflictError: The id is waiting already, or is in `graph.jobs`.
        """
        job, line = job_id(job), self._line
        if isinstance(request, Repair):
            raise FormatError("request: a Repair starts no job, so can't wait; call Graph.repair")
        if not isinstance(request, Request | Gang | Group):
            request = Request(request)
        refuse_misspelt_wishes(self._graph, request)
        key, limit = -_as_priority(priority), request.duration or inf
        kind = _backfill.kind_of(request._untimed())
        with self._graph.transaction():
            if job in line.entries or job in self._graph.jobs:
                raise ConflictError(f"job {quote(job)} already exists")
            line.add(_backfill.Entry(key, next(self._serials), job, request, limit, kind))

    def cancel(self, job: int | str) -> None:
        """Take out a waiting job, with its reservation. One that has started is for `release`.

        Args:
            job: Its id.

        Raises:
            UnknownJobError: It is not waiting.
        """
        job, line = self._entry(job).job, self._line
        with self._graph.transaction():
            if job in line.promises:
                line.will_change_promises()
                line.withdraw(job)
            line.remove(job)

    def set_priority(self, job: int | str, priority: float) -> None:
        """Move a waiting job. Among equals, it keeps its place by the order of submission.

        Args:
            job: Its id.
            priority: Any finite number. The highest goes first.

        Raises:
            UnknownJobError: It is not waiting.
            FormatError: The priority is not a finite number.
        """
        entry = self._entry(job)._replace(minus_priority=-_as_priority(priority))
        with self._graph.transaction():
            self._line.remove(entry.job)
            self._line.add(entry)

    def schedule(self) -> list[Allocation]:
        """Start what may start at `graph.now`, and plan again for what waits.

        Returns:
            The Allocations of the jobs that it started. If Ctrl-C came just as the last pass had
            finished, those that that pass started come first.
        """
        places = self._depth if self._policy == "conservative" else 1
        graph, attributes = self._graph, vars(self)
        with graph.transaction():
            before = {"_started": self._started, "_stopped_at": self._stopped_at}
            graph._on_rollback(attributes.update, before)
            untold = [held for held in self._started if held.job in graph.jobs]
            started, self._stopped_at = _backfill.run_pass(
                self._line, places, backfill=self._policy == "easy"
            )
            self._started = untold + started
        # Python handles no signal from here to the caller, since nothing is called.
        started, attributes["_started"] = self._started, []
        return started

    def estimates(self) -> dict[int | str, float]:
        """When the waiting jobs should start. It changes nothing.

        Returns:
            Job id to start time, for the first `depth` jobs that have one.
        """
        with self._graph.transaction() as trial:
            starts = _backfill.forecast(self._line, self._depth, in_order=self._policy == "fcfs")
            trial.rollback()
        return starts

    def explain(self, job: int | str) -> Explanation:
        """Why a job waits. It changes nothing.

        Args:
            job: Its id.

        Returns:
            What the graph says of its request, or if there is room, whom it may not pass.

        Raises:
            UnknownJobError: It is not waiting.
        """
        entry, graph = self._entry(job), self._graph
        with graph.transaction() as trial:
            if self._line.is_reserved(entry.job):
                graph.release(entry.job)
            elif entry.job in graph.jobs:
                return _held_up(entry.job, "another job in the graph has its id")
            why = graph.explain(entry.request)
            trial.rollback()
        if why.verdict == "fits" and (ahead := self._unpassable(entry)) is not None:
            return _held_up(ahead, f"there is room, but it may not pass job {ahead}")
        return why

    def __len__(self) -> int:
        return len(self._line.order)

    def __iter__(self) -> Iterator[int | str]:
        return iter([entry.job for entry in self._line.order])

    def __contains__(self, job: object) -> bool:
        try:
            return job_id(job) in self._line.entries
        except FormatError:
            return False

    def __repr__(self) -> str:
        return f"<Queue ({self._policy}) with {len(self)} waiting>"

    def _entry(self, job: int | str) -> _backfill.Entry:
        entry = self._line.entries.get(job_id(job))
        if entry is None:
            raise UnknownJobError(f"no waiting job {quote(job)}")
        return entry

    def _unpassable(self, entry: _backfill.Entry) -> int | str | None:
        """The job ahead that the last pass didn't let this one by."""
        for job, promise in self._line.promises.items():
            bars = job == self._stopped_at or promise == entry.limit == _backfill.NEVER
            if bars and self._line.entries[job] < entry:
                return job
        return None


def _held_up(by: int | str, reason: str) -> Explanation:
    return Explanation(verdict="busy", _reason=reason, jobs=[by])


def _as_priority(priority: Any) -> float:
    """An integer stays one, so that it is exact at any size."""
    if isinstance(priority, int | float | Real) and not isinstance(priority, bool):
        if isinstance(priority, int | Integral):
            return int(priority)
        with suppress(OverflowError):
            if isfinite(priority):
                return float(priority)
    raise mismatch("priority", "a finite number", priority)
