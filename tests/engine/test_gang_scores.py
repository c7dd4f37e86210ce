"""An array of scores steers a gang."""

import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from support.checked import generate

from rgraph import Gang


def hosts(gang, scores, shape="rack=2/node=4/gpu=8"):
    return str(generate(shape).match(gang, policy=np.array(scores)).hosts)


def test_the_sum_of_the_chosen_nodes_decides():
    pair = Gang("node", 2, within="rack")
    assert hosts(pair, [9, 0, 0, 0, 1, 6, 2, 5]) == "node[5,7]"
    assert hosts(pair, [99, 0, 0, 0, 1, 6, 2, 5]) == "node[0-1]"
    assert hosts(pair, [np.inf, -np.inf, 0, -1, 1, 6, 2, 5]) == "node[0,2]"
    assert hosts(Gang("node", 2), [9, 0, 0, 0, 1, 6, 2, 5]) == "node[0,5]"


def test_a_tie_goes_to_the_tightest():
    graph = generate("rack=2/node=4/gpu=8")
    graph.mark_down(7)
    assert str(graph.match(Gang("node", 2, within="rack"), policy=np.ones(8)).hosts) == "node[4-5]"


def test_a_preference_comes_first():
    assert hosts(Gang("node", 2, prefer="rack"), [9, 0, 0, 0, 1, 6, 2, 5]) == "node[5,7]"
    scores = [9, 0, 8, 2, 7, 1, 6, 6]
    assert hosts(Gang("node", 3, prefer="rack"), scores, "rack=4/node=2") == "node[2,6-7]"


def test_members_that_span_nodes_and_leaders_are_steered():
    assert hosts(Gang("node=2/gpu=8", 1, within="rack"), range(8)) == "node[6-7]"
    gang = Gang("gpu=8", 2, within="rack", leader="gpu=8")
    held = generate("rack=2/node=4/gpu=8").match(gang, policy=np.arange(8))
    assert [str(member.hosts) for member in held.members] == ["node7", "node5", "node6"]


@pytest.mark.parametrize("seed", range(40))
def test_no_other_layout_scores_higher(seed):
    rng = random.Random(seed)
    graph = generate("block=2/rack=2/node=2/gpu=2")
    free = [rng.randint(0, 2) for _ in range(8)]
    for rank, count in enumerate(free):
        graph.set_usage(rank, {"gpu": 2 - count}, job=rank)
    scores = np.array([rng.randint(-9, 9) for _ in range(8)])
    within, count = rng.choice([None, "block"]), rng.choice([2, 4, 6])
    slices = rng.choice([{}, {"rack": 2}, {"node": 2}, {"block": count, "rack": 2}])
    width = {"node": 1, "rack": 2, "block": 4}

    def is_allowed(ranks):
        return all(
            members % size == 0
            for type, size in [*slices.items(), *([(within, count)] if within else [])]
            for members in Counter(rank // width[type] for rank in ranks).values()
        )

    seats = [rank for rank in range(8) for _ in range(free[rank])]
    totals = [scores[list(way)].sum() for way in combinations(seats, count) if is_allowed(way)]
    held = graph.match(Gang("gpu", count, within=within, slices=slices), policy=scores)
    assert (held is not None) == bool(totals)
    if held:
        ranks = [min(member.ranks) for member in held.members]
        assert is_allowed(ranks)
        assert scores[ranks].sum() == max(totals)
    for member in ("gpu", "node=2/gpu"):
        led = Gang(member, count, within=within, prefer="rack", slices=slices, leader="gpu")
        held = graph.match(led, policy=scores)
        assert (held is None) == (graph.match(led) is None)
        assert held is None or len(held.members) == count + 1
