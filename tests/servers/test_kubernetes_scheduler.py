"""`fits` and `why` against a real kube-scheduler, on random pods."""

import json
import random

import pytest
from control_plane import HOST, NODES, PODS, control_plane
from processes import Daemon, eventually

from rgraph.adapters.kubernetes import KubernetesAdapter

ZONE, HOSTNAME = "example.com/zone", "kubernetes.io/hostname"
ZONES = {"n0": "a", "n1": "a", "n2": "b", "n3": "b", "n4": "c", "n5": None}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
APPS = "web", "db", "cache"


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scheduler")
    with control_plane(folder) as plane:
        config = json.loads(plane.kubeconfig.read_text())
        config["users"][0]["user"]["tokenFile"] = "admin.token"
        (path := folder / "scheduler.kubeconfig").write_text(json.dumps(config))
        # With port 0 it listens nowhere.
        flags = {
            "kubeconfig": path,
            "secure-port": 0,
            "bind-address": HOST,
            "leader-elect": "false",
        }
        for name in ZONES:
            plane.call("POST", NODES, node(name))
        scheduler = Daemon(folder, "kube-scheduler", flags, lambda: True)
        try:
            scheduler.start()
            yield plane
        finally:
            scheduler.kill()


def node(name):
    labels = {HOSTNAME: name} | ({ZONE: ZONES[name]} if ZONES[name] else {})
    taints = [{"key": "special", "effect": "NoSchedule"}] if name == "n4" else []
    return {
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints},
        "status": {"capacity": {"cpu": "8", "pods": "110"}},
    }


def random_term(rng):
    term = {"topologyKey": rng.choice([ZONE, HOSTNAME]), "labelSelector": {}}
    if rng.random() < 0.9:
        term["labelSelector"] = {"matchLabels": {"app": rng.choice(APPS)}}
        if rng.random() < 0.3:
            term["matchLabelKeys"] = ["version"]
    return term


def random_pod(rng, name):
    labels = {"app": rng.choice(APPS), "version": rng.choice("12")}
    container = {"name": "c", "image": "none", "resources": {"limits": {"cpu": rng.choice("012")}}}
    spec = {"containers": [container], "affinity": {}}
    if rng.random() < 0.3:
        port = {"containerPort": 80, "protocol": rng.choice(["TCP", "UDP"])}
        address = {"hostPort": 80, "hostIP": rng.choice(["", "192.0.2.1", "192.0.2.2"])}
        spec["hostNetwork"] = rng.random() < 0.3
        container["ports"] = [port if spec["hostNetwork"] else port | address]
    if rng.random() < 0.5:
        spec["tolerations"] = [{"operator": "Exists"}]
    for kind, chance in ("podAffinity", 0.25), ("podAntiAffinity", 0.15):
        if rng.random() < chance:
            spec["affinity"][kind] = {
                REQUIRED: [random_term(rng) for _ in range(rng.randint(1, 2))]
            }
    if rng.random() < 0.4:
        spread = {
            "maxSkew": 1,
            "whenUnsatisfiable": "DoNotSchedule",
            "minDomains": rng.randint(1, 4),
        }
        for policy in "nodeAffinityPolicy", "nodeTaintsPolicy":
            spread[policy] = rng.choice(["Honor", "Ignore"])
        spec["topologySpreadConstraints"] = [random_term(rng) | spread]
    # The fewer nodes it may use, the more the scheduler's choice tells.
    names = {"key": HOSTNAME, "operator": "In", "values": rng.sample([*ZONES], rng.randint(1, 2))}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [names]}]}
    spec["affinity"]["nodeAffinity"] = {REQUIRED: terms}
    return {"kind": "Pod", "metadata": {"name": name, "labels": labels}, "spec": spec}


def scheduled(plane, pod):
    """The pod as it is stored once the scheduler has bound it, or given up."""
    path = f"{PODS}/{plane.call('POST', PODS, pod)['metadata']['name']}"
    eventually(lambda: plane.call("GET", path)["status"].get("conditions"))
    return plane.call("GET", path)


def test_the_verdicts_agree(plane):
    rng, adapter, bound = random.Random(0), KubernetesAdapter(), 0
    adapter.apply(plane.call("GET", NODES))
    for number in range(150):
        pod = random_pod(rng, f"p{number}")
        stored = scheduled(plane, pod)
        if name := stored["spec"].get("nodeName"):
            assert adapter.fits(pod, name), (pod, adapter.why(pod))
            adapter.apply(stored)
            bound += 1
        else:
            assert adapter.why(pod), (pod, stored["status"])
            assert adapter.why(stored) == adapter.why(pod)
            plane.call("DELETE", f"{PODS}/p{number}")
    assert 20 < bound < 130
