"""Workloads, and small clusters to place them on."""

from support.kubernetes_objects import BLOCK, HOSTNAME, RACK, container, following, node

LEVELS = (BLOCK, RACK, HOSTNAME)


def host(path, cpus, labels=(), **rest):
    """The node at a path such as "b1/r1/h1"."""
    where, _, name = path.rpartition("/")
    allocatable = {"cpu": str(cpus), "pods": "110"}
    return node(
        name, where, allocatable=allocatable, labels={HOSTNAME: name, **dict(labels)}, **rest
    )


def hosts(text):
    """The nodes of "b1/r1/h1=4 b1/r1/h2=2", with that many cpus."""
    return [host(*word.split("=")) for word in text.split()]


def adapter_of(items, levels=LEVELS, require=None):
    return following(*items, levels=levels, require=require)


def pod_spec(requests, **rest):
    return {"containers": [container(requests)], **rest}


def layers(*pairs):
    entries = [{"topology": level, "size": size} for level, size in pairs]
    return {"podsetSliceRequiredTopologyConstraints": entries}


def pod_set(count, name="main", cpu="1", spec=(), **topology):
    template = {"spec": pod_spec({"cpu": cpu}, **dict(spec))}
    return {"name": name, "count": count, "template": template, "topologyRequest": topology}


def workload(*pod_sets):
    spec = {"podSets": list(pod_sets)}
    return {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "spec": spec}


def job(annotations=(), **spec):
    """`annotations` lack their common start."""
    notes = {f"kueue.x-k8s.io/podset-{key}": value for key, value in dict(annotations).items()}
    template = {"metadata": {"annotations": notes}, "spec": pod_spec({"cpu": "1"})}
    return {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": template, **spec}}


def assigned(**counts):
    domains = [{"values": [name], "count": count} for name, count in counts.items()]
    return {"levels": [HOSTNAME], "domains": domains}
