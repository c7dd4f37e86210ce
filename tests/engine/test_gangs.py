import copy
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.checked import generate, load
from support.documents import places

import rgraph
from rgraph import FormatError, Gang, Request, UnknownJobError
from rgraph.queue import Queue


def ranks(allocation):
    return [str(member.ranks) for member in allocation.members]


def racks(*sizes):
    """Racks with so many nodes each."""
    return generate("[" + ";".join(f"rack/node={size}/core" for size in sizes) + "]")


# Where a gang goes


def test_a_gang_gets_all_its_members_or_none():
    graph = generate("node=3/core=2")
    assert graph.allocate(Gang("core=2", 4)) is None
    assert graph.count("core", "free") == 6
    assert ranks(graph.allocate(Gang("core", 6))) == ["0", "0", "1", "1", "2", "2"]


def test_it_takes_the_domain_with_the_least_room_that_is_enough():
    assert ranks(racks(4, 2, 3, 3).match(Gang("node", 3, within="rack"))) == ["6", "7", "8"]


def test_the_roomiest_children_are_filled_and_the_rest_goes_to_the_tightest():
    held = racks(3, 5, 2, 1).match(Gang("node", 7, within="cluster"))
    assert str(held.ranks) == "3-9"


def test_the_fewest_racks_come_before_the_fewest_nodes():
    graph = generate("[rack/node/core=3;rack/node=4/core;rack/node/core=3]")
    assert ranks(graph.match(Gang("core", 4, within="cluster"))) == ["1", "2", "3", "4"]


def test_a_preference_widens_no_further_than_within():
    graph = generate("block=2/rack=2/node=2")
    graph.allocate("node")
    assert str(graph.match(Gang("node", 2, prefer="rack")).ranks) == "2-3"
    assert str(graph.match(Gang("node", 4, prefer="rack")).ranks) == "4-7"
    assert graph.match(Gang("node", 5, prefer="rack"))
    assert graph.match(Gang("node", 5, prefer="rack", within="block")) is None


def test_a_gang_that_asks_for_no_closeness_mops_up_fragments():
    graph = generate("[node/core=4;node/core;node/core=3;node/core=2]")
    assert ranks(graph.match(Gang("core", 3))) == ["2"] * 3
    assert ranks(graph.match(Gang("core", 6))) == ["1", "2", "2", "2", "3", "3"]


def test_slices_nest_and_keep_consecutive_members_together():
    graph = generate("rack=2/node=3/core=3")
    gang = Gang("core", 8, slices={"node": 2, "rack": 4})
    assert ranks(graph.match(gang)) == ["0", "0", "1", "1", "3", "3", "4", "4"]
    assert graph.match(Gang("core", 12, slices={"node": 2, "rack": 4})) is None


def test_the_leader_comes_first_and_counts_for_within_but_is_in_no_slice():
    graph = generate("[rack/node=3/core=2;rack/[node=2/core=2;node/gpu]]")
    held = graph.match(Gang("core", 4, within="rack", slices={"node": 2}, leader="gpu"))
    assert ranks(held) == ["5", "3", "3", "4", "4"]
    assert graph.match(Gang("core", 6, within="rack", leader="gpu")) is None


def test_the_constraints_apply_to_the_leader_too():
    gang = Gang("core", 1, leader="node", constraints={"ranks": ["2-3"]})
    assert str(generate("node=4/core").match(gang).ranks) == "2-3"


def test_a_member_may_span_nodes():
    assert ranks(racks(3, 5).match(Gang("node=2", 2, within="rack"))) == ["3-4", "5-6"]


def test_a_missing_type_is_impossible_unless_it_is_only_preferred():
    graph = generate("node=2")
    assert not graph.satisfiable(Gang("node", 2, within="rack"))
    assert not graph.satisfiable(Gang("node", 2, slices={"rack": 1}))
    assert graph.satisfiable(Gang("node", 2, prefer="rack"))


def test_the_policy_chooses_only_inside_a_cell():
    held = generate("node=2/core=4").match(Gang("core", 2), policy="hinode")
    assert [str(member.ids("core")[0]) for member in held.members] == ["3", "2"]


def test_an_x_policy_gives_each_member_a_whole_node():
    held = generate("node=3/core=4").match(Gang("core", 2), policy="lonodex")
    assert [member.amount("core") for member in held.members] == [4, 4]


def test_a_whole_node_lies_in_no_socket():
    graph, gang = generate("node=2/socket=2/core"), Gang("core", 2, slices={"socket": 1})
    assert graph.explain(gang, policy="lonodex").available == 0
    assert graph.match(Gang("core", 2, prefer="socket"), policy="lonodex")


# Members


def test_members_that_share_a_pool_each_have_their_own_share():
    held = generate("node/memory=10{unit:GB}").allocate(Gang("memory=3", 3))
    assert [member.amount("memory") for member in held.members] == [3, 3, 3]
    assert held.amount("memory") == 9


def test_a_member_that_is_released_keeps_its_index_and_is_not_repaired():
    graph = generate("node=4")
    graph.allocate(Gang("node", 3), job="g")
    graph.release("g", 1)
    graph.mark_down(0)
    assert ranks(graph.jobs["g"]) == ["0", "", "2"]
    assert ranks(graph.repair("g")) == ["1", "", "2"]


def test_a_member_keeps_a_core_that_gains_a_child():
    graph = generate("node/core=2")
    graph.allocate(Gang("core", 2), job="g")
    graph.add("/cluster0/node0/core1", "thread")
    assert [member.amount("core") for member in graph.jobs["g"].members] == [1, 1]


def test_any_other_job_is_its_own_only_member():
    held = generate("node=2").allocate("node=2")
    assert held.members == [held]


# Repair


def test_repair_replaces_down_and_removed_members_and_keeps_the_times():
    graph = generate("node=6/core")
    graph.allocate(Gang("node/core", 4, duration=50), job="g")
    graph.now = 20
    graph.remove(0)
    graph.mark_down("/cluster0/node2/core0")
    held = graph.repair("g")
    assert (ranks(held), held.start, held.end) == (["4", "1", "5", "3"], 0, 50)
    assert graph.repair("g") == held == graph.jobs["g"]


def test_a_repair_with_no_room_changes_nothing():
    graph = racks(3, 3)
    before = graph.allocate(Gang("node", 3, within="rack"), job="g")
    graph.mark_down(1)
    assert graph.repair("g") is None
    assert graph.jobs["g"] == before
    assert ranks(graph.jobs["g"]) == ranks(before)


def test_a_gang_with_no_survivor_may_move_to_another_domain():
    graph = racks(2, 2)
    graph.allocate(Gang("node", 2, within="rack"), job="g")
    graph.mark_down("/cluster0/rack0")
    assert ranks(graph.repair("g")) == ["2", "3"]


def test_a_replacement_goes_near_the_survivors():
    graph = racks(1, 3)
    graph.allocate(Gang("node", 2, prefer="rack"), job="g")
    graph.mark_down(1)
    assert ranks(graph.repair("g")) == ["3", "2"]


def test_a_slice_moves_only_when_it_has_no_survivor():
    graph = racks(2, 2, 2)
    graph.allocate(Gang("node", 4, slices={"rack": 2}), job="g")
    graph.mark_down(0)
    assert graph.repair("g") is None
    graph.mark_down(1)
    assert ranks(graph.repair("g")) == ["4", "5", "2", "3"]


@pytest.mark.parametrize("slices", [{"node": 2, "rack": 2}, {"node": 4, "rack": 2}])
def test_a_replacement_stays_in_the_deepest_of_its_slices_domains(slices):
    graph = generate("rack/node=2/core=4")
    graph.allocate(Gang("core", 4, slices=slices), job="g")
    graph.mark_down("/cluster0/rack0/node0/core0")
    assert graph.repair("g") is None


def test_a_replacement_leaves_a_new_leader_the_only_place_that_it_has():
    graph = generate("rack/[node/[core;gpu];node=2/core]")
    graph.allocate(Gang("node", 2, slices={"rack": 2}, leader="node/gpu"), job="g")
    graph.add("/cluster0/rack0", "[node/[core;gpu];node/core]")
    graph.mark_down("0-1")
    assert ranks(graph.repair("g")) == ["3", "4", "2"]


def test_what_was_healthy_of_a_member_may_be_used_again():
    graph = generate("node/gpu=3")
    graph.allocate(Gang("gpu=2", 1), job="g")
    graph.mark_down("/cluster0/node0/gpu0")
    assert str(graph.repair("g").ids("gpu")[0]) == "1-2"


def test_a_repair_delays_no_reservation():
    graph = generate("node=3")
    graph.allocate(Gang("node", 2, duration=100), job="g")
    graph.reserve(Request("node", duration=10), not_before=50)
    graph.mark_down(0)
    assert graph.repair("g") is None
    graph.set_end("g", 50)
    assert ranks(graph.repair("g")) == ["2", "1"]


def test_a_reserved_gang_can_start_once_it_is_repaired():
    graph = generate("node=3")
    graph.reserve(Gang("node", 2, duration=10), job="g", not_before=50)
    graph.remove(0)
    assert graph.start("g") is None
    assert graph.repair("g").start == 50
    assert ranks(graph.start("g")) == ["2", "1"]


def test_only_a_gang_can_be_repaired():
    graph = generate("node")
    graph.allocate("node", job="plain")
    with pytest.raises(FormatError, match="'plain' is not a gang"):
        graph.repair("plain")
    with pytest.raises(UnknownJobError):
        graph.repair("stranger")


# Explanations


def test_an_explanation_names_the_closest_domain_and_what_is_in_the_way_there():
    graph, gang = racks(3, 3, 2), Gang("node", 3, within="rack")
    for job, where in (("a", "0-1"), ("b", 4), ("c", 6)):
        graph.set_usage(where, {"core": 1}, job=job)
    why = graph.explain(gang)
    assert (why.verdict, why.where, why.jobs) == ("busy", "/cluster0/rack1", ["b"])
    assert (why.type, why.needed, why.available, why.in_slots) == ("node", 3, 2, True)
    graph.mark_down("0-1,3")
    why = graph.explain(gang)
    assert (why.verdict, why.down) == ("down", ["/cluster0/rack1/node3"])


@pytest.mark.parametrize(
    ("gang", "words", "type", "available"),
    [
        (Gang("node", 4, within="rack"), "at best /cluster0/rack0 has room for 3", "node", 3),
        (Gang("node", 6, slices={"rack": 2}), "room for 4, or 6 without slices", "node", 4),
        (Gang("node", 6, leader="core"), "room for 5 beside the leader", "node", 5),
        (Gang("node", 2, leader="core=2"), "no room for the leader", "node", 0),
        (Gang("node", 2, within="block"), "the graph has no block", "block", 0),
        (Gang("gpu", 2), "the graph has no gpu", "gpu", 0),
    ],
)
def test_why_a_gang_is_impossible(gang, words, type, available):
    why = racks(3, 3).explain(gang)
    assert (why.verdict, why.type, why.available) == ("impossible", type, available)
    assert words in str(why)


# The queue


@pytest.mark.parametrize("policy", ["easy", "conservative"])
def test_a_big_gang_waits_for_a_whole_block_while_small_jobs_backfill(policy):
    graph = generate("block=2/node=4/core")
    graph.allocate(Gang("node", 2, within="block", duration=100), job="a")
    graph.allocate(Gang("node", 3, within="block", duration=900), job="b")
    queue = Queue(graph, policy)
    queue.submit(Gang("node", 4, within="block", duration=50), job="big")
    queue.submit(Request("node=2", duration=500), job="long")
    queue.submit(Gang("node", 2, within="block", duration=100), job="short")
    assert [held.job for held in queue.schedule()] == ["short"]
    assert queue.estimates()["big"] == 100
    assert queue.explain("big").verdict == "busy"

    graph.now = 100
    graph.release("a")
    graph.release("short")
    [big] = queue.schedule()
    assert (big.job, ranks(big)) == ("big", ["0", "1", "2", "3"])


# The request


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        *(({"count": bad}, "count") for bad in (0, -1, 2.5, "4-2", None, True, 10**30)),
        *(({"within": bad}, "within") for bad in ("", 3, ["rack"])),
        ({"prefer": b"rack"}, "prefer"),
        ({"member": "core=1+"}, "member: .* not a range"),
        ({"member": "[xor_slot/core;xor_slot/gpu]"}, "member: .* alternatives"),
        ({"member": Request("core", subsystem="power")}, "member: subsystem"),
        ({"member": None}, "member: .* not None"),
        ({"leader": "core=="}, "leader: shape"),
        ({"member": Gang("core", 2)}, "Gang"),
        ({"leader": "node/core=2-4"}, "leader: .* not a range"),
        ({"slices": ["rack"]}, "slices"),
        ({"slices": {None: 2}}, "slices"),
        ({"slices": {"rack": 0}}, r"slices\['rack'\]"),
        ({"slices": {"rack": 5}}, "12 is not a multiple of 5"),
        ({"slices": {"rack": 6, "node": 4}}, "6 is not a multiple of 4"),
        ({"slices": dict.fromkeys("abcdefghi", 1)}, "at most 8"),
        ({"duration": -1}, "duration"),
        ({"constraints": {"colour": []}}, "colour"),
    ],
)
def test_a_bad_argument_is_refused(arguments, complaint):
    with pytest.raises(FormatError, match=complaint):
        Gang(**{"member": "core", "count": 12} | arguments)


def test_a_huge_gang_is_turned_down_without_cutting_its_members():
    graph = generate("node=2/core")
    assert graph.explain(Gang("core", 2**22)).available == 2


ELABORATE = Gang(
    "[core;memory=2]",
    4,
    within="rack",
    prefer="node",
    slices={"node": 2},
    leader="node/gpu",
    duration=60,
    constraints={"not": [{"ranks": ["0"]}]},
)


def cluster():
    return generate("rack=2/node=4/[core=2;gpu;memory=8{unit:GB}]")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_gang_is_a_value(duplicate):
    twin = duplicate(ELABORATE)
    assert (twin, hash(twin), twin.duration) == (ELABORATE, hash(ELABORATE), 60)
    assert cluster().match(twin).members == cluster().match(ELABORATE).members
    assert Gang("core", 2) not in (Gang("core", 2, within="rack"), Request("core"))


# Recovery


def test_a_snapshot_remembers_a_lost_member_and_the_gangs_constraints(tmp_path):
    graph = cluster()
    graph.allocate(ELABORATE, job="g")
    graph.add("/cluster0/rack0", "node/[core=2;memory=8{unit:GB}]")
    graph.remove(2)
    graph.save(tmp_path / "saved")
    repaired = load(tmp_path / "saved").repair("g")
    assert repaired.members == graph.repair("g").members
    assert 0 not in repaired.ranks


@pytest.mark.parametrize("form", [lambda held: held, rgraph.Allocation.to_jgf])
def test_a_claimed_gang_has_its_members(form):
    held = cluster().allocate(ELABORATE, job="g")
    claimed = cluster().claim(form(held), job="g", request=ELABORATE, end=60)
    assert claimed.members == held.members


def test_r_is_divided_among_the_members_whatever_has_become_of_their_nodes():
    gang = Gang("core=2", 3, constraints={"properties": ["ssd"]})
    graph = generate("node=3/core=4")
    graph.set_property("all", "ssd")
    r = graph.match(gang).to_r()
    graph.remove_property("all", "ssd")
    graph.mark_down(0)
    assert ranks(graph.claim(r, job="g", request=gang)) == ["0", "0", "1"]
    assert graph.match(gang) is None


def test_members_that_had_whole_nodes_are_not_put_on_one():
    graph, gang = generate("node=2/core=4"), Gang("core", 2)
    r = graph.match(gang, policy="lonodex").to_r()
    assert ranks(graph.claim(r, job="g", request=gang)) == ["0", "1"]


def test_r_must_have_all_the_members_unless_some_were_released():
    graph, gang = generate("node=4/core"), Gang("node", 3)
    with pytest.raises(FormatError, match="can't be divided"):
        graph.claim(graph.match("node=2").to_r(), job="g", request=gang)
    assert not graph.jobs
    claimed = graph.claim(graph.match(gang).to_r(), job="g", request=gang, released=1)
    assert ranks(claimed) == ["0", "2", ""]


def test_what_is_left_of_a_gang_is_divided_only_where_its_slices_can_be():
    graph = generate("[rack/node/core;node/core;rack/node/core]")
    gang = Gang("node", 2, slices={"rack": 1}, leader="node")
    held = graph.match(gang)
    assert ranks(held) == ["1", "0", "2"]
    assert ranks(graph.claim(held.to_r(), job="g", request=gang, released=2)) == ["1", "0", ""]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    graph, path = cluster(), tmp_path_factory.mktemp("gangs") / "saved"
    graph.allocate(ELABORATE, job="g")
    graph.remove(3)
    graph.save(path)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda job: job.pop("gang"), "members, and no gang"),
        (lambda job: job["members"].pop(), "not the 5 of its gang"),
        (lambda job: job.update(lost="6"), "not the 5 of its gang"),
        (lambda job: job.update(lost="0"), "not the 5 of its gang"),
        (lambda job: job["members"][1].update(job["members"][2]), "two members hold"),
        (lambda job: job["gang"].update(count=3), "3 is not a multiple of 2"),
        (lambda job: job["gang"].update(colour="red"), "colour"),
        (lambda job: job["gang"]["member"].update(resources=[]), "gang.member"),
    ],
)
def test_a_snapshot_with_a_damaged_gang_is_refused(saved, damage, complaint):
    snapshot = json.loads(saved)
    damage(snapshot["jobs"][0])
    with pytest.raises(FormatError, match=complaint):
        rgraph.load(snapshot)


@given(data=st.data())
def test_any_damage_to_a_gang_is_refused_or_leaves_a_consistent_graph(saved, data):
    snapshot = json.loads(saved)
    holder, key = data.draw(st.sampled_from(list(places(snapshot["jobs"][0]))))
    odd = [None, True, -1, 2**70, "", "0-3", "30", "core", "cluster", "downtime", [], {}, {"a": 1}]
    holder[key] = data.draw(st.sampled_from(odd) | st.integers(0, 8))
    try:
        graph = load(snapshot)
    except FormatError:
        return
    for job in graph.jobs:
        graph.repair(job)
        graph.release(job)
    assert graph.count("core", "allocated") == 0


def test_diff_notices_members_that_differ():
    a, b, plain = (generate("node=3/core") for _ in range(3))
    a.allocate(Gang("node", 2), job="g")
    a.mark_down(0)
    a.repair("g")
    a.mark_up(0)
    b.claim(a.jobs["g"].to_r(), job="g", request=Gang("node", 2))
    plain.claim(a.jobs["g"].to_r(), job="g")
    assert rgraph.diff(a, a.copy()) == []
    assert [(each.kind, str(each)) for each in rgraph.diff(a, b)] == [
        ("holdings", "job 'g', ranks 1-2 (node[1-2]): held by other members in b")
    ]
    assert [str(each) for each in rgraph.diff(a, plain)] == [
        "job 'g', ranks 1-2 (node[1-2]): a gang only in a"
    ]


def test_a_claimed_leader_is_not_given_a_socket_that_the_job_only_shares():
    graph, gang = generate("node=2/socket/core=2"), Gang("socket/core", 1, leader="socket")
    graph.allocate("core")
    held = graph.allocate(gang)
    graph.release(held.job)
    assert graph.claim(held.to_jgf(), job=held.job, request=gang).members == held.members


def test_a_claim_is_divided_in_whichever_order_works():
    graph = generate("rack/[node=2/[core=2;memory=4{unit:GB}];disk]")
    gang = Gang("[core;memory=3]", 2, leader="[core;disk]")
    held = graph.allocate(gang, policy="hinode")
    graph.release(held.job)
    assert graph.claim(held.to_jgf(), job=held.job, request=gang).members[0] == held.members[0]


def test_a_claim_is_divided_where_only_the_preference_gave_the_leader_a_place():
    graph = generate("[node/[core;disk];rack/[node/core=2;disk]]")
    gang = Gang("core=2", 1, prefer="node", slices={"rack": 1}, leader="[core;disk]")
    held = graph.allocate(gang)
    graph.release(held.job)
    assert graph.claim(held.to_jgf(), job=held.job, request=gang).members == held.members


def test_a_claim_gives_whole_nodes_back_to_the_members_that_had_them():
    graph = rgraph.generate("node/core=3")
    graph.add("/cluster0", "node/core=2")
    gang = Gang("slot=2/core", 2)
    placed = graph.match(gang, policy="lonodex")
    claimed = graph.claim(placed.to_jgf(), job="g", request=gang)
    assert [str(member.ranks) for member in claimed.members] == ["0", "1"]
