"""Gangs with a range or `max_per`, jobs that grow and shrink, and repairs that are asked about."""

import pickle

import pytest
from support.checked import generate

import rgraph
from rgraph import FormatError, Gang, Repair, Request
from rgraph.queue import Queue

SHAPE = "rack=2/node=4/[core=4;gpu=2]"


def ranks(held):
    """Each member's rank, or None if it is empty."""
    return [next(iter(member.ranks), None) for member in held.members]


@pytest.mark.parametrize(
    ("count", "members"),
    [
        ("2-4", 4),
        ("2-16", 7),
        ("2+", 7),
        ("2-16:2:*", 4),
        ("1,5,9", 5),
        (range(2, 20, 2), 6),
        ({"min": 3}, 7),
    ],
)
def test_a_range_gets_the_most_that_fit(count, members):
    graph = generate(SHAPE)
    graph.mark_down(0)
    assert len(graph.allocate(Gang("node", count)).members) == members


def test_a_range_keeps_to_within_and_to_whole_slices():
    graph = generate(SHAPE)
    graph.mark_down(0)
    assert ranks(graph.match(Gang("node", "2+", within="rack"))) == [4, 5, 6, 7]
    assert len(graph.match(Gang("node", "1+", slices={"rack": 2})).members) == 6


def test_the_least_count_decides_the_start_the_victims_and_the_explanation():
    graph, gang = generate(SHAPE), Gang("node", "2-8", duration=100)
    for job, (count, end) in {"a": (1, 10), "b": (3, 20), "c": (4, 30)}.items():
        graph.allocate(Request(f"node={count}", duration=end), job=job)
    assert graph.victims(gang, {"a": 1, "b": 2, "c": 3}) == ["b"]
    why = graph.explain(gang)
    assert (why.needed, why.available, why.in_slots) == (2, 0, True)
    assert str(why).startswith("busy: needs at least 2 members of 1 node; the graph has room for")
    held = graph.reserve(gang)
    assert (held.start, ranks(held)) == (20, [0, 1, 2, 3])


def test_max_per_keeps_members_and_their_leader_apart():
    graph = generate(SHAPE)
    assert ranks(graph.match(Gang("gpu", 2, leader="core", max_per={"node": 1}))) == [0, 1, 2]
    spread = ranks(graph.match(Gang("core", "1+", max_per={"node": 1, "rack": 3})))
    assert (len(set(spread)), [rank // 4 for rank in spread]) == (6, [0, 0, 0, 1, 1, 1])
    assert len(graph.match(Gang("gpu=0.25", 6, max_per={"gpu": 2})).vertices("gpu")) == 3


def test_max_per_of_a_type_that_the_graph_lacks_has_no_effect_unless_it_is_a_typo():
    graph = generate(SHAPE)
    assert ranks(graph.match(Gang("gpu", 2, max_per={"chassis": 1}))) == [0, 0]
    with pytest.raises(FormatError, match="max_per: 'nodes' is unknown; did you mean 'node'"):
        graph.match(Gang("gpu", 2, max_per={"nodes": 1}))


def test_an_explanation_counts_the_room_under_max_per():
    why = generate(SHAPE).explain(Gang("gpu", 7, max_per={"node": 1, "rack": 3}))
    assert (why.needed, why.available) == (7, 6)
    assert str(why) == (
        "impossible: needs 7 members of 1 gpu, at most 1 to a node and 3 to a rack; "
        "the graph has room for 6"
    )


def test_grow_and_repair_keep_to_within_and_max_per():
    graph = generate(SHAPE)
    graph.allocate(Gang("gpu", "1-2", within="rack", max_per={"node": 1}), job="g")
    assert graph.grow("g", 3) is None
    assert ranks(graph.grow("g", 0)) == [0, 1]
    assert ranks(graph.grow("g", 1)) == [0, 1, 2]
    graph.mark_down(0)
    assert ranks(graph.repair("g")) == [3, 1, 2]
    graph.mark_down(1)
    assert graph.repair("g") is None


def test_grow_delays_no_reservation():
    graph = generate("node=2/core")
    graph.allocate(Gang("node", 1, duration=100), job="g")
    graph.reserve(Request("node", duration=10), job="soon", not_before=50)
    assert graph.grow("g", 1) is None
    graph.set_end("g", 50)
    assert ranks(graph.grow("g", 1)) == [0, 1]
    graph.check()


def test_a_reservation_grows_in_its_own_time():
    graph = generate("node=2/core")
    graph.allocate(Request("node=2", duration=10))
    graph.reserve(Gang("node", 1, duration=5), job="g")
    grown = graph.grow("g", 1)
    assert (grown.reserved, grown.start, grown.end, ranks(grown)) == (True, 10, 15, [0, 1])
    graph.check()


def test_any_other_job_grows_by_a_request():
    graph = generate(SHAPE)
    before = graph.allocate(Request("gpu=0.25", duration=60), job="a")
    graph.now = 20
    graph.grow("a", "gpu=0.5")
    grown = graph.grow("a", "core=2", policy="hinode", under="/cluster0/rack0")
    assert (grown.amount("gpu"), grown.amount("core"), grown.end) == (0.75, 2, 60)
    assert (str(grown.hosts), before.amount("gpu")) == ("node[0,3]", 0.25)
    graph.release("a")
    assert graph.count("gpu", "free", fractional=True) == 16


def test_a_released_member_leaves_a_gap_that_nothing_fills():
    graph = generate(SHAPE)
    graph.allocate(Gang("node", 3), job="g")
    graph.release("g", members=[1])
    graph.release("g", members=[1])
    assert graph.count("node", "free") == 6
    assert ranks(graph.repair("g")) == [0, None, 2]
    assert ranks(graph.grow("g", 1)) == [0, None, 2, 1]
    restored = pickle.loads(pickle.dumps(graph))
    assert ranks(restored.grow("g", 1)) == [0, None, 2, 1, 3]
    graph.release("g", members=[0, 2, 3])
    assert "g" not in graph.jobs


def test_a_member_gives_back_only_its_own_part_of_a_device():
    graph = generate("node/gpu/vram=80{unit:GB}")
    graph.allocate(Gang("gpu=0.25", 3, leader="gpu=0.1"), job="g")
    graph.release("g", members=[0, 2])
    assert [member.amount("gpu") for member in graph.jobs["g"].members] == [0, 0.25, 0, 0.25]
    assert (graph.count("gpu", "free", fractional=True), graph.count("vram", "free")) == (0.5, 40)


def test_a_rollback_undoes_growth_and_release():
    graph = generate(SHAPE)
    graph.allocate(Gang("node", 2), job="g")
    before = graph.copy()
    with graph.transaction() as step:
        graph.grow("g", 3)
        graph.release("g", members=[0, 3])
        step.rollback()
    graph.check()
    assert rgraph.diff(graph, before) == []
    assert ranks(graph.grow("g", 1)) == [0, 1, 2]


def test_sources_choose_which_members_move():
    graph = generate("node=8/gpu=2")
    graph.allocate(Gang("node/gpu=2", 3), job="g")
    graph.mark_down(0, source="drain")
    graph.mark_down("/cluster0/node1/gpu1", source="health")
    graph.remove("/cluster0/node2/gpu0")
    assert ranks(graph.repair("g", sources=[])) == [0, 1, 2]
    assert ranks(graph.repair("g", sources=["health"])) == [0, 3, 2]
    assert ranks(graph.repair("g", sources=["drain", "health"])) == [4, 3, 2]
    assert ranks(graph.repair("g")) == [4, 3, 5]


def test_matching_a_repair_shows_only_the_replacements_and_changes_nothing():
    graph = generate(SHAPE)
    graph.allocate(Gang("node", 3), job="g")
    assert not graph.match(Repair("g")).ranks
    graph.mark_down(1)
    assert ranks(graph.match(Repair("g"))) == [None, 3, None]
    assert not graph.match(Repair("g", sources=["health"])).ranks
    assert ranks(graph.jobs["g"]) == [0, 1, 2]
    assert ranks(graph.repair("g")) == [0, 3, 2]


def test_a_repair_that_has_no_room_is_explained_and_has_victims():
    graph = generate(SHAPE)
    graph.allocate(Gang("node", 3, within="rack"), job="g")
    graph.allocate("node", job="near")
    graph.allocate("node", job="far")
    graph.mark_down(1)
    why = graph.explain(Repair("g"))
    assert (why.type, why.needed, why.available, why.where) == ("node", 1, 0, "/cluster0/rack0")
    assert str(why) == (
        "busy: job g needs to replace 1 member of 1 node; "
        "beside those that stay, /cluster0/rack0 has room for none; job near is in the way"
    )
    assert graph.victims(Repair("g"), {"g": 0, "far": 1, "near": 2}) == ["near"]
    graph.mark_down(3)
    assert graph.explain(Repair("g")).verdict == "down"
    graph.remove([1, 3])
    assert not graph.satisfiable(Repair("g"))


def test_an_explanation_tells_a_broken_leader_from_a_member():
    graph = generate("node=3/[core;gpu]")
    graph.allocate(Gang("gpu", 2, leader="core", max_per={"node": 1}), job="g")
    graph.mark_down(0)
    why = graph.explain(Repair("g"))
    assert "job g needs to replace its leader of 1 core, at most 1 to a node;" in str(why)
    assert (why.type, why.needed, why.available) == (None, 1, 0)
    graph.mark_down(1)
    assert "its leader of 1 core, and 1 member of 1 gpu," in str(graph.explain(Repair("g")))


MISUSES = {
    "none of 3,5 is a multiple of 2": lambda _: Gang("core", "3,5", slices={"node": 2}),
    "count: expected a range that rises": lambda _: Gang("core", range(0)),
    "at most 4194304 members": lambda _: Gang("core", f"{2**22 + 1}+"),
    "max_per.'node'.: expected a positive": lambda _: Gang("core", 2, max_per={"node": 0}),
    "expected at most 65535": lambda _: Gang("core", 2, max_per={"node": 2**16}),
    "at most 8 types": lambda _: Gang("core", 2, max_per=dict.fromkeys("abcdefghi", 1)),
    "takes a number of members": lambda graph: graph.grow("gang", "core"),
    "1 is not a multiple of the slice": lambda graph: graph.grow("gang", 1),
    "more must be from 0": lambda graph: graph.grow("gang", -2),
    "takes a request": lambda graph: graph.grow("plain", 1),
    "another duration": lambda graph: graph.grow("plain", Request("core", duration=5)),
    "is a maintenance window": lambda graph: graph.grow("window", "core"),
    "has 2, counting from 0, so no 2": lambda graph: graph.release("gang", members=[0, 2]),
    "ranks or members, not both": lambda graph: graph.release("gang", 0, members=[0]),
    "members: job 'plain' is not a gang": lambda graph: graph.release("plain", members=[0]),
    "sources must be a list": lambda graph: graph.repair("gang", sources="admin"),
    "job 'plain' is n.* a gang": lambda graph: graph.explain(Repair("plain")),
    "a Repair can be matched": lambda graph: graph.allocate(Repair("gang")),
    "can't have reserve=True": lambda graph: graph.match(Repair("gang"), reserve=True),
    "Repair": lambda graph: Queue(graph).submit(Repair("gang"), job=1),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_is_refused_and_changes_nothing(message):
    graph = generate(SHAPE)
    graph.allocate(Gang("core", 2, slices={"node": 2}), job="gang")
    graph.allocate("core", job="plain")
    graph.downtime(7, 10, 20, job="window")
    before = graph.copy()
    with pytest.raises(FormatError, match=message):
        MISUSES[message](graph)
    assert rgraph.diff(graph, before) == []


@pytest.mark.parametrize("slices", [{"rack": 2}, {"rack": 4, "node": 2}])
def test_a_slice_that_moves_whole_needs_no_room_for_its_released_members(slices):
    graph = generate("rack=2/node=2/core=2")
    held = graph.allocate(Gang("core", 4, slices=slices), job="gang")
    graph.release("gang", members=[1, 2, 3])
    graph.mark_down(held.members[0].vertices()[0].parent.parent)
    graph.allocate("core=2")
    graph.allocate("core")
    assert graph.count("core", "free") == 1
    assert graph.explain(Repair("gang")).verdict == "fits"
    assert [member.amount("core") for member in graph.repair("gang").members] == [1, 0, 0, 0]
    graph.check()


@pytest.mark.parametrize("policy", ["lonode", "hinode", "pack", "spread"])
def test_a_limit_inside_the_nodes_does_not_put_off_a_reservation(policy):
    graph = generate("rack/node/socket/core=5")
    graph.add(0, "socket/core=2")
    graph.add(0, "core")
    graph.allocate("node", job="all")
    graph.set_end("all", 10)
    graph.downtime(graph.by_rank[0].children[-1], 0, 20)
    gang = Gang("node/slot=2/core", 3, within="rack", max_per={"socket": 2}, duration=5, spill=True)
    assert graph.reserve(gang, policy=policy).start == 10


def test_like_nodes_have_unlike_room_under_a_limit_on_what_one_lies_in():
    graph = generate("rack/[chassis/node/core=2;node/core=2]")
    graph.allocate(Request("node=2", duration=10))
    assert graph.reserve(Gang("core", 3, within="rack", max_per={"chassis": 1})).start == 10
    graph.check()


def test_no_victims_are_named_for_a_repair_that_a_debt_stands_against():
    graph = generate("node/gpu/[vram=8{unit:GB};lanes=8{unit:GB}]")
    graph.allocate(Gang("gpu=0.5", 2), job="gang")
    graph.add(0, "core")
    graph.add("/cluster0", "node/core")
    graph.allocate("core", job="other", under=1)
    graph.set_usage(0, {"gpu": 1}, job="pod")
    graph.mark_down(graph.find(type="vram"))
    assert graph.match(Repair("gang")) is None
    assert graph.victims(Repair("gang"), {"other": 1}) is None


def test_replaying_a_range_does_not_pass_some_cores_off_as_the_leaders_node():
    graph = generate("node=3/core=4")
    graph.allocate("core=2", under=0)
    gang = Gang("core=2", "2-8", leader="node")
    held = graph.allocate(gang, job="gang")
    graph.release("gang")
    members = graph.claim(held.to_jgf(), job="gang", request=gang).members
    assert len(members) == len(held.members) == 4
    assert members[0].amount("node") == 1


def test_a_reserved_gangs_repair_finds_the_victim_whose_end_would_pay_off_a_debt():
    graph = generate("node=2/gpu=2")
    graph.allocate(Request("gpu=2", duration=5), job="other", under=0)
    graph.set_usage(0, {"gpu": 1}, job="pod")
    graph.reserve(Gang("gpu", 1, duration=5), job="gang", not_before=10)
    graph.mark_down(1)
    assert graph.victims(Repair("gang"), {"other": 1}) == ["other"]


def test_what_the_other_members_hold_has_no_bearing_on_which_vertex_is_a_host():
    graph = generate("rack/[node/[core=2;disk=2];disk]")
    job = graph.allocate(Gang("[core;disk]", 2))
    graph.add("/cluster0/rack0", "node/core")
    graph.remove(job.members[0].vertices())
    assert graph.repair(job.job) is None
    assert graph.explain(Repair(job.job)).verdict == "impossible"
