"""Queues of fractions, ranged gangs and groups."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rgraph
from rgraph import FormatError, Gang, Group, Repair, Request
from rgraph.queue import Queue

CLUSTER = "rack=2/node=2/[core=4;gpu/vram=80{unit:GB}]"
POLICIES = ["fcfs", "easy", "conservative"]
KINDS = [
    lambda time: Request("gpu=0.3", duration=time),
    lambda time: Request("node=3/gpu=0.75", duration=time),
    lambda time: Request("gpu/vram=50", duration=time),
    lambda time: Request("node=2", duration=time),
    lambda time: Gang("node", "2-4", duration=time),
    lambda time: Gang("[core;gpu=0.5]", "3+", max_per={"node": 1}, duration=time),
    lambda time: Group({"a": "core=3", "b": Gang("gpu=0.4", "2-8")}, within="rack", duration=time),
    lambda time: Group({"a": "node", "b": "node=2/gpu=0.6"}, duration=time),
]


@pytest.mark.parametrize("policy", POLICIES)
@given(st.lists(st.tuples(st.sampled_from(KINDS), st.integers(1, 9)), min_size=4, max_size=12))
def test_every_job_starts_and_no_promise_is_broken(policy, workload):
    graph = rgraph.generate(CLUSTER)
    queue, promised, started = Queue(graph, policy), {}, []
    for job, (kind, time) in enumerate(workload):
        queue.submit(kind(time), job=job)
    while queue:
        for held in queue.schedule():
            assert held.start <= promised.get(held.job, held.start)
            assert held.end == held.start + workload[held.job][1]
            started.append(held.job)
        graph.check()
        for job, held in graph.jobs.items():
            assert held.start <= promised.get(job, held.start)
            promised[job] = held.start
        assert queue.estimates().keys() == set(queue)
        assert all(queue.explain(job).verdict in ("busy", "fits") for job in queue)
        graph.now = min(held.end for held in graph.jobs.values() if not held.reserved)
        for job in [job for job, held in graph.jobs.items() if held.end == graph.now]:
            graph.release(job)
    assert (started if policy == "fcfs" else sorted(started)) == list(range(len(workload)))


@pytest.mark.parametrize("policy", POLICIES)
def test_a_ranged_gang_gets_what_fits_when_it_starts(policy):
    graph = rgraph.generate(CLUSTER)
    graph.allocate(Request("node=4", duration=10), job="running")
    queue = Queue(graph, policy)
    queue.submit(Gang("node", "2-4", duration=5), job="gang")
    assert queue.schedule() == []
    assert len(graph.jobs["gang"].members) == 4
    graph.release("running", "0-2")
    [held] = queue.schedule()
    assert (held.start, len(held.members)) == (0, 3)


def test_a_repair_cannot_wait():
    queue = Queue(rgraph.generate(CLUSTER))
    with pytest.raises(FormatError, match=r"Graph\.repair"):
        queue.submit(Repair("gang"), job="a")
    assert not queue
