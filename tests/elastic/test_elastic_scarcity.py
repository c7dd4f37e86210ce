"""Tasks with few places to go, and nodes that keep failing the tasks that they were bought for."""

import pytest

from rgraph.adapters.ray import RayAdapter
from rgraph.elastic import Demand, NodeType, Planner

WORKER = NodeType("worker", {"CPU": 8}, labels={"zone": "a"})


def node(number, total, **used):
    return {
        "node_id": f"{number:056x}",
        "status": "RUNNING" if used else "IDLE",
        "total_resources": total,
        "available_resources": {name: n - used.get(name, 0) for name, n in total.items()},
    }


def graph_of(nodes, now=0):
    adapter = RayAdapter()
    adapter.apply({"node_states": [node(0, {"memory": 1}), *nodes]}, now=now)
    return adapter.graph


def bought(demand_at, node_at):
    """Over 20 plans, with a restart before each."""
    count, state = 0, None
    for turn in range(20):
        planner = Planner([WORKER], idle_after=10**6, state=state)
        graph = graph_of([node_at(n + 1, turn) for n in range(count)], 120 * turn)
        for launch in planner.plan(graph, demand_at(turn)).launch:
            count += 1
            planner.joined(launch.id, f"{count:056x}")
        state = planner.state
    return count


@pytest.mark.parametrize("group", [None, "job"])
def test_the_only_host_for_a_task_is_left_to_it(group):
    demand = [Demand({"CPU": 8}, group=group), Demand({"CPU": 1, "licence": 1}, group=group)]
    plan = Planner([WORKER]).plan(graph_of([node(1, {"CPU": 8, "licence": 1})]), demand)
    assert (len(plan.launch), plan.unmet) == (1, [])


@pytest.mark.parametrize("group", [None, "job"])
def test_the_only_type_for_a_task_is_left_to_it(group):
    types = [
        NodeType("gpu", {"CPU": 8, "GPU": 1}, price=1, limit=1),
        NodeType("cpu", {"CPU": 8}, price=2),
    ]
    demand = [Demand({"CPU": 8}, group=group), Demand({"CPU": 1, "GPU": 0.1}, group=group)]
    plan = Planner(types).plan(graph_of([]), demand)
    assert (sorted(each.type for each in plan.launch), plan.unmet) == (["cpu", "gpu"], [])


@pytest.mark.parametrize("id", [None, "task"])
def test_overhead_that_nothing_marks_is_not_bought_without_end(id):
    demand = [Demand({"CPU": 8}, id=id)]
    assert bought(lambda _: demand, lambda n, _: node(n, {"CPU": 8}, CPU=1)) == 2


def test_buying_resumes_once_tasks_get_the_room():
    def node_at(number, turn):
        return node(number, {"CPU": 8}, CPU=1 if turn < 10 else 8)

    assert bought(lambda _: [Demand({"CPU": 8})], node_at) > 3


def test_misses_outlast_a_pause_in_the_demand():
    def demand_at(turn):
        return [Demand({"CPU": 1}, constraints="zone=a")] * (turn % 5 != 4)

    assert bought(demand_at, lambda n, _: node(n, {"CPU": 8}) | {"labels": {"zone": "b"}}) == 2
