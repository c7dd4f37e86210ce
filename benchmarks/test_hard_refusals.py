"""Refusals that the exact search must decide, on 16,384 nodes.

Each request is one larger than the largest of its kind that is placed, so no total rules it out by
much, and each of its parts fits alone.
"""

import random
from bisect import bisect_left
from functools import cache

import pytest
from clusters import racked

from rgraph import Gang, Request

NODES = 16384
KINDS = {
    "whole-and-shared": lambda n: Request(f"[node=2000{{x}};node={n}/gpu]"),
    "two-sizes": lambda n: Request(f"[node=3000/gpu=2;node={n}/gpu=3]"),
    "three-sizes": lambda n: Request(
        f"[node=2000/[core=40;gpu];node=2000/[core=8;gpu=3];node={n}/[core=50;gpu=2]]"
    ),
    "slots": lambda n: Request(f"[slot=9000/[core=30;gpu];slot={n}/core=40]", spill=False),
    "slots-that-spill": lambda n: Request(
        f"[slot=9000/[core=30;gpu];slot={n}/core=40]", spill=True
    ),
    "node-and-core": lambda n: Request(f"slot={n}/[node;core=60]"),
    "in-one-rack": lambda n: Request(f"rack/[node=4/gpu=3;node={n}/gpu=2]"),
    "in-one-node": lambda n: Request(f"node/[slot=2/[core=20;gpu];slot={n}/core=7]"),
    "leader": lambda n: Gang("[core=20;gpu]", n, leader="core=30", within="rack"),
    "spanning-members": lambda n: Gang("node=2/gpu=2", n, within="rack"),
    "spanning-slices": lambda n: Gang("node=2/gpu=3", 2 * n, slices={"rack": 2}),
}


@cache
def cluster(kind, seed):
    """Idle with no seed. With one, jobs of three sizes lie at random and hold half the GPUs."""
    graph = racked(NODES, kind)
    if seed is not None:
        rng = random.Random(seed)
        shapes = [Request(shape) for shape in ("[core=8;gpu]", "[core=20;gpu]", "[core=6;gpu=2]")]
        jobs = []
        while graph.count("gpu", "free") > NODES // 4:
            jobs.append(graph.allocate(rng.choice(shapes)).job)
        for job in rng.sample(jobs, len(jobs) // 2):
            graph.release(job)
    return graph


@pytest.mark.parametrize("request_kind", KINDS)
@pytest.mark.parametrize("seed", [None, 1, 2], ids=["idle", "busy1", "busy2"])
@pytest.mark.parametrize("kind", ["flat", "sockets"])
def test_refuse(measure, report, kind, seed, request_kind):
    graph, of_size = cluster(kind, seed), KINDS[request_kind]
    sizes = range(1, 2 * NODES if "in-one" not in request_kind else 64)
    request = of_size(sizes[bisect_left(sizes, True, key=lambda n: not graph.match(of_size(n)))])

    assert measure(lambda _: graph.match(request), fresh=lambda: None, rounds=3) is None
    if not graph.explain(request).certain:
        report("not certain")
