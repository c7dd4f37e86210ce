"""From an object, a list or a watch event to what it says about nodes, pods and devices."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from types import GeneratorType
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from rgraph._base.quoting import printable, quote
from rgraph._documents.fields import Fields, as_mapping, list_at, mapping_at, mismatch, text_at
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._dra.kinds import CLAIM, GROUP, KINDS, TEMPLATE
from rgraph.adapters.kubernetes._objects.nodes import Node, read_node
from rgraph.adapters.kubernetes._objects.pods import Pod, read_pod

_CORE = ("Node", "Pod")
_KINDS = (*_CORE, *KINDS)
_NAMESPACED = ("Pod", CLAIM, TEMPLATE)
_LISTS = ("List", *(f"{kind}List" for kind in _KINDS))
_CHANGES = ("ADDED", "MODIFIED", "DELETED")

_log = logging.getLogger("rgraph.adapters.kubernetes")


class _Identified(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def uid(self) -> str: ...
    @property
    def version(self) -> int | None: ...


T = TypeVar("T", bound=_Identified)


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


class Refusal(NamedTuple):
    """The server won't list one of DRA's kinds."""

    kind: str
    code: object
    reason: str


class Update(NamedTuple):
    nodes: Report[Node]
    pods: Report[Pod]
    devices: dict[str, Report[Any]]
    """By kind, for those of DRA's kinds that the message bears on."""
    refusal: Refusal | None = None

    def about(self, kind: str) -> Report[Any]:
        if kind in _CORE:
            return self.nodes if kind == "Node" else self.pods
        return self.devices.setdefault(kind, Report({}))


def read_message(message: object) -> Update:
    fields = as_mapping(message, "message")
    update = Update(Report({}), Report({}), {})
    kind = text_at(fields, "kind", "")
    if kind in _LISTS or (not kind and "items" in fields):
        _read_list(fields, kind or "List", update)
    elif not kind and "type" in fields:
        _read_event(fields, update)
    elif kind == "Status":
        return update._replace(refusal=_read_refusal(fields))
    elif _read_object(fields, "", update) not in _KINDS:
        raise mismatch("kind", "Node, Pod, one of DRA's kinds, or a list of them", kind)
    return update


def _read_refusal(status: Fields) -> Refusal:
    details = mapping_at(status, "details", "")
    for kind, about in KINDS.items():
        is_about = (details.get("group"), details.get("kind")) == (GROUP, about.resource)
        if is_about and not details.get("name"):  # with a name, it is about one object
            reason = printable(text_at(status, "message", ""), whole=True)
            return Refusal(kind, status.get("code"), reason or f"can't read {about.resource}")
    raise FormatError(f"message: the server refused: {quote(status.get('message'))}")


def _read_event(fields: Fields, update: Update) -> None:
    type = fields["type"]
    if type not in (*_CHANGES, "BOOKMARK", "ERROR"):
        raise mismatch("type", "ADDED, MODIFIED, DELETED, BOOKMARK or ERROR", type)
    item = as_mapping(fields.get("object"), "object")
    if type == "ERROR":
        _log.warning("the watch failed, so list again: %s", quote(item.get("message")))
    elif type in _CHANGES:
        if (kind := _read_object(item, "object", update)) not in _KINDS:
            raise mismatch("object.kind", "Node, Pod or one of DRA's kinds", kind)
        update.about(kind).event = type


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
        if found.removesuffix(f".{GROUP}") in _LISTS:
            raise FormatError(f"{place}: a {found} can't be inside a List; give its items")
    if of:
        update.about(of).page = page
        return
    # kubectl doesn't say what it was asked for, so its list speaks only for what it shows.
    for shown in (*_CORE, *update.devices):
        report = update.about(shown)
        # People keep claims and classes in manifests, which have no uids, and can only add.
        if not any(shown in _CORE or each.uid for each in report.objects.values()):
            continue
        report.page = page
        # With nodes it is a dump of the cluster, whose only pods may well be the system's.
        if shown in _NAMESPACED and not update.nodes.objects:
            namespaces = {name.partition("/")[0] for name in report.objects}
            report.page = page._replace(
                scope=f"{namespaces.pop()}/" if len(namespaces) == 1 else ""
            )


def _read_page(metadata: Fields) -> Page:
    remaining = metadata.get("remainingItemCount") or 0
    if not isinstance(remaining, int):
        raise mismatch("metadata.remainingItemCount", "a count", remaining)
    version = text_at(metadata, "resourceVersion", "metadata.")
    return Page(version, not text_at(metadata, "continue", "metadata."), remaining)


def _read_object(item: Fields, place: str, update: Update, default_kind: str = "") -> str:
    """Add it to the update if it is of a kind that is followed, and return its kind."""
    try:
        kind = _kind_of(item, default_kind)
        if kind == "Pod":
            pod = read_pod(item)
            update.pods.objects[pod.name] = pod
        elif kind == "Node":
            node = read_node(item)
            update.nodes.objects[node.name] = node
        elif kind in KINDS:
            record = KINDS[kind].read(item)
            update.about(kind).objects[record.name] = record
    except FormatError as error:
        raise FormatError(f"{_described(item, place)}: {error}") from None
    return kind


def _kind_of(item: Fields, default: str) -> str:
    if (kind := item.get("kind", default)) in _CORE and item.get("apiVersion", "v1") == "v1":
        return str(kind)
    kind = text_at(item, "kind", "") or default
    group, _, version = text_at(item, "apiVersion", "").rpartition("/")
    if kind in KINDS and group == GROUP:
        if version not in KINDS[kind].versions:
            raise mismatch("apiVersion", f"{GROUP}/v1", item["apiVersion"])
        return kind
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
