"""What a user wrote takes effect or raises: keys, globs, `spill`, units and assignments."""

import json
import pickle
from unittest import mock

import pytest
from support import ROOT

import rgraph
from rgraph import FormatError, Gang, Request
from rgraph.adapters.acquire import AcquireAdapter
from rgraph.adapters.htcondor import HTCondorAdapter
from rgraph.adapters.kubernetes import KubernetesAdapter
from rgraph.adapters.ray import RayAdapter
from rgraph.elastic import Demand, NodeType, Planner
from rgraph.queue import Queue

SOCKETS = "node=2/socket=2/[core=2;memory=2{unit:GB}]"


def jobspec(**attributes):
    resources = [{"type": "node", "count": 1, "exclusive": True}]
    return {"version": 1, "resources": resources, "tasks": [], "attributes": attributes}


@pytest.mark.parametrize(
    ("meant", "typed"),
    [
        *(("duration", key) for key in ("Duration", "durations", "duraton", "druatoin")),
        *(("constraints", key) for key in ("constraint", "CONSTRAINTS", "contraint", "constrains")),
    ],
)
def test_a_near_miss_in_system_is_refused(meant, typed):
    with pytest.raises(FormatError, match=f"system: '{typed}' is unknown; did you mean '{meant}'"):
        Request(jobspec(system={typed: {}}))


def test_other_keys_of_system_pass():
    keys = ["alloc-bypass", "bank", "batch", "container", "containers", "cwd", "dependencies"]
    keys += ["environment", "exec", "files", "job", "jobtap", "location", "preemptible-after"]
    keys += ["project", "queue", "R", "shell", "urgency"]
    assert Request(jobspec(system=dict.fromkeys([*keys, 7]))) == Request(jobspec())


def test_a_near_miss_where_every_key_is_known_gets_the_right_name():
    with pytest.raises(FormatError, match="did you mean 'system'"):
        Request(jobspec(sytem={}))
    with pytest.raises(FormatError, match="did you mean 'properties'"):
        Request("node", constraints={"property": ["ssd"]})
    with pytest.raises(FormatError, match="did you mean 'unit'"):
        Request("memory{units:GB}")


@pytest.mark.parametrize("hosts", ["node*", "a,node?", "n[1-2]*", "node{1,2}"])
def test_a_glob_of_hosts_is_refused(hosts):
    with pytest.raises(FormatError, match="can't have a glob"):
        Request("node", constraints={"ranks": ["0"], "not": [{"hostlist": ["b", hosts]}]})


def test_a_saved_gang_with_a_glob_still_opens():
    graph = rgraph.generate(SOCKETS)
    graph.allocate(Gang("node", 1, constraints={"not": [{"hostlist": ["other"]}]}))
    assert pickle.loads(pickle.dumps(graph).replace(b"other", b"othe*")).jobs


@pytest.mark.parametrize("spill", [None, True, False])
def test_spill_is_part_of_the_value(spill):
    request = Request("slot=3/core=2", spill=spill)
    gang = Gang("core=2", 3, leader="gpu", duration=5, spill=spill)
    member, leader = Request("core=2", spill=spill), Request("gpu", spill=spill)
    assert gang == Gang(member, 3, leader=leader, duration=5)
    assert (request == Request("slot=3/core=2")) == (spill is None)
    graph = rgraph.generate("node/socket=2/[core=3;gpu]")
    for each in request, gang:
        assert eval(repr(each)) == pickle.loads(pickle.dumps(each)) == each
        assert (graph.match(each) is None) == (spill is False)


def test_a_bad_spill_is_refused():
    with pytest.raises(FormatError, match="spill"):
        Request("core", spill="yes")
    with pytest.raises(FormatError, match="give the Gang spill=True"):
        Gang("core", 2, leader=Request("core", spill=True))


@pytest.mark.parametrize("shape", ["memory=2{unit:GB}", 'node{x,unit:"a b"}/ssd{unit:"true"}'])
def test_a_unit_is_written_back(shape):
    assert str(Request(shape)) == shape


def a_gang_that_spills():
    graph = rgraph.generate(SOCKETS)
    graph.allocate(Gang("[core=3;memory=1000{unit:MB}]", 1, spill=True), job="gang")
    return graph


def test_a_saved_gang_keeps_its_spill_and_units():
    fixture = ROOT / "tests/data/snapshot-v3.json"
    for graph in rgraph.load(fixture), pickle.loads(pickle.dumps(a_gang_that_spills())):
        assert json.loads(graph.__getstate__()) == json.loads(fixture.read_text())
        graph.mark_down("node0")
        assert str(graph.repair("gang").hosts) == "node1"


def test_a_queue_refuses_a_misspelt_preference():
    queue = Queue(rgraph.generate("rack=2/switch1/node=2/pods"))
    with pytest.raises(FormatError, match="prefer: 'racks' is unknown; did you mean 'rack'"):
        queue.submit(Gang("node", 2, prefer="racks"), job=1)
    for absent in "block", "switch2", "pod":
        queue.submit(Gang("node", 1, prefer=absent), job=absent)
    assert len(queue.schedule()) == 3


@pytest.mark.parametrize("typed", ["racks", "Rack", "rakc"])
@pytest.mark.parametrize("call", ["allocate", "reserve", "match", "satisfiable", "explain"])
def test_a_misspelt_preference_is_refused(call, typed):
    with pytest.raises(FormatError, match="did you mean 'rack'"):
        getattr(rgraph.generate("rack=2/node=2/core"), call)(Gang("node", 2, prefer=typed))


def test_a_placed_gang_outlasts_a_near_miss_of_its_preference():
    graph, gang = rgraph.generate("node=3/core"), Gang("node", 2, prefer="racks")
    held = graph.allocate(gang, job="gang")
    graph.add("/cluster0", "rack/node/core")
    graph.release("gang")
    graph.claim(held.to_r(), job="gang", request=gang)
    graph = pickle.loads(pickle.dumps(graph))
    graph.mark_down("node0")
    assert graph.repair("gang") is not None


def test_the_policy_can_be_read_and_set():
    graph = rgraph.generate("node=4/gpu")
    graph.policy = "hinode"
    with graph.transaction() as trial:
        graph.policy = "low"
        assert str(graph.match("node").hosts) == "node0"
        trial.rollback()
    with pytest.raises(FormatError, match="no policy"):
        graph.policy = "highest"
    assert graph.policy == graph.copy().policy == "hinode"
    assert str(graph.match("node").hosts) == "node3"
    with pytest.raises(AttributeError, match="did you mean 'policy'"):
        graph.polcy = "low"


@pytest.mark.parametrize(
    "make",
    [
        *(rgraph.Graph, AcquireAdapter, HTCondorAdapter, KubernetesAdapter, RayAdapter),
        lambda: Queue(rgraph.Graph()),
        lambda: Request("node"),
        lambda: Gang("node", 2),
        lambda: Demand({"cpu": 1}),
        lambda: Planner([NodeType("small", {"cpu": 1})]),
    ],
)
def test_an_assignment_that_would_do_nothing_raises(make):
    for name in "depth", "duration", "spill", "graph", "lag", "stale_after", "count", "jobs":
        with pytest.raises(AttributeError):
            setattr(make(), name, 1)


def test_subclasses_and_patches_still_work():
    class Mine(rgraph.Graph):
        pass

    mine, graph = Mine(), rgraph.Graph()
    mine.owner = "me"
    assert mine.owner == "me"
    with mock.patch.object(graph, "match", return_value=7):
        assert graph.match("node") == 7
