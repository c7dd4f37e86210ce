"""One more reservation, behind 10,000 on 16,384 nodes; and other costs of bookings."""

import random

import pytest
from clusters import NODES, racked, round_trip

from rgraph import Gang, Request


def draw(rng):
    """Half are for whole nodes, and half for a part of each of some shared ones."""
    shape = f"node={2 ** rng.randrange(7)}"
    if rng.random() < 0.5:
        shape += f"/[core={rng.choice([8, 16, 24, 48])};gpu={rng.randint(1, 4)}]"
    return Request(shape, duration=300 * rng.randint(1, 144))


def booked_up(kind, rng):
    graph, reservations = racked(16384, kind), 0
    while reservations < 10_000:
        reservations += graph.reserve(draw(rng)).reserved
    return graph


@pytest.mark.parametrize("kind", NODES)
def test_one_more_reservation(measure, kind):
    rng = random.Random(1)
    graph = booked_up(kind, rng)
    assert measure(graph.reserve, fresh=lambda: draw(rng), rounds=501)


def test_one_more_reservation_in_the_place_of_a_cancelled_one(measure):
    rng = random.Random(2)
    graph = booked_up("flat", rng)
    waiting = [job for job, held in graph.jobs.items() if held.reserved]
    rng.shuffle(waiting)

    def cancel_and_draw():
        graph.release(waiting.pop())
        return draw(rng)

    assert measure(graph.reserve, fresh=cancel_and_draw, rounds=501)


@pytest.mark.parametrize("windows", [0, 1000])
def test_allocate_and_release_after_windows_that_are_over(measure, windows):
    graph = racked(256)
    for n in range(windows):
        graph.downtime("all", 100 * n + 10, 100 * n + 20)
    graph.now = 10**6
    assert measure(round_trip(graph, Request("node=2/core=4", duration=50)))


def test_a_later_start_for_a_gang_of_two_node_members(measure):
    rng, graph = random.Random(1), racked(1024, "sockets")
    shapes = ["[core=8;gpu]", "node/[core=30;memory=10]", "node"]
    while graph.allocate(Request(rng.choice(shapes), duration=rng.randint(10, 10_000))):
        pass
    gang = Gang("node=2/gpu=4", 128, duration=60)
    assert measure(lambda: graph.match(gang, reserve=True)).reserved
