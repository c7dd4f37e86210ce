import json
import random
from collections import Counter
from math import ceil

import pytest
from support import ROOT
from support.elastic_cloud import Cloud, add_host

import rgraph
from rgraph.elastic import Demand, NodeType, Planner

TICKS = json.loads((ROOT / "tests/data/elastic/ray-overshoot.json").read_text())["ticks"]
TASK = {"CPU": 32, "GPU": 1}


def replay(more_from=None, **options):
    """The launches at each tick, with 8 more tasks waiting from some tick on."""
    graph, planner = rgraph.Graph(), Planner([NodeType("worker", TASK)], **options)
    ids, launched = [], []
    for index, tick in enumerate(TICKS):
        graph.now = tick["t"]
        for n in range(len(graph.ranks), tick["workers"]):
            add_host(graph, f"w{n}", TASK)
            planner.joined(ids[n], f"w{n}")
        for n in range(tick["running"]):
            graph.set_usage(f"w{n}", TASK, job=n)
        more = 8 if more_from is not None and index >= more_from else 0
        plan = planner.plan(graph, [Demand(TASK, tick["waiting"] + more)])
        ids += [launch.id for launch in plan.launch]
        launched.append(len(plan.launch))
    return launched


def test_the_log_in_which_ray_bought_32_nodes_buys_24_at_once():
    assert replay() == [0, 24] + [0] * 12


def test_with_no_allowance_for_lag_the_log_repeats_rays_launches():
    assert replay(lag=0) == [tick["ray_launched"] for tick in TICKS]


@pytest.mark.parametrize("tick", range(2, 12))
def test_8_more_tasks_partway_through_the_log_end_at_32(tick):
    assert sum(replay(more_from=tick)) == 32


def arrivals(seed, shapes, count=24):
    pick = random.Random(seed)
    return [(pick.choice([0, 0, 30, 45, 70, 100]), pick.choice(shapes)) for _ in range(count)]


@pytest.mark.parametrize("mishaps", [0, 0.08])
@pytest.mark.parametrize("seed", range(12))
def test_one_anonymous_shape_gets_exactly_the_nodes_it_needs(seed, mishaps):
    each, group = 1 + seed % 3, 1 + seed % 2
    types = [NodeType(name, {"CPU": 4 * each}, price=p, group=group) for p, name in enumerate("ab")]
    tasks = arrivals(seed, [{"CPU": 4}])
    cloud = Cloud(types, tasks, seed, lag=5 + seed % 4 * 5, mishaps=mishaps, restarts=True).run()
    assert len(cloud.graph.jobs) == len(tasks)
    assert cloud.launched.total() == ceil(len(tasks) / each / group) * group


@pytest.mark.parametrize("mishaps", [0, 0.08])
@pytest.mark.parametrize("seed", range(12))
def test_shapes_with_ids_get_exactly_the_nodes_they_need_whatever_the_lag(seed, mishaps):
    """Each shape fits one type, so that the fewest nodes don't depend on where tasks are put."""
    types = [NodeType(name, {"CPU": 8, name: 4}) for name in "abc"]
    tasks = arrivals(seed, [{"CPU": n, name: n} for name, n in zip("abc", (1, 2, 4), strict=True)])
    cloud = Cloud(types, tasks, seed, True, 30, 0, mishaps, restarts=True).run()
    assert len(cloud.graph.jobs) == len(tasks)
    asked = sum((Counter(resources) for _, resources in tasks), Counter())
    assert cloud.launched == {name: ceil(asked[name] / 4) for name in "abc"}


SHAPES = [{"CPU": 1}, {"CPU": 3, "memory": 20}, {"CPU": 2, "GPU": 1}, {"CPU": 8, "GPU": 3}]
TYPES = [
    NodeType("small", {"CPU": 4, "memory": 32}, limit=3),
    NodeType("large", {"CPU": 16, "memory": 64, "GPU": 4}),
    NodeType("slice", {"CPU": 8, "memory": 16, "GPU": 4}, limit=5, group=2),
]


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_mixed_demand_is_always_met_within_the_limits(seed, ids):
    tasks = arrivals(seed, SHAPES)
    cloud = Cloud(TYPES, tasks, seed, ids, mishaps=0.08, restarts=True).run()
    assert len(cloud.graph.jobs) == len(tasks)


@pytest.mark.parametrize("seed", range(20))
def test_demand_that_has_been_planned_for_is_never_bought_for_again(seed):
    pick, graph, planner, demand = random.Random(seed), rgraph.Graph(), Planner(TYPES), []
    add_host(graph, "ours", {"CPU": 11, "memory": 40, "GPU": 2})
    for _ in range(3):
        for id in range(len(demand), len(demand) + 8):
            shape = {"CPU": pick.randint(1, 9), "memory": pick.randint(0, 30), "GPU": id % 3}
            demand.append(Demand(shape, pick.randint(1, 9), id=pick.choice([id, None])))
        assert planner.plan(graph, demand).launch
        planner = Planner(TYPES, state=planner.state)
        assert not any(planner.plan(graph, pick.sample(demand, len(demand))))
        assert not any(planner.plan(graph, pick.sample(demand, len(demand))))
