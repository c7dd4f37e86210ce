"""`simulate`: the Player runs the jobs, and stops for each event and each booking's end."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from math import inf

from rgraph._documents.fields import as_instance, mismatch
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph.queue import Queue
from rgraph.simulation._compiled import Job, Player
from rgraph.simulation._events import Event, happen, in_order, is_reserved
from rgraph.simulation._result import Result
from rgraph.simulation._trace import Trace


def simulate(
    queue: Queue,
    jobs: Iterable[Job],
    *,
    events: Iterable[tuple[float, Callable[[Graph], object]]] = (),
    _on_progress: Callable[[int], None] | None = None,
) -> Result:
    """Run jobs through a queue in simulated time, until nothing more can happen.

    At each instant jobs end, events happen, jobs arrive, and then the queue makes one pass. A job
    that it preempts is requeued, and another pass follows at once. The queue and its
    graph are left as they are at the end.

    Args:
        queue: The queue, with the graph that the jobs are to run on.
        jobs: Jobs in any order, such as those of `read_trace`.
        events: Pairs of a time and a function, which is called with the graph then. A job that
            loses a resource by one is submitted again. What a function raises is passed on.

    Returns:
        A Result, with the times of each job and a summary.

    Raises:
        FormatError: A job or an event is malformed or is before `graph.now`, or two jobs have one
            id. Nothing has then changed.
        ConflictError: A job's id is in use in the graph or the queue.
    """
    graph = as_instance(queue, Queue, "queue").graph
    if isinstance(jobs, str | bytes) or not isinstance(jobs, Iterable):
        raise mismatch("jobs", "a list of Jobs, as from read_trace", jobs)
    trace, jobs = jobs if isinstance(jobs, Trace) else None, list(jobs)
    processor = _processor(graph, jobs) if trace is None else trace._processor
    player = Player(queue, jobs, processor, _on_progress)
    to_come = deque(in_order(events, graph.now))
    try:
        capacities = _play(queue, player, to_come, processor)
    finally:
        queue._line.pin()
    unfinished, skipped = _unfinished(queue, player, jobs), {} if trace is None else trace.skipped
    return Result(player, processor, capacities, unfinished, skipped)


def _processor(graph: Graph, jobs: list[Job]) -> str:
    """The type whose utilisation is reported."""
    if jobs and isinstance(jobs[0], Job) and jobs[0]._processors:
        return jobs[0]._processors[0]
    return "node" if graph.count("node") and not graph.count("core") else "core"


def _play(
    queue: Queue, player: Player, events: deque[Event], processor: str
) -> list[tuple[float, int]]:
    """Returns how many processors worked from each time on."""
    graph = queue.graph
    capacities = [(graph.now, graph.count(processor, "up"))]
    bookings = _ends_of_bookings(queue)
    # Jobs that wait already are due a pass.
    now = graph.now if len(queue) else _next_stop(events, bookings)
    while True:
        player.may_grow = bool(events)
        player.play_until(now)
        if now == inf or (player.is_over() and not events):
            return capacities
        graph.now = now
        player.end_jobs(now)
        queue._line.pin()
        lost = []
        while events and events[0].time == now:
            lost += happen(events.popleft(), queue, player)
        bookings = _ends_of_bookings(queue)
        for booking in [booking for booking, end in bookings.items() if end <= now]:
            del bookings[booking]
            # A window stops counting by itself. A late reservation would keep its place for ever.
            if is_reserved(graph, booking):
                graph.release(booking)
        capacities.append((now, graph.count(processor, "up")))
        player.restart(lost)
        player.submit_jobs(now)
        player.start_jobs(now)
        now = _next_stop(events, bookings)


def _next_stop(events: deque[Event], bookings: dict[int | str, float]) -> float:
    return min([events[0].time if events else inf, *bookings.values()])


def _ends_of_bookings(queue: Queue) -> dict[int | str, float]:
    """Those of maintenance windows and of others' reservations, but none before now."""
    graph = queue.graph
    reservations = [job for job in graph.jobs if is_reserved(graph, job) and job not in queue]
    ends = {id: graph._job(id).end for id in (*graph.windows, *reservations)}
    return {id: max(end, graph.now) for id, end in ends.items() if end is not None}


def _unfinished(queue: Queue, player: Player, jobs: list[Job]) -> dict[str, list[int | str]]:
    """The ids of the jobs that never ran to their end, by reason."""
    by_reason: dict[str, list[int | str]] = {}
    withheld = set(player.withheld)
    for position in player.unfinished():
        job = jobs[position]
        try:
            if position in withheld:
                reason = str(queue.graph.explain(job.request, policy=job.options.get("policy")))
            elif job.job in queue:
                reason = str(queue.explain(job.job))
            else:
                reason = "it was taken out of the queue"
        except FormatError as error:  # it is too large to match
            reason = str(error)
        by_reason.setdefault(reason, []).append(job.job)
    return by_reason
