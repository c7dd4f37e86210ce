"""Plays submissions and ends against a queue, with one pass at each time."""

from __future__ import annotations

from collections.abc import Iterable
from heapq import heappop, heappush
from math import inf, nan
from typing import Any

from rgraph.queue import Queue
from rgraph.simulation._job import Job


class Result:
    def __init__(self, jobs: list[Job], starts: list[float], sizes: list[float]) -> None:
        self._jobs, self._starts, self._sizes = jobs, starts, sizes

    @property
    def jobs(self) -> dict[str, Any]:
        import numpy as np

        return {
            "job": np.array([job.job for job in self._jobs], dtype=object),
            "submit": np.array([job.submit for job in self._jobs]),
            "start": np.array(self._starts),
            "end": np.array(self._starts) + [job.run for job in self._jobs],
            "restarts": np.zeros(len(self._jobs), dtype=int),
        }


def simulate(queue: Queue, jobs: Iterable[Job]) -> Result:
    graph, processor, jobs = queue._graph, getattr(jobs, "_processor", "core"), list(jobs)
    due = sorted(jobs, key=lambda job: job.submit)[::-1]
    places = {job.job: place for place, job in enumerate(jobs)}
    starts, sizes = [nan] * len(jobs), [0.0] * len(jobs)
    ends: list[tuple[float, int]] = []
    while due or ends:
        graph.now = now = min(due[-1].submit if due else inf, ends[0][0] if ends else inf)
        while ends and ends[0][0] == now:
            graph.release(jobs[heappop(ends)[1]].job)
        while due and due[-1].submit == now:
            job = due.pop()
            queue.submit(job.request, job=job.job, priority=job.options.get("priority", 0))
        for held in queue.schedule():
            place = places[held.job]
            starts[place], sizes[place] = now, held.amount(processor)
            heappush(ends, (now + jobs[place].run, place))
    return Result(jobs, starts, sizes)
