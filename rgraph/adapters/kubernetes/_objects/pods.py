"""What a pod uses, as kube-scheduler counts it."""

from collections.abc import Mapping
from typing import TypeAlias

from msgspec import Struct

from rgraph._documents.fields import Fields, list_at, mapping_at, mappings_at, text_at
from rgraph.adapters.kubernetes._objects.affinity import Term, read_terms
from rgraph.adapters.kubernetes._objects.fields import (
    as_segment,
    integer_at,
    labels_at,
    read_identity,
)
from rgraph.adapters.kubernetes._objects.ports import Port, read_ports
from rgraph.adapters.kubernetes._objects.quantities import billionths, in_units, quantities_at

_CLAIMED = "status.extendedResourceClaimStatus."

_Statuses: TypeAlias = dict[str, tuple[Fields, str]]
"""Each container's status and its place, by name."""


class Pod(Struct, frozen=True, gc=False):
    """It can be in no cycle, so the garbage collector is spared a cluster's worth of them."""

    name: str
    """With its namespace: `team/web-0`."""
    uid: str
    version: int | None
    node: str
    """Empty unless it is bound and unfinished."""
    request: dict[str, int]
    """What it takes from that node."""
    is_overhead: bool = False
    """Whether it comes with its node, as a DaemonSet's pod or a static one does."""
    labels: Mapping[str, str] = {}
    ports: tuple[Port, ...] = ()
    anti_affinity: tuple[Term, ...] = ()
    is_terminating: bool = False
    nominated: str = ""
    """If it is unbound, the node where the scheduler is making room for it."""
    priority: int = 0

    @property
    def namespace(self) -> str:
        return self.name.partition("/")[0]


def read_pod(item: Fields) -> Pod:
    name, uid, version = read_identity(item)
    spec, status = mapping_at(item, "spec", ""), mapping_at(item, "status", "")
    metadata = item["metadata"]
    namespace = as_segment(metadata.get("namespace") or "default", "metadata.namespace")
    name, node = f"{namespace}/{name}", text_at(spec, "nodeName", "spec.")
    nominated = "" if node else text_at(status, "nominatedNodeName", "status.")
    if text_at(status, "phase", "status.") in ("Succeeded", "Failed") or not (node or nominated):
        return Pod(name, uid, version, "", {})
    labels = labels_at(metadata, "labels", "metadata.")
    return Pod(
        name,
        uid,
        version,
        node,
        read_request(spec, status=status),
        _is_overhead(metadata),
        labels,
        read_ports(spec, "spec."),
        read_terms(spec, "podAntiAffinity", "spec.", namespace, labels)
        if "affinity" in spec
        else (),
        metadata.get("deletionTimestamp") is not None,
        nominated,
        read_priority(spec, "spec.") if nominated else 0,
    )


def read_priority(spec: Fields, place: str) -> int:
    return integer_at(spec, "priority", place, -(2**31))


def _is_overhead(metadata: Fields) -> bool:
    owners = metadata.get("ownerReferences")
    for owner in owners if isinstance(owners, list) else ():
        if isinstance(owner, dict) and owner.get("kind") in ("DaemonSet", "Node"):
            return True
    return False


def read_request(
    spec: Fields, place: str = "spec.", status: Fields | None = None
) -> dict[str, int]:
    """A pod's request by resource name, with its one of `pods`. `status` tells of resizes."""
    status = status or {}
    request = in_units(_plain_total(spec, status) or _total(spec, place, status))
    request["pods"] = 1
    if "extendedResourceClaimStatus" in status:  # these resources are held by a claim instead
        claimed = mapping_at(status, "extendedResourceClaimStatus", "status.")
        for entry, here in mappings_at(claimed, "requestMappings", _CLAIMED):
            request.pop(text_at(entry, "resourceName", here), None)
    return request


def _plain_total(spec: Fields, status: Fields) -> dict[str, int] | None:
    """`_total` in half the time, for the usual pod: well formed, with no sidecar or resize.

    It earns its place on a cluster's list of pods, which takes a sixth longer to apply without it.
    """
    if "resources" in spec or "overhead" in spec:
        return None
    total: dict[str, int] = {}
    try:
        named = {}
        for container in list_at(spec, "containers", ""):
            named[text_at(container, "name", "")] = container
            requests = container["resources"].get("requests", {})
            for name, value in (container["resources"].get("limits", {}) | requests).items():
                total[name] = total.get(name, 0) + billionths(name, value)
        for container in list_at(spec, "initContainers", ""):
            if "restartPolicy" in container:
                return None
            _raise(total, _declared(container, ""))
        for reported in list_at(status, "containerStatuses", ""):
            if _is_resizing(named[reported["name"]], reported):
                return None
    except (AttributeError, KeyError, TypeError, ValueError):  # `_total` will say where, if need be
        return None
    return total


def _total(spec: Fields, place: str, status: Fields) -> dict[str, int]:
    statuses = {}
    for key in ("containerStatuses", "initContainerStatuses"):
        for reported, here in mappings_at(status, key, "status."):
            statuses[text_at(reported, "name", here)] = reported, here
    running: dict[str, int] = {}
    startup: dict[str, int] = {}
    for container, here in mappings_at(spec, "initContainers", place):
        if text_at(container, "restartPolicy", here) == "Always":
            _add(running, _current(container, here, statuses, status))
        else:
            with_sidecars = _declared(container, here)
            _add(with_sidecars, running)
            _raise(startup, with_sidecars)
    for container, here in mappings_at(spec, "containers", place):
        _add(running, _current(container, here, statuses, status))
    _raise(running, startup)

    if spec.get("resources") is not None:
        resources, here = mapping_at(spec, "resources", place), place + "resources."
        limits = _pod_level(quantities_at(resources, "limits", here))
        requests = _pod_level(quantities_at(resources, "requests", here))
        if requests and status.get("resources") is not None:
            requests = _pod_level(_resized(requests, status, "status.", status))
        running = limits | running | requests
    if "overhead" in spec:
        _add(running, quantities_at(spec, "overhead", place))
    return running


def _declared(container: Fields, place: str) -> dict[str, int]:
    """A container's requests, which the server would fill from its limits."""
    resources, here = mapping_at(container, "resources", place), place + "resources."
    requests = quantities_at(resources, "requests", here)
    if mapping_at(resources, "limits", here).keys() <= requests.keys():
        return requests
    return quantities_at(resources, "limits", here) | requests


def _current(container: Fields, place: str, statuses: _Statuses, status: Fields) -> dict[str, int]:
    """What a container counts for, which its status may change."""
    declared = _declared(container, place)
    reported, here = statuses.get(text_at(container, "name", place), ({}, ""))
    if not _is_resizing(container, reported):
        return declared
    return _resized(declared, reported, here, status)


def _resized(
    declared: dict[str, int], reported: Fields, here: str, status: Fields
) -> dict[str, int]:
    """The most that a container or a pod has, or may get. `reported` is its own status."""
    amounts = quantities_at(reported, "allocatedResources", here)
    resources = mapping_at(reported, "resources", here)
    _raise(amounts, quantities_at(resources, "requests", here + "resources."))
    if not _is_infeasible(status):
        _raise(amounts, declared)
    return amounts


def _is_resizing(container: Fields, reported: Fields) -> bool:
    if (resources := reported.get("resources")) is None:
        return False
    try:
        if resources != container.get("resources"):
            return True
        return bool(reported.get("allocatedResources") != resources.get("requests"))
    except (AttributeError, RecursionError):  # reading them will say what is wrong
        return True


def _is_infeasible(status: Fields) -> bool:
    return any(
        (condition.get("type"), condition.get("reason")) == ("PodResizePending", "Infeasible")
        for condition, _ in mappings_at(status, "conditions", "status.")
    )


def _pod_level(amounts: dict[str, int]) -> dict[str, int]:
    return {
        name: amount
        for name, amount in amounts.items()
        if name in ("cpu", "memory") or name.startswith("hugepages-")
    }


def _add(total: dict[str, int], amounts: dict[str, int]) -> None:
    for name, amount in amounts.items():
        total[name] = total.get(name, 0) + amount


def _raise(most: dict[str, int], amounts: dict[str, int]) -> None:
    for name, amount in amounts.items():
        if amount >= most.get(name, 0):
            most[name] = amount
