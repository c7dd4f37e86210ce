"""A Kubernetes cluster of 5,000 nodes and 150,000 pods, with objects as large as real ones."""

import itertools
import json

import pytest

import rgraph
from rgraph.adapters.kubernetes import KubernetesAdapter

NODES, PODS = 5000, 150_000
LEVELS = [f"cloud.google.com/gce-topology-{level}" for level in ("block", "subblock")]
TIMES = dict.fromkeys(("lastProbeTime", "lastTransitionTime"), "2026-01-01T00:00:00Z")


def node(n, ready=True):
    labels = {LEVELS[0]: f"block-{n // 500}", LEVELS[1]: f"subblock-{n // 20}"}
    labels |= {"kubernetes.io/hostname": f"gpu-{n}"} | {f"example.com/l{i}": "x" for i in range(8)}
    resources = {"cpu": "207410m", "memory": "1883000000Ki", "nvidia.com/gpu": "8", "pods": "110"}
    resources |= {"ephemeral-storage": "47060071478", "hugepages-2Mi": "0"}
    conditions = {"MemoryPressure": False, "DiskPressure": False, "PIDPressure": False}
    return {
        "kind": "Node",
        "metadata": {"name": f"gpu-{n}", "uid": f"{n:036}", "labels": labels},
        "spec": {"taints": [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}]},
        "status": {
            "allocatable": resources,
            "capacity": resources,
            "conditions": [
                {"type": type, "status": str(status), **TIMES}
                for type, status in (conditions | {"Ready": ready}).items()
            ],
        },
    }


def pod(n):
    """About 2.5 kB of JSON, most of which has no bearing on scheduling."""
    requests = {"cpu": f"{100 + n % 4000}m", "memory": f"{1 + n % 32}Gi"}
    limits = {"nvidia.com/gpu": "1"} if n % 5 == 0 else {}
    resources = {"requests": requests | limits, "limits": limits}
    container = {"name": "main", "image": "example.invalid/app:1", "resources": resources}
    variables = [{"name": f"SETTING_{i}", "value": f"value-{i}"} for i in range(20)]
    conditions = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
    return {
        "kind": "Pod",
        "metadata": {
            "name": f"pod-{n}",
            "namespace": f"team-{n % 50}",
            "uid": f"{n:036}",
            "resourceVersion": str(n),
            "labels": {f"example.com/label-{i}": f"value-{i}" for i in range(8)},
        },
        "spec": {
            "nodeName": f"gpu-{n // 7 % NODES}",
            "containers": [container | {"env": variables}],
            "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}],
        },
        "status": {
            "phase": "Running",
            "conditions": [{"type": type, "status": "True", **TIMES} for type in conditions],
            "containerStatuses": [container | {"allocatedResources": requests | limits}],
        },
    }


@pytest.fixture(scope="module")
def dump():
    items = [*map(node, range(NODES)), *map(pod, range(PODS))]
    return {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {}}


@pytest.fixture(scope="module")
def adapter(dump):
    adapter = KubernetesAdapter(LEVELS)
    adapter.apply(dump)
    return adapter


def test_apply_a_list_of_150000_pods(measure, dump):
    def run(adapter):
        adapter.apply(dump)
        return adapter.graph

    assert len(measure(run, fresh=lambda: KubernetesAdapter(LEVELS), rounds=3).jobs) == PODS


def test_load_a_dump_of_150000_pods(measure, dump, tmp_path):
    path = tmp_path / "cluster.json"
    path.write_text(json.dumps(dump))
    assert len(measure(rgraph.load, fresh=lambda: path, rounds=3).jobs) == PODS
    path.unlink()


@pytest.mark.parametrize(
    "changes",
    [
        [("ADDED", pod(PODS)), ("DELETED", pod(PODS))],
        [("MODIFIED", pod(7))],
        [("MODIFIED", node(7))],
        [("MODIFIED", node(7, ready=False)), ("MODIFIED", node(7))],
    ],
    ids=["pod_comes_or_goes", "pod_status", "node_heartbeat", "node_fails_or_recovers"],
)
def test_watch_event(measure, adapter, changes):
    events = itertools.cycle({"type": type, "object": item} for type, item in changes)
    measure(lambda: adapter.apply(next(events)))
    assert len(adapter.graph.jobs) in (PODS, PODS + 1)
