"""Earliest starts, partial release and explanations, where more than nodes is in play."""

import pickle

import pytest

import rgraph
from rgraph import FormatError, IdSet, Request
from rgraph.adapters.acquire import AcquireAdapter


def staggered():
    """4 racks of 4 nodes. Each rack's nth node is free from 100 * n + the rack's number."""
    graph = rgraph.generate("rack=4/[node=4/[core=2;gpu];ssd=10{unit:GB}]")
    for node in range(16):
        graph.allocate(Request("node", duration=100 * (node % 4 + 1) + node // 4))
    return graph


@pytest.mark.parametrize(
    ("shape", "start"),
    [
        ("node=4", 103),
        ("rack/node=4", 400),
        ("rack=2", 401),
        ("slot=2/node=3", 301),
        ("slot=6/[node;ssd=5]", 201),
        ("[node=3/core=2;node=3/gpu]", 102),
        ("[node=3{x}/core;node=3{x}/gpu]", 201),
        ("[slot=5/core;slot=5/core]", 200),
    ],
)
def test_the_earliest_start_of_a_request_with_structure(shape, start):
    assert staggered().reserve(Request(shape, duration=10)).start == start


def test_a_pool_is_judged_by_its_peak_and_not_by_the_sum_of_its_bookings():
    graph = rgraph.generate("ssd=10{unit:GB}")
    graph.allocate(Request("ssd=8", duration=5), job="a")
    graph.reserve(Request("ssd=8", duration=5), job="b")
    assert graph.match(Request("ssd=2", duration=20))
    assert graph.explain(Request("ssd=5", duration=20)).jobs == ["a", "b"]
    assert graph.reserve(Request("ssd=5", duration=20)).start == 10


def test_what_a_debt_will_take_is_not_promised():
    graph = rgraph.generate("node/[core=4;gpu]")
    graph.allocate(Request("[core=4;gpu]", duration=10))
    graph.set_usage(0, {"core": 4}, job="pod")
    assert graph.reserve(Request("core=4", duration=5)) is None
    assert graph.reserve(Request("gpu", duration=5)).start == 10


@pytest.mark.parametrize("shape", ["slot/rack/node", "ssd=5"])
def test_releasing_a_rank_that_a_job_never_had_changes_nothing(shape):
    graph = rgraph.generate("rack/[node=4/core=4;ssd=10{unit:GB}]")
    held, free = graph.allocate(shape), graph.count("core", "free")
    graph.release(held.job, "3,77")
    assert (graph.jobs[held.job], graph.count("core", "free")) == (held, free)


def test_naming_ranks_ends_a_job_that_lost_all_of_its_own_but_not_one_that_had_none():
    graph = rgraph.generate("[node/core;disk=2]")
    graph.allocate("disk=2", job="disks")
    graph.allocate("node", job="node")
    graph.remove([0, "/cluster0/disk0"])
    graph = pickle.loads(pickle.dumps(graph))
    for job in graph.jobs:
        graph.release(job, 0)
    assert list(graph.jobs) == ["disks"]


def test_a_window_on_a_rack_outlasts_the_release_of_one_rank():
    graph = rgraph.generate("rack/node=2/core")
    graph.release(graph.downtime("/cluster0/rack0", 0, 100), 0)
    assert graph.allocate("node") is None


def test_a_condition_is_in_the_way_too():
    graph = rgraph.generate("[node/core;disk]")
    graph.allocate("core")
    graph.allocate("disk")
    assert graph.explain("[node/slot/core;disk]").jobs == [1, 2]


def test_a_job_on_a_drained_node_hears_of_its_crash():
    lite = [{"rank": "0-1", "children": {"core": "0"}}]
    resources = {"version": 1, "execution": {"R_lite": lite, "nodelist": ["n[0-1]"]}}
    adapter = AcquireAdapter()
    adapter.apply({"resources": resources, "up": "0-1"})
    adapter.graph.allocate("node")
    adapter.graph.mark_down(0, reason="drain")
    assert [adapter.apply({"down": "0"}) for _ in range(2)] == [[1], []]


def test_a_job_that_holds_a_second_parent_blocks_its_child():
    types = {"c": "cluster", "a": "rack", "b": "shelf", "n": "node", "m": "disk"}
    nodes = [{"id": key, "metadata": {"type": type, "id": 0}} for key, type in types.items()]
    edges = [{"source": a, "target": b} for a, b in ("ca", "cb", "an", "bn", "bm")]
    graph = rgraph.load({"graph": {"nodes": nodes, "edges": edges}})
    held = graph.allocate("slot/shelf/disk")
    assert graph.allocate("node") is None
    graph.release(held.job)
    assert graph.allocate("node").ranks == IdSet(0)
    assert graph.allocate("slot/shelf/disk") is None


def test_cores_that_share_an_id_come_back_from_r():
    types = {"n": "node", "s0": "socket", "s1": "socket", "c0": "core", "c1": "core"}
    nodes = [
        {"id": key, "metadata": {"type": type, "id": int(key == "s1"), "rank": 0}}
        for key, type in types.items()
    ]
    pairs = [("n", "s0"), ("n", "s1"), ("s0", "c0"), ("s1", "c1")]
    graph = rgraph.load(
        {"graph": {"nodes": nodes, "edges": [{"source": a, "target": b} for a, b in pairs]}}
    )
    graph.allocate("core")
    held = graph.allocate("core")
    graph.release(held.job)
    assert graph.claim(held.to_r(), job=held.job) == held


def test_text_that_could_not_be_saved_is_refused_at_once():
    graph = rgraph.generate("node/core")
    with pytest.raises(FormatError, match="reason is not valid Unicode"):
        graph.mark_down(0, reason="\udc80")
    graph.mark_down(0, reason="ünï")
    assert pickle.loads(pickle.dumps(graph.outages)) == [("/cluster0/node0", "admin", "ünï")]
