"""What a graph remembers from earlier searches for a start never changes an answer."""

import random

import pytest

import rgraph
from rgraph import Gang, Request

NODE = "[socket=2/[core=2;gpu];memory=8{unit:GB}]"
SHAPES = [
    "node",
    "node=3",
    "node=7",
    "node=2/[core=3;gpu]",
    "node=4/gpu=2",
    "slot=5/[core=2;memory=3]",
    "memory=8",
    "socket",
    "rack",
    "rack/node=3",
    "[node=2;storage=6]",
    "[slot/node;node=2/gpu]",
]


def draw(rng):
    limits = {"duration": rng.choice([1, 2, 5, 10, 30, 0 if rng.random() < 0.02 else 3])}
    if rng.random() < 0.2:
        limits["constraints"] = {"properties": ["big"]}
    if rng.random() < 0.2:
        member, slices = rng.choice(["node", "[core=2;gpu]"]), rng.choice([None, {"rack": 2}])
        return Gang(member, 4, within=rng.choice([None, "rack"]), slices=slices, **limits)
    return Request(rng.choice(SHAPES), **limits)


def disturb(graph, rng):
    """One of the changes that can let something start sooner, or later."""
    job = rng.choice([*graph.jobs] or [None])
    rank = rng.choice(list(graph.ranks))
    vertex = rng.choice(graph.find(rank))
    changes = [
        lambda: graph.release(job),
        lambda: graph.release(job, rng.sample(list(graph.ranks), 4)),
        lambda: graph.start(job),
        lambda: graph.set_end(job, graph.jobs[job].start + rng.randint(1, 20)),
        lambda: graph.repair(job) if len(graph.jobs[job].members) > 1 else None,
        lambda: setattr(graph, "now", graph.now + rng.choice([0.5, 1, 4])),
        lambda: setattr(graph, "expiration", rng.choice([None, None, graph.now + 90])),
        lambda: graph.mark_down(vertex),
        lambda: [graph.mark_up(path) for path, _, _ in graph.outages[:2]],
        lambda: graph.set_property(rank, "big"),
        lambda: graph.remove_property(rank, "big"),
        lambda: graph.downtime(vertex, graph.now + 5, graph.now + rng.randint(6, 30)),
        lambda: graph.set_usage(rank, {"gpu": rng.choice([0, 0, 3])}, job=f"pod{rank}"),
        lambda: graph.set_usage(graph.ranks, {}, job=f"pod{rank}"),
        lambda: graph.resize(rank, "memory", rng.randint(4, 12)) if rng.random() < 0.1 else None,
    ]
    if job is not None:
        rng.choice(changes[:3] * 3 + changes)()


def placement(held):
    return held and (held.start, held.end, [vertex.path for vertex in held.vertices()])


@pytest.mark.parametrize("seed", range(8))
def test_a_graph_with_a_history_answers_as_a_new_copy_does(seed):
    rng = random.Random(seed)
    graph = rgraph.generate(f"rack=3/[node=4/{NODE};storage=10{{unit:TB}}]")
    graph.set_property("0-7", "big")
    waited = 0
    for _ in range(1500):
        if rng.random() < len(graph.jobs) / 80:
            disturb(graph, rng)
            continue
        request, policy = draw(rng), rng.choice(["lonode", "lonode", "first", "hinodex", "pack"])
        when = rng.choice([None, None, graph.now + rng.randint(0, 40)])
        expected = graph.copy().reserve(request, not_before=when, policy=policy)
        held = graph.reserve(request, not_before=when, policy=policy)
        assert placement(held) == placement(expected)
        waited += bool(held and held.reserved)
    graph.check()
    assert waited > 100
