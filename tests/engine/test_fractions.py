"""Fractions of devices, and devices that are shared through their pools."""

import pickle

import pytest
from support.checked import generate

import rgraph
from rgraph import FormatError, Gang, IdSet, Request

PLAIN = "node=2/[core=8;gpu=2]"
POOLED = "node/gpu/vram=80{unit:GB}"


def gpus(held):
    return [(rank, id) for rank, ids in held.ids("gpu").items() for id in ids]


def figures(why):
    return why.verdict, why.type, why.needed, why.available, why.where


def test_a_fraction_goes_to_the_fullest_device_with_room_on_the_policys_node():
    graph = generate(PLAIN)
    placed = [gpus(graph.allocate(f"gpu={part}")) for part in (0.5, 0.75, 0.25, 0.6, 0.5)]
    assert placed == [[(0, 0)], [(0, 1)], [(0, 1)], [(1, 0)], [(0, 0)]]


def test_the_fullest_device_may_be_in_any_socket():
    graph = generate("node/socket=2/gpu")
    last = graph.find(type="gpu")[1]
    graph.allocate("gpu=0.5", under=last)
    assert graph.match("gpu=0.25").vertices("gpu") == [last]


@pytest.mark.parametrize(
    ("policy", "place"), [("lonode", (0, 0)), ("low", (0, 0)), ("hinode", (1, 1)), ("high", (1, 1))]
)
def test_slots_of_fractions_fill_one_device_under_any_order(policy, place):
    assert gpus(generate(PLAIN).match("slot=4/gpu=0.25", policy=policy)) == [place]


def test_one_term_takes_different_devices_but_two_may_share():
    graph = generate(PLAIN)
    assert gpus(graph.match("gpu=2{fraction:0.5}")) == [(0, 0), (0, 1)]
    assert gpus(graph.match("[gpu=0.5;gpu=0.5]")) == [(0, 0)]
    assert graph.match("[gpu;gpu=0.5]").amount("gpu") == 1.5
    assert graph.match("node/gpu=3{fraction:0.1}") is None


def test_three_thirds_fit_and_leave_a_ten_thousandth():
    graph = generate("node/gpu")
    assert [graph.allocate(f"gpu={1 / 3}").amount("gpu") for _ in range(3)] == [0.3333] * 3
    assert graph.match("gpu=0.0002") is None
    assert graph.allocate("gpu=0.0001").amount("gpu") == 0.0001
    assert graph.count("gpu", "free", fractional=True) == 0


def test_whole_and_part_exclude_each_other():
    graph = generate("node/[core;gpu]")
    graph.allocate("gpu=0.1", job="part")
    assert [graph.match(shape) for shape in ("gpu", "node", "[core;gpu{-x}]")] == [None] * 3
    graph.release("part")
    whole = graph.allocate("gpu").amount("gpu")
    assert (whole, type(whole)) == (1, int)
    assert graph.match("gpu=0.1") is None


def test_a_partly_used_device_is_allocated_unless_fractions_are_counted():
    graph = generate(PLAIN)
    graph.allocate("gpu=0.25", job="a")
    states = "total", "allocated", "free"
    assert [graph.count("gpu", state) for state in states] == [4, 1, 3]
    assert [graph.count("gpu", state, fractional=True) for state in states] == [4, 0.25, 3.75]
    assert graph.count("gpu", "free", under=0, fractional=True) == 1.75
    assert list(graph.count_by_rank("gpu")) == [1, 2]
    assert graph.find(type="gpu", state="allocated") == [graph["/cluster0/node0/gpu0"]]
    assert graph.jobs_on("/cluster0/node0/gpu0") == ["a"]


def test_a_device_whose_whole_pool_is_taken_is_not_free_and_its_job_names_it():
    graph = generate(POOLED)
    held = graph.allocate("node/gpu/vram=80")
    assert graph.allocate("node/gpu") is None
    assert (graph.count("gpu", "free"), graph.count("gpu", "free", fractional=True)) == (0, 0)
    assert held.ids("gpu") == {0: IdSet("0")}
    assert graph.find(type="gpu", job=held.job) == held.vertices("gpu") == graph.find(type="gpu")
    assert held.to_r()["execution"]["R_lite"][0]["children"]["gpu"] == "0"
    graph.release(held.job)
    assert graph.count("gpu", "free") == 1


@pytest.mark.parametrize(
    ("shape", "gpu", "vram"),
    [
        ("gpu", 1, 80),
        ("gpu=0.25", 0.25, 20),
        ("gpu=0.33", 0.33, 26),
        ("gpu=0.01", 0.01, 0),
        ("gpu/vram=20", 0.25, 20),
        ("gpu=0.25/vram=10", 0.25, 10),
        ("gpu=0.25/vram=60", 0.75, 60),
    ],
)
def test_what_is_taken_of_a_device_and_its_pool(shape, gpu, vram):
    graph = generate(POOLED)
    held = graph.allocate(shape)
    assert (held.amount("gpu"), held.amount("vram")) == (gpu, vram)
    assert graph.count("gpu", "allocated", fractional=True) == gpu
    assert graph.count("vram", "free") == 80 - vram


def test_a_fraction_and_a_pool_are_separate_accounts():
    graph = generate(POOLED)
    graph.allocate("gpu/vram=60")
    assert graph.match("gpu=0.5") is None
    graph.allocate("gpu=0.9/vram=10")
    assert graph.count("gpu", "allocated", fractional=True) == 0.9
    assert graph.match("gpu=0.2/vram=1") is None
    graph.allocate("gpu/vram=10")
    assert graph.match("gpu=0.0001") is None


def test_fractions_add_up_to_at_most_one_at_every_instant():
    graph = generate("node/gpu")
    graph.allocate(Request("gpu=0.5", duration=100))
    assert graph.reserve(Request("gpu=0.75", duration=50), job="later").start == 100
    assert graph.count("gpu", "free", fractional=True) == 0.5
    assert graph.match(Request("gpu=0.5", duration=100)).end == 100
    assert graph.match(Request("gpu=0.5", duration=101), reserve=True).start == 150
    assert graph.match("gpu=0.25").end is None
    why = graph.explain(Request("gpu=0.5", duration=101))
    assert figures(why) == ("busy", "time", 101, 100, None)
    assert "later" in why.jobs


def test_a_device_that_fails_keeps_its_jobs_and_offers_nothing():
    graph = generate("node/gpu")
    graph.allocate("gpu=0.25", job="a")
    graph.mark_down("/cluster0/node0/gpu0", reason="xid 79")
    counts = [graph.count("gpu", state, fractional=True) for state in ("allocated", "free", "down")]
    assert counts == [0.25, 0, 1]
    why = graph.explain("gpu=0.5")
    assert (why.verdict, why.down) == ("down", ["/cluster0/node0/gpu0"])
    assert str(why).startswith("down: needs 0.5 of 1 working gpu")
    graph.mark_up("/cluster0/node0/gpu0")
    assert graph.allocate("gpu=0.75").amount("gpu") == 0.75


def test_a_debt_waits_for_a_partly_used_device_which_takes_no_more():
    graph = generate("node/gpu")
    graph.allocate("gpu=0.25", job="a")
    graph.set_usage(0, {"gpu": 1}, job="pod")
    assert graph.match("gpu=0.25") is None
    graph.release("a")
    assert graph.jobs["pod"].ids("gpu") == {0: IdSet("0")}


def test_a_rollback_restores_the_fractions():
    graph = generate(POOLED)
    graph.allocate("gpu=0.5", job="a")
    before = graph.copy()
    with graph.transaction() as step:
        graph.release("a")
        assert graph.allocate("gpu=0.75")
        step.rollback()
    graph.check()
    assert rgraph.diff(graph, before) == []
    assert graph.match("gpu=0.75") is None
    assert graph.match("gpu=0.5").amount("vram") == 40


def test_a_pickle_and_a_claim_keep_a_fraction():
    graph, other = generate(POOLED), generate(POOLED)
    held = graph.allocate("gpu=0.75", job="a")
    assert other.claim(pickle.loads(pickle.dumps(held)), job="a").amount("gpu") == 0.75
    assert rgraph.diff(other, pickle.loads(pickle.dumps(graph))) == []
    with pytest.raises(rgraph.ConflictError):
        other.claim(held, job="b")


def test_victims_are_only_those_that_make_room_on_one_device():
    graph = generate("node/gpu=2")
    for job, part in {"a": 0.5, "b": 0.25, "c": 0.25, "d": 0.9}.items():
        graph.allocate(f"gpu={part}", job=job)
    costs = {"a": 4, "b": 1, "c": 1, "d": 5}
    assert graph.victims("gpu=0.1", costs) == []
    assert sorted(graph.victims("gpu=0.5", costs)) == ["b", "c"]
    assert graph.victims("gpu", {"b": 1, "c": 1, "d": 5}) == ["d"]
    assert graph.victims("gpu", {"b": 1, "c": 1}) is None


def test_an_explanation_gives_the_largest_part_that_is_left():
    graph = generate("node/gpu=2")
    graph.allocate("gpu=0.6", job="a")
    graph.allocate("gpu=0.7", job="b")
    why = graph.explain("gpu=0.5")
    assert figures(why) == ("busy", "gpu", 0.5, 0.4, "/cluster0/node0")
    assert str(why) == (
        "busy: needs 0.5 of 1 gpu; at best /cluster0/node0 has 0.4 of one gpu left; "
        "jobs a and b are in the way"
    )


@pytest.mark.parametrize(
    ("asked", "sentence", "needed", "available"),
    [
        ("slot=9/gpu=0.5", "needs 9 slots of 0.5 of 1 gpu, and 8 fit", 9, 8),
        (Gang("gpu=0.6", 5), "needs 5 members of 0.6 of 1 gpu; the graph has room for 4", 5, 4),
        (
            "gpu=3{fraction:0.3}",
            "needs 0.3 each of 3 gpus in one place; "
            "at best /cluster0/node0 has room on 2 of the 3 gpus",
            3,
            2,
        ),
    ],
)
def test_an_explanation_counts_the_fractions_that_fit(asked, sentence, needed, available):
    why = generate(PLAIN).explain(asked)
    assert str(why) == f"impossible: {sentence}"
    assert (why.type, why.needed, why.available) == ("gpu", needed, available)


@pytest.mark.parametrize("type", ["rack", "socket", "memory"])
def test_an_explanation_says_that_only_a_device_can_be_shared(type):
    why = generate("rack/node/socket/[core;memory=8{unit:GB}]").explain(f"{type}=0.5")
    assert why.verdict == "impossible"
    assert f"only a device can be shared, and no {type} is one" in str(why)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("node/gpu=1.5", r"column 6: count: .*gpu=2\{fraction:0.75\}"),
        ("node=0.5", "column 1: fraction: a node can't be split"),
        ("gpu=0.00001", "column 1: fraction: '0.00001' rounds to nothing"),
    ],
)
def test_a_fraction_that_cannot_be_meant_is_refused(shape, message):
    graph = generate(PLAIN)
    with pytest.raises(FormatError, match=message):
        graph.allocate(shape)
    assert not graph.jobs
