"""DeviceClasses, ResourceClaims and their templates, and the claims that a pod names.

A claim is recorded even if it has a key that is unknown here, or, once a server has accepted it,
whatever it asks for: anyone may make one, and it may hold devices. It is refused when it is asked
to be met.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from rgraph._documents.fields import (
    Fields,
    as_choice,
    as_mapping,
    as_positive,
    list_at,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._dra.slices import PoolId, Reach, flag_at, in_domain, name_at
from rgraph.adapters.kubernetes._objects.fields import as_segment, read_identity, texts_at
from rgraph.adapters.kubernetes._objects.quantities import quantities_at
from rgraph.adapters.kubernetes._objects.selectors import Filter, read_filter, read_node_terms

# The API server's own limits.
_MAX_ENTRIES = 32  # of requests, constraints and selectors
_MAX_ALTERNATIVES = 8
_LONGEST_SELECTOR = 10 * 1024

_WANT_KEYS = ("deviceClassName", "selectors", "allocationMode", "count", "tolerations", "capacity")
_CONSTRAINTS = ("matchAttribute", "distinctAttribute")


class DeviceClass(NamedTuple):
    name: str
    uid: str
    version: int | None
    selectors: tuple[str, ...]
    extended_resource: str
    created: str


class Want(NamedTuple):
    """A request for devices, or one of its alternatives."""

    name: str
    """`REQUEST` or `REQUEST/ALTERNATIVE`."""
    device_class: str
    devices: int | None
    """How many, or None for all."""
    selectors: tuple[str, ...] = ()
    filter: Filter = read_filter({})
    """Its tolerations."""
    capacities: Mapping[str, int] = {}
    is_admin: bool = False


class Constraint(NamedTuple):
    attribute: str
    is_distinct: bool
    requests: frozenset[str]

    def covers(self, want: Want) -> bool:
        names = want.name, want.name.partition("/")[0]
        return not self.requests or not self.requests.isdisjoint(names)


class Spec(NamedTuple):
    requests: tuple[tuple[Want, ...], ...] = ()
    """The alternatives of each."""
    constraints: tuple[Constraint, ...] = ()
    unknown: str = ""
    """The complaint about what can't be obeyed, if there is one."""


class Holding(NamedTuple):
    pool: PoolId
    device: str
    share: Mapping[str, int] | None
    """What it takes of each capacity, or None for the whole device."""


class Claim(NamedTuple):
    """Or a template."""

    name: str
    """With its namespace."""
    uid: str
    version: int | None
    spec: Spec
    holdings: tuple[Holding, ...] = ()
    reaches: tuple[Reach, ...] | None = None
    """A node that uses it must be in all of these. None until it is allocated."""
    users: frozenset[str] = frozenset()
    """The names of the pods that it is reserved for."""
    is_terminating: bool = False


class PodClaim(NamedTuple):
    name: str
    """Within the pod."""
    source: str
    """The name of a claim or a template, in the pod's namespace."""
    is_template: bool


def read_class(item: Fields) -> DeviceClass:
    identity, spec = read_identity(item), mapping_at(item, "spec", "")
    return DeviceClass(
        *identity,
        _selectors(spec, "spec."),
        text_at(spec, "extendedResourceName", "spec."),
        str(item["metadata"].get("creationTimestamp") or ""),  # YAML makes a datetime of it
    )


def read_template(item: Fields) -> Claim:
    name, uid, version = read_identity(item)
    outer = as_mapping(item.get("spec"), "spec", required=("spec",))
    return Claim(_qualified(item, name), uid, version, _spec(outer, "spec.", is_accepted=bool(uid)))


def read_claim(item: Fields) -> Claim:
    name, uid, version = read_identity(item)
    status, here = mapping_at(item, "status", ""), "status.allocation."
    allocation = mapping_at(status, "allocation", "status.")
    results = mappings_at(mapping_at(allocation, "devices", here), "results", here + "devices.")
    reach = Reach(terms=read_node_terms(allocation, "nodeSelector", here))
    users = mappings_at(status, "reservedFor", "status.")
    return Claim(
        _qualified(item, name),
        uid,
        version,
        _spec(item, "", is_accepted=bool(uid)),
        tuple(_holding(each, at) for each, at in results if not flag_at(each, "adminAccess", at)),
        None if status.get("allocation") is None else (reach,),
        frozenset(text_at(user, "name", at) for user, at in users),
        item["metadata"].get("deletionTimestamp") is not None,
    )


def read_pod_claims(spec: Fields, place: str, status: Fields) -> tuple[PodClaim, ...]:
    """Where `status` names the claim that was made from a template, that takes its place."""
    made = {
        text_at(entry, "name", here): text_at(entry, "resourceClaimName", here)
        for entry, here in mappings_at(status, "resourceClaimStatuses", "status.")
    }
    claims, keys = [], ("resourceClaimName", "resourceClaimTemplateName")
    for entry, here in _limited(spec, "resourceClaims", place):
        as_mapping(entry, here[:-1], known=("name", *keys))
        name = name_at(entry, "name", here)
        claim, template = (text_at(entry, key, here) for key in keys)
        if bool(claim) == bool(template):
            raise FormatError(f"{here[:-1]}: it needs just one of {' and '.join(keys)}")
        if source := claim or made.get(name, template):
            claims.append(PodClaim(name, source, is_template=not claim and name not in made))
    extended = mapping_at(status, "extendedResourceClaimStatus", "status.")
    if claim := text_at(extended, keys[0], "status.extendedResourceClaimStatus."):
        claims.append(PodClaim(claim, claim, is_template=False))
    return tuple(claims)


def _qualified(item: Fields, name: str) -> str:
    namespace = as_segment(item["metadata"].get("namespace") or "default", "metadata.namespace")
    return f"{namespace}/{name}"


def _holding(result: Fields, place: str) -> Holding:
    driver, pool, device = (name_at(result, key, place) for key in ("driver", "pool", "device"))
    amounts = quantities_at(result, "consumedCapacity", place)
    share = {in_domain(name, driver): amount for name, amount in amounts.items()}
    return Holding((driver, pool), device, share if share or result.get("shareID") else None)


def _spec(parent: Fields, place: str, *, is_accepted: bool) -> Spec:
    try:
        return _read_spec(parent, place)
    except FormatError as error:
        if not is_accepted:
            raise
        return Spec(unknown=str(error))


def _read_spec(parent: Fields, place: str) -> Spec:
    spec, here = mapping_at(parent, "spec", place), place + "spec.devices."
    devices = mapping_at(spec, "devices", place + "spec.")
    requests = tuple(tuple(_wants(*found)) for found in _limited(devices, "requests", here))
    names = {n for wants in requests for w in wants for n in (w.name, w.name.partition("/")[0])}
    constraints = tuple(_constraint(*c, names) for c in _limited(devices, "constraints", here))
    try:
        as_mapping(spec, place + "spec", known=("devices",))
        _check_keys(devices, here)
    except FormatError as error:
        return Spec(unknown=str(error))
    return Spec(requests, constraints)


def _check_keys(devices: Fields, place: str) -> None:
    as_mapping(devices, place[:-1], known=("requests", "constraints", "config"))
    for constraint, here in mappings_at(devices, "constraints", place):
        as_mapping(constraint, here[:-1], known=("requests", *_CONSTRAINTS))
    for request, here in mappings_at(devices, "requests", place):
        forms = _forms(request, here)
        if forms[0][0] is not request:
            as_mapping(request, here[:-1], known=("name", "exactly", "firstAvailable"))
        for fields, inside in forms:
            as_mapping(fields, inside[:-1], known=("name", "adminAccess", *_WANT_KEYS))
            as_mapping(fields.get("capacity") or {}, inside + "capacity", known=("requests",))


def _forms(request: Fields, place: str) -> list[tuple[Fields, str]]:
    alternatives = _limited(request, "firstAvailable", place, _MAX_ALTERNATIVES)
    if request.get("exactly") is None:
        return alternatives or [(request, place)]  # v1beta1 has no `exactly`
    if alternatives:
        raise FormatError(f"{place[:-1]}: it can't have both exactly and firstAvailable")
    return [(mapping_at(request, "exactly", place), place + "exactly.")]


def _wants(request: Fields, place: str) -> Iterator[Want]:
    name = name_at(request, "name", place)
    for fields, here in _forms(request, place):
        mode = fields.get("allocationMode") or "ExactCount"
        is_all = as_choice(mode, ("ExactCount", "All"), here + "allocationMode") == "All"
        yield Want(
            f"{name}/{name_at(fields, 'name', here)}" if request.get("firstAvailable") else name,
            name_at(fields, "deviceClassName", here),
            None if is_all else as_positive(fields.get("count") or 1, here + "count"),
            _selectors(fields, here),
            read_filter({"tolerations": fields.get("tolerations")}, here),
            quantities_at(mapping_at(fields, "capacity", here), "requests", here + "capacity."),
            flag_at(fields, "adminAccess", here),
        )


def _constraint(fields: Fields, place: str, names: Collection[str]) -> Constraint:
    same, distinct = (text_at(fields, key, place) for key in _CONSTRAINTS)
    if same and distinct:
        raise FormatError(f"{place[:-1]}: it can't have both {' and '.join(_CONSTRAINTS)}")
    # With neither, it is of a newer kind, and `_check_keys` finds that key.
    if fields.keys() <= {"requests", *_CONSTRAINTS} and "/" not in same + distinct:
        raise mismatch(place[:-1], "an attribute with its domain, as in a.com/b", same + distinct)
    requests = texts_at(fields, "requests", place)
    for request in requests:
        if request not in names:
            raise mismatch(place + "requests", "the name of a request", request)
    return Constraint(same or distinct, bool(distinct), frozenset(requests))


def _selectors(parent: Fields, place: str) -> tuple[str, ...]:
    expressions = []
    for selector, here in _limited(parent, "selectors", place):
        expression = text_at(mapping_at(selector, "cel", here), "expression", here + "cel.")
        if not 0 < len(expression) <= _LONGEST_SELECTOR:
            expected = f"CEL of up to {_LONGEST_SELECTOR} characters"
            raise mismatch(here + "cel.expression", expected, expression)
        expressions.append(expression)
    return tuple(expressions)


def _limited(
    parent: Fields, key: str, place: str, most: int = _MAX_ENTRIES
) -> list[tuple[Fields, str]]:
    if len(list_at(parent, key, place)) > most:
        raise FormatError(f"{place}{key}: it has over {most} entries")
    return mappings_at(parent, key, place)
