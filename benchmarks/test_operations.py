"""The small operations, whose cost should follow the request and not the cluster."""

import pytest
from clusters import NODES, nearly_full, racked

import rgraph

pytestmark = pytest.mark.parametrize("nodes", [1024, 16384])


def round_trip(graph, request):
    def run():
        held = graph.allocate(request)
        graph.release(held.job)
        return held

    return run


@pytest.mark.parametrize("kind", NODES)
def test_allocate_and_release_at_90_percent(measure, kind, nodes):
    held = measure(round_trip(nearly_full(nodes, kind), rgraph.Request("[core=8;gpu]")))
    assert (held.amount("core"), held.amount("gpu")) == (8, 1)


def test_allocate_and_release_one_core(measure, nodes):
    assert measure(round_trip(nearly_full(nodes), rgraph.Request("core"))).amount("core") == 1


def test_allocate_and_release_four_nodes(measure, nodes):
    assert len(measure(round_trip(racked(nodes), rgraph.Request("node=4"))).ranks) == 4


def test_refuse_when_no_node_has_enough(measure, nodes):
    graph, request = racked(nodes), rgraph.Request("gpu=4")
    graph.allocate(f"node={nodes}/gpu")
    assert measure(lambda: graph.allocate(request)) is None


def test_refuse_when_full(measure, nodes):
    graph, request = racked(nodes), rgraph.Request("core")
    graph.allocate(f"node={nodes}")
    assert measure(lambda: graph.allocate(request)) is None


def test_satisfiable_on_the_last_16_hosts(measure, nodes):
    graph = racked(nodes)
    hosts = {"hostlist": [f"node[{nodes - 16}-{nodes - 1}]"]}
    request = rgraph.Request("node=16", constraints=hosts)
    assert measure(lambda: graph.satisfiable(request))


def test_mark_down_and_up(measure, nodes):
    graph = nearly_full(nodes)

    def run():
        graph.mark_down(nodes - 1)
        return graph.mark_up(nodes - 1)

    assert measure(run) == 1
