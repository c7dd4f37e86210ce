"""One `place` among 5,000 nodes, of which half have a pod and no two of those the same room."""

import pytest

from rgraph.adapters.kubernetes import KubernetesAdapter

LEVELS = BLOCK, RACK, HOST = "example.com/block", "example.com/rack", "kubernetes.io/hostname"


def spec(requests):
    return {"containers": [{"resources": {"requests": requests}}]}


@pytest.fixture(scope="module")
def adapter():
    adapter = KubernetesAdapter(LEVELS)
    status = {
        "allocatable": {"cpu": "208", "memory": "1800Gi", "nvidia.com/gpu": "8", "pods": "110"},
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    for index in range(5000):
        name = f"n{index}"
        labels = {BLOCK: f"b{index // 1250}", RACK: f"r{index // 50}", HOST: name}
        metadata = {"name": name, "labels": labels}
        adapter.apply({"kind": "Node", "metadata": metadata, "status": status})
        if index % 2:
            bound = spec({"cpu": f"{index}m", "nvidia.com/gpu": "1"}) | {"nodeName": name}
            adapter.apply({"kind": "Pod", "metadata": {"name": name}, "spec": bound})
    return adapter


def test_place_512_pods_on_5000_nodes(measure, adapter):
    pod_set = {
        "count": 512,
        "template": {"spec": spec({"cpu": "64", "memory": "512Gi", "nvidia.com/gpu": "8"})},
        "topologyRequest": {"required": BLOCK},
    }
    found = measure(lambda: adapter.place({"kind": "Workload", "spec": {"podSets": [pod_set]}}))
    assert len(found["main"]["domains"]) == 512
