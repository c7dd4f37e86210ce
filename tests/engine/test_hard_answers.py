"""Answers that need the exact search, or that it must not get in the way of."""

import random

import numpy as np
import pytest

import rgraph
from rgraph import Gang

GPUS_ON_ONE_SOCKET = "[socket/[core=24;gpu=4];socket/core=24]"


@pytest.mark.parametrize(("sign", "hosts"), [(1, "node[28-31]"), (-1, "node[0-3]")])
def test_scores_steer_a_gang_that_only_the_exact_search_places(sign, hosts):
    graph = rgraph.generate(f"rack=8/node=4/{GPUS_ON_ONE_SOCKET}")
    gang = Gang("[core=6;gpu]", 16, leader="core=8", within="rack")
    assert str(graph.match(gang, policy=sign * np.arange(32.0)).hosts) == hosts


@pytest.mark.parametrize(
    ("member", "leader", "type"),
    [("[core=11;gpu]", "core=9", "core"), ("[gpu;memory=64]", "memory=1", "memory")],
)
def test_a_gang_is_short_of_what_its_leader_takes(member, leader, type):
    graph = rgraph.generate("node=4/[core=96;gpu=8;memory=512{unit:GB}]")
    assert graph.explain(Gang(member, 32, leader=leader)).type == type


@pytest.mark.parametrize(
    ("amount", "gb"), [("1{unit:T}", 1100), ("4000{unit:M}", 5), ("1{unit:tb}", 1000)]
)
def test_units_are_read_as_people_write_them(amount, gb):
    graph = rgraph.generate("node/memory=2000{unit:GB}")
    assert graph.match(f"memory={amount}").amount("memory") == gb


def test_less_than_one_unit_is_not_called_none():
    why = rgraph.generate("node=4/memory=512{unit:GB}").explain("node/memory=1{unit:TB}")
    assert "has under 1 TB" in str(why)


@pytest.mark.parametrize("shape", ["slot=2/[socket/core=2;gpu=2]", "slot=2/[gpu=2;socket]"])
def test_a_member_gets_nothing_inside_what_another_holds(shape):
    graph = rgraph.generate("node/[socket=2/[core=4;gpu=2];gpu=2]")
    assert not graph.satisfiable(shape)


@pytest.mark.parametrize(
    "gang",
    [
        Gang("socket", 4, slices={"socket": 1}),
        Gang("slot/[node{-x}/gpu;core]", 2, within="node"),
        Gang("[core;node/gpu]", 4, slices={"node": 2}),
    ],
)
def test_a_member_may_name_the_domain_that_it_lies_in(gang):
    graph = rgraph.generate("node=2/socket=2/[core=4;gpu]")
    assert graph.allocate(gang)
    graph.check()


def test_a_gang_with_a_condition_is_claimed_from_its_own_r():
    graph, gang = rgraph.generate("node/[core=4;gpu]"), Gang("node/[core;gpu{-x}]", 2)
    assert len(graph.claim(graph.match(gang).to_r(), job="a", request=gang).members) == 2


def test_alike_nodes_are_counted_not_searched():
    graph = rgraph.generate("rack=512/node=32/gpu=8")
    assert graph.match("[node=9000/gpu=3;node=7384/gpu=6;node=9000/gpu=5]").amount("gpu") == 116304
    why = graph.explain("[node=9000/gpu=5;node=7385/gpu=4]")
    assert (why.verdict, why.certain) == ("impossible", True)


def test_a_second_parent_leaves_a_plain_shortage_certain():
    document = rgraph.generate("rack=4/[ssd=2;node=4/core=96]").to_jgf()
    ids = {v["metadata"]["paths"]["containment"]: v["id"] for v in document["graph"]["nodes"]}
    ends = {"source": ids["/cluster0/rack1"], "target": ids["/cluster0/rack0/ssd0"]}
    document["graph"]["edges"].append(ends | {"metadata": {"subsystem": "containment"}})
    assert not rgraph.load(document).satisfiable("slot=9/[ssd;core]")


def test_three_kinds_of_slot_fill_unevenly_busy_sockets():
    rng, sizes = random.Random(1), [(6, 8), (8, 8), (12, 64)]
    graph = rgraph.generate("node=128/socket=2/[core=48;memory=256{unit:GB}]")
    counts = dict.fromkeys(sizes, 0)
    for socket in graph.find(type="socket"):
        cores, memory = rng.randint(1, 24), rng.randint(1, 128)
        graph.allocate(f"[core={cores};memory={memory}]", under=socket)
        while fitting := [(c, m) for c, m in sizes if cores + c <= 48 and memory + m <= 256]:
            size = rng.choice(fitting)
            counts[size] += 1
            cores, memory = cores + size[0], memory + size[1]
    slots = [f"slot={count}/[core={c};memory={m}]" for (c, m), count in counts.items()]
    assert graph.match(f"[{';'.join(slots)}]")


def test_slots_that_only_look_at_a_pool_are_as_many_as_it_has_room_for():
    graph = rgraph.generate("node/[core=8;memory=10{unit:GB}]")
    assert graph.match("slot=1+/[core;memory=3{-x}]").amount("core") == 3
    assert graph.match("[core{x};slot=1+/memory=3{-x}]").amount("memory") == 0


@pytest.mark.parametrize("member", ["[core{x};node{x}]", "rack/slot/core=2"])
def test_members_that_get_whole_nodes_are_refused_for_certain(member):
    nodes = 3 if "node" in member else 1
    graph = rgraph.generate(f"rack/node={nodes}/core=4")
    why = graph.explain(Gang(member, 2), policy="lonodex")
    assert (why.verdict, why.certain) == ("impossible", True)
