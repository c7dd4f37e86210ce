"""Parses just those fields of a list that `messages` reads, in half the time of them all.

A field that is read must be added here.
"""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from rgraph._documents import Document, parse_json


class _Metadata(TypedDict, total=False):
    name: Any
    namespace: Any
    uid: Any
    resourceVersion: Any
    labels: Any


class _Container(TypedDict, total=False):
    """Or its status."""

    name: Any
    restartPolicy: Any
    resources: Any
    allocatedResources: Any


class _Condition(TypedDict, total=False):
    type: Any
    status: Any
    reason: Any


class _Spec(TypedDict, total=False):
    taints: Any
    unschedulable: Any
    nodeName: Any
    containers: list[_Container]
    initContainers: list[_Container]
    resources: Any
    overhead: Any


class _Status(TypedDict, total=False):
    conditions: list[_Condition]
    allocatable: Any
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
    items: list[_Object]


def parse_list(document: Document) -> Mapping[str, Any]:
    return parse_json(document, _List)
