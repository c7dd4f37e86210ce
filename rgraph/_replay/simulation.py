"""Plays a trace's submissions and ends against a queue, with one pass at each time."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from rgraph._graph import Graph
from rgraph._replay.swf import Job
from rgraph._requests.request import Request
from rgraph.queue import Queue


class Run(NamedTuple):
    job: Job
    start: float

    @property
    def wait(self) -> float:
        return self.start - self.job.submit

    @property
    def end(self) -> float:
        return self.start + self.job.run


def screen(graph: Graph, jobs: list[Job], unit: str) -> tuple[list[Job], dict[str, list[int]]]:
    """The jobs that an idle graph has room for; and the numbers of the rest, by reason."""
    verdicts = {size: graph.explain(_shape(size, unit)) for size in {j.processors for j in jobs}}
    able, unable = [], defaultdict(list)
    for job in jobs:
        why = verdicts[job.processors]
        if why.verdict == "fits":
            able.append(job)
        else:
            unable[str(why)].append(job.number)
    return able, unable


def simulate(graph: Graph, queue: Queue, jobs: list[Job], unit: str) -> Iterator[Run]:
    """Each job as it starts. It runs for as long as it did in the trace, whatever its limit."""
    ends: list[tuple[float, int]] = []
    arrived = 0
    while arrived < len(jobs) or ends:
        arrival = jobs[arrived].submit if arrived < len(jobs) else inf
        graph.now = now = min(arrival, ends[0][0] if ends else inf)
        while ends and ends[0][0] == now:
            graph.release(heappop(ends)[1])
        while arrived < len(jobs) and jobs[arrived].submit == now:
            job = jobs[arrived]  # its number may not be unique, so its position is its id
            queue.submit(Request(_shape(job.processors, unit), duration=job.limit), job=arrived)
            arrived += 1
        for held in queue.schedule():
            position = int(held.job)
            run = Run(jobs[position], now)
            heappush(ends, (run.end, position))
            yield run


def _shape(processors: int, unit: str) -> str:
    return f"slot={processors}/{json.dumps(unit)}"
