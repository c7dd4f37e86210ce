"""What a pod uses, as kube-scheduler counts it."""

from typing import NamedTuple

from rgraph._kubernetes.fields import (
    Fields,
    as_segment,
    mapping_at,
    mappings_at,
    read_identity,
    text_at,
)
from rgraph._kubernetes.quantities import in_units, quantities_at


class Pod(NamedTuple):
    name: str
    """With its namespace: `team/web-0`."""
    uid: str
    version: int | None
    node: str
    """Empty unless it is bound and unfinished."""
    request: dict[str, int]
    """What it takes from that node."""


def read_pod(item: Fields) -> Pod:
    _, uid, version = read_identity(item)
    spec, status = mapping_at(item, "spec", ""), mapping_at(item, "status", "")
    node = text_at(spec, "nodeName", "spec.")
    if text_at(status, "phase", "status.") in ("Succeeded", "Failed"):
        node = ""
    request = read_request(spec, status=status) if node else {}
    return Pod(read_pod_name(item), uid, version, node, request)


def read_pod_name(item: Fields) -> str:
    metadata = mapping_at(item, "metadata", "")
    namespace = as_segment(metadata.get("namespace") or "default", "metadata.namespace")
    return f"{namespace}/{text_at(metadata, 'name', 'metadata.')}"


def read_request(
    spec: Fields, place: str = "spec.", status: Fields | None = None
) -> dict[str, int]:
    """A pod's request by resource name, with its one of `pods`. `status` tells of resizes."""
    resizes = _Resizes(status or {})
    running: dict[str, int] = {}
    startup: dict[str, int] = {}
    for container, here in mappings_at(spec, "initContainers", place):
        if text_at(container, "restartPolicy", here) == "Always":
            _add(running, resizes.request(container, here))
        else:
            with_sidecars = _declared(container, here)
            _add(with_sidecars, running)
            _raise(startup, with_sidecars)
    for container, here in mappings_at(spec, "containers", place):
        _add(running, resizes.request(container, here))
    _raise(running, startup)

    if resources := mapping_at(spec, "resources", place):
        here = place + "resources."
        limits = _pod_level(quantities_at(resources, "limits", here))
        running = limits | running | _pod_level(quantities_at(resources, "requests", here))
    _add(running, quantities_at(spec, "overhead", place))
    return in_units(running) | {"pods": 1}


class _Resizes:
    """While a container is being resized, it counts for the most that it has or may get."""

    def __init__(self, status: Fields) -> None:
        self._status = status
        self._reported = {
            text_at(container, "name", here): (container, here)
            for key in ("containerStatuses", "initContainerStatuses")
            for container, here in mappings_at(status, key, "status.")
            if container.get("resources") is not None
        }

    def request(self, container: Fields, place: str) -> dict[str, int]:
        declared = _declared(container, place)
        if (found := self._reported.get(text_at(container, "name", place))) is None:
            return declared
        reported, here = found
        amounts = quantities_at(reported, "allocatedResources", here)
        resources = mapping_at(reported, "resources", here)
        _raise(amounts, quantities_at(resources, "requests", here + "resources."))
        if amounts != declared and not self._infeasible():
            _raise(amounts, declared)
        return amounts

    def _infeasible(self) -> bool:
        return any(
            (condition.get("type"), condition.get("reason")) == ("PodResizePending", "Infeasible")
            for condition, _ in mappings_at(self._status, "conditions", "status.")
        )


def _declared(container: Fields, place: str) -> dict[str, int]:
    """A container's requests, which the server would fill from its limits."""
    resources, here = mapping_at(container, "resources", place), place + "resources."
    return quantities_at(resources, "limits", here) | quantities_at(resources, "requests", here)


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
        most[name] = max(most.get(name, 0), amount)
