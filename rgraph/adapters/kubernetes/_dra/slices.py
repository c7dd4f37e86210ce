"""The devices that ResourceSlices offer, the pools that slices make up, and devices' taints.

Amounts are in billionths. A name without a domain is in the driver's, and is kept with it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeAlias, TypeVar

from rgraph._documents.fields import (
    Fields,
    as_count,
    as_flag,
    as_mapping,
    as_unicode,
    list_at,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._objects.fields import as_segment, read_identity, texts_at
from rgraph.adapters.kubernetes._objects.nodes import Node, Taint
from rgraph.adapters.kubernetes._objects.quantities import quantities_at
from rgraph.adapters.kubernetes._objects.selectors import NodeTerm, read_node_terms

K = TypeVar("K")

PoolId: TypeAlias = tuple[str, str]
"""The driver, and the pool's name."""
Counters: TypeAlias = Mapping[tuple[str, str], int]
"""By the name of the set, and of the counter."""
Groups: TypeAlias = Mapping[str, frozenset[str]]
"""Compatibility groups, by counter set. All the devices in use on a set must share one."""

SEMVER = re.compile(
    r"(0|[1-9][0-9]{0,18})\.(0|[1-9][0-9]{0,18})\.(0|[1-9][0-9]{0,18})"
    r"(?:-([0-9A-Za-z.-]{1,64}))?(?:\+[0-9A-Za-z.-]+)?"
)
INCOMPLETE, INVALID = "lacks a slice", "names a device twice"

_TYPES = ("string", "int", "bool", "version")
_BARRING = ("NoSchedule", "NoExecute")


class Reach(NamedTuple):
    """The nodes that can use something. With neither field, all can."""

    node: str = ""
    terms: tuple[NodeTerm, ...] | None = None

    def includes(self, node: Node) -> bool:
        if self.node:
            return self.node == node.name
        return self.terms is None or any(term.matches(node) for term in self.terms)


class Attribute(NamedTuple):
    type: str
    """One of `_TYPES`, or the same with a final `s` for a list."""
    value: object


class Capacity(NamedTuple):
    """One of a device's amounts, and the sizes that a share of it may have."""

    size: int
    default: int | None
    values: tuple[int, ...]
    least: int
    most: int | None
    step: int

    def share(self, wanted: int | None) -> int | None:
        """What a request takes, rounded up. None if the policy has no size that is enough."""
        if wanted is None:
            return self.size if self.default is None else self.default
        if self.values:
            return min((value for value in self.values if value >= wanted), default=None)
        amount = max(wanted, self.least)
        amount += (self.least - amount) % self.step
        return amount if self.most is None or amount <= self.most else None


class Device(NamedTuple):
    pool: PoolId
    name: str
    reach: Reach
    attributes: dict[str, Attribute]
    capacities: dict[str, Capacity]
    counters: Counters
    groups: Groups
    taints: tuple[Taint, ...]
    is_shareable: bool
    binds_to_node: bool


class Slice(NamedTuple):
    name: str
    uid: str
    version: int | None
    pool: PoolId
    generation: int
    slice_count: int
    reaches: tuple[Reach, ...]
    devices: tuple[Device, ...]
    counters: Counters


class Pool(NamedTuple):
    devices: dict[str, Device]
    counters: Counters
    reaches: tuple[Reach, ...]
    flaw: str
    """INCOMPLETE, INVALID or nothing."""


class TaintRule(NamedTuple):
    name: str
    uid: str
    version: int | None
    selector: tuple[str, ...]
    """A driver, a pool and a device. Each stands for any if it is empty."""
    taints: tuple[Taint, ...]

    def selects(self, device: Device) -> bool:
        names = zip(self.selector, (*device.pool, device.name), strict=True)
        return all(wanted in ("", name) for wanted, name in names)


def pool_of(slices: Collection[Slice]) -> Pool:
    """Only the slices of the newest generation count."""
    newest = max(each.generation for each in slices)
    current = sorted((s for s in slices if s.generation == newest), key=lambda s: s.name)
    listed = [device for each in current for device in each.devices]
    devices = {device.name: device for device in listed}
    flaw = INCOMPLETE if len(current) != current[0].slice_count else ""
    return Pool(
        devices,
        {name: amount for each in current for name, amount in each.counters.items()},
        tuple(dict.fromkeys(reach for each in current for reach in each.reaches)),
        INVALID if len(devices) < len(listed) else flaw,
    )


def shared_groups(
    own: Mapping[K, frozenset[str]], others: Mapping[K, frozenset[str]]
) -> dict[K, frozenset[str]]:
    """On each of a device's counter sets, those of its groups that the others there are in too."""
    return {key: groups & others.get(key, groups) for key, groups in own.items()}


def in_domain(name: str, driver: str) -> str:
    return name if "/" in name else f"{driver}/{name}"


def name_at(fields: Fields, key: str, place: str) -> str:
    if not (name := text_at(fields, key, place)):
        raise mismatch(place + key, "a name", fields.get(key))
    return name


def flag_at(fields: Fields, key: str, place: str) -> bool:
    return fields.get(key) is not None and as_flag(fields[key], place + key)


def read_slice(item: Fields) -> Slice:
    identity, spec = read_identity(item), mapping_at(item, "spec", "")
    about = mapping_at(spec, "pool", "spec.")
    driver = as_segment(name_at(spec, "driver", "spec."), "spec.driver")
    pool = driver, name_at(about, "name", "spec.pool.")
    reach = None if flag_at(spec, "perDeviceNodeSelection", "spec.") else _reach(spec, "spec.")
    devices = tuple(_device(pool, reach, *found) for found in mappings_at(spec, "devices", "spec."))
    return Slice(
        *identity,
        pool,
        as_count(about.get("generation") or 0, "spec.pool.generation"),
        as_count(about.get("resourceSliceCount"), "spec.pool.resourceSliceCount"),
        tuple(device.reach for device in devices) if reach is None else (reach,),
        devices,
        _counters(spec, "sharedCounters", "name", "spec."),
    )


def read_taint_rule(item: Fields) -> TaintRule:
    spec, here = mapping_at(item, "spec", ""), "spec.deviceSelector."
    selector = mapping_at(spec, "deviceSelector", "spec.")
    for key in "deviceClassName", "selectors":  # only in the first alpha versions
        if selector.get(key):
            raise FormatError(f"{here}{key}: only driver, pool and device can be followed")
    taints = _taints([(mapping_at(spec, "taint", "spec."), "spec.taint.")])
    return TaintRule(
        *read_identity(item),
        tuple(text_at(selector, key, here) for key in ("driver", "pool", "device")),
        () if spec.get("deviceSelector") is None else taints,
    )


def _reach(fields: Fields, place: str) -> Reach:
    reach = Reach(
        as_segment(text_at(fields, "nodeName", place), place + "nodeName"),
        read_node_terms(fields, "nodeSelector", place),
    )
    if bool(reach.node) + (reach.terms is not None) + flag_at(fields, "allNodes", place) != 1:
        raise FormatError(f"{place[:-1]}: it needs just one of nodeName, nodeSelector and allNodes")
    return reach


def _device(pool: PoolId, reach: Reach | None, fields: Fields, place: str) -> Device:
    name = as_segment(name_at(fields, "name", place), place + "name")
    if "basic" in fields:  # as in v1beta1
        fields, place = mapping_at(fields, "basic", place), place + "basic."
    attributes, capacities = (_entries(fields, key, place) for key in ("attributes", "capacity"))
    return Device(
        pool,
        name,
        _reach(fields, place) if reach is None else reach,
        {in_domain(key, pool[0]): _attribute(*entry) for key, entry in attributes.items()},
        {in_domain(key, pool[0]): _capacity(*entry) for key, entry in capacities.items()},
        _counters(fields, "consumesCounters", "counterSet", place),
        _groups(fields, place),
        _taints(mappings_at(fields, "taints", place)),
        flag_at(fields, "allowMultipleAllocations", place),
        flag_at(fields, "bindsToNode", place),
    )


def _entries(parent: Fields, key: str, place: str) -> dict[str, tuple[Fields, str]]:
    """The mappings in a mapping, each with its place."""
    entries, here = {}, place + key
    for name, entry in mapping_at(parent, key, place).items():
        if not as_unicode(name, here).isprintable():
            raise mismatch(here, "a name", name)
        entries[name] = as_mapping(entry, f"{here}.{name}"), f"{here}.{name}."
    return entries


def _attribute(fields: Fields, place: str) -> Attribute:
    for type in _TYPES:
        if fields.get(type) is not None:
            return Attribute(type, _value(type, fields[type], place + type))
        if values := list_at(fields, key := f"{type}s", place):
            return Attribute(key, tuple(_value(type, value, place + key) for value in values))
    raise mismatch(place[:-1], f"one of {', '.join(_TYPES)}", fields)


def _value(kind: str, value: object, place: str) -> object:
    if kind == "bool":
        return as_flag(value, place)
    if kind == "int":
        if type(value) is not int or not -(2**63) <= value < 2**63:
            raise mismatch(place, "an integer", value)
        return value
    text = as_unicode(value, place)
    if kind == "version" and not SEMVER.fullmatch(text):
        raise mismatch(place, "a version such as 1.2.3", value)
    return text


def _amount(value: object, place: str) -> int:
    parent, _, key = place.rpartition(".")
    return quantities_at({parent: {key: value}}, parent, "")[key]


def _capacity(fields: Fields, place: str) -> Capacity:
    policy, here = mapping_at(fields, "requestPolicy", place), place + "requestPolicy."
    bounds = quantities_at(policy, "validRange", here)
    default = policy.get("default")
    return Capacity(
        _amount(fields.get("value"), place + "value"),
        None if default is None else _amount(default, here + "default"),
        tuple(_amount(each, here + "validValues") for each in list_at(policy, "validValues", here)),
        bounds.get("min", 0),
        bounds.get("max"),
        bounds.get("step") or 1,
    )


def _counters(parent: Fields, key: str, named_by: str, place: str) -> Counters:
    return {
        (name_at(fields, named_by, here), name): _amount(counter.get("value"), inside + "value")
        for fields, here in mappings_at(parent, key, place)
        for name, (counter, inside) in _entries(fields, "counters", here).items()
    }


def _groups(device: Fields, place: str) -> Groups:
    """Devices that name no group go only with each other, so they are in one with no name."""
    return {
        fields["counterSet"]: frozenset(texts_at(fields, "compatibilityGroups", here) or [""])
        for fields, here in mappings_at(device, "consumesCounters", place)
    }


def _taints(listed: list[tuple[Fields, str]]) -> tuple[Taint, ...]:
    """Those that keep claims off. The API says to take any unknown effect as None."""
    taints = (
        Taint(*(text_at(fields, key, here) for key in Taint._fields)) for fields, here in listed
    )
    return tuple(taint for taint in taints if taint.effect in _BARRING)
