"""One more reservation, behind 10,000 on 16,384 nodes."""

import random

import pytest
from clusters import NODES, racked

from rgraph import Request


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
