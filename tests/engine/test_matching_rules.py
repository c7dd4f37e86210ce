"""The rules of matching, each on the smallest graph that shows it."""

import pickle

import numpy
import pytest
from model.policies import BY_ROOM, ORDERS
from support.checked import generate, on_hosts
from support.interrupting import is_stopped_by_control_c

import rgraph
from rgraph import Gang, Request

under_every_order = pytest.mark.parametrize("policy", ORDERS + BY_ROOM)


def paths(allocation, type):
    return [vertex.path.removeprefix("/cluster0/") for vertex in allocation.vertices(type)]


def ids(allocation, type):
    return {rank: str(each) for rank, each in allocation.ids(type).items()}


def take(graph, *paths, until=None):
    """Start one job on each of these vertices."""
    for path in paths:
        vertex = graph[f"/cluster0/{path}"]
        assert graph.allocate(Request(vertex.type, duration=until), under=vertex)


# Terms that compete


@under_every_order
def test_three_parts_that_compete_for_four_nodes_all_get_theirs(policy):
    graph = generate("[node/core=64;node/core=32;node/[core=64;gpu=4];node/core=64]")
    held = graph.allocate("[slot=2/node/core=64;slot/node;slot=1/node/gpu=4]", policy=policy)
    assert ids(held, "core") == {0: "0-63", 1: "0-31", 3: "0-63"}
    assert ids(held, "gpu") == {2: "0-3"}


@under_every_order
def test_a_gangs_member_may_have_parts_that_compete(policy):
    held = generate("[node/gpu;node/core]").allocate(Gang("[node{x};node/gpu]", 1), policy=policy)
    assert (paths(held, "node"), paths(held, "gpu")) == (["node1"], ["node0/gpu0"])


@under_every_order
def test_a_leader_leaves_the_socket_with_the_gpus_to_the_members(policy):
    graph = generate("node/[socket/[core=24;gpu=4];socket/core=24]")
    held = graph.allocate(Gang("[core=6;gpu]", 4, leader="core=8"), policy=policy)
    sockets = [[core.parent.name for core in each.vertices("core")] for each in held.members]
    assert sockets == [["socket1"] * 8] + [["socket0"] * 6] * 4


@under_every_order
def test_members_that_span_nodes_are_staggered_to_fit(policy):
    graph = generate("node=3/gpu=8")
    assert not graph.satisfiable(Gang("node=2/gpu=4", 4), policy=policy)
    held = graph.allocate(Gang("node=2/gpu=4", 3), policy=policy)
    assert sorted(str(each.ranks) for each in held.members) == ["0,2", "0-1", "1-2"]
    assert graph.count("gpu", "free") == 0


def test_a_repaired_gang_is_replayed_from_its_own_r():
    graph, gang = generate("node=3/core=4"), Gang("node=2/core", 4)
    graph.allocate(gang, job="train")
    for core in ("/cluster0/node1/core3", "/cluster0/node0/core1"):
        graph.mark_down(core)
        held = graph.repair("train")
    again = generate("node=3/core=4").claim(held.to_r(), job="train", request=gang)
    assert ids(again, "core") == ids(held, "core")
    assert [(len(each.ranks), each.amount("core")) for each in again.members] == [(2, 2)] * 4


def test_a_repair_that_finds_no_room_leaves_nothing_behind():
    graph = generate("node=3/[socket/core=2;gpu]")
    graph.allocate(Gang("[core;gpu]", 2, leader="core"), job="train", policy="lonodex")
    graph.mark_down("node1")
    assert graph.repair("train") is None
    graph.release("train")
    assert str(graph.match("socket=1").hosts) == "node0"


# Hosts


@pytest.mark.parametrize("shape", ["rack/node=2/core=4", "rack=2/node/core=4"])
def test_a_vertex_is_a_host_only_if_the_members_fit_in_it_together(shape):
    held = generate(shape).allocate("slot/[node;core]")
    assert (len(held.vertices("node")), held.amount("core"), str(held.ranks)) == (1, 5, "0-1")


def test_hosts_do_not_rise_because_the_lower_ones_are_busy():
    graph = generate("rack=2/node=2/core")
    take(graph, "rack0/node0", "rack1/node2")
    assert graph.explain("slot/node=2").verdict == "busy"


def test_a_slot_never_spills_out_of_its_node():
    assert not generate("node=2/socket=2/core").satisfiable(Request("core=3", spill=True))


# Spilling

CACHES = "node/socket/cache=4/core=3"


@pytest.mark.parametrize(("spill", "fits"), [(None, True), (True, True), (False, False)])
def test_slots_spill_if_they_could_never_fit_otherwise(spill, fits):
    for request in (Request("slot=6/core=2", spill=spill), Gang("core=2", 6, spill=spill)):
        graph = generate(CACHES)
        assert graph.satisfiable(request) == fits
        graph.allocate(request)
        assert graph.count("core", "allocated") == 12 * fits


@pytest.mark.parametrize("spill", [None, True, False])
def test_slots_that_need_not_spill_do_not(spill):
    held = generate(CACHES).allocate(Request("slot=4/core=2", spill=spill))
    assert ids(held, "core") == {0: "0-1,3-4,6-7,9-10"}


@pytest.mark.parametrize(
    ("spill", "start", "cores"), [(None, 10, "0-1"), (False, 10, "0-1"), (True, 0, "1,3")]
)
def test_only_a_request_that_asks_to_spills_rather_than_wait(spill, start, cores):
    graph = generate("node/socket=2/core=2")
    take(graph, "node0/socket0/core0", "node0/socket1/core2", until=10)
    request = Request("core=2", spill=spill)
    assert graph.explain(request).verdict == ("busy" if start else "fits")
    assert len(graph.victims(request, {1: 1, 2: 1})) == bool(start)
    held = graph.reserve(request)
    assert (held.start, ids(held, "core")) == (start, {0: cores})


def test_a_reservation_spills_if_that_is_sooner():
    graph = generate("node/socket=2/core=2")
    take(graph, "node0/socket0/core0", "node0/socket1/core2", until=20)
    take(graph, "node0/socket0/core1", "node0/socket1/core3", until=10)
    assert graph.match(Request("core=2", spill=True), reserve=True).start == 10
    assert graph.match("core=2", reserve=True).start == 20


def test_an_outage_is_no_reason_to_spill():
    graph = generate("node/socket=2/core=2")
    graph.mark_down(["/*/*/*/core0", "/*/*/*/core2"])
    assert graph.explain("core=2").verdict == "down"


# Siblings at the top


@pytest.mark.parametrize("request_", ["[core;gpu/vram=40]", Gang("[core;gpu/vram=40]", 1)])
def test_siblings_that_lie_inside_nodes_come_from_one(request_):
    graph = generate("node=2/[core=4;gpu/vram=80{unit:GB}]")
    graph.allocate("node/core=4")
    held = graph.allocate(request_)
    assert paths(held, "core") + paths(held, "vram") == ["node1/core0", "node1/gpu0/vram0"]
    assert (held.amount("gpu"), held.amount("vram")) == (0.5, 40)


def test_siblings_that_no_node_has_together_are_impossible():
    graph = generate("[node/core;node/gpu/vram=80{unit:GB}]")
    assert graph.explain("[core;gpu/vram=40]").verdict == "impossible"


@pytest.mark.parametrize("spill", [None, True, False])
def test_such_siblings_share_a_socket_only_if_they_can(spill):
    graph = generate("node/socket=2/[core;gpu/vram=80{unit:GB}]")
    request = Request("[core;gpu/vram=80]", spill=spill)
    take(graph, "node0/socket0/core0")
    assert paths(graph.match(request), "vram") == ["node0/socket1/gpu1/vram1"]
    graph.mark_down("/cluster0/node0/socket1/gpu1")
    assert paths(graph.match(request), "vram") == ["node0/socket0/gpu0/vram0"]


# Descendants


@under_every_order
def test_inside_a_node_a_type_means_all_its_descendants_nearest_first(policy):
    graph = generate("node/[pcie=2/nic;nic;pcie=2/nic]")
    assert paths(graph.match("node/nic", policy=policy), "nic") == ["node0/nic2"]
    for shape in ("nic=5", "node/nic=5", "node/nic=1+"):
        assert graph.match(shape, policy=policy).amount("nic") == 5
    assert not graph.satisfiable("nic=6", policy=policy)


def test_outside_nodes_children_hide_what_is_further_down():
    graph = generate("rack/[disk;node/disk]")
    assert paths(graph.match("rack/disk=1+"), "disk") == ["rack0/disk0"]


# Whole vertices


def test_a_whole_rack_has_a_node_that_is_up():
    graph = generate("rack=2/[disk;node=2/core=4]")
    graph.mark_down("node[0-2]")
    held = graph.match("slot/rack")
    assert (paths(held, "rack"), str(held.hosts)) == (["rack1"], "node3")
    graph.mark_down("node3")
    assert graph.match("slot/rack") is None
    assert graph.explain("slot/rack").verdict == "down"


def test_a_whole_chassis_has_a_node_that_meets_the_constraints():
    graph = generate("chassis=2/[ssd=2;node=3/core=4]", hosts="fir[10-15]")
    assert not graph.satisfiable(on_hosts("slot=2/chassis", "fir[13-15]"))
    held = graph.allocate(on_hosts("slot/chassis", "fir[13-15]"))
    assert (paths(held, "chassis"), str(held.hosts)) == (["chassis1"], "fir[13-15]")


@pytest.mark.parametrize("shape", ["node", "socket", "rack"])
def test_a_whole_vertex_has_a_leaf_that_is_up(shape):
    graph = generate("rack=2/node/socket/core=2")
    graph.mark_down(graph.find(type="core")[:3])
    assert paths(graph.allocate(shape), "core") == ["rack1/node1/socket0/core1"]
    graph.release(1)
    graph.mark_down(graph.find(type="core"))
    assert graph.explain(shape).verdict == "down"


# Units


@pytest.mark.parametrize(
    ("count", "unit", "charge"),
    [
        (2, "GB", 2000),
        (2, "GiB", 2148),
        (1, "kB", 1),
        (500, "GB", 500_000),
        (600, "GB", None),
        (466, "GiB", None),
        (600, "MB", 600),
    ],
)
def test_bytes_are_converted_and_rounded_up(count, unit, charge):
    held = generate("node/memory=500000{unit:MB}").allocate(f"memory={count}{{unit:{unit}}}")
    assert (held and held.amount("memory")) == charge


def test_bytes_are_converted_for_each_pool():
    graph = generate("[node/memory=4{unit:GB};node/memory=4000{unit:MB}]")
    charges = [graph.allocate("memory=2500{unit:MB}").amount("memory") for _ in range(2)]
    assert charges == [3, 2500]


@under_every_order
def test_converted_amounts_add_up_over_nodes(policy):
    graph = generate("rack/node=2/memory=2{unit:GB}")
    assert graph.allocate("rack/memory=3{unit:GiB}", policy=policy).amount("memory") == 4


# Shared vertices under slots


def test_a_slot_may_hold_part_of_a_shared_node():
    graph = generate("node=4/socket=4/core=8")
    for sockets in ("0-1", "2-3"):
        held = graph.allocate("slot=4/node{-x}/socket=2/core=4")
        assert ids(held, "socket") == dict.fromkeys(range(4), sockets)
        assert (held.amount("node"), held.amount("core")) == (0, 32)


def test_slots_share_different_nodes_but_a_gangs_members_need_not():
    graph = generate("node=2/core=4")
    assert ids(graph.match("slot=2/node{-x}/core"), "core") == {0: "0", 1: "0"}
    assert not graph.satisfiable("slot=3/node{-x}/core")
    assert ids(graph.match(Gang("slot/node{-x}/core", 3)), "core") == {0: "0-2"}


def test_nothing_is_shared_under_an_exclusive_term():
    assert not generate("node/socket/core").satisfiable("node{x}/socket{-x}/core")


# Policies and victims


def test_scores_steer_a_gang():
    graph = generate("rack=2/node=4/gpu=8")
    assert str(graph.match(Gang("node/gpu=8", 2), policy=numpy.arange(8.0)).hosts) == "node[6-7]"


def test_assigning_a_policy_changes_it():
    graph = generate("node=4/gpu")
    graph.policy = "hinode"
    assert str(graph.match("node").hosts) == "node3"


def test_victims_make_room_though_a_node_owes_both_sockets_and_cores():
    graph = generate("node/socket=2/core=2")
    for job, usage in {"a": {"core": 3}, "b": {"socket": 2}, "c": {"core": 3}}.items():
        graph.set_usage(0, usage, job=job)
    for job in graph.victims("core", {"a": 1, "b": 1, "c": 1}):
        graph.release(job)
    assert graph.match("core")


# Long searches


def test_control_c_stops_a_long_search_and_leaves_the_graph_sound():
    """Twelve sizes of slot are to fill twenty sizes of node almost to the brim."""
    graph = rgraph.Graph()
    for i in range(20):
        graph.add("/cluster0", f"node/memory={1001 + 2 * i * i}{{unit:GB}}")
    request = Request(f"[{';'.join(f'slot=5/memory={331 + 15 * i}' for i in range(12))}]")
    before, easy = pickle.dumps(graph), graph.match("slot=20/memory=1000")
    finished = []

    # A call with no search in it checks for signals less often than this.
    for checks in (4, 6):
        assert is_stopped_by_control_c(lambda: finished.append(graph.allocate(request)), checks)
        assert not finished
        graph.check()
        assert pickle.dumps(graph) == before
        assert graph.match("slot=20/memory=1000") == easy


def test_a_link_that_leads_back_up_the_tree_does_not_trap_a_search():
    document = rgraph.generate("rack/node/core=2").to_jgf()
    ids = {vertex["metadata"]["type"]: vertex["id"] for vertex in document["graph"]["nodes"]}
    document["graph"]["edges"].append(
        {"source": ids["core"], "target": ids["rack"], "metadata": {"subsystem": "power"}}
    )
    graph = rgraph.load(document)
    request = rgraph.Request("[core;gpu]", subsystem="power")
    assert graph.match(request) is None
    assert graph.explain(request).verdict == "impossible"


def test_the_exact_search_counts_slots_that_hold_nothing():
    graph = generate("node/[socket=2/gpu;bus/nic]")
    request = "[slot{a}/[gpu=0.9;gpu=0.9];bus/slot{b}/nic{-x}]"
    assert graph.match(request).slots == {"a": 1, "b": 1}


def test_inner_slots_share_a_vertex_in_a_reservation_as_they_do_at_once():
    graph = generate("rack/[node/core=4;disk=2]")
    request = Request("slot=2/slot/[node{-x}/core;disk]", duration=5)
    assert graph.match(request)
    graph.allocate(Request("slot=3/core", duration=10))
    assert graph.reserve(request).start == 10


@pytest.mark.parametrize(
    "twice", ["slot=2/slot=2/node=2{-x}/core{x}", Gang("slot=2/node=2{-x}/core{x}", 2)]
)
def test_slots_that_divide_unevenly_among_hosts_still_have_different_shared_vertices(twice):
    graph = generate("[rack/node=3/core=2;rack/node=2/core]")
    assert graph.match(twice) is None
    graph.add("/cluster0/rack0", "node/core=2")
    members = graph.match(twice).members
    assert all(len(member.ranks) >= 4 for member in members)


def test_the_exact_search_meets_an_inner_condition_afresh_for_each_slot():
    graph = generate("node/[socket=2/gpu;bus/[core=2;nic]]")
    assert graph.match(Request("[slot/[gpu=0.9;gpu=0.9];slot=2/[core;slot/nic{-x}]]", spill=False))


def test_under_first_a_fraction_elsewhere_leaves_hosts_outside_nodes_in_their_order():
    graph = generate("rack=3/[node/gpu;storage=8{unit:GB}]")
    found = graph.match("[gpu=0.5;slot=2/storage=2]", policy="first")
    assert [pool.parent.name for pool in found.vertices("storage")] == ["rack2"]


@pytest.mark.parametrize("amount", ["8", "7{unit:GiB}"])
def test_what_lies_deeper_in_a_node_comes_before_the_next_node(amount):
    graph = generate("rack/node=2/[memory=2{unit:GB};socket/memory=6{unit:GB}]")
    assert list(graph.match(f"rack/memory={amount}").ranks) == [0]
