"""What anyone who pays for a planner's launches needs of it, over a seeded cloud and cluster.

Each seed is one story: work arrives and is run, what can never run is withdrawn, and all is quiet.
"""

import random
from collections import Counter
from functools import cache

import pytest
from support.elastic_cluster import DAEMON_CPU, IDLE_AFTER, LAUNCH_TIMEOUT, TICK, Cluster, Work

from rgraph.elastic import NodeType

TYPES = [
    NodeType("east", {"cpu": 4000}, price=1, labels={"zone": "east"}),
    NodeType("west", {"cpu": 8000}, price=3, labels={"zone": "west"}),
    NodeType("gpus", {"cpu": 8000, "gpu": 2}, price=9, labels={"zone": "west"}, limit=4),
]
SHAPES = [
    *({"cpu": 500}, {"cpu": 3000}, {"cpu": 1000, "zone": "east"}, {"cpu": 2000, "zone": "west"}),
    *({"cpu": 500, "gpu": share} for share in (0.25, 0.6, 2)),
    *({"cpu": 2500, "count": 3}, {"cpu": 500, "count": 3, "apart": True}),
    {"cpu": 4000},  # which the DaemonSet keeps off the cheapest type
    {"cpu": 8000, "zone": "west"},  # and off every type
    *({"cpu": 500, "zone": "moon"}, {"cpu": 500, "gpu": 2, "count": 5}),
]
LAG = 2 * TICK
LAST_ARRIVAL = 200
TRIES = 2
"""How many nodes of a type it may take to find that they don't suit."""

pytestmark = pytest.mark.parametrize("seed", range(24))


def can_run(work):
    suitable = [type for type in TYPES if work.fits(type, DAEMON_CPU)]
    return any(type.limit is None or work.count <= type.limit for type in suitable)


@cache
def story(seed):
    pick = random.Random(seed)
    shapes = pick.sample(SHAPES, pick.randint(1, 5))
    works = [
        Work(f"w{n}", seconds=pick.choice([40, 150, 400]), **pick.choice(shapes))
        for n in range(pick.randint(1, 12))
    ]
    arrivals = [(pick.choice([0, 0, 50, LAST_ARRIVAL]), work) for work in works]
    cluster = Cluster(TYPES, arrivals, seed, seed % 2 == 0, LAG, mishaps=0.1 * (seed % 3 > 0))
    due = {work.name for work in works if can_run(work)}
    while cluster.graph.now < 6000 and (cluster.graph.now < 900 or not due <= cluster.done):
        cluster.tick()
    cluster.waiting.clear()
    for _ in range((LAG + LAUNCH_TIMEOUT + IDLE_AFTER) // TICK + 3):
        cluster.tick()
    return cluster, works


def test_purchases_are_bounded_by_the_demand(seed):
    cluster, works = story(seed)
    for turn in cluster.turns:
        for name in {launch.type for launch in turn.plan.launch}:
            type = cluster.by_name[name]
            assert turn.coming[name] <= sum(w.count for w in turn.reported if w.fits(type)), turn
    tasks = sum(work.count for work in works if can_run(work)) + cluster.evicted
    misfits = {
        (type, work._replace(name="", seconds=0))
        for type in TYPES
        for work in works
        if work.fits(type) and not work.fits(type, DAEMON_CPU)
    }
    # A burst of tasks that fit only on paper is bought for before any node has shown otherwise.
    burst = sum(any(w.fits(t) and not w.fits(t, DAEMON_CPU) for t in TYPES) for w in works)
    assert cluster.delivered <= tasks + burst + TRIES * len(misfits)


def test_no_busy_node_is_retired(seed):
    for turn in story(seed)[0].turns:
        assert turn.busy.isdisjoint(turn.plan.retire), turn


def test_no_task_waits_unreported(seed):
    """Once it has shown in every report for as long as one can lag, and is not just starting."""
    cluster, works = story(seed)
    ignored = Counter()
    for turn in cluster.turns:
        ignored = Counter(
            {
                work.name: ignored[work.name] + TICK
                for work in turn.waiting
                if work.name not in turn.unmet
                and not any(work.fits(cluster.by_name[name]) for name in turn.coming)
            }
        )
        assert max(ignored.values(), default=0) <= 2 * (LAG + TICK), (ignored, turn)
    assert cluster.done == {work.name for work in works if can_run(work)}


def test_an_idle_cluster_shrinks_to_nothing(seed):
    last = story(seed)[0].turns[-1]
    assert (last.up, last.coming, any(last.plan)) == (0, {}, False)
