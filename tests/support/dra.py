"""DRA's objects for tests: captured with kube-scheduler 1.34.3's verdicts, or made to order."""

import gzip
import json

from support.kubernetes_objects import CAPTURES, following, node, pod

DRIVER = "gpu.example.com"
CPUS = {"cpu": "8", "memory": "16Gi", "pods": "110"}


def captured(name):
    return json.loads(gzip.decompress((CAPTURES / "dra" / f"{name}.gz").read_bytes()))


def made(kind, name, spec, **metadata):
    metadata = {"name": name, **metadata}
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}


def device(name, **attributes):
    types = {str: "string", int: "int", bool: "bool"}
    typed = {key: {types[type(value)]: value} for key, value in attributes.items()}
    return {"name": name, "attributes": typed}


def offer(pool, devices=2, *, generation=1, **spec):
    """A slice that is a whole pool, by default on the node of the same name."""
    if isinstance(devices, int):
        devices = [device(f"gpu-{index}", index=index) for index in range(devices)]
    if not spec.keys() & {"allNodes", "nodeSelector", "perDeviceNodeSelection"}:
        spec["nodeName"] = pool
    about = {"name": pool, "generation": generation, "resourceSliceCount": 1}
    return made("ResourceSlice", pool, {"driver": DRIVER, "pool": about, "devices": devices} | spec)


def device_class(**spec):
    return made("DeviceClass", "gpu", spec)


def want(count=1, *selectors, **fields):
    cel = [{"cel": {"expression": each}} for each in selectors]
    return {"deviceClassName": "gpu", "count": count, "selectors": cel, **fields}


def asking(*wants, **fields):
    requests = [{"name": f"r{index}", "exactly": each} for index, each in enumerate(wants)]
    return {"devices": {"requests": requests, **fields}}


def template(*wants, name="wish", **fields):
    spec = {"spec": asking(*wants, **fields)}
    return made("ResourceClaimTemplate", name, spec, namespace="team")


def claim(name, pool=None, *devices, count=1):
    """With a pool, it holds those devices."""
    item = made("ResourceClaim", name, asking(want(len(devices) or count)), namespace="team")
    results = [{"request": "r0", "driver": DRIVER, "pool": pool, "device": d} for d in devices]
    return item | ({"status": {"allocation": {"devices": {"results": results}}}} if pool else {})


def claimant(source="wish", key="resourceClaimTemplateName"):
    return pod("asker", resourceClaims=[{"name": "c", key: source}])


def cluster(*messages, nodes=("a", "b"), **options):
    hosts = [
        node(name, allocatable=CPUS, labels={"kubernetes.io/hostname": name}) for name in nodes
    ]
    return following(*hosts, device_class(), *messages, **options)
