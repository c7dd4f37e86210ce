"""The captures are of Ray 2.61.0, and hold its other views of the same moment."""

import base64
import json
import sys
from collections import Counter
from itertools import permutations

import pytest
from support import ROOT
from support.mirrored import changed, picture, refusal, reloaded, try_odd_values

import rgraph
from rgraph.adapters.ray import RayAdapter, poll
from rgraph.elastic import Demand, NodeType, Planner

CAPTURES = sorted((ROOT / "tests/data/ray").glob("*.json"))
SCALES = {"CPU": 10_000, "GPU": 10_000, "memory": 1, "object_store_memory": 1}
A, B = "a" * 56, "0" * 55 + "7"
GROUP = "1d4f1477c1ddfa471022e4fe695f01000000"


def captured(number):
    return json.loads(CAPTURES[number - 1].read_text())["cluster_resource_state"]


def following(*messages):
    adapter = RayAdapter()
    for message in messages:
        adapter.apply(message)
    return adapter


def node(host, total, free=None, status=None):
    return {
        "node_id": base64.b64encode(bytes.fromhex(host)).decode(),
        "status": status or ("IDLE" if free is None else "RUNNING"),
        "total_resources": total,
        "available_resources": total if free is None else free,
    }


def state(*nodes, **fields):
    return {"node_states": list(nodes) or [node(A, {})], **fields}


def shape(resources):
    return frozenset(resources.items())


@pytest.mark.parametrize("path", CAPTURES, ids=lambda path: path.stem)
def test_capacity_agrees_with_rays_other_views(path):
    views = json.loads(path.read_text())
    graph = following(views["cluster_resource_state"]).graph
    assert {n.name for n in graph.find(type="node")} == {n["NodeID"] for n in views["nodes"]}
    for seen in views["nodes"]:
        vertex = graph[seen["NodeID"]]
        free = views["available_resources_per_node"].get(seen["NodeID"], {})
        assert vertex.is_up == seen["Alive"]
        pools = {*SCALES, "accelerator_type:A100"} & seen["Resources"].keys()
        assert {pool.type for pool in vertex.children} == pools
        for type, scale in SCALES.items():
            assert graph.count(type, under=vertex) == seen["Resources"].get(type, 0) * scale
            assert graph.count(type, "free", under=vertex) == free.get(type, 0) * scale
        if seen["Alive"]:
            assert seen["Labels"].items() <= vertex.properties.items()
            has_gpus = "accelerator_type:A100" in seen["Resources"]
            assert ("accelerator_type:A100" in vertex.properties) == has_gpus


@pytest.mark.parametrize("path", CAPTURES, ids=lambda path: path.stem)
def test_demand_agrees_with_the_lists_of_tasks_and_groups(path):
    views = json.loads(path.read_text())
    attempts = sorted(views["list_tasks"], key=lambda task: task["attempt_number"])
    tasks = {task["task_id"]: task for task in attempts}.values()  # a waiting actor is one too
    expected = Counter(
        shape(task["required_resources"])
        for task in tasks
        if task["state"] == "PENDING_NODE_ASSIGNMENT"
    )
    for group in views["placement_group_table"].values():
        if group["state"] == "PENDING":
            expected.update(map(shape, group["bundles"].values()))
    demand = following(views["cluster_resource_state"]).demand
    assert Counter(shape(d.resources) for d in demand for _ in range(d.count)) == expected


def test_only_the_last_state_matters_and_a_repeat_changes_nothing():
    for first, last in permutations(map(captured, range(1, 6)), 2):
        adapter = following(first, last)
        before = adapter.graph.copy()
        assert adapter.apply(last) == []
        assert rgraph.diff(before, adapter.graph) == []
        assert picture(adapter) == picture(following(last))


def test_a_death_is_reported_once_and_your_job_keeps_the_rest():
    adapter = following(state(node(A, {"CPU": 4}, {"CPU": 3}), node(B, {"CPU": 4})))
    graph = adapter.graph
    graph.allocate("node=2/CPU=10000", job="mine")
    dead = state(node(A, {}, status="DEAD"), node(B, {"CPU": 4}))
    assert set(adapter.apply(dead)) == {f"ray/{A}", "mine"}
    assert adapter.apply(dead) == []
    assert [(outage.source, outage.reason) for outage in graph.outages] == [("ray", "dead")]
    assert adapter.apply(state(node(B, {"CPU": 4}))) == ["mine"]
    assert (list(graph.jobs), graph.count("CPU", "free")) == (["mine"], 30_000)
    graph.check()


def test_a_draining_node_is_down_and_keeps_its_work():
    adapter = following(state(node(A, {"CPU": 4}, {})))
    assert adapter.apply(state(node(A, {"CPU": 4}, {}, "DRAINING"))) == [f"ray/{A}"]
    assert not adapter.graph[A].is_up
    assert adapter.graph.count("CPU", "allocated") == 40_000


def test_a_node_whose_actors_use_no_resources_is_not_idle():
    adapter, planner = RayAdapter(), Planner([NodeType("t", {"CPU": 4})], idle_after=0)
    planner.joined(planner.plan(adapter.graph, [Demand({"CPU": 1})]).launch[0].id, A)
    for status in ("DRAINING", "RUNNING"):
        adapter.apply(state(node(A, {"CPU": 4}, status=status)))
        assert adapter.graph.jobs_on(A) == [f"ray/{A}"]
        assert planner.plan(adapter.graph, []).retire == []
    assert adapter.graph.count("CPU", "free") == 40_000
    adapter.apply(state(node(A, {"CPU": 4}, status="IDLE")))
    assert planner.plan(adapter.graph, []).retire == [A]


def test_what_is_yours_survives_states_and_a_restart(tmp_path):
    adapter = following(captured(1))
    graph = adapter.graph
    worker = graph.find(property="name=w3")[0]
    graph.allocate(rgraph.Request("node/CPU=10000", constraints={"properties": ["name=w3"]}), job=7)
    graph.mark_down(worker, reason="fan")
    graph.set_property(worker, "owner", "me")
    graph.add(worker, "licence=3{unit:seat}")
    graph.add("/cluster0", "node/core=2", hosts="mine")
    adapter.apply(captured(2))

    resumed = RayAdapter(graph=reloaded(graph, tmp_path))
    assert resumed.apply(captured(2)) == []
    assert rgraph.diff(graph, resumed.graph) == []
    assert resumed.apply(captured(5)) == adapter.apply(captured(5)) != []
    assert picture(resumed) == picture(adapter)
    graph = resumed.graph
    assert [outage.reason for outage in graph[worker.name].why_down] == ["fan"]
    assert graph[worker.name].properties["owner"] == "me"
    assert (graph.jobs[7].amount("CPU"), graph.count("licence"), graph.count("core")) == (
        10_000,
        3,
        2,
    )


def test_what_you_remove_or_release_comes_back():
    adapter = following(captured(2))
    first, second, *_ = adapter.graph.jobs.values()
    adapter.graph.release(first.job)
    adapter.graph.remove(second.ranks)
    adapter.apply(captured(2))
    assert picture(adapter) == picture(following(captured(2)))


def test_fractions_are_exact():
    total, free = {"GPU": 1, "disk/ssd": 0.29, "node": 2}, {"GPU": 0.0003, "disk/ssd": 0.29}
    graph = following(state(node(A, total, free))).graph
    assert [graph.count(type, "free") for type in ("GPU", "disk/ssd")] == [3, 2900]
    assert (graph.count("resource:node"), graph.count("node")) == (20_000, 1)


def test_hosts_may_be_given_in_hex_and_be_all_digits():
    graph = following(state({**node(B, {"CPU": 1}), "node_id": B})).graph
    assert list(graph.allocate("node").hosts) == [B]


def test_bundles_that_must_share_a_node_are_one_demand():
    bundle = {"resources_bundle": {"GPU": 0.1}, "placement_constraints": [{"affinity": {}}]}
    gangs = [{"requests": [bundle] * 3, "details": f"{GROUP}:STRICT_PACK|PENDING"}]
    adapter = following(state(pending_gang_resource_requests=gangs))
    assert adapter.demand == [Demand({"GPU": 0.3}, id=f"{GROUP}/0")]


@pytest.mark.parametrize(
    ("path", "value", "start"),
    [
        (("node_states",), ..., "message: the key 'node_states' is missing"),
        (("node_states",), [], "node_states: expected at least the head node"),
        (("node_states", 3, "node_id"), "w2!", "node_states[3].node_id: expected a node id"),
        (("pending_resource_requests",), 7, "pending_resource_requests: expected a list"),
    ],
)
def test_a_malformed_state_names_its_place_and_changes_nothing(path, value, start):
    assert refusal(following(captured(1)), changed(captured(4), path, value)).startswith(start)


def test_a_failed_poll_and_a_repeated_node_are_refused():
    adapter = following(captured(2))
    assert refusal(adapter, None) == "message: expected a mapping, not None"
    assert "is repeated" in refusal(adapter, state(node(A, {}), node(A, {})))


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        ({"status": 9}, "node_states[0].status: expected text"),
        ({"status": "ASLEEP"}, "node_states[0].status: expected one of"),
        ({"total_resources": {"CPU": "NaN"}}, "node_states[0].total_resources.CPU: expected a"),
        ({"labels": {"rack": 0}}, "node_states[0].labels.rack: expected text"),
        ({"total_resources": {f"r{i}": 1 for i in range(5000)}}, "it brings the kinds of resource"),
    ],
)
def test_an_odd_node_is_down_and_busy_and_the_rest_are_followed(odd, reason):
    adapter = following(state({**node(A, {"CPU": 4}), **odd}, node(B, {"CPU": 2}, {"CPU": 1})))
    (outage,) = adapter.graph[A].why_down
    assert outage.reason.startswith(f"unreadable: {reason}")
    assert adapter.graph.jobs_on(A) == [f"ray/{A}"]
    assert adapter.graph.count("CPU", "free") == 10_000
    adapter.apply(state(node(A, {"CPU": 4}), node(B, {"CPU": 2})))
    assert (adapter.graph.count("CPU", "free"), list(adapter.graph.jobs)) == (60_000, [])


def test_nodes_with_endless_amounts_or_odd_names_are_still_of_use():
    total = {"CPU": 1, "tickets": 1e14, "tab\t": 1}
    message = state(*(node(f"{number:056x}", total) for number in range(9)))
    graph = following(message, message).graph
    assert (graph.count("CPU", "free"), graph.count("tickets")) == (90_000, 9 * 2**49)


def test_odd_values_anywhere_do_no_harm():
    message = captured(4)
    del message["node_states"][0], message["pending_gang_resource_requests"][0]["requests"]
    try_odd_values(lambda: following(state(node(A, {"CPU": 1}, {}))), message)


@pytest.mark.parametrize("address", [None, "auto", "", "ray://127.0.0.1:10001", "127.0.0.1:99999"])
def test_the_poller_takes_only_an_explicit_address(address):
    with pytest.raises(rgraph.FormatError, match=r"^address: expected the head's HOST:PORT"):
        poll(address)


def test_the_poller_says_how_to_add_ray(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray._private.gcs_utils", None)
    with pytest.raises(rgraph.RGraphError, match=r'pip install "\.\[ray\]"'):
        poll("127.0.0.1:1")
    with pytest.raises(rgraph.FormatError, match=r"^timeout: "):
        poll("127.0.0.1:1", timeout=0)


def test_a_resource_keeps_its_maintenance_window_while_it_is_not_reported():
    adapter = following(state(node(A, {"CPU": 2, "GPU": 1})))
    adapter.graph.downtime(adapter.graph.find(type="GPU"), 0, None)
    for total in ({"CPU": 2}, {"CPU": 2}, {"CPU": 2, "GPU": 1}):
        adapter.apply(state(node(A, total)))
    assert adapter.graph.match("CPU")
    assert adapter.graph.match("GPU") is None
