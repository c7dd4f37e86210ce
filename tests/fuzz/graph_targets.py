"""The formats of whole graphs, and of the resources that a job claims."""

import io
import json
import re
from contextlib import suppress
from math import prod

import networkx
from documents import jgf_document, r_document

import rgraph
from fuzz import Refused, attempt, target, text_of
from fuzz.edits import edit_json, edit_xml
from fuzz.samples import LARGE, busy_graph, exercise, idle_graph, sample, saved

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


@target(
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


@target(json.dumps(TINY.to_jgf()), json.dumps(TANGLED), edit=edit_json)
def jgf(data):
    written = load(data, "jgf").to_jgf()
    assert len(rgraph.load(written).to_jgf()["graph"]["nodes"]) == len(written["graph"]["nodes"])


@target(*SNAPSHOTS, saved(busy_graph(), "snapshot"), edit=edit_json)
def snapshot(data):
    skip_if_slow(" ".join(re.findall(r'"ids": *"[^"]*"', text_of(data))))
    load(data)


@target(sample("formats/recipe.graphml"), edit=edit_xml)
def grug(data):
    counts = re.findall(r'key="n">\s*([0-9]{1,30})', text_of(data))
    skip_if_slow(str(prod(int(count) or 1 for count in counts[:99])))
    load(data)


@target(sample("formats/hwloc-1.xml"), sample("formats/hwloc-2.xml"), edit=edit_xml)
def hwloc(data):
    load(data)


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
