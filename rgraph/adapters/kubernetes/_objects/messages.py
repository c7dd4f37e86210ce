"""From an object, a list or a watch event to what it says about nodes and about pods."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from types import GeneratorType
from typing import Generic, NamedTuple, TypeVar

from rgraph._base.quoting import printable, quote
from rgraph._documents.fields import Fields, as_mapping, list_at, mapping_at, mismatch, text_at
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._objects.nodes import Node, read_node
from rgraph.adapters.kubernetes._objects.pods import Pod, read_pod

T = TypeVar("T", Node, Pod)

_KINDS = ("Node", "Pod")
_LISTS = ("List", "NodeList", "PodList")
_CHANGES = ("ADDED", "MODIFIED", "DELETED")

_log = logging.getLogger("rgraph.adapters.kubernetes")


class Page(NamedTuple):
    """A list, or one page of it."""

    version: str
    is_last: bool
    remaining: int
    """How many items later pages have, or 0 if the server didn't say."""
    scope: str = ""
    """It speaks for the names that start with this."""


@dataclass(slots=True)
class Report(Generic[T]):
    """What a message says about one kind of object."""

    objects: dict[str, T]
    event: str = ""
    """The type of the watch event, if it is one."""
    page: Page | None = None


class Update(NamedTuple):
    nodes: Report[Node]
    pods: Report[Pod]


def read_message(message: object) -> Update:
    fields = as_mapping(message, "message")
    update = Update(Report({}), Report({}))
    kind = text_at(fields, "kind", "")
    if kind in _LISTS or (not kind and "items" in fields):
        _read_list(fields, kind or "List", update)
    elif not kind and "type" in fields:
        _read_event(fields, update)
    elif kind == "Status":
        raise FormatError(f"message: the server refused: {quote(fields.get('message'))}")
    elif _read_object(fields, "", update) not in _KINDS:
        raise mismatch("kind", "Node, Pod, NodeList, PodList or List", kind)
    return update


def _read_event(fields: Fields, update: Update) -> None:
    type = fields["type"]
    if type not in (*_CHANGES, "BOOKMARK", "ERROR"):
        raise mismatch("type", "ADDED, MODIFIED, DELETED, BOOKMARK or ERROR", type)
    item = as_mapping(fields.get("object"), "object")
    if type == "ERROR":
        _log.warning("the watch failed, so list again: %s", quote(item.get("message")))
    elif type in _CHANGES:
        update.nodes.event = update.pods.event = type
        if (kind := _read_object(item, "object", update)) not in _KINDS:
            raise mismatch("object.kind", "Node or Pod", kind)


def _read_list(fields: Fields, kind: str, update: Update) -> None:
    page = _read_page(mapping_at(fields, "metadata", ""))
    of = kind.removesuffix("List")
    items = as_mapping(fields, "message", required=("items",))["items"]
    if not isinstance(items, GeneratorType):  # as from `parse_list`
        items = list_at(fields, "items", "")
    for index, item in enumerate(items):
        place = f"items[{index}]"
        checked = item if type(item) is dict else as_mapping(item, place)
        found = _read_object(checked, place, update, of)
        if of and found != of:
            raise mismatch(f"{place}.kind", of, found)
        if found in _LISTS:
            raise FormatError(f"{place}: a {found} can't be inside a List; give its items")
    if of:
        (update.nodes if of == "Node" else update.pods).page = page
        return
    # kubectl doesn't say what it was asked for, so its list speaks only for what it shows.
    if update.nodes.objects:
        update.nodes.page = page
    if namespaces := {name.partition("/")[0] for name in update.pods.objects}:
        # With nodes it is a dump of the cluster, whose only pods may well be the system's.
        scope = f"{namespaces.pop()}/" if len(namespaces) == 1 and not update.nodes.objects else ""
        update.pods.page = page._replace(scope=scope)


def _read_page(metadata: Fields) -> Page:
    remaining = metadata.get("remainingItemCount") or 0
    if not isinstance(remaining, int):
        raise mismatch("metadata.remainingItemCount", "a count", remaining)
    version = text_at(metadata, "resourceVersion", "metadata.")
    return Page(version, not text_at(metadata, "continue", "metadata."), remaining)


def _read_object(item: Fields, place: str, update: Update, default_kind: str = "") -> str:
    """Add it to the update if it is a Node or a Pod, and return its kind."""
    try:
        kind = _kind_of(item, default_kind)
        if kind == "Pod":
            pod = read_pod(item)
            update.pods.objects[pod.name] = pod
        elif kind == "Node":
            node = read_node(item)
            update.nodes.objects[node.name] = node
    except FormatError as error:
        raise FormatError(f"{_described(item, place)}: {error}") from None
    return kind


def _kind_of(item: Fields, default: str) -> str:
    if (kind := item.get("kind", default)) in _KINDS and item.get("apiVersion", "v1") == "v1":
        return str(kind)
    kind = text_at(item, "kind", "") or default
    group, _, _ = text_at(item, "apiVersion", "").rpartition("/")
    if kind and group:
        return f"{kind}.{group}"  # as kubectl spells it; other groups have a Node too
    if kind in _KINDS:
        return kind
    apparent = _apparent_kind(item)
    if kind and apparent:
        raise mismatch("kind", apparent, kind)
    if not (kind or apparent):
        raise FormatError("it has no `kind`, and doesn't look like a Node or a Pod")
    return kind or apparent


def _apparent_kind(item: Fields) -> str:
    if "containers" in mapping_at(item, "spec", ""):
        return "Pod"
    status = mapping_at(item, "status", "")
    return "Node" if "allocatable" in status or "nodeInfo" in status else ""


def _described(item: Fields, place: str) -> str:
    metadata = item.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    if not (name and isinstance(name, str)):
        return place or "message"
    return f"{place} ({printable(name)})" if place else printable(name)
