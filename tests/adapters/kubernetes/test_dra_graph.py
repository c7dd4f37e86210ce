"""Devices as vertices, and allocated claims as jobs."""

import io
import json
import random

import pytest
from support.dra import (
    CPUS,
    DRIVER,
    captured,
    claim,
    claimant,
    cluster,
    device,
    made,
    offer,
    template,
    want,
)
from support.kubernetes_objects import event, following, listing, node

import rgraph
from rgraph import FormatError
from rgraph.adapters.kubernetes import KubernetesAdapter


def picture(graph):
    graph.check()
    return {
        "vertices": sorted((v.path, v.type, v.size, v.properties) for v in graph.find()),
        "outages": sorted(graph.outages),
        "jobs": {job: sorted(v.path for v in held.vertices()) for job, held in graph.jobs.items()},
    }


def test_a_dump_has_as_many_free_gpus_as_the_scheduler_gave_out():
    graph = rgraph.load(io.BytesIO(json.dumps(captured("cluster.json")).encode()))
    expected = captured("probes.json")["free_gpus"] | {"plugin": 3}  # from its device plugin
    assert {name: graph.count("gpu", "free", under=name) for name in expected} == expected
    assert graph.count("fabric.example.com") == 4  # each once, though many nodes can use them
    assert graph.match("gpu=8{requires:architecture=Hopper}").hosts == rgraph.Hostlist("h100-idle")
    assert "claim/lab/" in str(graph.explain("node=2/gpu=8"))
    assert picture(graph) == picture(rgraph.load(captured("cluster.json")))


def test_shares_are_held_from_pools_under_their_devices():
    graph = rgraph.load(captured("cluster-shared.json"))
    assert graph.count("capacity:memory", "allocated", under="shared") == 70 * 2**30
    assert graph.count("memory", under="shared") == 512 * 2**30


def unit_of(item):
    spec = item["spec"]
    return (spec["driver"], spec["pool"]["name"]) if item["kind"] == "ResourceSlice" else id(item)


@pytest.mark.parametrize("name", ["cluster.json", "cluster-shared.json"])
@pytest.mark.parametrize("seed", range(3))
def test_objects_may_come_and_go_in_any_order(name, seed):
    rng, items = random.Random(seed), captured(name)["items"]
    rng.shuffle(items)
    adapter = following(*items, levels=())
    whole = picture(following(captured(name), levels=()).graph)
    assert picture(adapter.graph) == whole
    # A pool's slices go together, as one that lacks only some keeps their devices.
    going = {unit_of(item) for item in items[: len(items) // 4]}
    gone = [item for item in items if unit_of(item) in going]
    kept = [item for item in items if unit_of(item) not in going]
    fewer = picture(following(*kept, levels=()).graph)
    for is_undone in True, False:
        with adapter.graph.transaction() as step:
            for item in gone:
                adapter.apply(event("DELETED", item))
            assert picture(adapter.graph) == fewer
            if is_undone:
                step.rollback()
        assert picture(adapter.graph) == (whole if is_undone else fewer)
    for item in gone:
        adapter.apply(item)
    assert picture(adapter.graph) == whole


def test_a_claim_hears_of_a_device_that_is_tainted_or_goes():
    adapter = cluster(offer("a"), claim("c", "a", "gpu-1"))
    taint = {"key": "xid", "effect": "NoExecute"}
    rule = made("DeviceTaintRule", "r", {"deviceSelector": {"device": "gpu-1"}, "taint": taint})
    assert adapter.apply(rule) == ["claim/team/c"]
    assert [outage.reason for outage in adapter.graph.outages] == ["taint xid:NoExecute"]
    assert adapter.apply(offer("a", 1, generation=2)) == ["claim/team/c"]
    assert adapter.apply(offer("a", generation=3)) == ["claim/team/c"]  # it is back, and tainted
    assert adapter.apply(event("DELETED", rule)) == []
    assert adapter.graph.count("gpu", "free") == 1


def test_the_users_job_and_properties_outlast_a_driver_that_restarts():
    adapter = cluster(offer("a", [device("gpu-0", old=1)]))
    graph = adapter.graph
    (gpu,) = graph.allocate("gpu", job="mine").vertices("gpu")
    graph.set_property(gpu, "note")
    assert adapter.apply(listing("ResourceSliceList", [])) == ["mine"]
    assert not gpu.is_up
    adapter.apply(offer("a", [device("gpu-0", new=True)]))
    assert (gpu.is_up, graph.jobs_on(gpu)) == (True, ["mine"])
    assert {k: v for k, v in gpu.properties.items() if ":" not in k} == {"note": "", "new": "true"}


def test_a_claim_on_a_device_that_the_user_holds_keeps_it_from_others():
    adapter = cluster(offer("a"))
    graph = adapter.graph
    graph.allocate("gpu", job="mine")
    assert adapter.apply(claim("c", "a", "gpu-0", "gpu-1")) == ["mine"]
    graph.release("mine")
    assert graph.count("gpu", "free") == 0
    adapter.apply(node("b", allocatable=CPUS))
    assert (graph.jobs["claim/team/c"].amount("gpu"), graph.outages) == (2, [])


def test_a_device_passes_from_claim_to_claim_in_either_order():
    old = claim("old", "a", "gpu-0")
    adapter = cluster(offer("a"), old, claim("new", "a", "gpu-0"), event("DELETED", old))
    assert picture(adapter.graph) == picture(cluster(offer("a"), claim("new", "a", "gpu-0")).graph)


def test_a_new_adapter_carries_on_with_the_graph():
    old = cluster(offer("a"), offer("b"), claim("c", "a", "gpu-0"), claim("d", "a", "gpu-1"))
    adapter = KubernetesAdapter(("example.com/block", "example.com/rack"), graph=old.graph.copy())
    adapter.apply(listing("ResourceClaimList", [claim("c", "a", "gpu-0")]))
    assert adapter.graph.count("gpu", "free") == 3
    adapter.apply(listing("ResourceSliceList", [offer("a")]))
    assert picture(adapter.graph) == picture(cluster(offer("a"), claim("c", "a", "gpu-0")).graph)


def test_a_pool_that_names_a_device_twice_offers_nothing():
    adapter = cluster(offer("a", [device("gpu-0"), device("gpu-0")]), template(want()))
    assert (adapter.graph.count("gpu", "free"), adapter.fits(claimant(), "a")) == (0, False)


def test_each_device_may_name_its_own_nodes():
    devices = [device("gpu-0") | {"nodeName": "a"}, device("gpu-1") | {"allNodes": True}]
    adapter = cluster(offer("p", devices, perDeviceNodeSelection=True), template(want(2)))
    paths = [f"/cluster0/b1/r1/a/gpu-0@p@{DRIVER}", f"/cluster0/gpu-1@p@{DRIVER}"]
    assert sorted(gpu.path for gpu in adapter.graph.find(type="gpu")) == paths
    assert [adapter.fits(claimant(), name) for name in "ab"] == [True, False]


def test_a_refusal_stops_only_pods_with_claims_and_only_until_a_list_comes():
    adapter = cluster(offer("a"), template(want()))
    details = {"group": "resource.k8s.io", "kind": "resourceclaims"}
    adapter.apply({"kind": "Status", "code": 403, "message": "forbidden", "details": details})
    with pytest.raises(FormatError, match="resourceClaims: they can't be followed: forbidden"):
        adapter.fits(claimant(), "a")
    assert adapter.fits({"spec": {"containers": []}}, "a")
    adapter.apply(listing("ResourceClaimList", []))
    assert adapter.fits(claimant(), "a")


def test_a_claim_that_lost_its_devices_before_a_restart_lets_them_go():
    graph = cluster(offer("a"), claim("c", "a", "gpu-0")).graph
    adapter = cluster(offer("a"), claim("c"), graph=graph)
    assert adapter.graph.count("gpu", "free") == 2


def partitioned():
    """A GPU, its two halves, and a partition that straddles them."""

    def counters(*names):
        return {"counters": {name: {"value": "1"} for name in names}}

    devices = [
        device(name, type="gpu" if name == "whole" else "mig")
        | {"consumesCounters": [{"counterSet": "s", **counters(*slices)}]}
        for name, slices in {
            "left": "ab",
            "right": "cd",
            "straddling": "bc",
            "whole": "abcd",
        }.items()
    ]
    return offer("a", devices, sharedCounters=[{"name": "s", **counters(*"abcd")}])


def take_all(graph):
    """The names of the devices that the user can get."""
    names = []
    for type in "mig", "gpu":
        while held := graph.allocate(type):
            names += [v.properties["kubernetes:device"] for v in held.vertices(type)]
    return names


@pytest.mark.parametrize(
    ("held", "left"), [("", ["whole"]), ("left", ["right"]), ("straddling", []), ("whole", [])]
)
def test_the_user_never_gets_devices_that_overlap(held, left):
    claims = [claim("c", "a", held)] if held else []
    assert take_all(cluster(partitioned(), *claims).graph) == left


def test_a_gpu_that_is_marked_down_gives_way_to_its_partitions_while_they_are_used():
    adapter = cluster(partitioned())
    graph, (whole,) = adapter.graph, adapter.graph.find(type="gpu")
    graph.mark_down(whole)
    adapter.apply(node("a", allocatable=CPUS))
    graph.mark_up(whole)
    assert take_all(graph) == ["left", "right"]
    assert adapter.apply(node("a", allocatable=CPUS)) == []
    assert take_all(graph) == []
    for job in list(graph.jobs):
        graph.release(job)
    adapter.apply(node("a", allocatable=CPUS))
    assert take_all(graph) == ["whole"]


def test_the_user_keeps_a_partition_when_its_neighbour_goes_and_hears_of_an_overlap():
    adapter = cluster(partitioned(), claim("c", "a", "left"))
    adapter.graph.allocate("mig", job="mine")
    assert adapter.apply(event("DELETED", claim("c"))) == []
    assert take_all(adapter.graph.copy()) == ["left"]
    assert adapter.apply(claim("d", "a", "straddling")) == ["mine"]


def slices(generation, *contents):
    """One pool on the node a, with a slice for each spec."""
    pool = {"name": "a", "generation": generation, "resourceSliceCount": len(contents)}
    spec = offer("a", [])["spec"] | {"pool": pool}
    return [made("ResourceSlice", f"s{i}", spec | each) for i, each in enumerate(contents)]


def gpus(*numbers):
    return {"devices": [device(f"gpu-{number}") for number in numbers]}


@pytest.mark.parametrize("is_restored", [False, True])
@pytest.mark.parametrize(("last", "hit"), [((1, 2, 3), []), ((3,), ["claim/team/c", "mine"])])
def test_no_job_is_hit_until_a_republished_pool_is_whole(is_restored, last, hit):
    held = claim("c", "a", "gpu-0", "gpu-1")
    adapter = cluster(*slices(1, gpus(0), gpus(1, 2, 3)), held)
    adapter.graph.allocate("gpu", job="mine")
    if is_restored:
        adapter = cluster(held, graph=adapter.graph.copy())
    graph, (first, second) = adapter.graph, slices(2, gpus(0), gpus(*last))
    assert adapter.apply(first) == []
    assert graph.jobs["claim/team/c"].amount("gpu") == 2
    assert [outage.reason for outage in graph.outages] == ["its pool lacks a slice"]  # the free one
    assert adapter.apply(second) == hit
    assert take_all(graph) == ["gpu-3"]


def test_a_missing_device_that_is_given_back_gets_no_new_job():
    adapter = cluster(*slices(1, gpus(), gpus(0)))
    adapter.graph.allocate("gpu", job="mine")
    assert adapter.apply(slices(2, gpus(), gpus(0))[0]) == []
    adapter.graph.release("mine")
    adapter.apply(node("b", allocatable=CPUS))
    assert take_all(adapter.graph) == []


@pytest.mark.parametrize("order", [1, -1])
def test_counters_may_be_republished_before_or_after_their_devices(order):
    parts = [{key: partitioned()["spec"][key]} for key in ("sharedCounters", "devices")]
    adapter = cluster(*slices(1, *parts), claim("c", "a", "left"))
    adapter.graph.allocate("mig", job="mine")
    before = picture(adapter.graph)
    for each in slices(2, *parts)[::order]:
        assert adapter.apply(each) == []
        assert take_all(adapter.graph.copy()) == []
    assert picture(adapter.graph) == before


def grouped(*groups):
    """A device for each, on counters that have room for all. Each letter is a group."""
    uses = {"counterSet": "s", "counters": {"n": {"value": "1"}}}
    devices = [
        device(f"gpu-{i}") | {"consumesCounters": [uses | {"compatibilityGroups": list(each)}]}
        for i, each in enumerate(groups)
    ]
    return offer("a", devices, sharedCounters=[{"name": "s", "counters": {"n": {"value": "9"}}}])


@pytest.mark.parametrize(
    ("groups", "held", "most", "mine"),
    [
        (("x", "y", "y"), (), 2, 1),
        (("x", "y", "y"), ("gpu-0",), 0, 0),
        (("x", "y", "xy"), ("gpu-2",), 1, 1),
        (("xy", "yz", "xz"), (), 2, 2),  # each two share a group, but no group has all three
        (("", "", "x"), (), 2, 2),
        (("", "x", "x"), ("gpu-0",), 0, 0),
    ],
)
def test_devices_on_one_counter_set_share_a_compatibility_group(groups, held, most, mine):
    adapter = cluster(grouped(*groups), *([claim("c", "a", *held)] if held else []))
    for count in 1, 2, 3:
        adapter.apply(template(want(count)))
        assert adapter.fits(claimant(), "a") == (count <= most)
    assert len(take_all(adapter.graph)) == mine
