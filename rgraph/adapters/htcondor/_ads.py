"""Reads HTCondor's ads, as its tools print them with -json. Attribute names have no case."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from rgraph._base.quoting import quote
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
)
from rgraph._errors import FormatError
from rgraph._terms import MAX_COUNT
from rgraph.adapters.htcondor._expressions import evaluate

T = TypeVar("T")

UNITS = {"Cpus": "", "Memory": "MB", "GPUs": ""}
PARTS = ("startd", "master", "queue")

_LEAST = {"Cpus": 1, "Memory": 128, "GPUs": 0}
"""By default, a startd rounds a request up to a multiple of this."""
_IDLE, _ON_A_SLOT = 1, (2, 6, 7)  # running, transferring output, suspended
_NEEDS_NO_SLOT = (7, 9, 12)  # the scheduler, grid and local universes
_IN_USE = ("Matched", "Claimed", "Preempting")

_log = logging.getLogger("rgraph.adapters.htcondor")


class Slot(NamedTuple):
    name: str
    host: str
    heard: float
    carved: bool
    """Its resources are counted in another slot's size: it is dynamic, or for backfill."""
    size: dict[str, int]
    given: dict[str, int]
    """What a partitionable slot has given to dynamic ones."""
    in_use: bool
    job: str
    closed: bool
    drained: bool


class Master(NamedTuple):
    host: str
    heard: float
    started: int
    startd_started: int | None
    """0 if its startd has exited, and None if it has none, as on a central manager."""


class Job(NamedTuple):
    id: str
    request: dict[str, int]
    wanted: int
    """How many slots it is waiting for."""
    slots: list[str]
    """Those that it is running on."""
    heard: float


class Report(NamedTuple):
    """A part is None if its poll failed."""

    slots: list[Slot] | None
    masters: list[Master] | None
    jobs: list[Job] | None


class _Ad:
    def __init__(self, fields: object, place: str) -> None:
        self.place = place
        self.fields = {as_text(k, place).lower(): v for k, v in as_mapping(fields, place).items()}

    def get(self, name: str) -> Any:
        return self.fields.get(name.lower())

    def need(self, name: str, check: Callable[[object, str], T]) -> T:
        if (value := self.get(name)) is None:
            raise FormatError(f"{self.place}: the attribute {name} is missing")
        return check(value, f"{self.place}.{name}")

    def read(self, name: str, check: Callable[[object, str], T], default: T) -> T:
        return default if self.get(name) is None else self.need(name, check)


def read_report(message: object) -> Report:
    parts = as_mapping(message, "message", required=PARTS)

    def read(part: str, read_ad: Callable[[_Ad], T]) -> list[T] | None:
        return None if parts[part] is None else list(map(read_ad, _ads(parts[part], part)))

    return Report(
        read("startd", _read_slot), read("master", _read_master), read("queue", _read_job)
    )


def _ads(ads: object, part: str) -> Iterator[_Ad]:
    for index, fields in enumerate(as_list(ads, part)):
        ad = _Ad(fields, f"{part}[{index}]")
        if ad.get("MyType") != "StartD":  # the daemon's own ad, which isn't a slot
            yield ad


def _read_slot(ad: _Ad) -> Slot:
    state, kind = ad.need("State", as_name), ad.read("SlotType", as_name, "")
    left = {
        name: int(ad.read(name, as_amount, 0.0) if name == "GPUs" else ad.need(name, as_amount))
        for name in UNITS
    }
    size = left
    if ad.read("PartitionableSlot", as_flag, kind == "Partitionable"):
        ad.need("TotalSlotCpus", as_amount)
        size = {
            name: int(ad.read(f"TotalSlot{name}", as_amount, float(left[name]))) for name in UNITS
        }
    given = {name: size[name] - left[name] for name in UNITS if size[name] > left[name]}
    # A slot also refuses jobs for the moment in which it is being claimed or vacated.
    refuses = state not in ("Matched", "Preempting") and any(
        ad.get(name) is False for name in ("Requirements", "Start")
    )
    absent = any(ad.read(name, as_flag, False) for name in ("Offline", "Absent"))
    return Slot(
        name=ad.need("Name", as_name).lower(),
        host=ad.need("Machine", as_host),
        heard=ad.need("LastHeardFrom", as_seconds),
        carved=ad.read("DynamicSlot", as_flag, kind == "Dynamic")
        or ad.read("BackfillSlot", as_flag, False),
        size=size,
        given=given,
        in_use=state in _IN_USE,
        job=ad.read("GlobalJobId", as_name, ""),
        closed=ad.read("Draining", as_flag, False)
        or state in ("Drained", "Owner")
        or refuses
        or absent,
        drained=(state, ad.read("Activity", as_name, "")) == ("Drained", "Idle") and not given,
    )


def _read_master(ad: _Ad) -> Master:
    return Master(
        ad.need("Machine", as_host),
        ad.need("LastHeardFrom", as_seconds),
        ad.read("DaemonStartTime", as_count, 0),
        ad.read("STARTD_StartTime", as_count, None),
    )


def _read_job(ad: _Ad) -> Job:
    id, status = ad.need("GlobalJobId", as_name), ad.need("JobStatus", as_count)
    wanted, slots = 0, set()
    if status == _IDLE and ad.read("JobUniverse", as_count, 0) not in _NEEDS_NO_SLOT:
        wanted = ad.read("MinHosts", as_count, 1)
    if status in _ON_A_SLOT:
        for name in ("RemoteHost", "RemoteHosts"):
            slots.update(ad.read(name, as_name, "").lower().replace(",", " ").split())
    request = {name: _read_request(ad, id, name) for name in UNITS} if wanted or slots else {}
    return Job(id, request, wanted, sorted(slots), ad.read("ServerTime", as_seconds, 0.0))


def _read_request(ad: _Ad, id: str, resource: str) -> int:
    name, least = f"Request{resource}", _LEAST[resource]
    if ad.get(name) is None:
        amount = 0.0
    elif (value := evaluate(ad.fields, name.lower())) is not None and 0 <= value < MAX_COUNT:
        amount = value
    else:  # One user's odd job must not blind us to the pool.
        _log.warning("job %s: can't work out %s, so taking %d", quote(id), name, least)
        amount = 0
    step = max(least, 1)
    rounded = -(-math.ceil(amount) // step) * step
    return min(max(rounded, least), MAX_COUNT - 1)
