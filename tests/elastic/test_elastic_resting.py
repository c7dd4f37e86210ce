"""A planner with many launches reads few of them, and plans as one that reads them all."""

import random

import pytest
from support.elastic_cloud import add_host

import rgraph
from rgraph.elastic import Demand, NodeType, Planner

NODES = 200
NODE = {"core": 8}
TYPES = [NodeType("t", NODE, limit=NODES + 5)]
TIMES = {"launch_timeout": 50, "idle_after": 30}


def at_work(used):
    """Each host, and its one job, has its launch's id for a name."""
    graph, planner = rgraph.Graph(), Planner(TYPES, **TIMES)
    hosts = [id for id, _ in planner.plan(graph, [Demand(NODE, NODES)]).launch]
    for host in hosts:
        planner.joined(host, host)
        add_host(graph, host, {**NODE, "other": 1})
        graph.set_usage(host, used, job=host)
    graph.now = 100
    assert not any(planner.plan(graph, []))
    return graph, planner, hosts


@pytest.mark.parametrize("seed", range(2))
def test_it_plans_as_a_planner_that_has_just_restarted(seed):
    graph, planner, hosts = at_work(NODE)
    pick, seen = random.Random(seed), set()
    changes = [
        graph.release,
        graph.mark_down,
        graph.remove,
        planner.failed,
        planner.retired,
        lambda host: graph.set_usage(host, {"core": 1}, job=host),
    ]
    pick.shuffle(hosts)
    for _ in range(15):
        graph.now += 20
        for change in pick.sample(changes, 3):
            change(hosts.pop())
        demand = [Demand(NODE, pick.choice([0, 0, 0, 1, 50]))]
        restarted = Planner(TYPES, state=planner.state, **TIMES)
        plan = planner.plan(graph, demand)
        assert plan == restarted.plan(graph, demand)
        assert planner.state == restarted.state
        seen.update(name for name, items in plan._asdict().items() if items)
    assert seen >= {"retire", "overdue"}


def test_work_on_a_resource_that_no_type_states_is_seen_to_end_at_once():
    graph, planner, hosts = at_work({"other": 1})
    graph.release(hosts[-1])
    for graph.now in 110, 140:
        plan = planner.plan(graph, [])
    assert plan.retire == hosts[-1:]


def test_a_job_that_is_marked_as_overhead_later_lets_its_host_go():
    graph, planner, hosts = at_work(NODE)
    graph.set_property(hosts[-1], "planner:overhead", hosts[-1])
    retired = []
    for _ in range(NODES // 32 + 3):
        graph.now += 30
        retired += planner.plan(graph, []).retire
    assert retired == hosts[-1:]


def test_launches_that_are_long_over_are_forgotten():
    graph, planner, hosts = at_work(NODE)
    for host in hosts:
        planner.retired(host)
    for _ in range(NODES // 32 + 2):
        graph.now += 50_000
        planner.plan(graph, [])
    assert not planner.state["launches"]
    with pytest.raises(rgraph.UnknownResourceError):
        planner.retired(hosts[0])
