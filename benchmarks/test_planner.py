"""What a plan costs as the cluster grows, and as the list of node types does, in CPU time."""

import random
import statistics
import time

import pytest

import rgraph
from rgraph.elastic import Demand, NodeType, Planner

NODES = 16_384
NODE = {"core": 32, "gpu": 4, "memory": 256}


def seconds(call, *arguments):
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


@pytest.mark.parametrize("busy", [0, 0.9, 1])
def test_a_few_tasks_on_a_large_cluster(report, busy):
    """Between plans, a job ends and another starts."""
    graph = rgraph.generate("rack=256/node=64/[socket=2/core=16;gpu=4;memory=256{unit:GB}]")
    for rank in range(int(NODES * busy)):
        graph.set_usage(rank, NODE, job=rank)
    types = [NodeType("t", NODE)]
    planner, times = Planner(types), []
    demand = [Demand({"core": 4, "gpu": 1}, 3), Demand({"core": 2, "memory": 16}, 2, id="job")]
    for turn in range(21):
        graph.now = turn
        graph.set_usage(turn, {**NODE, "core": 31}, job=turn)
        times.append(seconds(planner.plan, graph, demand))
    new = statistics.median(seconds(Planner(types).plan, graph, demand) for _ in range(21))
    report(
        f"{statistics.median(times) * 1e3:.1f} ms; a new planner, {new * 1e3:.1f}; "
        f"on a new graph, {times[0] * 1e3:.1f}"
    )


def test_a_few_tasks_on_a_large_cluster_that_the_planner_launched(report):
    graph = rgraph.generate(f"node={NODES}/[core=32;gpu=4;memory=256]")
    planner = Planner([NodeType("t", NODE)])
    for rank, launch in enumerate(planner.plan(rgraph.Graph(), [Demand(NODE, NODES)]).launch):
        planner.joined(launch.id, f"node{rank}")
        graph.set_usage(rank, {"core": 30}, job=rank)
    times = []
    for turn in range(21):
        graph.now = 1000 + 10 * turn
        graph.set_usage(turn, {"core": 29}, job=turn)
        demand = [Demand({"core": 1, "gpu": 1}, 3, id=f"job{turn}")]
        times.append(seconds(planner.plan, graph, demand))
    report(f"{statistics.median(times) * 1e3:.1f} ms; the first, {times[0] * 1e3:.0f}")


@pytest.mark.parametrize("limit", [None, 2])
def test_ten_times_the_node_types(report, limit):
    pick = random.Random(0)

    def resources(most):
        cores = pick.randint(1, most)
        return {"core": cores, "memory": cores * pick.choice([2, 4, 8]), "gpu": pick.randint(0, 1)}

    demand = [Demand(resources(16), 1000) for _ in range(10)]
    types = [
        NodeType(f"t{n}", resources(128), price=pick.uniform(1, 9), limit=limit) for n in range(300)
    ]
    few, many = (
        min(seconds(Planner(types[:count]).plan, rgraph.Graph(), demand) for _ in range(3))
        for count in (30, 300)
    )
    report(f"{many / few:.1f}x from 30 types, to {many * 1e3:.0f} ms")
