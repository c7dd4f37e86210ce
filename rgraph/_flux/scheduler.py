"""What a Flux scheduler decides (RFC 27), on plain data and with no Flux in sight.

A job is waiting, then offered, then running. An offer holds its resources while its R is being
stored, and `confirm` ends it. Only then does Flux hear, so an offer whose rank went down in the
meantime goes back to waiting instead of starting there.

The instance's end is kept out of the graph, which would refuse a job whose limit passes it. Flux
refuses those itself, at submission, and a job that it has accepted starts with its whole limit.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from math import inf
from typing import Any, NamedTuple

from rgraph._base.quoting import printable, quote
from rgraph._core import Allocation, IdSet
from rgraph._documents.fields import as_mapping
from rgraph._errors import FormatError, RGraphError, UnknownJobError
from rgraph._flux.options import Options
from rgraph._flux.takeover import take_over
from rgraph._formats.r.execution import read_execution
from rgraph._graph import Graph
from rgraph._graph.explanation import Explanation
from rgraph._graph.successors import ancestors
from rgraph._requests.request import Request
from rgraph._requests.resources import SLOT_TYPES
from rgraph._terms import LITE_TYPES, Term
from rgraph.adapters.acquire import AcquireAdapter

_ID_BITS = 64  # RFC 19
_WAITS = Explanation(verdict="busy", _reason="it waits for resources, or for its turn")

_log = logging.getLogger(__name__)


class Refusal(RGraphError):
    """A job that can never run here. The message says why."""


class TooLarge(RGraphError):
    """Waiting jobs that a pass has found too large to match. They are no longer in the queue."""

    def __init__(self, reasons: dict[str, str]) -> None:
        super().__init__(reasons)
        self.reasons = reasons


class _Job(NamedTuple):
    request: Request
    number: int
    priority: int

    @property
    def place(self) -> int:
        """Flux serves equal priorities in the order of their ids, however they arrived."""
        return (self.priority << _ID_BITS) - self.number


class Scheduler:
    """Jobs go by the text of their ids, so that explanations name them as Flux's tools do."""

    def __init__(self, options: Options, clock: Callable[[], float]) -> None:
        self.graph, self.queue = options.build()
        self.expiration: float | None = None
        self._depth = options.plan_depth
        self._clock = clock
        self._adapter = AcquireAdapter(self.graph)
        self._unstarted: dict[str, _Job] = {}
        self._offers: dict[str, Allocation] = {}
        self._fences: dict[str, IdSet] = {}
        self._users: dict[str, int | None] = {}  # of the jobs that wait or hold resources
        self._replayed: list[str] = []
        self._notes: dict[str, dict[str, Any]] = {}

    def __contains__(self, job: str) -> bool:
        """Whether a job waits, has an offer, or has resources to give back."""
        return job in self._users

    def acquire(self, message: Mapping[str, Any]) -> dict[str, str]:
        """Apply an RFC 28 response. Returns the waiting jobs that it made impossible, and why."""
        self._adapter.apply(message, now=self._clock())
        if "resources" in message or "expiration" in message:
            expiration, self.graph.expiration = self.graph.expiration, None
            self._move_expiration(expiration)
        if message.keys() <= {"up", "down", "expiration"}:
            return {}
        return self._turn_away()

    def replay(
        self, job: str, r: Mapping[str, Any], released: str = "", *, user: int | None = None
    ) -> None:
        """Take over a running job. It is never refused, since Flux would kill it.

        If its resources can't be claimed, its ranks are held down until it frees them.
        """
        self._tick()
        ranks = IdSet(read_execution(r).hosts)
        held = (ranks & self.graph.ranks) - IdSet(released)
        if not held:
            return
        self._replayed.append(job)
        self._users[job] = user
        try:
            take_over(self.graph, job, r, ranks - held)
        except RGraphError as error:
            _log.warning("ranks %s take no new job until %s ends: %s", held, printable(job), error)
            self._fences[job] = held
            self.graph.mark_down(held, source=job, reason=f"job {job} is not accounted for")

    def catch_up(self, released: Mapping[str, str]) -> None:
        """Free what replayed jobs have given back unannounced.

        `released` has every job that still holds resources, with the ranks that it has freed.
        """
        for job in self._replayed:
            self._release(job, IdSet(released[job]) if job in released else None)
        self._replayed = []

    def vet(self, jobspec: Mapping[str, Any]) -> Request:
        """Raises a FormatError for a malformed jobspec, and a Refusal for one that cannot run."""
        request = Request(as_mapping(jobspec, "jobspec"), spill=True)  # as Flux's scheduler does
        if type := next(_open_fractions(request._fields.terms, in_slot=False), None):
            raise _unshareable(type)
        self._tick()
        if (reason := self._objection(request)) is not None:
            raise Refusal(reason)
        return request

    def submit(
        self,
        job: str,
        jobspec: Mapping[str, Any],
        *,
        number: int,
        priority: int,
        user: int | None = None,
    ) -> None:
        """Queue a job, or raise as `vet` does. `number` is its id as an integer."""
        self._enqueue(job, _Job(self.vet(jobspec), number, priority))
        self._users[job] = user

    def prioritize(self, job: str, priority: int) -> None:
        if job in self._unstarted:
            self._unstarted[job] = self._unstarted[job]._replace(priority=priority)
        if job in self.queue:
            self.queue.set_priority(job, self._unstarted[job].place)

    def cancel(self, job: str) -> bool:
        """Returns whether the job had yet to start, and so is owed an answer."""
        if job in self.queue:
            self.queue.cancel(job)
        elif self._offers.pop(job, None) is not None:
            self.graph.release(job)
        else:
            return False
        self._forget(job)
        del self._users[job]
        return True

    def schedule(self) -> list[Allocation]:
        """Make one pass, and return its offers. After a TooLarge, the pass is still to make."""
        self._tick()
        try:
            started = self.queue.schedule()
        except FormatError as error:
            if not error.jobs:
                raise
            # The error's own message starts with a job's id, which may be another user's.
            reason = printable(str(error.__cause__))
            reasons = dict.fromkeys(map(str, error.jobs), reason)
            for job in reasons:
                self.cancel(job)
            raise TooLarge(reasons) from None
        offers = [self._with_end(offer) for offer in started]
        self._offers.update((str(offer.job), offer) for offer in offers)
        return offers

    def confirm(self, offer: Allocation) -> bool:
        """Whether to tell Flux that a job has these resources. If not, they are free again.

        Raises a Refusal for an R that Flux can't run. One with no rank would halt every job start.
        """
        job = str(offer.job)
        if self._offers.get(job) is not offer:
            return False
        is_intact = self._is_intact(job)
        del self._offers[job]
        if not is_intact:
            self.graph.release(job)
            self._enqueue(job, self._unstarted[job])
            return False
        self._forget(job)
        if not offer.ranks or set(offer.ranks) - offer.ids("core").keys():
            self._release(job, None)
            raise Refusal("impossible: Flux runs a job only on nodes where it has a core")
        if type := min(_open_devices(offer), default=None):
            self._release(job, None)
            raise _unshareable(type)
        return True

    def free(self, job: str, r: Mapping[str, Any] | None) -> None:
        """Release a running job's share of the ranks in `r`, or with None all that is left."""
        self._release(job, None if r is None else IdSet(read_execution(r).hosts))

    def set_expiration(self, job: str, expiration: float) -> None:
        """Change a running job's limit; 0 lifts it. Reservations in its way are made again."""
        if self._is_running(job):
            self._tick()
            self.graph.set_end(job, expiration or None)

    def annotate(
        self, is_guest: Callable[[int | None], bool] = lambda user: False
    ) -> dict[str, dict[str, Any]]:
        """The `sched` annotations that have changed.

        `is_guest` picks the users who may learn nothing of others' jobs. An estimate is when
        other jobs end, and a place in the queue is how many wait, so they get neither.
        """
        self._tick()
        estimates, privately = self._estimates(), self._private_reasons()
        far_back = f"it is not among the first {self._depth} in the queue"
        changed = {}
        for place, job in enumerate(map(str, self.queue)):
            if is_guest(self._users[job]):
                reason, estimate = str(privately(self._unstarted[job].request)), None
            else:
                reason = str(self._reason(job)) if place < self._depth else far_back
                estimate = estimates.get(job)
            note = {"reason_pending": reason, "t_estimate": estimate}
            if self._notes.get(job) != note:
                changed[job] = self._notes[job] = note
        return changed

    def explain(self, job: str, guest: int | None = None) -> dict[str, Any]:
        """What has become of a job: `verdict` is `running` or an Explanation's.

        `guest` is the user who asks, if that user may learn nothing of others' jobs.
        """
        self._tick()
        if guest is not None and self._users.get(job) != guest:
            raise UnknownJobError(f"no job {quote(job)} of yours waits for resources or holds any")
        if job in self.queue and guest is not None:
            why = self._private_reasons()(self._unstarted[job].request)
            return _fields(why) | {"start": None}
        if job in self.queue:
            return _fields(self._reason(job)) | {"start": self._estimates().get(job)}
        if job in self._fences:
            ranks = self._fences[job]
            text = f"running: its resources could not be claimed, so ranks {ranks} are held down"
            return {"verdict": "running", "text": text}
        if (held := self.graph.jobs.get(job)) is not None:
            text = f"running: it holds {held.hosts or 'nothing'} (ranks {held.ranks or 'none'})"
            return {"verdict": "running", "text": text}
        raise UnknownJobError(
            f"Flux has not asked for resources for job {quote(job)}: it may be unknown, over, "
            "held, waiting for another job or in a stopped queue"
        )

    def picture(self) -> Graph:
        """A copy of the graph, which ends when the instance does."""
        graph = self.graph.copy()
        graph.expiration = self.expiration
        return graph

    def _tick(self) -> None:
        self.graph.now = self._clock()

    def _move_expiration(self, new: float | None) -> None:
        """Flux moves the end of each job that has no limit of its own, and doesn't tell us."""
        old, self.expiration = self.expiration, new
        if new != old:
            for job, held in list(self.graph.jobs.items()):
                if held.end in (old, None) and not held.reserved:
                    self.graph.set_end(job, new and max(new, held.start))

    def _with_end(self, offer: Allocation) -> Allocation:
        """A job with no limit ends with the instance, but R must end after it starts."""
        if offer.end is not None or self.expiration is None:
            return offer
        is_over = self.expiration <= offer.start
        self.graph.set_end(offer.job, offer.start + 1 if is_over else self.expiration)
        return self.graph.jobs[offer.job]

    def _estimates(self) -> dict[int | str, float]:
        """A start that the instance won't live to see is no estimate."""
        end = self.expiration or inf
        return {job: start for job, start in self.queue.estimates().items() if start < end}

    def _reason(self, job: str) -> Explanation:
        """A job may be too large to explain before any pass has had to search for it."""
        try:
            return self.queue.explain(job)
        except FormatError:
            return _WAITS

    def _private_reasons(self) -> Callable[[Request], Explanation]:
        """Says why a request waits, in a way that depends on no job.

        The graph finds a request `down` or `impossible` as if it were idle. All else is one
        answer, since even what is short, and by how much, tells what others hold.
        """
        graph = self.graph.copy() if self._fences else self.graph
        for job, ranks in self._fences.items():
            graph.mark_up(ranks & graph.ranks, source=job)

        @cache
        def reason(request: Request) -> Explanation:
            try:
                why = graph.explain(request)
            except FormatError:
                return _WAITS
            return why if why.verdict in ("down", "impossible") else _WAITS

        return lambda request: reason(request._untimed())

    def _objection(self, request: Request) -> str | None:
        """Why a request could never run, if that is certain. Its types may be any text."""
        try:
            if self.graph.satisfiable(request):
                return None
            return printable(self.graph.explain(request))
        except FormatError as error:  # it is too large to match
            return printable(str(error))

    def _release(self, job: str, ranks: IdSet | None) -> None:
        if ranks is None and job not in self._unstarted:
            self._users.pop(job, None)
        if (fence := self._fences.pop(job, None)) is not None:
            lifted = fence if ranks is None else fence & ranks
            self.graph.mark_up(lifted & self.graph.ranks, source=job)
            if fence - lifted:
                self._fences[job] = fence - lifted
        elif self._is_running(job):
            self.graph.release(job, ranks)

    def _is_intact(self, job: str) -> bool:
        """Whether a job has an offer that still stands as it was made, all of it up."""
        offer = self._offers.get(job)
        if offer is None or self.graph.jobs[job] != offer:
            return False
        return not self.graph.find(offer.ranks, job=job, state="down")

    def _is_running(self, job: str) -> bool:
        """A job that has lost all its ranks is gone from the graph before Flux has freed it."""
        return job in self.graph.jobs and job not in self._unstarted

    def _enqueue(self, job: str, entry: _Job) -> None:
        self.queue.submit(entry.request, job=job, priority=entry.place)
        self._unstarted[job] = entry

    def _forget(self, job: str) -> None:
        del self._unstarted[job]
        self._notes.pop(job, None)

    def _turn_away(self) -> dict[str, str]:
        reasons: dict[Request, str | None] = {}
        refused: dict[str, str] = {}
        for job, (request, _, _) in list(self._unstarted.items()):
            if request not in reasons:
                reasons[request] = self._objection(request)
            if (reason := reasons[request]) is not None and not self._is_intact(job):
                refused[job] = reason
                self.cancel(job)
        return refused


def _unshareable(type: str) -> Refusal:
    """If two jobs' `R_lite` name one, `flux resource list` fails with `duplicate allocation`."""
    return Refusal(
        f"impossible: Flux can't share a {type} among jobs; ask for all of it, or of its node"
    )


def _open_fractions(terms: tuple[Term, ...], in_slot: bool) -> Iterator[str]:
    """The types of the cores and GPUs that a request would leave other jobs a part of."""
    for term in terms:
        is_held = in_slot if term.exclusive is None else term.exclusive
        if term.fraction and term.type in LITE_TYPES:
            yield term.type
        elif term.type in SLOT_TYPES or not is_held:
            yield from _open_fractions(term.children, in_slot or term.type in SLOT_TYPES)


def _open_devices(offer: Allocation) -> Iterator[str]:
    """The same for those that an offer uses through their pools."""
    types = [type for type in LITE_TYPES if isinstance(offer.amount(type), float)]
    used = {vertex for type in types for vertex in offer.vertices(type)}
    held = {row[0] for row in offer._outline() if row[3]} if used else set()
    return (vertex.type for vertex in used if held.isdisjoint([vertex, *ancestors(vertex)]))


def r_of(offer: Allocation) -> dict[str, Any]:
    """An offer's R, with its racks and sockets, for any instance that the job starts."""
    r = offer.to_r()
    if "scheduling" not in r and not offer._is_flat():
        r["scheduling"] = offer.to_jgf() | {"writer": "fluxion:jgf"}
    return r


def _fields(why: Explanation) -> dict[str, Any]:
    public = {name: value for name, value in vars(why).items() if not name.startswith("_")}
    return public | {"needed": None if why.needed == inf else why.needed, "text": str(why)}
