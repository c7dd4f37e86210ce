"""Makes a Demand of each idle job. One that can't be planned for has a refusal that says why."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from rgraph._base.quoting import quote
from rgraph._errors import FormatError
from rgraph._requests.conditions import ALWAYS, NEVER
from rgraph._requests.constraints import constraint_data
from rgraph.adapters.htcondor._ads import MAX_RESOURCES, UNITS, Job, Slot
from rgraph.adapters.htcondor._classad.evaluation import Lookup, Memo, evaluate, nothing
from rgraph.adapters.htcondor._classad.syntax import Unworkable, tree_of
from rgraph.adapters.htcondor._labels import Translation
from rgraph.adapters.htcondor._matchmaking import Matches, is_parallel, match
from rgraph.adapters.htcondor._requests import number, requested
from rgraph.elastic import Demand

_LIMIT_REACHED = re.compile(r"concurrency limit (\S+) reached")
_NO_MATCH = "no machine meets its Requirements and accepts it, and no label can show that one would"


def demand_of(jobs: Sequence[Job], hosts: Mapping[str, list[Slot]], now: float) -> list[Demand]:
    """`hosts` has each machine's open slots."""
    kinds, limits = _Kinds(hosts, now), _ConcurrencyLimits(jobs, now)
    demand = []
    for job in {job.id or index: job for index, job in enumerate(jobs) if job.waits}.values():
        found, group = kinds.demand(job), None
        if refusal := job.flaw or (None if found._terms.refusal else limits.admit(job)):
            found = Demand._of(found.resources, found.count, refusal=refusal)
        if job.id and is_parallel(job.fields.get):  # the procs of its cluster start together
            group = re.sub(r"\.\d+#\d+$", "", job.id) or job.id
        demand.append(found._for(job.id, group))
    return demand


class _Kinds:
    """Works out each kind of job once."""

    def __init__(self, hosts: Mapping[str, list[Slot]], now: float) -> None:
        self._hosts, self._now = hosts, now
        advertised = {name for slots in hosts.values() for slot in slots for name in slot.size}
        self._spellings = {name.lower(): name for name in (*sorted(advertised), *UNITS)}
        self._has_disk = "Disk" in advertised or not hosts
        self._demands: dict[object, Memo[Demand]] = {}
        self._matches: dict[object, Memo[Matches]] = {}

    def demand(self, job: Job) -> Demand:
        key = job.requested, repr(job.fields.get("requirements"))
        if key not in self._demands:
            self._demands[key] = Memo(partial(self._demand, job.requested))
        return self._demands[key](job.fields.get)

    def _demand(self, names: Sequence[str], job: Lookup) -> Demand:
        request, count = {}, 1
        try:
            for name in self._resources(names, job):
                if amount := requested(job, name, self._now):
                    request[name] = amount
            count = number(job, "MinHosts", self._now) or 1
            self._check_deferral(job)
            matches = self._match(job, tuple(request))
            if (constraint := matches.constraint(request)) == NEVER:
                raise Unworkable(_NO_MATCH)
            data = None if constraint == ALWAYS else constraint_data(constraint)
            assumed = ("Disk",) if "Disk" in request else ()  # every job requests some
            caseless = None if matches.labels in (ALWAYS, NEVER) else matches.caseless
            return Demand._of(request, count, constraints=data, assumed=assumed, caseless=caseless)
        except Unworkable as error:
            refusal = str(error)
        except FormatError as error:
            refusal = f"it can't be planned for: {error}"
        known = {name: request[name] for name in UNITS if name in request}
        return Demand._of(known, count, refusal=refusal)

    def _resources(self, names: Sequence[str], job: Lookup) -> list[str]:
        """An attribute `RequestX` is only a request if a slot has X, or the job looks for it."""
        custom = [n for n in names if n.isidentifier() and n.lower() not in self._spellings]
        custom = [n for n in custom if not isinstance(job(f"request{n.lower()}"), bool)]
        if (written := job("requirements")) is not None and custom:
            reads = Translation(job, self._now).slot_attributes(tree_of(written))
            custom = [n for n in custom if reads & {n.lower(), f"available{n.lower()}"}]
        custom = [n for n in custom if not _is_text(job(f"request{n.lower()}"))]
        if len(custom) > MAX_RESOURCES:
            raise Unworkable(f"it requests over {MAX_RESOURCES} kinds of resource")
        known = [self._spellings[n.lower()] for n in names if n.lower() in self._spellings]
        found = dict.fromkeys(["Cpus", "Memory", *known, *custom])
        return [name for name in found if name != "Disk" or self._has_disk]

    def _check_deferral(self, job: Lookup) -> None:
        if (start := number(job, "DeferralTime", self._now)) is not None:
            names = "DeferralPrepTime", "ScheddInterval"
            if start - sum(number(job, name, self._now) or 0 for name in names) > self._now:
                raise Unworkable(f"it is deferred until {start}")

    def _match(self, job: Lookup, resources: tuple[str, ...]) -> Matches:
        key = resources, repr(job("requirements"))
        if key not in self._matches:
            self._matches[key] = Memo(lambda ad: match(ad, resources, self._hosts, self._now))
        try:
            return self._matches[key](job)
        except Unworkable as error:
            raise Unworkable(f"its Requirements can't be worked out: {error}") from None


def _is_text(value: object) -> bool:
    """A request that is text is a pattern, which condor_submit puts in the Requirements."""
    return isinstance(value, str) and not value.startswith("/Expr(")


class _ConcurrencyLimits:
    """Only the negotiator knows a limit's size, and it says so only once that is reached.

    So as many of a limit's jobs may wait as are running, which doubles them until it does.
    """

    def __init__(self, jobs: Sequence[Job], now: float) -> None:
        self._now = now
        self._running = Counter(name for job in jobs if job.slots for name in self._names(job))
        self._admitted: Counter[str] = Counter()
        reasons = (job.fields.get("lastrejmatchreason") for job in jobs if job.waits)
        self._reached = {
            name
            for reason in reasons
            if isinstance(reason, str) and (found := _LIMIT_REACHED.match(reason))
            for name in found[1].lower().split(",")
        }

    def admit(self, job: Job) -> str | None:
        """Why the job must not be planned for yet, if it mustn't."""
        if not (names := self._names(job)):
            return None
        for name in names:
            if name in self._reached:
                return f"the concurrency limit {quote(name)} is reached"
            if self._admitted[name] >= max(1, self._running[name]):
                return f"the concurrency limit {quote(name)} may not let it start"
        self._admitted.update(names)
        return None

    def _names(self, job: Job) -> list[str]:
        if (written := job.fields.get("concurrencylimits")) is None:
            return []
        try:
            text = evaluate(tree_of(written), job.fields.get, nothing, self._now)
        except Unworkable:
            text = None
        if not isinstance(text, str):  # it depends on the slot
            return [str(written)]
        return sorted({item.partition(":")[0] for item in text.lower().replace(",", " ").split()})
