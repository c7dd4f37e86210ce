"""Which resources a request gets."""

import random

import pytest
from model import arguments, trees
from model.policies import POLICIES
from model.requests import Count, Request, Term
from model.tree import Vertex, to_jgf
from model.twin import Twin
from support.checked import generate, load, on_hosts

import rgraph
from rgraph import Hostlist, IdSet

under_every_policy = pytest.mark.parametrize("policy", POLICIES)


def names(allocation):
    """Paths without the cluster, of the vertices that aren't inside another of the job's."""
    vertices = allocation.vertices()
    return [each.path.split("/", 2)[2] for each in vertices if each.parent not in vertices]


def singles(type, ids):
    return [Vertex(type, id) for id in ids]


def cluster(*children):
    return load(to_jgf(Vertex("cluster", 0, list(children))))


# Policies


@under_every_policy
def test_a_policy_chooses_among_fits_and_never_decides_whether_there_is_one(policy):
    shape = "[rack/[node/core=4;disk=4];rack/[node=3/core=4;disk];rack/[node=2/core=4;disk=2]]"
    graph = generate(shape, hosts="sap[0-5]", policy=policy)
    assert names(graph.match("rack/[node=2;disk=2]")) == [
        f"rack2/{name}" for name in ("sap4", "sap5", "disk5", "disk6")
    ]

    assert graph.explain("slot=5/[node;disk]").verdict == "impossible"
    pairs = graph.allocate("slot=4/[node;disk]")
    for type in ("node", "disk"):
        racks = [vertex.parent.name for vertex in pairs.vertices(type)]
        assert racks == ["rack0", "rack1", "rack2", "rack2"]


@pytest.mark.parametrize("nodes", [16, 17, 40])
def test_ties_go_by_graph_order_however_many_there_are(nodes):
    assert names(generate(f"node={nodes}/core").match("slot/core", policy="low")) == ["node0/core0"]


def test_packing_does_not_depend_on_the_size_of_a_nodes_id():
    graph = generate("node=2/core=4", hosts="node[9999,10001]", ranks="9999,10001")
    assert graph.match("slot=4/core").ids("core") == {9999: IdSet("0-3")}


def test_a_smaller_slot_does_not_beat_a_lower_node():
    graph = generate("[node/core=4;node/core]")
    assert graph.match("slot/core=1-4").ids("core") == {0: IdSet("0-3")}


def test_first_has_no_memory_of_earlier_matches():
    graph = generate("node=2/core=2", policy="first")
    for _ in range(2):
        assert names(graph.match("slot/core")) == ["node1/core1"]
    graph.release(graph.allocate("slot/core").job)
    assert names(graph.match("slot/core")) == ["node1/core1"]


# Counts and pools


@under_every_policy
def test_an_inner_range_shrinks_to_leave_enough_slots(policy):
    held = generate("node/core=20").match("slot=2/core=2-11", policy=policy)
    assert held.amount("core") == 20
    assert held.to_r()["execution"]["nslots"] == 2


def test_a_geometric_range_with_a_huge_maximum_ends():
    graph = generate("node/core=4", policy="first")
    assert graph.match("slot/core=1-4294967295:2:*").amount("core") == 4


def test_jobs_share_a_pool_and_are_charged_what_they_asked():
    graph = generate("chassis/[node=4/core=4;store=1000{unit:GB}]", hosts="wax[0-3]")
    for units in (300, 450, 250):
        assert graph.allocate(f"[node;store={units}]", job=units).amount("store") == units
    assert graph.count("store", "allocated") == 1000

    assert graph.explain("[node;store]").verdict == "busy"
    graph.release(450)
    assert graph.allocate("[node;store]").amount("store") == 1
    assert graph.count("store", "free") == 449
    assert graph.explain("[node;store=1001]").verdict == "impossible"


@pytest.mark.parametrize("shape", ["slot/fpga", "[node;fpga]", "node/[core;fpga{-x}]"])
def test_a_type_that_the_graph_lacks_is_refused_not_ignored(shape):
    graph = generate("node=2/core=4")
    assert graph.allocate(shape) is None
    assert not graph.satisfiable(shape)
    assert (graph.explain(shape).verdict, graph.explain(shape).type) == ("impossible", "fpga")


# Slots and siblings


def test_nearness_comes_from_the_graph_and_not_from_numbering():
    sockets = [
        Vertex("socket", 0, singles("core", range(4)) + singles("gpu", [2, 3])),
        Vertex("socket", 1, singles("core", range(4, 8)) + singles("gpu", [0, 1])),
    ]
    graph = cluster(Vertex("node", 0, sockets, "lox0", own_rank=0))
    assert graph.explain("socket/gpu=3").verdict == "impossible"
    assert graph.match("node/gpu=3").amount("gpu") == 3

    jobs = [graph.allocate("socket/[core=2;gpu]") for _ in range(4)]
    pairs = [(str(job.ids("core")[0]), str(job.ids("gpu")[0])) for job in jobs]
    assert pairs == [("0-1", "2"), ("2-3", "3"), ("4-5", "0"), ("6-7", "1")]


def test_a_slot_under_a_node_may_skip_its_sockets():
    graph = generate("node=2/socket=2/core=2", policy="low")
    assert names(graph.allocate("node/slot/core")) == ["node0/socket0/core0"]


@pytest.mark.parametrize("shape", ["node/[gpu{x};slot/core]", "node/[slot/core;slot/gpu]"])
def test_a_slots_siblings_are_met_too(shape):
    graph = generate("node=2/[core=2;gpu]", policy="low")
    assert names(graph.allocate(shape)) == ["node0/core0", "node0/gpu0"]


def test_exclusive_applies_to_its_own_term_and_not_to_the_type():
    graph = generate("rack/[node/socket/core=2;socket/core=2]", policy="low")
    held = graph.allocate("rack/[socket{x};node/socket/slot/core]")
    assert names(held) == ["rack0/node0/socket0/core0", "rack0/socket0"]
    assert graph.count("core", "free") == 1


def test_a_leaf_of_a_slot_is_written_with_all_that_it_holds():
    graph = generate("rack/node/core")
    assert graph.match("slot/rack").to_jgf() == graph.match("rack").to_jgf()


@pytest.mark.parametrize(
    ("shape", "request_", "type", "amount"),
    [
        ("node/core=6", "slot/slot=3/core=2-5", "core", 6),
        ("storage=5{unit:GB}", "slot/slot=3/storage=1+", "storage", 3),
    ],
)
def test_a_range_is_shared_equally_by_a_hosts_slots(shape, request_, type, amount):
    assert generate(shape).match(request_).amount(type) == amount


def test_a_slot_of_slots_is_ranked_by_their_members():
    graph = generate("node/socket=2/core=2", policy="hinode")
    assert names(graph.match("slot/slot/core")) == ["node0/socket1/core3"]


def test_a_slot_of_slots_has_only_the_lowest_hosts_unless_they_are_single_nodes():
    graph = generate("[rack/[node;disk];node;disk]")
    assert graph.match("slot=2/slot/node")
    assert graph.match("slot=2/disk")
    assert graph.match("slot=2/slot/disk") is None


def test_a_whole_rack_comes_without_the_nodes_that_the_constraints_exclude():
    graph = generate("rack/node=2/core")
    assert str(graph.allocate(on_hosts("rack", "node1")).hosts) == "node1"


# Against the model


@pytest.mark.parametrize("seed", range(6))
def test_random_requests_get_what_the_model_gives(seed):
    rng = random.Random(seed)
    for _ in range(6):
        twin = trees.twin(rng)
        for policy in POLICIES * 2:
            request = arguments.request(rng, twin.model.top)
            twin.check_policies_agree(request)
            (twin.allocate if trees.one_in(rng, 3) else twin.match)(request, policy=policy)
        twin.check()


def test_placements_stay_right_as_thousands_of_nodes_come_and_go():
    """The nodes arrive and leave in no order, so the indexes split and merge at every level."""
    rng = random.Random(0)
    twin = Twin.load(Vertex("cluster", 0, singles("rack", range(5))))
    racks = twin.model.top.children[0].children[:]
    ids = rng.sample(range(4000), 2900) + [rng.randrange(4000) for _ in range(100)]
    rng.shuffle(ids)
    ranks = rng.sample(range(trees.MAX_RANK + 1), len(ids))
    nodes = []

    def grow(count):
        for _ in range(count):
            batch = rng.randint(1, 39)
            cores = Term("core", Count.of(3 if trees.one_in(rng, 12) else 1))
            shape = Request((Term("node", Count.of(batch), (cores,)),))
            options = {"hosts": [f"n{ids.pop()}" for _ in range(batch)]}
            options["ranks"] = [ranks.pop() for _ in range(batch)]
            options["properties"] = {"big": ""} if trees.one_in(rng, 12) else {}
            nodes.extend(twin.add(rng.choice(racks), shape, **options))

    def shrink(keep):
        rng.shuffle(nodes)
        twin.call("remove", nodes[keep:])
        del nodes[keep:]

    def compare():
        twin.call("mark_down", rng.sample(nodes, len(nodes) // 10))
        some_hosts = str(Hostlist(node.name for node in rng.sample(nodes, 12)))
        count = Count.of(1 + len(nodes) // 40)
        requests = [
            Request((Term("node", count),)),
            Request((Term("node", Count.of(2), (Term("core", Count.of(2)),)),)),
            Request((Term("slot", count, (Term("core"),)),)),
            Request((Term("node", Count.of(2)),), {"properties": ["big"]}),
            Request((Term("node", Count.of(3)),), {"hostlist": [some_hosts]}),
        ]
        for policy in POLICIES:
            for request in rng.sample(requests, 2):
                twin.allocate(request, policy=policy)
        for job in rng.sample(list(twin.model.jobs), len(twin.model.jobs) // 2):
            twin.call("release", job)
        twin.check()

    grow(100)
    assert len(nodes) > 1800
    compare()
    shrink(keep=300)
    compare()
    grow(15)
    compare()
    shrink(keep=20)
    compare()
    assert twin.tally["exactly running"] > 40


@pytest.mark.parametrize("busy_rank", range(7))
def test_running_jobs_do_not_decide_what_is_satisfiable(busy_rank):
    """No greedy order is sure to find this fit."""
    graph = rgraph.Graph()
    for cores in (5, 2, 1, 1, 3, 5, 1):
        graph.add("/cluster0", f"node/core={cores}")
    request = f"[{';'.join(f'node{{x}}/core={cores}' for cores in (1, 1, 5, 5, 2, 1))}]"
    assert graph.satisfiable(request)
    graph.allocate(rgraph.Request("node", constraints={"ranks": [str(busy_rank)]}))
    assert graph.satisfiable(request)
