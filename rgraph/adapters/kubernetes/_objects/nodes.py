"""What matters of a Node, and how it is written in a vertex's properties and read back."""

import re
from typing import NamedTuple

from rgraph._core import Hostlist
from rgraph._documents.fields import Fields, as_flag, mapping_at, mappings_at, mismatch, text_at
from rgraph._errors import FormatError
from rgraph._terms import KUBERNETES_UID, NOT_IN_PROPERTIES
from rgraph.adapters.kubernetes._objects.fields import labels_at, read_identity
from rgraph.adapters.kubernetes._objects.quantities import in_units, quantities_at
from rgraph.elastic._values import TAINT, TAINTED

# No label's key has a colon, so these can't be mistaken for labels.
UID = KUBERNETES_UID
_LABELS = "kubernetes:labels"  # their keys, which tell them from the user's properties

NOT_READY = "not ready"
CORDONED = "cordoned"

_PREFERENCE = "PreferNoSchedule"
_FORBIDDEN = frozenset(NOT_IN_PROPERTIES)


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")


class Node(NamedTuple):
    name: str
    uid: str
    version: int | None
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    """Those that keep pods off. A cordon is one, even before a controller has added it."""
    allocatable: dict[str, int]
    faults: tuple[str, ...]
    """Empty if it is Ready and not cordoned."""
    unhealthy: dict[str, int]
    """The devices that it has but doesn't offer."""
    release: tuple[int, ...] = ()
    """Its kubelet's major and minor version, if known. The control plane's is no older."""


def read_node(item: Fields) -> Node:
    name, uid, version = read_identity(item)
    _check_host_name(name)
    spec, status = mapping_at(item, "spec", ""), mapping_at(item, "status", "")
    taints = [
        Taint(text_at(taint, "key", here), text_at(taint, "value", here), read_effect(taint, here))
        for taint, here in mappings_at(spec, "taints", "spec.")
    ]
    faults = _unreadiness(status)
    cordoned = spec.get("unschedulable")
    if cordoned is not None and as_flag(cordoned, "spec.unschedulable"):
        taints.append(CORDON)
        faults += (CORDONED,)
    allocatable = in_units(quantities_at(status, "allocatable", "status."))
    return Node(
        name,
        uid,
        version,
        labels_at(item["metadata"], "labels", "metadata."),
        tuple(dict.fromkeys(t for t in taints if t.effect != _PREFERENCE)),
        allocatable,
        faults,
        _unhealthy(status, allocatable),
        _release(status),
    )


def _release(status: Fields) -> tuple[int, ...]:
    text = text_at(mapping_at(status, "nodeInfo", "status."), "kubeletVersion", "status.nodeInfo.")
    found = re.match(r"v?([0-9]{1,9})\.([0-9]{1,9})", text)
    return tuple(map(int, found.groups())) if found else ()


def _unhealthy(status: Fields, allocatable: dict[str, int]) -> dict[str, int]:
    """Of Kubernetes' own resources, such as memory, the difference is kept for the system."""
    if not allocatable or status.get("capacity") == status["allocatable"]:
        return {}
    return {
        name: size - allocatable.get(name, 0)
        for name, size in in_units(quantities_at(status, "capacity", "status.")).items()
        if "/" in name and "kubernetes.io/" not in name and size > allocatable.get(name, 0)
    }


def read_effect(fields: Fields, place: str) -> str:
    """Of a taint or a toleration."""
    effect = text_at(fields, "effect", place)
    if effect not in ("NoSchedule", "NoExecute", _PREFERENCE):
        raise mismatch(place + "effect", f"NoSchedule, NoExecute or {_PREFERENCE}", effect)
    return effect


def _check_host_name(name: str) -> None:
    try:
        str(Hostlist([name]))
    except FormatError:
        raise mismatch("metadata.name", "a name that a host list can hold", name) from None


def _unreadiness(status: Fields) -> tuple[str, ...]:
    for condition, here in mappings_at(status, "conditions", "status."):
        if condition.get("type") == "Ready":
            # In YAML that a person wrote, True is seldom quoted.
            if condition.get("status") in ("True", True):
                return ()
            reason = text_at(condition, "reason", here)
            return (f"{NOT_READY}: {reason}" if reason else NOT_READY,)
    return (f"{NOT_READY}: no Ready condition",)


def properties_of(node: Node) -> dict[str, str]:
    properties = {key: value for key, value in node.labels.items() if key and ":" not in key}
    properties[_LABELS] = " ".join(sorted(properties))
    for key, value, effect in node.taints:
        properties |= {f"{TAINT}{key}:{effect}": value, TAINTED: ""}
    properties[UID] = node.uid
    return {name: value for name, value in properties.items() if _FORBIDDEN.isdisjoint(name)}


def node_from_properties(
    name: str,
    properties: dict[str, str],
    allocatable: dict[str, int],
    unhealthy: dict[str, int],
    reasons: list[str],
) -> Node:
    """The reverse of `properties_of`. `reasons` are why the adapter holds it down."""
    labels, taints, keys = {}, [], set(properties.get(_LABELS, "").split())
    for key, value in properties.items():
        if key.startswith(TAINT):
            tainted, _, effect = key.removeprefix(TAINT).rpartition(":")
            taints.append(Taint(tainted, value, effect))
        elif key in keys:
            labels[key] = value
    faults = tuple(reason for reason in reasons if reason.startswith((NOT_READY, CORDONED)))
    return Node(name, properties[UID], None, labels, tuple(taints), allocatable, faults, unhealthy)
