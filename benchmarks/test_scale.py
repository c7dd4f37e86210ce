"""The small operations from a thousand nodes to a million, where their cost should be flat."""

import itertools
import os
import statistics
import subprocess
import sys

import pytest
from clusters import NODES, nearly_full, racked, round_trip

from rgraph import Request

SIZES = [2**10, 2**14, 2**17, 2**20]
BIG = {"properties": ["big"]}


def loaded(nodes, kind):
    """The upper half of the nodes have the property."""
    graph = nearly_full(nodes, kind)
    graph.set_property(range(nodes // 2, nodes), "big")
    return graph


@pytest.fixture(scope="module", params=itertools.product(NODES, SIZES), ids="{0[0]}-{0[1]}".format)
def graph(request):
    return loaded(*reversed(request.param))


@pytest.mark.parametrize("constraints", [None, BIG], ids=["any", "property"])
def test_allocate_and_release(measure, graph, constraints):
    held = measure(round_trip(graph, Request("[core=8;gpu]", constraints=constraints)))
    assert (held.amount("core"), held.amount("gpu")) == (8, 1)


@pytest.mark.parametrize("constraints", [None, BIG], ids=["any", "property"])
def test_refuse(measure, graph, constraints):
    """There are cores for it everywhere, and GPUs in total, but no node has that many free."""
    request = Request("[core=8;gpu=4]", constraints=constraints)
    spoilers = []
    while held := graph.match(request):
        graph.set_usage(held.ranks, {"gpu": 1}, job=(job := f"on {held.ranks}"))
        spoilers.append(job)
    assert measure(lambda: graph.allocate(request)) is None
    for job in spoilers:
        graph.release(job)


def test_mark_down_and_up(measure, graph):
    rank = len(graph.ranks) - 1

    def run():
        graph.mark_down(rank)
        return graph.mark_up(rank)

    assert measure(run) == 1


@pytest.mark.parametrize("kind", NODES)
def test_refuse_when_cores_and_gpus_are_free_on_different_nodes(measure, kind):
    graph, nodes = racked(SIZES[-1], kind), SIZES[-1]
    graph.set_usage(range(0, nodes, 2), {"core": 96}, job="cores")
    graph.set_usage(range(1, nodes, 2), {"gpu": 4}, job="gpus")
    request = Request("[core=8;gpu]")
    assert measure(lambda: graph.allocate(request)) is None


@pytest.mark.parametrize("kind", NODES)
def test_build_a_million_nodes(measure, kind):
    graph = measure(lambda _: racked(SIZES[-1], kind), fresh=lambda: None, rounds=3)
    assert graph.count("node") == SIZES[-1]


def test_import(report):
    timed = "from time import perf_counter as t; a = t(); import rgraph; print(t() - a)"
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-c", timed]
    seconds = [float(subprocess.check_output(command, env=environment)) for _ in range(11)]
    report(f"{statistics.median(seconds) * 1e6:14,.2f} us")
