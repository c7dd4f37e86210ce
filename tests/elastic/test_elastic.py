"""What a planner buys for some demand."""

import random
from collections import Counter

import pytest
from support.elastic_cloud import add_host

import rgraph
from rgraph import FormatError
from rgraph.elastic import Demand, NodeType, Planner

SMALL, LARGE = NodeType("small", {"CPU": 4}), NodeType("large", {"CPU": 16})
FOUR = {"CPU": 4}


def types_of(plan):
    return Counter(launch.type for launch in plan.launch)


def bought(types, *demand, graph=None):
    return types_of(Planner(types).plan(graph or rgraph.Graph(), demand))


def test_free_capacity_then_nodes_on_their_way_then_new_ones():
    graph = rgraph.generate("node=3/[socket=2/core=4;gpu=1]")
    graph.mark_down("node0")
    graph.allocate("core=5")
    before = graph.copy()
    planner = Planner([NodeType("t", {"core": 8})])
    launches = [len(planner.plan(graph, [Demand({"core": 3}, n)]).launch) for n in (3, 4, 5, 6)]
    assert launches == [0, 1, 0, 1]
    assert not rgraph.diff(before, graph)


def test_a_task_never_spans_nodes():
    assert bought([LARGE], Demand({"CPU": 5}), graph=rgraph.generate("node=9/CPU=4")) == {
        "large": 1
    }


@pytest.mark.parametrize("each", [11, 100_001])
def test_tasks_fill_one_node_before_the_next_however_many_they_are(each):
    graph = rgraph.generate(f"node=9/[a={2 * each}{{unit:B}};b={each}{{unit:B}}]")
    planner = Planner([])
    demand = [Demand({"a": 1, "b": 1}, 6 * each + 1), Demand({"b": 1}, 3 * each)]
    [(unmet, _)] = planner.plan(graph, demand).unmet
    assert unmet == Demand({"b": 1}, 1)
    [first] = [seats for seats in planner.state["seats"] if "a" in seats["resources"]]
    assert first["nodes"] == {f"node{i}": each for i in range(6)} | {"node6": 1}


def test_demand_is_read_before_the_graph_is():
    graph = rgraph.generate("node/CPU=4")
    graph.allocate("CPU=4", job="evicted")

    def demand():
        graph.release("evicted")
        yield Demand(FOUR, 2, id="evicted")

    assert types_of(Planner([SMALL]).plan(graph, demand())) == {"small": 1}


def test_hosts_with_one_name_each_count():
    graph = rgraph.generate("node=2/CPU=4", hosts=["a", "a"])
    assert bought([SMALL], Demand(FOUR, 3), graph=graph) == {"small": 1}


def test_with_no_prices_the_least_waste_and_then_the_fewest_nodes():
    gpu = NodeType("gpu", {"CPU": 16, "GPU": 1})
    assert bought([gpu, SMALL, LARGE], Demand(FOUR, 9)) == {"large": 2, "small": 1}


@pytest.mark.parametrize(
    ("price", "expected"),
    [(3, {"large": 2, "small": 1}), (5, {"small": 9}), (0, {"large": 3})],
)
def test_with_prices_the_cheapest_for_the_work(price, expected):
    types = [NodeType("small", FOUR, price=1), NodeType("large", {"CPU": 16}, price=price)]
    assert bought(types, Demand(FOUR, 9)) == expected


def test_a_type_with_no_price_is_neither_free_nor_dear():
    types = [SMALL, NodeType("large", {"CPU": 16}, price=100)]
    assert bought(types, Demand(FOUR, 5)) == {"large": 1, "small": 1}


def test_shapes_that_complement_each_other_share_nodes():
    types = [NodeType("t", {"CPU": 96, "GPU": 8})]
    demand = Demand({"CPU": 16, "GPU": 4}, 10), Demand({"CPU": 20, "GPU": 1}, 40)
    assert bought(types, *demand) == {"t": 10}


def test_thousands_of_different_shapes_are_packed_closely():
    pick = random.Random(0)
    demand = [Demand({"CPU": pick.randint(1, 32), "RAM": pick.randint(1, 99)}) for _ in range(2000)]
    least = sum(each.resources["CPU"] for each in demand) / 64
    assert least <= bought([NodeType("t", {"CPU": 64, "RAM": 512})], *demand)["t"] < least * 1.1


@pytest.mark.parametrize(
    ("unit", "size", "amount", "fit"),
    [
        ("1/10000", 10_000, 0.1, 10),
        ("1/100", 7, 0.07, 1),
        ("1/10", 10, 0.11, 5),
        ("GB", 3, 0.5, 3),
        ("1/0", 3, 0.5, 3),
    ],
)
def test_demand_is_rounded_up_to_the_graphs_units_exactly(unit, size, amount, fit):
    graph = rgraph.generate(f'node/GPU={size}{{unit:"{unit}"}}')
    (unmet,) = Planner([]).plan(graph, [Demand({"GPU": amount}, 20)]).unmet
    assert unmet.demand.count == 20 - fit


def test_a_types_capacity_is_rounded_down():
    graph = rgraph.generate("node/GPU=1")
    assert bought([NodeType("t", {"GPU": 1.9})], Demand({"GPU": 0.9}, 3), graph=graph) == {"t": 2}


def test_a_group_is_one_launch_and_a_limit_allows_only_whole_groups():
    planner = Planner([NodeType("slice", {"TPU": 4}, limit=10, group=4)])
    assert len(planner.plan(rgraph.Graph(), [Demand({"TPU": 4}, 5)]).launch) == 2
    plan = planner.plan(rgraph.Graph(), [Demand({"TPU": 4}, 10)])
    assert plan.launch == []
    assert plan.unmet == [(Demand({"TPU": 4}, 2), "limit: slice would pass its limit of 10")]


def test_past_one_limit_the_next_type_is_used_and_then_the_last_demand_is_unmet():
    types = [NodeType("a", FOUR, price=1, limit=1), NodeType("b", FOUR, price=2, limit=2)]
    demand = [Demand(FOUR, 2, id=id) for id in "xyz"] + [Demand({"CPU": 5})]
    plan = Planner(types).plan(rgraph.Graph(), demand)
    assert types_of(plan) == {"a": 1, "b": 2}
    assert [(each, reason.partition(":")[0]) for each, reason in plan.unmet] == [
        (Demand(FOUR, 1, id="y"), "limit"),
        (Demand(FOUR, 2, id="z"), "limit"),
        (Demand({"CPU": 5}), "no type"),
    ]


def test_a_wild_count_meets_a_limit():
    plan = Planner([NodeType("t", FOUR, group=50_000)]).plan(rgraph.Graph(), [Demand(FOUR, 10**15)])
    assert (len(plan.launch), plan.unmet[0].demand.count) == (2, 10**15 - 100_000)


@pytest.mark.parametrize(("size", "nodes"), [(2**40, 500), (10**15 + 1, 3), (2**62 - 1, 5)])
def test_more_may_be_on_its_way_than_a_graph_can_count(size, nodes):
    planner, graph = Planner([NodeType("t", {"bytes": size})]), rgraph.Graph()
    counts = nodes, nodes, nodes + 1
    launches = [len(planner.plan(graph, [Demand({"bytes": size}, n)]).launch) for n in counts]
    assert launches == [nodes, 0, 1]


@pytest.mark.parametrize(
    ("resources", "lack"),
    [({"CPU": 17, "GPU": 1}, "CPU=17"), ({"CPU": 16, "GPU": 1}, "all of that on one node")],
)
def test_the_reason_names_what_no_type_has(resources, lack):
    planner = Planner([LARGE, NodeType("gpu", {"CPU": 4, "GPU": 1})])
    (unmet,) = planner.plan(rgraph.Graph(), [Demand(resources)]).unmet
    assert unmet.reason == f"no type: none has {lack}"


def test_a_task_that_starts_as_its_gpu_appears_counts_once():
    graph, task = rgraph.Graph(), {"CPU": 4, "GPU": 1}
    planner = Planner([NodeType("t", task)])
    planner.joined(planner.plan(graph, [Demand(task)]).launch[0].id, "a")
    add_host(graph, "a", FOUR)
    assert planner.plan(graph, [Demand(task)]).launch == []
    graph.now = 60
    graph.add("a", "GPU=1")
    graph.allocate("node/[CPU=4;GPU=1]")
    assert planner.plan(graph, [Demand(task)]).launch == []


def test_an_id_counts_once_and_not_at_all_once_it_runs():
    graph = rgraph.generate("node/CPU=4")
    graph.allocate(rgraph.Request("CPU=4", duration=60), job="runs")
    graph.reserve("CPU=4", job="booked")
    ids = ["runs", "booked", "waits", "waits"]
    assert bought([SMALL], *(Demand(FOUR, id=id) for id in ids), graph=graph) == {"small": 2}


def test_demand_for_nothing_buys_nothing():
    assert not any(Planner([SMALL]).plan(rgraph.Graph(), [Demand({"CPU": 0}), Demand(FOUR, 0)]))


@pytest.mark.parametrize(("id", "launches"), [(None, [0, 0, 1]), ("new", [1, 0, 0])])
def test_only_demand_with_no_id_may_be_what_has_just_started(id, launches):
    graph, planner = rgraph.Graph(), Planner([SMALL], lag=10)
    add_host(graph, "a", FOUR)
    planner.plan(graph, [])
    graph.allocate("CPU=4")
    for now, expected in zip((5, 14, 15), launches, strict=True):
        graph.now = now
        assert len(planner.plan(graph, [Demand(FOUR, id=id)]).launch) == expected


def test_values_compare_by_content():
    assert len({Demand({"a": 1, "b": 0}), Demand({"a": 1.0}), Demand({"a": 1}, id=0)}) == 2
    for value in (Demand(FOUR, 2, id="x"), NodeType("t", FOUR, price=0.5, limit=0, group=2)):
        assert eval(repr(value)) == value


@pytest.mark.parametrize(
    ("call", "place"),
    [
        (lambda: Demand(None), "resources"),
        (lambda: Demand({1: 1}), "resources"),
        (lambda: Demand({"node": 1}), "resources"),
        *(
            (lambda n=n: Demand({"a": n}), "resources")
            for n in (-1, float("nan"), 2**62, "1", True)
        ),
        *((lambda n=n: Demand(FOUR, n), "count") for n in (-1, 1.5, None, True)),
        (lambda: Demand(FOUR, id=1.5), "id"),
        (lambda: NodeType("", FOUR), "name"),
        (lambda: NodeType("t", {}), "resources"),
        (lambda: NodeType("t", FOUR, price=-1), "price"),
        (lambda: NodeType("t", FOUR, limit=-1), "limit"),
        (lambda: NodeType("t", FOUR, group=0), "group"),
        (lambda: NodeType("t", FOUR, group=10**9), "group"),
        (lambda: Planner(None), "node_types"),
        (lambda: Planner([FOUR]), "node_types"),
        (lambda: Planner([SMALL, SMALL]), "node_types"),
        (lambda: Planner([], lag=None), "lag"),
        (lambda: Planner([], launch_timeout=0), "launch_timeout"),
        (lambda: Planner([], idle_after=-1), "idle_after"),
    ],
)
def test_bad_values_are_refused_by_name(call, place):
    with pytest.raises(FormatError, match=f"^{place}"):
        call()


def test_a_partly_used_device_is_taken_for_a_used_one():
    graph = rgraph.generate("node=2/gpu=2/vram=80{unit:GB}")
    for shape in "gpu=0.75", "gpu=0.25", "gpu/vram=1", 'gpu=0.5{requires:"rank:1"}':
        assert graph.allocate(shape)
    types = [NodeType("t", {"gpu": 1})]
    assert [bought(types, Demand({"gpu": 1}, n), graph=graph)["t"] for n in (1, 2)] == [0, 1]
