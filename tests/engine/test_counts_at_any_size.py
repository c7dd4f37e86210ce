"""Counts stay exact however large they grow, and whatever outages come and go around them."""

import random

import pytest

import rgraph

STATES = ("total", "up", "allocated", "free")
SOCKETS = "rack=2/node=2/[socket=2/[core=4;gpu=2];memory=8{unit:GB}]"
RACK, NODE = "/cluster0/rack0", "/cluster0/rack0/node0"


def counts(graph, type, under=None):
    graph.check()
    return tuple(graph.count(type, state, under=under) for state in STATES)


@pytest.mark.parametrize("size", [2**bits + step for bits in (8, 16, 32) for step in (-1, 0)])
def test_one_pool_grows_and_the_others_keep_their_counts(size):
    graph = rgraph.generate(SOCKETS)
    graph.set_usage(1, {"memory": 3}, job="other")
    graph.resize(0, "memory", size)
    graph.set_usage(0, {"memory": size - 1}, job="large")
    for each in (graph, graph.copy()):
        assert counts(each, "memory", 0) == (size, size, size - 1, 1)
        assert counts(each, "memory", 1) == (8, 8, 3, 5)


@pytest.mark.parametrize("used", [2**8, 2**16, 2**32, 2**61])
def test_a_debt_may_be_far_larger_than_its_node(used):
    graph = rgraph.generate(SOCKETS)
    graph.set_usage(0, {"core": used}, job="large")
    assert counts(graph, "core", 0) == (8, 8, used, 0)
    graph.release("large")
    assert counts(graph, "core", 0) == (8, 8, 0, 8)


def test_what_changes_under_an_outage_shows_when_it_is_lifted():
    graph = rgraph.generate(SOCKETS)
    graph.set_usage(0, {"core": 3}, job="early")
    graph.mark_down([RACK, NODE])
    graph.release("early")
    graph.set_usage(0, {"core": 1}, job="late")
    graph.mark_down(f"{NODE}/socket1")
    graph.add(f"{NODE}/socket0", "core=2")
    graph.mark_up(NODE)
    assert counts(graph, "core", NODE) == (10, 0, 1, 0)
    graph.mark_up(RACK)
    assert counts(graph, "core", NODE) == (10, 6, 1, 5)
    assert counts(graph, "core") == (34, 30, 1, 29)


def test_a_node_of_many_types_goes_down_and_comes_up():
    types = [f"kind{letter}" for letter in "abcdefghijklmn"]
    graph = rgraph.generate(f"node=2/[{';'.join(f'{type}=3' for type in types)}]")
    graph.mark_down(0)
    assert {counts(graph, type) for type in types} == {(6, 3, 0, 3)}
    graph.mark_up(0)
    assert {counts(graph, type) for type in types} == {(6, 6, 0, 6)}


def test_leaves_keep_their_outages_sizes_and_properties_through_many_changes():
    rng = random.Random(1)
    graph = rgraph.generate("node=4/[core=64;memory=8{unit:GB}]")
    graph.set_property(3, "rack", "north")
    cores, down = graph.find(type="core"), set()
    for step in range(2000):
        core = rng.choice(cores)
        if core.path in down:
            assert graph.mark_up(core) == 1
        else:
            graph.mark_down(core)
        down ^= {core.path}
        graph.resize(step % 4, "memory", step)
    assert {outage.path for outage in graph.outages} == down
    assert counts(graph, "core") == (256, 256 - len(down), 0, 256 - len(down))
    assert [pool.size for pool in graph.find(type="memory")] == [1996, 1997, 1998, 1999]
    assert graph.by_rank[3].properties == {"rack": "north"}
    assert [graph.mark_up(path) for path in down] == [1] * len(down)
    assert graph.outages == []
