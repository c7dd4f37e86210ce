"""Ray's resources: what their names mean, and how their amounts are counted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import TypeAlias

from rgraph._terms import NODE_TYPES, NOT_IN_PROPERTIES
from rgraph.elastic._values import COMPARTMENT

Bundle: TypeAlias = Mapping[str, Decimal]
"""Amounts by vertex type. They are decimals, so that 0.29 is 2,900 steps and not 2,899."""

STEPS = 10_000  # Ray's own resolution
ACCELERATOR = "accelerator_type:"
OF_A_NODE = "node:"
"""Starts the name of a resource that stands for a node, such as `node:10.0.0.1`."""
OF_A_GROUP = re.compile(r".+_group_(?:\d+_)?([0-9a-f]{36})")
"""Repeats what a placement group has already taken."""

_IMPLICIT = "node:__internal_implicit_resource_"
_IN_BYTES = ("memory", "object_store_memory")
_RESERVED = (*NODE_TYPES, "cluster", "slot", COMPARTMENT)
_DEVICES = ("GPU", "TPU", "NPU", "HPU", "neuron_cores", "RBLN", "FURIOSA", "TTNPU", "MBLT", "MLU")
"""Ray's default "unit instance" resources, of which a fraction must come from one device."""


def type_of(name: str) -> str:
    return f"resource:{name}" if name in _RESERVED else name


def unit_of(type: str) -> str:
    return "B" if type in _IN_BYTES else f"1/{STEPS}"


def units(type: str, amount: Decimal) -> int:
    return int(amount if type in _IN_BYTES else amount * STEPS)


def rounded(type: str, amount: Decimal) -> Decimal:
    """As Ray counts a request, so that three thirds fit in one."""
    return amount if type in _IN_BYTES else Decimal(max(1, units(type, amount))) / STEPS


def is_implicit(type: str) -> bool:
    """Whether every node has 1 without saying so. Serve limits replicas per node with these."""
    return type.startswith(_IMPLICIT)


def is_property(label: str) -> bool:
    return bool(label) and label.isprintable() and set(label).isdisjoint(NOT_IN_PROPERTIES + "=")


def total(bundles: Iterable[Bundle]) -> Bundle:
    """What bundles need of a node that they share."""
    shares: dict[str, list[Decimal]] = {}
    for bundle in bundles:
        for type, amount in bundle.items():
            shares.setdefault(type, []).append(amount)
    return {
        type: _devices_for(each) if type in _DEVICES else sum(each, Decimal())
        for type, each in shares.items()
    }


def _devices_for(shares: list[Decimal]) -> Decimal:
    """Three shares of 0.6 need three devices. Like Ray, it puts each where it fits most tightly."""
    whole = sum((share for share in shares if share >= 1), Decimal())
    loads: list[Decimal] = []
    for share in (share for share in shares if share < 1):
        if load := max((load for load in loads if load + share <= 1), default=Decimal()):
            loads.remove(load)
        loads.append(load + share)
    return loads[0] if len(loads) == 1 and not whole else whole + len(loads)
