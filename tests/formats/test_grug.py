import io

import pytest
from support.checked import load
from support.documents import recipe

from rgraph import FormatError, IdSet


def build(nodes, edges):
    return load(io.StringIO(recipe(nodes, edges)))


def ids(graph, type):
    return [vertex.id for vertex in graph.find(type=type)]


def links(graph):
    edges = graph.to_networkx().edges(data=True)
    return [(a, b, edge["subsystem"]) for a, b, edge in edges if "link" in edge]


def test_a_recipe_multiplies():
    graph = build(
        "cluster root=1 basename=lab; node; core; memory size=16 unit=GB",
        "cluster node multi_scale=3; node core multi_scale=4; node memory multi_scale=2",
    )
    assert graph.ranks == IdSet("0-2")
    assert (graph.count("core"), graph.count("memory")) == (12, 96)
    assert graph["/lab0/node2/memory1"].unit == "GB"
    assert graph.allocate("node/memory=17").amount("memory") == 32


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("id_start=5 id_stride=3", [5, 6] * 4),
        ("id_scope=1", [0, 1, 2, 3] * 2),
        ("id_scope=2 id_start=1 id_stride=2", [1, 3, 5, 7, 9, 11, 13, 15]),
        ("id_scope=9", list(range(8))),
        ("id_scope=2 id_start=7 id_stride=-1", [7, 6, 5, 4, 3, 2, 1, 0]),
        ("id_scope=1 id_start=4 id_stride=0", [4] * 8),
        ("id_scope=-1", [-1] * 8),
    ],
)
def test_ids_follow_their_scope(settings, expected):
    graph = build(
        "top root=1; node; socket; core",
        f"top node multi_scale=2; node socket multi_scale=2; socket core multi_scale=2 {settings}",
    )
    assert ids(graph, "core") == expected


def test_nodes_are_ranked_edge_by_edge_and_only_they_show_it():
    graph = build(
        "top root=1; rack; node; fat type=node basename=fat; core",
        "top rack multi_scale=2; rack node id_scope=1 multi_scale=2; rack fat id_scope=1; fat core",
    )
    nodes = {vertex.name: vertex.rank for vertex in graph.find(type="node")}
    assert nodes == {"node0": 0, "node1": 1, "fat0": 4, "node2": 2, "node3": 3, "fat1": 5}
    assert graph["/top0/rack1/fat1/core0"].rank == 5
    written = [node["metadata"] for node in graph.to_jgf()["graph"]["nodes"]]
    assert {each["rank"] for each in written if each["type"] != "node"} == {-1}


def test_a_key_gives_its_default():
    text = recipe("top root=1; node", "top node").replace(
        'attr.name="multi_scale"/>', 'attr.name="multi_scale"><default> 3 </default></key>'
    )
    assert ids(load(io.StringIO(text)), "node") == [0, 1, 2]


def test_what_fluxion_leaves_out_is_left_out():
    graph = build(
        "top root=1; a; b; node; none; stray; core",
        "top a; top b; a node; b node; top none multi_scale=0; none core",
    )
    assert [vertex.path for vertex in graph.find()] == [
        *("/top0", "/top0/a0", "/top0/a0/node0", "/top0/b0")
    ]


def test_a_second_parent_gets_only_the_vertices_made_before():
    nodes = "top root=1; rack; shelf; hub; link type=shelf"
    edges = "rack shelf id_scope=1; hub link gen_method=ASSOCIATE_IN"
    assert links(build(nodes, f"top rack multi_scale=2; top hub; {edges}")) == [
        ("/top0/hub0", "/top0/rack0/shelf0", "containment"),
        ("/top0/hub0", "/top0/rack1/shelf1", "containment"),
    ]
    assert links(build(nodes, f"top hub; top rack multi_scale=2; {edges}")) == []


def test_another_subsystem_joins_vertices_that_share_a_path():
    graph = build(
        "top root=1; rack; pdu; node; panel root=1 subsystem=power; p type=pdu; n type=node; watt",
        "top rack multi_scale=2; rack pdu id_scope=1; rack node id_scope=1 multi_scale=2;"
        "panel p e_subsystem=power gen_method=ASSOCIATE_IN;"
        "p n e_subsystem=power gen_method=ASSOCIATE_BY_PATH_IN as_src_uplvl=1 as_tgt_uplvl=1;"
        "n watt e_subsystem=power multi_scale=2",
    )
    paths = [node["metadata"]["paths"] for node in graph.to_jgf()["graph"]["nodes"]]
    assert {"containment": "/top0/rack1/node2", "power": "/panel0/pdu1/node2"} in paths
    assert {"power": "/panel0/pdu0/node1/watt1"} in paths
    assert len(links(graph)) == 6


def test_alike_vertices_cost_little():
    graph = build(
        "top root=1; rack; node; core",
        "top rack multi_scale=100; rack node id_scope=1 multi_scale=100; node core multi_scale=999",
    )
    assert graph.count("core") == 9_990_000


CHAIN = [f"v{i}" for i in range(70)]


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        ("a; b", "a b", "no node of the recipe has `root`"),
        ("a root=1; b root=1", "", "line 4: node 'b': 'containment' has a root already"),
        ("a root=1; b", "a b; b a", "line 6: edge: it leads back to 'a', in a cycle"),
        ("a root=1", "a a", "in a cycle"),
        ("a root=1; b; c type=a", "a b; b c gen_method=ASSOCIATE_IN", "cycle"),
        ("a root=1", "a b", "target: no node has the id 'b'"),
        ("a root=1; a", "", "an earlier node has this id"),
        ("a root=1 type=", "", "node 'a': it has no type"),
        ("a root=1 colour=red", "", "no <key> has the id 'k-colour'"),
        ("a root=1 size=0", "", "size: expected 1 or more, not 0"),
        ("a root=1 basename=x/y", "", "node 'a': the name 'x/y' can't contain"),
        ("a root=1; b", "a b multi_scale=two", "multi_scale: expected an integer.*'two'"),
        ("a root=1; b", "a b multi_scale=-1", "multi_scale: expected 0 or more"),
        ("a root=1; b", "a b id_start=-5", "node 'b': .*an id"),
        ("a root=1; b", "a b gen_method=GUESS", "expected MULTIPLY or .*'GUESS'"),
        ("node root=1; b type=node", "node b", "a node can't lie inside a node"),
        ("a root=1; b", "a b multi_scale=9999999999999999999", "too many vertices"),
        ("a root=1; b", "a b multi_scale=1000000000 id_scope=-1", "too many"),
        ("a root=1; b; c", "a b multi_scale=30000; b c multi_scale=30000", "too many vertices"),
        (
            "a root=1; b; c; d type=b",
            "a b multi_scale=9000; a c multi_scale=9000; c d gen_method=ASSOCIATE_IN",
            "too many links",
        ),
        (
            "a root=1;" + ";".join(CHAIN),
            ";".join(map("{} {}".format, ["a", *CHAIN], CHAIN)),
            "over 64 levels deep",
        ),
    ],
)
def test_a_bad_recipe_is_refused(nodes, edges, message):
    with pytest.raises(FormatError, match=message):
        build(nodes, edges)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<graphml>\n<graph>", "<file>:2:8: it ends early"),
        ("<graphml>\n  <a></b>", "<file>:2:8: bad XML: mismatched tag"),
        ("\n", "<file>: it is empty"),
        ("<graphml/>", "one <graph>"),
        ("<html/>", "'html' is neither GraphML nor hwloc's"),
        ("<a>" * 100_000, "nested over 64 deep"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "the entity 'b' is not allowed"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a>&b;</a>', "the entity 'b' is unknown"),
        ('<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><a/>', "ATTLIST"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_xml_is_refused(text, message):
    with pytest.raises(FormatError, match=message):
        load(io.StringIO(text))


def test_a_format_is_insisted_on():
    with pytest.raises(FormatError, match="it is not JSON, as jgf is"):
        load(io.StringIO(recipe("a root=1", "")), format="jgf")
    with pytest.raises(FormatError, match="it is not XML, as grug is"):
        load({"graph": {}}, format="grug")


@pytest.mark.parametrize("name", ["tiny", "power"])
def test_fluxions_recipes_give_the_graphs_that_it_wrote(shared, name):
    def described(graph):
        return sorted((v.path, v.type, v.id, v.size, v.unit) for v in graph.find())

    folder = shared / "conformance/corpus/data/resource"
    ours = load(folder / f"grugs/{name}.graphml")
    assert described(ours) == described(load(folder / f"jgfs/{name}.json"))
