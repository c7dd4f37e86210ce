"""More small operations, whose cost should follow the request and not the cluster."""

import pytest
from clusters import nearly_full, racked, round_trip

import rgraph

pytestmark = pytest.mark.parametrize("nodes", [1024, 16384])


def test_allocate_and_release_one_core(measure, nodes):
    assert measure(round_trip(nearly_full(nodes), rgraph.Request("core"))).amount("core") == 1


def test_allocate_and_release_four_nodes(measure, nodes):
    assert len(measure(round_trip(racked(nodes), rgraph.Request("node=4"))).ranks) == 4


def test_refuse_when_full(measure, nodes):
    graph, request = racked(nodes), rgraph.Request("core")
    graph.allocate(f"node={nodes}")
    assert measure(lambda: graph.allocate(request)) is None


def test_satisfiable_on_the_last_16_hosts(measure, nodes):
    graph = racked(nodes)
    hosts = {"hostlist": [f"node[{nodes - 16}-{nodes - 1}]"]}
    request = rgraph.Request("node=16", constraints=hosts)
    assert measure(lambda: graph.satisfiable(request))
