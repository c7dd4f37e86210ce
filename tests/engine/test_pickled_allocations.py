import pickle
from pathlib import Path

import pytest
from support.busy import GANG, SHAPE, busy_graph

import rgraph

STORED = Path(__file__).parents[1] / "data" / "allocations-1.pickle"
JOBS = ["gang", "small", "later", "pod"]


def readings(held):
    whole = held.job, held.start, held.end, held.reserved, held.ranks, held.hosts
    return whole, [(part.to_r(), part.to_jgf(), part.to_text()) for part in (held, *held.members)]


@pytest.mark.parametrize("job", JOBS)
def test_an_allocation_reads_the_same_and_can_be_claimed(job):
    graph = busy_graph()
    held = graph.jobs[job]
    back = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(held))))
    assert back == held
    assert readings(back) == readings(held)
    claimed = rgraph.generate(SHAPE).claim(back, job=job)
    assert [member.ids("core") for member in claimed.members] == [
        member.ids("core") for member in held.members
    ]
    assert claimed.amount("gpu") == held.amount("gpu")


def test_a_claimed_gang_can_be_repaired():
    graph = rgraph.generate(SHAPE)
    graph.claim(pickle.loads(pickle.dumps(graph.match(GANG))), job="a")
    graph.mark_down(0)
    assert 0 not in graph.repair("a").ranks


def test_it_outlives_its_vertices_and_is_as_small_on_any_graph():
    small, large = (rgraph.generate(f"node={n}/[core=4;gpu]") for n in (2, 5000))
    ours, theirs = small.allocate("[core;gpu]"), large.allocate("[core;gpu]")
    large.remove("all")
    assert pickle.dumps(ours) == pickle.dumps(theirs)


def test_stored_pickles_load():
    assert pickle.loads(STORED.read_bytes()) == [busy_graph().jobs[job] for job in JOBS]
