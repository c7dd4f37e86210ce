import io
import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import networkx as nx
import pytest
from support.checked import checked, generate, load
from support.documents import jgf_document

import rgraph
from rgraph import FormatError, IdSet
from rgraph._cli import main

AWKWARD = ' "a" \\N <b>&amp; é\r\n\\'


def cluster():
    shape = "rack=2/node=2/[socket=2/core=2;memory=64{unit:GB}]"
    graph = generate(shape, ranks="3,5,8-9", hosts="a01,a01,b,c7")
    graph.mark_down("/cluster0/rack1", source="ops", reason=AWKWARD)
    graph.mark_down("/cluster0/rack1", reason="twice")
    graph.mark_down("/cluster0/rack1/b/socket0/core1")
    graph.set_property("c7", "note", AWKWARD)
    graph.add("/cluster0", "store", name=AWKWARD)
    graph.expiration = 1000.5
    return graph


def tangled():
    vertices = {
        "panel": {"type": "panel", "id": 0},
        "root": {"type": "cluster", "id": 0},
        "a": {"type": "rack", "id": 1},
        "b": {"type": "rack", "id": 0},
        "node": {"type": "node", "id": 4},
        "core": {"type": "core", "id": 0},
        "watts": {"type": "power", "id": 0, "size": 10},
    }
    edges = ["root a", "root b", "b node", "a node", "node core", "panel b power", "b node power"]
    return load(jgf_document(vertices, [*edges, "node watts power"]))


def same(a, b):
    return (a.to_jgf(), a.outages, a.ranks, a.expiration) == (
        *(b.to_jgf(), b.outages, b.ranks, b.expiration),
    )


@pytest.mark.parametrize("make", [cluster, tangled, rgraph.Graph])
def test_networkx_and_graphml_round_trip(make, tmp_path):
    graph = make()
    assert same(checked(rgraph.from_networkx(graph.to_networkx().copy())), graph)
    graph.save(tmp_path / "graph", format="graphml")
    assert same(load(tmp_path / "graph"), graph)
    assert len(nx.read_graphml(tmp_path / "graph")) == len(graph.to_networkx())


def test_networkx_has_paths_for_keys():
    network = cluster().to_networkx()
    assert nx.is_arborescence(network)
    assert list(network["/cluster0/rack0"]) == ["/cluster0/rack0/a01", "/cluster0/rack0/a01#2"]
    assert network.nodes["/cluster0/rack1/b/memory0"] == {
        **{"type": "memory", "name": "memory0", "id": 0, "path": "/cluster0/rack1/b/memory0"},
        **{"size": 64, "unit": "GB", "divisible": True, "rank": 8},
    }


def by_hand(edges, **attributes):
    network = nx.DiGraph(edges)
    for key in network:
        network.nodes[key].update({"type": str(key).rstrip("0123456789")} | attributes)
    return network


def test_types_are_enough_for_a_graph_made_by_hand(tmp_path):
    network = nx.DiGraph([("lab", "oak"), ("lab", "elm9"), ("oak", 1), ("oak", 2), ("elm9", 3)])
    types = {"lab": "cluster", "oak": "node", "elm9": "node", 1: "core", 2: "core", 3: "core"}
    nx.set_node_attributes(network, types, "type")
    graph = rgraph.from_networkx(network, policy="hinode")
    assert [v.path for v in graph.find(type="core")] == [
        *("/lab/oak/core0", "/lab/oak/core1", "/lab/elm9/core0")
    ]
    assert graph.ranks == IdSet("0-1")
    assert str(graph.allocate("core=1").hosts) == "elm9"
    nx.write_graphml(network, tmp_path / "lab.graphml")
    assert load(tmp_path / "lab.graphml").count("core") == 3


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (None, "expected a DiGraph"),
        (nx.path_graph(2), "expected a DiGraph"),
        (nx.DiGraph(), "no vertices"),
        (nx.DiGraph([("a", "b")]), "node 'a': attributes: the key 'type' is missing"),
        (by_hand([("a", "b"), ("b", "a")]), "cycle"),
        (by_hand([("a", "b"), ("b", "c"), ("c", "b")]), "cycle"),
        (by_hand([(f"a{i}", f"a{i + 1}") for i in range(2000)]), "over 64 levels deep"),
        (by_hand([("a", "node1"), ("a", "node2")], rank=1), "rank 1 is given to two"),
        (by_hand([("a", "b")], size=1.5), "size: expected a 64-bit integer, not 1.5"),
        (by_hand([("a", "b")], divisible="no"), "divisible: expected true or false"),
        (by_hand([("a", "b")], properties=["x"]), "properties: expected a mapping"),
        (by_hand([("a", "b")], outages=[("x",)]), "a source and a reason"),
    ],
)
def test_a_bad_networkx_graph_is_refused(network, message):
    with pytest.raises(FormatError, match=message):
        rgraph.from_networkx(network)


def test_what_xml_cannot_hold_is_refused(tmp_path):
    graph = generate("node=1")
    graph.add("/cluster0", "store", name="bell\a")
    with pytest.raises(FormatError, match="XML forbids"):
        graph.save(tmp_path / "graph", format="graphml")
    with pytest.raises(FormatError, match="format: expected one of snapshot"):
        graph.save(tmp_path / "graph", format="png")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_text_as_it_is(tmp_path):
    graph = cluster()
    graph.set_property("b", "long", "x" * 50_000)
    graph.save(tmp_path / "graph", format="dot")
    drawn = subprocess.run(["dot", "-Tsvg", tmp_path / "graph"], capture_output=True, check=True)
    texts = [each.text for each in ElementTree.fromstring(drawn.stdout).findall(".//{*}text")]
    assert 'down (ops): \xa0"a" \\N <b>&amp; é\\r\\n\\' in texts
    assert (texts.count("a01"), texts.count("64 GB"), drawn.stderr) == (2, 4, b"")


def test_dot_marks_links_and_subsystems(tmp_path):
    tangled().save(tmp_path / "graph", format="dot")
    text = (tmp_path / "graph").read_text()
    assert (text.count("->"), text.count("dashed"), text.count('label="power"')) == (8, 3, 3)


@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("out.snapshot.json", []),
        ("out.graphml", ["jobs"]),
        ("out.R", ["jobs", "reasons"]),
        ("out.jgf.json", ["jobs", "reasons", "expiration"]),
    ],
)
def test_convert_says_what_is_lost(name, lost, tmp_path, capsys):
    graph = cluster()
    graph.allocate("core=1")
    graph.save(tmp_path / "in")
    assert main(["convert", str(tmp_path / "in"), str(tmp_path / name)]) == 0
    lines = capsys.readouterr().err.splitlines()
    assert all(word in line for word, line in zip(lost, lines, strict=True))
    assert load(tmp_path / name).count("core", "up") == graph.count("core", "up")


def test_convert_says_that_a_policy_is_lost(tmp_path, capsys):
    generate("node=2", policy="pack").save(tmp_path / "in")
    assert main(["convert", str(tmp_path / "in"), str(tmp_path / "out.graphml")]) == 0
    assert capsys.readouterr().err == "rgraph: graphml doesn't keep the policy\n"


def test_convert_works_in_a_pipe(monkeypatch, capsys):
    graph = generate("node=2/core=2")
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(graph.to_r()).encode()))
    )
    assert main(["convert", "-", "-", "--to", "jgf"]) == 0
    out, err = capsys.readouterr()
    assert (json.loads(out), err) == (graph.to_jgf(), "")


def test_convert_does_not_guess_a_format(capsys):
    assert main(["convert", "in", "out.json"]) == 1
    assert "'out.json' names no format: add --to" in capsys.readouterr().err


def test_fluxions_names_for_formats():
    graph = generate("rack/node=2/core=2")
    assert load(graph.to_r(), format="rv1exec").count("rack") == 1
    assert load(graph.to_r(), format="rv1exec_force").count("rack") == 0
    assert same(load(graph.to_jgf(), format="jgf_shorthand"), graph)


def test_a_name_that_only_a_path_gave_stays_marked():
    def drive(key, path, **more):
        return {"id": key, "metadata": {"type": "ssd", "paths": {"containment": path}} | more}

    nodes = [drive("7", "/ssd0"), drive("8", "/ssd1", name="ssd1")]
    graph = load({"graph": {"nodes": nodes, "edges": []}})
    again = rgraph.from_networkx(graph.to_networkx()).to_networkx()
    assert dict(again.nodes(data="shows_name", default=True)) == {"/ssd0": False, "/ssd1": True}


def test_rv1exec_alone_refuses_a_host_number_that_overflows():
    document = generate("node/core", hosts=[f"n{2**63}"]).to_r()
    assert load(document).by_rank[0].id == -1
    with pytest.raises(FormatError, match="too large for an id"):
        load(document, format="rv1exec")
