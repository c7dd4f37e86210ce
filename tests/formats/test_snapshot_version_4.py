"""Snapshots with fractions, groups, elastic gangs and the labels of slots."""

import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT
from support.documents import places

import rgraph
from rgraph import FormatError, Gang, Group, Request

VERSION_4 = ROOT / "tests/data/snapshot-v4.json"
CLUSTER = "rack=2/node=2/[core=8;gpu=2/vram=80{unit:GB};nic=2]"


def slot(label, type):
    return {"type": "slot", "count": 1, "label": label, "with": [{"type": type, "count": 1}]}


JOBSPEC = {
    "version": 999,
    "resources": [{"type": "node", "count": 1, "with": [slot("work", "core"), slot("io", "nic")]}],
    "tasks": [{"command": ["app"], "slot": "work", "count": {"per_slot": 1}}],
    "attributes": {"system": {"duration": 60}},
}
WORKERS = Gang('[core;gpu=0.25{requires:"vram>=40"}]', "2-6", max_per={"gpu": 1})
TRAINING = Group(
    {
        "head": Request("[xor_slot{big}/core=64;xor_slot{small}/core=1-2]", spill=False),
        "workers": Gang("[core;gpu=0.5/vram=10]", "1,2", leader="core", max_per={"node": 2}),
        "logs": JOBSPEC,
    },
    within="rack",
)


def shared():
    graph = rgraph.generate(CLUSTER)
    graph.set_property(graph.find(type="gpu"), "vram", "80")
    graph.allocate("slot{serve}/[gpu=0.3;nic=0.1]", job="serve")
    graph.allocate(WORKERS, job="elastic")
    graph.grow("elastic", 1)
    graph.release("elastic", members=[1])
    graph.allocate(TRAINING, job="training")
    return graph


def saved(graph, tmp_path):
    graph.save(tmp_path / "saved")
    return json.loads((tmp_path / "saved").read_bytes())


def test_version_4_still_opens_whole():
    """Never edit that file: a change of format needs a new version and a new file."""
    graph = rgraph.load(VERSION_4)
    graph.check()
    serve, elastic, training = graph.jobs.values()
    assert (serve.amount("gpu"), serve.amount("vram"), serve.slots) == (0.3, 24, {"serve": 1})
    assert [member.amount("gpu") for member in elastic.members] == [0.25, 0] + [0.25] * 5
    assert {name: part.slots for name, part in training.parts.items()} == {
        "head": {"small": 1},
        "workers": {},
        "logs": {"work": 1, "io": 1},
    }
    assert [member.amount("gpu") for member in training.parts["workers"].members] == [0, 0.5, 0.5]
    assert [graph.jobs[job]._gang()[0] for job in ("elastic", "training")] == [WORKERS, TRAINING]
    assert len(graph.grow("elastic", 2).members) == 9
    assert graph.grow("elastic", 1) is None  # each of the eight GPUs has a member


def test_what_is_saved_now_opens_the_same(tmp_path):
    graph = shared()
    document = saved(graph, tmp_path)
    assert document["rgraph_snapshot"] == 4
    for copy in rgraph.load(document), pickle.loads(pickle.dumps(graph)):
        assert rgraph.diff(graph, copy) == []
        assert saved(copy, tmp_path) == document


@pytest.mark.parametrize(
    "part",
    [
        JOBSPEC,
        Gang(JOBSPEC, 2, leader=JOBSPEC),
        "node=1-3/core=1,2,8",
        "slot=2+:2:*/core",
        Request("[slot{a}/core;slot=2{b}/gpu]", flexible=True, spill=True),
        Request("core", constraints="not vram>80 and (rank:0-2 or -big)"),
        "node{requires:-big}/gpu=2{fraction:0.29}/vram=1{unit:GiB}",
        Gang("core", "1+:3", prefer="rack", spill=False),
        Gang("core", "2-16:2:*", slices={"node": 4}),
        Gang("core", range(1, 20, 3), slices={"rack": 2}, max_per={"node": 3, "rack": 6}),
    ],
    ids=repr,
)
def test_a_request_comes_back_equal(part, tmp_path):
    group = Group({"a": part}, within="cluster", duration=5)
    for request in [group, part] if isinstance(part, Gang) else [group]:
        graph = rgraph.generate(CLUSTER)
        graph.allocate(request, job="a")
        assert rgraph.load(saved(graph, tmp_path)).jobs["a"]._gang()[0] == request


@pytest.mark.parametrize(
    ("wanted", "version"),
    [
        ("gpu/vram=20", 2),
        ("gpu{requires:-big}", 2),
        (Gang("core", 2, constraints="-big"), 2),
        (Gang("core", 2, spill=True), 3),
        ("gpu=0.5", 4),
        ("slot{a}/core", 4),
        (Gang("core", "2-3"), 4),
        (Gang("core", 2, max_per={"node": 1}), 4),
        (Gang("core", 2, constraints="not vram>1"), 4),
        (Gang("core", 2, leader="gpu{requires:-big}"), 4),
        (Group({"a": "core"}), 4),
    ],
    ids=repr,
)
def test_the_version_is_the_lowest_that_will_do(wanted, version, tmp_path):
    graph = rgraph.generate(CLUSTER)
    assert graph.allocate(wanted)
    assert saved(graph, tmp_path)["rgraph_snapshot"] == version


@pytest.mark.parametrize(
    ("job", "key", "value", "complaint"),
    [
        (0, "fractions", [[11, 0]], "a fraction"),
        (0, "fractions", [[11, 0.5]], r"fractions\[0\]\[1\]"),
        (0, "fractions", [[11, 6000], [11, 6000]], "more than all of"),
        (0, "fractions", [[11, 9999]], "another job holds"),
        (0, "fractions", [[12, 100]], "vram0"),
        (0, "labels", [[0, "a", 1]], "no part 0"),
        (0, "labels", [[None, "a", 1], [None, "a", 1]], "repeated"),
        (0, "labels", [[None, "\ud800", 1]], "labels"),
        (0, "id", "\ud800", "an id: expected text"),
        (0, "sizes", [1], "no gang"),
        (1, "sizes", [1], "its members"),
        (2, "sizes", [1], "3 parts"),
        (2, "labels", [[3, "a", 1]], "no part 3"),
        (2, "group", {"parts": [{"name": name} for name in "abc"]}, r"parts\[0\]: it needs either"),
    ],
)
def test_a_field_that_cannot_be_right_is_refused(job, key, value, complaint):
    snapshot = json.loads(VERSION_4.read_bytes())
    snapshot["jobs"][job][key] = value
    with pytest.raises(FormatError, match=complaint):
        rgraph.load(snapshot)


def test_a_type_that_could_not_be_saved_again_is_refused():
    snapshot = json.loads(VERSION_4.read_bytes()) | {"next_ids": {"\ud800": 1}}
    with pytest.raises(FormatError, match="next_ids: expected text"):
        rgraph.load(snapshot)


@given(st.data())
def test_any_damage_to_a_job_is_refused_or_leaves_a_consistent_graph(data):
    snapshot = json.loads(VERSION_4.read_bytes())
    container, key = data.draw(st.sampled_from(list(places(snapshot["jobs"]))))
    odd = [None, True, "", "2+", "\ud800", 0.5, 2**63, [], [1], [[0, 1]], {}]
    container[key] = data.draw(st.integers(-1, 70) | st.sampled_from(odd))
    try:
        graph = rgraph.load(snapshot)
    except FormatError:
        return
    graph.check()
    assert rgraph.diff(graph, pickle.loads(pickle.dumps(graph))) == []
    for job in list(graph.jobs):
        graph.release(job)
        graph.check()
    assert graph.count("gpu", "allocated") == 0
