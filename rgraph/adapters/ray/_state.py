"""Reads Ray's ClusterResourceState, as protobuf's JSON spells it.

There, a field that is 0 or empty is left out, 64-bit integers are text, and ids are in base64.
"""

from __future__ import annotations

import base64
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from rgraph._base.quoting import printable
from rgraph._documents.fields import (
    Fields,
    as_amount,
    as_count,
    as_list,
    as_mapping,
    as_name,
    as_unicode,
    at,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph._mirror.reports import Machine
from rgraph._terms import NODE_TYPES, NOT_IN_PROPERTIES
from rgraph.elastic import Demand

_STEPS = 10_000  # Ray's own resolution
_IN_BYTES = ("memory", "object_store_memory")
_RESERVED = (*NODE_TYPES, "cluster", "slot")
_FAULTS = {"RUNNING": [], "IDLE": [], "DRAINING": ["draining"], "DEAD": ["dead"]}

_UNSIZED_WORK = {"ray:work": 1}
"""Charged to a node that is not idle but uses nothing, as a running actor does by default."""

_ACCELERATOR = "accelerator_type:"
_EVERYWHERE = "node:__internal_implicit_resource_"
_OF_ONE_PLACE = re.compile(r"node:.*|.+_group_(?:\d+_)?[0-9a-f]{36}")
"""Stands for one node, or repeats what a placement group has already taken."""


class State(NamedTuple):
    machines: dict[str, Machine]
    demand: list[Demand]


def unit_of(type: str) -> str:
    return "B" if type in _IN_BYTES else f"1/{_STEPS}"


def read_state(message: object) -> State:
    state = as_mapping(message, "message", required=("node_states",))
    if not as_list(state["node_states"], "node_states"):
        raise mismatch("node_states", "at least the head node", state["node_states"])
    machines = {}
    for node, place in mappings_at(state, "node_states", ""):
        if (host := _read_id(node.get("node_id"), f"{place}node_id")) in machines:
            raise FormatError(f"{place}node_id: the node {printable(host)} is repeated")
        machines[host] = _read_node(node, host, place)
    return State(machines, [*_read_requests(state), *_read_gangs(state)])


def _read_id(value: object, place: str) -> str:
    if isinstance(value, str) and value:
        if re.fullmatch("[0-9a-f]{56}", value):
            return value
        with suppress(ValueError):
            return base64.b64decode(value, validate=True).hex()
    raise mismatch(place, "a node id in base64 or hex", value)


def _read_node(node: Fields, host: str, place: str) -> Machine:
    if (faults := _FAULTS.get(status := text_at(node, "status", place))) is None:
        raise mismatch(f"{place}status", f"one of {', '.join(_FAULTS)}", node.get("status"))
    if "dead" in faults:
        return Machine({}, {}, faults, {})
    totals = _amounts_at(node, "total_resources", place)
    sizes, free = _units(totals), _units(_amounts_at(node, "available_resources", place))
    used = Counter(sizes) - Counter(free)
    labels = {name: "" for name in totals if name.startswith(_ACCELERATOR)}
    for name, value in mapping_at(node, "labels", place).items():
        here = f"{place}labels"
        labels[name] = as_unicode(value, f"{here}.{printable(as_name(name, here))}")
    return Machine(
        sizes,
        {host: used if used or status == "IDLE" else _UNSIZED_WORK},
        faults,
        {name: value for name, value in labels.items() if set(name).isdisjoint(NOT_IN_PROPERTIES)},
    )


def _amounts_at(parent: Fields, key: str, place: str) -> dict[str, Decimal]:
    """Decimals, so that 0.29 is 2,900 steps and not 2,899."""
    return {
        as_name(name, place + key): Decimal(
            repr(as_amount(amount, f"{place}{key}.{printable(name)}"))
        )
        for name, amount in mapping_at(parent, key, place).items()
    }


def _real(amounts: Mapping[str, Decimal]) -> dict[str, Decimal]:
    """What is consumed, by vertex type."""
    return {
        f"resource:{name}" if name in _RESERVED else name: amount
        for name, amount in amounts.items()
        if amount and not (name.startswith(_ACCELERATOR) or _OF_ONE_PLACE.fullmatch(name))
    }


def _units(amounts: Mapping[str, Decimal]) -> dict[str, int]:
    return {
        type: int(amount if type in _IN_BYTES else amount * _STEPS)
        for type, amount in _real(amounts).items()
    }


def _read_requests(state: Fields) -> Iterator[Demand]:
    for entry, place in mappings_at(state, "pending_resource_requests", ""):
        request = mapping_at(entry, "request", place)
        count = entry.get("count", 0)
        if isinstance(count, str) and re.fullmatch("[0-9]{1,19}", count):
            count = int(count)
        if (count := as_count(count, f"{place}count")) and (
            shape := _read_bundle(request, f"{place}request.")
        ):
            yield _demand(shape, count, None, place)


def _read_gangs(state: Fields) -> Iterator[Demand]:
    """The unplaced bundles of placement groups. Those that must share a node are one demand."""
    for gang, place in mappings_at(state, "pending_gang_resource_requests", ""):
        group = text_at(gang, "details", place).partition(":")[0]
        together: Counter[str] = Counter()
        shapes: list[Mapping[str, Decimal | int]] = [together]
        for bundle, here in _bundles_of(gang, place):
            constraints = mappings_at(bundle, "placement_constraints", here)
            if any("affinity" in constraint for constraint, _ in constraints):
                together.update(_read_bundle(bundle, here))
            else:
                shapes.append(_read_bundle(bundle, here))
        for index, shape in enumerate(filter(None, shapes)):
            yield _demand(shape, 1, f"{group}/{index}" if group else None, place)


def _bundles_of(gang: Fields, place: str) -> list[tuple[Fields, str]]:
    """Ray is moving them from `requests` to `bundle_selectors`, whose first is the first choice."""
    for selector, here in mappings_at(gang, "bundle_selectors", place):
        return mappings_at(selector, "resource_requests", here)
    return mappings_at(gang, "requests", place)


def _read_bundle(request: Fields, place: str) -> dict[str, Decimal]:
    """Empty if it waits for one node or placement group, since then no new node would help."""
    amounts = _amounts_at(request, "resources_bundle", place)
    if any(_OF_ONE_PLACE.fullmatch(name) and not name.startswith(_EVERYWHERE) for name in amounts):
        return {}
    return _real(amounts)


def _demand(shape: Mapping[str, Decimal | int], count: int, id: str | None, place: str) -> Demand:
    with at(place[:-1]):
        resources = {name: int(n) if n == int(n) else float(n) for name, n in shape.items()}
        return Demand(resources, count, id=id)
