"""On a cluster large enough for indexes and forecasts to matter, they never change an answer.

The reference is a new copy that is asked with `under`, which looks at each vertex in turn.
"""

import contextlib
import random

import pytest

import rgraph
from rgraph import Gang, Group, Request

NODES = [
    "[core=8;gpu=2;memory=16{unit:GB}]",
    "[socket=2/[core=4;gpu];memory=16{unit:GB}]",
    "[core=8;gpu=2/vram=8{unit:GB};memory=16{unit:GB}]",
    "socket=2/[core=4;gpu;memory=8{unit:GB}]",
]
MEMBERS = [
    "[core=2;gpu]",
    "node",
    "gpu=2",
    "node/[core=3;memory=4]",
    "node=2/gpu=2",
    "slot=2/core=3",
]


def cluster(node=NODES[0]):
    rack = f"[node=6/{node};storage=60{{unit:TB}}]"
    return rgraph.generate(f"[block=3/rack=5/{rack};licence=30{{unit:seat}}]")


def draw_shape(rng):
    cores, gpus, some = rng.randint(1, 8), rng.randint(1, 2), rng.randint(1, 16)
    nodes = rng.choice([1, 1, 2, 3, 8, 20])
    return rng.choice(
        [
            f"[core={cores};gpu]",
            f"node={nodes}",
            f"node={nodes}/[core={cores};gpu={gpus};memory={some}]",
            f"node/gpu/vram={cores}",
            f"slot={nodes}/[core={cores};memory={some}]",
            f"slot={nodes}/[node;storage={some}]",
            "rack",
            f"rack/node={min(cores, 6)}",
            f"rack={gpus}/node=3/gpu={gpus}",
            f"rack/[node={gpus};storage={3 * some}]",
            f"block/slot={nodes}/core={cores}",
            f"licence={some}",
            f"[licence={cores};node={nodes}/gpu]",
        ]
    )


def draw(rng):
    hosts = [f"node{rng.randrange(90)}" for _ in range(3)]
    constraints = [{"properties": ["big"]}, {"hostlist": hosts}, {"not": [{"ranks": ["0-50"]}]}]
    limits = {
        "duration": 10 * rng.randint(1, 30),
        "constraints": rng.choice(constraints + [None] * 9),
    }
    if rng.random() < 0.7:
        return Request(draw_shape(rng), **limits)
    slices = rng.choice([None, None, {"rack": 2}])
    within = rng.choice([None, "rack", "rack", "block"])
    return Gang(rng.choice(MEMBERS), 2 * rng.randint(1, 4), within=within, slices=slices, **limits)


def draw_device_shape(rng):
    part, nodes = rng.choice([0.25, 0.3, 0.5, 0.75]), rng.choice([1, 2, 3, 8, 20])
    large = 'requires:"mem>=80"'
    return rng.choice(
        [
            f"gpu={part}",
            f"[core={rng.randint(1, 4)};gpu={part}]",
            f"slot={nodes}/[core;gpu={part}]",
            f"node={nodes}/gpu=2{{fraction:{part}}}",
            f"node={nodes}/gpu={part}/vram={rng.randint(1, 5)}",
            f"rack/slot={nodes}/gpu={part}{{{large}}}",
            f"node={nodes}/gpu{{{large}}}",
            f"node={nodes}{{requires:big}}",
            f"rack{{requires:cooled}}/node=3/gpu={part}",
        ]
    )


def draw_for_devices(rng):
    """Fractions, requirements, groups, ranges and limits, among jobs that have none."""
    limits = {
        "duration": 10 * rng.randint(1, 30),
        "constraints": rng.choice(["big", "not rank:0-50", *[None] * 8]),
    }
    member = rng.choice(["gpu=0.5", "[core;gpu=0.3]", "gpu{requires:mem>=80}", *MEMBERS[:4]])
    count, max_per = rng.choice([3, 8, "2-12"]), rng.choice([{"node": 1}, {"rack": 2}, {"gpu": 1}])
    gang = Gang(member, count, within=rng.choice([None, "block"]), max_per=max_per, **limits)
    plain = Request(draw_device_shape(rng), **limits)
    group = Group({"head": plain, "workers": gang}, within=rng.choice([None, "rack", "block"]))
    return rng.choice([plain, plain, plain, gang, group, draw(rng), draw(rng)])


def disturb_devices(graph, rng):
    job, rack = rng.choice(list(graph.jobs)), f"/cluster0/block*/rack{rng.randrange(15)}"
    gpu = rng.choice(graph.find(type="gpu"))
    changes = [
        *[lambda: disturb(graph, rng)] * 12,
        lambda: graph.set_property(gpu, "mem", rng.choice(["40", "80"])),
        lambda: graph.remove_property(graph.find(rack, type="gpu"), "mem"),
        lambda: graph.set_property(rack, "cooled"),
        lambda: graph.mark_down(rng.choice([gpu, *gpu.children])),
        lambda: graph.grow(job, 1 if len(graph.jobs[job].members) > 1 else "gpu=0.25"),
        lambda: graph.release(job, members=[0]),
        lambda: graph.repair(job),
    ]
    with contextlib.suppress(rgraph.FormatError, rgraph.UnknownResourceError):
        rng.choice(changes)()


def disturb(graph, rng):
    job, host = rng.choice(list(graph.jobs)), f"node{rng.randrange(90)}"
    rack, start = f"/cluster0/block0/rack{rng.randrange(5)}", graph.now + rng.randint(0, 200)
    place = rng.choice([host, rack])
    changes = [
        *[lambda: graph.release(job)] * 8,
        lambda: graph.start(job),
        lambda: graph.set_end(job, max(start, graph.jobs[job].start + 1)),
        lambda: setattr(graph, "now", graph.now + rng.choice([0.5, 10, 35])),
        lambda: graph.downtime(rng.choice([place, "all"]), start, start + rng.randint(1, 60)),
        lambda: graph.mark_down(place),
        lambda: graph.mark_up(place),
        lambda: graph.add(rack, f"node/{rng.choice(NODES)}"),
        lambda: graph.add(host, "gpu"),
        lambda: graph.remove(host),
        lambda: graph.resize("/cluster0", "licence", rng.randint(10, 40)),
    ]
    with contextlib.suppress(rgraph.UnknownResourceError):
        rng.choice(changes)()


def placement(held):
    return held and (held.start, held.end, held.amount("gpu"), held.to_jgf())


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("draw", "disturb"), [(draw, disturb), (draw_for_devices, disturb_devices)]
)
def test_what_a_graph_keeps_never_changes_an_answer(draw, disturb, seed):
    rng = random.Random(seed)
    graph, policy = cluster(NODES[seed % 4]), ["lonode", "first", "hinodex"][seed % 3]
    graph.set_property(rng.sample(range(90), 30), "big")
    for gpu in graph.find(type="gpu"):
        graph.set_property(gpu, "mem", rng.choice(["40", "40", "80"]))
    graph.set_property(graph.find(type="rack")[::3], "cooled")
    waited = refused = 0
    for step in range(400):
        if graph.jobs and rng.random() < 0.3:
            with graph.transaction() as transaction:
                disturb(graph, rng)
                graph.match(draw(rng), reserve=True, policy=policy)
                if rng.random() < 0.2:
                    transaction.rollback()
            continue
        request, call = draw(rng), rng.choice(["allocate", "reserve"])
        expected = getattr(graph.copy(), call)(request, policy=policy, under="/cluster0")
        held = getattr(graph, call)(request, policy=policy)
        assert placement(held) == placement(expected)
        waited, refused = waited + bool(held and held.reserved), refused + (held is None)
        if step % 50 == 0:
            graph.check()
    graph.check()
    assert waited > 40
    assert refused > 40


def test_a_node_that_joins_a_held_rack_is_free_when_the_rack_is():
    graph = rgraph.generate("rack=2/node=2/core")
    graph.allocate(Request("rack", duration=10))
    graph.allocate(Request("rack", duration=50))
    graph.add("/cluster0/rack0", "node/core")
    assert graph.reserve(Request("rack/node=3", duration=5)).start == 10


def test_one_node_is_found_among_many_that_are_booked_too_soon():
    graph = cluster()
    graph.downtime("0-88", 100, 200)
    assert graph.allocate(Request("node/core=8", duration=101)).ranks == rgraph.IdSet("89")
    assert graph.allocate(Request("node/core=8", duration=101)) is None
    assert graph.allocate(Request("node=89/core=8", duration=100))
    graph.check()


def test_nodes_come_back_once_their_window_is_over():
    graph = cluster()
    graph.downtime("0-89", 100, 200)
    assert graph.allocate(Request("node", duration=500)) is None
    graph.now = 200
    assert graph.allocate(Request("node=90", duration=500))
    graph.check()


@pytest.mark.parametrize("revive", ["set_end", "rollback"])
def test_a_window_that_was_over_is_obeyed_if_it_comes_back(revive):
    graph = rgraph.generate("node/core")
    window = graph.downtime("all", 10, 20)
    with graph.transaction() as transaction:
        graph.now = 30
        assert graph.match(Request("node", duration=50))
        if revive == "set_end":
            graph.set_end(window, 40)
        else:
            transaction.rollback()
    assert graph.allocate(Request("node", duration=50)) is None
    graph.check()


def test_an_end_that_is_moved_after_a_rollback_is_still_seen():
    graph = rgraph.generate("node/core")
    first = graph.allocate(Request("core", duration=10)).job
    second = graph.reserve(Request("core", duration=10)).job
    window = graph.downtime("/cluster0/node0/core0", 30, 40)
    with graph.transaction() as transaction:
        graph.release(window)
        graph.set_end(second, 500)
        transaction.rollback()
    graph.check()
    graph.set_end(second, 400)
    assert graph.reserve(Request("core", duration=10), not_before=100).start == 400
    assert first in graph.jobs


def test_a_pool_is_free_between_its_bookings_and_not_while_a_job_overruns():
    graph = rgraph.generate("[node/core;licence=10{unit:seat}]")
    graph.allocate(Request("licence=6", duration=10))
    graph.reserve(Request("licence=8", duration=10), not_before=30)
    assert graph.match(Request("licence=10", duration=20), reserve=True).start == 10
    assert graph.match(Request("licence=10", duration=21), reserve=True).start == 40
    graph.now = 15
    assert graph.match(Request("licence=10", duration=14), reserve=True).start == 16
    assert graph.match(Request("licence=10", duration=15), reserve=True).start == 40
    graph.check()


def test_slices_on_nested_racks_lie_in_the_topmost():
    graph = rgraph.generate("rack=2/rack=3/node=2/core=4")
    graph.allocate(Request("node=12", duration=100))
    assert graph.reserve(Gang("node", 3, within="rack", slices={"rack": 3})).start == 100


@pytest.mark.parametrize(("dram", "hbm"), [(64, 128), (128, 192), (128, 256)])
def test_nodes_that_differ_in_type_and_size_are_not_taken_for_alike(dram, hbm):
    kinds = f"dram={dram * 1024}{{unit:MB}}", f"hbm={hbm * 1024}{{unit:MB}}"
    graph = rgraph.generate(f"[node=30/[core=8;{kinds[0]}];node=30/[core=8;{kinds[1]}]]")
    graph.allocate(Request("node=60", duration=100))
    assert graph.reserve(Request("node/hbm=1024", duration=10)).start == 100


def test_a_start_stays_right_while_many_short_jobs_come_and_go():
    graph = rgraph.generate("[rack=30/node=2/core=4;fpga]")
    for n in range(60):  # the first node of each rack comes free long before the second
        graph.allocate(Request("node", duration=100 + n // 2 + 1000 * (n % 2)))
    for n in range(2000):
        graph.release(graph.allocate(Request("fpga", duration=1 + n / 1e4)).job)
        if n % 50 == 0:
            assert (
                graph.match(Request("slot=2/rack/node=2", duration=10), reserve=True).start == 1101
            )
