"""Reads what waits in a ClusterResourceState: tasks, placement groups and the floor.

Each entry is read alone. One that is malformed, or asks what the planner can't obey, becomes a
refusal, which every plan lists as unmet with the reason.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from rgraph._base.quoting import printable
from rgraph._documents.fields import (
    Fields,
    as_amount,
    as_count,
    as_mapping,
    as_name,
    as_unicode,
    at,
    list_at,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph.adapters.ray._resources import (
    OF_A_GROUP,
    Bundle,
    is_implicit,
    is_property,
    rounded,
    total,
    type_of,
)
from rgraph.elastic import Demand

Conditions: TypeAlias = list[dict[str, Any]]
"""Constraints (RFC 31) that must all hold."""

# A field that a later Ray adds to one of these may bear on placement, so it is not passed over.
_OF_A_REQUEST = ("resources_bundle", "placement_constraints", "label_selectors")
_OF_A_SELECTOR = ("resource_requests", "locality_requirement")
_OPERATORS = ("LABEL_OPERATOR_IN", "LABEL_OPERATOR_NOT_IN")
_PREFERENCES = ("", "PACK", "SPREAD")
"""Strategies that give way when they can't be met. PACK is 0, and so is left out."""


class _Request(NamedTuple):
    bundle: Bundle
    selectors: list[Conditions]
    """The first choice and its fallbacks. There is at least one."""
    affinity: str | None
    """It shares a node with the others that have this label."""
    apart: bool


def read_demand(state: Fields, labels: Set[str]) -> list[Demand]:
    """`labels` are the dynamic ones, which mark the nodes that placement groups are on."""
    demand: list[Demand] = []
    for entry, place in mappings_at(state, "pending_resource_requests", ""):
        demand += _read_tasks(entry, place, labels, floor=False)
    for gang, place in mappings_at(state, "pending_gang_resource_requests", ""):
        demand += _read_gang(gang, place, labels)
    floors: Counter[Demand] = Counter()
    for floor, place in mappings_at(state, "cluster_resource_constraints", ""):
        counts: Counter[Demand] = Counter()
        for entry, here in mappings_at(floor, "resource_requests", place):
            for each in _read_tasks(entry, here, labels, floor=True):
                counts[each._with_count(1)] += each.count
        floors |= counts  # the same nodes may meet several floors
    return demand + [each._with_count(count) for each, count in floors.items()]


def _read_tasks(entry: Fields, place: str, labels: Set[str], *, floor: bool) -> list[Demand]:
    count, here = 1, f"{place}request."
    try:
        if not (count := _read_count(entry, place)):
            return []
        request = _read_request(mapping_at(entry, "request", place), here, labels)
        if request.affinity is not None:
            raise FormatError(f"{here}placement_constraints: only a group can have affinity")
        return [_demand(request, count, here, floor=floor)]
    except FormatError as error:
        resources = {}
        with suppress(FormatError):
            resources = _numbers(_read_bundle(mapping_at(entry, "request", place), here))
        return [Demand._of(resources, count, floor=floor, refusal=f"unreadable: {error}")]


def _read_count(entry: Fields, place: str) -> int:
    """Protobuf's JSON may spell an integer as text, or with a point."""
    count = entry.get("count", 0)
    if isinstance(count, str | float) and re.fullmatch(r"[0-9]{1,19}(\.0)?", str(count)):
        count = int(str(count).removesuffix(".0"))
    return as_count(count, f"{place}count")


def _read_gang(gang: Fields, place: str, labels: Set[str]) -> list[Demand]:
    """The unplaced bundles of a placement group, for its first choice and for each fallback."""
    id = ""
    demand: list[Demand] = []
    try:
        id = text_at(gang, "details", place).partition(":")[0]
        choices = list(_read_choices(gang, place, labels))
        for choice, (requests, within) in enumerate(choices):
            is_alone = len(choices) == len(requests) == 1 and within is None
            group = None if is_alone else id or place[:-1]
            for request in requests:
                name = f"{id}/{len(demand)}" if id else None
                options = {"id": name, "group": group, "choice": choice, "within": within}
                demand.append(_demand(request, 1, place, **options))
    except FormatError as error:
        return [Demand._of({}, id=id or None, refusal=f"unreadable: {error}")]
    return demand


def _read_choices(
    gang: Fields, place: str, labels: Set[str]
) -> Iterator[tuple[list[_Request], str | None]]:
    """Each has the requests for one node each, and the label whose value they must share."""
    selectors = mappings_at(gang, "bundle_selectors", place)
    if not selectors:  # Ray is moving them there from `requests`
        requests = mappings_at(gang, "requests", place)
        yield _join([_read_request(*each, labels) for each in requests], []), None
    for selector, here in selectors:
        as_mapping(selector, here[:-1], known=_OF_A_SELECTOR)
        requests = mappings_at(selector, "resource_requests", here)
        within, everywhere = _read_locality(selector, here)
        yield _join([_read_request(*each, labels) for each in requests], everywhere), within


def _read_locality(selector: Fields, place: str) -> tuple[str | None, Conditions]:
    locality = mapping_at(selector, "locality_requirement", place)
    place += "locality_requirement."
    labels = mapping_at(locality, "label_selector", place)
    conditions = _read_selector(labels, f"{place}label_selector.")
    domain = mapping_at(locality, "locality_constraint", place)
    place += "locality_constraint."
    if (strategy := text_at(domain, "placement_strategy", place)) in _PREFERENCES:
        return None, conditions
    if strategy != "STRICT_PACK":
        raise mismatch(f"{place}placement_strategy", "STRICT_PACK, PACK or SPREAD", strategy)
    return _label_at(domain, "label_name", place), conditions


def _join(requests: list[_Request], everywhere: Conditions) -> list[_Request]:
    """Make one request of those that must share a node, and add conditions to all."""
    nodes: dict[str | int, list[_Request]] = {}
    for index, request in enumerate(requests):
        nodes.setdefault(index if request.affinity is None else request.affinity, []).append(
            request
        )
    joined = []
    for parts in nodes.values():
        conditions = [*everywhere, *(x for part in parts for x in _any_of(part.selectors))]
        distinct = list({repr(each): each for each in conditions}.values())
        bundle = total(part.bundle for part in parts)
        joined.append(_Request(bundle, [distinct], None, any(part.apart for part in parts)))
    return joined


def _any_of(selectors: list[Conditions]) -> Conditions:
    return selectors[0] if len(selectors) == 1 else [{"or": [{"and": x} for x in selectors]}]


def _read_request(request: Fields, place: str, labels: Set[str]) -> _Request:
    as_mapping(request, place[:-1], known=_OF_A_REQUEST)
    affinity, apart, elsewhere = None, False, []
    for rule, here in mappings_at(request, "placement_constraints", place):
        as_mapping(rule, here[:-1], known=("affinity", "anti_affinity"))
        if "affinity" in rule:
            affinity = text_at(mapping_at(rule, "affinity", here), "label_name", f"{here}affinity.")
        if "anti_affinity" in rule:
            apart, avoided = True, mapping_at(rule, "anti_affinity", here)
            if (label := text_at(avoided, "label_name", f"{here}anti_affinity.")) in labels:
                elsewhere.append({"properties": [f"^{label}"]})
    selectors = [_read_selector(*each) for each in mappings_at(request, "label_selectors", place)]
    choices = [[*each, *elsewhere] for each in selectors or [[]]]
    return _Request(_read_bundle(request, place), choices, affinity, apart)


def _read_bundle(request: Fields, place: str) -> Bundle:
    bundle, here = {}, f"{place}resources_bundle"
    for name, value in mapping_at(request, "resources_bundle", place).items():
        if amount := as_amount(value, f"{here}.{printable(name)}"):
            type = type_of(as_name(name, here))
            bundle[type] = rounded(type, Decimal(repr(amount)))
    return bundle


def _read_selector(selector: Fields, place: str) -> Conditions:
    conditions: Conditions = []
    as_mapping(selector, place[:-1], known=("label_constraints",))
    for rule, here in mappings_at(selector, "label_constraints", place):
        label = _label_at(rule, "label_key", here)
        if (operator := rule.get("operator")) not in _OPERATORS:
            raise mismatch(f"{here}operator", " or ".join(_OPERATORS), operator)
        values = {as_unicode(x, f"{here}label_values") for x in list_at(rule, "label_values", here)}
        if operator == "LABEL_OPERATOR_IN":
            either = [{"properties": [f"{label}={x}"]} for x in sorted(values)]
            conditions.append({"or": either} if either else {"not": []})  # an empty `or` holds
        else:
            conditions.append({"properties": [f"^{label}={x}" for x in sorted(values)]})
    return conditions


def _label_at(parent: Fields, key: str, place: str) -> str:
    if not is_property(label := text_at(parent, key, place)):
        raise mismatch(place + key, "a label that can be a property's name", label)
    return label


def _demand(request: _Request, count: int, place: str, **options: Any) -> Demand:
    resources = _numbers(request.bundle)
    if found := next(filter(None, map(OF_A_GROUP.fullmatch, resources)), None):
        options["refusal"] = f"placement group: it waits for room in {found[1]}, not for a node"
    first, *fallbacks = ({"and": each} for each in request.selectors)
    with at(place[:-1]):
        return Demand._of(
            resources,
            count,
            constraints=first,
            fallbacks=fallbacks,
            apart=request.apart,
            implicit=[type for type in resources if is_implicit(type)],
            **options,
        )


def _numbers(bundle: Mapping[str, Decimal]) -> dict[str, float]:
    return {type: int(n) if n == int(n) else float(n) for type, n in bundle.items()}
