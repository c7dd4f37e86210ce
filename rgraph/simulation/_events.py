"""Events: the caller's changes to the graph, and what each does to the jobs that are running."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rgraph._core import Allocation
from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph.queue import Queue
from rgraph.simulation._compiled import Player, as_time


class Event(NamedTuple):
    time: float
    function: Callable[[Graph], object]
    place: str
    """What to call it in a message."""


def in_order(events: Iterable[object], now: float) -> list[Event]:
    """Check the events. Those at one time stay in the order given."""
    if not isinstance(events, Iterable):
        raise mismatch("events", "a list of pairs", events)
    checked = []
    for index, event in enumerate(events):
        place = f"events[{index}]"
        if not (isinstance(event, tuple | list) and len(event) == 2 and callable(event[1])):
            raise mismatch(place, "a time and a function of the graph", event)
        if (time := as_time(event[0], f"{place}: its time")) < now:
            raise FormatError(
                f"{place}: it is at {time:.15g}, but the graph's time is already {now:.15g}"
            )
        checked.append(Event(time, event[1], place))
    return sorted(checked, key=lambda event: event.time)


def happen(event: Event, queue: Queue, player: Player) -> list[int | str]:
    """Call an event. Returns the jobs that lost a resource by it, which have been released."""
    graph = queue.graph
    before = {job: graph._job(job) for job in player.running() if job in graph.jobs}
    promised = {job for job in graph.jobs if job not in before and is_reserved(graph, job)}
    types = graph._types(False)
    try:
        event.function(graph)
    except Exception as error:
        error.add_note(f"in {event.place}, at the simulated time {event.time:.15g}")
        raise
    if graph.now != event.time:
        raise FormatError(f"{event.place}: it set graph.now, which is for the simulation to do")

    # It may have started a job by its promise, or by a pass of its own. One that still waits, with
    # no promise, only shares its id with a job of the event's.
    for job in graph.jobs:
        is_new = job not in before and player.has_arrived(job) and not is_reserved(graph, job)
        if is_new and (job in promised or job not in queue):
            player.note_start(job, event.time)

    near_outages = set(graph.jobs_on([outage.path for outage in graph.outages]))
    lost = [
        job
        for job, held in before.items()
        if _has_less(graph, held, types)
        or (job in near_outages and graph.find(job=job, state="down"))
    ]
    for job in lost:
        if job in graph.jobs:
            graph.release(job)
    return lost


def is_reserved(graph: Graph, job: int | str) -> bool:
    return graph._job_state(job) == "reserved"


def _has_less(graph: Graph, before: Allocation, types: list[str]) -> bool:
    """A job that was repaired has other resources than before, but no less of any."""
    if graph._job_state(before.job) != "running":
        return True
    after = graph._job(before.job)
    return after != before and any(after.amount(type) < before.amount(type) for type in types)
