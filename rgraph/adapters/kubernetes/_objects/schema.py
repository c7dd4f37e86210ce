"""Parses a list one item at a time, and only the fields that `messages` reads.

Parsed whole, 150,000 pods take twice as long. A field that is read must be added here.
"""

from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

from msgspec import MsgspecError, Raw
from msgspec.json import Decoder

from rgraph._documents import Document, parse_json
from rgraph.adapters.kubernetes._dra.kinds import KINDS


class _Owner(TypedDict, total=False):
    kind: Any


class _Metadata(TypedDict, total=False):
    name: Any
    namespace: Any
    uid: Any
    resourceVersion: Any
    ownerReferences: list[_Owner]
    labels: Any
    deletionTimestamp: Any


class _Container(TypedDict, total=False):
    """Or its status."""

    name: Any
    restartPolicy: Any
    resources: Any
    allocatedResources: Any
    ports: Any


class _Condition(TypedDict, total=False):
    type: Any
    status: Any
    reason: Any


class _Affinity(TypedDict, total=False):
    podAntiAffinity: Any


class _Spec(TypedDict, total=False):
    taints: Any
    unschedulable: Any
    nodeName: Any
    containers: list[_Container]
    initContainers: list[_Container]
    resources: Any
    overhead: Any
    hostNetwork: Any
    affinity: _Affinity
    priority: Any


class _Status(TypedDict, total=False):
    conditions: list[_Condition]
    allocatable: Any
    capacity: Any
    resources: Any
    allocatedResources: Any
    nominatedNodeName: Any
    extendedResourceClaimStatus: Any
    nodeInfo: Any
    phase: Any
    containerStatuses: list[_Container]
    initContainerStatuses: list[_Container]


class _Object(TypedDict, total=False):
    apiVersion: Any
    kind: Any
    metadata: _Metadata
    spec: _Spec
    status: _Status


class _List(TypedDict):
    kind: str
    metadata: NotRequired[Any]
    items: list[Raw]


def parse_list(document: Document) -> dict[str, Any]:
    """Its `items` is a generator."""
    parsed = parse_json(document, _List)
    return {**parsed, "items": _parse_items(parsed["items"])}


def _parse_items(items: list[Raw]) -> Iterator[Any]:
    decoder = Decoder(_Object)
    for index, text in enumerate(items):
        try:
            item = decoder.decode(text)
        except (MsgspecError, RecursionError):  # it is of another kind, or the reader will say why
            item = None
        if item is None or str(item.get("kind")) in KINDS:  # DRA's objects are read whole
            item = parse_json(Document(f"items[{index}]", bytes(text)))
        yield item
