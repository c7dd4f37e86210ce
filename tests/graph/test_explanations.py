import pytest
from support.documents import jgf_document

import rgraph
from rgraph import Request


@pytest.fixture
def graph():
    graph = rgraph.generate("rack=2/node=4/[core=16;gpu=4;memory=256{unit:GB}]")
    graph.mark_down("/cluster0/rack0", reason="power work")
    graph.allocate("node=2/[core=8;gpu=4]", job="train")
    graph.allocate(Request("memory=10", constraints={"ranks": ["4"]}), job="cache")
    graph.expiration = 1000
    return graph


NODE0, NODE4 = "/cluster0/rack0/node0", "/cluster0/rack1/node4"


@pytest.mark.parametrize(
    ("request_", "sentence", "figures"),
    [
        ("core", "fits: there is room for it now", (None, 0, 0, None)),
        (
            "node=3/gpu=4",
            "busy: needs 3 nodes with 4 free gpus and 2 have them; job train is in the way",
            ("node", 3, 2, None),
        ),
        (
            "rack/node=3",
            "busy: needs 1 rack with 3 free nodes and none has them; at best /cluster0/rack1 has "
            "2 of the 3 free nodes; jobs cache and train are in the way",
            ("node", 3, 2, "/cluster0/rack1"),
        ),
        (
            "slot=7/core=8",
            "busy: needs 7 slots of 8 free cores, and 6 fit; job train is in the way",
            ("core", 56, 48, NODE4),
        ),
        (
            "node=5",
            "down: needs 5 working nodes and there are 4; /cluster0/rack0 (power work) is down",
            ("node", 5, 4, None),
        ),
        (
            "[core;memory=300]",
            "impossible: needs 1 core and 300 units of memory together in one place; "
            f"at best {NODE0} has 256 of the 300 units of memory",
            ("memory", 300, 256, NODE0),
        ),
        (
            "fpga",
            "impossible: needs 1 fpga and there are none; the graph has no fpga",
            ("fpga", 1, 0, None),
        ),
        (
            Request("node", constraints={"properties": ["big"]}),
            "impossible: needs 1 node and there are none; the constraints allow none of 8 nodes, "
            "and there is no node with the property 'big'",
            ("node", 1, 0, None),
        ),
        (
            Request("core", duration=1001),
            "impossible: needs 1001 seconds and the graph expires in 1000",
            ("time", 1001, 1000, None),
        ),
        (
            "slot/node{-x}",
            "impossible: it has `exclusive: false` under a slot or an exclusive term",
            (None, 0, 0, None),
        ),
    ],
)
def test_the_sentence_and_its_figures(graph, request_, sentence, figures):
    why = graph.explain(request_)
    assert isinstance(why, rgraph.Explanation)
    assert str(why) == sentence
    assert (why.type, why.needed, why.available, why.where) == figures


def test_free_cores_here_and_free_gpus_there():
    graph = rgraph.generate("node=2/[core=4;gpu]")
    graph.allocate("core=4", job="cores")
    graph.allocate("gpu", job="gpu", policy="hinode")
    why = graph.explain("[core;gpu]")
    assert (why.type, why.where, why.jobs) == ("gpu", "/cluster0/node1", ["cores", "gpu"])


def test_an_outage_that_costs_the_request_nothing_is_not_blamed():
    graph = rgraph.generate("node=2/[core=4;gpu]")
    graph.mark_down(["/cluster0/node0/gpu0", "/cluster0/node1/core3"])
    assert graph.explain("node=2/core=4").down == ["/cluster0/node1/core3"]


def test_a_gang_with_a_leader_names_the_jobs_on_nodes_that_the_leader_would_not_take():
    graph = rgraph.generate("node=3/[gpu=2;disk]")
    graph.allocate(Request("disk", constraints={"ranks": ["1"]}), job="a")
    graph.allocate(Request("disk", constraints={"ranks": ["2"]}), job="b")
    why = graph.explain(rgraph.Gang("node", 2, leader="gpu"))
    assert (why.verdict, why.jobs) == ("busy", ["a", "b"])


def test_an_outage_is_named_under_a_type_that_nests_in_itself():
    graph = rgraph.generate("rack/node/[bus/[bus;gpu;disk];core]")
    graph.mark_down("/cluster0/rack0/node0/bus0/gpu0")
    why = graph.explain("rack/bus/[gpu{-x};slot/disk]")
    assert (why.verdict, why.down) == ("down", ["/cluster0/rack0/node0/bus0/gpu0"])


@pytest.mark.parametrize("verdict", ["down", "busy"])
@pytest.mark.parametrize("shape", ["[{}]", "rack/[{}]"])
def test_what_keeps_a_competing_condition_from_being_met_is_named(shape, verdict):
    graph = rgraph.generate("rack/node/core=2")
    core = "/cluster0/rack0/node0/core1"
    if verdict == "down":
        graph.mark_down(core)
    else:
        graph.allocate("core", job="a", policy="high")
    why = graph.explain(shape.format("core{-x};node/core{x};core{-x}"))
    assert (why.verdict, why.down + why.jobs) == (verdict, [core if verdict == "down" else "a"])


def test_an_outage_is_named_if_it_only_sways_the_policy_that_seats_a_gang():
    """With cores the scarcest type, `spread` takes granules by id, and cuts one member fewer."""
    vertices, edges = {"top": {"type": "cluster", "name": "cluster0"}}, []
    for rank, sizes in enumerate([(2, 8, 1), (2, 8)]):
        node = f"node{rank}"
        inside = {f"core{i}": {"type": "core"} for i in range(4)}
        inside |= {f"memory{i}": {"type": "memory", "size": size} for i, size in enumerate(sizes)}
        vertices[node] = {"type": "node", "name": node, "rank": rank}
        vertices |= {f"{node}/{name}": {"name": name, **each} for name, each in inside.items()}
        edges += [f"top {node}", *(f"{node} {node}/{name}" for name in inside)]
    graph = rgraph.load(jgf_document(vertices, edges))
    gang = rgraph.Gang("[core;memory=3]", 3)
    assert graph.explain(gang, policy="spread").verdict == "fits"
    graph.mark_down("/cluster0/node1/core0")
    why = graph.explain(gang, policy="spread")
    assert (why.verdict, why.down) == ("down", ["/cluster0/node1/core0"])


def test_a_term_that_is_short_only_beside_its_siblings_is_said_to_be():
    why = rgraph.generate("node=2/core=4").explain("[node{x}/core;node=2{x}/core=4]")
    assert "needs 2 nodes with 4 cores and 1 has them, once its earlier terms are met" in str(why)
    assert "earlier" not in str(
        rgraph.generate("node=2/core=4").explain("[node{x}/core;node{x}/core=5]")
    )
