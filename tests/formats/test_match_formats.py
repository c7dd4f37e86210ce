import json

import pytest
from support.documents import jgf_document

import rgraph
from rgraph import FormatError, Request


def allocate(shape):
    return rgraph.generate("node=2/[core=2;gpu]").allocate(Request(shape, duration=60))


def types(text):
    document = json.loads(text)
    graph = document.get("scheduling", document)["graph"]
    return [node["metadata"]["type"] for node in graph["nodes"]]


def test_the_trees_are_each_others_reverse():
    held = allocate("[core;gpu]")
    assert held.to_text().splitlines() == [
        "      ---------core0[1:x]",
        "      ---------gpu0[1:x]",
        "      ------node0[1:s]",
        "      ---cluster0[1:s]",
    ]
    assert held.to_text("pretty_simple").splitlines() == [
        "      ---cluster0[1:shared]",
        "      ------node0[1:shared]",
        "      ---------gpu0[1:exclusive]",
        "      ---------core0[1:exclusive]",
    ]


def test_each_form_of_r_adds_to_the_last():
    held = allocate("node=2/[core;gpu]")
    rlite, nosched, jgf, rv1 = (
        json.loads(held.to_text(format)) for format in ("rlite", "rv1_nosched", "jgf", "rv1")
    )
    assert rlite == [{"rank": "0-1", "children": {"core": "0", "gpu": "0"}}]
    assert nosched["execution"] == {
        "R_lite": rlite,
        "nodelist": ["node[0-1]"],
        "starttime": 0,
        "expiration": 60,
    }
    assert rv1 == nosched | {"scheduling": jgf}


@pytest.mark.parametrize("format", ["jgf_shorthand", "rv1_shorthand"])
def test_shorthand_says_so_when_it_leaves_something_out(format):
    whole, part = allocate("node").to_text(format), allocate("core").to_text(format)
    assert (types(whole), "fluxion:jgf_shorthand" in whole) == (["node", "cluster"], True)
    assert (types(part), "writer" in part) == (["core", "node", "cluster"], False)


def test_a_node_with_no_core_or_gpu_is_in_neither_r_lite_nor_nodelist():
    graph = rgraph.generate("[node/disk;node/core]")
    execution = json.loads(graph.allocate("node=2").to_text("rv1_nosched"))["execution"]
    assert execution["R_lite"] == [{"rank": "1", "children": {"core": "0"}}]
    assert execution["nodelist"] == ["node1"]


def test_a_vertex_that_only_its_path_names_goes_by_its_id():
    disk = {"type": "ssd", "paths": {"containment": "/rack0/ssd0"}}
    graph = rgraph.load(jgf_document({"0": {"type": "rack", "id": 0}, "7": disk}, ["0 7"]))
    held = graph.allocate("ssd")
    assert "ssd7[1:x]" in held.to_text()
    assert "name" not in json.loads(held.to_text("jgf"))["graph"]["nodes"][0]["metadata"]


@pytest.mark.parametrize("format", ["yaml", None, ["jgf"]])
def test_an_unknown_format_is_refused(format):
    with pytest.raises(FormatError, match="rv1_nosched"):
        allocate("core").to_text(format)
