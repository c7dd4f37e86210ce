import io
import json

import pytest
from support.documents import describe, paths, r_document

import rgraph
from rgraph import FormatError, IdSet

MIXED = {
    "version": 1,
    "execution": {
        "R_lite": [
            {"rank": "1,3", "children": {"core": "0-7", "gpu": "2-3"}},
            {"rank": "0,2", "children": {"core": "0-3"}},
        ],
        "nodelist": ["oak9,login1", "oak[2,5]"],
        "properties": {"+batch": "0-3", "big": "1,3"},
        "starttime": 0.0,
        "expiration": 1800.0,
    },
}
RACKS = "rack=2/node=2/socket=2/core=2"


def with_topology(document, graph):
    return document | {"scheduling": graph.to_jgf()}


def test_hosts_pair_with_ranks_in_rank_order():
    graph = rgraph.load(MIXED)
    nodes = [(n.rank, n.name, n.id, len(n.children)) for n in graph.find(type="node")]
    assert nodes == [(1, "login1", 1, 10), (3, "oak5", 5, 10), (0, "oak9", 9, 4), (2, "oak2", 2, 4)]
    assert dict(graph["oak5"].properties) == {"+batch": "", "big": ""}
    assert graph.expiration == 1800


def test_a_path_an_open_file_and_a_document_load_alike(tmp_path):
    text = json.dumps(MIXED)
    (tmp_path / "R").write_text(text)
    sources = [tmp_path / "R", str(tmp_path / "R"), io.StringIO(text), io.BytesIO(text.encode())]
    for source in sources:
        assert rgraph.load(source).to_r() == MIXED | {
            "execution": MIXED["execution"] | {"nodelist": ["oak9,login1,oak[2,5]"]}
        }


def test_load_takes_a_policy():
    assert rgraph.load(MIXED, policy="hinode").allocate("node").ranks == IdSet(0)


def test_an_allocation_has_nslots_and_no_local_properties():
    graph = rgraph.load(MIXED)
    graph.now = 100
    held = graph.allocate(rgraph.Request("slot=3/[core=2;gpu]", duration=60))
    assert held.to_r() == {
        "version": 1,
        "execution": {
            "R_lite": [
                {"rank": "1", "children": {"core": "0-3", "gpu": "2-3"}},
                {"rank": "3", "children": {"core": "0-1", "gpu": "2"}},
            ],
            "nodelist": ["login1,oak5"],
            "properties": {"big": "1,3"},
            "starttime": 100,
            "expiration": 160,
            "nslots": 3,
        },
    }


@pytest.mark.parametrize("shape", ["node/gpu", "node/memory=4"])
def test_an_allocation_with_no_cores_is_still_valid_r(shape):
    held = rgraph.generate("node/[core;gpu;memory=8{unit:GB}]").allocate(shape)
    assert held.to_r()["execution"]["R_lite"][0]["children"]["core"] == ""
    assert rgraph.load(held.to_r()).ranks == held.ranks


@pytest.mark.parametrize(
    ("shape", "needs_scheduling"),
    [
        ("node=2/[core=2;gpu]", False),
        ("node=2", False),
        (RACKS, True),
        ("node=2/[core;memory=8{unit:GB}]", True),
        ("[storage_node/core;node/core]", True),
        ("disk=2", True),
    ],
)
def test_a_graph_round_trips_with_scheduling_only_where_needed(shape, needs_scheduling):
    graph = rgraph.generate(shape)
    document = json.loads(json.dumps(graph.to_r()))
    assert ("scheduling" in document) == needs_scheduling
    assert describe(rgraph.load(document)) == describe(graph)


def test_status_and_property_values_round_trip():
    for change in (
        lambda graph: graph.mark_down("/cluster0/elm1/core2"),
        lambda graph: graph.set_property("elm0", "class", "2"),
        lambda graph: graph.set_property("/cluster0", "site"),
    ):
        graph = rgraph.load(r_document())
        change(graph)
        assert describe(rgraph.load(graph.to_r())) == describe(graph)


def test_an_empty_graph_round_trips():
    assert describe(rgraph.load(rgraph.Graph().to_r())) == describe(rgraph.Graph())


def test_scheduling_may_describe_excluded_ranks():
    topology = rgraph.generate(RACKS, hosts="elm[0-3]")
    graph = rgraph.load(with_topology(r_document("1,3", "elm[1,3]"), topology))
    assert paths(graph, "node") == ["/cluster0/rack0/elm1", "/cluster0/rack1/elm3"]
    assert graph.count("socket") == 4


def test_scheduling_may_have_the_ranks_of_an_enclosing_instance():
    parent = rgraph.generate(RACKS, hosts="elm[0-3]")
    parent.allocate("node")
    inherited = r_document("0-1", "elm[1-2]") | {"scheduling": parent.allocate("node=2").to_jgf()}
    graph = rgraph.load(inherited)
    assert {rank: node.path for rank, node in graph.by_rank.items()} == {
        0: "/cluster0/rack0/elm1",
        1: "/cluster0/rack1/elm2",
    }
    assert graph["/cluster0/rack1/elm2/socket1/core3"].rank == 1


def test_repeated_hosts_are_told_apart_by_rank():
    topology = rgraph.generate("rack=3/node/core=4", hosts="vm,vm,vm")
    graph = rgraph.load(with_topology(r_document("1-2", "vm,vm"), topology))
    assert [node.parent.name for node in graph.by_rank.values()] == ["rack1", "rack2"]


def test_a_host_under_another_name_is_found_by_rank():
    topology = rgraph.generate("rack=2/node/core=4", hosts="elm[0-1].example")
    graph = rgraph.load(with_topology(r_document(), topology))
    assert paths(graph, "node") == ["/cluster0/rack0/elm0", "/cluster0/rack1/elm1"]


def test_execution_decides_the_nodes_cores_gpus_and_properties():
    topology = rgraph.generate("rack/node/socket=2/[core=2;gpu]", hosts="elm0")
    topology.set_property("elm0", "batch")
    topology.set_property("elm0", "class", "2")
    document = r_document(children={"core": "1-4"}, properties={"event": "0", "class": "0"})
    graph = rgraph.load(with_topology(document, topology))
    assert [(core.parent.name, core.id) for core in graph.find("elm0", type="core")] == [
        ("socket0", 1),
        ("socket1", 2),
        ("socket1", 3),
        ("socket1", 4),
    ]
    assert graph.count("gpu") == 0
    assert dict(graph["elm0"].properties) == {"event": "", "class": "2"}
    assert graph["elm1"].path == "/cluster0/elm1"


@pytest.mark.parametrize(
    "scheduling", [{"writer": "tree:pool", "graph": 7}, {"children": []}, {}, None]
)
def test_another_writers_scheduling_is_ignored(scheduling):
    text = json.dumps(r_document() | {"scheduling": scheduling})
    assert describe(rgraph.load(io.StringIO(text))) == describe(rgraph.load(r_document()))


def test_a_large_inventory_stays_small():
    document = r_document("3-16386", "node[3-16386]", {"core": "0-95", "gpu": "0-3"})
    graph = rgraph.load(document)
    assert graph.count("core") == 16384 * 96
    assert len(json.dumps(graph.to_r())) < 300


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        ({"execution": {}}, "'version' is missing"),
        (r_document() | {"version": 2}, "version: expected 1, not 2"),
        ({"version": 1, "execution": []}, "execution: expected a mapping"),
        (r_document(R_lite=None), r"execution\.R_lite: expected a list"),
        (r_document(ranks=0), r"R_lite\[0\]\.rank: expected an idset"),
        (r_document(ranks="1-x"), r"R_lite\[0\]\.rank: .*1-x"),
        (r_document(children={"core": 4}), r"R_lite\[0\]\.children\['core'\]"),
        (r_document(children={"core": "0-4000000000"}), "R_lite.*the most is"),
        (r_document(R_lite=[{"rank": "0", "children": {}}] * 2), r"R_lite\[1\].*listed twice"),
        (
            r_document(R_lite=[{"rank": r, "children": {}} for r in ("0", "4-6", "1", "5-9", "0")]),
            r"R_lite\[3\]\.rank: rank 5 is listed twice",
        ),
        (r_document("0-3", "elm[0-2]"), "nodelist: 3 hosts for 4 ranks"),
        (r_document(hosts="elm[0-4000000000]"), "4000000001 hosts for 2 ranks"),
        (r_document("0-4000000000", "elm[0-4000000000]"), "too many ranks"),
        (r_document("4294967295", "elm0"), "rank"),
        (r_document(hosts="elm[0-"), r"nodelist\[0\]"),
        (r_document(hosts=None), r"nodelist\[0\]"),
        (r_document(properties={"a|b": "0"}), r"properties: property 'a\|b'"),
        (r_document(properties={"a": [0]}), r"properties\['a'\]"),
        (r_document(expiration="soon"), "expiration: .*'soon'"),
        (r_document(expiration=float("nan")), "expiration: .*nan"),
        (r_document(starttime=9, expiration=8), "not after the starttime"),
        (r_document() | {"scheduling": 7}, "scheduling: expected a mapping"),
        (r_document() | {"scheduling": {"graph": {"nodes": 7}}}, r"scheduling\.graph\.nodes"),
        ({"resources": []}, "neither R"),
    ],
)
def test_malformed_r_is_refused_with_its_place(document, complaint):
    with pytest.raises(FormatError, match=complaint):
        rgraph.load(document)


@pytest.mark.parametrize("text", ["", "[]", "{", '["graph"]', '{"version": 1, "execution": 7}'])
def test_a_refusal_names_the_file(tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(FormatError, match=r"bad\.json"):
        rgraph.load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("source", "format"), [(None, None), (7, None), (MIXED, "jgf"), (MIXED, "xml"), (MIXED, [])]
)
def test_a_wrong_source_or_format_is_refused(source, format):
    with pytest.raises(FormatError):
        rgraph.load(source, format=format)


def nested(held, cores, scheduling):
    """The inventory of the instance that a job runs, as Flux makes it from the job's R."""
    execution = held.to_r()["execution"]
    for entry in execution["R_lite"]:
        entry["children"]["core"] = cores
    return {"version": 1, "execution": execution, "scheduling": scheduling}


def sockets_of(graph, type):
    return [(vertex.parent.name, vertex.id) for vertex in graph.find(type=type)]


def test_cores_stay_on_their_sockets_through_two_nested_instances():
    graph = rgraph.generate("node/socket=2/[core=8;gpu=3]")
    graph.allocate("socket=2/[core=4;gpu]")
    held = graph.allocate("socket=2/[core=3;gpu=2]")
    child = rgraph.load(nested(held, "0-5", held.to_jgf()))
    assert sockets_of(child, "core") == [(f"socket{i // 3}", i) for i in range(6)]
    assert sockets_of(child, "gpu") == [(f"socket{i // 3}", i) for i in (1, 2, 4, 5)]
    child.allocate("socket=2/[core=2;gpu]")
    held = child.allocate("socket=2/[core;gpu]")
    grandchild = rgraph.load(nested(held, "0-1", held.to_jgf()))
    assert sockets_of(grandchild, "core") == [("socket0", 0), ("socket1", 1)]
    assert sockets_of(grandchild, "gpu") == [("socket0", 2), ("socket1", 5)]


def test_a_nested_instance_that_cannot_tell_which_cores_it_has_gets_no_sockets_or_memory():
    graph = rgraph.generate("rack/node/[socket=2/core=4;memory=8{unit:GB}]")
    graph.allocate("core=4")
    child = rgraph.load(nested(graph.allocate("core=2"), "0-1", graph.to_jgf()))
    assert paths(child, "core") == [f"/cluster0/rack0/node0/core{i}" for i in range(2)]
    assert child.count("memory") == 0


def slot(label, count, *children):
    return {"type": "slot", "label": label, "count": count, "with": list(children)}


def one(type, *children):
    return {"type": type, "count": 1} | ({"with": list(children)} if children else {})


NESTED_SLOTS = [slot("outer", 2, one("ssd"), one("node", slot("inner", 4, one("core"))))]
SIBLING_SLOTS = [slot("compute", 3, one("core")), slot("storage", 2, one("ssd"))]


@pytest.mark.parametrize(
    ("resources", "labels", "nslots"),
    [
        (NESTED_SLOTS, ["inner"], 8),
        (NESTED_SLOTS, ["outer"], 2),
        (NESTED_SLOTS, ["inner", "outer"], 8),
        (NESTED_SLOTS, [], 8),
        (SIBLING_SLOTS, ["compute"], 3),
        (SIBLING_SLOTS, ["compute", "storage"], 5),
        ([slot("nodes", 2, one("node", slot("task", 3, one("core"))))], ["task"], 6),
    ],
)
def test_nslots_counts_the_slots_that_tasks_run_in(resources, labels, nslots):
    tasks = [{"command": ["app"], "slot": label, "count": {"per_slot": 1}} for label in labels]
    jobspec = {"version": 999, "resources": resources, "tasks": tasks, "attributes": {}}
    held = rgraph.generate("chassis=2/[ssd=4;node=2/core=8]").allocate(jobspec)
    assert held.to_r()["execution"]["nslots"] == nslots


def test_a_topology_and_a_claim_may_be_a_list_of_graphs():
    original = rgraph.generate("rack/node/[core;memory=4{unit:GB}]")
    graph = rgraph.load(original.to_r() | {"scheduling": {"graphs": [original.to_jgf()["graph"]]}})
    assert describe(graph) == describe(original)
    held = original.allocate("memory=3")
    assert graph.claim({"graphs": [held.to_jgf()["graph"]]}, job=1) == held


def test_a_nested_instance_pairs_hosts_of_one_name_in_order():
    parent = rgraph.generate("rack=3/node/core", hosts=["vm"] * 3)
    parent.allocate("node")
    inherited = r_document("0-1", "vm,vm") | {"scheduling": parent.allocate("node=2").to_jgf()}
    assert [node.parent.id for node in rgraph.load(inherited).by_rank.values()] == [1, 2]


def test_plain_nodes_are_read_back_in_their_order():
    graph = rgraph.generate("node=2/core=2", ranks="7-8", hosts="n[7-8]")
    for rank, cores in (3, 4), (4, 2), (1, 2):
        graph.add("/cluster0", f"node/core={cores}", ranks=str(rank), hosts=f"n{rank}")
    document = graph.to_r()
    assert "scheduling" not in document
    assert [node.rank for node in rgraph.load(document).find(type="node")] == [7, 8, 3, 4, 1]
