"""Random calls with numbers at the edge of their types, which the reference model can't follow.

`make test-sanitized` is what catches an overflow here.
"""

import pickle
import random
from contextlib import suppress

import pytest
from hypothesis import settings
from model.policies import POLICIES

import rgraph
from rgraph import Gang, Request, RGraphError

HUGE = [2**15, 2**31 - 1, 2**31, 2**32, 2**60, 2**61, 2**61 + 1, 2**62 - 1, 2**62]
TIMES = [0, 5e-324, 0.5, 1, 10, 1e9, 2.0**53, 1e30, 3.5e38, 1e308, 1.7e308]
IDS = [-1, 0, 1, 63, 2**31, 10**18 - 1, 2**62 - 64, 2**62]
TYPES = ["core", "memory", "disk"]


def number(rng):
    return rng.choice(rng.choice([[1, 2, 3], HUGE]))


def extreme_graph(rng):
    nodes, edges = [], []

    def add(parent, type, **fields):
        nodes.append({"id": str(len(nodes)), "metadata": {"type": type, **fields}})
        if parent is not None:
            edges.append({"source": parent, "target": nodes[-1]["id"]})
        return nodes[-1]["id"]

    root = add(None, "cluster", id=0)
    for rank in rng.sample([0, 1, 2**31, 2**32 - 2], 3):
        rack = add(root, "rack", id=rng.choice(IDS), size=rng.choice([1, 1, 2**60]))
        node = add(rack, "node", id=rng.choice(IDS), rank=rank, size=rng.choice([1, 1, 1, 2**60]))
        for type in rng.choices(TYPES, k=4):
            size, parent = number(rng) // rng.choice([1, 4]) + 1, rng.choice([node, node, rack])
            add(parent, type, id=rng.choice(IDS), size=size, divisible=type == "memory")
    return rgraph.load({"graph": {"nodes": nodes, "edges": edges}})


def count(rng):
    low, high = sorted([number(rng), number(rng)])
    step = number(rng)
    return rng.choice([low, low, f"{low}+", f"{low}-{high}", f"{low}+:{step}", f"{low}+:2:*"])


def shape(rng):
    """A slot takes a good part of a pool, or there would be millions of them."""
    leaves = ";".join(f"{type}={count(rng)}" for type in rng.choices(TYPES, k=rng.randint(1, 2)))
    above = rng.choice(["", "node/", f"node={count(rng)}/", "rack/", f"slot={rng.randint(1, 3)}/"])
    if rng.random() < 0.2:
        return f"slot={count(rng)}/[{rng.choice(TYPES)}={rng.choice(HUGE[4:])};{leaves}]"
    return f"{above}[{leaves}]"


def request(rng):
    duration = rng.choice([None, *TIMES])
    if rng.random() < 0.7:
        return Request(shape(rng), duration=duration)
    leader, within = rng.choice([None, shape(rng)]), rng.choice([None, "rack", "node"])
    return Gang(shape(rng), rng.randint(1, 4), leader=leader, within=within, duration=duration)


def step(rng, graph):
    job, rank = rng.choice([*graph.jobs, 1]), rng.choice([*graph.ranks, 0])
    policy = rng.choice([*POLICIES, "locality", "variation"])
    calls = [
        lambda: graph.allocate(request(rng), policy=policy),
        lambda: graph.reserve(request(rng), policy=policy, not_before=rng.choice(TIMES)),
        lambda: graph.reserve(request(rng), policy=policy),
        lambda: str(graph.explain(request(rng), policy=policy)),
        lambda: graph.victims(request(rng), {each: rng.choice(TIMES) for each in graph.jobs}),
        lambda: graph.set_usage(rank, {rng.choice(TYPES): number(rng)}, job=rng.choice([job, "p"])),
        lambda: graph.resize(rank, "memory", rng.choice([0, number(rng)])),
        lambda: graph.add(rank, f"{rng.choice(TYPES)}={number(rng)}{{unit:B}}"),
        lambda: graph.add("/cluster0", "node/core=2"),
        lambda: graph.downtime(rank, *sorted(rng.sample(TIMES, 2))),
        lambda: graph.set_end(job, rng.choice([None, *TIMES])),
        lambda: graph.claim(graph.jobs[job], job=rng.random().hex(), start=rng.choice(TIMES)),
        lambda: graph.release(job),
        lambda: graph.start(job),
        lambda: graph.repair(job),
        lambda: graph.mark_down(rng.choice(graph.find())),
        lambda: graph.mark_up(graph.find()),
        lambda: setattr(graph, "now", rng.choice(TIMES[: rng.randint(1, len(TIMES))])),
    ]
    with suppress(RGraphError):
        if isinstance(held := rng.choice(calls)(), rgraph.Allocation):
            assert held.to_r()["execution"]["starttime"] == held.start
            assert min(held.amount(type) for type in TYPES) >= 0


@pytest.mark.parametrize("seed", range(0, settings().max_examples, 20))
def test_counts_stay_right_with_extreme_sizes_ids_and_times(seed):
    for rng in map(random.Random, range(seed, seed + 20)):
        graph = None
        while graph is None:
            with suppress(RGraphError):
                graph = extreme_graph(rng)
        for _ in range(60):
            step(rng, graph)
            graph.check()
            assert all(graph.count(type, "free") >= 0 for type in TYPES)
        assert not rgraph.diff(graph, pickle.loads(pickle.dumps(graph)))
