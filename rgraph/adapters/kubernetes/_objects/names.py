"""What Kubernetes' resources, levels and pods are called in a graph.

The names are short enough to type in a shape, and no two things share one.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rgraph._requests.resources import SLOT_TYPES
from rgraph._terms import NODE_TYPES
from rgraph.adapters.kubernetes._objects.nodes import Node

HOSTNAME = "kubernetes.io/hostname"
UNLABELLED = "unlabelled"
"""The type of the vertex that stands in for a level whose label a node lacks."""
SOURCE = "kubernetes"
"""Of the outages that the adapter makes."""
POD = "pod/"
"""What the id of a pod's job starts with."""

_WELL_KNOWN_LEVELS = (
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    "cloud.google.com/gce-topology-block",
    "cloud.google.com/gce-topology-subblock",
    "cloud.google.com/gke-tpu-partition-4x4x4-id",
    *(f"topology.k8s.aws/network-node-layer-{layer}" for layer in (1, 2, 3)),
)
_AROUND_LEVEL = re.compile(r"^(.*/)?(.*topology-|gke-tpu-|network-node-)?|-id$")

_SHORT_TYPES = {"nvidia.com/gpu": "gpu", "google.com/tpu": "tpu"}
_LONG_NAMES = {type: name for name, type in _SHORT_TYPES.items()}
_IN_BYTES = re.compile(r"memory|ephemeral-storage|hugepages-.*")
_STANDARD = re.compile(rf"cpu|pods|attachable-volumes-.*|{_IN_BYTES.pattern}")
_RESERVED = {"", "cluster", UNLABELLED, *NODE_TYPES, *SLOT_TYPES, *_LONG_NAMES}


@lru_cache(maxsize=4096)
def resource_type(name: str) -> str:
    if ("/" in name or _STANDARD.fullmatch(name)) and ":" not in name:
        return _SHORT_TYPES.get(name, name)
    return f"resource:{name}"


def resource_name(type: str) -> str | None:
    """The reverse of `resource_type`. None for a type that no resource has."""
    name = _LONG_NAMES.get(type, type).removeprefix("resource:")
    return name if resource_type(name) == type else None


def resource_unit(name: str) -> str:
    return "m" if name == "cpu" else "B" if _IN_BYTES.fullmatch(name) else ""


def level_types(levels: Sequence[str]) -> dict[str, str]:
    """The vertex type for each label key. A last level of host names is the nodes themselves."""
    short = [_AROUND_LEVEL.sub("", key).replace("partition-4x4x4", "partition") for key in levels]
    types = {
        key: type if short.count(type) == 1 and _is_spare(type) else f"label:{key}"
        for key, type in zip(levels, short, strict=True)
    }
    if levels and levels[-1] == HOSTNAME:
        types[HOSTNAME] = "node"
    return types


def _is_spare(type: str) -> bool:
    return not (type in _RESERVED or ":" in type or _STANDARD.fullmatch(type))


def default_levels(nodes: Iterable[Node]) -> tuple[str, ...]:
    """The well-known topology labels that any of the nodes has, widest first."""
    keys = {key for node in nodes for key in node.labels}
    return tuple(key for key in _WELL_KNOWN_LEVELS if key in keys)
