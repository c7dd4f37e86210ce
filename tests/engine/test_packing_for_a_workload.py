"""LeastFragmentation chooses among fits by what the jobs to come could still use."""

import pickle

import pytest
from support.checked import generate

from rgraph import FormatError, Gang, Group, IdSet, LeastFragmentation, Request

WHOLE = LeastFragmentation(["[core=8;gpu]"])


def one_gpu_taken():
    graph = generate("node=2/[core=8;gpu]")
    graph.allocate("gpu", job="old", under=1)
    return graph


@pytest.mark.parametrize("asked", ["core=4", "node/core=4", Group({"a": "core", "b": "core"})])
def test_it_leaves_the_cores_beside_an_idle_gpu(asked):
    graph = one_gpu_taken()
    assert graph.match(asked).ranks == IdSet(0)
    assert graph.match(asked, policy=WHOLE).ranks == IdSet(1)
    assert graph.match(asked, policy=pickle.loads(pickle.dumps(WHOLE))).ranks == IdSet(1)


def test_it_passes_over_the_fullest_device_if_that_would_leave_a_sliver():
    graph = generate("node/gpu=2")
    graph.allocate("gpu=0.5", under="/cluster0/node0/gpu0")
    graph.allocate("gpu=0.3", under="/cluster0/node0/gpu1")
    halves = LeastFragmentation(["gpu=0.5"])
    assert graph.match("gpu=0.2").ids("gpu") == {0: IdSet(0)}
    assert graph.match("gpu=0.2", policy=halves).ids("gpu") == {0: IdSet(1)}


@pytest.mark.parametrize(("wanted", "rank"), [("h100", 1), ("a100", 0)])
def test_it_saves_the_model_that_has_the_weight(wanted, rank):
    graph, weights = generate("node=2/gpu"), {}
    for at, model in enumerate(["h100", "a100"]):
        graph.set_property(graph.find(at, type="gpu"), "model", model)
        weights[f"gpu{{requires:model={model}}}"] = 9 if model == wanted else 1
    assert graph.match("gpu", policy=LeastFragmentation(weights)).ranks == IdSet(rank)


def test_it_follows_changes_and_their_rollback():
    graph = one_gpu_taken()
    assert graph.match("core", policy=WHOLE).ranks == IdSet(1)
    with graph.transaction() as step:
        graph.release("old")
        graph.mark_down("/cluster0/node0/gpu0")
        assert graph.match("core", policy=WHOLE).ranks == IdSet(0)
        step.rollback()
    assert graph.match("core", policy=WHOLE).ranks == IdSet(1)
    graph.check()


def test_it_strands_a_gpu_rather_than_refuse_or_delay_a_job():
    graph = one_gpu_taken()
    assert graph.match(Gang("core=5", 2), policy=WHOLE).ranks == IdSet("0-1")
    graph.allocate(Request("core=8", duration=10), job="first", policy=WHOLE)
    held = graph.reserve(Request("core", duration=20), policy=WHOLE)
    assert (held.start, held.ranks) == (0, IdSet(0))
    assert graph.reserve("core=8", policy=WHOLE).start == 10
    assert graph.explain("core=9", policy=WHOLE).verdict == "impossible"


def test_it_cannot_be_a_graphs_default():
    with pytest.raises(FormatError, match="policy"):
        one_gpu_taken().policy = WHOLE


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ([], "workload: it needs a request with a weight"),
        ({"gpu": 0}, "workload: it needs a request with a weight"),
        ("gpu", "workload: expected a list of requests"),
        (["gpu", "gpu=1.5"], r"workload\[1\]: shape 'gpu=1.5'"),
        ({"gpu": -1}, r"workload\['gpu'\]: expected a weight"),
    ],
)
def test_a_malformed_workload_is_refused(workload, message):
    with pytest.raises(FormatError, match=message):
        LeastFragmentation(workload)


def test_a_gang_gets_the_same_devices_whether_or_not_its_room_has_been_counted_before():
    graph = generate("[rack/node/[core=2;gpu];rack/disk]")
    gang, policy = Gang("core=0.5", 4, slices={"rack": 2}), LeastFragmentation(["gpu=0.5"])
    first, second = (graph.match(gang, policy=policy).members for _ in range(2))
    assert [each.vertices() for each in first] == [each.vertices() for each in second]
