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


NODE0 = "/cluster0/rack0/node0"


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
            ("core", 56, 48, None),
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
            "node{x}/core{-x}",
            "impossible: it has `exclusive: false` under an exclusive term",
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
    why = graph.explain(shape.format("core=2{-x};node/core{x};core{-x}"))
    assert (why.verdict, why.down + why.jobs) == (verdict, [core if verdict == "down" else "a"])


def test_the_room_for_a_gang_is_not_what_a_greedy_count_makes_it():
    """Taking granules by id cuts one member fewer than there is room for."""
    vertices, edges = {"top": {"type": "cluster", "name": "cluster0"}}, []
    for rank, sizes in enumerate([(2, 8, 1), (2, 8)]):
        node = f"node{rank}"
        inside = {f"core{i}": {"type": "core"} for i in range(4)}
        inside |= {f"memory{i}": {"type": "memory", "size": size} for i, size in enumerate(sizes)}
        vertices[node] = {"type": "node", "name": node, "rank": rank}
        vertices |= {f"{node}/{name}": {"name": name, **each} for name, each in inside.items()}
        edges += [f"top {node}", *(f"{node} {node}/{name}" for name in inside)]
    graph = rgraph.load(jgf_document(vertices, edges))
    for request in (rgraph.Gang("[core;memory=3]", 5), "slot=5/[core;memory=3]"):
        why = graph.explain(request)
        assert (why.verdict, why.needed, why.available, why.in_slots) == ("impossible", 5, 3, True)


@pytest.mark.parametrize(
    ("cluster", "request_", "words", "figures"),
    [
        (
            "node=2/[core=64;gpu=4]",
            "node=2/slot=8/[core=2;gpu]",
            "at best /cluster0/node0 has room for 4 of the 8 slots, limited by gpu",
            ("gpu", 8, 4, True),
        ),
        (
            "node=2/core=12",
            "node/slot=8/core=2",
            "at best /cluster0/node0 has room for 6 of the 8 slots",
            ("core", 16, 12, False),
        ),
        (
            "node=2/socket=2/core=24",
            Request("node/slot=3/core=16", spill=False),
            "room for 2 of the 3 slots; it could fit if its slots could spill",
            ("core", 3, 2, True),
        ),
        (
            "node=2/socket=2/core=24",
            "node/slot=4/core=16",
            "room for 3 of the 4 slots",
            ("core", 64, 48, False),
        ),
        (
            "node=2/core=4",
            "[node{x}/core;node=2{x}/core=4]",
            "that is 3 nodes in all, and there are 2",
            ("node", 3, 2, False),
        ),
        (
            "node=2/core=4",
            "[slot=2/core=3;slot/core=2]",
            "and there is no room for all of that together",
            (None, 0, 0, False),
        ),
        (
            "node=2/core=4",
            "node/[slot/core=3;slot/core=2]",
            "that takes 5 cores in all, and /cluster0/node0 has 4",
            ("core", 5, 4, False),
        ),
        (
            "node=2/[socket/core=2;gpu]",
            "[socket/core=2;gpu=2]",
            "needs 1 socket (with 2 cores) and 2 gpus together in one node",
            ("gpu", 2, 1, False),
        ),
        (
            "node/memory=500000{unit:MB}",
            "memory=600{unit:GB}",
            "has 500 of the 600 GB of memory",
            ("memory", 600, 500, False),
        ),
    ],
)
def test_figures_tell_what_the_graph_has(cluster, request_, words, figures):
    why = rgraph.generate(cluster).explain(request_)
    assert words in str(why)
    assert (why.type, why.needed, why.available, why.in_slots) == figures


def test_a_node_with_nothing_to_give_is_explained_by_its_outages():
    graph = rgraph.generate("node=2/core=2")
    dead = ["/cluster0/node0/core0", "/cluster0/node0/core1"]
    graph.mark_down([*dead, "/cluster0/node1/core0"])
    assert graph.explain("node=2").down == dead


def test_a_node_that_has_the_cores_but_also_a_job_is_not_said_to_lack_them():
    graph = rgraph.generate("node/core=4")
    graph.allocate("core")
    assert "needs 1 idle node with 2 free cores" in str(graph.explain("slot/node/core=2"))
    assert "only idle nodes" in str(graph.explain("node/core=2", policy="lonodex"))


def test_spilling_is_offered_only_if_it_would_do():
    graph = rgraph.generate("node/socket=2/core=4")
    graph.mark_down(["/cluster0/node0/socket0/core0"])
    graph.allocate(Request("core=2"), under="/cluster0/node0/socket1")
    assert "it would start now if its slots could spill" in str(graph.explain("core=4"))
    assert "spill" not in str(graph.explain("core=6"))


@pytest.mark.parametrize(
    ("request_", "meant"),
    [
        ("gpus=2", "gpu"),
        ("node/GPU", "gpu"),
        ("cpu=2", "core"),
        (rgraph.Gang("node", 2, within="racks"), "rack"),
        (rgraph.Gang("node", 2, slices={"Rack": 2}), "rack"),
        (Request("node", constraints={"properties": ["Fast"]}), "fast"),
    ],
)
def test_the_near_name_is_offered(request_, meant):
    graph = rgraph.generate("rack/node=2/[core=2;gpu=2]")
    graph.set_property("node0", "fast")
    assert f"did you mean '{meant}'?" in str(graph.explain(request_))


@pytest.mark.parametrize("shape", ["node/gpu", "gpu=8", "node=2", "rack/[node/gpu;node/gpu]"])
def test_a_window_ahead_is_told_with_the_duration_that_would_fit(shape):
    graph = rgraph.generate("rack/node=2/gpu=8")
    graph.now = 100
    window = graph.downtime("all", 700, 760)
    why = graph.explain(shape)
    assert str(why) == (
        "busy: there is room for it until 700, but it has no time limit; a duration of 600 seconds "
        f"or less would fit; maintenance window {window} (from 700) is in the way"
    )
    assert (why.type, why.needed, why.available) == ("time", float("inf"), 600)


def test_a_reservation_ahead_lowers_no_count_of_what_is_free():
    graph = rgraph.generate("node/gpu=8")
    graph.allocate(Request("gpu=2", duration=50), job="a")
    graph.reserve(Request("gpu=8", duration=50), job="b")
    why = graph.explain("gpu=7")
    assert (why.type, why.available) == ("gpu", graph.count("gpu", "free"))
    assert str(why).endswith("job a and reservation b (from 50) are in the way")
    assert graph.explain(Request("gpu", duration=60)).available == 50


@pytest.mark.parametrize(
    "request_",
    ["core=3", "rack/node/core=3", "[node/core=3;core]", rgraph.Gang("core", 3, within="rack")],
)
def test_nothing_outside_under_is_named(request_):
    graph = rgraph.generate("rack=2/node/core=4")
    graph.allocate("core=2", job="outside")
    graph.allocate("core=3", job="inside")
    why = graph.explain(request_, under="/cluster0/rack1")
    assert why.jobs == ["inside"]
    assert "rack0" not in str(why)


def test_a_search_that_gives_up_is_not_called_impossible():
    graph = rgraph.generate("node=4/core=200")
    parts = [*range(101, 106), *[1] * 64]  # more than the exact search takes
    shape = f"[{';'.join(f'slot/core={size}' for size in parts)}]"
    why = graph.explain(shape)
    assert graph.satisfiable(shape)
    assert (why.verdict, why.certain, why.type) == ("busy", False, None)
    assert "gave up before it found room, and a fit may exist" in str(why)
