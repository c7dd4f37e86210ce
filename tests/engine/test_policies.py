"""The policies that go by what is free, or by the caller's scores."""

import pickle
import random

import numpy
import pytest
from support.checked import generate, load, on_hosts

from rgraph import FormatError, IdSet, Request


def in_use(*gpus):
    """Two racks of two nodes, with so many of each node's four GPUs taken."""
    graph = generate("rack=2/node=2/[core=8;gpu=4]")
    for rank, count in enumerate(gpus):
        graph.set_usage(rank, {"gpu": count}, job=f"pod{rank}")
    return graph


def ranks(graph, request, policy):
    return list(graph.match(request, policy=policy).ranks)


def test_the_rack_is_chosen_before_the_node():
    graph = in_use(0, 3, 2, 2)
    assert ranks(graph, "gpu", "pack") == [2]
    assert ranks(in_use(1, 1, 0, 3), "gpu", "spread") == [0]


def test_pack_passes_over_what_has_no_fit():
    assert ranks(in_use(0, 1, 3, 2), "gpu=3", "pack") == [1]


def test_the_scarcest_type_decides():
    graph = in_use(0, 2)
    graph.set_usage(0, {"core": 1}, job="other")
    assert ranks(graph, "[core;gpu=2]", "pack") == [1]
    assert ranks(graph, "[core=7;gpu]", "pack") == [0]


@pytest.mark.parametrize(("policy", "socket"), [("pack", "socket1"), ("spread", "socket0")])
def test_the_socket_is_chosen_last(policy, socket):
    graph = generate("node/socket=2/core=4")
    graph.allocate("core", policy="hinode")
    [core] = graph.match("core", policy=policy).vertices()
    assert core.parent.name == socket


def test_spread_takes_turns():
    graph = generate("rack=2/node=2/gpu=4", policy="spread")
    assert [str(graph.allocate("gpu").ranks) for _ in range(5)] == ["0", "2", "1", "3", "0"]


@pytest.mark.parametrize(("policy", "sign"), [("pack", 1), ("spread", -1)])
@pytest.mark.parametrize("shape", ["gpu={}", "node/gpu={}"])
def test_random_jobs_go_level_by_level(policy, sign, shape):
    rng, graph = random.Random(0), generate("block=2/rack=3/node=3/gpu=4", policy=policy)

    def free(vertex):
        return graph.count("gpu", "free", under=vertex)

    def order(node):
        return [(sign * free(each), each.id) for each in (node.parent.parent, node.parent, node)]

    for _ in range(150):
        gpus = rng.randint(1, 4)
        fits = [node for node in graph.find(type="node") if free(node) >= gpus]
        best = min(fits, key=order, default=None)
        held = graph.allocate(shape.format(gpus))
        assert (held and list(held.ranks)) == (best and [best.rank])
        if rng.random() < 0.7 and graph.jobs:
            graph.release(rng.choice(list(graph.jobs)))


def test_a_reservation_goes_by_what_is_up():
    graph = generate("node=2/gpu=4")
    graph.mark_down("/cluster0/node1/gpu0")
    graph.allocate(Request("node=2", duration=10))
    assert list(graph.match("gpu", reserve=True, policy="pack").ranks) == [1]


def test_a_snapshot_keeps_the_default(tmp_path):
    graph = generate("node=2/gpu=4", policy="pack")
    graph.allocate(on_hosts("gpu", "node1"))
    graph.save(tmp_path / "saved")
    assert ranks(load(tmp_path / "saved"), "gpu", None) == [1]


def test_scores_are_in_the_order_of_the_ranks_and_ties_go_by_graph_order():
    graph = generate("rack=2/node=2/core", ranks=[9, 4, 7, 1])
    scores = numpy.array([0.5, -2, 3, 0.5])
    taken = [str(graph.allocate("core", policy=scores).ranks) for _ in range(4)]
    assert taken == ["7", "9", "1", "4"]


@pytest.mark.parametrize("shape", ["node=3", "node=3/core", "slot=3/core=2", "slot=3/node"])
@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8"])
def test_the_highest_scores_win_across_racks(shape, dtype):
    scores = numpy.array([0, 200, 3, 9, 1, 255], dtype=dtype)
    assert ranks(generate("rack=3/node=2/core=2"), shape, scores) == [1, 3, 5]


def test_scores_serve_one_call():
    graph = generate("node=3")
    assert ranks(graph, "node", numpy.arange(3)) == [2]
    assert ranks(graph, "node", None) == [0]
    with pytest.raises(FormatError, match="policy"):
        generate("node=3", policy=numpy.arange(3))


@pytest.mark.parametrize(
    "scores", [[1, 2], [], [[1, 2, 3]], 5, [1, numpy.nan, 3], ["a", "b", "c"], [1j, 2, 3]]
)
def test_bad_scores_are_refused(scores):
    graph = generate("node=3")
    with pytest.raises(FormatError, match="policy"):
        graph.allocate("node", policy=numpy.array(scores))
    assert not graph.jobs


@pytest.mark.parametrize("policy", ["pack", "spread", numpy.array([2, 1])])
def test_leaves_go_by_id_however_they_were_built(policy):
    graph = generate("node=2/core=3")
    graph.add("/cluster0/node0/core1", "thread")
    for each in (graph, pickle.loads(pickle.dumps(graph))):
        assert each.match("node/core", policy=policy).ids("core") == {0: IdSet("0")}
