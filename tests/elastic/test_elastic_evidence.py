"""Nodes that don't serve, and tasks that don't start. Each plan follows a restart."""

import json
import pickle

import pytest
from support import ROOT
from support.elastic_cloud import add_host

import rgraph
from rgraph.adapters.kubernetes import KubernetesAdapter
from rgraph.elastic import Demand, NodeType, Planner

EIGHT = {"cpu": 8000}


def run(types, graph, demand, arrive, turns=40):
    """A plan every 2 minutes, from a snapshot. Returns the launches, and the last plan.

    `demand` may be a function of the turn.
    """
    state, launches = None, []
    for turn in range(turns):
        graph.now = 120 * turn
        planner = Planner(types, state=state)
        waiting = demand(turn) if callable(demand) else demand
        plan = planner.plan(pickle.loads(pickle.dumps(graph)), waiting)
        for id, type in plan.launch:
            launches.append(type)
            if arrive:
                planner.joined(id, id)
                arrive(id)
        for host in plan.retire:
            graph.remove(host)
            planner.retired(host)
        state = json.loads(json.dumps(planner.state))
    return launches, plan


def node(name, labels=None, taints=()):
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"taints": list(taints)},
        "status": {
            "allocatable": {"pods": "110", "cpu": "8"},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def pod(host, owner="DaemonSet"):
    containers = [{"name": "agent", "resources": {"requests": {"cpu": "100m"}}}]
    metadata = {"name": f"on-{host}", "ownerReferences": [{"kind": owner}]}
    return {
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"nodeName": host, "containers": containers},
    }


@pytest.mark.parametrize("owner", ["DaemonSet", "Node"])
def test_overhead_is_learnt_from_one_node_and_outlasts_it(owner):
    adapter, types = KubernetesAdapter(), [NodeType("vm", EIGHT)]

    def arrive(host):
        adapter.apply(pod(host, owner))
        adapter.apply(node(host))

    launches, plan = run(types, adapter.graph, [Demand(EIGHT, id="task")], arrive)
    assert launches == ["vm"]
    assert plan.unmet[0].reason == "no type: the nodes of vm came up with only cpu=7900"
    assert not adapter.graph.ranks


def test_the_mark_of_overhead_follows_the_pods_through_a_restart():
    adapter = KubernetesAdapter()
    for message in node("a"), pod("a"):
        adapter.apply(message)
    adapter = KubernetesAdapter(graph=pickle.loads(pickle.dumps(adapter.graph)))
    adapter.apply(node("a", {"new": "label"}))
    assert adapter.graph["a"].properties["planner:overhead"] == "pod/default/on-a"
    adapter.apply(pod("a", "ReplicaSet"))
    assert "planner:overhead" not in adapter.graph["a"].properties


TAINT = {"key": "dedicated", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    "fault",
    [
        lambda adapter, host: adapter.apply(node(host, {"zone": "b"})),
        lambda adapter, host: adapter.apply(node(host)),
        lambda adapter, host: adapter.apply(node(host, {"zone": "a"}, [TAINT])),
        lambda adapter, host: adapter.graph.downtime(host, adapter.graph.now, None),
    ],
    ids=["wrong label", "no label", "taint", "window"],
)
@pytest.mark.parametrize(("tasks", "bought"), [(1, 2), (5, 5)])
def test_a_type_whose_nodes_do_not_serve_is_not_bought_without_end(fault, tasks, bought):
    adapter, types = KubernetesAdapter(), [NodeType("vm", EIGHT, labels={"zone": "a"})]

    def arrive(host):
        adapter.apply(node(host, {"zone": "a"}))
        fault(adapter, host)

    demand = [Demand(EIGHT, tasks, constraints="zone=a")]
    launches, plan = run(types, adapter.graph, demand, arrive)
    assert len(launches) == bought
    reason = "no type: the nodes of vm came up unable to take it, such as vm-1"
    assert plan.unmet == [(demand[0], reason)]
    assert not adapter.graph.ranks


def arrive_with(graph, *amounts):
    """Each host comes with the next of these in use, and the last is repeated."""

    def arrive(host):
        used = amounts[min(len(graph.ranks), len(amounts) - 1)]
        add_host(graph, host, EIGHT)
        graph.set_usage(host, {"cpu": used}, job=host)

    return arrive


@pytest.mark.parametrize(
    ("demand", "overhead"),
    [
        ([Demand(EIGHT)], 100),
        ([Demand({"cpu": 7500}), Demand({"cpu": 100})], 600),
        ([Demand({"cpu": 7500}, id="large"), Demand({"cpu": 100}, id="small")], 600),
        ([Demand({"cpu": 4500}, id="task")], 4500),
        ([Demand(EIGHT), Demand({}, constraints="not a")], 100),
    ],
)
def test_overhead_that_nothing_marks_is_not_bought_without_end(demand, overhead):
    graph = rgraph.Graph()
    launches, plan = run([NodeType("vm", EIGHT)], graph, demand, arrive_with(graph, overhead))
    assert len(launches) <= 4  # of which one is for a small task that never starts
    assert plan.unmet[0].demand == demand[0]
    assert plan.unmet[0].reason.startswith("no type: the nodes of vm came up unable to take it")


@pytest.mark.parametrize(
    ("demand", "used"),
    [
        ([Demand({"cpu": 4500})], [4500]),
        ([Demand({"cpu": 7000}), Demand({"cpu": 1000})], [8000]),
        ([Demand({"cpu": 7000}), Demand({"cpu": 1000})], [2000, 3000, 4000, 5000, 6000, 2000]),
    ],
    ids=["its own", "a backlog of others", "unlike work"],
)
def test_nodes_that_waiting_tasks_may_have_taken_do_not_stop_the_buying(demand, used):
    graph = rgraph.Graph()
    launches, _ = run([NodeType("vm", EIGHT)], graph, demand, arrive_with(graph, *used), turns=14)
    assert len(launches) >= 7


def large(*ids):
    return [Demand({"cpu": 4500}, id=id) for id in ids]


@pytest.mark.parametrize(
    "demand",
    [
        lambda turn: large(*range(turn + 1)),
        lambda turn: large("stuck", turn),
        lambda turn: large(turn, "stuck"),
        lambda turn: [*large("stuck"), *(Demand({"cpu": 4000}, id=n) for n in ("old", turn))],
    ],
    ids=["more come", "others come and go", "it is not the first", "those of another kind do"],
)
def test_overhead_is_told_from_a_backlog_by_the_task_that_stays_waiting(demand):
    graph = rgraph.Graph()
    launches, plan = run([NodeType("vm", EIGHT)], graph, demand, arrive_with(graph, 4500), turns=12)
    assert len(launches) <= 9
    assert not plan.launch
    assert plan.unmet[0].reason.startswith("no type: the nodes of vm came up unable to take it")


@pytest.mark.parametrize(
    ("job", "oldest_first"), [("{}", False), ("htcondor/{}", False), ("as-{}", True)]
)
def test_a_backlog_with_ids_is_bought_for_though_a_task_is_passed_over(job, oldest_first):
    graph, waiting = rgraph.Graph(), ["first"]

    def demand(turn):
        waiting.append(f"task{turn}")
        return large(*waiting)

    def arrive(host):
        add_host(graph, host, EIGHT)
        if waiting[1:] or oldest_first:
            task = waiting.pop(0 if oldest_first else -1)
        else:
            task = f"unseen-{host}"  # it came and started between two plans
        graph.set_usage(host, {"cpu": 4500}, job=job.format(task))

    _, plan = run([NodeType("vm", EIGHT)], graph, demand, arrive, turns=12)
    assert plan.launch
    assert not plan.unmet


def test_ids_are_saved_only_while_a_launch_is_awaited():
    graph, planner = rgraph.generate("node/cpu=8000"), Planner([NodeType("vm", EIGHT)])
    planner.plan(graph, large("a"))
    assert "ids" not in planner.state["seats"][0]
    planner.plan(graph, large("a", "b"))
    assert planner.state["seats"][0]["ids"] == {"a": 0, "b": 0}


def test_launches_that_never_come_are_replaced_only_once():
    launches, plan = run([NodeType("vm", EIGHT)], rgraph.Graph(), [Demand(EIGHT, 3)], None)
    assert len(launches) == len(plan.overdue) == 6
    assert plan.unmet[0].reason.startswith("limit: launches of vm are overdue")


@pytest.mark.parametrize("id", [None, "task"])
@pytest.mark.parametrize(("used", "bought", "host"), [(0, 0, "host0"), (1, 1, "vm-1")])
def test_a_task_that_never_starts_is_bought_for_at_most_once_and_reported(id, used, bought, host):
    graph = rgraph.Graph()
    for n in range(5):
        add_host(graph, f"host{n}", EIGHT)
        graph.set_usage(f"host{n}", {"cpu": used}, job=n)

    def arrive(name):
        add_host(graph, name, EIGHT)
        graph.set_usage(name, {"cpu": 1}, job=name)

    launches, plan = run([NodeType("vm", EIGHT)], graph, [Demand({"cpu": 100}, id=id)], arrive)
    assert len(launches) == bought
    assert plan.unmet[0].reason.startswith(f"waiting: {host} has seemed to have room for")


def test_tasks_that_come_and_go_are_not_taken_for_one_that_waits():
    graph, planner = rgraph.generate("node/cpu=8"), Planner([NodeType("vm", {"cpu": 8})])
    graph.allocate("cpu=1")
    for turn in range(10):
        graph.now = 100 * turn
        assert not any(planner.plan(graph, [Demand({"cpu": 1}, id=f"task{turn}")]))


def test_a_group_does_not_wait_in_vain_while_part_of_it_is_on_its_way():
    graph, demand = rgraph.generate("node/cpu=8"), [Demand({"cpu": 4}, 2, group="g", apart=True)]
    graph.allocate("cpu=1")
    launches, plan = run([NodeType("vm", {"cpu": 8})], graph, demand, None, turns=7)
    assert (launches, plan.unmet) == (["vm"], [])


def test_a_state_with_all_that_was_learnt_carries_on():
    state = json.loads((ROOT / "tests/data/elastic/state-1-learnt.json").read_text())
    types = [NodeType("vm", EIGHT, labels={"zone": "a"})]
    planner = Planner(types, state=state)
    assert planner.state == state
    demand = [Demand(EIGHT), Demand({"cpu": 1}, constraints="zone=a")]
    assert [reason for _, reason in planner.plan(rgraph.Graph(), demand).unmet] == [
        "no type: the nodes of vm came up with only cpu=7900",
        "no type: the nodes of vm came up unable to take it, such as vm-1",
    ]


def test_a_host_is_not_blamed_for_tasks_that_are_seated_elsewhere():
    graph, planner = rgraph.Graph(), Planner([NodeType("vm", EIGHT)])
    launches = planner.plan(graph, [Demand(EIGHT, 2)]).launch
    planner.plan(graph, [Demand(EIGHT, 4), Demand({"gpu": 1})])
    for id, _ in launches:
        planner.joined(id, id)
        add_host(graph, id, EIGHT)
    for count in 1, 4, 1:
        planner.plan(graph, [Demand(EIGHT, count), Demand({"gpu": 1})])
    assert len(planner.plan(graph, [Demand(EIGHT, 5)]).launch) == 1


def test_nodes_whose_pools_of_devices_are_busy_have_served():
    graph, planner = rgraph.Graph(), Planner([NodeType("vm", {"GPU": 1})])
    for id, _ in planner.plan(graph, [Demand({"GPU": 0.6}, 3)]).launch:
        planner.joined(id, id)
        graph.add("/cluster0", 'node/GPU=10000{unit:"1/10000"}', hosts=[id])
        graph.set_usage(id, {"GPU": 10_000}, job=id)
    for graph.now in 100, 200:
        plan = planner.plan(graph, [Demand({"GPU": 0.6}, 2)])
    assert (len(plan.launch), plan.unmet) == (2, [])


def test_newcomers_that_take_a_few_launches_do_not_condemn_a_type_that_serves_the_rest():
    graph, big = rgraph.Graph(), {"cpu": 8}
    planner = Planner([NodeType("vm", big)], lag=0)
    launches = planner.plan(graph, [Demand(big, 3)]).launch
    for launch, cpus in zip(launches, (1, 1, 8), strict=True):
        graph.add("/cluster0", "node/cpu=8{unit:units}", hosts=[launch.id])
        planner.joined(launch.id, launch.id)
        graph.set_usage(launch.id, {"cpu": cpus}, job=f"on {launch.id}")
    graph.now = 5
    plan = planner.plan(graph, [Demand(big, 2)])
    assert (len(plan.launch), plan.unmet) == (2, [])
