"""Requests with alternatives, other subsystems, and the policies that don't go by id alone."""

import pickle

import pytest

import rgraph
from rgraph import FormatError, IdSet, Request


def amounts(held):
    return held and (held.amount("core"), held.amount("gpu"))


def test_the_first_xor_slot_is_tried_everywhere_before_the_second():
    graph = rgraph.generate("node=2/[core=4;gpu]")
    request = Request("node/[xor_slot/[core;gpu];xor_slot/core=3]")
    got = [amounts(graph.allocate(request)) for _ in range(5)]
    assert got == [(1, 1), (1, 1), (3, 0), (3, 0), None]
    assert graph.explain(request).verdict == "busy"


def test_a_reservation_takes_the_xor_slot_that_starts_soonest():
    graph = rgraph.generate("node/[core;gpu]")
    graph.allocate(Request("gpu", duration=50))
    graph.allocate(Request("core", duration=20))
    held = graph.reserve(Request("[xor_slot/gpu;xor_slot/core]", duration=5))
    assert (held.start, amounts(held)) == (20, (1, 0))


def test_an_impossible_xor_slot_does_not_hide_a_possible_one():
    graph = rgraph.generate("node/core")
    graph.mark_down(0)
    assert graph.satisfiable("[xor_slot/fpga;xor_slot/core]")
    assert graph.explain("[xor_slot/fpga;xor_slot/core]").verdict == "down"


def test_too_many_xor_choices_are_refused():
    with pytest.raises(FormatError, match="more than 256 ways"):
        Request(f"[{';'.join(['node/[xor_slot/core;xor_slot/gpu]'] * 40)}]")


@pytest.mark.parametrize("policy", ["lonode", "high", "first", "locality", "variation"])
def test_flexible_slots_are_mixed_to_make_as_many_as_possible(policy):
    graph = rgraph.generate("node/[core=18;gpu]", policy=policy)

    def mixed(count):
        return Request(f"[slot={count}/core=10;slot={count}/[core=4;gpu]]", flexible=True)

    assert amounts(graph.match(mixed(2))) == (14, 1)
    assert graph.match(mixed(2)).to_r()["execution"]["nslots"] == 2
    assert graph.match(mixed(3)) is None
    assert "3 slots of 10 cores, or 4 cores and 1 gpu" in str(graph.explain(mixed(3)))


def test_a_form_alone_is_found_where_forms_overlap():
    graph = rgraph.generate("node/socket=2/[core=2;gpu]")
    request = Request("[slot/[core;gpu=2];slot=2/socket]", flexible=True)
    assert graph.match(request).amount("socket") == 2


def test_options_survive_deriving_printing_and_pickling():
    request = Request(Request("[slot/core;slot/gpu]", flexible=True), subsystem="power")
    assert repr(request) == "Request('[slot/core;slot/gpu]', subsystem='power', flexible=True)"
    with pytest.raises(FormatError, match="flexible"):
        Request("node", flexible="no")
    assert pickle.loads(pickle.dumps(request)) == request != Request("[slot/core;slot/gpu]")


def powered():
    """Each node is in a rack, and also draws on a pdu that has 3 units of power."""
    types = {"c": "cluster", "rack": "rack", "pdu": "pdu", "power": "power"}
    nodes = [{"id": key, "metadata": {"type": type, "id": 0}} for key, type in types.items()]
    nodes[-1]["metadata"] |= {"size": 3, "divisible": True}
    contains, feeds = [("c", "rack")], [("pdu", "power")]
    for i in range(2):
        nodes.append({"id": f"n{i}", "metadata": {"type": "node", "id": i, "rank": i}})
        nodes.append({"id": f"c{i}", "metadata": {"type": "core", "id": 0, "rank": i}})
        contains += [("rack", f"n{i}"), (f"n{i}", f"c{i}")]
        feeds.append(("pdu", f"n{i}"))
    edges = [{"source": a, "target": b} for a, b in contains]
    edges += [{"source": a, "target": b, "metadata": {"subsystem": "power"}} for a, b in feeds]
    return rgraph.load({"graph": {"nodes": nodes, "edges": edges}})


def test_each_subsystem_is_searched_alone_and_they_share_one_schedule():
    graph, request = powered(), Request("[node;power=2]", subsystem="power")
    assert not graph.satisfiable("power")
    assert not graph.satisfiable(Request("core", subsystem="power"))
    held = graph.allocate(request)
    assert (held.ranks, held.amount("power")) == (IdSet(0), 2)
    assert graph.explain(request).type == "power"
    assert graph.allocate("core").ranks == IdSet(1)
    twin = pickle.loads(pickle.dumps(graph))
    twin.check()
    assert twin.jobs[1].to_jgf() == held.to_jgf()
    assert {node["metadata"]["type"] for node in held.to_jgf()["graph"]["nodes"]} == {
        "pdu",
        "node",
        "power",
    }


def test_a_down_or_held_rack_hides_its_nodes_from_other_subsystems():
    graph, request = powered(), Request("node", subsystem="power", duration=10)
    graph.downtime("/cluster0/rack0", 0, 30)
    assert graph.match(request, reserve=True).start == 30
    graph.mark_down("/cluster0/rack0")
    assert graph.match(request, reserve=True) is None


def test_an_outage_in_the_searched_subsystem_is_named():
    graph = powered()
    graph.mark_down("/pdu0")
    assert graph.explain(Request("node", subsystem="power")).down == ["/pdu0"]
    assert graph.explain("node").verdict == "fits"


def test_variation_takes_the_best_classes_first():
    graph = rgraph.generate("node=4/core=3", policy="variation")
    for rank, value in {1: "fast", 2: "7", 3: "2"}.items():
        graph.set_property(rank, "perf_class", value)
    graph.set_property("/cluster0/node1/core2", "perf_class", "1")
    assert [str(graph.match(f"node={n}").ranks) for n in (1, 2, 3)] == ["3", "2-3", "0,2-3"]
    assert graph.match("core").ids("core") == {1: IdSet(2)}


def test_locality_takes_from_the_start_of_the_highest_run():
    graph = rgraph.generate("node=8/core=2", policy="locality")
    graph.mark_down(4)
    assert [str(graph.match(f"node={n}").ranks) for n in (2, 4)] == ["5-6", "0,5-7"]
    assert graph.match("node/core").ids("core") == {5: IdSet(1)}


@pytest.mark.parametrize(
    ("custom", "named"),
    [
        ("policy=low", "low"),
        ("node_centric=true policy=high node_exclusive=false", "hinode"),
        ("policy=low node_centric=true node_exclusive=true", "lonodex"),
        ("policy=high node_centric=true node_exclusive=true stop_on_1_matches=true", "firstnodex"),
    ],
)
def test_a_custom_policy_sets_the_same_switches(custom, named):
    graph = rgraph.generate("node=3/core=4", hosts="a2,a9,a5")
    assert graph.match("slot=3/core", policy=custom) == graph.match("slot=3/core", policy=named)


def test_a_custom_policy_with_no_name_is_saved():
    graph = rgraph.generate("node=3/core=4", policy="policy=low node_exclusive=true")
    assert pickle.loads(pickle.dumps(graph)).allocate("slot=2/core").amount("core") == 8


@pytest.mark.parametrize("text", ["policy", "node_centric=true", "policy=low x=1", "policy=mid"])
def test_a_bad_custom_policy_is_refused(text):
    with pytest.raises(FormatError, match="policy"):
        rgraph.Graph(policy=text)
