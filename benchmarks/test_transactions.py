"""A transaction costs as much as its changes, whatever the size of the graph."""

import pytest
from clusters import nearly_full

import rgraph

pytestmark = pytest.mark.parametrize("nodes", [1024, 65536])
REQUEST = rgraph.Request("[core=8;gpu]")


def test_allocate_and_roll_back(measure, nodes):
    graph = nearly_full(nodes)

    def run():
        with graph.transaction() as step:
            held = graph.allocate(REQUEST)
            step.rollback()
        return held

    assert measure(run).job not in graph.jobs


def test_allocate_in_a_transaction_and_release(measure, nodes):
    graph = nearly_full(nodes)

    def run():
        with graph.transaction():
            held = graph.allocate(REQUEST)
        graph.release(held.job)
        return held

    assert measure(run).amount("gpu") == 1
