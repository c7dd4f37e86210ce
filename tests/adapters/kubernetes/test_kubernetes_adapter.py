"""How messages change an adapter's graph, and what of the user's they leave alone."""

import pytest
from support.kubernetes_objects import (
    ALLOCATABLE,
    BLOCK,
    HOSTNAME,
    RACK,
    event,
    following,
    listing,
    node,
    picture,
    pod,
)

import rgraph
from rgraph import FormatError, Gang, Request, UnknownResourceError
from rgraph.adapters.kubernetes import KubernetesAdapter

GPU = "nvidia.com/gpu"


def hosts(adapter):
    return "".join(sorted(vertex.name for vertex in adapter.graph.find(type="node")))


def reasons(adapter, name):
    return [(outage.source, outage.reason) for outage in adapter.graph[name].why_down]


# Topology


def test_a_domain_is_its_whole_path():
    graph = following(node("a", "b1/r1"), node("b", "b2/r1"), node("c", "b1/r1")).graph
    assert [rack.path for rack in graph.find(type="rack")] == ["/cluster0/b1/r1", "/cluster0/b2/r1"]
    assert list(graph.match("rack/node=2/gpu=4").hosts) == ["a", "c"]


@pytest.mark.parametrize(
    ("levels", "types"),
    [
        (["cloud.google.com/gce-topology-subblock", HOSTNAME], ["subblock"]),
        (["cloud.google.com/gke-tpu-partition-4x4x4-id"], ["partition"]),
        (["cloud.google.com/gke-tpu-slice-4x4-id"], ["slice-4x4"]),
        ([HOSTNAME, "tray"], ["hostname", "tray"]),
        (["a.io/rack", "b.io/rack"], ["label:a.io/rack", "label:b.io/rack"]),
        (["a.io/node", "gpu", "memory"], ["label:a.io/node", "label:gpu", "label:memory"]),
    ],
)
def test_the_types_of_levels(levels, types):
    graph = following(node("a", labels=dict.fromkeys(levels, "x")), levels=levels).graph
    assert [vertex.type for vertex in graph.find()][1 : len(types) + 2] == [*types, "node"]


def test_the_types_of_resources():
    allocatable = {GPU: 1, "amd.com/gpu": 2, "google.com/tpu": 3, "gpu": 4, "node": 5}
    adapter = following(node("a", allocatable=allocatable))
    assert adapter.graph.allocate('[gpu;"amd.com/gpu";tpu;"resource:gpu";"resource:node"]')
    free = {name: size - 1 for name, size in allocatable.items()}
    assert adapter.free("a") == {"cpu": 0, "memory": 0, "pods": 0} | free


def test_a_node_that_lacks_a_label_is_usable_but_in_no_domain_of_that_level():
    graph = following(node("a"), node("b", "b1/"), node("c", "/r1"), node("d", "/")).graph
    assert graph["b"].path == "/cluster0/b1/no-rack/b"
    assert graph["c"].path == "/cluster0/no-block/r1/c"
    assert graph.match("node=4/gpu")
    assert list(graph.match("block/node=2").hosts) == ["a", "b"]
    assert not graph.satisfiable("rack/node=2")
    assert list(graph.match(Gang("gpu=4", 2, within="block")).hosts) == ["a", "b"]
    assert not graph.satisfiable(Gang("gpu=4", 2, within="rack"))
    assert graph.match(Gang("gpu=4", 4))


def test_a_relabelled_node_moves_with_all_that_is_on_it():
    adapter = following(node("a"), pod("p", "a", {"cpu": 1}))
    graph, rank = adapter.graph, adapter.graph["a"].rank
    graph.mark_down("a", reason="drain")
    graph.mark_down(graph.find("a", type="gpu"), source="health")
    graph.set_property("a", "mine")
    assert adapter.apply(node("a", "b2/r2")) == []
    assert graph.outages == [
        ("/cluster0/b2/r2/a", "admin", "drain"),
        ("/cluster0/b2/r2/a/gpu0", "health", ""),
    ]
    assert (graph["a"].rank, adapter.free("a")["cpu"]) == (rank, 7000)
    assert graph["a"].properties.items() >= {"mine": "", RACK: "r2"}.items()
    assert "/cluster0/b1" not in graph


def test_maintenance_windows_outlast_a_move_an_empty_domain_and_a_missing_resource():
    adapter = following(node("a"))
    graph = adapter.graph
    for where in ("a", "/cluster0/b1/r1", graph.find("a", type="gpu")):
        graph.downtime(where, 10, 20)
    adapter.apply(node("a", "b2/r2"))
    without_gpus = node("a", "b2/r2")
    without_gpus["status"]["allocatable"] = {"cpu": "8"}
    adapter.apply(without_gpus)
    assert [window.paths for window in graph.windows.values()] == [
        ("/cluster0/b2/r2/a",),
        ("/cluster0/b1/r1",),
        ("/cluster0/b2/r2/a/gpu0",),
    ]


def test_a_node_moves_at_once_with_the_users_jobs():
    adapter = following(node("a"), pod("p", "a", {"cpu": 1}))
    graph, vertex = adapter.graph, adapter.graph["a"]
    graph.allocate(Request("gpu=3", duration=10), job="mine")
    assert graph.reserve("gpu=4", job="next").reserved
    assert adapter.apply(node("a", "b2/r2")) == []
    assert (vertex.path, vertex.is_up) == ("/cluster0/b2/r2/a", True)
    assert graph.jobs_on("/cluster0/b2") == ["mine", "next", "pod/team/p"]
    assert (adapter.free("a")["cpu"], adapter.free("a")[GPU]) == (7000, 1)
    assert "/cluster0/b1" not in graph


def test_a_job_that_has_a_whole_domain_keeps_a_node_that_leaves_it():
    adapter = following(node("a"), node("b"))
    adapter.graph.allocate("slot/rack", job="whole")
    assert adapter.apply(node("a", "b2/r2")) == []
    assert adapter.graph.jobs_on("/cluster0/b2/r2/a") == ["whole"]


@pytest.mark.parametrize("ending", ["mine", "whole"])
def test_a_node_waits_while_its_jobs_would_land_inside_another_job(ending):
    adapter = following(node("a"), node("b", "b2/r1"))
    graph = adapter.graph
    held = graph.allocate("gpu=2", job="mine")
    assert str(graph.allocate("slot/block", job="whole").hosts) == "b"
    assert adapter.apply(node("a", "b2/r2")) == ["mine"]
    assert adapter.apply(node("a", "b2/r2")) == []
    assert graph.jobs["mine"] == held
    assert "/cluster0/b2/r2" not in graph
    assert reasons(adapter, "a") == [("kubernetes", "moving to b2/r2 once its jobs end")]
    graph.release(ending)
    adapter.apply(event("BOOKMARK", {}))
    assert (graph["a"].path, graph["a"].is_up) == ("/cluster0/b2/r2/a", True)
    assert "/cluster0/b1" not in graph


def test_a_new_uid_is_another_machine():
    adapter = following(node("a"), pod("p", "a", {"cpu": 1}))
    adapter.graph.allocate("gpu", job="mine")
    adapter.graph.mark_down("a")
    assert set(adapter.apply(node("a", uid="new"))) == {"mine", "pod/team/p"}
    assert adapter.graph["a"].is_up
    assert (adapter.free("a")["cpu"], adapter.free("a")[GPU]) == (7000, 4)
    assert adapter.apply(event("DELETED", node("a"))) == []
    assert hosts(adapter) == "a"


def test_an_empty_domain_stays_while_it_is_drained():
    adapter = following(node("a"))
    adapter.graph.mark_down("/cluster0/b1/r1")
    adapter.apply(event("DELETED", node("a")))
    adapter.apply(node("b"))
    assert reasons(adapter, "b") == [("admin", "")]
    adapter.apply(event("DELETED", node("b")))
    adapter.graph.mark_up("/cluster0/b1/r1")
    adapter.apply(event("BOOKMARK", {}))
    assert picture(adapter) == picture(following())


def test_labels_and_taints_are_properties():
    taint = {"key": "k", "value": "v", "effect": "NoSchedule"}
    odd = {"a|b": "", "kubernetes:uid": "forged"}
    adapter = following(node("a", "/", labels={"pool": "x"} | odd, taints=[taint]), node("b", "/"))
    graph = adapter.graph
    properties = dict(graph["a"].properties)
    del properties["kubernetes:labels"]
    assert properties == {
        "pool": "x",
        "taint:k:NoSchedule": "v",
        "kubernetes:tainted": "",
        "kubernetes:uid": "a",
    }
    for wanted, host in (("pool=x", "a"), ("^kubernetes:tainted", "b")):
        assert str(graph.match(Request("gpu", constraints={"properties": [wanted]})).hosts) == host
    graph.set_property("a", "mine")
    adapter.apply(node("a", "/"))
    assert graph["a"].properties == {"mine": "", "kubernetes:uid": "a", "kubernetes:labels": ""}


# Status and capacity


def test_each_new_reason_to_be_down_hits_the_jobs_once():
    healthy = {"labels": {"health": "good"}}
    adapter = following(node("a", **healthy), pod("p", "a"), require={"health": "good"})
    adapter.graph.mark_down("a")
    for message, reason in (
        (node("a", unschedulable=True, **healthy), "cordoned"),
        (node("a", unschedulable=True, ready=False, **healthy), "not ready; cordoned"),
        (node("a", labels={"health": "bad"}), "has health=bad, not good"),
        (node("a"), "lacks the label health"),
    ):
        assert (adapter.apply(message), adapter.apply(message)) == (["pod/team/p"], [])
        assert reasons(adapter, "a") == [("admin", ""), ("kubernetes", reason)]
    assert adapter.apply(node("a", **healthy)) == []
    assert reasons(adapter, "a") == [("admin", "")]


def test_capacity_that_shrinks_hits_only_what_no_longer_fits():
    adapter = following(node("a"), pod("p", "a", {GPU: 2}), pod("q", "a", {"cpu": 1}))
    for gpus, hit in ((2, []), (1, ["pod/team/p"]), (0, ["pod/team/p"]), (0, []), (8, [])):
        assert adapter.apply(node("a", allocatable=ALLOCATABLE | {GPU: gpus})) == hit
        assert adapter.free("a")[GPU] == gpus - 2


def test_the_users_job_keeps_devices_that_vanish_for_a_while():
    adapter = following(node("a"))
    adapter.graph.allocate("gpu=3", job="mine")
    assert adapter.apply(node("a", allocatable={"cpu": 8})) == ["mine"]
    adapter.apply(node("a"))
    assert adapter.free("a")[GPU] == 1


# Pods


def test_pods_outlive_their_node_and_are_charged_when_it_returns():
    adapter = following(node("a"), pod("p", "a", {"cpu": 1}))
    assert adapter.apply(event("DELETED", node("a"))) == ["pod/team/p"]
    assert (adapter.orphans, dict(adapter.graph.jobs)) == ({"a": ["team/p"]}, {})
    assert adapter.apply(node("a", uid="new")) == []
    assert (adapter.orphans, adapter.free("a")["cpu"]) == ({}, 7000)


def test_the_deletion_of_an_earlier_pod_spares_its_namesake():
    first, second = pod("p", "a", uid="1"), pod("p", "b", uid="2")
    adapter = following(node("a"), node("b"), first, second, event("DELETED", first))
    assert str(adapter.graph.jobs["pod/team/p"].hosts) == "b"


def test_a_pod_keeps_its_start_through_a_resize():
    adapter = following(node("a"))
    adapter.apply(pod("p", "a", {"cpu": 1}), now=5)
    adapter.apply(pod("p", "a", {"cpu": 2}), now=9)
    assert (adapter.graph.jobs["pod/team/p"].start, adapter.graph.now) == (5, 9)


def test_what_the_user_took_out_returns_when_it_is_next_reported():
    dump = listing("List", [node("a"), node("b", "b2/r1"), pod("p", "a"), pod("q", "b")])
    adapter = following(dump)
    adapter.graph.release("pod/team/p")
    adapter.graph.remove("/cluster0/b2")
    adapter.apply(dump)
    assert picture(adapter) == picture(following(dump))


# Lists

A, B, C = map(node, "abc")
P, Q = pod("p", "a", namespace="x"), pod("q", "a", namespace="y")


@pytest.mark.parametrize(
    ("message", "nodes", "pods"),
    [
        (listing("NodeList", [A]), "a", "pq"),
        (listing("PodList", [P]), "ab", "p"),
        (listing("PodList", []), "ab", ""),
        ({"kind": "PodList", "items": None}, "ab", ""),
        (listing("NodeList", []), "", ""),
        (listing("NodeList", [C], **{"continue": "more"}), "abc", "pq"),
        (listing("List", []), "ab", "pq"),
        (listing("List", [A, {"kind": "Service"}]), "a", "pq"),
        (listing("List", [C | {"apiVersion": "longhorn.io/v1beta2"}]), "ab", "pq"),
        (listing("List", [pod("r", "a", namespace="x")]), "ab", "rq"),
        (listing("List", [P, pod("r", "a", namespace="z")]), "ab", "pr"),
        ({"items": listing("NodeList", [A, P])["items"]}, "a", "p"),
    ],
)
def test_a_list_drops_only_what_it_speaks_for(message, nodes, pods):
    adapter = following(A, B, P, Q, message)
    assert hosts(adapter) == nodes
    assert "".join(job[-1] for job in sorted(adapter.graph.jobs)) == pods


def page(item, remaining, version="7"):
    more = {"continue": "more", "remainingItemCount": remaining} if remaining else {}
    return listing("NodeList", [item], resourceVersion=version, **more)


@pytest.mark.parametrize(
    ("pages", "nodes"),
    [
        ([page(A, 2), page(B, 1)], "abz"),
        ([page(A, 2), page(B, 1), page(C, 0)], "abc"),
        ([page(A, 2), page(B, 1), page(C, 0), page(C, 0)], "abc"),
        ([page(A, 2), page(C, 0)], "acz"),
        ([page(A, 2), page(B, 1, "8"), page(C, 0, "8")], "bc"),
        ([page(A, 1, ""), page(B, 0, "")], "ab"),
        ([page(A, 1, ""), page(B, 0, ""), page(C, 0, "")], "c"),
    ],
    ids=["unfinished", "whole", "repeated", "gap", "restarted", "unversioned", "then another"],
)
def test_pages(pages, nodes):
    assert hosts(following(node("z"), *pages)) == nodes


def test_a_list_is_believed_even_if_versions_went_back():
    old = event("ADDED", A, 1)["object"]
    adapter = following(event("ADDED", node("a", ready=False), 90), event("DELETED", B, 91))
    adapter.apply(listing("NodeList", [old]))
    adapter.apply(event("ADDED", B, 2))
    assert picture(adapter) == picture(following(A, B))


# Resuming


def test_resuming_from_a_snapshot(tmp_path):
    taint = {"key": "k", "value": "v", "effect": "NoExecute"}
    nodes = [node("a", taints=[taint]), node("b", "b1/", unschedulable=True), node("c", "b2/r1")]
    pods = [pod("p", "a", {"cpu": 9, "example.com/fpga": 1}), pod("q", "c")]
    first = following(*nodes, *pods)
    first.graph.allocate("gpu", job="mine")
    first.graph.add("/cluster0", "node/core", hosts="own")
    first.graph.save(tmp_path / "state")

    second = following(graph=rgraph.load(tmp_path / "state"))
    assert [second.fits(pod("r"), name) for name in "abc"] == [False, False, True]
    assert second.free("a") == first.free("a")
    assert second.apply(listing("List", nodes + pods)) == []
    assert rgraph.diff(first.graph, second.graph) == []
    second.apply(listing("NodeList", nodes[:1]))
    second.apply(listing("PodList", []))
    assert (hosts(second), list(second.graph.jobs)) == ("aown", ["mine"])
    assert second.graph.count("block") == 1


def test_resuming_tells_labels_from_the_users_properties(tmp_path):
    first = following(node("a", labels={"old": "x"}))
    first.graph.set_property("a", "mine", "y")
    first.graph.save(tmp_path / "state")
    second = following(node("a"), graph=rgraph.load(tmp_path / "state"))
    assert second.graph["a"].properties.keys() & {"old", "mine"} == {"mine"}


def test_resuming_prunes_the_adapters_empty_domains_and_not_the_users(tmp_path):
    first = following(node("a"), node("b", "b1/r2"))
    first.graph.add("/cluster0/b1", "rack", name="spare")
    first.graph.mark_down("/cluster0/b1/r2")
    first.apply(event("DELETED", node("b")))
    first.graph.save(tmp_path / "state")
    second = following(node("a"), graph=rgraph.load(tmp_path / "state"))
    assert [rack.name for rack in second.graph.find(type="rack")] == ["r1", "r2", "spare"]
    second.graph.mark_up("/cluster0/b1/r2")
    second.apply(node("a"))
    assert [rack.name for rack in second.graph.find(type="rack")] == ["r1", "spare"]


def test_a_domain_that_fills_again_is_no_longer_marked():
    adapter = following(node("a"))
    adapter.graph.mark_down("/cluster0/b1/r1")
    adapter.apply(event("DELETED", node("a")))
    assert adapter.graph["/cluster0/b1/r1"].properties == {"kubernetes:vacated": ""}
    adapter.apply(node("a"))
    assert adapter.graph["/cluster0/b1/r1"].properties == {}


@pytest.mark.parametrize("order", [1, -1], ids=["nodes first", "pods first"])
def test_pods_that_ask_for_more_than_a_graph_can_count_are_recorded(order):
    vast = [pod(f"p{n}", "a", {"memory": "7Ei", "cpu": "1E"}) for n in range(20)]
    lists = [
        listing("NodeList", [node("a"), node("b")]),
        listing("PodList", [*vast, pod("q", "b")]),
    ]
    adapter = following(*lists[::order])
    assert len(adapter.graph.jobs) == 21
    assert adapter.free("a")["memory"] == 2**34 - 20 * 7 * 2**60
    assert adapter.free("a")["cpu"] == 8000 - 20 * 10**21
    assert adapter.graph.count("memory", "free") == 2**34
    adapter.apply(listing("PodList", []))
    assert picture(adapter) == picture(following(node("a"), node("b")))


def test_a_vast_pod_still_fills_a_node_that_grows():
    larger, vast = node("a", allocatable=ALLOCATABLE | {"memory": "1Pi"}), {"memory": "2Ei"}
    adapter = following(node("a"), pod("p", "a", vast), larger)
    assert adapter.graph.count("memory", "free") == 0
    assert adapter.free("a")["memory"] == 2**50 - 2**61


def test_a_dump_frees_other_namespaces_when_only_one_has_pods_left():
    idle = [node("a"), pod("dns", "a", namespace="kube-system")]
    adapter = following(listing("List", [*idle, pod("train", "a")]), listing("List", idle))
    assert list(adapter.graph.jobs) == ["pod/kube-system/dns"]


# Refusals


def broken(item, section, **fields):
    return item | {section: item[section] | fields}


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (None, "message: expected a mapping, not None"),
        ({}, "message: it has no `kind`"),
        (
            {"kind": "Job"},
            "kind: expected Node, Pod, one of DRA's kinds, or a list of them, not 'Job'",
        ),
        ({"kind": "NodeList"}, "message: the key 'items' is missing"),
        ({"kind": "NodeList", "items": {}}, "items: expected a list"),
        ({"kind": "NodeList", "items": [C, P]}, "items[1].kind: expected Node, not 'Pod'"),
        ({"kind": "List", "items": [C, 7]}, "items[1]: expected a mapping, not 7"),
        (listing("List", [C | {"kind": "node"}]), "items[0] (c): kind: expected Node, not 'node'"),
        (listing("List", [C, {"kind": "Pod"}]), "items[1]: metadata.name: expected a name"),
        (listing("List", [C], remainingItemCount="2"), "metadata.remainingItemCount: expected"),
        (
            listing("NodeList", [C, node("d", allocatable={"cpu": "lots"})]),
            "items[1] (d): status.allocatable.cpu: expected a quantity",
        ),
        (event("CHANGED", C), "type: expected ADDED"),
        (event("ADDED", None), "object: expected a mapping, not None"),
        (
            event("ADDED", {"kind": "Job"}),
            "object.kind: expected Node, Pod or one of DRA's kinds, not 'Job'",
        ),
        (event("ADDED", broken(P, "spec", nodeName=1)), "object (p): spec.nodeName: expected text"),
        (node("c/d"), "c/d: metadata.name: expected text with no '/'"),
        (node("c", labels={"k": "\ud800"}), "c: metadata.labels.k: expected text"),
        (node("c", labels={1: "v"}), "c: metadata.labels: expected text, not 1"),
        (node("c", unschedulable="yes"), "c: spec.unschedulable: expected true or false"),
        (node("c", taints=["k"]), "c: spec.taints[0]: expected a mapping"),
        (node("c", taints=[{"key": "k", "effect": "NoSchedul"}]), "c: spec.taints[0].effect: exp"),
        (node("c", taints=[{"key": "k"}]), "c: spec.taints[0].effect: expected NoSchedule"),
        (node("c,d"), "c,d: metadata.name: expected a name that a host list can hold"),
        (node("c[0]"), "c[0]: metadata.name: expected a name that a host list can hold"),
        (node("c d"), "c d: metadata.name: expected a name that a host list can hold"),
        (listing("List", [listing("NodeList", [node("c")])]), "items[0]: a NodeList can't be"),
        (node("c", allocatable={"": 1}), "c: status.allocatable: expected a resource's name"),
        (
            listing("NodeList", [node(name, allocatable={"memory": "1Ei"}) for name in "cdef"]),
            "message: it brings 'memory' to over",
        ),
        (
            node("c", allocatable={f"example.com/r{n}": 1 for n in range(5000)}),
            "message: it brings the kinds of resource to over 2000",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_message_names_the_place_and_changes_nothing(message, complaint):
    adapter = following(A, B, P, Q)
    before = picture(adapter)
    with pytest.raises(FormatError) as raised:
        adapter.apply(message, now=5)
    assert str(raised.value).startswith(complaint)
    assert (picture(adapter), adapter.graph.now) == (before, 0)


def test_a_vertex_that_only_has_a_nodes_name_is_not_that_node():
    adapter = following(node("a", "b1/a"))
    rack, real = adapter.graph["/cluster0/b1/a"], adapter.graph["/cluster0/b1/a/a"]
    assert adapter.free(real) == adapter.free("a")
    with pytest.raises(UnknownResourceError, match="the rack 'a' is not a node"):
        adapter.free(rack)
    with pytest.raises(UnknownResourceError, match="the rack 'a' is not a node"):
        adapter.fits(pod("p"), rack)


def test_a_misspelt_effect_in_a_toleration_is_refused():
    tolerant = pod("p", tolerations=[{"operator": "Exists", "effect": "NoSchedul"}])
    with pytest.raises(FormatError, match=r"spec.tolerations\[0\].effect: expected NoSchedule"):
        following(A).fits(tolerant, "a")


def test_a_bad_time_changes_nothing():
    adapter = following()
    with pytest.raises(FormatError, match="now: must be a number of seconds"):
        adapter.apply(A, now=-1)
    assert hosts(adapter) == ""


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"levels": BLOCK}, "levels: expected a list"),
        ({"levels": [BLOCK, BLOCK]}, "levels: expected up to 16 different label keys"),
        ({"levels": [""]}, "levels: expected up to 16"),
        ({"levels": [None]}, "levels: expected text"),
        ({"require": ["health"]}, "require: expected a mapping"),
        ({"require": {"health": []}}, "require.health: expected a value, or a list"),
        ({"require": {"health": [1]}}, "require.health: expected text"),
        ({"graph": "state.json"}, "graph: expected a Graph"),
    ],
)
def test_bad_arguments(arguments, complaint):
    with pytest.raises(FormatError, match=complaint):
        KubernetesAdapter(**arguments)
