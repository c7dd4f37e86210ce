"""Devices that fail, pods that are resized, nodes that move, and how two dumps differ."""

import json
import random

import pytest
from support.kubernetes_objects import (
    ALLOCATABLE,
    event,
    following,
    listing,
    node,
    picture,
    pod,
)

import rgraph

GPU = "nvidia.com/gpu"


def ailing(healthy):
    made = node("a", allocatable=ALLOCATABLE | {GPU: str(healthy)})
    made["status"]["capacity"] = ALLOCATABLE | {GPU: "8", "cpu": "9"}
    return made


def test_unhealthy_devices_are_down_and_reserved_cpu_is_absent(tmp_path):
    adapter = following(ailing(5))
    graph = adapter.graph
    assert [graph.count("gpu"), graph.count("gpu", "free"), graph.count("cpu")] == [8, 5, 8000]
    assert graph.explain("node/gpu=8").verdict == "down"
    assert not adapter.fits(pod("p", None, {GPU: 6}), "a")
    graph.save(tmp_path / "graph.json")
    restarted = following(graph=rgraph.load(tmp_path / "graph.json"))
    assert picture(restarted) == picture(adapter)
    restarted.apply(ailing(8))
    assert picture(restarted) == picture(following(ailing(8)))


@pytest.mark.parametrize("seed", range(20))
def test_free_devices_are_the_allocatable_less_the_used_whatever_fails(seed):
    rng, adapter, healthy, used = random.Random(seed), following(ailing(8)), 8, {}
    for _ in range(60):
        name = f"p{rng.randrange(5)}"
        if rng.random() < 0.3:
            adapter.apply(ailing(healthy := rng.randrange(9)))
        elif rng.random() < 0.4:
            if used.pop("own", None):
                adapter.graph.release("own")
            elif (spare := healthy - sum(used.values())) > 0:
                used["own"] = rng.randint(1, spare)
                assert adapter.graph.allocate(f"node/gpu={used['own']}", job="own")
        elif used.pop(name, None):
            adapter.apply(event("DELETED", pod(name, "a")))
        else:
            used[name] = rng.randint(1, 3)
            adapter.apply(pod(name, "a", {GPU: used[name]}))
        left = healthy - sum(used.values())
        assert adapter.free("a")[GPU] == left
        assert (adapter.graph.count("gpu"), adapter.graph.count("gpu", "free")) == (8, max(left, 0))
        adapter.graph.check()


@pytest.mark.parametrize(
    ("asked", "held", "reason", "used"),
    [(1, 6, "", 6), (7, 2, "Deferred", 7), (64, 2, "Infeasible", 2)],
)
def test_a_pod_that_is_resized_as_a_whole(tmp_path, asked, held, reason, used):
    resized = pod("p", "a", resources={"requests": {"cpu": asked}})
    resized["status"] |= {
        "conditions": [{"type": "PodResizePending", "reason": reason}],
        "allocatedResources": {"cpu": held},
        "resources": {"requests": {"cpu": held}},
    }
    path = tmp_path / "dump.json"
    path.write_text(json.dumps({"apiVersion": "v1", **listing("List", [node("a"), resized])}))
    for graph in following(node("a"), resized).graph, rgraph.load(path):
        assert graph.count("cpu", "allocated") == used * 1000


def test_overhead_is_listed_in_order_beside_the_users_own():
    def daemon(name):
        made = pod(name, "a")
        made["metadata"]["ownerReferences"] = [{"kind": "DaemonSet"}]
        return made

    rng, adapter, expected = random.Random(1), following(node("a")), {"mine", "yours"}
    adapter.graph.set_property("a", "planner:overhead", "mine yours")
    for _ in range(100):
        name, type = f"p{rng.randrange(12)}", rng.choice(["ADDED", "DELETED"])
        adapter.apply(event(type, daemon(name)))
        (expected.add if type == "ADDED" else expected.discard)(f"pod/team/{name}")
        assert adapter.graph["a"].properties["planner:overhead"] == " ".join(sorted(expected))


def test_dumps_are_compared_by_the_names_of_their_nodes():
    def dump(*items):
        return following(listing("List", [node("m", "b1/r5"), pod("p", "m"), *items])).graph

    a = dump(node("x", "b1/r5"), pod("q", "x"), node("z", "b1/r5"))
    b = dump(node("c", "b1/r1"), pod("q", "c"), node("d", "b1/r5"), node("z", "b1/r5", ready=False))
    assert [str(each) for each in rgraph.diff(a, b)] == [
        "ranks 0-1 (c,d): only in b",
        "rank 1 (x): only in a",
        "/cluster0/b1/r1: only in b",
        "rank 2 (z): up in a, down in b",
        "job 'pod/team/q', rank 0 (c): held only in b",
        "job 'pod/team/q', rank 1 (x): held only in a",
    ]
