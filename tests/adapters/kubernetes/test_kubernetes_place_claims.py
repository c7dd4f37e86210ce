"""`place` for pods that get devices through DRA."""

from support.dra import claim, claimant, cluster, device_class, offer, template, want
from support.kubernetes_objects import HOSTNAME, listing, node, pod

import rgraph

GPU = "nvidia.com/gpu"


def job(pods, like=None):
    spec = {"parallelism": pods, "template": {"spec": (like or claimant())["spec"]}}
    return {"kind": "Job", "metadata": {"namespace": "team"}, "spec": spec}


def counts(adapter, document):
    before, found = adapter.graph.copy(), adapter.place(document)
    assert rgraph.diff(adapter.graph, before) == []
    return found and {domain["values"][0]: domain["count"] for domain in found["main"]["domains"]}


def following(*messages, **options):
    return cluster(*messages, levels=[HOSTNAME], **options)


def test_each_pod_gets_devices_of_its_own():
    adapter = following(offer("a", 5), offer("b", 2), template(want(2)))
    assert counts(adapter, job(1)) == {"b": 1}
    assert counts(adapter, job(3)) == {"a": 2, "b": 1}
    assert counts(adapter, job(4)) is None
    assert "the cluster has room for 3 pods" in adapter.why(job(4))


def test_a_manifest_may_bring_its_template_which_is_then_forgotten():
    adapter = following(offer("a"))
    assert counts(adapter, listing("List", [job(2), template(want())])) == {"a": 2}
    assert "no ResourceClaimTemplate team/wish" in adapter.why(job(2))


def test_pods_that_share_a_claim_share_its_node():
    adapter = following(offer("b", 1), claim("shared"))
    assert counts(adapter, job(3, claimant("shared", "resourceClaimName"))) == {"b": 3}


def test_nodes_compete_for_devices_that_all_can_reach():
    adapter = following(offer("fabric", 3, allNodes=True), template(want()))
    assert sum(counts(adapter, job(3)).values()) == 3
    assert counts(adapter, job(4)) is None


def test_devices_serve_an_extended_resource_only_if_a_class_says_so():
    plain = node("c", allocatable={GPU: "1", "pods": "9"}, labels={HOSTNAME: "c"})
    adapter, asker = following(offer("a"), plain), pod("p", requests={GPU: "1"})
    assert counts(adapter, job(2, asker)) is None
    adapter.apply(device_class(extendedResourceName=GPU))
    assert counts(adapter, job(3, asker)) == {"a": 2, "c": 1}
    assert counts(adapter, job(4, asker)) is None
