import pytest
from support.documents import paths

import rgraph
from rgraph import FormatError, IdSet


def test_types_outside_nodes_are_numbered_across_the_graph():
    graph = rgraph.generate("rack=2/[node=2/core;disk=2]")
    assert paths(graph, "node") == [f"/cluster0/rack{i // 2}/node{i}" for i in range(4)]
    assert paths(graph, "disk") == [f"/cluster0/rack{i // 2}/disk{i}" for i in range(4)]
    assert [node.rank for node in graph.find(type="node")] == [0, 1, 2, 3]


def test_ids_inside_a_node_run_from_zero_across_its_sockets():
    graph = rgraph.generate("node=2/socket=2/core=18")
    for node in ("node0", "node1"):
        cores = graph[f"/cluster0/{node}/socket1"].children
        assert [core.id for core in cores] == list(range(18, 36))


def test_a_count_with_a_unit_is_one_divisible_pool():
    graph = rgraph.generate("node=2/memory=256{unit:GB}")
    pools = graph.find(type="memory")
    assert [(pool.id, pool.size, pool.unit) for pool in pools] == [(0, 256, "GB")] * 2
    assert graph.allocate("node/memory=3").amount("memory") == 3


def test_hosts_and_ranks_pair_with_the_nodes_in_order():
    graph = rgraph.generate("rack=2/node=2/core", ranks="2-3,7,40", hosts="yew008,yew8,gate,r2-n09")
    assert [(node.rank, node.name, node.id) for node in graph.find(type="node")] == [
        (2, "yew008", 8),
        (3, "yew8", 8),
        (7, "gate", -1),
        (40, "r2-n09", 9),
    ]


def test_a_list_of_ranks_keeps_its_order():
    graph = rgraph.generate("node=2", ranks=[9, 4], hosts=["a", "b"])
    assert (graph["a"].rank, graph["b"].rank) == (9, 4)


def test_a_suffix_too_long_for_an_id_is_only_text():
    host = "n" + "7" * 25
    assert rgraph.generate("node", hosts=host)[host].id == -1


def test_add_continues_the_numbering():
    graph = rgraph.generate("rack=2/node=2/socket=2/core=2")
    (rack,) = graph.add("/cluster0", "rack/node=2/core=2")
    assert [node.path for node in rack.children] == [f"/cluster0/rack2/node{i}" for i in (4, 5)]
    assert graph.ranks == IdSet("0-5")
    assert [core.id for core in graph.add("/cluster0/rack0/node1/socket0", "core=2")] == [4, 5]
    assert [core.id for core in graph.add("node4", "core")] == [2]
    graph.check()


def test_add_applies_its_options_to_the_top_vertices():
    graph = rgraph.Graph()
    (node,) = graph.add(
        "/cluster0", "node/core=2", name="elm7", ranks=40, properties={"a": "1"}, down="boot"
    )
    assert (node.path, node.id, node.rank) == ("/cluster0/elm7", 7, 40)
    assert dict(node.properties) == {"a": "1"}
    assert graph.allocate("core") is None
    assert graph.mark_up(node, source="boot") == 1
    assert graph.allocate("core").ranks == IdSet(40)


@pytest.mark.parametrize(
    ("shape", "options", "complaint"),
    [
        ("node=2-4", {}, "one count"),
        ("node=2+", {}, "one count"),
        ("slot=2/core", {}, "slot"),
        ("node{x}", {}, "exclusive"),
        ("node/node", {}, "inside another node"),
        ("memory=4{unit:GB}/core", {}, "pool"),
        ("a=100000/b=100000/c", {}, "too many"),
        ("node=4000000000/core", {}, "the most is"),
        ("node=1000000000", {"hosts": "n[1-1000000000]"}, "too many"),
        ("node=2", {"ranks": "0-4000000000"}, "ranks: 4000000001 given for the shape's 2 nodes"),
        ("node=2", {"hosts": "a"}, "hosts: 1 given"),
        ("node=2", {"ranks": [1, "2"]}, "rank"),
        ("node", {"ranks": range(10**30)}, "idset"),
        ("node", {"ranks": 2**32}, "rank"),
        (None, {}, "shape"),
    ],
)
def test_generate_refuses(shape, options, complaint):
    with pytest.raises(FormatError, match=complaint):
        rgraph.generate(shape, **options)


@pytest.mark.parametrize(
    ("parent", "shape", "options"),
    [
        ("/cluster0/nowhere", "node", {}),
        ("all", "core", {}),
        ("node0", "node", {}),
        ("/cluster0", "node=2", {"name": "a"}),
        ("/cluster0", "node", {"name": "a", "hosts": "b"}),
        ("/cluster0", "node", {"name": 7}),
        ("/cluster0", "node=2", {"ranks": "1-2"}),
        ("/cluster0", "node", {"properties": ["a"]}),
        ("/cluster0", "node", {"down": True}),
    ],
)
def test_a_refused_add_changes_nothing(parent, shape, options):
    graph = rgraph.generate("node=2/core")
    before = graph.find()
    with pytest.raises(rgraph.RGraphError):
        graph.add(parent, shape, **options)
    assert graph.find() == before
