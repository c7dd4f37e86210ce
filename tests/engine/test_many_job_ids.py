"""Jobs are found by id, and listed oldest first, however many have come and gone."""

import random

import pytest

import rgraph

IDS = {
    "counting": lambda n: n,
    "alike in their low bits": lambda n: n << 24,
    "of one hash": lambda n: n * (2**61 - 1),
    "text": lambda n: f"job{n}",
}


@pytest.mark.parametrize("kind", IDS)
def test_jobs_come_and_go_in_any_order(kind):
    rng, id_of = random.Random(1), IDS[kind]
    graph, held = rgraph.generate("node=8/core=64"), []
    for _ in range(2000):
        n = rng.randrange(400)
        if id_of(n) in held:
            with pytest.raises(rgraph.ConflictError):
                graph.allocate("core", job=id_of(n))
            graph.release(id_of(n))
            held.remove(id_of(n))
            assert id_of(n) not in graph.jobs
        else:
            held.append(graph.allocate("core", job=id_of(n)).job)
    copy = graph.copy()
    for job in held:
        graph.release(job)
    assert list(copy.jobs) == held
    copy.check()


def test_only_a_graph_makes_allocations():
    with pytest.raises(TypeError, match="come from a graph"):
        rgraph.Allocation()
    with pytest.raises(TypeError, match="come from a graph"):
        rgraph.Allocation.__new__(rgraph.Allocation)
    with pytest.raises(TypeError):
        object.__new__(rgraph.Allocation)


@pytest.mark.parametrize("policy", ["low", "high"])
@pytest.mark.parametrize("count", [1, 62, 63, 64, 65])
def test_a_run_of_cores_may_fill_a_row(policy, count):
    held = rgraph.generate("node/core=128").allocate(f"core={count}", policy=policy)
    first = 0 if policy == "low" else 128 - count
    assert list(held.ids("core")[0]) == list(range(first, first + count))
