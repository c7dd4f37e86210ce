"""Choosing vertices, handles, and what bad arguments do."""

import gc

import numpy as np
import pytest

import rgraph
from rgraph import (
    ConflictError,
    FormatError,
    Hostlist,
    IdSet,
    RGraphError,
    UnknownJobError,
    UnknownResourceError,
)


@pytest.fixture
def graph():
    shape = "rack=2/node=6/[core=2;gpu=2;memory=8{unit:GB}]"
    return rgraph.generate(shape, ranks="3-13,4294967294")


def names(vertices):
    return ",".join(vertex.name for vertex in vertices)


@pytest.mark.parametrize(
    ("where", "chosen"),
    [
        (4294967294, "node11"),
        (np.int64(3), "node0"),
        ("3,5", "node0,node2"),
        (IdSet("12-13"), "node9,node10"),
        (range(3, 5), "node0,node1"),
        ("node[9-10]", "node9,node10"),
        (Hostlist("node3,node1"), "node1,node3"),
        (["node1", 3, "/cluster0/rack0/node1"], "node0,node1"),
        ("/cluster0/*/node1*", "node1,node10,node11"),
        ("/cluster0/rack[01]/node[16]/", "node1,node6"),
        ("/cluster0/rack1/node[10-12]", "node10,node11"),
        ("", ""),
        ([], ""),
    ],
)
def test_each_way_to_say_where(graph, where, chosen):
    assert names(graph.find(where, type="node")) == chosen


@pytest.mark.parametrize(
    "where", [0, -1, 2**70, "0-4000000000", "node[0-999999999]", "rack0", "/", "/*/node0", [3, 2]]
)
def test_naming_what_is_not_there_changes_nothing(graph, where):
    with pytest.raises(UnknownResourceError):
        graph.mark_down(where)
    assert graph.outages == []


def test_a_name_that_is_no_host_is_answered_with_its_path():
    with pytest.raises(UnknownResourceError, match="by path, as in '/cluster0/rack1'"):
        rgraph.generate("rack=2/node").mark_down("rack1")


def test_a_repeated_host_name_selects_each_but_is_not_one_vertex():
    graph = rgraph.generate("node=3/core", hosts="vm,vm,other")
    graph.mark_down("vm")
    assert graph.down == IdSet("0-1")
    assert "/cluster0/vm/core0" in graph
    with pytest.raises(UnknownResourceError, match="2 vertices"):
        graph["vm"]


@pytest.mark.parametrize(
    ("call", "error", "complaint"),
    [
        (lambda g: g.mark_down(None), FormatError, "where: None"),
        (lambda g: g.mark_down(True), FormatError, "where: True"),
        (lambda g: g.mark_down("5-3"), FormatError, "5-3"),
        (lambda g: g.mark_down(3, source=""), FormatError, "source"),
        (lambda g: g.mark_down(rgraph.Graph()["/cluster0"]), UnknownResourceError, "another graph"),
        (lambda g: g.count("core", "idle"), FormatError, "no state 'idle'"),
        (lambda g: g.count(None), FormatError, "type"),
        (lambda g: g.find(job=9), UnknownJobError, "no job 9"),
        (lambda g: g.allocate(None), FormatError, "request"),
        (lambda g: g.allocate("core", job=1), ConflictError, "job 1"),
        (lambda g: g.allocate("core", job=1.5), FormatError, "job id"),
        (lambda g: g.allocate("core", policy="best"), FormatError, "no policy 'best'"),
        (lambda g: g.match("core", not_before=5), FormatError, "reserve=True"),
        (lambda g: g.reserve("core", not_before=float("nan")), FormatError, "not_before"),
        (lambda g: g.release("1"), UnknownJobError, "no job '1'"),
        (lambda g: g.release(1, "x"), FormatError, "'x'"),
        (lambda g: g.set_end(1, -1), FormatError, "end"),
        (lambda g: g.downtime(3, 5, 5), FormatError, "can't end"),
        (lambda g: g.downtime(3, 5, 6, job=1), ConflictError, "job 1"),
        (lambda g: g.set_property(3, "a|b"), FormatError, r"can't contain '\|'"),
        (lambda g: g.set_property(3, "a", 1), FormatError, "value"),
        (lambda g: g.set_usage("/cluster0", {"core": 1}, job=2), FormatError, "not one"),
        (lambda g: g.set_usage(3, {"core": 1, "gpu": -1}, job=1), FormatError, "'gpu'"),
        (lambda g: g.set_usage(3, {"core": 2**62}, job=2), FormatError, "too many"),
        (lambda g: g.resize(3, "core", 4), FormatError, "not one divisible pool"),
        (lambda g: g.resize("/cluster0", "memory", 4), FormatError, "not one divisible pool"),
        (lambda g: g.resize(3, "disk", 4), UnknownResourceError, "no 'disk'"),
        (lambda g: g.add("/cluster0", "node=2", ranks="2-3"), ConflictError, "rank 3 .*node0"),
        (lambda g: g.add("/cluster0", "node=2", ranks=[1, 1]), ConflictError, "rank 1"),
        (lambda g: g.add("/cluster0", "node", ranks=2**32 - 1), FormatError, "rank"),
        (lambda g: g.add(3, "node"), FormatError, "inside a node"),
        (lambda g: g.add("/cluster0/rack0/node0/memory0", "dimm"), FormatError, "divisible"),
        (lambda g: g.add("/cluster0", "node=9999999/core=9999"), FormatError, "too many"),
        (lambda g: g.attach(rgraph.generate("rack=3/node", ranks="1-3")), ConflictError, "rank 3"),
        (lambda g: g.attach(None), FormatError, "Graph"),
        (lambda g: setattr(g, "now", "soon"), FormatError, "now"),
    ],
)
def test_a_bad_call_names_its_fault_and_changes_nothing(graph, tmp_path, call, error, complaint):
    graph.allocate("node")
    graph.save(tmp_path / "before")
    with pytest.raises(error, match=complaint):
        call(graph)
    graph.check()
    graph.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


def test_a_node_gets_an_unused_rank_when_the_highest_is_taken(graph):
    assert [node.rank for node in graph.add("/cluster0", "node=4")] == [0, 1, 2, 14]


def test_handles_outlive_their_vertices_however_rows_are_reused(graph):
    held = graph.allocate("node/gpu=2")
    gpu = held.vertices("gpu")[1]
    graph.remove("/cluster0/rack0")
    for _ in range(200):
        graph.remove(graph.add("/cluster0", "shelf/node/core=2"))
    graph.check()
    assert (gpu.path, gpu.rank, gpu.is_up) == ("/cluster0/rack0/node0/gpu1", 3, False)
    assert (str(held.hosts), held.ids("gpu")) == ("node0", {3: IdSet("0-1")})
    with pytest.raises(UnknownResourceError, match="removed"):
        graph.mark_down(gpu)


def test_a_leaf_keeps_its_state_when_it_or_its_sibling_gains_children(graph):
    first, second = graph.find(3, type="gpu")
    graph.mark_down(first, reason="ecc")
    graph.set_property(second, "model", "a")
    graph.allocate("gpu")
    graph.add(first, "slice=2")
    graph.check()
    assert graph.find(3, type="gpu") == [first, second]
    assert [outage.reason for outage in first.children[0].why_down] == ["ecc"]
    assert (second.properties, graph.jobs_on(second)) == ({"model": "a"}, [1])


def test_check_notices_an_outage_that_the_counts_missed(graph):
    graph.mark_down(3, source="probe")
    (book,) = (part for part in gc.get_referents(graph) if type(part).__name__ == "IntMap")
    (key,) = book
    book[key] = None
    with pytest.raises(RGraphError, match="node0 is inconsistent"):
        graph.check()


def test_slots_beyond_counting_are_refused_and_leave_no_trace():
    graph = rgraph.generate("node/memory=1000000000000{unit:B}")
    with pytest.raises(FormatError, match="pieces"):
        graph.allocate("slot=1+/memory")
    graph.check()


def test_initialising_a_graph_again_adds_no_second_root():
    graph = rgraph.generate("node=2")
    graph.__init__()
    assert len(graph["/cluster0"].children) == 2
