"""What must be true of a queue after any pass. It is all worked out with the graph's own calls."""

from collections import Counter
from itertools import takewhile
from math import inf


def reservations_of(queue):
    return {job: queue.graph.jobs[job] for job in queue if job in queue.graph.jobs}


def without(graph, jobs):
    graph = graph.copy()
    for job in jobs:
        graph.release(job)
    return graph


def match(graph, entry, **options):
    return graph.match(entry.request, policy=entry.data["policy"], **options)


def is_stuck(queue, job):
    """Whether it could never start, even if every job ended."""
    return match(without(queue.graph, queue.graph.jobs), queue.entry(job), reserve=True) is None


def check_pass(queue, policy, depth, order, before, started, promised):
    """Returns a tally of what it saw.

    `order`, `before` and `promised` are the queue, `graph.jobs` and the jobs with a promise, as
    they were before the pass.
    """
    graph, reserved = queue.graph, reservations_of(queue)
    started = {held.job: held for held in started}
    assert list(queue) == [job for job in order if job not in started]
    others = {job: held for job, held in before.items() if job not in order}
    assert dict(graph.jobs) == others | started | reserved
    assert all(held.start == graph.now and not held.reserved for held in started.values())
    assert all(held.start > graph.now and held.reserved for held in reserved.values())

    idle = without(graph, graph.jobs)
    for job, held in (started | reserved).items():
        check_grant(idle, queue.entry(job), held)
    play_forward(graph, reserved)

    hopeful = [job for job in queue if match(idle, queue.entry(job), reserve=True)]
    tally = Counter(stuck=len(queue) - len(hopeful))
    # A pass takes each job once, so the room that a promise leaves by moving is for the next pass.
    moved = [job for job in order if job in before and before[job] != graph.jobs.get(job)]
    if policy != "conservative" or not moved:
        tally += check_turns(queue, policy, depth or inf, hopeful, reserved)
    for job in started:
        passed = [each for each in hopeful if order.index(each) < order.index(job)]
        tally["passed"] += bool(passed)
        if job in promised:
            continue
        assert not (passed and policy == "fcfs"), f"job {job} has passed {passed}"
        if policy == "easy":
            passed = list(takewhile(lambda each: each not in reserved, passed))[:depth]
        for each in passed:
            if queue.entry(job).request.duration is None and each not in reserved:
                check_is_spare(graph, started[job], queue.entry(each))
                tally["passed on spare resources"] += 1
    return tally


def check_grant(idle, entry, held):
    """Its vertices are up, are outside every window, and are enough for what it asked."""
    assert held.end == (held.start + entry.request.duration if entry.request.duration else held.end)
    assert all(vertex.is_up for vertex in held.vertices())
    paths = [vertex.path for vertex in held.vertices()]
    when = {"reserve": True, "not_before": held.start}
    found = idle.match(entry.request, under=paths, policy="lonode", **when)
    assert found, f"job {entry.job} can't run on {held}"
    assert found.start == held.start


def play_forward(graph, reserved):
    """If every job runs to its limit, each reservation can be started at its time."""
    graph = graph.copy()
    for job, promised in sorted(reserved.items(), key=lambda item: item[1].start):
        graph.now = promised.start
        for other, held in list(graph.jobs.items()):
            if held.end is not None and held.end <= graph.now:
                graph.release(other)
        assert graph.start(job), f"job {job} can't start at {graph.now}"
    graph.check()


def check_turns(queue, policy, depth, hopeful, reserved):
    """No job that is in turn lacks a promise that it could have, or waits though it could start."""
    graph, tally = queue.graph, Counter()
    places = depth if policy == "conservative" else 1
    is_behind_endless = False
    assert len(reserved) <= places or policy == "conservative"
    place, endless = 0, set()
    for job in hopeful:
        entry = queue.entry(job)
        is_barred = is_behind_endless and entry.request.duration is None
        if job in reserved and policy != "conservative":
            assert place == 0 or len(endless) >= depth > 1  # alike ones count once
            earliest = match(without(graph, [job]), entry, reserve=True)
            assert is_barred or earliest.start == reserved[job].start, f"{job} could start sooner"
        elif job not in reserved and place < places:
            assert is_barred or not match(graph, entry, reserve=True), f"job {job} has no promise"
            is_behind_endless = True
            tally["endless"] += 1
            endless.add(job)
            place -= policy == "easy" and len(endless) < depth
        elif job not in reserved and policy == "easy":
            assert is_barred or not match(graph, entry), f"job {job} could start"
        place += 1
    return tally


def check_is_spare(graph, held, waiting):
    """A job with no limit has taken nothing that one ahead of it would be given."""
    others = [job for job in graph.jobs if job != held.job]
    for ended in (others, others[::2], others[1::2]):
        graph_with = without(graph, ended)
        fits = [match(each, waiting) for each in (graph_with, without(graph_with, [held.job]))]
        assert bool(fits[0]) == bool(fits[1]), f"job {held.job} is in the way of {waiting.job}"


def check_estimates(queue, depth):
    estimates, now = queue.estimates(), queue.graph.now
    assert list(estimates) == [job for job in queue if job in estimates]
    assert len(estimates) <= (depth or inf)
    assert all(start >= now for start in estimates.values())
