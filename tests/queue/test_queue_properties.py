"""What each queue policy guarantees, on random workloads and under random changes to the graph."""

from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import rgraph
from rgraph import ConflictError, Request
from rgraph.queue import Queue

CLUSTER = "rack=2/node=2/[core=4;memory=8{unit:GB}]"
SHAPES = [
    "node",
    "node=2",
    "node=3",
    "node=4",
    "rack/node=2",
    "core",
    "slot=6/core",
    "node=2/core=3",
]
SHAPES += ["node/[core;memory=5]", "slot=3/[core=2;memory=3]"]

shapes = st.sampled_from(SHAPES)
match_policies = st.sampled_from(["lonode", "hinode", "low", "first", "lonodex"])
# The gap since the last submission, the shape, the limit, and how much of that goes unused.
jobs = st.tuples(st.integers(0, 3), shapes, st.integers(1, 20), st.sampled_from([0, 0, 1, 5, 15]))
workloads = st.lists(jobs, min_size=8, max_size=30)


def passes(graph, queue, workload):
    """Run a workload, with a pass at each submission or end. Yields what each pass started."""
    requests = [Request(shape, duration=limit) for _, shape, limit, _ in workload]
    submits, ends, time = {}, {}, 0
    for job, (gap, *_) in enumerate(workload):
        submits[job] = time = time + gap
    while submits or ends:
        graph.now = min([*submits.values(), *ends.values()])
        for job in [job for job in ends if ends[job] == graph.now]:
            graph.release(job)
            del ends[job]
        for job in [job for job in submits if submits[job] == graph.now]:
            queue.submit(requests[job], job=job)
            del submits[job]
        started = [held.job for held in queue.schedule()]
        for job in started:
            _, _, limit, unused = workload[job]
            ends[job] = graph.now + max(1, limit - unused)
        yield started, requests
    assert (len(queue), len(graph.jobs)) == (0, 0)


def without(graph, jobs):
    graph = graph.copy()
    for job in jobs:
        if job in graph.jobs:
            graph.release(job)
    return graph


@given(workloads, match_policies)
def test_fcfs_starts_jobs_in_order_and_as_soon_as_they_fit(workload, match_policy):
    graph = rgraph.generate(CLUSTER, policy=match_policy)
    queue, order = Queue(graph, "fcfs"), []
    for started, requests in passes(graph, queue, workload):
        order += started
        if queue:
            assert without(graph, queue).match(requests[len(order)]) is None
    assert order == list(range(len(workload)))


@given(workloads, match_policies)
def test_easy_never_delays_the_head_and_starts_whatever_else_fits(workload, match_policy):
    graph = rgraph.generate(CLUSTER, policy=match_policy)
    queue, promised = Queue(graph, "easy"), {}
    for started, requests in passes(graph, queue, workload):
        assert all(graph.now <= promised.get(job, graph.now) for job in started)
        if queue:
            head, *rest = queue
            unpassed = without(graph, [head, *(job for job in started if job > head)])
            earliest = unpassed.match(requests[head], reserve=True).start
            assert graph.now < earliest == queue.estimates()[head] <= promised.get(head, earliest)
            promised[head] = earliest
            assert not any(graph.match(requests[job]) for job in rest)


@given(workloads, match_policies, st.sampled_from([None, 1, 3]))
def test_conservative_never_delays_a_job(workload, match_policy, depth):
    graph = rgraph.generate(CLUSTER, policy=match_policy)
    queue, promised = Queue(graph, "conservative", depth=depth), {}
    for started, requests in passes(graph, queue, workload):
        estimates = queue.estimates()
        assert list(estimates) == list(queue)[:depth]
        for job, start in (dict.fromkeys(started, graph.now) | estimates).items():
            assert graph.now <= start <= promised.get(job, start)
            if job not in promised and job in estimates:  # no later job has had a say in it
                alone = without(graph, range(job, len(workload)))
                assert start == alone.match(requests[job], reserve=True).start
            promised[job] = start


ranks = st.integers(0, 3)
picks = st.integers(0, 100)
priorities = st.integers(0, 2)
requests = st.builds(
    lambda shape, duration, ranks: Request(shape, duration=duration, constraints=ranks),
    shapes | st.just("node=5"),
    st.sampled_from([None, 1, 5, 10, 30]),
    st.sampled_from([None, None, {"ranks": ["0"]}, {"ranks": ["1-3"]}]),
)


class Meddling(RuleBasedStateMachine):
    """A caller who changes the graph in every way between passes."""

    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    @initialize(depth=st.sampled_from([None, 2]), backlog=st.lists(requests, min_size=6))
    def begin(self, depth, backlog):
        self.graph = rgraph.generate(CLUSTER)
        self.queue = Queue(self.graph, self.policy, depth=depth)
        self.ids, self.waiting, self.windows = count(), {}, []
        for request in backlog:
            self.submit(request, 0)
        self.schedule()

    def one(self, pick, jobs):
        jobs = list(jobs)
        return jobs[pick % len(jobs) :][:1] if jobs else []

    def theirs(self):
        return {job: held for job, held in self.graph.jobs.items() if job not in self.waiting}

    @rule(request=requests, priority=priorities)
    def submit(self, request, priority):
        self.waiting[job := next(self.ids)] = request
        self.queue.submit(request, job=job, priority=priority)

    @rule(pick=picks)
    def cancel(self, pick):
        for job in self.one(pick, self.waiting):
            self.queue.cancel(job)
            del self.waiting[job]
            assert job not in self.graph.jobs

    @rule(pick=picks, priority=priorities)
    def set_priority(self, pick, priority):
        for job in self.one(pick, self.waiting):
            self.queue.set_priority(job, priority)

    @rule(seconds=st.integers(1, 20))
    def wait(self, seconds):
        self.graph.now += seconds

    @rule(pick=picks, rank=st.none() | ranks)
    def release(self, pick, rank):
        for job in self.one(pick, self.graph.jobs):
            self.graph.release(job, rank)

    @rule(pick=picks, seconds=st.none() | st.integers(1, 50))
    def set_end(self, pick, seconds):
        for job in self.one(pick, self.graph.jobs):
            start = max(self.graph.now, self.graph.jobs[job].start)
            if seconds or job not in self.waiting:
                self.graph.set_end(job, seconds and start + seconds)

    @rule(rank=ranks, change=st.sampled_from(["mark_down", "mark_up", "mark_up", "remove"]))
    def change_node(self, rank, change):
        if rank in self.graph.ranks:
            getattr(self.graph, change)(rank)
        else:
            self.graph.add("/cluster0/rack0", CLUSTER.replace("rack=2/node=2", "node"), ranks=rank)

    @rule(rank=ranks, delay=st.integers(0, 20), length=st.none() | st.integers(1, 20))
    def downtime(self, rank, delay, length):
        if rank in self.graph.ranks:
            start = self.graph.now + delay
            self.windows.append(self.graph.downtime(rank, start, length and start + length))

    @rule(request=requests, delay=st.integers(0, 20))
    def reserve(self, request, delay):
        self.graph.reserve(request, job=next(self.ids), not_before=self.graph.now + delay)

    @rule(request=requests)
    def claim(self, request):
        if held := without(self.graph, self.graph.jobs).match(request):
            with suppress(ConflictError):
                self.graph.claim(held, job=next(self.ids))

    @rule()
    def schedule(self):
        graph, theirs = self.graph, self.theirs()
        for held in self.queue.schedule():
            del self.waiting[held.job]
            assert (held.start, held.reserved) == (graph.now, False)
            assert all(vertex.is_up for vertex in held.vertices())
            theirs[held.job] = held
        assert self.theirs() == theirs
        for window in self.windows:
            graph.copy().release(window)
        ours = [graph.jobs[job] for job in self.queue if job in graph.jobs]
        assert self.policy == "conservative" or len(ours) <= 1
        estimates = self.queue.estimates()
        for held in ours:
            assert held.reserved
            assert estimates[held.job] == held.start > graph.now
            assert all(vertex.is_up for vertex in held.vertices())
            assert held.job not in self.queue.explain(held.job).jobs
        self.check_the_first_in_line()
        graph.check()

    def check_the_first_in_line(self):
        """It has a reservation if there is a time for it, however many stuck jobs are ahead."""
        for job in self.queue:
            request = self.waiting[job]
            if self.graph.explain(request).verdict not in ("down", "impossible"):
                assert job in self.graph.jobs or not self.graph.match(request, reserve=True)
                break

    @invariant()
    def no_job_is_lost_and_no_estimate_is_past(self):
        assert sorted(self.queue) == list(self.waiting)
        assert all(start >= self.graph.now for start in self.queue.estimates().values())


@pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative"])
def test_the_queue_stays_right_when_the_caller_changes_the_graph(policy):
    run_state_machine_as_test(lambda: Meddling(policy))
