import json
import os
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.documents import jgf_document, r_document

import rgraph
from rgraph import FormatError, Hostlist, IdSet, Request, diff, generate, load
from rgraph.testing import graphs, requests

CLUSTER = "rack=2/[node=2/[socket=2/[core=2;gpu];memory=8{unit:GB}];storage=10{unit:GB}]"


@pytest.fixture
def a():
    return generate(CLUSTER)


@pytest.fixture
def b():
    return generate(CLUSTER)


def lines(a, b):
    return [f"{difference.kind}| {difference}" for difference in diff(a, b)]


def tree(vertices, edges):
    """From {key: "type name"}, with anything else of its metadata after a space, as JSON."""
    described = {}
    for key, text in vertices.items():
        type, name, *rest = text.split(maxsplit=2)
        described[key] = {"type": type, "name": name, "id": 0} | json.loads(*rest or ["{}"])
    return load(jgf_document(described, edges))


def test_a_difference_is_a_value(a, b):
    b.mark_down("1-2")
    (difference,) = diff(a, b)
    assert (difference.kind, difference.job) == ("status", None)
    assert (difference.ranks, difference.hosts) == (IdSet("1-2"), Hostlist("node[1-2]"))
    assert repr(difference) == "<Difference in status: ranks 1-2 (node[1-2]): up in a, down in b>"
    assert {difference} == {*diff(a, b), pickle.loads(pickle.dumps(difference))}
    with pytest.raises(AttributeError):
        difference.kind = "ranks"


@pytest.mark.parametrize("other", [None, "cluster.json", r_document()])
def test_only_graphs_compare(a, other):
    with pytest.raises(FormatError, match="b: expected a Graph"):
        diff(a, other)


def test_ranks_and_hosts():
    a = generate("node=4/core", ranks="0-2,4294967294", hosts="elm[0-3]")
    b = generate("node=4/core", ranks="1-3,4294967294", hosts="oak1,elm2,ash,oak3")
    assert lines(a, b) == [
        "ranks| rank 0 (elm0): only in a",
        "ranks| rank 3 (ash): only in b",
        "hosts| ranks 1,4294967294 (elm[1,3]): named oak[1,3] in b",
    ]


def test_a_thousand_alike_ranks_are_one_difference():
    a = generate("rack=16/node=128/core=4")
    b = a.copy()
    b.mark_down("500-1499")
    assert lines(a, b) == ["status| ranks 500-1499 (node[500-1499]): up in a, down in b"]


def test_resources(a, b):
    b.remove(b.find("0-1", type="gpu", id=1) + b.find(2, type="socket", id=0))
    b.resize(3, "memory", 4)
    b.resize("/cluster0/rack1", "storage", 20)
    b.add("/cluster0", "disk=3")
    assert lines(a, b) == [
        "resources| /cluster0/disk[0-2]: only in b",
        "resources| /cluster0/rack1/storage1: size 10 in a, 20 in b",
        "resources| ranks 0-1 (node[0-1]), socket1/gpu1: only in a",
        "resources| rank 2 (node2), socket0: only in a",
        "resources| rank 3 (node3), memory0: size 8 in a, 4 in b",
    ]


def test_where_a_node_sits():
    assert lines(generate("rack/node=2/core"), generate("node=2/core")) == [
        "resources| /cluster0/rack0: only in a",
        "resources| ranks 0-1 (node[0-1]): under /cluster0/rack0 in a, /cluster0 in b",
    ]


def test_what_a_vertex_is():
    a = tree({"n": 'node n0 {"rank": 0}', "m": 'memory m {"size": 4, "unit": "GB"}'}, ["n m"])
    other = 'hbm m {"size": 4, "unit": "MB", "id": 1, "divisible": true}'
    b = tree({"n": 'node n0 {"rank": 0, "id": 9}', "m": other}, ["n m"])
    assert [line.partition(", m: ")[2] for line in lines(a, b)] == [
        "id 0 in a, 1 in b",
        "type 'memory' in a, 'hbm' in b",
        "unit 'GB' in a, 'MB' in b",
        "divisible False in a, True in b",
    ]


def test_second_parents():
    vertices = {"c": "cluster c", "p": "pdu p", "n": 'node n0 {"rank": 0}'}
    a, b = tree(vertices, ["c p", "c n", "p n power"]), tree(vertices, ["c p", "c n"])
    assert lines(a, b) == ["resources| rank 0 (n0): power edge from /c/p only in a"]
    assert diff(a, a.copy()) == []


def test_a_rank_inside_a_rank():
    vertices = {"r": 'rack r {"rank": 9}', "n": 'node n {"rank": 0}', "d": "disk d", "c": "core c"}
    a = tree(vertices, ["r n", "r d", "n c"])
    b = a.copy()
    b.mark_down(["/r/d", "/r/n/c"])
    assert lines(a, b) == [
        "status| rank 0 (n), c: up in a, down in b",
        "status| rank 9 (r), d: up in a, down in b",
    ]


def test_sibling_order_is_no_difference():
    a = generate("[disk;node=2/[core=2;gpu]]", ranks=[0, 1], hosts="elm,oak")
    b = generate("[node=2/[gpu;core=2];disk]", ranks=[1, 0], hosts="oak,elm")
    assert diff(a, b) == []


def test_siblings_that_share_a_name_are_told_apart():
    vertices = {"c": "cluster c", "x": "rack r", "y": "rack r"}
    vertices |= {str(rank): f'node n{rank} {{"rank": {rank}}}' for rank in range(3)}
    a = tree(vertices, ["c x", "c y", "x 0", "x 1", "y 2"])
    assert diff(a, tree(vertices, ["c x", "c y", "y 0", "y 1", "x 2"])) == []
    assert lines(a, tree(vertices, ["c x", "c y", "x 0", "y 1", "y 2"])) == [
        "resources| rank 1 (n1): under /c/r in a, /c/r#2 in b"
    ]


def test_status_is_told_from_the_top_and_for_every_rank(a, b):
    a.mark_down("/cluster0/rack1")
    b.mark_down(["/cluster0/rack0/node0/socket1", "/cluster0/rack0/node1/*/gpu*"])
    assert lines(a, b) == [
        "status| /cluster0/rack1: down in a, up in b",
        "status| rank 0 (node0), socket1: up in a, down in b",
        "status| rank 1 (node1), socket0/gpu0,socket1/gpu1: up in a, down in b",
        "status| ranks 2-3 (node[2-3]): down in a, up in b",
    ]


def test_who_holds_a_vertex_down_is_no_difference(a, b):
    a.mark_down(0, source="acquire", reason="lost")
    b.mark_down([0, *b.find(0, type="gpu")])
    assert diff(a, b) == []


def test_properties(a, b):
    a.set_property("0-1", "big")
    a.set_property("2-3", "arch", "x86")
    b.set_property("2-3", "arch", "arm")
    b.set_property(b.find(3, type="gpu", id=0), "mig")
    b.set_property("/cluster0/rack0", "cooling", "water")
    assert lines(a, b) == [
        "properties| /cluster0/rack0: property 'cooling' only in b",
        "properties| ranks 0-1 (node[0-1]): property 'big' only in a",
        "properties| ranks 2-3 (node[2-3]): property 'arch' is 'x86' in a, 'arm' in b",
        "properties| rank 3 (node3), socket0/gpu0: property 'mig' only in b",
    ]


def test_any_name_prints_on_one_line():
    a = generate("node=2/core", hosts=["a,b", "c\nd"])
    b = a.copy()
    b.set_property("all", "note", "x\ny")
    assert lines(a, b) == [r"properties| ranks 0-1 ('a,b', 'c\nd'): property 'note' only in b"]


def test_jobs_in_one_graph(a, b):
    a.allocate("node=2", job=1)
    b.allocate("node=2", job="1")
    b.allocate("storage=3", job=2)
    assert lines(a, b) == [
        "holdings| job 1, ranks 0-1 (node[0-1]): only in a",
        "holdings| job '1', ranks 0-1 (node[0-1]): only in b",
        "holdings| job 2: only in b",
    ]
    assert [difference.job for difference in diff(a, b)] == [1, "1", 2]


def test_what_a_job_holds(a, b):
    a.allocate("rack/[node=2/[core=2;memory=2];storage=3]")
    b.allocate("rack/[node/[core;memory=5];storage=4]")
    assert lines(a, b) == [
        "holdings| job 1, rank 1 (node1): held only in a",
        "holdings| job 1, /cluster0/rack0/storage0: holds 3 in a, 4 in b",
        "holdings| job 1, rank 0 (node0), socket0/core1: held only in a",
        "holdings| job 1, rank 0 (node0), memory0: holds 2 in a, 5 in b",
    ]


def test_equal_totals_on_other_ranks_differ(a, b):
    for graph, shares in ((a, (3, 5)), (b, (5, 3))):
        for rank, share in enumerate(shares):
            graph.set_usage(rank, {"memory": share}, job="pod")
    assert [str(difference.ranks) for difference in diff(a, b)] == ["0", "1"]


def test_usage_beyond_capacity(a, b):
    a.set_usage(0, {"core": 6}, job="pod")
    b.set_usage(0, {"core": 7}, job="pod")
    assert lines(a, b) == ["holdings| job 'pod', rank 0 (node0), core(debt): holds 2 in a, 3 in b"]


def test_a_job_s_times(a, b):
    a.allocate("node", job=1)
    b.reserve(Request("node", duration=0.5), job=1, not_before=100)
    assert [line.partition(": ")[2] for line in lines(a, b)] == [
        "running in a, reserved in b",
        "starts at 0 in a, at 100 in b",
        "ends never in a, at 100.5 in b",
    ]


def test_a_job_replayed_from_r_is_no_difference():
    a, b = generate("node=2/socket/core=2"), generate("node=2/socket/core=2")
    b.claim(a.allocate("node/core=2", job=1).to_r(), job=1)
    assert (a.count("node", "allocated"), b.count("node", "allocated")) == (0, 1)
    assert diff(a, b) == []


def test_the_clock_and_the_policy_are_not_compared(a):
    b = generate(CLUSTER, policy="hinode")
    b.now = 5
    assert diff(a, b) == []


def test_the_expiration_is_compared(a):
    b = a.copy()
    b.expiration = 50
    (found,) = diff(a, b)
    assert (found.kind, str(found)) == ("expiration", "the graph: expires never in a, at 50 in b")


def test_maintenance_windows_are_compared_by_id():
    a = generate("rack=2/node=2/gpu=2")
    a.downtime("node3", 0, 5, job="same")
    b = a.copy()
    a.downtime("node[0-1]", 0, None, job="fans")
    a.downtime(["/cluster0/rack1", "/cluster0/rack0/node0/gpu0"], 10, 20, job=7)
    b.downtime("/cluster0/rack0/node0/gpu*", 15, None, job=7)
    found = diff(a, b)
    assert [str(each).removeprefix("maintenance window ") for each in found] == [
        "'fans', ranks 0-1 (node[0-1]): only in a",
        "7: starts at 10 in a, at 15 in b",
        "7: ends at 20 in a, never in b",
        "7, /cluster0/rack1: covered only in a",
        "7, rank 0 (node0), gpu1: covered only in b",
    ]
    assert (found[0].kind, found[0].job, str(found[0].ranks)) == ("windows", "fans", "0-1")


def test_windows_with_default_ids_agree_in_any_order():
    a, b = generate("node=2"), generate("node=2")
    windows = [(0, 0, 5), (0, 0, 5), (1, 7, 9)]
    for ours, theirs in zip(windows, reversed(windows), strict=True):
        a.downtime(*ours)
        b.downtime(*theirs)
    assert diff(a, b) == []
    b.release("downtime3")
    assert [*map(str, diff(a, b))] == ["maintenance window 'downtime1', rank 0 (node0): only in a"]
    b.downtime(0, 0, 5, job="named")
    assert [each.job for each in diff(a, b)] == ["downtime1", "named"]


def test_a_window_that_has_lost_its_vertices_is_still_compared():
    a, b = generate("node=2"), generate("node")
    a.downtime("node1", 0, 5, job="w")
    a.remove("node1")
    assert [*map(str, diff(a, b))] == ["maintenance window 'w': only in a"]


def change(graph, data):
    vertex = data.draw(st.sampled_from(graph.find()))
    match data.draw(st.sampled_from(["job", "down", "up", "property", "add", "remove", "release"])):
        case "job":
            graph.reserve(data.draw(requests(graph)))
        case "down":
            graph.mark_down(vertex)
        case "up":
            graph.mark_up(vertex)
        case "property":
            graph.set_property(vertex, "arch", "arm")
        case "add" if vertex.children:
            graph.add(vertex, "fpga")
        case "remove" if vertex.parent:
            graph.remove(vertex)
        case "release" if graph.jobs and vertex.rank is not None:
            graph.release(next(iter(graph.jobs)), vertex.rank)


def facts(graph):
    """All that counts, a vertex at a time, each with its rank."""
    found = Counter()
    for v in graph.find():
        found[v.rank, v.path, v.type, v.size, v.is_up, frozenset(v.properties.items())] += 1
    for job, held in graph.jobs.items():
        for rank in held.ranks or [None]:
            found[rank, job, held.start, held.end, held.reserved] += 1
        found.update((v.rank, job, v.path) for v in held.vertices() if not v.children)
        found[None, job, held.amount("memory"), held.amount("storage")] += 1
    return found


@given(graphs(), st.data())
def test_diff_agrees_with_a_comparison_of_every_vertex(a, data):
    for _ in range(data.draw(st.integers(0, 4))):
        change(a, data)
    b = pickle.loads(pickle.dumps(a))
    assert diff(a, b) == []
    for graph in data.draw(st.lists(st.sampled_from([a, b]), min_size=1, max_size=3)):
        change(graph, data)
    ours, theirs = facts(a), facts(b)
    unlike = (ours - theirs) + (theirs - ours)
    found = diff(a, b)
    assert bool(found) == bool(unlike)
    named = {rank for difference in found for rank in difference.ranks}
    expected = {fact[0] for fact in unlike} - {None}
    assert named >= expected
    assert {r for d in found if d.kind != "holdings" for r in d.ranks} <= expected
    assert Counter((d.kind, d.ranks, d.job) for d in found) == Counter(
        (d.kind, d.ranks, d.job) for d in diff(b, a)
    )


@given(graphs())
def test_a_graph_agrees_with_what_it_writes(graph):
    assert diff(graph, load(graph.to_jgf())) == []


class TestCommand:
    @pytest.fixture(autouse=True)
    def _files(self, tmp_path, monkeypatch):
        monkeypatch.setenv("PYTHONPATH", str(Path(rgraph.__file__).parents[1]), prepend=os.pathsep)
        monkeypatch.chdir(tmp_path)
        Path("R").write_text(json.dumps(r_document()))
        graph = load("R")
        Path("graph.jgf").write_text(json.dumps(graph.to_jgf()))
        graph.mark_down(1)
        graph.save("snapshot")

    def run(self, *arguments, stdout=subprocess.PIPE):
        command = [sys.executable, "-m", "rgraph", "diff", *arguments]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=60)
        return done.returncode, done.stdout, done.stderr

    def test_graphs_that_agree(self):
        assert self.run("R", "graph.jgf") == (0, "", "")

    def test_graphs_that_differ(self):
        assert self.run("R", "snapshot") == (1, "rank 1 (elm1): up in a, down in b\n", "")

    def test_a_file_that_cannot_be_read(self):
        message = "rgraph: absent: can't be read: No such file or directory\n"
        assert self.run("R", "absent") == (2, "", message)

    def test_output_that_cannot_be_written(self):
        with open(__file__) as read_only:
            status, _, errors = self.run("R", "snapshot", stdout=read_only)
        assert (status, errors) == (2, "rgraph: output: Bad file descriptor\n")
