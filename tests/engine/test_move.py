"""Moving subtrees. The state machine also moves them at random."""

import pytest
from support.checked import generate, load
from support.documents import jgf_document

from rgraph import ConflictError, FormatError, Gang, IdSet, Request, UnknownResourceError

RACKS = "rack=2/node=2/[core=4;gpu=2;memory=8{unit:GB}]"


def test_a_node_takes_its_jobs_outages_windows_and_properties_with_it():
    graph = generate(RACKS)
    node, gpu = graph["node0"], graph["/cluster0/rack0/node0/gpu1"]
    before = graph.allocate(Gang("[core;memory=2]", 2), job="a")
    graph.set_usage(0, {"memory": 9}, job="pod")
    graph.mark_down(gpu, reason="ECC")
    graph.set_property(gpu, "model", "x")
    graph.downtime(node, 10, 20, job="work")
    graph.move("node0", "/cluster0/rack1")

    assert [each.name for each in graph["/cluster0/rack1"].children] == ["node2", "node3", "node0"]
    assert (node.path, node.rank, graph[0]) == ("/cluster0/rack1/node0", 0, node)
    assert graph.outages == [("/cluster0/rack1/node0/gpu1", "admin", "ECC")]
    assert gpu.properties == {"model": "x"}
    assert graph.windows["work"].paths == (node.path,)
    assert [m.vertices() for m in graph.jobs["a"].members] == [m.vertices() for m in before.members]
    assert graph.count("memory", "allocated", under="/cluster0/rack1") == 13
    assert graph.count("memory", "allocated", under="/cluster0/rack0") == 0


def test_an_allocation_reads_the_same_after_its_vertices_have_moved():
    graph = generate(RACKS)
    held = graph.allocate("[core;gpu]")
    then = held.to_jgf(), held.to_r(), held.to_text()
    graph.move(held.vertices("gpu"), "node3")
    graph.move("node0", "/cluster0/rack1")
    assert (held.to_jgf(), held.to_r(), held.to_text()) == then
    assert graph.jobs[held.job].ranks == IdSet("0,3")


def test_handles_follow_through_many_moves():
    graph = generate(RACKS)
    core = graph["/cluster0/rack0/node0/core2"]
    for i in range(500):
        graph.move("node0", f"/cluster0/rack{i % 2}")
    graph.move(core, "/cluster0")
    assert (core.path, core.rank, graph.count("core")) == ("/cluster0/core2", None, 16)
    assert {core} == {graph["/cluster0/core2"]}


def test_what_is_above_a_vertex_stays_behind():
    graph = generate(RACKS)
    graph.mark_down("/cluster0/rack0")
    graph.move(["node0", "node2"], "/cluster0/rack1")
    assert graph.down == IdSet(1)
    assert [each.name for each in graph["/cluster0/rack1"].children] == ["node2", "node3", "node0"]


@pytest.mark.parametrize(
    ("where", "parent", "error", "complaint"),
    [
        ("/cluster0/rack0", "node0", FormatError, "that is itself, or under it"),
        (["/cluster0/rack0/node0/gpu0", "node1"], "node2", FormatError, "inside a node"),
        ("/cluster0/rack0/node0/gpu0", "/cluster0/rack0/node0/memory0", FormatError, "divisible"),
        ("node0", "/cluster0/rack*", UnknownResourceError, "names 2 vertices"),
        ("node9", "/cluster0", UnknownResourceError, "node9"),
        ("node[0-1]", "/cluster0/rack1", ConflictError, "job 'guest' is on it while job 'owner'"),
    ],
)
def test_a_move_that_is_refused_changes_nothing(where, parent, error, complaint):
    graph = generate(RACKS)
    graph.allocate("rack{x}", job="owner", policy="hinode")
    graph.allocate("core", job="guest", policy="hinode")
    before = graph.to_jgf(), dict(graph.jobs)
    with pytest.raises(error, match=complaint):
        graph.move(where, parent)
    assert (graph.to_jgf(), dict(graph.jobs)) == before


def test_a_job_may_move_into_a_rack_that_is_reserved_for_after_its_end():
    graph = generate(RACKS)
    graph.allocate(Request("node", duration=10), job="early")
    graph.reserve("rack{x}", not_before=10, policy="hinode", job="later")
    graph.move("node0", "/cluster0/rack1")
    graph.now = 10
    assert graph.start("later") is None
    graph.release("early")
    assert graph.start("later")


def test_links_follow_their_ends_and_may_make_no_cycle():
    vertices = {"top": {"type": "cluster", "id": 0}, "pdu": {"type": "pdu", "id": 0}}
    vertices |= {f"r{i}": {"type": "rack", "id": i} for i in range(2)}
    vertices |= {"n": {"type": "node", "id": 0}}
    graph = load(jgf_document(vertices, ["top r0", "top r1", "r0 n", "pdu n power", "r0 r1"]))
    text = graph.allocate(Request("node", subsystem="power"), job="a").to_text()
    graph.move("node0", "/cluster0/rack1")
    assert graph.jobs["a"].to_text() == text
    with pytest.raises(FormatError, match="cycle"):
        graph.move("/cluster0/rack0", "/cluster0/rack1")
