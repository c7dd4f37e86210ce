"""Nodes that are built alike share an answer, unless something sets one of them apart."""

import pytest

import rgraph
from rgraph import Request

RACK0, RACK1 = "/cluster0/rack0", "/cluster0/rack1"


@pytest.fixture
def graph():
    return rgraph.generate("rack=2/[node=20/[socket=2/[core=4;gpu]];storage=10{unit:TB}]")


def on(rank, shape):
    return Request(shape, constraints={"ranks": [str(rank)]})


def fill(graph, shape):
    """Give each node a job, whose id is its rank."""
    for rank in graph.ranks:
        assert graph.allocate(on(rank, shape), job=rank)


def test_the_closest_node_is_the_first_of_the_best_hardware(graph):
    graph.add(RACK1, "node=2/gpu=3")
    graph.add(RACK0, "node/[gpu=3;core]")
    answer = graph.explain("node/gpu=5")
    assert (answer.verdict, answer.available, answer.where) == ("impossible", 3, f"{RACK1}/node40")


def test_the_closest_node_is_one_that_the_request_may_use(graph):
    elsewhere = Request("node/gpu=5", constraints={"not": [{"ranks": ["0-2"]}]})
    assert graph.explain(elsewhere).where == f"{RACK0}/node3"
    assert graph.explain("node/gpu=5", under=RACK1).where == f"{RACK1}/node20"


def test_the_closest_node_follows_a_change_of_hardware(graph):
    assert graph.explain("node/gpu=5").where == f"{RACK0}/node0"
    graph.add(f"{RACK1}/node33", "gpu")
    assert graph.explain("node/gpu=5").where == f"{RACK1}/node33"


def test_an_outage_inside_a_node_sets_it_apart(graph):
    gpu = graph.find(type="gpu")[15]
    graph.mark_down(gpu)
    answer = graph.explain("node=40/gpu=2")
    assert (answer.verdict, answer.available, answer.down) == ("down", 39, [gpu.path])
    assert graph.explain("node=40/gpu").verdict == "fits"


def test_nodes_of_other_hardware_are_counted_apart(graph):
    graph.add(RACK0, "node=5/core=8")
    fill(graph, "core")
    assert graph.explain("node=45/core=8").verdict == "busy"
    assert graph.explain("node=41/[core=8;gpu]").verdict == "impossible"
    assert graph.explain("node=40/[core=8;gpu]").jobs == list(range(40))


def test_jobs_on_nodes_that_have_room_or_could_not_serve_are_not_in_the_way(graph):
    fill(graph, "core")
    for rank in range(10, 40):
        graph.allocate(on(rank, "core=3"), job=100 + rank)
    graph.mark_down(f"{RACK0}/node12")
    graph.mark_down(f"{RACK0}/node13/socket0")
    costly = [rank for rank in range(10, 40) if rank not in (12, 13)]
    answer = graph.explain("node=30/core=6")
    assert (answer.available, answer.jobs) == (10, costly + [100 + rank for rank in costly])


def test_a_job_outside_the_nodes_is_in_the_way_only_if_it_is_above_one(graph):
    graph.allocate("storage=5", job="files")
    graph.downtime(RACK1, 10, 20, job="power")
    answer = graph.explain("node=40")
    assert answer.jobs == ["power"]


def test_jobs_are_listed_by_number_and_then_by_name(graph):
    for job in ("b", 30, "a", 2**62, 4):
        graph.allocate("node", job=job)
    answer = graph.explain("node=40")
    assert answer.jobs == [4, 30, 2**62, "a", "b"]
    assert str(answer).endswith(f"jobs 4, 30, {2**62} and 2 more are in the way")


def test_a_job_is_in_the_way_whichever_of_its_holds_matters(graph):
    graph.allocate(on(0, "node/[core;gpu]"), job="both")
    graph.allocate(on(0, "core"), job="core")
    assert graph.explain("node=40/gpu=2").jobs == ["both"]
