"""Gangs and preemption on 16,384 nodes: 8 blocks of 64 racks of 32."""

import random

import pytest
from clusters import NODES

import rgraph
from rgraph import Gang

GANGS = {
    "gpus": Gang("[core=8;gpu]", 1024, within="block"),
    "nodes": Gang("node", 1024, within="block"),
    "slices": Gang("node", 1024, prefer="block", slices={"rack": 8}),
    "anywhere": Gang("gpu=4", 1024),
    "leader": Gang("gpu=4", 1024, prefer="rack", leader="core=4"),
}


def blocks(kind="flat"):
    return rgraph.generate(f"block=8/rack=64/node=32/{NODES[kind]}")


def half_full(kind):
    """A job on every node, of which a random half have ended."""
    graph = blocks(kind)
    jobs = [graph.allocate("node").job for _ in graph.ranks]
    for job in random.Random(1).sample(jobs, len(jobs) // 2):
        graph.release(job)
    return graph


@pytest.mark.parametrize("kind", NODES)
@pytest.mark.parametrize("gang", GANGS)
def test_place_1024_members(measure, gang, kind):
    graph = half_full(kind)

    def without_it():
        if "gang" in graph.jobs:
            graph.release("gang")

    held = measure(lambda _: graph.allocate(GANGS[gang], job="gang"), fresh=without_it, rounds=51)
    assert len(held.members) >= 1024


def test_place_1024_members_on_a_graph_that_has_had_no_gang(measure):
    graph = half_full("flat")
    assert measure(lambda copy: copy.allocate(GANGS["nodes"]), fresh=graph.copy)


@pytest.mark.parametrize(
    "wanted",
    [GANGS["nodes"], GANGS["gpus"], "node=1024", "rack/node=16", "[core=8;gpu=4]"],
    ids=["gang of nodes", "gang of gpus", "nodes", "nodes in a rack", "one slot"],
)
def test_victims_among_5000_jobs(measure, wanted):
    graph, rng = blocks(), random.Random(1)
    shapes = ["node=3", "node=4", "node=8/[core=48;gpu=2]", "node=4/[core=24;gpu=2]"]
    costs = {graph.allocate(rng.choice(shapes)).job: rng.uniform(1, 100) for _ in range(4999)}
    costs[graph.allocate("slot=1+/gpu").job] = 10**6
    found = measure(lambda _: graph.victims(wanted, costs), fresh=lambda: None)
    assert graph.match(wanted) is None
    for job in found:
        graph.release(job)
    assert graph.match(wanted)
