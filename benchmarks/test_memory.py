"""Resident memory, each figure from a process of its own."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pytest
from clusters import NODES, flat_r, nearly_full, racked

import rgraph

STATM = Path("/proc/self/statm")
pytestmark = pytest.mark.skipif(not STATM.exists(), reason="reads Linux's /proc")


def megabytes():
    return int(STATM.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def in_new_process(function):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function).result()


def load_r():
    before = megabytes()
    graph = rgraph.load(flat_r(16384))
    graph.allocate("core")  # so that the figure includes the index
    return megabytes() - before, graph.count("node")


def build_a_million(make, kind):
    before = megabytes()
    graph = make(2**20, kind)
    graph.allocate("core")
    return megabytes() - before, graph.count("node")


def churn_jobs():
    graph, request = nearly_full(1024), rgraph.Request("[core=8;gpu]")
    for _ in range(10_000):  # until the table of ids has its final size
        graph.release(graph.allocate(request).job)
    before = megabytes()
    for _ in range(10_000_000):
        graph.release(graph.allocate(request).job)
    return megabytes() - before, graph.count("node")


def churn_nodes():
    graph = nearly_full(1024)
    for round in range(110_000):
        if round == 10_000:
            before = megabytes()
        host = f"{round * 2654435761 % 2**32:x}-vm"
        added = graph.add("/cluster0", "node/core=4", name=host, properties={"host": host})
        graph.remove(added)
    return megabytes() - before, graph.count("node")


@pytest.mark.parametrize(
    ("work", "nodes"),
    [(load_r, 16384), (churn_jobs, 1024), (churn_nodes, 1024)],
    ids=["loading 16384 nodes", "ten million jobs", "100000 nodes that come and go"],
)
def test_growth(report, work, nodes):
    growth, found = in_new_process(work)
    assert found == nodes
    report(f"{growth:14,.2f} MB")


@pytest.mark.parametrize("make", [racked, nearly_full], ids=["idle", "nearly full"])
@pytest.mark.parametrize("kind", NODES)
def test_a_million_nodes(report, make, kind):
    """When nearly full, they have 3.8 million jobs, and searches have been through every node."""
    growth, found = in_new_process(partial(build_a_million, make, kind))
    assert found == 2**20
    report(f"{growth:14,.2f} MB")
