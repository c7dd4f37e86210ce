"""A down resource is never handed out, and only its own source brings it back."""

import pytest
from support.checked import checked, generate, on_hosts
from support.documents import r_document

from rgraph import IdSet, Request
from rgraph.adapters.acquire import AcquireAdapter


def fed(ranks, hosts, up):
    adapter = AcquireAdapter()
    checked(adapter.graph)
    adapter.apply({"resources": r_document(ranks, hosts), "up": up})
    return adapter


def test_ranks_with_gaps_are_not_taken_to_run_from_zero():
    adapter = fed("2-3,7,40", "elm[2,3,7,40]", up="2-3,7")
    graph = adapter.graph
    assert graph.allocate("node=4") is None
    assert graph.explain("node=4").verdict == "down"
    assert [node.name for node in graph.find(type="node", state="down")] == ["elm40"]

    adapter.apply({"up": "40"})
    held = graph.allocate("node=4")
    assert held.ranks == IdSet("2-3,7,40")

    graph.release(held.job)
    graph.mark_down("all")
    assert graph.down == graph.ranks == IdSet("2-3,7,40")
    assert not graph.up


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize(
    "constraints", [{"properties": ["^big"]}, {"hostlist": ["ash[2-3]"]}, {"ranks": ["2-3"]}]
)
def test_a_constraint_does_not_revive_a_node(constraints, copied):
    graph = generate("node=4/core=4", hosts="ash[0-3]")
    graph.set_property("ash[0-1]", "big")
    graph.mark_down("ash2")
    graph = graph.copy() if copied else graph
    assert graph.allocate(Request("node=2", constraints=constraints)) is None
    assert graph.explain(Request("node=2", constraints=constraints)).verdict == "down"
    assert list(graph.allocate(Request("node", constraints=constraints)).hosts) == ["ash3"]


def test_a_parents_status_and_a_childs_are_separate_facts():
    graph = generate("rack=2/node=2/core=4", hosts="fir[0-3]")
    rack = "/cluster0/rack0"

    def usable():
        assert graph.count("node", "free") == len(graph.match("node=1+").ranks)
        return str(graph.match("node=1+").hosts)

    graph.mark_down("fir0")
    graph.mark_down("fir0")
    assert usable() == "fir[1-3]"
    graph.mark_down(rack, reason="power")
    assert usable() == "fir[2-3]"
    assert graph[f"{rack}/fir1/core0"].why_down == [(rack, "admin", "power")]
    assert graph.mark_up("fir1") == 0
    assert usable() == "fir[2-3]"
    graph.mark_up(rack)
    assert usable() == "fir[1-3]"
    assert [graph.mark_up("fir0"), graph.mark_up("fir0")] == [1, 0]
    assert usable() == "fir[0-3]"


def test_a_node_that_is_down_twice_over_is_counted_once():
    graph = generate("rack=2/node/core", policy="low")
    graph.mark_down("node0")
    graph.mark_down("/cluster0/rack0")
    assert graph.count("node", "down") == 1
    assert str(graph.allocate("node{x}").hosts) == "node1"


def test_a_whole_node_comes_without_its_down_core_which_then_stays_blocked():
    graph = generate("node/core=2", policy="low")
    graph.mark_down("/cluster0/node0/core0")
    held = graph.allocate("node{x}")
    assert held.ids("core") == {0: IdSet(1)}
    graph.mark_up("/cluster0/node0/core0")
    assert graph.match("core") is None
    graph.release(held.job)
    assert graph.match("core=2")


def test_a_removed_node_is_not_merely_down():
    adapter = fed("0-3", "nut[0-3]", up="0-3")
    graph = adapter.graph
    graph.allocate(on_hosts("node=2", "nut[2-3]"), job="a")

    adapter.apply({"down": "3"})
    assert graph.explain("node=4").verdict == "down"
    adapter.apply({"shrink": "3"})
    assert graph.explain("node=4").verdict == "impossible"
    assert graph.jobs["a"].ranks == IdSet(2)

    graph.release("a", "2-3")
    assert not graph.jobs
    assert graph.count("node", "free") == 3


def test_satisfiable_ignores_outages_and_jobs_but_not_size():
    graph = generate("node=2/core", policy="low")
    graph.mark_down("node0")
    graph.allocate("node")
    assert graph.satisfiable("node=2{x}")
    assert graph.satisfiable(on_hosts("node", "node1"))
    assert not graph.satisfiable("node=3{x}")
    assert graph.reserve("node=3{x}") is None
