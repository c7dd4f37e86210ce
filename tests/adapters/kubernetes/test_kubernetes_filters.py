"""kube-scheduler's filters, through `fits` and `why`."""

import re

import pytest
from support.kubernetes_objects import (
    BLOCK,
    HOSTNAME,
    RACK,
    container,
    event,
    following,
    listing,
    node,
    pod,
)

import rgraph
from rgraph import FormatError
from rgraph.adapters.kubernetes import KubernetesAdapter

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NAME = "kubernetes.io/metadata.name"
WHERE = {"a": "b1/r1", "b": "b1/r1", "c": "b1/r2", "d": "b2/"}
NODES = [node(name, where, labels={HOSTNAME: name}) for name, where in WHERE.items()]
WEB = {"app": "web"}


def labelled(name, on=None, labels=WEB, metadata=(), **more):
    made = pod(name, on, **more)
    made["metadata"] |= {"labels": labels, **dict(metadata)}
    return made


def term(key=RACK, labels=WEB, **more):
    return {"topologyKey": key, "labelSelector": {"matchLabels": labels}, **more}


def near(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def apart(*terms):
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def listening(name, on=None, **port):
    return pod(name, on, containers=[container({}, ports=[{"containerPort": 80, **port}])])


def allowed(adapter, candidate):
    return "".join(name for name in WHERE if adapter.fits(candidate, name))


def where(candidate, *others):
    return allowed(following(*NODES, *others), candidate)


@pytest.mark.parametrize("gate", ["example.com/wait", "kueue.x-k8s.io/topology"])
def test_a_gated_pod_fits_nowhere_but_kueue_lifts_its_own_gates(gate):
    adapter, gated = following(*NODES), pod("p", schedulingGates=[{"name": gate}])
    assert allowed(adapter, gated) == ""
    assert f"4 nodes: the pod waits for the scheduling gate {gate}" in adapter.why(gated)
    job = {"kind": "Job", "spec": {"template": {"spec": gated["spec"]}}}
    assert (adapter.place(job) is not None) == gate.startswith("kueue")


def test_node_name():
    assert where(pod("p", "c")) == "c"
    assert where(pod("p", "gone")) == ""


@pytest.mark.parametrize(
    ("held", "asked", "clash"),
    [
        ({"hostPort": 80}, {"hostPort": 80, "protocol": "TCP"}, True),
        ({"hostPort": 80}, {"hostPort": 81}, False),
        ({"hostPort": 80}, {"hostPort": 80, "protocol": "UDP"}, False),
        ({"hostPort": 80}, {}, False),
        ({"hostPort": 0}, {"hostPort": 0}, False),
        ({"hostPort": 80}, {"hostPort": 80, "hostIP": "10.0.0.1"}, True),
        ({"hostPort": 80, "hostIP": "10.0.0.1"}, {"hostPort": 80, "hostIP": "0.0.0.0"}, True),
        ({"hostPort": 80, "hostIP": "10.0.0.1"}, {"hostPort": 80, "hostIP": "10.0.0.1"}, True),
        ({"hostPort": 80, "hostIP": "10.0.0.1"}, {"hostPort": 80, "hostIP": "10.0.0.2"}, False),
    ],
)
def test_host_ports(held, asked, clash):
    found = where(listening("p", **asked), listening("old", "a", **held))
    assert found == ("bcd" if clash else "abcd")


def test_the_host_network_and_sidecars_take_ports_but_other_init_containers_do_not():
    old, ports = listening("old", "a", hostPort=80), [{"containerPort": 80}]
    assert where(pod("p", containers=[container({}, ports=ports)], hostNetwork=True), old) == "bcd"
    init = container({}, ports=[{"hostPort": 80}])
    assert where(pod("p", initContainers=[init]), old) == "abcd"
    assert where(pod("p", initContainers=[init | {"restartPolicy": "Always"}]), old) == "bcd"
    assert where(old, old) == "a"


@pytest.mark.parametrize(
    ("affinity", "expected"),
    [
        (apart(term(HOSTNAME)), "bcd"),
        (apart(term()), "cd"),
        (apart(term(BLOCK), term(HOSTNAME)), "d"),
        (apart(term(labels={"app": "db"})), "abcd"),
        (apart(term(labels={})), "cd"),
        (apart({"topologyKey": RACK}), "abcd"),
        (apart(term(namespaces=["other"])), "abd"),
        (apart(term(namespaceSelector={})), "d"),
        (apart(term(namespaceSelector={"matchLabels": {NAME: "other"}})), "abd"),
        (apart(term(namespaces=["team"], namespaceSelector={"matchLabels": {NAME: "other"}})), "d"),
        (apart(term(matchLabelKeys=["v"])), "abcd"),
        (apart(term(matchLabelKeys=["absent"])), "cd"),
        (apart(term(mismatchLabelKeys=["v"])), "cd"),
        (near(term()), "ab"),
        (near(term(BLOCK), term(HOSTNAME)), "a"),
        (near(term(labels={"app": "db"})), ""),
        (near(term(), term(labels={"v": "2"})), "abc"),  # no other pod matches both, but it does
        (near(term(matchLabelKeys=["v"])), "abc"),
    ],
)
def test_affinity_and_anti_affinity(affinity, expected):
    others = labelled("x", "a", WEB | {"v": "1"}), labelled("y", "c", namespace="other")
    assert where(labelled("p", None, WEB | {"v": "2"}, affinity=affinity), *others) == expected


def test_the_anti_affinity_of_a_bound_pod_repels():
    old = labelled("old", "a", {}, affinity=apart(term()))
    assert where(labelled("p"), old) == "cd"
    assert where(labelled("p", namespace="other"), old) == where(pod("p"), old) == "abcd"
    alone = labelled("old", "a", affinity=apart(term()))
    assert where(alone, alone) == "a"


def test_labels_of_namespaces_are_refused_only_where_they_matter():
    affinity = apart(term(namespaceSelector={"matchLabels": {"tier": "gold"}}))
    old = labelled("old", "a", affinity=affinity)
    assert where(pod("p"), old) == "abcd"
    with pytest.raises(FormatError, match=r"pod team/old: namespaceSelector: .* label tier"):
        where(labelled("p"), old)
    with pytest.raises(FormatError, match="podAntiAffinity: namespaceSelector"):
        where(pod("p", affinity=affinity), labelled("x", "a"))


@pytest.mark.parametrize(
    ("constraint", "spec", "expected"),
    [
        ({}, {}, "c"),
        ({"maxSkew": 2}, {}, "abc"),
        ({"whenUnsatisfiable": "ScheduleAnyway"}, {}, "abcd"),
        ({"minDomains": 3}, {}, ""),
        ({"topologyKey": HOSTNAME}, {}, "d"),
        ({"labelSelector": {}}, {}, "abc"),
        ({"matchLabelKeys": ["v"]}, {}, "abc"),
        ({}, {"nodeSelector": {RACK: "r1"}}, "ab"),
        ({"nodeAffinityPolicy": "Ignore"}, {"nodeSelector": {RACK: "r1"}}, ""),
    ],
)
def test_spread(constraint, spec, expected):
    others = [labelled(f"on-{name}", name) for name in "abc"]
    others.append(labelled("leaving", "c", metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"}))
    others.append(labelled("foreign", "c", namespace="other"))
    constraints = [term(maxSkew=1, whenUnsatisfiable="DoNotSchedule") | constraint]
    candidate = labelled("p", None, WEB | {"v": "2"}, topologySpreadConstraints=constraints, **spec)
    assert where(candidate, *others) == expected


@pytest.mark.parametrize(("policy", "expected"), [("Ignore", ""), ("Honor", "ab")])
def test_spread_counts_tainted_nodes_unless_told_not_to(policy, expected):
    tainted = node("c", "b1/r2", taints=[{"key": "k", "effect": "NoSchedule"}])
    constraints = [term(maxSkew=1, nodeTaintsPolicy=policy)]
    candidate = labelled("p", topologySpreadConstraints=constraints)
    assert where(candidate, tainted, labelled("x", "a")) == expected


@pytest.mark.parametrize(
    ("operator", "bound", "value", "tolerated"),
    [
        ("Gt", "5", "7", True),
        ("Gt", "7", "7", False),
        ("Lt", "10", "7", True),
        ("Lt", "-1", "7", False),
        ("Gt", "5", "high", False),
        ("Gt", "5", "07", False),
        ("Gt", "5", str(2**63), False),
    ],
)
def test_numeric_tolerations(operator, bound, value, tolerated):
    adapter = following(node("a", taints=[{"key": "k", "value": value, "effect": "NoSchedule"}]))
    toleration = {"key": "k", "operator": operator, "value": bound}
    assert adapter.fits(pod("p", tolerations=[toleration]), "a") == tolerated


def test_a_nominated_pod_keeps_its_room_from_those_of_no_higher_priority():
    nominee = labelled("n", requests={"cpu": 6}, priority=10)
    nominee["status"] = {"phase": "Pending", "nominatedNodeName": "a"}
    adapter = following(*NODES, nominee)
    assert allowed(adapter, pod("p", None, {"cpu": 4}, priority=10)) == "bcd"
    assert allowed(adapter, pod("p", None, {"cpu": 4}, priority=11)) == "abcd"
    assert allowed(adapter, pod("p", affinity=apart(term()))) == "bcd"
    assert allowed(adapter, pod("p", affinity=near(term()))) == ""
    assert allowed(adapter, nominee) == "abcd"
    assert not adapter.graph.jobs
    assert not adapter.orphans
    adapter.apply(pod("n", "b", {"cpu": 6}))
    assert allowed(adapter, pod("p", None, {"cpu": 4})) == "acd"


@pytest.mark.parametrize(
    ("spec", "place"),
    [
        ({"volumes": [{"persistentVolumeClaim": {}}]}, "spec.volumes[0].persistentVolumeClaim"),
        ({"volumes": [{"emptyDir": {}}, {"ephemeral": {}}]}, "spec.volumes[1].ephemeral"),
        ({"workloadRef": {"name": "w"}}, "spec.workloadRef"),
        ({"nodeselector": {}}, "did you mean 'nodeSelector'"),
        ({"affinity": {"podAntiaffinity": {}}}, "did you mean 'podAntiAffinity'"),
        ({"affinity": apart(term(namespace=["x"]))}, "did you mean 'namespaces'"),
        ({"affinity": apart(term(""))}, "topologyKey"),
        ({"topologySpreadConstraints": [term(maxSkew=0)]}, "maxSkew"),
        ({"tolerations": [{"key": "k", "operator": "Gt", "value": "x"}]}, "tolerations[0].value"),
    ],
)
def test_what_is_not_obeyed_is_refused_by_name_but_a_bound_pod_is_recorded(spec, place):
    adapter = following(*NODES)
    for ask in (adapter.why, lambda candidate: adapter.fits(candidate, "a")):
        with pytest.raises(FormatError, match=re.escape(place)):
            ask(pod("p", **spec))
    if place != "topologyKey":
        adapter.apply(pod("p", "a", **spec))
        assert list(adapter.graph.jobs) == ["pod/team/p"]


def test_why_tallies_the_nodes_by_cause():
    assert following().why(pod("p")) == "the cluster has no nodes"
    full = [pod(f"on-{name}", name, {"cpu": 8}) for name in "ab"]
    adapter = following(*NODES, *full, node("c", unschedulable=True), labelled("x", "d"))
    assert adapter.why(pod("p", None, {"cpu": 1})) is None
    assert adapter.why(pod("p", None, {"cpu": 1}, affinity=apart(term(HOSTNAME)))).split("\n") == [
        "0 of 4 nodes can take the pod",
        "  2 nodes: insufficient cpu (a,b)",
        f"  1 node: anti-affinity to a pod in its {HOSTNAME} (d)",
        "  1 node: cordoned (c)",
    ]


def test_verdicts_follow_changes_and_rollbacks():
    adapter, shy = following(*NODES, labelled("x", "a")), pod("p", affinity=apart(term()))
    assert allowed(adapter, shy) == "cd"
    with adapter.graph.transaction() as step:
        adapter.apply(labelled("x", "a", {}, affinity=apart(term())))
        assert (allowed(adapter, shy), allowed(adapter, labelled("p"))) == ("abcd", "cd")
        step.rollback()
    assert (allowed(adapter, shy), allowed(adapter, labelled("p"))) == ("cd", "abcd")
    adapter.apply(node("a", "b1/r2"))
    assert allowed(adapter, shy) == "bd"
    adapter.apply(event("DELETED", labelled("x", "a")))
    assert allowed(adapter, shy) == "abcd"


def test_a_restart_and_a_fresh_list_give_the_same_verdicts(tmp_path):
    bound = [listening("x", "d", hostPort=80), labelled("y", "a", affinity=apart(term(HOSTNAME)))]
    dump = listing("List", [*NODES, *bound])
    following(dump).graph.save(tmp_path / "graph.json")
    adapter = KubernetesAdapter([BLOCK, RACK], graph=rgraph.load(tmp_path / "graph.json"))
    adapter.apply(dump)
    asked = listening("p", hostPort=80), labelled("p"), pod("p", affinity=near(term()))
    assert [allowed(adapter, candidate) for candidate in asked] == ["abc", "bcd", "ab"]
