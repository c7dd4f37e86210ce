"""What the ads say about each machine: its size, who uses it, and whether it is surely empty."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from rgraph._mirror import slots as mirrored
from rgraph.adapters.htcondor._ads import Job, Master, Slot
from rgraph.adapters.htcondor._requests import granted

UNLISTED = "not advertised"

Usage: TypeAlias = dict[str, Counter[str]]
"""By job."""

_UNSIZED_WORK = {"htcondor:work": 1}
"""Charged for work that takes no room from other jobs, so that its machine is not idle."""
_MOST_UNSEEN = {"Cpus": 2**20, "Memory": 2**40, "GPUs": 2**20}
"""A bound on what a job says that it has of a machine whose size is unknown."""
_DYNAMIC_SUFFIX = re.compile(r"(?<=\d)_\d+(?=@|$)")


class Host:
    """One machine. An ad that was last heard before `horizon` is stale."""

    def __init__(self, horizon: float) -> None:
        self.horizon = horizon
        self.slots: list[Slot] = []
        self.master: Master | None = None
        self.running: list[tuple[Job, str]] = []
        """The jobs that the queue places here, each with its slot's name."""
        self.has_unread_ad = False

    def faults(self) -> list[str]:
        if not (slots := self._whole()):
            if self.has_unread_ad:
                return ["unreadable ad"]
            if self.master is None:
                return [UNLISTED]
            return ["startd exited" if self.master.startd_started == 0 else "startd silent"]
        reason = "broken" if all(slot.broken for slot in slots) else "not accepting jobs"
        closed = [reason] if all(slot.closed for slot in slots) else []
        return closed + (["stale"] if self._is_stale() else [])

    def open_slots(self) -> list[Slot]:
        """Those that jobs are matched with."""
        return [slot for slot in self.slots if not slot.dynamic and not slot.closed]

    def layout(self, name: str, now: float) -> tuple[Counter[str], list[mirrored.Slot], Usage]:
        """Its pools if it is one partitionable slot, or else its slots; and its usage."""
        whole = self._whole()
        sizes = {s.name: Counter(s.size if s.in_use or not s.broken else {}) for s in whole}
        places: defaultdict[str | None, Usage] = defaultdict(lambda: defaultdict(Counter))
        for place, job, amounts in self._uses(name, sizes, now):
            places[place][job].update(+Counter(amounts))
        usage: Usage = defaultdict(Counter)
        for jobs in places.values():
            for job, amounts in jobs.items():
                usage[job].update(amounts)
        usage = {job: amounts or Counter(_UNSIZED_WORK) for job, amounts in usage.items()}
        if len(whole) == 1 and whole[0].partitionable:
            return +sizes[whole[0].name], [], usage
        slots = [
            mirrored.Slot(
                slot.name,
                +sizes[slot.name],
                None if slot.partitionable else "Cpus",
                {job: amounts for job, amounts in places[slot.name].items() if amounts},
            )
            for slot in whole
        ]
        return Counter(), slots, usage

    def _uses(
        self, name: str, sizes: dict[str, Counter[str]], now: float
    ) -> Iterator[tuple[str | None, str, Mapping[str, int]]]:
        """Each slot's name, a job, and its amounts. It corrects `sizes` for the dynamic slots.

        The collector and the queue lag each other, so a job counts if either has it.
        """
        whole = {slot.name: slot for slot in self._whole()}
        slots = {slot.name: slot for slot in self._current()}
        parents = [slot.name for slot in whole.values() if slot.partitionable]
        unexplained = {place: Counter(slot.given) for place, slot in whole.items()}
        is_open = not all(slot.closed for slot in whole.values())

        def use(
            where: str, job: str, fields: Mapping[str, object]
        ) -> tuple[str | None, str, Mapping[str, int]]:
            slot, place = slots.get(where), _DYNAMIC_SUFFIX.sub("", where)
            if where in whole and not whole[where].partitionable:
                return where, job, whole[where].size
            if place not in whole and any(s and s.backfill for s in (slot, slots.get(place))):
                return None, job, {}
            home = place if place in whole else parents[0] if len(parents) == 1 else None
            if slot is not None and (slot.dynamic or slot.in_use):
                amounts = slot.size
                if home and slot.dynamic:
                    sizes[home]["Disk"] += amounts.get("Disk", 0)
            else:
                most = whole[home].size if home else _MOST_UNSEEN
                amounts = {k: min(n, most[k]) for k, n in granted(fields.get, most, now).items()}
            if home:
                unexplained[home].subtract(amounts)
            return home, job, amounts

        advertised = set()
        for slot in slots.values():
            if slot.in_use:
                advertised.add(slot.job)
                yield use(slot.name, slot.job or slot.name, {})
            elif slot.broken and slot.dynamic:  # what it had is lost to its parent
                home, _, lost = use(slot.name, slot.name, {})
                sizes.get(home or "", Counter()).subtract(lost)
            elif slot.closed and not slot.broken and is_open and slot.name in whole:
                yield slot.name, slot.name, Counter(slot.size) - Counter(slot.given)
        for job, where in self.running:
            if job.id not in advertised and not (where in slots and slots[where].in_use):
                yield use(where, job.id or where, job.fields)
        for place, amounts in unexplained.items():
            if +amounts:
                yield place, name, amounts
        if self.has_unread_ad:
            yield None, name, {}

    def started(self) -> set[str]:
        """The jobs that fresh slots are running, whatever the queue has yet to say."""
        return {slot.job for slot in self.slots if slot.in_use and slot.heard >= self.horizon}

    def empty_as_of(self) -> float | None:
        """When fresh ads last showed it both closed and empty, if nothing says otherwise."""
        if slots := self._current():
            is_empty = bool(self._whole()) and all(slot.drained for slot in slots)
            heard = min(slot.heard for slot in slots)
        elif self.master is not None:
            # But for this, a startd that hangs looks the same as one that has exited.
            is_empty, heard = self.master.startd_started == 0, self.master.heard
        else:
            return None
        is_empty &= not self.running and not self.has_unread_ad
        return heard if is_empty and heard >= self.horizon else None

    def _whole(self) -> list[Slot]:
        """The slots that make up its size. Backfill slots repeat the others' resources."""
        slots = [slot for slot in self.slots if not slot.dynamic]
        return [slot for slot in slots if not slot.backfill] or slots

    def _is_stale(self) -> bool:
        return any(slot.heard < self.horizon for slot in self._whole())

    def _current(self) -> list[Slot]:
        """Less the dynamic slots whose ads have outlived them, as a fresh parent shows."""
        if self._is_stale() or not self._whole():
            return self.slots
        return [slot for slot in self.slots if slot.heard >= self.horizon]


def gather(
    slots: Iterable[Slot],
    masters: Iterable[Master],
    jobs: Iterable[Job],
    known: Iterable[str],
    unread: Mapping[str, list[str]],
    horizon: float,
) -> dict[str, Host]:
    """The machines that have a startd, and the `known` ones. The newest ad of a name wins."""
    hosts = defaultdict(lambda: Host(horizon), {name: Host(horizon) for name in known})
    newest = {(slot.host, slot.name): slot for slot in sorted(slots, key=lambda slot: slot.heard)}
    for _, slot in sorted(newest.items(), key=lambda item: item[0]):
        hosts[slot.host].slots.append(slot)
    # Of two masters on one machine, one with a live startd comes last.
    for master in sorted(masters, key=lambda master: (bool(master.startd_started), master.heard)):
        if master.startd_started is not None:
            hosts[master.host].master = master
    for name in (*unread["startd"], *filter(hosts.__contains__, unread["master"])):
        hosts[name].has_unread_ad = True
    # Of machines whose names differ only in case, one with slots gets the jobs.
    names = sorted(hosts, key=lambda name: (bool(hosts[name].slots), name))
    by_name = {name.lower(): hosts[name] for name in names}
    by_name |= {slot.name: hosts[slot.host] for slot in newest.values()}
    for job in jobs:
        for where in job.slots:
            if host := by_name.get(where) or by_name.get(where.rpartition("@")[2]):
                host.running.append((job, where))
    return dict(hosts)
