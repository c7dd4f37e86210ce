"""One `place` of 512 pods among 5,000 nodes. No two nodes with a pod have the same room."""

from itertools import count

import pytest

from rgraph.adapters.kubernetes import KubernetesAdapter

LEVELS = BLOCK, RACK, HOST = "example.com/block", "example.com/rack", "kubernetes.io/hostname"
TAINT = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
CHOOSY = {"nodeSelector": {"model": "new"}, "tolerations": [TAINT | {"operator": "Exists"}]}


def spec(requests):
    return {"containers": [{"resources": {"requests": requests}}]}


def node(index, taints=()):
    name, model = f"n{index}", "new" if index % 7 else "old"
    labels = {BLOCK: f"b{index // 1250}", RACK: f"r{index // 50}", HOST: name, "model": model}
    status = {
        "allocatable": {"cpu": "208", "memory": "1800Gi", "nvidia.com/gpu": "8", "pods": "110"},
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    metadata = {"name": name, "labels": labels}
    return {"kind": "Node", "metadata": metadata, "spec": {"taints": taints}, "status": status}


def pod(name, index, requests):
    bound = spec(requests) | {"nodeName": f"n{index}"}
    return {"kind": "Pod", "metadata": {"name": name}, "spec": bound}


def workload(**wishes):
    template = {"spec": spec({"cpu": "64", "memory": "512Gi", "nvidia.com/gpu": "8"}) | wishes}
    pod_set = {"count": 512, "template": template, "topologyRequest": {"required": BLOCK}}
    return {"kind": "Workload", "spec": {"podSets": [pod_set]}}


def cluster(taints, small_pods):
    """Half of its nodes have a GPU in use."""
    adapter = KubernetesAdapter(LEVELS)
    for index in range(5000):
        adapter.apply(node(index, taints))
        if index % 2:
            adapter.apply(pod(f"gpu{index}", index, {"cpu": f"{index}m", "nvidia.com/gpu": "1"}))
        for n in range(small_pods):
            adapter.apply(pod(f"small{index}-{n}", index, {"cpu": f"{index + n}m"}))
    return adapter


@pytest.fixture(scope="module")
def busy():
    return cluster([TAINT], small_pods=4)


def test_place_512_pods_on_5000_nodes(measure):
    adapter = cluster([], small_pods=0)
    found = measure(lambda: adapter.place(workload()))
    assert len(found["main"]["domains"]) == 512


def test_place_with_a_selector_and_tolerations_while_pods_and_nodes_change(measure, busy):
    turns = count()

    def change_and_place():
        index = next(turns) % 5000
        busy.apply(pod("restless", index, {"cpu": "1"}))
        busy.apply(node(index, [TAINT]))
        return busy.place(workload(**CHOOSY))

    assert len(measure(change_and_place)["main"]["domains"]) == 512


def test_place_just_after_a_node_is_tainted(measure, busy):
    turns = count()

    def taint_and_place():
        busy.apply(node(1, [TAINT | {"value": str(next(turns))}]))
        return busy.place(workload(**CHOOSY))

    assert len(measure(taint_and_place)["main"]["domains"]) == 512
