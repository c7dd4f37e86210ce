"""Kubernetes objects for tests: captured from a real control plane, or made to order."""

import json

from rgraph.adapters.kubernetes import KubernetesAdapter
from support import ROOT

CAPTURES = ROOT / "tests/data/kubernetes"
BLOCK, RACK, HOSTNAME = "example.com/block", "example.com/rack", "kubernetes.io/hostname"
ALLOCATABLE = {"cpu": "8", "memory": "16Gi", "nvidia.com/gpu": "4", "pods": "10"}


def captured(name):
    text = (CAPTURES / name).read_text()
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in text.splitlines()]
    return json.loads(text)


def node(name, where="b1/r1", *, uid="", ready=True, allocatable=ALLOCATABLE, labels=(), **spec):
    """`where` gives its block and rack, either of which may be empty."""
    levels = {k: v for k, v in zip((BLOCK, RACK), where.split("/"), strict=True) if v}
    return {
        "kind": "Node",
        "metadata": {"name": name, "uid": uid or name, "labels": levels | dict(labels)},
        "spec": spec,
        "status": {
            "allocatable": allocatable,
            "conditions": [{"type": "Ready", "status": str(ready)}],
        },
    }


def container(requests, **fields):
    return {"name": "main", "resources": {"requests": requests}, **fields}


def pod(name, on=None, requests=(), *, uid="", namespace="team", phase="Running", **spec):
    return {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "uid": uid or name},
        "spec": {"nodeName": on, "containers": [container(dict(requests))], **spec},
        "status": {"phase": phase},
    }


def listing(kind, items, **metadata):
    """As from the API server, whose items have no kind, unless `kind` is kubectl's List."""
    if kind != "List":
        items = [{key: item[key] for key in item if key != "kind"} for item in items]
    return {"kind": kind, "metadata": metadata, "items": list(items)}


def event(type, item, version=None):
    if version is not None:
        item = item | {"metadata": item["metadata"] | {"resourceVersion": str(version)}}
    return {"type": type, "object": item}


def following(*messages, levels=(BLOCK, RACK), **options):
    adapter = KubernetesAdapter(levels, **options)
    for message in messages:
        adapter.apply(message)
    return adapter


def picture(adapter):
    """All that an adapter knows, less the ranks, ids and order that depend on its history."""
    graph = adapter.graph
    graph.check()
    return {
        "vertices": sorted((v.path, v.type, v.size, v.properties) for v in graph.find()),
        "outages": sorted(graph.outages),
        "jobs": {job: str(held.hosts) for job, held in graph.jobs.items()},
        "free": {v.name: adapter.free(v.name) for v in graph.find(type="node")},
        "orphans": adapter.orphans,
    }
