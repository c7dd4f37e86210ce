"""A queue of jobs for one graph, with priorities and backfill."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, Literal

from rgraph._base.quoting import quote
from rgraph._core import Allocation, job_id
from rgraph._documents.fields import as_instance, as_positive, mismatch
from rgraph._errors import ConflictError, FormatError, UnknownJobError
from rgraph._graph import Graph
from rgraph._graph.explanation import Explanation
from rgraph._requests.gang import Gang
from rgraph._requests.request import Request
from rgraph.queue import _backfill

__all__ = ["Queue"]


class Queue:
    """Waiting jobs, highest priority first and then oldest first. Iteration gives their ids.

    `policy` says when a job may pass one ahead of it: never (`fcfs`), if the first isn't delayed
    (`easy`), or if none is (`conservative`). `depth` is how many waiting jobs get an estimate, and
    under `conservative`, how many a pass reserves for before it stops. None is all of them.
    """

    def __init__(
        self,
        graph: Graph,
        policy: Literal["fcfs", "easy", "conservative"] = "easy",
        *,
        depth: int | None = _backfill.DEPTH,
    ) -> None:
        self._line = _backfill.Line(as_instance(graph, Graph, "graph"))
        if not isinstance(policy, str) or policy not in _backfill.POLICIES:
            raise mismatch("policy", f"one of {', '.join(_backfill.POLICIES)}", policy)
        self._policy = policy
        self._depth = inf if depth is None else as_positive(depth, "depth")
        self._submitted = 0
        self._stopped_at: int | str | None = None

    def submit(
        self,
        request: Request | Gang | str | Mapping[str, Any],
        *,
        job: int | str,
        priority: float = 0,
    ) -> None:
        """Add a job, under the id that it will have in the graph. Only `schedule` starts it."""
        job, line = job_id(job), self._line
        if not isinstance(request, Request | Gang):
            request = Request(request)
        if job in line.entries or job in line.graph.jobs:
            raise ConflictError(f"job {quote(job)} already exists")
        key = -_as_priority(priority)
        kind = _backfill.kind_of(request._untimed())
        line.add(_backfill.Entry(key, self._submitted, job, request, request.duration or inf, kind))
        self._submitted += 1

    def cancel(self, job: int | str) -> None:
        """Take out a waiting job, with its reservation. One that has started is for `release`."""
        job = self._entry(job).job
        self._line.withdraw(job)
        self._line.remove(job)

    def set_priority(self, job: int | str, priority: float) -> None:
        """Move a waiting job. Among equals, it keeps its place by the order of submission."""
        entry = self._entry(job)._replace(minus_priority=-_as_priority(priority))
        self._line.remove(entry.job)
        self._line.add(entry)

    def schedule(self) -> list[Allocation]:
        """Start what may start at `graph.now` and return it, and plan again for what waits."""
        places = self._depth if self._policy == "conservative" else 1
        backfill = self._policy == "easy"
        with self._line.graph._lock:
            started, self._stopped_at = _backfill.run_pass(self._line, places, backfill)
        return started

    def estimates(self) -> dict[int | str, float]:
        """When the first `depth` jobs that have a time should start. Changes nothing."""
        return _backfill.forecast(self._line, self._depth, self._policy == "fcfs")

    def explain(self, job: int | str) -> Explanation:
        """Why a job waits: what the graph says of its request, or else whom it may not pass."""
        entry, graph = self._entry(job), self._line.graph
        if self._line.is_reserved(entry.job):
            graph = graph.copy()
            graph.release(entry.job)
        elif entry.job in graph.jobs:
            return _held_up(entry.job, "another job in the graph has its id")
        why = graph.explain(entry.request)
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
