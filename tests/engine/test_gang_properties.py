"""Gangs, repair and victims on small, busy graphs, against the model's brute force."""

import random
from collections import Counter
from dataclasses import replace

from hypothesis import settings
from model import arguments, trees
from model.policies import POLICIES, wants_whole_nodes
from model.trees import one_in
from model.twin import Twin

from rgraph import IdSet


def busy_twin(rng):
    """Jobs, reservations, outages, a maintenance window and usage beyond what a node has."""
    twin = Twin.load(trees.small_tree(rng), rng.choice(["lonode"] * 9 + POLICIES))
    model = twin.model
    for _ in range(rng.randrange(5)):
        request = replace(arguments.gang(rng, model.top), within=None).requests[0]
        request = replace(request, duration=rng.choice(arguments.DURATIONS))
        twin.allocate(request, reserve=True, not_before=rng.choice([0, 0, 0, 15]), policy="high")
    for job in ["pod1", "pod2"][: rng.randrange(3)]:
        usage = {rng.choice(["core", "gpu", "memory"]): rng.choice([1, 2, 9])}
        twin.call("set_usage", rng.choice(model.ranked), usage, job=job)
    if one_in(rng, 3):
        twin.call("mark_down", arguments.vertex(rng, model.vertices[1:]))
    if one_in(rng, 5):
        twin.downtime([arguments.vertex(rng, model.vertices)], 5, 25)
    return twin


def gang_for(rng, twin, is_wanted):
    for _ in range(20):
        gang = arguments.gang(rng, twin.model.top, wants_whole_nodes(twin.model.policy))
        if is_wanted(gang.compiled):
            break
    return gang


def on_many_graphs(check):
    """Returns how the calls came out."""
    tally = Counter()
    for seed in range(settings().max_examples // 3):
        rng = random.Random(seed)
        twin = busy_twin(rng)
        try:
            check(rng, twin)
            twin.check()
        except BaseException as error:
            story = [f"seed {seed}", twin.model.policy, twin.model.top.sketch(), *twin.log]
            error.add_note("\n".join(map(str, story)))
            raise
        tally += twin.tally
    print(*sorted(tally.items()), sep="\n")
    return tally


def match(rng, twin):
    for _ in range(5):
        twin.match(gang_for(rng, twin, lambda gang: one_in(rng, 4) or twin.graph.satisfiable(gang)))


def test_a_gang_is_found_whenever_there_is_one():
    tally = on_many_graphs(match)
    assert min(tally["gang running"], tally["gang refused"]) > tally["gang open to choice"]


def reserve(rng, twin):
    gang = gang_for(rng, twin, twin.graph.satisfiable)
    for _ in range(4):
        twin.allocate(replace(gang, duration=rng.choice([5, 10, 30])), reserve=True)


def test_a_reserved_gang_has_the_earliest_start():
    tally = on_many_graphs(reserve)
    assert tally["gang reserved"] > tally["gang open to choice"]


def repair(rng, twin):
    gang = gang_for(rng, twin, twin.graph.match)
    twin.allocate(gang, "gang", reserve=True, not_before=rng.choice([0, 0, 0, 10]))
    for _ in range(3):
        job = twin.model.jobs.get("gang")
        if not job or not job.held:
            return
        for vertex in rng.sample(list(job.held), min(len(job.held), rng.randint(1, 2))):
            if vertex in job.held:
                where = rng.choice([vertex.owner, vertex.node or vertex])
                twin.call("remove" if one_in(rng, 4) else "mark_down", where)
        if len(ranks := list(twin.graph.jobs["gang"].ranks)) > 1 and one_in(rng, 6):
            twin.call("release", "gang", IdSet(rng.choice(ranks)))
        twin.repair("gang")
        twin.check()


def test_repair_moves_only_broken_members_and_succeeds_whenever_it_can():
    tally = on_many_graphs(repair)
    assert min(tally["repair made"], tally["repair refused"]) > tally["repair needless"]


def replay(rng, twin):
    gang = gang_for(rng, twin, twin.graph.match)
    if held := twin.allocate(gang, "gang"):
        for document, times in arguments.gang_documents(held, twin.model):
            twin.replay_gang("gang", document, **times)


def test_r_and_jgf_are_divided_into_members_that_keep_the_constraints():
    assert on_many_graphs(replay)["gang replayed"]


def victims(rng, twin):
    graph = twin.graph
    for _ in range(3):
        gang = gang_for(rng, twin, graph.match)
        twin.allocate(rng.choice([gang, gang.requests[0]]))
    for _ in range(4):
        gang = gang_for(rng, twin, lambda gang: graph.satisfiable(gang) and not graph.match(gang))
        jobs = rng.sample(list(twin.model.ledger), min(len(twin.model.ledger), 7))
        for request in (gang, gang.requests[0], arguments.request(rng, twin.model.top)):
            twin.victims(request, {job: rng.choice([0, 1, 1, 2.5, 9]) for job in jobs})


def test_victims_are_enough_and_none_can_be_spared():
    tally = on_many_graphs(victims)
    assert all(tally[f"victims {outcome}"] for outcome in ("none", 0, 1, 2))
