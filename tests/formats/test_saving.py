"""Whatever `save` writes, `load` opens, and a file that is replaced keeps its rights."""

import json
import os
import pickle
import stat
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import rgraph
from rgraph import ConflictError, FormatError, Gang, Request
from rgraph.elastic import Demand, NodeType, Planner
from rgraph.testing import graphs, requests

DATA = ROOT / "tests/data"

ODD = ["graph", '"graph"', "kind: x", "a b", "\0", "\r\n", "\ufeff", "\x85", "<&", "é" * 5000, "7"]
TEXTS = st.sampled_from(ODD) | st.text(min_size=1, max_size=4)
NAMES = TEXTS.filter(lambda text: "/" not in text)
IDS = TEXTS | st.sampled_from([0, -1, 2**63, 2**64, 10**4299 - 1, 1 - 10**4299])
TIMES = st.sampled_from([0, -0.0, 5e-324, 0.1, 2.0**53, 1e22, sys.float_info.max]) | st.floats(
    0, 1e9
)

LEAVES = [{"properties": ["^a", "^b=c"], "ranks": ["0-99", "999"]}, {"not": [{"not": []}]}]
LEVELS = [
    lambda inner: {"or": [inner, {"ranks": ["9"]}], "ranks": ["0-4000000000"]},
    lambda inner: {"not": [inner, {"hostlist": ["x[01-10]"]}], "properties": ["^a"]},
    lambda inner: {"and": [inner, {}]},
]


def nested(levels, leaf):
    for level in levels:
        leaf = level(leaf)
    return leaf


def deepest(level):
    """A constraint 64 deep, which every node meets."""
    return nested([level] * 63, {"properties": ["^a", "^b"], "ranks": ["0-99", "999"]})


CONSTRAINTS = st.none() | st.builds(
    nested,
    st.sampled_from(LEVELS).map(lambda level: [level] * 62)
    | st.lists(st.sampled_from(LEVELS), max_size=62),
    st.sampled_from(LEAVES),
)


@st.composite
def gangs(draw):
    member = draw(st.sampled_from(["core", "node", "slot/core", "node/core", "[core;memory]"]))
    if draw(st.booleans()):
        member = f"core{{label:{json.dumps(draw(TEXTS))}}}"
    return Gang(
        Request(member, constraints=draw(CONSTRAINTS)),
        draw(st.integers(1, 2)),
        prefer=draw(st.none() | TEXTS),
        leader=draw(st.sampled_from([None, "core"])),
        duration=draw(TIMES),
        constraints=draw(CONSTRAINTS),
    )


@st.composite
def odd_graphs(draw):
    graph = draw(graphs(max_nodes=3))
    for _ in range(draw(st.integers(0, 6))):
        rank, text, id = draw(st.sampled_from([*graph.ranks])), draw(TEXTS), draw(IDS)
        with suppress(FormatError, ConflictError):
            match draw(st.integers(0, 10)):
                case 0:
                    shape = f"node/{json.dumps(text)}=2{{unit:{json.dumps(draw(TEXTS))}}}"
                    graph.add("/cluster0", shape, hosts=[draw(NAMES)])
                case 1:
                    graph.add("/cluster0", "level/" * 61 + "node/core", name=draw(NAMES))
                case 2:
                    graph.set_property(rank, text, draw(TEXTS))
                case 3:
                    graph.mark_down(rank, source=text, reason=draw(TEXTS))
                case 4:
                    graph.now = draw(TIMES)
                case 5:
                    graph.expiration = draw(TIMES)
                case 6:
                    graph.downtime(rank, draw(TIMES), draw(st.none() | TIMES), job=id)
                case 7:
                    graph.set_usage(rank, {text: draw(st.sampled_from([1, 2**61]))}, job=id)
                case 8:
                    graph.reserve(draw(requests(graph)), job=id, not_before=draw(TIMES))
                case _:
                    graph.reserve(draw(gangs()), job=id)
    if draw(st.integers(0, 9)) == 9:
        graph.remove(draw(st.sampled_from([graph.ranks, next(iter(graph.ranks))])))
    return graph


def assert_survives(graph):
    with TemporaryDirectory() as folder:
        graph.save(path := Path(folder, "graph"))
        twins = rgraph.load(path), pickle.loads(pickle.dumps(graph))
    for twin in twins:
        twin.check()
        assert rgraph.diff(graph, twin) == []
        assert (twin.now, dict(twin.jobs)) == (graph.now, dict(graph.jobs))


@given(odd_graphs())
def test_every_snapshot_and_pickle_opens(graph):
    assert_survives(graph)


@given(odd_graphs(), st.sampled_from(["r", "jgf", "graphml"]))
def test_an_export_opens_or_was_refused_before_the_file_was_touched(graph, format):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "graph")).write_text("old")
        try:
            graph.save(path, format=format)
        except FormatError as error:
            refusal = str(error)
        else:
            assert rgraph.load(path).ranks == graph.ranks
            return
        assert "host list" in refusal or "XML forbids" in refusal
        assert (path.read_text(), os.listdir(folder)) == ("old", ["graph"])


def test_a_gang_with_more_constraints_than_one_call_takes_is_saved():
    member = Request("core", constraints={"not": [{"ranks": [9] * 99_999}]})
    graph = rgraph.generate("node=2/core=4")
    held = graph.allocate(Gang(member, 2, constraints={"properties": ["^a"] * 9}), job="a")
    assert pickle.loads(pickle.dumps(graph)).jobs["a"] == held


LIMITS = {
    "deep or": lambda: Gang("core", 2, leader="core", constraints=deepest(LEVELS[0])),
    "deep not": lambda: Gang("core", 2, constraints=deepest(LEVELS[1])),
    "deep shape": lambda: Gang("slot/" * 63 + "core", 2),
    "one alternative": lambda: Gang("xor_slot/core", 2),
}


@pytest.mark.parametrize("gang", LIMITS.values(), ids=LIMITS)
def test_a_gang_at_the_limits_is_saved_and_can_still_be_repaired(gang):
    graph = rgraph.generate("level/" * 61 + "node=2/core=4")
    held = graph.allocate(gang(), job="a")
    assert_survives(graph)
    graph.mark_down(held.ranks)
    assert pickle.loads(pickle.dumps(graph)).repair("a") == graph.repair("a") is not None


def test_a_snapshot_that_its_own_release_could_not_open():
    """The file was saved by a release. Never write it again."""
    graph = rgraph.load(DATA / "snapshot-v2-deep.json")
    graph.mark_down(0)
    assert str(graph.repair("a").ranks) == "1"


def test_a_saved_constraint_that_has_no_end_is_refused():
    snapshot = json.loads((DATA / "snapshot-v2-deep.json").read_text())
    member, ring = snapshot["jobs"][0]["gang"]["member"], {}
    ring["and"] = [ring]
    doubling = nested([lambda inner: {"or": [inner, inner]}] * 60, {})
    for member["constraints"], complaint in (ring, "nested over"), (doubling, "items"):
        with pytest.raises(FormatError, match=complaint):
            rgraph.load(snapshot)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Gang("core", 1, prefer="\ud800"),
        lambda: Gang("core", 1, slices={"\ud800": 1}),
        lambda: Gang('core{label:"\\ud800"}', 1),
    ],
)
def test_a_gang_that_could_not_be_saved_is_refused(make):
    with pytest.raises(FormatError, match="expected text"):
        make()


@pytest.mark.parametrize("format", ["r", "jgf"])
def test_what_a_reader_would_refuse_is_not_written(tmp_path, format):
    """GraphML and networkx allow any name for a property, and RFC 20 doesn't."""
    network = rgraph.generate("node/core").to_networkx()
    network.nodes["/cluster0/node0"]["properties"] = {"a|b": ""}
    (path := tmp_path / "graph").write_text("old")
    with pytest.raises(FormatError, match=rf"can't be saved as {format}.*a\|b"):
        rgraph.from_networkx(network).save(path, format=format)
    assert path.read_text() == "old"


AMOUNTS = st.sampled_from([5e-324, 0.1, 1, 3, 2.0**61, 2**62 - 1])
RESOURCES = st.dictionaries(st.sampled_from(["core", "é ü", "x" * 999]), AMOUNTS, min_size=1)
DEMAND = st.builds(Demand, RESOURCES, st.sampled_from([1, 5, 2**62 - 1]), id=st.none() | IDS)


@given(odd_graphs(), RESOURCES, st.data())
def test_every_planner_state_opens(graph, resources, data):
    types = [NodeType("a/b c", resources, limit=4, group=data.draw(st.integers(1, 2)))]
    times = {name: data.draw(TIMES) for name in ("lag", "idle_after")}
    planner, hosts = Planner(types, **times), [node.name for node in graph.by_rank.values()]
    for _ in range(3):
        for id, _ in planner.plan(graph, data.draw(st.lists(DEMAND, max_size=3))).launch:
            host = data.draw(st.sampled_from([*hosts, "new"]))
            with suppress(FormatError, ConflictError):
                planner.joined(id, host)
                if data.draw(st.booleans()):
                    planner.retired(host)
            if data.draw(st.booleans()):
                planner.failed(id, stockout=True)
        state = json.loads(json.dumps(planner.state, allow_nan=False))
        assert Planner(types, state=state).state == planner.state
        graph.now = data.draw(TIMES)


# Rights

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
ACL = "system.posix_acl_access"
SAVE_AS = """
import os, sys, rgraph
graph = rgraph.Graph()
graph.save("warm")  # so that nothing is left to import
os.setgroups([int(group) for group in sys.argv[1:]])
os.setgid(4000)
os.setuid(4000)
graph.save("graph")
"""


def rights(path):
    status = path.stat()
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


def owned_file(folder, mode):
    (path := folder / "graph").write_text("old")
    os.chown(path, 4321, 4322)
    path.chmod(mode)
    return path


def let_read(path, attribute, user):
    """Give a file an ACL that lets one more user read it, and not its group."""
    entries = [(0x01, 6, -1), (0x02, 4, user), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, attribute, acl)
    except (OSError, AttributeError):
        pytest.skip("this file system has no ACLs")
    return acl


@as_root
def test_a_replaced_file_keeps_its_owner_group_and_mode(tmp_path):
    path = owned_file(tmp_path, 0o2750)
    rgraph.Graph().save(path)
    assert rights(path) == (4321, 4322, 0o2750)


@as_root
@pytest.mark.parametrize(
    ("groups", "mode", "expected"),
    [
        (["4322"], 0o660, (4000, 4322, 0o660)),
        ([], 0o640, (4000, 4000, 0o600)),
        ([], 0o664, (4000, 4000, 0o644)),
        ([], 0o604, (4000, 4000, 0o600)),
    ],
)
def test_another_user_keeps_what_they_can_and_lets_no_one_new_in(groups, mode, expected):
    with TemporaryDirectory() as folder:  # pytest's own are closed to other users
        os.chmod(folder, 0o777)
        path = owned_file(Path(folder), mode)
        subprocess.run([sys.executable, "-c", SAVE_AS, *groups], cwd=folder, check=True)
        assert rights(path) == expected


def test_a_replaced_file_keeps_its_acl(tmp_path):
    (path := tmp_path / "graph").write_text("old")
    acl = let_read(path, ACL, 4321)
    rgraph.Graph().save(path)
    assert os.getxattr(path, ACL) == acl


def test_a_replaced_file_does_not_gain_its_folders_acl(tmp_path):
    (path := tmp_path / "graph").write_text("old")
    let_read(tmp_path, "system.posix_acl_default", 4321)
    rgraph.Graph().save(path)
    assert ACL not in os.listxattr(path)
