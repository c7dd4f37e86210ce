"""kubectl's dumps as a format of `rgraph.load`, and so of every command."""

import io
import json
import subprocess
import sys

import pytest
from support.kubernetes_objects import CAPTURES, captured, container, listing, node, pod

import rgraph
from rgraph import FormatError
from rgraph.adapters.kubernetes import KubernetesAdapter

DUMPS = ["cluster.json", "cluster.yaml"]


@pytest.mark.parametrize("name", DUMPS)
def test_a_dump_has_its_nodes_status_and_pods(name):
    graph = rgraph.load(CAPTURES / name)
    graph.check()
    assert rgraph.diff(graph, rgraph.load(captured("cluster.json"), format="kubernetes")) == []
    adapter = KubernetesAdapter(graph=graph)
    for host, expected in captured("expected.json")["nodes"].items():
        assert adapter.free(host) == expected["free"]
        assert graph[host].is_up == (expected["ready"] and not expected["cordoned"])


@pytest.mark.parametrize("name", DUMPS)
def test_untrimmed_dumps_give_the_same(name, shared):
    whole = rgraph.load(shared / "kubernetes" / "captures" / name)
    assert rgraph.diff(whole, rgraph.load(CAPTURES / name)) == []


@pytest.mark.parametrize("newline", [b"\r\n", b"\r"])
def test_yaml_is_recognised_whatever_its_line_ends(newline):
    text = b"# A dump\n" + (CAPTURES / "cluster.yaml").read_bytes()
    graph = rgraph.load(io.BytesIO(text.replace(b"\n", newline)))
    assert rgraph.diff(graph, rgraph.load(CAPTURES / "cluster.json")) == []


def test_levels_are_the_well_known_labels_that_some_node_has():
    graph = rgraph.load(CAPTURES / "cluster.json")
    zone = "/cluster0/example1/example1-a"
    assert graph["tpu-p1-1"].path == f"{zone}/block-t/subblock-1/partition-1/tpu-p1-1"
    assert graph["gpu-a22"].path == f"{zone}/block-a/subblock-2/no-partition/gpu-a22"
    assert str(graph.match("zone/block/subblock/partition/node=2/tpu=4").hosts) == "tpu-p2-[1-2]"
    assert rgraph.load(node("a"))["a"].path == "/cluster0/a"


def test_a_file_gives_all_that_the_parsed_document_does():
    sidecar = container({"cpu": 1}, name="side", restartPolicy="Always")
    resized = pod("p", "a", initContainers=[sidecar], overhead={"cpu": 1})
    resized["status"]["initContainerStatuses"] = [sidecar | {"allocatedResources": {"cpu": 3}}]
    dump = listing("List", [node("a"), resized, {"kind": "Service", "spec": {"ports": []}}])
    graph = rgraph.load(io.StringIO(json.dumps(dump)))
    assert graph.count("cpu", "allocated") == 4000
    assert rgraph.diff(graph, rgraph.load(dump)) == []


def test_a_label_called_graph_does_not_make_it_jgf():
    text = json.dumps(listing("List", [node("a", labels={"graph": "x"})]))
    assert rgraph.load(io.StringIO(text))["a"].properties["graph"] == "x"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (json.dumps(listing("List", [])), "it has no Node"),
        (json.dumps(listing("PodList", [pod("p", "a")])), "it has no Node"),
        (json.dumps(captured("list-nodes-page1.json")), "only one page"),
        (json.dumps(listing("List", [node("a", taints=1)])), r"items\[0\] \(a\): spec.taints"),
        (json.dumps(listing("List", [{"spec": 1}])), r"items\[0\]: spec: expected a mapping"),
        (json.dumps(listing("List", [node("a")]))[:-9], "it ends early"),
        ("apiVersion: v1\nitems: [", "bad YAML"),
        ("apiVersion: batch/v1\nkind: Job", "kind: expected Node"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals_name_the_file(text, complaint, tmp_path):
    (tmp_path / "dump").write_text(text)
    with pytest.raises(FormatError, match=f"dump.*{complaint}"):
        rgraph.load(tmp_path / "dump")


@pytest.mark.parametrize("format", ["snapshot", "jgf", "r", "graphml"])
def test_a_dump_converts(format, tmp_path):
    graph = rgraph.load(CAPTURES / "cluster.json")
    graph.save(tmp_path / "out", format=format)
    again = rgraph.load(tmp_path / "out")
    for type in ("block", "node", "cpu", "memory", "gpu"):
        assert again.count(type) == graph.count(type)


def test_commands_need_no_kubernetes_package():
    program = (
        "import runpy, sys; sys.modules['kubernetes'] = None;"
        "runpy.run_module('rgraph', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, "show", CAPTURES / "cluster.yaml"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert shown.startswith("31 nodes: 10 idle, 15 in use, 6 down. 42 jobs running")
