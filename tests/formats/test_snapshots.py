import copy
import json
import os
import pickle
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT
from support.documents import places

import rgraph
from rgraph import FormatError, IdSet, Request

VERSION_1 = ROOT / "tests/data/snapshot-v1.json"


def vertex(key, type, id, **metadata):
    return {"id": key, "metadata": {"type": type, "id": id, **metadata}}


def eventful():
    """A graph that uses every part of the format."""
    nodes = [
        vertex("c", "cluster", 0),
        vertex("shelf", "shelf", 0),
        vertex("array", "array", 0),
        vertex("ssd", "ssd", 0, size=512, unit="GB"),
        vertex("panel", "panel", 0, paths={"power": "/panel0"}),
        vertex("old", "node", 9, name="gateway", rank=-1),
    ]
    edges = [("c", "shelf"), ("c", "array"), ("shelf", "ssd"), ("array", "ssd"), ("c", "old")]
    edges = [{"source": a, "target": b} for a, b in edges]
    edges.append({"source": "panel", "target": "old", "metadata": {"subsystem": "power"}})
    graph = rgraph.load({"graph": {"nodes": nodes, "edges": edges}}, policy="hinode")
    shape = "rack=2/[node=3/[socket=2/[core=2;gpu];memory=64{unit:GB}];storage=100{unit:TB}]"
    graph.add("/cluster0", shape, ranks=[7, 3, 4, 40, 41, 4000000000], hosts="elm[08-12],vm")
    graph.now, graph.expiration = 1000.5, 90000
    graph.set_property("elm[08-09]", "queue", "batch")
    graph.set_property("/cluster0/rack0/elm08/socket0/gpu0", "model", "ünï")
    graph.mark_down("elm10", source="health", reason="fan")
    graph.mark_down("elm10", reason="drained")
    graph.mark_down("/cluster0/rack1/elm12/socket1/core3", source="ecc")
    graph.allocate(Request("slot/node", duration=600))
    graph.allocate(Request("slot=2/[core;memory=10]", duration=300), job="small")
    graph.allocate("array/ssd", job="array")
    graph.reserve(Request("[node=2;storage=30]", duration=50), job="later", not_before=2000)
    graph.reserve(Request("node=2", duration=50), job="broken", not_before=3000, policy="lonode")
    graph.downtime("/cluster0/rack0", 5000, 6000)
    graph.set_usage("vm", {"core": 5, "fpga": 1}, job="pod")
    graph.remove("elm08")
    graph.set_property("/cluster0/rack0/elm09/socket0/gpu0", "model", "ünï")
    return graph


def assert_eventful(graph):
    graph.check()
    assert (graph.now, graph.expiration) == (1000.5, 90000)
    assert {rank: node.name for rank, node in graph.by_rank.items()} == {
        0: "gateway",
        3: "elm09",
        4: "elm10",
        40: "elm11",
        41: "elm12",
        4000000000: "vm",
    }
    assert graph.outages == [
        ("/cluster0/rack0/elm10", "admin", "drained"),
        ("/cluster0/rack0/elm10", "health", "fan"),
        ("/cluster0/rack1/elm12/socket1/core3", "ecc", ""),
    ]
    assert graph["elm09"].properties == {"queue": "batch"}
    assert [gpu.path for gpu in graph.find(property="model=ünï")] == [
        "/cluster0/rack0/elm09/socket0/gpu0"
    ]
    assert {id: (str(a.ranks), a.start, a.end, a.reserved) for id, a in graph.jobs.items()} == {
        1: ("41", 1000.5, 1600.5, False),
        "small": ("40", 1000.5, 1300.5, False),
        "array": ("", 1000.5, 90000, False),
        "later": ("40-41", 2000, 2050, True),
        "broken": ("4000000000", 3000, 3050, True),
        "pod": ("4000000000", 1000.5, None, False),
    }
    assert graph.jobs[1].ids("core") == {41: IdSet("0-2")}
    assert graph.jobs["small"].amount("memory") == 20
    assert graph.jobs["small"].to_r()["execution"]["nslots"] == 2
    assert graph.jobs["later"].amount("storage") == 30
    assert (graph.jobs["pod"].amount("core"), graph.jobs["pod"].amount("fpga")) == (5, 1)
    through = [node["metadata"]["type"] for node in graph.jobs["array"].to_jgf()["graph"]["nodes"]]
    assert through == ["ssd", "array", "cluster"]
    written = {node["metadata"].get("name"): node for node in graph.to_jgf()["graph"]["nodes"]}
    assert written["gateway"]["metadata"]["rank"] == -1
    assert written["gateway"]["metadata"]["paths"]["power"] == "/panel0/gateway"

    spare = graph.copy()
    spare.release("pod")
    assert spare.start("broken") is None  # one of its nodes was removed
    assert graph.explain(Request("node", constraints={"ranks": ["3"]})).jobs == ["downtime1"]
    assert graph.downtime(0, 1, 2) == "downtime2"
    held = graph.allocate(Request("core", duration=10))
    assert (held.job, held.ids("core")) == (2, {40: IdSet("1")})
    (added,) = graph.add("/cluster0", "node")
    assert (added.rank, added.id) == (4000000001, 13)


def test_version_1_still_opens_whole():
    """The file was saved by a release. Never write it again."""
    assert_eventful(rgraph.load(VERSION_1))


SLICED = rgraph.Gang(
    "[gpu=2;memory=8]",
    4,
    within="block",
    prefer="rack",
    slices={"rack": 2},
    leader="core",
    duration=100,
    constraints={"not": [{"ranks": ["0"]}]},
)


def with_gangs():
    """A graph that uses all that version 2 added."""
    shape = "block=2/rack=2/node=3/[core=2;gpu=2;memory=64{unit:GB}]"
    graph = rgraph.generate(shape, policy="pack")
    graph.allocate(SLICED, job="sliced")
    graph.allocate(rgraph.Gang("core", 2, within="rack"), job="whole", policy="lonodex")
    graph.remove(graph.jobs["sliced"].members[3].ranks)
    graph.mark_down(graph.jobs["whole"].members[0].ranks)
    return graph


def test_version_2_still_opens_whole():
    """The file was saved by a release. Never write it again."""
    graph = rgraph.load(VERSION_1.with_name("snapshot-v2.json"))
    graph.check()
    assert rgraph.diff(graph, with_gangs()) == []
    assert [str(member.ranks) for member in graph.jobs["sliced"].members] == [
        "1",
        "1",
        "2",
        "",
        "4",
    ]
    assert [str(member.ranks) for member in graph.repair("sliced").members] == [
        "1",
        "1",
        "2",
        "5",
        "4",
    ]
    assert graph.repair("whole").amount("gpu") == 4
    assert str(graph.match("gpu").ranks) == "0"


@pytest.mark.parametrize(
    "clone",
    [rgraph.Graph.copy, copy.copy, copy.deepcopy, lambda graph: pickle.loads(pickle.dumps(graph))],
    ids=["method", "copy", "deepcopy", "pickle"],
)
def test_a_copy_is_whole_and_independent(clone):
    graph = eventful()
    twin = clone(graph)
    assert_eventful(twin)
    twin.mark_up("elm10")
    twin.remove_property("elm09", "queue")
    twin.remove("/cluster0/rack1")
    assert_eventful(graph)


def test_a_saved_graph_is_whole(tmp_path):
    eventful().save(tmp_path / "graph.json")
    assert_eventful(rgraph.load(tmp_path / "graph.json"))
    assert os.listdir(tmp_path) == ["graph.json"]


def test_the_policy_can_be_replaced_on_loading():
    graph = rgraph.load(VERSION_1, policy="lonode")
    assert graph.allocate(Request("core", duration=10)).ids("core") == {3: IdSet("0")}


def test_every_truncation_is_refused(tmp_path):
    whole, path = VERSION_1.read_bytes().rstrip(), tmp_path / "cut.json"
    for length in range(1, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(FormatError, match=r"cut\.json.*ends early"):
            rgraph.load(path)


def test_a_newer_version_is_refused_as_such():
    with pytest.raises(FormatError, match="version 5, from a newer rgraph"):
        rgraph.load({"rgraph_snapshot": 5, "anything": "else"})


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda s: s.update(extra=1), "snapshot: unknown key 'extra'"),
        (lambda s: s.update(groups=[range(3)]), "snapshot"),
        (lambda s: s["groups"][0].update(children=[5]), r"groups\[0\]: no earlier group"),
        (lambda s: s["jobs"].append(s["jobs"][0]), "job 1: it is listed twice"),
        (lambda s: s["jobs"].append(s["jobs"][0] | {"id": 9}), "job 9: another job holds"),
        (lambda s: s["jobs"][0].update(vertices="99999"), "job 1: a vertex's number"),
        (lambda s: s["jobs"][0].update(pools=[[0, 1, False]]), "vertex 0 is not divisible"),
        (lambda s: s["jobs"][2].update(vertices="0"), "held under another job's vertex"),
        (lambda s: s["debts"][0].__setitem__(0, "later"), "not a running job"),
    ],
)
def test_a_snapshot_that_contradicts_itself_is_refused(damage, complaint):
    snapshot = json.loads(VERSION_1.read_bytes())
    damage(snapshot)
    with pytest.raises(FormatError, match=complaint):
        rgraph.load(snapshot)


@given(st.data())
def test_any_damage_is_refused_or_leaves_a_consistent_graph(data):
    snapshot = json.loads(VERSION_1.read_bytes())
    holder, key = data.draw(st.sampled_from(list(places(snapshot))))
    odd = [None, True, -1, 2**70, 1e300, "", "0-3", "node", "downtime", [], [0], [[0, 0, "x"]]]
    holder[key] = data.draw(st.sampled_from(odd) | st.integers(0, 60))
    try:
        graph = rgraph.load(snapshot)
    except FormatError:
        return
    graph.check()
    for job in graph.jobs:
        graph.release(job)
    assert graph.count("core", "allocated") == 0


DIE_IN_SAVE = """
import os, resource, signal, sys, rgraph
graph = rgraph.generate("rack=64/node=8/core=4")
graph.save(sys.argv[1] + ".other")  # so that nothing is left to import
if sys.argv[2] == "writing":
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
else:
    sys.addaudithook(lambda event, _: event == "os.rename" and os.kill(os.getpid(), signal.SIGKILL))
graph.save(sys.argv[1])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("moment", "cause"), [("writing", "SIGXFSZ"), ("renaming", "SIGKILL")])
def test_a_process_killed_in_save_leaves_the_old_file(tmp_path, moment, cause):
    path = tmp_path / "graph.json"
    eventful().save(path)
    child = subprocess.run([sys.executable, "-c", DIE_IN_SAVE, path, moment], check=False)
    assert child.returncode == -getattr(signal, cause)
    assert_eventful(rgraph.load(path))


def test_saving_keeps_the_files_mode_and_links(tmp_path):
    path, link = tmp_path / "graph.json", tmp_path / "link"
    rgraph.Graph().save(path)
    path.chmod(0o600)
    link.symlink_to(path)
    eventful().save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert_eventful(rgraph.load(path))


def test_saving_where_it_cannot_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        rgraph.Graph().save(tmp_path / "missing" / "graph.json")
    with pytest.raises(FormatError, match="not a regular file"):
        rgraph.Graph().save(tmp_path)
    for path in (None, "a\0", "\ud800"):
        with pytest.raises(FormatError, match="expected a path"):
            rgraph.Graph().save(path)


def test_a_snapshot_opens_with_more_in_use_than_any_total_can_be():
    graph = rgraph.generate(f"node=2/memory={2**61}{{unit:B}}")
    graph.set_usage(0, {"memory": 2**62 - 1}, job="pod")
    graph.allocate(f"memory={2**61}")
    assert pickle.loads(pickle.dumps(graph)).count("memory", "allocated") == 2**62 - 1 + 2**61
