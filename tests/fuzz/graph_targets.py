"""The formats of whole graphs, and of the resources that a job claims."""

import bz2
import gzip
import io
import json
import lzma
import re
import tomllib
from contextlib import suppress
from math import prod

import networkx
from support.documents import jgf_document, r_document

import rgraph
from fuzz import Refused, attempt, target, text_of
from fuzz.edits import edit_json, edit_xml
from fuzz.samples import LARGE, busy_graph, exercise, idle_graph, sample, saved

PACKERS = (gzip, bz2, lzma)
SNAPSHOTS = [sample("snapshot-v1.json"), sample("snapshot-v2.json")]
TINY = rgraph.generate("rack/node=2/[core=2;memory=4{unit:GB}]", hosts="elm[0-1]")
TINY.set_property("elm1", "big", "yes")
TINY.mark_down("elm0", reason="hot")
TANGLED = jgf_document(
    {
        "0": {"type": "cluster", "paths": {"containment": "/top"}},
        "1": {"type": "node", "name": "elm3", "rank": 3, "uniq_id": 7},
        "2": {"type": "ssd", "basename": "disk", "size": 4, "unit": "GB"},
        "3": {"type": "panel", "paths": {"power": "/panel0"}},
    },
    ["0 1", "1 2", "0 2", "3 1 power"],
)
TANGLED["graph"]["edges"] += [{"source": "1", "target": "0", "metadata": {"name": {"power": "in"}}}]


def skip_if_slow(text):
    """Counts that are large but allowed take seconds to build. Those past the limits are tried."""
    numbers = [int(number) for number in re.findall(r"[0-9]{1,30}", text)]
    if any(LARGE < number < 2**31 for number in numbers):
        raise Refused


def load(data, format=None):
    graph = attempt(rgraph.load, io.BytesIO(data), format=format)
    exercise(graph)
    return graph


def as_json(data):
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise Refused from None


@target(
    "rack=2/node=2/[core=4;memory=8{unit:GB}]",
    '[ssd=2;"a b"/node/gpu]',
    words=["node", "storage_node", "slot", "{unit:", "=4000000000", *'[]{};/="'],
)
def graph_shape(data):
    text = text_of(data)
    skip_if_slow(str(prod(int(number) or 1 for number in re.findall(r"[0-9]{1,30}", text)[:99])))
    exercise(attempt(rgraph.generate, text))


TOPOLOGY = {
    "socket": [{"numa": [{"cores": "0-1", "memory": 1.5}]}, {"cores": "2-3", "gpus": "0"}],
    "storage": [{"path": "/mnt", "capacity": 1.5, "unit": "TiB"}],
}
TREE_POOL = {"writer": "TreePool", "children": [{"ranks": "0-1", "topo": TOPOLOGY}]}


@target(
    json.dumps(r_document() | {"scheduling": TREE_POOL}),
    json.dumps(r_document(properties={"big": "1"}, starttime=1, expiration=9.5)),
    json.dumps(r_document("3,5", "elm3,oak", {"core": "0-1", "gpu": "1"}, nslots=2)),
    json.dumps(r_document("2-3", "elm[2-3]") | {"scheduling": TANGLED}),
    json.dumps(TINY.to_r()),
    edit=edit_json,
)
def r(data):
    skip_if_slow(text_of(data))
    graph = load(data)
    nodes = rgraph.IdSet(node.rank for node in graph.find(type="node"))
    assert rgraph.load(attempt(graph.to_r)).ranks >= nodes


VERSION_2 = {
    "directed": False,
    "nodes": {node["id"]: {"metadata": node["metadata"]} for node in TANGLED["graph"]["nodes"]},
    "edges": [{"source": "1", "target": "0"}, {"source": "2", "target": "1", "relation": "in"}],
    "hyperedges": [{"nodes": ["0", "1", "2"]}, {"source": ["3"], "target": ["1", "2"]}],
}


@target(*map(json.dumps, (TINY.to_jgf(), TANGLED, {"graphs": [VERSION_2]})), edit=edit_json)
def jgf(data):
    written = load(data, "jgf").to_jgf()
    assert len(rgraph.load(written).to_jgf()["graph"]["nodes"]) == len(written["graph"]["nodes"])


def version_4():
    graph = rgraph.generate("rack/node=3/[core=4;gpu=2/vram=8{unit:GB}]")
    graph.allocate("slot=2{task}/gpu=0.25")
    gang = rgraph.Gang('core{requires:"not speed<2"}', "1-2", max_per={"node": 1})
    graph.grow(graph.allocate(gang).job, 1)
    graph.reserve(rgraph.Group({"head": "gpu/vram=2", "rest": gang}, within="rack"), not_before=9)
    return saved(graph, "snapshot")


@target(*SNAPSHOTS, saved(busy_graph(), "snapshot"), version_4(), edit=edit_json)
def snapshot(data):
    skip_if_slow(" ".join(re.findall(r'"ids": *"[^"]*"', text_of(data))))
    load(data)


@target(sample("formats/recipe.graphml"), edit=edit_xml)
def grug(data):
    counts = re.findall(r'key="n">\s*([0-9]{1,30})', text_of(data))
    skip_if_slow(str(prod(int(count) or 1 for count in counts[:99])))
    load(data)


HWLOC_3 = """<topology version="3.0"><object type="Machine"><object type="PU" cpuset="0x1"/>
<object type="PCIDev"><object type="OSDev" name="ze0" osdev_type="12">
<object type="OSDev" name="ze0.1" osdev_type="12"/></object></object>
<object type="OSDev" name="opencl0d0" osdev_type="12"><info name="GPUVendor" value="AMD"/></object>
<object type="OSDev" name="sda" osdev_type="1"><info name="Size" value="9000000KiB"/></object>
</object><info name="HostName" value="elm0"/></topology>"""


@target(sample("formats/hwloc-1.xml"), sample("formats/hwloc-2.xml"), HWLOC_3, edit=edit_xml)
def hwloc(data):
    ids = [gpu.id for gpu in load(data).find(type="gpu")]
    assert len(set(ids)) == len(ids)


FLUX_CONFIG = """bootstrap.hosts = [{host = "oak"}, {host = "elm[0-2]"}]
[resource]
exclude = "0"
[[resource.config]]
hosts = "elm[0-2],oak"
cores = "0-3"
[[resource.config]]
hosts = "elm1"
gpus = "0"
properties = ["big"]
"""


@target(FLUX_CONFIG, words=["path", "scheduling", " = ", "true", "1979-05-27", "-4000000000"])
def flux_toml(data):
    skip_if_slow(text_of(data))
    load(data, "flux_config")


@target(json.dumps(tomllib.loads(FLUX_CONFIG)), edit=edit_json)
def flux_config(data):
    """The same tables in JSON, where an edit can change a value's type."""
    skip_if_slow(text_of(data))
    load(data, "flux_config")


@target(*(module.compress(b"<topology><object type='Machine'/></topology>") for module in PACKERS))
def compressed(data):
    load(data, "hwloc")


@target(saved(TINY, "graphml"), saved(rgraph.load(TANGLED), "graphml"), edit=edit_xml)
def graphml(data):
    graph = load(data, "graphml")
    assert rgraph.diff(graph, rgraph.load(io.BytesIO(attempt(saved, graph, "graphml")))) == []


def network_of(graph):
    network = graph.to_networkx()
    edges = [{"from": a, "to": b, **rest} for a, b, rest in network.edges(data=True)]
    return json.dumps({"nodes": dict(network.nodes), "edges": edges, "expiration": 100})


@target(network_of(TINY), network_of(rgraph.load(TANGLED)), edit=edit_json)
def networkx_graph(data):
    document, network = as_json(data), networkx.MultiDiGraph()
    with suppress(AttributeError, LookupError, TypeError, ValueError):  # networkx has its own rules
        network.graph.update(document)
        network.add_nodes_from(document["nodes"].items())
        network.add_edges_from((edge["from"], edge["to"], edge) for edge in document["edges"])
    graph = attempt(rgraph.from_networkx, network)
    exercise(graph)
    assert rgraph.diff(graph, rgraph.from_networkx(graph.to_networkx())) == []


def claims():
    for shape in ("core=3", "node=2", "[gpu;memory=3]", "rack"):
        held = idle_graph().allocate(rgraph.Request(shape, duration=5))
        yield json.dumps(held.to_r())
        if shape != "rack":
            yield json.dumps(held.to_jgf() | {"writer": "fluxion:jgf_shorthand"})


@target(*claims(), edit=edit_json)
def claim(data):
    skip_if_slow(text_of(data))
    document = as_json(data)
    for options in ({}, {"released": "1"}, {"request": rgraph.Gang("core", 3)}):
        graph = idle_graph()
        try:
            attempt(graph.claim, document, job=1, **options)
        except Refused:
            graph.check()
            assert rgraph.diff(graph, idle_graph()) == []
            if not options:
                raise
        else:
            exercise(graph)


@target(
    json.dumps(r_document()).encode("utf-16"),
    json.dumps(TANGLED, indent=1).encode("utf-8-sig"),
    "<topology><object type='Machine'/><!-- é --><![CDATA[]]></topology>",
    words=["<!DOCTYPE a [", "<!ENTITY a 'b'>", "&a;", "&#0;", "\\ud800", "1e999", "NaN", "kind:"],
)
def any_file(data):
    """Changes single bytes, to try the text and syntax that the other targets get past."""
    skip_if_slow(text_of(data.replace(b"\0", b"")))
    load(data)
