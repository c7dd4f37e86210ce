"""Reads HTCondor's ads, as its tools print them with -json. Attribute names have no case.

An ad that can't be read is logged and set aside, so that it doesn't hide the rest of the pool.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from rgraph._documents.fields import (
    as_amount,
    as_count,
    as_flag,
    as_host,
    as_list,
    as_mapping,
    as_name,
    as_seconds,
    as_text,
    mismatch,
)
from rgraph._errors import FormatError
from rgraph._terms import NODE_TYPES
from rgraph.adapters.htcondor._classad.evaluation import Fields

T = TypeVar("T")

UNITS = {"Cpus": "", "Memory": "MB", "Disk": "KB", "GPUs": ""}
PARTS = ("startd", "master", "queue")
MAX_RESOURCES = 64

_NOT_CUSTOM = {"swap", "cluster", "slot", *NODE_TYPES, *map(str.lower, UNITS)}
_IDLE, _ON_A_SLOT = 1, (2, 6, 7)  # running, transferring output, suspended
_NEEDS_NO_SLOT = (7, 9, 12)  # the scheduler, grid and local universes
_IN_USE = ("Matched", "Claimed", "Preempting")
_IN_FLUX = ("Matched", "Preempting")

_log = logging.getLogger("rgraph.adapters.htcondor")


class Slot(NamedTuple):
    name: str
    host: str
    heard: float
    partitionable: bool
    dynamic: bool
    backfill: bool
    """It lends out what the other slots aren't using, until they want it."""
    size: dict[str, int]
    """Its `Disk` is only what is left, since the total moves with the file system."""
    given: dict[str, int]
    """What a partitionable slot has given to dynamic ones."""
    in_use: bool
    in_flux: bool
    """It refuses jobs just for the moment in which it is being claimed or vacated."""
    job: str
    closed: bool
    broken: bool
    drained: bool
    fields: Fields


class Master(NamedTuple):
    host: str
    heard: float
    started: int
    startd_started: int | None
    """0 if its startd has exited, and None if it has none, as on a central manager."""


class Job(NamedTuple):
    id: str | None
    waits: bool
    slots: list[str]
    """Those that it is running on."""
    heard: float
    fields: Fields
    requested: tuple[str, ...]
    """What follows `Request` in the names of its attributes, as it is spelt there."""
    flaw: str | None
    """Why its ad can't be read."""


class Report(NamedTuple):
    """A part is None if its poll failed."""

    slots: list[Slot] | None
    masters: list[Master] | None
    jobs: list[Job] | None
    unread: dict[str, list[str]]
    """By part, the machines with an ad that can't be read."""

    @property
    def is_whole(self) -> bool:
        return None not in (self.slots, self.masters, self.jobs)


def unit_of(resource: str) -> str:
    """A custom resource has a unit too, which tells its pools from the user's."""
    return UNITS.get(resource, "units")


class _Ad:
    def __init__(self, fields: object, place: str) -> None:
        self.place = place
        self.spelt = as_mapping(fields, place)
        self.fields = {as_text(k, place).lower(): v for k, v in self.spelt.items()}

    def get(self, name: str) -> Any:
        return self.fields.get(name.lower())

    def need(self, name: str, check: Callable[[object, str], T]) -> T:
        if (value := self.get(name)) is None:
            raise FormatError(f"{self.place}: the attribute {name} is missing")
        return check(value, f"{self.place}.{name}")

    def read(self, name: str, check: Callable[[object, str], T], default: T) -> T:
        return default if self.get(name) is None else self.need(name, check)

    def read_if_sound(self, name: str, check: Callable[[object, str], T], default: T) -> T:
        with suppress(FormatError):
            return self.read(name, check, default)
        return default


def read_report(message: object) -> Report:
    parts = as_mapping(message, "message", required=PARTS)
    unread: dict[str, list[str]] = {"startd": [], "master": []}

    def read(part: str, read_ad: Callable[[_Ad], T]) -> list[T] | None:
        if parts[part] is None:
            return None
        found, errors = [], []
        for ad in _ads(parts[part], part):
            try:
                found.append(read_ad(ad))
            except FormatError as error:
                errors.append(error)
                if host := ad.read_if_sound("Machine", _as_machine, ""):
                    unread[part].append(host)
        if errors and not found and not unread[part]:  # these are not machines' ads at all
            raise errors[0]
        for problem in errors:
            _log.warning("can't read an ad: %s", problem)
        return found

    slots, masters = read("startd", _read_slot), read("master", _read_master)
    jobs = None if parts["queue"] is None else list(map(_read_job, _ads(parts["queue"], "queue")))
    return Report(slots, masters, jobs, unread)


def _ads(ads: object, part: str) -> Iterator[_Ad]:
    for index, fields in enumerate(as_list(ads, part)):
        ad = _Ad(fields, f"{part}[{index}]")
        if ad.get("MyType") != "StartD":  # the daemon's own ad, which isn't a slot
            yield ad


def _as_machine(value: object, place: str) -> str:
    if re.search(r"[\s,\[\]{}*?]", host := as_host(value, place)):  # as no host list could name
        raise mismatch(place, "a host name", value)
    return host


def _as_resources(value: object, place: str) -> list[str]:
    names = as_text(value, place).replace(",", " ").split()
    if len(names) > MAX_RESOURCES or not all(name.isidentifier() for name in names):
        raise mismatch(place, f"up to {MAX_RESOURCES} names", value)
    return [name for name in names if name.lower() not in _NOT_CUSTOM]


def _read_slot(ad: _Ad) -> Slot:
    state, kind = ad.need("State", as_name), ad.read("SlotType", as_name, "")
    partitionable = ad.read("PartitionableSlot", as_flag, kind == "Partitionable")
    # A broken slot gives its reason as its Requirements, and says that it has nothing left.
    requirements = ad.get("Requirements")
    broken = bool(ad.get("SlotBrokenCode") or ad.get("SlotBrokenReason")) or (
        isinstance(requirements, str) and not requirements.startswith("/Expr(")
    )
    left = {name: int(ad.need(name, as_amount)) for name in ("Cpus", "Memory")}
    for name in ("Disk", "GPUs", *ad.read("MachineResources", _as_resources, list[str]())):
        if ad.get(name) is not None:
            left[name] = int(ad.need(name, as_amount))
    size = left
    if partitionable:
        ad.need("TotalSlotCpus", as_amount)
    if partitionable or broken:
        size = left | {
            name: int(ad.need(f"TotalSlot{name}", as_amount))
            for name in dict.fromkeys([*left, "GPUs"])
            if name != "Disk" and ad.get(f"TotalSlot{name}") is not None
        }
    given = {n: size[n] - left.get(n, 0) for n in size if size[n] > left.get(n, 0) and not broken}
    refuses = state not in _IN_FLUX and (requirements is False or ad.get("Start") is False)
    absent = any(ad.read(name, as_flag, False) for name in ("Offline", "Absent"))
    draining = ad.read("Draining", as_flag, False) or state in ("Drained", "Owner")
    return Slot(
        name=ad.need("Name", as_host).lower(),
        host=ad.need("Machine", _as_machine),
        heard=ad.need("LastHeardFrom", as_seconds),
        partitionable=partitionable,
        dynamic=ad.read("DynamicSlot", as_flag, kind == "Dynamic"),
        backfill=ad.read("BackfillSlot", as_flag, False),
        size=size,
        given=given,
        in_use=state in _IN_USE,
        in_flux=state in _IN_FLUX,
        job=ad.read("GlobalJobId", as_name, ""),
        closed=draining or refuses or absent or broken,
        broken=broken,
        drained=(state, ad.read("Activity", as_name, "")) == ("Drained", "Idle") and not given,
        fields=ad.fields,
    )


def _read_master(ad: _Ad) -> Master:
    return Master(
        ad.need("Machine", _as_machine),
        ad.need("LastHeardFrom", as_seconds),
        ad.read("DaemonStartTime", as_count, 0),
        ad.read("STARTD_StartTime", as_count, None),
    )


def _read_job(ad: _Ad) -> Job:
    """One whose status is unknown may be waiting, or running where it says."""
    flaw, id = None, ad.read_if_sound("GlobalJobId", as_name, None)
    status = ad.read_if_sound("JobStatus", as_count, None)
    try:
        ad.need("GlobalJobId", as_name)
        ad.need("JobStatus", as_count)
    except FormatError as error:
        flaw = f"its ad can't be read: {error}"
    slots = set()
    if status in (*_ON_A_SLOT, None):
        for name in ("RemoteHost", "RemoteHosts"):
            slots.update(ad.read_if_sound(name, as_name, "").lower().replace(",", " ").split())
    return Job(
        id,
        status in (_IDLE, None) and ad.get("JobUniverse") not in _NEEDS_NO_SLOT,
        sorted(slots),
        ad.read_if_sound("ServerTime", as_seconds, 0.0),
        ad.fields,
        tuple(name[7:] for name in ad.spelt if name[:7].lower() == "request"),
        flaw,
    )
