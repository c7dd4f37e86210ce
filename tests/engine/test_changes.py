"""Resources come back in pieces, and the graph changes, with jobs running."""

from itertools import permutations

import pytest
from support.checked import generate, on_hosts

from rgraph import IdSet, UnknownJobError


def test_a_repeated_release_does_not_take_a_rank_from_its_next_job():
    graph = generate("rack=2/node=2/core=4", hosts="ivy[0-3]")
    graph.allocate("node=4", job="a")
    graph.release("a", "1-2")
    assert graph.allocate("node=2", job="b").ranks == IdSet("1-2")
    graph.release("a", "1")
    assert graph.jobs["b"].ranks == IdSet("1-2")
    assert graph.match("core") is None

    graph.release("a", "0")
    graph.release("a", "3")
    assert str(graph.match("node=1+").hosts) == "ivy[0,3]"
    with pytest.raises(UnknownJobError):
        graph.release("a")
    graph.release("b")
    assert graph.match("node=4")


@pytest.mark.parametrize(
    "shape", ["node=4", "rack=2", "cluster", "slot=4/node/core", "slot=16/core"]
)
@pytest.mark.parametrize("cuts", ["1234", "134", "124", "234", "14", "24", "34", "4"])
def test_ranks_come_back_in_any_order_and_any_pieces(shape, cuts):
    graph = generate("rack=2/node=2/core=4")
    for order in permutations(range(4)):
        graph.allocate(shape, job="a")
        done = 0
        for cut in map(int, cuts):
            graph.release("a", order[done:cut])
            assert graph.match("node=1+").ranks == IdSet(order[:cut])
            done = cut
        assert not graph.jobs


def test_resources_with_no_rank_go_with_the_last_rank():
    graph = generate("chassis/[node=2/core=4;storage=100{unit:GB}]", hosts="gum[0-1]")
    for round in range(1000):
        graph.allocate("chassis/[node=2;storage=80]", job="a")
        graph.release("a", round % 2)
        assert (graph.count("storage", "free"), graph.count("node", "free")) == (20, 1)
        graph.release("a", 1 - round % 2)
        assert (graph.count("storage", "free"), graph.count("node", "free")) == (100, 2)


def test_a_job_that_never_had_a_rank_outlives_a_release_by_rank():
    graph = generate("[node/core;disk=2]")
    graph.allocate("disk=2", job="a")
    graph.remove("/cluster0/disk0")
    graph.release("a", "0")
    assert graph.jobs["a"].amount("disk") == 1


def test_an_only_child_can_be_removed():
    graph = generate("node/core")
    graph.remove("/cluster0/node0")
    assert [vertex.path for vertex in graph.find()] == ["/cluster0"]
    assert not graph.satisfiable("node")


def test_an_attached_node_counts_at_once():
    graph = generate("node/core")
    graph.attach(generate("node=2/core"))
    assert graph.allocate("node=2{x}").ranks == IdSet("0-1")


def test_a_job_is_on_the_vertices_that_it_blocks():
    graph = generate("node=2/socket=2/core=2")
    graph.allocate(on_hosts("slot/node/core", "node0"), job="a")
    assert graph.jobs_on("/cluster0/node0/socket1") == ["a"]
    assert graph.jobs_on("node1") == []


def test_an_added_pool_has_a_path_of_its_own():
    graph = generate("node/memory=4{unit:GB}")
    [pool] = graph.add("node0", "memory=4{unit:GB}")
    assert graph[pool.path] == pool


def test_a_debt_takes_a_vertex_whose_held_child_is_removed():
    graph = generate("node/core/gpu")
    graph.set_usage(0, {"gpu": 1}, job="first")
    graph.set_usage(0, {"core": 1}, job="second")
    graph.remove(graph.find(type="gpu"))
    assert graph.jobs["second"].vertices() == graph.find(type="core")
    assert graph.match("core") is None


def test_a_debt_takes_from_pools_that_grow_together_in_graph_order():
    graph = generate("node/gpu=9/vram=1{unit:GB}")
    graph.set_usage(0, {"vram": 10}, job="pod")
    pools = graph.find(type="vram")
    graph.resize(pools[::-1], "vram", 2)
    assert [graph.count("vram", "free", under=pool) for pool in pools] == [0] + [1] * 8
