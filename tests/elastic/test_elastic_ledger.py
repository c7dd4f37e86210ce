"""The life of a launch. Every plan here is made by a planner that has just been restarted."""

import json

import pytest
from support import ROOT
from support.elastic_cloud import add_host

import rgraph
from rgraph import ConflictError, FormatError, UnknownJobError, UnknownResourceError
from rgraph.elastic import Demand, NodeType, Planner

NODE = {"CPU": 4, "GPU": 1}
SAVED = ROOT / "tests/data/elastic/state-1.json"


class Cluster:
    def __init__(self, *others, **options):
        self.types = [NodeType("t", NODE, **options), *others]
        self.graph, self.planner = rgraph.Graph(), Planner(self.types)

    def plan(self, now, tasks=0):
        self.graph.now = now
        self.restart()
        plan = self.planner.plan(self.graph, [Demand(NODE, tasks, id="waiting")])
        self.restart()
        return plan

    def restart(self):
        self.planner = Planner(self.types, state=json.loads(json.dumps(self.planner.state)))

    def launch(self, now, tasks):
        return [launch.id for launch in self.plan(now, tasks).launch]

    def arrive(self, id, *hosts):
        for host in hosts:
            self.planner.joined(id, host)
            add_host(self.graph, host, NODE)


def running(*hosts, **options):
    """A cluster with one launch, t-1, whose hosts were up and idle at 10."""
    cluster = Cluster(group=len(hosts), **options)
    cluster.arrive(*cluster.launch(0, 1), *hosts)
    assert not any(cluster.plan(10))
    return cluster


@pytest.mark.parametrize("steps", ["report add up", "add report up", "add up report"])
def test_a_node_counts_once_in_whatever_order_it_arrives(steps):
    cluster = Cluster()
    (id,) = cluster.launch(0, 1)
    actions = {
        "report": lambda: cluster.planner.joined(id, "a"),
        "add": lambda: add_host(cluster.graph, "a", NODE, down="admin"),
        "up": lambda: cluster.graph.mark_up("a"),
    }
    for step in steps.split():
        actions[step]()
        assert not any(cluster.plan(1, 1))
    assert len(cluster.launch(2, 2)) == 1


def test_a_host_that_is_up_before_its_gpu_is_still_on_its_way():
    cluster = Cluster()
    (id,) = cluster.launch(0, 1)
    cluster.planner.joined(id, "a")
    add_host(cluster.graph, "a", {"CPU": 4})
    assert cluster.launch(1, 1) == cluster.launch(899, 1) == []
    assert cluster.launch(900, 1) == ["t-2"]


def delivered(*sizes):
    """A cluster with one task, whose launches have brought these nodes, one after another."""
    cluster = Cluster()
    for index, size in enumerate(sizes):
        (id,) = cluster.launch(900 * index, 1)
        cluster.planner.joined(id, f"host{index}")
        add_host(cluster.graph, f"host{index}", size)
    return cluster


@pytest.mark.parametrize(("size", "only"), [({"CPU": 3, "GPU": 1}, "CPU=3"), ({"CPU": 9}, "GPU=0")])
def test_a_type_that_overstates_its_nodes_is_bought_twice_a_day(size, only):
    cluster = delivered(size, size)
    for now in range(1800, 80_000, 3000):
        plan = cluster.plan(now, 1)
        assert plan.launch == []
        assert plan.unmet[0].reason == f"no type: the nodes of t came up with only {only}"
        for host in plan.retire:
            cluster.graph.remove(host)
            cluster.planner.retired(host)
    assert not cluster.graph.ranks
    assert cluster.launch(100_000, 1) + cluster.launch(100_001, 1) == ["t-3"]


def test_a_resource_that_never_shows_does_not_delay_doubt_about_another():
    cluster = Cluster()
    for id in cluster.launch(0, 2):
        cluster.planner.joined(id, id)
        add_host(cluster.graph, id, {"CPU": 3})
    assert cluster.plan(60, 2).unmet[0].reason.endswith("only CPU=3")


def test_one_sound_node_clears_its_type():
    cluster = delivered({"CPU": 3, "GPU": 1}, NODE)
    assert len(cluster.launch(1000, 3)) == 2


def test_a_type_that_is_changed_is_believed_again():
    cluster = delivered(*[{"CPU": 3, "GPU": 1}] * 2)
    assert cluster.launch(1000, 1) == []
    cluster.types = [NodeType("t", {"CPU": 8, "GPU": 1})]
    assert cluster.launch(1001, 1) == ["t-3"]


@pytest.mark.parametrize("hosts", [[], ["a"]])
def test_a_launch_that_never_comes_up_is_replaced_and_overdue_until_it_is_failed(hosts):
    cluster = Cluster()
    (id,) = cluster.launch(0, 1)
    for host in hosts:
        cluster.planner.joined(id, host)
    assert not any(cluster.plan(899, 1))
    assert cluster.plan(900, 1) == ([("t-2", "t")], [], [], [("launch", id, hosts)])
    assert cluster.plan(901, 1) == ([], [], [], [("launch", id, hosts)])
    cluster.planner.failed(id)
    assert cluster.plan(902, 1) == ([], hosts, [], [])


def test_an_overdue_launch_keeps_its_place_under_the_limit_and_may_yet_join():
    cluster = Cluster(limit=1)
    (id,) = cluster.launch(0, 1)
    assert cluster.plan(900, 1).unmet[0].reason.startswith("limit")
    cluster.arrive(id, "a")
    assert not any(cluster.plan(901, 1))


def test_a_host_that_joins_after_its_launch_was_failed_is_retired():
    cluster = Cluster()
    (id,) = cluster.launch(0, 1)
    cluster.planner.failed(id)
    assert cluster.launch(1, 1) == ["t-2"]
    cluster.arrive(id, "late")
    assert cluster.plan(2, 1) == ([], ["late"], [], [])


@pytest.mark.parametrize("how", ["remove", "mark_down"])
def test_a_host_that_is_lost_is_replaced_at_once_and_reported_later(how):
    cluster = running("a")
    getattr(cluster.graph, how)("a")
    cluster.arrive(*cluster.launch(20, 1), "b")
    assert not any(cluster.plan(919, 1))
    assert cluster.plan(920, 1) == ([], [], [], [("lost", "t-1", ["a"])])
    cluster.planner.retired("a")
    assert not any(cluster.plan(921, 1))


def test_a_stockout_moves_to_the_next_type_and_backs_off_for_longer_each_time():
    cluster = Cluster(NodeType("dear", NODE, price=2, limit=1), price=1)
    for id in cluster.launch(0, 2):
        cluster.planner.failed(id, stockout=True)
    plan = cluster.plan(5000, 2)
    assert [launch.type for launch in plan.launch] == ["dear"]
    assert plan.unmet[0].reason == "stockout: t is out of stock; dear would pass its limit of 1"
    cluster.arrive(plan.launch[0].id, "a")
    cluster.planner.failed("t-1", stockout=True)
    now = 5000
    for backoff in (300, 600, 1200, 1800, 1800):
        assert cluster.launch(now, 2) == cluster.launch(now + backoff - 1, 2) == []
        now += backoff
        (id,) = cluster.launch(now, 2)
        cluster.planner.failed(id, stockout=True)


def test_a_launch_that_arrives_forgives_earlier_stockouts():
    cluster = Cluster()
    for now, tasks in ((0, 1), (300, 2)):
        (id,) = cluster.launch(now, tasks)
        cluster.planner.failed(id, stockout=True)
        assert cluster.launch(now, tasks) == []
        again = cluster.launch(now + 300, tasks)
        assert len(again) == 1
        cluster.arrive(*again, f"host{tasks}")


def test_a_partial_group_counts_in_full_and_is_given_up_as_one():
    cluster = Cluster(group=3, limit=3)
    (id,) = cluster.launch(0, 3)
    cluster.arrive(id, "a", "b")
    assert not any(cluster.plan(1, 3))
    assert not any(cluster.plan(899))
    assert cluster.plan(900).overdue == [("launch", id, ["a", "b"])]
    cluster.planner.failed(id)
    assert cluster.plan(901, 3)[:2] == ([], ["a", "b"])
    cluster.planner.retired("a")
    assert cluster.launch(902, 3) == []
    cluster.planner.retired("b")
    assert cluster.launch(903, 3) == ["t-2"]


def test_a_group_is_retired_only_when_all_of_it_is_idle():
    cluster = running("a", "b")
    cluster.graph.set_usage("b", {"other": 1}, job=1)
    assert not any(cluster.plan(1000))
    cluster.graph.release(1)
    assert [cluster.plan(now).retire for now in (1001, 1600, 1601, 1602)] == [
        [],
        [],
        ["a", "b"],
        [],
    ]


def test_a_group_that_loses_a_host_for_good_is_retired():
    cluster = running("a", "b")
    cluster.planner.retired("a")
    assert cluster.plan(11, 1)[:2] == ([("t-2", "t")], ["b"])


def test_hosts_that_are_wanted_or_not_ours_are_not_retired():
    cluster = running("a")
    assert not any(cluster.plan(610, 1))
    add_host(cluster.graph, "theirs", NODE)
    assert [cluster.plan(now).retire for now in (611, 1211, 9000)] == [[], ["a"], []]


def test_a_retiring_host_is_no_capacity_but_counts_for_the_limit_until_it_has_gone():
    cluster = running("a", limit=1)
    assert cluster.plan(610).retire == ["a"]
    assert cluster.plan(611, 1).unmet[0].reason.startswith("limit")
    cluster.graph.allocate("CPU=1")
    assert not any(cluster.plan(1509))
    assert cluster.plan(1510).overdue == [("retirement", "t-1", ["a"])]
    cluster.graph.release(1)
    cluster.planner.retired("a")
    assert cluster.plan(1511, 1) == ([("t-2", "t")], [], [], [])


def test_a_name_may_be_used_again_and_reports_may_repeat():
    cluster = running("a")
    cluster.planner.retired("a")
    cluster.planner.retired("a")
    (id,) = cluster.launch(11, 1)
    cluster.planner.joined(id, "a")
    state = cluster.planner.state
    cluster.planner.joined("t-1", "a")
    cluster.planner.joined("t-2", "a")
    cluster.planner.failed("t-1", stockout=True)
    assert cluster.planner.state == state
    assert not any(cluster.plan(2000, 1))


def test_launches_that_are_long_over_are_forgotten():
    cluster = running("a")
    cluster.planner.retired("a")
    cluster.plan(100_000)
    assert cluster.planner.state["launches"] == {}
    assert cluster.launch(100_001, 2) == ["t-2"]


def test_hosts_of_a_type_that_is_no_longer_offered_are_still_retired():
    cluster = running("a")
    cluster.types = []
    assert cluster.plan(610).retire == ["a"]


@pytest.mark.parametrize(
    ("method", "arguments", "error"),
    [
        ("joined", ("t-9", "b"), UnknownJobError),
        ("joined", ("t-1", "b"), ConflictError),
        ("joined", ("t-2", "a"), ConflictError),
        ("joined", ("t-2", None), FormatError),
        ("joined", ("t-2", "a/b"), FormatError),
        ("failed", ("t-9",), UnknownJobError),
        ("failed", ([],), FormatError),
        ("failed", ("t-2", "yes"), FormatError),
        ("retired", ("b",), UnknownResourceError),
        ("plan", (None, []), FormatError),
        ("plan", (rgraph.Graph(), None), FormatError),
        ("plan", (rgraph.Graph(), [Demand(NODE, 9), NODE]), FormatError),
    ],
)
def test_a_bad_call_changes_nothing(method, arguments, error):
    cluster = running("a")
    cluster.plan(11, 2)
    state = cluster.planner.state
    with pytest.raises(error):
        getattr(cluster.planner, method)(*arguments)
    assert cluster.planner.state == state


def test_a_state_of_version_1_carries_on():
    state = json.loads(SAVED.read_text())
    planner, graph = Planner([NodeType("t", NODE)], state=state), rgraph.Graph()
    assert planner.state == state
    add_host(graph, "busy", NODE)
    graph.set_usage("busy", NODE, job=1)
    graph.now = 705
    assert planner.plan(graph, [Demand(NODE, 3)]).unmet == [
        (Demand(NODE), "stockout: t is out of stock")
    ]
    graph.now = 1600
    overdue = [("retirement", "t-1", ["idle"]), ("launch", "t-3", [])]
    assert planner.plan(graph, []).overdue == overdue
    assert state == json.loads(SAVED.read_text())


def order(**fields):
    return {"type": "t", "size": 1, "requested": 0, **fields}


@pytest.mark.parametrize(
    "fields",
    [
        {"version": 2},
        {"now": float("nan")},
        {"x" * 999: 1},
        {"launches": {"a": order(size=0)}},
        {"launches": {"a": order(found={"CPU": float("nan")})}},
        {"launches": {"a": order(hosts={"x": "up", "y": "up"})}},
        {"launches": {"a": order(hosts={"x": "gone"})}},
        {"launches": dict.fromkeys("ab", order(hosts={"x": "up"}))},
        {"seats": [{"resources": {"CPU": -1}, "named": True, "nodes": {}}]},
    ],
)
def test_a_damaged_state_is_refused(fields):
    with pytest.raises(FormatError, match=r"^state: .{,300}$"):
        Planner([], state={"version": 1, **fields})


def test_a_state_whose_counters_are_full_gives_one_that_opens():
    types, stockouts = [NodeType("t", {"core": 1})], {"t": {"strikes": 2**62, "until": 0}}
    planner = Planner(types, state={"version": 1, "issued": 2**62, "stockouts": stockouts})
    (launch,) = planner.plan(rgraph.Graph(), [Demand({"core": 1})]).launch
    planner.failed(launch.id, stockout=True)
    assert Planner(types, state=planner.state).state == planner.state


@pytest.mark.parametrize(
    ("part", "complaint"),
    [
        ({"launches": {"vm-1": {"type": None}}}, "launches['vm-1'].type: expected str, not None"),
        ({"stockouts": {"vm": {"strike": 1}}}, "stockouts['vm']: unknown key 'strike'"),
    ],
)
def test_a_fault_in_a_state_is_placed_by_its_key(part, complaint):
    with pytest.raises(rgraph.FormatError) as caught:
        Planner([], state={"version": 1, **part})
    assert str(caught.value) == f"state: {complaint}"
