"""All that a planner remembers, which is also its saved format.

A state from any release must open in every later one. So a new field has a default, and a change of
meaning takes a new version and a conversion from the old. The fields are described in
docs/reference/formats.md.
"""

from __future__ import annotations

import sys
from collections import Counter
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from rgraph._base.quoting import quote
from rgraph._documents.fields import as_mapping, mismatch
from rgraph._documents.schemas import decode
from rgraph._errors import FormatError
from rgraph._terms import MAX_COUNT
from rgraph.elastic._values import MAX_GROUP, as_shape
from rgraph.elastic._waiting import Key

_VERSION = 1

Time: TypeAlias = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
Count: TypeAlias = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Resources: TypeAlias = dict[str, int | float]
"""As the source counts them."""
Usage: TypeAlias = dict[str, dict[str, Count]]
"""By host and type, in the graph's units."""


class Order(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One launch, from its request until some time after its hosts have gone."""

    type: str
    size: Annotated[int, Meta(ge=1, le=MAX_GROUP)]
    requested: Time
    hosts: dict[str, Literal["joined", "up", "retiring", "gone"]] = {}
    """In the order of joining. A host only moves forward; `up` means that it once was."""
    idle_since: Time | None = None
    lost_since: Time | None = None
    ended: Time | None = None
    """When it was given up, or last had a host told to retire or reported gone."""
    promised: Resources = {}
    """Its type's resources, when it was requested."""
    found: Resources = {}
    """The most of those that one of its hosts has shown, as far as that is known."""
    overhead: Resources = {}
    """What overhead took of those, when last seen."""
    labels: dict[str, str] = {}
    """Its type's, when it was requested."""


class Stockout(Struct, forbid_unknown_fields=True):
    strikes: Count = 0
    until: Time | None = 0.0
    """None until the next plan, which knows the time."""


class Change(Struct, forbid_unknown_fields=True):
    """What some hosts used before the plan at `seen` found otherwise."""

    seen: Time
    before: Usage


class Seats(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Where the last plan put the tasks of one kind, and how their wait has gone."""

    resources: Resources
    named: bool
    nodes: dict[str, Count]
    terms: str = ""
    """A digest of its constraints, group and so on, if it has any."""
    count: Annotated[int, Meta(ge=0)] = 0
    first: str | None = None
    """A digest of the id of one of them. If that goes, or the count falls, some have started."""
    since: Time | None = None
    """When the kind began to wait."""
    offered: dict[str, Time] = {}
    """Since when each host has had a seat for it that wasn't taken."""
    doubted: Time | None = None
    """When it stopped believing in the room on hosts in use."""
    missed: dict[str, str] = {}
    """The launches that came up unable to take it, and a host of each."""
    crowded: dict[str, str] = {}
    """Likewise, those whose room for it went to work that was never seen waiting."""
    suspect: Usage = {}
    """Those where it may have been seen, with the least that the first host of each has used."""
    ids: dict[str, Time] = {}
    """Since when each has been seen waiting. It is kept only while some launch is being judged."""

    @property
    def key(self) -> Key:
        return tuple(sorted(self.resources.items())), self.named, self.terms


class State(Struct, forbid_unknown_fields=True):
    version: int = _VERSION
    now: Time = 0.0
    issued: Count = 0
    launches: dict[str, Order] = {}
    stockouts: dict[str, Stockout] = {}
    usage: Usage | None = None
    changes: list[Change] = []
    seats: list[Seats] = []


def dump(state: State) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(state)
    return data


def restore(data: object) -> State:
    fields = as_mapping(data, "state", required=("version",))
    if (version := fields["version"]) != _VERSION:
        raise mismatch("state: version", f"{_VERSION}, which this release reads", version)
    try:
        state = decode(data, State, "state", joint=": ")
    except FormatError:  # msgspec doesn't say under which key, so look for that
        for key, schema in ("launches", Order), ("stockouts", Stockout):
            for name, record in as_mapping(fields.get(key, {}), f"state: {key}").items():
                decode(record, schema, f"state: {key}[{quote(name)}]")
        raise
    for seats in state.seats:
        as_shape(seats.resources, "state: seats")
    owners: Counter[str] = Counter()
    for id, order in state.launches.items():
        for resources in (order.promised, order.found, order.overhead):
            as_shape(resources, f"state: launch {quote(id)}")
        if len(order.hosts) > order.size:
            raise FormatError(f"state: launch {quote(id)} has more hosts than nodes")
        if order.ended is None and {"retiring", "gone"} & {*order.hosts.values()}:
            raise FormatError(f"state: launch {quote(id)} has a retired host, but has not ended")
        owners.update(host for host, phase in order.hosts.items() if phase != "gone")
    for host, count in owners.items():
        if count > 1:
            raise FormatError(f"state: the host {quote(host)} is in {count} launches")
    return state
