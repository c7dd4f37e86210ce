"""A scheduler restarts with jobs running."""

from itertools import permutations

import pytest
from model.tree import Vertex, to_jgf
from support.checked import generate, load, on_hosts

from rgraph import ConflictError, IdSet, Request, UnknownResourceError


def test_a_partly_released_job_is_replayed_without_its_freed_ranks():
    def inventory():
        return generate("rack/node=4/core=4", hosts="box[0-3]")

    before = inventory()
    a = before.allocate("node=4", job="a").to_r()
    before.release("a", "0,2-3")
    b = before.allocate("node", job="b").to_r()

    for replays in permutations([("a", a, "0,2-3"), ("b", b, None)]):
        graph = inventory()
        graph.set_property("1-2", "fast")
        for job, r, released in replays:
            graph.claim(r, job=job, released=released)
        assert graph.explain("node=3").verdict == "busy"
        assert str(graph.match("node=1+").hosts) == "box[2-3]"
        graph.release("a", "1")
        assert str(graph.match("node=1+").hosts) == "box[1-3]"
        with pytest.raises(ConflictError) as error:
            graph.claim(b, job="c")
        assert "'b'" in str(error.value)
        assert "'c'" in str(error.value)


def test_a_job_is_replayed_onto_a_down_node():
    before = generate("node=6/core=4", hosts="fig[0-5]")
    r = before.allocate(on_hosts("core=2", "fig4"), policy="hinode").to_r()

    graph = generate("node=6/core=4", hosts="fig[0-5]")
    graph.mark_down("all")
    assert graph.claim(r, job="a").ids("core") == {4: IdSet("2-3")}
    graph.mark_up("0-3,5")
    graph.release("a")
    assert graph.match(on_hosts("core", "fig4")) is None
    graph.mark_up("fig4")
    assert graph.match(on_hosts("core=1+", "fig4")).amount("core") == 4


def test_a_job_on_an_unknown_rank_is_refused_whole():
    r = generate("node=8/core=4").allocate(on_hosts("node=2", "node[5,7]")).to_r()
    graph = generate("node=6/core=4")
    with pytest.raises(UnknownResourceError, match="7"):
        graph.claim(r, job="a")
    assert not graph.jobs
    assert graph.count("core", "allocated") == 0


@pytest.mark.parametrize(("ids", "shape"), [([0, -1], "node"), ([0, 0], "socket/core")])
def test_r_gives_back_cores_that_their_ids_do_not_identify(ids, shape):
    sockets = [Vertex("socket", i, [Vertex("core", id)]) for i, id in enumerate(ids)]
    graph = load(to_jgf(Vertex("cluster", 0, [Vertex("node", 0, sockets, own_rank=0)])))
    held = graph.allocate(shape, policy="hinode")
    r = held.to_r()
    graph.release(held.job)
    assert graph.claim(r, job=held.job) == held


def test_changes_since_the_topology_was_read_survive_a_restart(tmp_path):
    topology = generate("rack/[node=4/core=4;disk]", hosts="zed[0-3]")
    topology.set_property("all", "batch")
    graph = load(topology.to_r())
    held = graph.allocate("node", job="a")
    graph.remove_property("zed[0-1]", "batch")
    graph.set_property("zed[0-1]", "event")
    graph.mark_down("/cluster0/rack0/disk0")
    graph.save(tmp_path / "state")

    for each in (graph, load(tmp_path / "state")):
        assert each.jobs["a"] == held
        batch = Request("node=3", constraints={"properties": ["batch"]})
        event = Request("node=2", constraints={"properties": ["event"]})
        assert (each.explain(batch).verdict, each.explain(event).verdict) == ("impossible", "busy")
        assert not each["/cluster0/rack0/disk0"].is_up


def test_the_inventorys_properties_beat_the_topologys():
    topology = generate("rack/node=4/core=4", hosts="zed[0-3]")
    topology.set_property("all", "batch")
    r = topology.to_r()
    r["execution"]["properties"] = {"event": "0-1", "batch": "2-3"}
    assert [node.name for node in load(r).find(property="batch")] == ["zed2", "zed3"]
