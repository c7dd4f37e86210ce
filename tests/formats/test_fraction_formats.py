"""Parts of devices in R, JGF and the text formats."""

import json

import pytest

import rgraph
from rgraph import ConflictError, FormatError, Gang, Group

CLUSTER = "node=2/[core=4;gpu=2/vram=80{unit:GB};nic=2]"
SHAPES = [
    "gpu=0.25",
    "[core;nic=0.3333]",
    "gpu=0.0001",
    "gpu=0.5/vram=10",
    "gpu/vram=20",
    "gpu=2{fraction:0.29}",
    "slot=2/gpu=0.3333",
    "slot=2/gpu=0.5",
    "slot/[gpu/vram=1;nic=0.5]",
    "[gpu=0.25;gpu=0.25/vram=3]",
    "node/[core=4;gpu=2{fraction:0.5};nic=2]",
    "node{x}/[core;gpu=0.5]",
]
WRITERS = {
    "to_r": lambda held: held.to_r(),
    "to_jgf": lambda held: held.to_jgf(),
    **{
        format: lambda held, format=format: json.loads(held.to_text(format))
        for format in ("jgf", "jgf_shorthand", "rv1", "rv1_shorthand")
    },
}


def amounts(held):
    return {type: held.amount(type) for type in ("core", "gpu", "vram", "nic")}


def metadata(document, type):
    nodes = (node["metadata"] for node in document["graph"]["nodes"])
    return next(each for each in nodes if each["type"] == type)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_part_of_a_device_is_claimed_back(shape, writer):
    graph, fresh = rgraph.generate(CLUSTER), rgraph.generate(CLUSTER)
    held = graph.allocate(shape, job="a")
    assert fresh.claim(json.loads(json.dumps(WRITERS[writer](held))), job="a") == held
    assert fresh.count("gpu", "free", fractional=True) == graph.count(
        "gpu", "free", fractional=True
    )
    fresh.check()


@pytest.mark.parametrize("writer", WRITERS)
def test_jobs_share_a_device_until_it_is_full(writer):
    graph, fresh = rgraph.generate(CLUSTER), rgraph.generate(CLUSTER)
    documents = [WRITERS[writer](graph.allocate(shape)) for shape in ("gpu=0.6", "gpu=0.4")]
    claimed = [fresh.claim(document, job=job) for job, document in enumerate(documents, 1)]
    assert claimed == list(graph.jobs.values())
    assert claimed[0].ids("gpu") == claimed[1].ids("gpu")
    with pytest.raises(ConflictError):
        fresh.claim(documents[1], job=3)


def test_members_and_parts_are_found_again():
    workers = Gang("[core;gpu=0.25]", "2-5")
    request = Group({"head": "[core=2;gpu=0.5/vram=10]", "workers": workers})
    for each in workers, request:
        held = rgraph.generate(CLUSTER).allocate(each, job="a")
        claimed = rgraph.generate(CLUSTER).claim(held.to_r(), job="a", request=each)
        assert claimed == held
        assert [amounts(m) for m in claimed.members] == [amounts(m) for m in held.members]
    assert amounts(claimed.parts["head"]) == {"core": 2, "gpu": 0.5, "vram": 10, "nic": 0}
    members = claimed.parts["workers"].members
    assert [amounts(m) for m in members] == [{"core": 1, "gpu": 0.25, "vram": 20, "nic": 0}] * 5


def test_how_a_fraction_is_written():
    held = rgraph.generate(CLUSTER).allocate("gpu=0.25")
    assert held.to_text().split()[:2] == ["------------vram0[20:x]", "---------gpu0[0.25:x]"]
    assert "gpu0[0.25:exclusive]" in held.to_text("pretty_simple")
    gpu = metadata(held.to_jgf(), "gpu")
    assert (gpu["fraction"], gpu["exclusive"], "size" in gpu) == (0.25, True, False)
    assert held.to_r()["execution"]["R_lite"][0]["children"]["gpu"] == "0"


@pytest.mark.parametrize("shape", ["gpu=0.25", "gpu/vram=20"])
def test_r_with_no_scheduling_claims_the_whole_device(shape):
    r = json.loads(rgraph.generate(CLUSTER).allocate(shape).to_text("rv1_nosched"))
    fresh = rgraph.generate(CLUSTER)
    assert fresh.claim(r, job="a").amount("gpu") == 1
    assert fresh.count("vram", "free") == 3 * 80


@pytest.mark.parametrize(
    ("type", "fraction"),
    [
        *(("gpu", bad) for bad in (0, -0.5, 1.5, 0.00001, "0.5", True, [0.5], float("nan"))),
        ("vram", 0.5),
        ("node", 0.5),
    ],
)
def test_a_fraction_that_cannot_be_meant_is_refused(type, fraction):
    graph = rgraph.generate(CLUSTER)
    document = graph.match("gpu=0.25").to_jgf()
    metadata(document, type)["fraction"] = fraction
    for read in rgraph.load, lambda document: graph.claim(document, job="a"):
        with pytest.raises(FormatError, match=r"nodes\[\d\].*fraction"):
            read(document)
    assert not graph.jobs


def test_a_fraction_is_claimed_only_of_a_device():
    document = rgraph.generate("node/gpu").allocate("gpu=0.5").to_jgf()
    with pytest.raises(FormatError, match=r"gpu0' has a `fraction`, but is not a device"):
        rgraph.generate("node/gpu/slice=2").claim(document, job="a")


def test_a_fraction_is_truncated_as_in_a_request():
    graph = rgraph.generate("node/gpu")
    document = graph.match("gpu=0.5").to_jgf()
    metadata(document, "gpu")["fraction"] = 2 / 3
    assert graph.claim(document, job="a").amount("gpu") == 0.6666


def test_a_jobs_graph_loads_with_the_device_and_its_share_of_the_pools():
    inner = rgraph.load(rgraph.generate(CLUSTER).allocate("[core;gpu=0.25]").to_r())
    assert (inner.count("gpu", "free"), inner.count("vram", "free")) == (1, 20)
