"""What a pod asks for, and which nodes it may use."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.kubernetes_objects import container, following, node, pod

from rgraph import FormatError, UnknownResourceError

AMOUNTS = st.dictionaries(st.sampled_from(["cpu", "memory"]), st.sampled_from(["0", "400u", "2"]))
RESOURCES = st.dictionaries(st.sampled_from(["requests", "limits"]), st.none() | AMOUNTS)


def used(item):
    adapter = following(node("a", allocatable={}), item)
    return {name: -free for name, free in adapter.free("a").items() if free and name != "pods"}


def cpus(amount, **fields):
    return container({"cpu": amount}, **fields)


def sidecar(amount):
    return cpus(amount, restartPolicy="Always")


@pytest.mark.parametrize(
    ("quantity", "bytes"),
    [
        ("1E", 10**18),
        ("1E3", 1000),
        ("1Ei", 2**60),
        ("2Ei", 2**61),
        ("1e999", 2**63 - 1),
        ("1e2000000000", 2**63 - 1),
        ("+.5Ki", 512),
        ("5.", 5),
        ("1e-900", 1),
        ("9007199254740993", 2**53 + 1),
        (1024, 1024),
        (1.5e3, 1500),
    ],
)
def test_quantities_are_exact(quantity, bytes):
    assert used(pod("p", "a", {"memory": quantity})) == {"memory": bytes}


@pytest.mark.parametrize(
    "quantity",
    [
        "",
        ".",
        "Gi",
        "-1",
        "1 Gi",
        "1GB",
        "1K",
        "1e",
        "9" * 5000,
        "\N{BENGALI DIGIT ONE}",
        None,
        True,
        [],
        float("nan"),
        float("inf"),
        10**5000,
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_not_a_quantity(quantity):
    with pytest.raises(FormatError, match=r"^p: spec.containers\[0\].resources.requests.cpu: exp"):
        used(pod("p", "a", {"cpu": quantity}))


@given(st.lists(st.tuples(RESOURCES, RESOURCES, st.none() | AMOUNTS), max_size=3), AMOUNTS)
def test_an_empty_overhead_changes_no_request(parts, startup):
    containers = [{"name": f"c{n}", "resources": part[0]} for n, part in enumerate(parts)]
    statuses = [
        {"name": f"c{n}", "resources": resources, "allocatedResources": allocated}
        for n, (_, resources, allocated) in enumerate(parts)
    ]
    status = {"status": {"containerStatuses": statuses[::2]}}
    spec = {"containers": containers, "initContainers": [container(startup)]}
    assert used(pod("p", "a", **spec) | status) == used(pod("p", "a", **spec, overhead={}) | status)


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({"containers": [cpus("400u"), cpus("400u")]}, 1),
        ({"containers": [cpus(0.1), cpus(0.2)]}, 300),
        ({"initContainers": [cpus(3), cpus(2)]}, 3000),
        ({"initContainers": [sidecar(2)]}, 3000),
        ({"initContainers": [sidecar(2), cpus(4)]}, 6000),
        ({"initContainers": [cpus(4), sidecar(2)]}, 4000),
        ({"overhead": {"cpu": "250m"}, "initContainers": [cpus(2)]}, 2250),
        ({"containers": [{"resources": {"limits": {"cpu": 2}}}]}, 2000),
        ({"containers": [{"resources": {"limits": {"cpu": 2}, "requests": {"cpu": 1}}}]}, 1000),
        (
            {"resources": {"requests": {"cpu": 5, "nvidia.com/gpu": 1}}, "overhead": {"cpu": 1}},
            6000,
        ),
        ({"resources": {"limits": {"cpu": 5}}}, 1000),
        ({"resources": {"limits": {"cpu": 5}}, "containers": [{}]}, 5000),
    ],
)
def test_a_pods_request(spec, millicores):
    assert used(pod("p", "a", {"cpu": 1}, **spec)) == {"cpu": millicores}


@pytest.mark.parametrize(
    ("wanted", "allocated", "running", "reason", "counted"),
    [(1, 2, 3, "", 3), (1, 3, 2, "", 3), (4, 2, 2, "Deferred", 4), (4, 2, 1, "Infeasible", 2)],
)
def test_a_resize(wanted, allocated, running, reason, counted):
    item = pod("p", "a", {"cpu": wanted})
    item["status"] |= {
        "containerStatuses": [cpus(running, allocatedResources={"cpu": allocated})],
        "conditions": [{"type": "PodResizePending", "reason": reason}],
    }
    assert used(item) == {"cpu": counted * 1000}


@pytest.mark.parametrize(
    ("toleration", "fits"),
    [
        ({"key": "k", "value": "v"}, True),
        ({"key": "k", "value": "w"}, False),
        ({"key": "k"}, False),
        ({"key": "k", "operator": "Exists"}, True),
        ({"key": "j", "operator": "Exists"}, False),
        ({"operator": "Exists", "effect": "NoExecute"}, True),
        ({"operator": "Exists", "effect": "NoSchedule"}, False),
    ],
)
def test_tolerations(toleration, fits):
    taints = [
        {"key": "k", "value": "v", "effect": "NoExecute"},
        {"key": "soft", "effect": "PreferNoSchedule"},
    ]
    adapter = following(node("a", taints=taints))
    assert adapter.fits(pod("p", tolerations=[toleration]), "a") == fits


def expression(text):
    key, operator, *values = text.split()
    return {"key": key, "operator": operator, "values": values}


def term(*texts, of="matchExpressions"):
    return {of: [expression(text) for text in texts]}


def wanting(*terms, **spec):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return pod("p", affinity={"nodeAffinity": required}, **spec)


@pytest.mark.parametrize(
    ("candidate", "hosts"),
    [
        (pod("p", nodeSelector={"size": "9"}), "a"),
        (pod("p", affinity={"nodeAffinity": {}}), "abcd"),
        (wanting(term("size In 9 big")), "ac"),
        (wanting(term("size NotIn 9")), "bcd"),
        (wanting(term("size Exists")), "abc"),
        (wanting(term("size DoesNotExist")), "d"),
        (wanting(term("size Gt 9")), "b"),
        (wanting(term("size Lt 10")), "a"),
        (wanting(term("size Exists", "size NotIn 9")), "bc"),
        (wanting(term("size In 9"), term("size DoesNotExist")), "ad"),
        (wanting(term("metadata.name NotIn b", of="matchFields")), "acd"),
        (wanting(term("size Exists"), nodeSelector={"size": "big"}), "c"),
        (wanting({}), ""),
        (wanting(), ""),
    ],
)
def test_selectors_and_affinity(candidate, hosts):
    sizes = {"a": "9", "b": "10", "c": "big"}
    adapter = following(node("d"), *(node(n, labels={"size": size}) for n, size in sizes.items()))
    assert "".join(name for name in "abcd" if adapter.fits(candidate, name)) == hosts


def test_a_bound_pod_does_not_compete_with_itself():
    bound = pod("p", "a", {"cpu": 8})
    adapter = following(node("a"), node("b"), bound)
    assert adapter.fits(bound, "a")
    assert not adapter.fits(bound, "b")
    assert adapter.fits(pod("p", None, {"cpu": 8}), adapter.graph["b"])
    assert not adapter.fits(pod("q", None, {"cpu": "1m"}), "a")


@pytest.mark.parametrize(
    ("candidate", "complaint"),
    [
        (None, "pod: expected a mapping"),
        ({"kind": "Job", "spec": {"template": {}}}, "spec: the key 'containers' is missing"),
        (pod("p", tolerations=[{"operator": "Is"}]), r"tolerations\[0\].operator: expected Equal"),
        (pod("p", tolerations=[{}]), "since there is no key"),
        (pod("p", nodeSelector={"size": 9}), "spec.nodeSelector.size: expected text, not 9"),
        (wanting(term("size Is 9")), r"matchExpressions\[0\].operator: expected one of In"),
        (wanting(term("size In")), "at least one value"),
        (wanting(term("size Gt big")), "one integer for Gt"),
        (wanting(term("spec.x In a", of="matchFields")), "key: expected metadata.name"),
    ],
)
def test_a_malformed_candidate(candidate, complaint):
    with pytest.raises(FormatError, match=complaint):
        following(node("a")).fits(candidate, "a")


def test_an_unknown_node():
    with pytest.raises(UnknownResourceError, match="no node 'b'"):
        following(node("a")).fits(pod("p"), "b")
