"""Searches that stop early still find the best slots, and refuse only what can't fit."""

import networkx
import pytest
from support.checked import checked, generate

from rgraph import IdSet, Request, from_networkx


def racks(*contents):
    """A graph with a rack for each pair of a list of its nodes' ids and a list of its pools'."""
    tree = networkx.DiGraph()
    tree.add_node("cluster0", type="cluster")
    for number, (nodes, pools) in enumerate(contents):
        rack = f"rack{number}"
        tree.add_node(rack, type="rack")
        tree.add_edge("cluster0", rack)
        for node in nodes:
            tree.add_node(f"{rack}/node{node}", type="node")
            tree.add_edge(rack, f"{rack}/node{node}")
        for pool in pools:
            tree.add_node(f"{rack}/storage{pool}", type="storage", size=10, divisible=True)
            tree.add_edge(rack, f"{rack}/storage{pool}")
    return checked(from_networkx(tree))


def hosts(graph, request, policy):
    return sorted(graph.match(request, policy=policy).hosts)


@pytest.mark.parametrize("policy", ["low", "high"])
def test_a_later_node_with_better_ids_free_wins(policy):
    graph = generate("rack=2/node=3/socket=2/[core=4;gpu]")
    for rank in range(5):
        graph.allocate("core", policy=policy, under=rank)
    assert hosts(graph, "[core=2;gpu]", policy) == ["node5"]
    assert hosts(graph, "slot=3/[core=2;gpu]", policy) == ["node0", "node1", "node5"]


def test_hardware_with_higher_ids_wins_as_soon_as_it_is_added():
    graph = generate("rack/node=4/core=4")
    assert hosts(graph, "slot=2/core=2", "high") == ["node0", "node1"]
    graph.add("/cluster0/rack0", "node/core=5")
    assert hosts(graph, "slot=2/core=2", "high") == ["node0", "node4"]
    graph.mark_down("node4")
    assert hosts(graph, "slot=2/core=2", "high") == ["node0", "node1"]


def test_a_range_scores_all_that_it_takes():
    graph = generate("node=3/core=4")
    graph.allocate("core", under=0)
    assert graph.match("slot/core=2+", policy="high").ids("core") == {1: IdSet("0-3")}


def test_the_sum_of_ids_ranks_slots_rather_than_the_node_alone():
    graph = racks(([0], [50]), ([1], [40]), ([30], [0]), ([31], [1]))
    assert hosts(graph, "slot/[node;storage=5]", "lonode") == ["node30"]
    assert hosts(graph, "slot/[node;storage=5]", "hinode") == ["node0"]
    assert hosts(graph, "slot=2/[node;storage=5]", "first") == ["node30", "node31"]


@pytest.mark.parametrize(("policy", "ids"), [("lonode", (7, 3)), ("hinode", (3, 7))])
def test_hosts_that_tie_go_by_graph_order_whatever_their_nodes(policy, ids):
    first, second = ids
    graph = racks(([first], [second]), ([second], [first]))
    assert hosts(graph, "slot/[node;storage=5]", policy) == [f"node{first}"]


def test_each_pool_that_a_slot_draws_on_adds_to_its_score():
    graph = racks(([0], [7, 8]), ([1], [9]))
    graph.allocate("storage=8", under="/cluster0/rack0")
    graph.allocate("storage=7", under="/cluster0/rack0/storage8")
    assert hosts(graph, "slot/[node;storage=5]", "high") == ["node0"]
    assert hosts(graph, "slot/[node;storage=5]", "low") == ["node1"]


def test_a_rack_whose_storage_is_taken_is_passed_over_now_and_used_later():
    graph = generate("rack=3/[node=2/core;storage=10{unit:TB}]")
    graph.allocate(Request("storage=10", duration=100))
    graph.allocate(Request("node=2", duration=500), policy="hinode")
    assert list(graph.match("slot=2/[node;storage=5]").ranks) == [2, 3]
    later = graph.reserve(Request("slot=3/[node;storage=5]", duration=50))
    assert (later.start, list(later.ranks)) == (100, [0, 1, 2])


def test_workers_fit_beside_a_leader_up_to_the_last_node_that_has_enough():
    graph = generate("node=100/[core=4;gpu=2]")
    graph.allocate("node=30/gpu")
    assert graph.match("[node/core=4;node=70/[core;gpu=2]]") is not None
    assert graph.match("[node/core=4;node=71/[core;gpu=2]]") is None


def test_a_part_that_fails_alone_makes_a_refusal_certain():
    graph = generate("rack=40/node=32/[core=4;gpu=2]")
    explanation = graph.explain("[node/core;node=1000/core;rack=2/node=33]")
    assert (explanation.verdict, explanation.certain) == ("impossible", True)
