"""Where tasks may go: labels, devices, groups, floors, and all that a graph knows of its nodes."""

import random

import pytest
from support.elastic_cloud import add_host

import rgraph
from rgraph import FormatError
from rgraph.elastic import Demand, NodeType, Planner

FOUR = {"CPU": 4}
PLAIN = NodeType("plain", FOUR)
T4 = NodeType("t4", {"GPU": 2}, price=1, labels={"model": "t4", "vram": "16"})
A100 = NodeType("a100", {"GPU": 2}, price=4, labels={"model": "a100", "vram": "80"})


def plan(types, *demand, graph=None):
    """The types launched, and the count and reason of what is unmet. Planning again adds none."""
    graph, planner = graph or rgraph.Graph(), Planner(types)
    before = graph.copy()
    first = planner.plan(graph, demand)
    again = Planner(types, state=planner.state).plan(graph, demand)
    assert again.launch == []
    assert [each.demand for each in again.unmet] == [each.demand for each in first.unmet]
    assert not rgraph.diff(before, graph)
    unmet = [(each.count, reason) for each, reason in first.unmet]
    return sorted(launch.type for launch in first.launch), unmet


@pytest.mark.parametrize("constraints", ["model=a100", "vram>=40", {"properties": ["^model=t4"]}])
def test_labels_choose_among_hosts_and_types(constraints):
    graph = rgraph.generate("node=2/GPU=2")
    for host, type in ("node0", T4), ("node1", A100):
        for name, value in type.labels.items():
            graph.set_property(host, name, value)
    demand = Demand({"GPU": 1}, 2), Demand({"GPU": 1}, 3, constraints=constraints)
    assert plan([T4, A100], *demand, graph=graph) == (["a100"], [])


@pytest.mark.parametrize(
    ("constraints", "amount", "reason"),
    [
        ("model=h100", 1, "none has labels that meet its constraints"),
        (
            "host:node0",
            1,
            "no host that it may use has room, and no new node meets its constraints",
        ),
        ("rank:0", 1, "no host that it may use has room, and no new node meets its constraints"),
        ("model=t4", 3, "none whose labels will do has GPU=3"),
    ],
)
def test_demand_that_no_new_node_would_help_is_unmet(constraints, amount, reason):
    types = [T4, NodeType("wide", {"GPU": 8})]
    demand = Demand({"GPU": amount}, constraints=constraints)
    assert plan(types, demand) == ([], [(1, f"no type: {reason}")])


def test_a_new_node_is_none_of_the_hosts_to_avoid():
    demand = Demand(FOUR, constraints="not host:node0 and not rank:0")
    assert plan([PLAIN], demand, graph=rgraph.generate("node/CPU=4")) == (["plain"], [])


def test_a_task_that_needs_only_a_label_gets_a_node_with_it():
    demand = Demand({}, 50, constraints="model=a100")
    assert plan([T4, A100], demand, graph=rgraph.generate("node/CPU=4")) == (["a100"], [])


@pytest.mark.parametrize(
    "close",
    [
        lambda graph: graph.downtime("node0", 0, None),
        lambda graph: graph.downtime("node0", 50, 60),
        lambda graph: graph.reserve("node", not_before=10),
        lambda graph: graph.set_property("node0", "kubernetes:tainted"),
    ],
)
def test_a_closed_node_is_no_room(close):
    graph = rgraph.generate("node/CPU=4")
    close(graph)
    assert plan([PLAIN], Demand(FOUR), graph=graph) == (["plain"], [])


def test_a_tasks_own_reservation_is_its_room():
    graph = rgraph.generate("node/CPU=4")
    graph.reserve("CPU=4", job="booked", not_before=10)
    assert plan([PLAIN], Demand(FOUR, id="booked"), graph=graph) == ([], [])


@pytest.mark.parametrize(
    ("constraints", "expected"),
    [
        (None, ([], [(3, "no type: each has a taint that it doesn't tolerate")])),
        ("'taint:gpu:NoSchedule' or is:true", (["t", "t"], [])),
    ],
)
def test_a_taint_keeps_off_the_tasks_that_do_not_name_it(constraints, expected):
    graph, taint = rgraph.generate("node=2/CPU=4"), "taint:gpu:NoSchedule"
    for name in taint, "kubernetes:tainted":
        graph.set_property("node[0-1]", name)
    graph.set_property("node1", "taint:other:NoSchedule")
    types = [NodeType("t", FOUR, labels={taint: ""})]
    assert plan(types, Demand(FOUR, 3, constraints=constraints), graph=graph) == expected


@pytest.mark.parametrize("shape", ["node/GPU=2", 'node/GPU=20000{unit:"1/10000"}', "node/CPU"])
def test_a_fraction_needs_one_device(shape):
    graph = rgraph.generate(shape)
    launches, _ = plan([T4], Demand({"GPU": 0.6}, 6), Demand({"GPU": 0.4}, 6), graph=graph)
    assert len(launches) == (2 if "GPU" in shape else 3)
    assert len(plan([T4], Demand({"GPU": 0.6}, 7), graph=graph)[0]) == len(launches) + 1


def test_fractions_of_what_is_no_device_add_up():
    assert plan([NodeType("t", {"CPU": 3})], Demand({"CPU": 0.6}, 5)) == (["t"], [])


def test_granules_are_taken_whole():
    document = rgraph.generate("node/memory=4").to_jgf()
    for vertex in document["graph"]["nodes"]:
        if vertex["metadata"]["type"] == "memory":
            vertex["metadata"]["size"] = 16
    graph = rgraph.load(document)
    assert plan([], Demand({"memory": 17}, 3), graph=graph)[1][0][0] == 1


def test_a_task_lies_in_one_compartment():
    graph = rgraph.generate("node/compartment=4/CPU=3{unit:u}")
    assert plan([PLAIN], Demand(FOUR), graph=graph) == (["plain"], [])
    assert plan([], Demand({"CPU": 2}, 6), graph=graph)[1][0][0] == 2


def test_tasks_are_kept_apart_within_a_group_or_else_a_demand():
    graph, one = rgraph.generate("node/CPU=4"), {"CPU": 1}
    twice = [Demand(one, 3, apart=True)] * 2
    assert plan([PLAIN], *twice, graph=graph) == (["plain"] * 2, [])
    group = [Demand({"CPU": n}, 2, apart=True, group="g") for n in (1, 2)]
    assert plan([PLAIN], *group, Demand(one, 10, group="g"), graph=graph) == (["plain"] * 3, [])


def test_a_group_is_served_whole_or_leaves_its_room_to_others():
    graph, types = rgraph.generate("node/CPU=4"), [NodeType("t", FOUR, limit=2)]
    large = Demand(FOUR, 3, group="large"), Demand({"CPU": 1}, group="large")
    launches, unmet = plan(types, *large, Demand(FOUR, 2, group="small"), graph=graph)
    reason = "limit: t would pass its limit of 2"
    assert (launches, unmet) == (["t"], [(3, f"group: {reason}"), (1, reason)])


def test_groups_share_the_nodes_that_are_bought():
    groups = [Demand({"CPU": 1}, 2, group=f"g{n}", apart=True) for n in range(8)]
    assert plan([PLAIN], *groups) == (["plain"] * 4, [])


def test_a_floor_counts_busy_hosts_and_nodes_bought_for_tasks():
    graph = rgraph.generate("node/CPU=4")
    graph.allocate("CPU=4")
    floor = Demand({"CPU": 1}, 12, floor=True)
    assert plan([PLAIN], floor, Demand(FOUR), graph=graph) == (["plain"] * 2, [])


def test_only_the_hosts_that_a_floor_needs_are_kept():
    graph, planner = rgraph.Graph(), Planner([PLAIN])
    for id, _ in planner.plan(graph, [Demand(FOUR, 3)]).launch:
        planner.joined(id, id)
        add_host(graph, id, FOUR)
    graph.set_usage("plain-3", FOUR, job=1)
    for graph.now in 10, 5000:
        last = planner.plan(graph, [Demand(FOUR, 2, floor=True)])
    assert last == ([], ["plain-2"], [], [])


@pytest.mark.parametrize(("price", "expected"), [(None, "cpu"), (1, "gpu")])
def test_cpu_work_gets_accelerators_only_if_they_are_known_to_be_cheaper(price, expected):
    types = [
        NodeType("gpu", {"CPU": 4, "nvidia.com/gpu": 1}, price=price),
        NodeType("cpu", {"CPU": 64}, price=price and 2),
    ]
    assert plan(types, Demand(FOUR)) == ([expected], [])


def test_a_host_that_takes_anothers_rank_is_known_by_its_own_name():
    graph, planner = rgraph.Graph(), Planner([PLAIN])
    add_host(graph, "old", FOUR)
    (launch,) = planner.plan(graph, [Demand(FOUR, 2)]).launch
    graph.remove("old")
    add_host(graph, "new", FOUR, ranks=0)
    planner.joined(launch.id, "new")
    assert len(planner.plan(graph, [Demand(FOUR, 2)]).launch) == 1


@pytest.mark.parametrize("seed", range(40))
def test_mixed_terms_are_bought_for_once(seed):
    pick = random.Random(seed)
    types = [
        NodeType("a", {"CPU": 8, "GPU": 2}, labels={"zone": "a"}, limit=6),
        NodeType("b", {"CPU": 16}, labels={"zone": "b"}, group=2),
    ]
    demand = [
        Demand(
            {"CPU": pick.randint(1, 9), "GPU": pick.choice([0, 0, 0.3, 1])},
            pick.randint(1, 4),
            constraints=pick.choice([None, "zone=a", "zone=b"]),
            apart=pick.random() < 0.3,
            group=pick.choice([None, None, None, f"g{n // 2}"]),
        )
        for n in range(8)
    ]
    graph, planner = rgraph.generate("node=2/[CPU=6;GPU]"), Planner(types)
    first, second = planner.plan(graph, demand), planner.plan(graph, demand)
    assert first.launch
    assert not second.launch


def test_new_values_are_kept_and_checked():
    demand = Demand(FOUR, constraints="a and vram>4", apart=True, group="g", floor=True)
    assert [eval(repr(value)) for value in (demand, T4)] == [demand, T4]
    for name, value in ("constraints", "a and"), ("apart", 1), ("group", ""), ("floor", None):
        with pytest.raises(FormatError, match=f"^{name}"):
            Demand(FOUR, **{name: value})
    for labels in ["a"], {"a|b": ""}, {"a": 1}:
        with pytest.raises(FormatError, match=r"^labels"):
            NodeType("t", FOUR, labels=labels)
