"""Reads Ray's ClusterResourceState, as protobuf's JSON spells it.

There, a field that is 0 or empty is left out, 64-bit integers are text, and ids are in base64.
Each node is read alone. One that can't be read is down, and busy, since it may have work.
"""

from __future__ import annotations

import base64
import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from rgraph._base.quoting import printable
from rgraph._documents.fields import (
    Fields,
    as_amount,
    as_list,
    as_mapping,
    as_text,
    as_unicode,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph._mirror.limits import MAX_KINDS
from rgraph._mirror.reports import Machine
from rgraph._terms import MAX_COUNT
from rgraph.adapters.ray._demand import read_demand
from rgraph.adapters.ray._resources import (
    ACCELERATOR,
    OF_A_GROUP,
    OF_A_NODE,
    STEPS,
    is_implicit,
    is_property,
    type_of,
    units,
)
from rgraph.elastic import Demand

GROUP_LABEL = "_PG_"
"""With a placement group's id, it marks the nodes that have a bundle of that group."""

_FAULTS = {"RUNNING": [], "IDLE": [], "DRAINING": ["draining"], "DEAD": ["dead"]}
_MOST_ASKED = MAX_KINDS // 4
_UNSIZED_WORK = {"ray:work": 1}
"""Charged to a node that is not idle but uses nothing, as a running actor does by default."""


class State(NamedTuple):
    machines: dict[str, Machine]
    demand: list[Demand]


def read_state(message: object) -> State:
    state = as_mapping(message, "message", required=("node_states",))
    if not as_list(state["node_states"], "node_states"):
        raise mismatch("node_states", "at least the head node", state["node_states"])
    nodes = {}
    for node, place in mappings_at(state, "node_states", ""):
        if (host := _read_id(node.get("node_id"), f"{place}node_id")) in nodes:
            raise FormatError(f"{place}node_id: the node {printable(host)} is repeated")
        nodes[host] = node, place
    demand = read_demand(state, {x for node, _ in nodes.values() for x in _group_labels(node)})
    asked: set[str] = set()
    demand = [_admit(each, asked) for each in demand]
    implicit = sorted(filter(is_implicit, asked))
    # A pool stops here, so that no total overflows, with the last report's still in the graph.
    most = MAX_COUNT // (8 * max(len(nodes), 1024))
    machines = {}
    for host, (node, place) in nodes.items():
        try:
            machines[host] = _read_node(node, host, place, asked, implicit, most)
        except FormatError as error:
            machines[host] = _unreadable(host, str(error))
    return State(_within_kinds(machines), demand)


def _admit(demand: Demand, asked: set[str]) -> Demand:
    """Add its `node:` resources to those `asked` for, or refuse it if that makes too many."""
    new = {type for type in demand.resources if type.startswith(OF_A_NODE)} - asked
    if len(asked) + len(new) <= _MOST_ASKED:
        asked |= new
        return demand
    return Demand._of(
        demand.resources,
        demand.count,
        id=demand.id,
        group=demand.group,
        floor=demand.floor,
        refusal=f"unreadable: over {_MOST_ASKED} `node:` resources are asked for at once",
    )


def _read_id(value: object, place: str) -> str:
    if isinstance(value, str) and value:
        if re.fullmatch("[0-9a-f]{56}", value):
            return value
        with suppress(ValueError):
            return base64.b64decode(value, validate=True).hex()
    raise mismatch(place, "a node id in base64 or hex", value)


def _read_node(
    node: Fields, host: str, place: str, asked: Set[str], implicit: Sequence[str], most: int
) -> Machine:
    """Each node has `node:` resources of its own, so only those `asked` for are pools."""
    if (faults := _FAULTS.get(status := text_at(node, "status", place))) is None:
        raise mismatch(f"{place}status", f"one of {', '.join(_FAULTS)}", node.get("status"))
    if "dead" in faults:
        return Machine({}, {}, faults, {})
    sizes = _units_at(node, "total_resources", place, asked, most)
    free = _units_at(node, "available_resources", place, asked, most)
    for type in implicit:
        if type not in sizes:  # it is listed as available only while some is in use
            sizes[type] = STEPS
            free.setdefault(type, STEPS)
    used = Counter(sizes) - Counter(free)
    labels = {type: "" for type in sizes if type.startswith(ACCELERATOR)}
    for name, value in mapping_at(node, "labels", place).items():
        here = f"{place}labels"
        labels[name] = as_unicode(value, f"{here}.{printable(as_text(name, here))}")
    labels |= dict.fromkeys(_group_labels(node), "")
    return Machine(
        {type: size for type, size in sizes.items() if size},
        {host: used if used or status == "IDLE" else _UNSIZED_WORK},
        faults,
        {name: value for name, value in labels.items() if is_property(name)},
    )


def _units_at(node: Fields, key: str, place: str, asked: Set[str], most: int) -> dict[str, int]:
    """By vertex type. A name that can't be one is left out, and demand for it is refused."""
    found = {}
    for name, amount in mapping_at(node, key, place).items():
        amount = as_amount(amount, f"{place}{key}.{printable(name)}")
        type = type_of(as_text(name, place + key))
        is_real = not (type.startswith(OF_A_NODE) or OF_A_GROUP.fullmatch(type))
        if type and type.isprintable() and (is_real or type in asked):
            found[type] = min(units(type, Decimal(repr(amount))), most)
    return found


def _group_labels(node: Fields) -> list[str]:
    labels = node.get("dynamic_labels")
    names = map(str, labels) if isinstance(labels, Mapping) else ()
    return [name for name in names if name.startswith(GROUP_LABEL) and is_property(name)]


def _unreadable(host: str, reason: str) -> Machine:
    return Machine({}, {host: _UNSIZED_WORK}, [f"unreadable: {reason}"], {})


def _within_kinds(machines: dict[str, Machine]) -> dict[str, Machine]:
    """Leave unread the nodes with the most kinds of resource, if a graph can't take them all."""
    amounts = (x for each in machines.values() for x in (each.sizes, *(each.usage or {}).values()))
    if len(set().union(*amounts)) <= MAX_KINDS:
        return machines
    kinds = set(_UNSIZED_WORK)
    for host in sorted(machines, key=lambda host: (len(machines[host].sizes), host)):
        new = machines[host].sizes.keys() - kinds
        if len(kinds) + len(new) > MAX_KINDS:
            reason = f"it brings the kinds of resource to over {MAX_KINDS}"
            machines[host] = _unreadable(host, reason)
        else:
            kinds |= new
    return machines
