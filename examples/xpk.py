"""Places jobs on two of xpk's layouts. docs/guides/kubernetes.md has the third, super-slices."""

from rgraph import Hostlist
from rgraph.adapters.kubernetes import KubernetesAdapter

GKE, HOST = "cloud.google.com/", "kubernetes.io/hostname"
GPUS, TPUS = {"nvidia.com/gpu": "8"}, {"google.com/tpu": "4"}


def node(name, labels, resources):
    metadata = {"name": name, "labels": {**labels, HOST: name}}
    ready = [{"type": "Ready", "status": "True"}]
    status = {"allocatable": {"pods": "110", **resources}, "conditions": ready}
    return {"kind": "Node", "metadata": metadata, "status": status}


def place(adapter, pods, resources, wish, level):
    metadata = {"annotations": {f"kueue.x-k8s.io/podset-{wish}": level}}
    template = {
        "metadata": metadata,
        "spec": {"containers": [{"resources": {"limits": resources}}]},
    }
    answer = adapter.place({"kind": "Job", "spec": {"parallelism": pods, "template": template}})
    if answer is None:
        return "no room"
    return Hostlist(domain["values"][0] for domain in answer["main"]["domains"])


def gpu_blocks():
    """Each job gets the smallest sub-block or block that holds it."""
    levels = [f"{GKE}gce-topology-{level}" for level in ("block", "subblock", "host")]
    adapter = KubernetesAdapter([*levels, HOST])
    for block, subblock, size in [("a", "a1", 4), ("a", "a2", 2), ("b", "b1", 3)]:
        for name in (f"{subblock}-{n}" for n in range(size)):
            adapter.apply(node(name, dict(zip(levels, [block, subblock, name], strict=True)), GPUS))
    for pods in 2, 3, 5, 8, 10:
        print(f"{pods} pods: {place(adapter, pods, GPUS, 'preferred-topology', HOST)}")


def tpu_sub_slices():
    """A 4x8 pool, with four chips on a node, has lost tpu5."""
    sizes = {"4x8": 8, "4x4": 4, "2x4": 2}  # in nodes
    levels = {shape: f"{GKE}gke-tpu-slice-{shape}-id" for shape in sizes}
    adapter = KubernetesAdapter([*levels.values(), HOST])
    for n in 0, 1, 2, 3, 4, 6, 7:
        labels = {levels[shape]: f"s{n // size}" for shape, size in sizes.items()}
        adapter.apply(node(f"tpu{n}", labels, TPUS))
    for shape, size in sizes.items():
        print(f"{shape}: {place(adapter, size, TPUS, 'required-topology', levels[shape])}")


gpu_blocks()
tpu_sub_slices()
