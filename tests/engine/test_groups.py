"""Groups: jobs of several unlike parts."""

import pickle

import pytest
from support.checked import generate

import rgraph
from rgraph import FormatError, Gang, Group, Repair, Request
from rgraph.queue import Queue

SHAPE = "block=2/node=4/[core=8;gpu=4]"
PARTS = {"head": "node/core=8", "workers": Gang("[core;gpu=4]", 2)}
JOB = Group(PARTS, within="block")


def hosts(held):
    return {name: [str(one.hosts) for one in part.members] for name, part in held.parts.items()}


def test_the_parts_lie_in_one_vertex_and_make_up_the_job():
    graph = generate(SHAPE)
    assert graph.allocate("node=2").parts == {}
    held = graph.allocate(JOB)
    assert hosts(held) == {"head": ["node4"], "workers": ["node5", "node6"]}
    assert (held.amount("core"), held.amount("gpu"), len(held.members)) == (10, 8, 1)
    assert held.parts["head"].amount("gpu") == 0
    graph.release(held.job)
    assert graph.count("core", "free") == 48


def test_the_policy_orders_the_vertices_of_within():
    graph = generate(SHAPE)
    assert graph.match(JOB).ranks <= rgraph.IdSet("0-3")
    assert graph.match(JOB, policy="hinode").ranks <= rgraph.IdSet("4-7")
    assert graph.match(JOB, under="2-6").ranks == rgraph.IdSet("4-6")


def test_it_is_placed_whole_or_not_at_all():
    graph = generate(SHAPE)
    graph.mark_down("0-1,4-5")
    assert graph.allocate(JOB) is None
    assert (len(graph.jobs), graph.count("core", "allocated")) == (0, 0)
    assert len(graph.allocate(Group(PARTS)).ranks) == 3


def test_an_earlier_part_leaves_a_later_one_what_only_it_can_use():
    graph = generate("node=2/core")
    graph.set_property(0, "ssd")
    held = graph.match(Group({"any": "node", "picky": Request("node", constraints="ssd")}))
    assert hosts(held) == {"any": ["node1"], "picky": ["node0"]}


def test_parts_share_a_node_or_a_device_unless_the_policy_takes_whole_nodes():
    graph, halves = generate(SHAPE), Group({"a": "gpu=0.5", "b": "gpu=0.5"})
    assert graph.match(halves).ids("gpu") == {0: rgraph.IdSet(0)}
    assert hosts(graph.match(halves, policy="lonodex")) == {"a": ["node0"], "b": ["node1"]}


def test_a_device_can_be_the_within_only_if_it_has_a_pool():
    halves = {"a": "gpu=0.5", "b": "gpu=0.5"}
    for request in Group(halves, within="gpu"), Gang("gpu=0.5", 2, within="gpu"):
        graph = generate("node/gpu=2/vram=80{unit:GB}")
        graph.allocate("gpu=0.25")
        assert graph.match(request).ids("gpu") == {0: rgraph.IdSet(1)}
        with pytest.raises(FormatError, match="within: a 'gpu' has nothing under it"):
            generate("node/gpu=2").match(request)


def test_each_part_has_its_own_alternatives():
    either = "[xor_slot{whole}/node;xor_slot{some}/core]"
    held = generate("node=2/core=2").match(Group({"a": "core", "b": either, "c": either}))
    assert [part.slots for part in held.parts.values()] == [{}, {"whole": 1}, {"some": 1}]
    assert held.slots == {"whole": 1, "some": 1}


def test_ranges_are_raised_in_order_once_every_part_has_its_least():
    group = Group({"a": Gang("node", "1-8"), "b": Gang("node", "2-8"), "c": "node"})
    assert [len(part.ranks) for part in generate(SHAPE).match(group).parts.values()] == [5, 2, 1]


def test_the_parts_start_and_end_together():
    graph = generate("node=2/core")
    graph.allocate(Request("node", duration=10))
    held = graph.reserve(Group({"a": Request("node", duration=5), "b": "node"}), job="g")
    assert {(part.start, part.end) for part in [held, *held.parts.values()]} == {(10, 15)}
    assert graph.allocate("node") is None
    graph.release(1)
    assert hosts(graph.start("g")) == hosts(held)
    assert Group({"a": Request("node", duration=5)}, duration=7).duration == 7


def test_a_queue_starts_a_group_when_all_of_it_fits():
    graph = generate(SHAPE)
    graph.allocate("node=6", job="old")
    queue = Queue(graph)
    queue.submit(JOB, job="g")
    assert queue.schedule() == []
    graph.release("old")
    assert [list(held.parts) for held in queue.schedule()] == [["head", "workers"]]


def test_victims_make_room_in_one_vertex():
    graph = generate(SHAPE)
    for rank in range(8):
        graph.allocate("node", job=rank)
    costs = dict(enumerate([0, 0, 9, 9, 1, 1, 5, 1]))
    assert sorted(graph.victims(JOB, costs)) == [4, 5, 7]


def test_repair_moves_a_member_of_a_gang_and_the_whole_of_another_part():
    graph = generate("block=2/node=8/core")
    graph.allocate(Group({"pair": "node=2", "gang": Gang("node", 2)}, within="block"), job="g")
    graph.mark_down(3, source="health")
    graph.mark_down(0, source="drain")
    moved = graph.repair("g", sources=["health"])
    assert hosts(moved) == {"pair": ["node[0-1]"], "gang": ["node2", "node4"]}
    assert hosts(graph.repair("g")) == {"pair": ["node[1,5]"], "gang": ["node2", "node4"]}


def test_a_repair_stays_in_the_groups_vertex():
    graph = generate(SHAPE)
    before = hosts(graph.allocate(JOB, job="g"))
    graph.mark_down("0-1")
    assert graph.repair("g") is None
    assert hosts(graph.jobs["g"]) == before
    assert str(graph.explain(Repair("g"))).startswith(
        "down: job g needs to replace its part 'head' and 1 member of its part 'workers'; "
        "beside those that stay, /cluster0/block0 has room for 1"
    )


def test_what_a_group_gains_is_in_its_vertex_and_in_no_part():
    graph = generate(SHAPE)
    before = hosts(graph.allocate(JOB, job="g"))
    grown = graph.grow("g", "node")
    assert (str(grown.hosts), hosts(grown)) == ("node[0-3]", before)
    assert graph.grow("g", "node") is None
    graph.check()


def test_a_rollback_a_pickle_and_a_claim_keep_the_parts():
    graph = generate(SHAPE)
    held = graph.allocate(JOB, job="g")
    with graph.transaction() as step:
        graph.mark_down(1)
        assert hosts(graph.repair("g")) != hosts(held)
        graph.release("g")
        step.rollback()
    graph.check()
    for same in (
        graph.jobs["g"],
        pickle.loads(pickle.dumps(graph)).jobs["g"],
        pickle.loads(pickle.dumps(held)),
        generate(SHAPE).claim(held.to_r(), job="g", request=JOB),
    ):
        assert hosts(same) == hosts(held)


@pytest.mark.parametrize(
    ("group", "sentence", "figures"),
    [
        (
            Group({"a": "core", "b": Gang("node", 5)}, within="block"),
            "its part 'b' needs 5 members of 1 node in one block; "
            "at best /cluster0/block0 has room for 4",
            ("node", 5, 4, "/cluster0/block0"),
        ),
        (
            Group({"a": "node=3", "b": "node=2"}, within="block"),
            "needs its parts 'a' and 'b' in one block; "
            "that takes 5 nodes in all, and at best /cluster0/block0 has 4",
            ("node", 5, 4, "/cluster0/block0"),
        ),
        (
            Group({"a": "node=5", "b": "node=4"}),
            "needs its parts 'a' and 'b'; that takes 9 nodes in all, and the graph has 8",
            ("node", 9, 8, None),
        ),
        (
            Group(dict.fromkeys("ab", Request("node", constraints="rank:0"))),
            "needs its parts 'a' and 'b'; there is no room for all of them together",
            (None, 0, 0, None),
        ),
        (
            Group(PARTS, within="blok"),
            "the graph has no type 'blok' (did you mean 'block'?)",
            ("blok", 1, 0, None),
        ),
    ],
)
def test_an_explanation_names_the_part_or_the_total_that_is_short(group, sentence, figures):
    why = generate(SHAPE).explain(group)
    assert str(why) == f"impossible: {sentence}"
    assert (why.type, why.needed, why.available, why.where) == figures


def test_an_explanation_names_what_is_in_the_way():
    graph = generate("node=2/core")
    pair = Group({"a": "node", "b": "node"})
    graph.allocate("node", job="old")
    assert (graph.explain(pair).verdict, graph.explain(pair).jobs) == ("busy", ["old"])
    graph.mark_down(1)
    assert (graph.explain(pair).verdict, graph.explain(pair).down) == ("down", ["/cluster0/node1"])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, "1 to 256 of them, not 0"),
        (dict.fromkeys(map(str, range(257)), "core"), "1 to 256 of them, not 257"),
        ({"": "core"}, "a name that is not empty"),
        ({"a": "gpu=1.5"}, r"parts\['a'\]: shape 'gpu=1.5'"),
        ({"a": JOB}, r"parts\['a'\]: expected a shape"),
        ({"a": Repair(1)}, r"parts\['a'\]: expected a shape"),
        ({"a": Request("core", subsystem="power")}, r"parts\['a'\]: subsystem"),
        ({"a": Request("core", duration=2), "b": Request("core", duration=3)}, "end together"),
    ],
)
def test_malformed_parts_are_refused(parts, message):
    with pytest.raises(FormatError, match=message):
        Group(parts)


def test_an_explanation_names_the_outages_on_every_part_s_conditions():
    graph = generate("node=2/[core=2;gpu]")
    graph.mark_down(["/cluster0/node0/gpu*", "/cluster0/node1/gpu*", "/cluster0/*/core*"])
    group = Group({"first": "core", "second": "node/[core;gpu{-x}]"})
    for path in graph.explain(group).down:
        graph.mark_up(path)
    assert graph.explain(group).verdict == "fits"


def test_an_explanation_names_a_debtor_who_would_take_the_device_that_a_pool_is_in():
    graph = generate("node/[core;gpu/vram=8{unit:GB}]")
    graph.allocate("gpu/vram=8", job="user")
    graph.set_usage(0, {"gpu": 1}, job="pod")
    assert graph.explain(Group({"a": "core", "b": "gpu/vram=2"})).jobs == ["pod", "user"]


def test_no_job_is_blamed_for_a_pool_that_the_parts_that_stay_have_used_up():
    graph = generate("node/gpu=2/vram=2{unit:GB}")
    graph.allocate("gpu=0.4/vram")
    job = graph.allocate(Group({"small": "gpu=0.3", "large": "gpu=0.5/vram=2"}))
    graph.mark_down(job.parts["small"].vertices("gpu"))
    assert graph.explain(Repair(job.job)).verdict == "down"


def test_no_job_is_blamed_for_a_whole_node_that_the_group_itself_has_part_of():
    graph = generate("node=2/[core=2;gpu]")
    job = graph.allocate(Group({"head": "core"}), policy="lonodex").job
    graph.grow(job, "gpu")
    graph.mark_down(0)
    assert graph.explain(Repair(job)).verdict == "down"


def test_a_replay_makes_no_extra_member_of_a_fractions_share_of_a_pool():
    graph = generate("node/gpu/vram=8{unit:GB}")
    group = Group({"half": "gpu=0.5", "workers": Gang("gpu/vram=3", "1-4")})
    claimed = graph.claim(graph.match(group).to_jgf(), job=1, request=group)
    assert len(claimed.parts["workers"].members) == 1


def test_a_replay_keeps_the_members_whose_devices_had_a_pool_down():
    graph = generate("node=2/gpu/[vram=8{unit:GB};lanes=8{unit:GB}]")
    graph.mark_down(graph.find(type="vram")[1])
    group = Group({"halves": Gang("gpu=0.5", "1-4")})
    claimed = graph.claim(graph.match(group).to_jgf(), job=1, request=group)
    assert len(claimed.parts["halves"].members) == 4
