"""What the ads say about each machine: its size, who uses it, and whether it is surely empty."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from rgraph.adapters.htcondor._ads import Job, Master, Slot

UNLISTED = "not advertised"


class Host:
    """One machine. An ad that was last heard before `horizon` is stale."""

    def __init__(self, horizon: float) -> None:
        self.horizon = horizon
        self.slots: list[Slot] = []
        self.master: Master | None = None
        self.running: list[tuple[Job, str]] = []
        """The jobs that the queue places here, each with its slot's name."""

    def sizes(self) -> Counter[str]:
        return _sum(slot.size for slot in self._whole())

    def faults(self) -> list[str]:
        if not (slots := self._whole()):
            if self.master is None:
                return [UNLISTED]
            return ["startd exited" if self.master.startd_started == 0 else "startd silent"]
        closed = ["not accepting jobs"] if all(slot.closed for slot in slots) else []
        return closed + (["stale"] if self._is_stale() else [])

    def usage(self, name: str) -> dict[str, Counter[str]]:
        """By job. The collector and the queue lag each other, so a job counts if either has it."""
        usage: defaultdict[str, Counter[str]] = defaultdict(Counter)
        is_open = not all(slot.closed for slot in self._whole())
        slots = {slot.name: slot for slot in self._current()}
        unexplained = _sum(slot.given for slot in self._whole())
        for slot in slots.values():
            if slot.in_use:
                usage[slot.job or slot.name].update(slot.size)
                if slot.carved:
                    unexplained.subtract(slot.size)
            elif slot.closed and is_open and not slot.carved:
                usage[slot.name].update(Counter(slot.size) - Counter(slot.given))
        advertised = set(usage)
        for job, where in self.running:
            known = slots.get(where)
            if job.id not in advertised and not (known and known.in_use):
                usage[job.id].update(known.size if known else job.request)
                if known is None or known.carved:
                    unexplained.subtract(known.size if known else job.request)
        usage[name].update(+unexplained)
        return {job: +amounts for job, amounts in usage.items() if +amounts}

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
        return heard if is_empty and heard >= self.horizon and not self.running else None

    def _whole(self) -> list[Slot]:
        return [slot for slot in self.slots if not slot.carved]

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
    horizon: float,
) -> dict[str, Host]:
    """The machines that have a startd, and the `known` ones. The newest ad of a name wins."""
    hosts = defaultdict(lambda: Host(horizon), {name: Host(horizon) for name in known})
    newest = {(slot.host, slot.name): slot for slot in sorted(slots, key=lambda slot: slot.heard)}
    for _, slot in sorted(newest.items()):
        hosts[slot.host].slots.append(slot)
    # Of two masters on one machine, one with a live startd comes last.
    for master in sorted(masters, key=lambda master: (bool(master.startd_started), master.heard)):
        if master.startd_started is not None:
            hosts[master.host].master = master
    by_name = {name.lower(): host for name, host in hosts.items()}
    by_name |= {slot.name: hosts[slot.host] for slot in newest.values()}
    for job in jobs:
        for where in job.slots:
            if host := by_name.get(where) or by_name.get(where.rpartition("@")[2]):
                host.running.append((job, where))
    return dict(hosts)


def _sum(amounts: Iterable[dict[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for item in amounts:
        total.update(item)
    return total
