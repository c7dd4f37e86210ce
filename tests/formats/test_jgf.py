import io
import json

import pytest
from support.documents import describe, jgf_document, paths

import rgraph
from rgraph import FormatError, IdSet

POWERED = jgf_document(
    {
        "panel": {"type": "panel", "id": 0},
        "root": {"type": "cluster", "basename": "tiny", "id": 0},
        "a": {"type": "rack", "id": 0, "properties": {"row": "7"}},
        "b": {"type": "rack", "id": 1},
        "node": {"type": "node", "name": "elm03", "rank": 5},
        "socket": {"type": "socket", "id": 0, "rank": -1},
        "core0": {"type": "core", "id": 0, "rank": 5},
        "core1": {"type": "core", "id": 1, "rank": 5, "status": 1},
        "memory": {"type": "memory", "id": 0, "rank": 5, "size": 16, "unit": "GB"},
        "store": {"type": "store", "id": 0, "size": 100, "divisible": True},
        "watts": {"type": "power", "id": 0, "size": 10},
    },
    [
        *("panel node power", "panel watts power", "root a", "root b", "a node", "a store"),
        *("b store", "node socket", "socket core0", "socket core1", "node memory"),
    ],
)


def by_path(document):
    """A document's vertices and edges, without its arbitrary keys."""
    metadata = {node["id"]: node["metadata"] for node in document["graph"]["nodes"]}
    names = {
        key: next(iter(each["paths"].values())).split("/")[-1] for key, each in metadata.items()
    }
    edges = {
        (names[edge["source"]], names[edge["target"]], *edge.get("metadata", {}).values())
        for edge in document["graph"]["edges"]
    }
    return {names[key]: each for key, each in metadata.items()}, edges


def chain(length):
    vertices = {str(i): {"type": "level", "id": i} for i in range(length)}
    return jgf_document(vertices, [f"{i} {i + 1}" for i in range(length - 1)])


def single(**metadata):
    return jgf_document({"0": {"type": "node", **metadata}}, [])


def test_every_field_is_read():
    graph = rgraph.load(POWERED)
    node = graph["elm03"]
    assert (node.path, node.id, node.rank) == ("/tiny0/rack0/elm03", 3, 5)
    assert graph["/tiny0/rack0/elm03/socket0"].rank == 5
    assert dict(node.parent.properties) == {"row": "7"}
    assert graph.outages == [("/tiny0/rack0/elm03/socket0/core1", "admin", "")]
    assert graph.allocate("node/memory=3").amount("memory") == 16
    assert graph.allocate("store=3").amount("store") == 3


def test_every_field_is_written_back():
    written = rgraph.load(POWERED).to_jgf()
    vertices, edges = by_path(written)
    assert vertices["elm03"] == {
        "type": "node",
        "name": "elm03",
        "id": 3,
        "rank": 5,
        "paths": {"containment": "/tiny0/rack0/elm03", "power": "/panel0/elm03"},
    }
    assert vertices["socket0"]["rank"] == -1
    assert vertices["core1"]["status"] == 1
    assert vertices["store0"]["divisible"] is True
    assert vertices["power0"]["paths"] == {"power": "/panel0/power0"}
    assert {("panel0", "elm03", "power"), ("rack0", "store0"), ("rack1", "store0")} < edges
    assert len(edges) == len(POWERED["graph"]["edges"])
    assert rgraph.load(io.StringIO(json.dumps(written))).to_jgf() == written


def test_links_survive_a_trip_through_r():
    graph = rgraph.load(POWERED)
    assert rgraph.load(graph.to_r()).to_jgf() == graph.to_jgf()


def test_an_allocation_is_its_vertices_and_their_ancestors():
    graph = rgraph.generate("node=2/[core=2;memory=64{unit:GB}]", hosts="elm[4-5]")
    vertices, edges = by_path(graph.allocate("node/[core;memory=8]").to_jgf())
    assert edges == {("cluster0", "elm4"), ("elm4", "core0"), ("elm4", "memory0")}
    assert [name for name, each in vertices.items() if "exclusive" in each] == ["core0", "memory0"]
    assert (vertices["elm4"]["basename"], vertices["memory0"]["size"]) == ("elm", 8)


def test_names_and_ids_that_are_left_out():
    vertices = {
        "0": {"type": "cluster", "paths": {"containment": "/mini"}},
        "21": {"type": "ssd", "paths": {"containment": "/mini/ssd2"}},
        "22": {"type": "ssd", "uniq_id": 9},
        "23": {"type": "ssd", "name": "nvme4"},
        "spare": {"type": "ssd"},
    }
    graph = rgraph.load(jgf_document(vertices, ["0 21", "0 22", "0 23", "0 spare"]))
    assert [(v.path, v.id) for v in graph.find(type="ssd")] == [
        ("/mini/ssd2", 21),
        ("/mini/ssd9", 9),
        ("/mini/nvme4", 4),
        ("/mini/ssd", -1),
    ]


def test_children_keep_the_order_of_their_edges():
    vertices = {"n": {"type": "node", "id": 0}} | {i: {"type": "core", "id": int(i)} for i in "012"}
    graph = rgraph.load(jgf_document(vertices, ["n 2", "n 0", "n 1", "n 0"]))
    assert [core.id for core in graph.find(type="core")] == [2, 0, 1]


def test_a_node_with_no_rank_gets_one_and_is_written_without_it():
    vertices = {"0": {"type": "cluster"}, "1": {"type": "node", "id": 1}}
    vertices["2"] = {"type": "node", "id": 2, "rank": 0}
    graph = rgraph.load(jgf_document(vertices, ["0 1", "0 2"]))
    assert len(graph.ranks) == 2
    assert graph["node2"].rank == 0
    assert by_path(graph.to_jgf())[0]["node1"]["rank"] == -1


@pytest.mark.parametrize(
    ("down", "up"),
    [
        ({"relationship": "contains"}, {"subsystem": "containment", "relationship": "in"}),
        ({"name": {"containment": "contains"}}, {"name": {"containment": "in"}}),
    ],
)
def test_edges_that_point_back_up_are_ignored(down, up):
    document = chain(2)
    document["graph"]["edges"] = [
        {"source": "1", "target": "0", "metadata": up},
        {"source": "0", "target": "1", "metadata": down},
    ]
    assert paths(rgraph.load(document), "level")[-1] == "/level0/level1"


TREE = {"0": "/cluster0/node0/core0", "c": "/cluster0", "n": "/cluster0/node0"}
TREE["1"] = "/cluster0/node0/core1"
DOWN = [{"source": source, "target": target} for source, target in ("cn", "n0", "n1")]


def tree(with_paths=True, **keys):
    """In version 2 of JGF, which maps ids to vertices."""
    nodes = {
        id: {
            "label": id,
            "metadata": {"type": path.split("/")[-1][:-1], "id": int(path[-1])}
            | ({"paths": {"containment": path}} if with_paths else {}),
        }
        for id, path in TREE.items()
    }
    return {"graph": {"nodes": nodes, **keys}}


def backwards(edges, **keys):
    return [{"source": edge["target"], "target": edge["source"], **keys} for edge in edges]


def both_ways(edges, **keys):
    return backwards(edges, **keys) + edges


def labelled(down, up):
    return backwards(DOWN, relation=up) + [edge | {"relation": down} for edge in DOWN]


FORMS = {
    "both ways, labelled down": tree(False, edges=labelled("contains", None)),
    "both ways, labelled up": tree(False, edges=labelled(None, "contained_by")),
    "both ways, as power is": tree(False, edges=labelled("supplies_to", "draws_from")),
    "both ways, one label known": tree(False, edges=labelled("flows_down", "back")),
    "both ways, neither label known": tree(False, edges=labelled("has", "part_of")),
    "nodes by id": tree(edges=DOWN, id="g", label="a graph", type="resources", metadata={}),
    "graphs": {"graphs": [tree(edges=DOWN)["graph"]]},
    "nulls": tree(edges=[edge | {"directed": None, "metadata": None} for edge in DOWN]),
    "both ways": tree(edges=both_ways(DOWN)),
    "both ways, by relation": tree(False, edges=both_ways(DOWN, relation="in")),
    "only upward": tree(False, edges=backwards(DOWN, relation="in")),
    "undirected": tree(edges=backwards(DOWN), directed=False),
    "undirected, from the cluster": tree(False, edges=backwards(DOWN), directed=False),
    "some undirected": tree(False, edges=DOWN[:1] + backwards(DOWN[1:], directed=False)),
    "hyperedges": tree(
        hyperedges=[{"source": ["c"], "target": ["n"]}, {"source": ["n"], "target": ["0", "1"]}]
    ),
    "undirected hyperedges": tree(
        False, hyperedges=[{"nodes": ["0", "n", "1"]}, {"nodes": ["n", "c"]}], directed=False
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_jgf_gives_the_same_graph(form):
    expected = rgraph.load(tree(edges=DOWN))
    assert [vertex.path for vertex in expected.find()] == sorted(TREE.values())
    for source in (FORMS[form], io.StringIO(json.dumps(FORMS[form]))):
        assert rgraph.load(source).to_jgf() == expected.to_jgf()


def test_several_graphs_stand_side_by_side_with_their_own_ids():
    graph = rgraph.load({"graphs": [chain(2)["graph"], POWERED["graph"]]})
    assert paths(graph, "level") == ["/level0", "/level0/level1"]
    assert by_path(graph.to_jgf())[1] == by_path(rgraph.load(POWERED).to_jgf())[1] | {
        ("level0", "level1")
    }


def test_edges_may_be_left_out_and_properties_may_be_a_list():
    nodes = single(id=0, properties=["ssd"])["graph"]["nodes"]
    for graph in ({"nodes": nodes}, {"nodes": nodes, "edges": None}):
        assert dict(rgraph.load({"graph": graph})["node0"].properties) == {"ssd": ""}


TWO = {"a": {"type": "rack"}, "b": {"type": "rack"}}


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        ({"graph": None}, "graph: expected object"),
        ({"graph": {}}, "no vertices"),
        ({"graph": {"nodes": [], "links": []}}, "graph: unknown key 'links'"),
        ({"graph": {"nodes": {"a": {"label": "x"}}}}, r"nodes\['a'\]: the key 'metadata' is"),
        ({"graphs": []}, "graphs: there are none"),
        (chain(2) | {"graphs": []}, "both `graph` and `graphs`"),
        ({"graphs": [chain(1)["graph"]] * 2}, r"graphs\[1\]: .* has the root 'level0' too"),
        (tree(edges=both_ways(DOWN), with_paths=False), "its own ancestor"),
        (tree(False, edges=labelled("contains", "contains")), "its own ancestor"),
        ({"graph": chain(2)["graph"] | {"directed": False}}, r"edges\[0\]: it has no direction"),
        (tree(hyperedges=[{"source": ["c"]}]), r"hyperedges\[0\]: expected either"),
        (tree(hyperedges=[{"nodes": ["c", "x"]}]), r"hyperedges\[0\]: no vertex has id 'x'"),
        (tree(hyperedges=[{"source": ["c"] * 3000, "target": ["n"] * 3000}]), "over 4194304"),
        (jgf_document({}, []), "no vertices"),
        (jgf_document(TWO, ["a b", "a c"]), r"edges\[1\]: no vertex has id 'c'"),
        (jgf_document(TWO, ["a b", "b a"]), r"nodes\[\d\] .* its own ancestor"),
        (jgf_document(TWO, ["b b"]), r"nodes\[1\] \(id 'b'\) is its own ancestor"),
        (jgf_document(TWO | {"c": {"type": "x"}}, ["a b", "b c", "c b"]), "cycle"),
        ({"graph": {"nodes": single()["graph"]["nodes"] * 2, "edges": []}}, r"\[1\].*repeats"),
        (chain(5000), r"nodes\[64\].*deep"),
        (jgf_document({"0": {}}, []), r"nodes\[0\]\.metadata: the key 'type' is missing"),
        (single(id="7"), r"nodes\[0\]\.metadata\.id: expected int, not '7'"),
        (single(id=2**70), r"metadata\.id"),
        (single(rank=-2), r"metadata\.rank: .*-2"),
        (single(rank=2**32), r"nodes\[0\].*rank"),
        (single(size=-1), r"nodes\[0\].*size"),
        (single(status=2), r"metadata\.status: 2"),
        (single(properties={"a": 1}), r"metadata\.properties"),
        (single(paths="/node0"), r"metadata\.paths: expected object"),
        (single(name=object()), "name: expected str, not <object"),
        (
            jgf_document(dict.fromkeys("ab", single(rank=1)["graph"]["nodes"][0]["metadata"]), []),
            "rank 1",
        ),
        (jgf_document({key: {"type": "node"} for key in "ab"}, ["a b"]), "inside"),
    ],
)
def test_malformed_jgf_is_refused_with_its_place(document, complaint):
    with pytest.raises(FormatError, match=complaint):
        rgraph.load(document)


def test_a_message_is_one_short_line_whatever_the_names():
    vertices = {"0": {"type": "top", "name": "a\n" + "b" * 5000}, "1": {"type": "x"}}
    with pytest.raises(FormatError, match=r"^document: /a\\nb+ \.\.\. b+ is in a cycle") as caught:
        rgraph.load(jgf_document(vertices, ["0 1", "1 1"]))
    assert len(str(caught.value)) < 1000


def test_deep_nesting_is_refused():
    with pytest.raises(FormatError, match="nested too deeply"):
        rgraph.load(io.StringIO('{"graph": ' + "[" * 100_000))


def test_fluxions_graphs_load_and_round_trip(shared):
    corpus = shared / "conformance" / "corpus"
    files = {
        case["args"][case["args"].index("-L") + 1]
        for case in json.loads((corpus / "cases.json").read_text())
        if {"jgf", "rv1exec"} & set(case["needs"]) and "control" not in case
    }
    graphs = [rgraph.load(corpus / file) for file in sorted(files) if file.endswith(".json")]
    assert len(graphs) > 30
    for graph in graphs:
        graph.check()
        assert graph.ranks != IdSet()
        assert describe(rgraph.load(graph.to_jgf())) == describe(graph)
        assert sorted(describe(rgraph.load(graph.to_r())), key=str) == sorted(
            describe(graph), key=str
        )


@pytest.mark.parametrize(
    "carry", [lambda held: held, rgraph.Allocation.to_jgf, rgraph.Allocation.to_r]
)
@pytest.mark.parametrize(
    ("pool", "expected"), [("8192{unit:MiB}", 3072), ("9{unit:GB}", 4), ("8{unit:bank}", 3)]
)
def test_a_claim_converts_a_share_of_bytes(carry, pool, expected):
    held = rgraph.generate("node/[core=2;memory=8{unit:GiB}]").allocate("[core;memory=3]")
    other = rgraph.generate(f"node/[core=2;memory={pool}]")
    assert other.claim(carry(held), job=1).amount("memory") == expected
