"""Joins `Scheduler` to Flux's scheduler framework. It moves messages and decides nothing.

The framework wants to own a resource pool. Ours only carries R from the framework to us, and the
private methods that would ask it for more are overridden. They are those of flux-core 0.88.
"""

from __future__ import annotations

import errno
import logging
import os
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import flux.job
import flux.kvs
import flux.scheduler
from flux.brokermod import request_handler
from flux.constants import FLUX_RPC_STREAMING
from flux.resource.ResourcePool import ResourcePool

from rgraph._core import Allocation, IdSet
from rgraph._documents.fields import as_mapping, as_text, mismatch
from rgraph._errors import RGraphError
from rgraph._flux import MODULE
from rgraph._flux.leftovers import ask_for, never_had_resources, waiting_jobs
from rgraph._flux.marks import Marks
from rgraph._flux.options import Options
from rgraph._flux.privacy import Privacy
from rgraph._flux.scheduler import Refusal, Scheduler, TooLarge, r_of
from rgraph._flux.status import resource_status, resource_summary
from rgraph._flux.store import Changes, Future, Store
from rgraph._formats.r.execution import read_execution
from rgraph._formats.saving import encode

_MARKS_KEY = f"{MODULE}.marks"
_RELEASED = "released"
_QUIET = 0.25  # the least time between annotations, in seconds
_SHARE = 0.05  # and the most of our time that they may take
_SPOILED = (
    "Flux restarted while a scheduler was giving this job resources, and will take no others for "
    "it: submit it again"
)


class _Pool(ResourcePool):
    name, version = "rgraph", 1

    def __init__(self, r: Mapping[str, Any], **_: object) -> None:
        self.impl, self._r = self, r

    def mark_down(self, ids: str) -> None:
        """The framework starts everything down. So does the adapter."""

    def remove_ranks(self, ranks: object) -> None:
        """Only a replayed job loses ranks this way."""
        self._r = {**self._r, _RELEASED: str(ranks)}

    def to_dict(self) -> Mapping[str, Any]:
        return self._r

    def dumps(self) -> str:
        return "ranks " + ",".join(entry["rank"] for entry in self._r["execution"]["R_lite"])


class _ToBroker(logging.Handler):
    def __init__(self, log: Any) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.warning(record.getMessage())


class Broker(flux.scheduler.Scheduler):
    pool_class = _Pool

    def __init__(self, handle: Any, *arguments: str) -> None:
        self._options, rest = Options.take(arguments)
        super().__init__(handle, *rest)
        logging.getLogger("rgraph").addHandler(_ToBroker(self.log))
        self._core = Scheduler(self._options, time.time)
        self._marks = Marks(self._core.graph)
        self._queue = self._core.queue  # the framework makes no pass while this is empty
        self._asks: dict[str, Any] = {}  # the open `sched.alloc` requests
        self._store = Store(self._commit)
        self._spoiled: set[int] = set()  # see `leftovers.Waiting`
        self._crossed: set[str] = set()  # the jobs whose cancellation crossed our offer
        self._privacy = Privacy(os.getuid())
        self._annotator = handle.timer_watcher_create(0, self._annotate)
        self._annotating = self._is_loaded = False
        self._pause = _QUIET
        # To wait for this could deadlock, since a reload of the configuration waits for us.
        handle.rpc("config.get").then(self._on_first_config)

    def set_running(self) -> None:
        super().set_running()
        self._is_loaded = True

    def run(self) -> None:
        """Flux ends the whole instance when a loaded module fails, so log the cause and just leave.

        Running jobs then carry on, and the rest wait for the next scheduler.
        """
        try:
            super().run()
        except Exception as error:
            if not self._is_loaded:
                raise
            is_expected = isinstance(error, RGraphError | OSError)
            for line in (str(error) if is_expected else traceback.format_exc()).splitlines():
                self.log.error(line)
        finally:
            try:
                self._store.close()
            except OSError as error:
                self.log.error(f"the R of an offer may be left until the next load: {error}")

    def _on_first_config(self, answer: Future) -> None:
        if not self._privacy.is_known:
            self._privacy.configure(answer.get())

    @request_handler("config-reload")
    def _on_config_reload(self, message: Any) -> None:
        """The annotations change at once, since guests can read them."""

        def reload(config: Mapping[str, Any]) -> None:
            self._privacy.configure(config)
            self._send_notes()

        self._answer(message, reload)

    def _apply_resource_update(self, data: Mapping[str, Any]) -> None:
        self._deny(self._core.acquire(data))
        if "resources" in data:
            self._drop_lost_ranks()
            if flux.kvs.exists(self.handle, _MARKS_KEY):
                record = flux.kvs.get(self.handle, _MARKS_KEY)
                self._marks = Marks(self._core.graph, record)
                if self._marks.record != record:
                    self._keep_marks()
        self._request_schedule()

    def _drop_lost_ranks(self) -> None:
        """The inventory shows ranks shrunk before we came as down, so jobs would wait for them."""
        try:
            left = read_execution(self.handle.rpc("resource.sched-status").get()["all"]).hosts
        except OSError as error:  # as when two jobs share a core
            self.log.warning(f"ranks that were lost earlier stay down: {error}")
        else:
            self._core.acquire({"shrink": str(self._core.graph.ranks - IdSet(left))})

    def _acquire_continuation(self, future: Any) -> None:
        """Flux's shutdown doesn't know to remove us first, so the end of the stream is no error."""
        try:
            future.get()
        except OSError as error:
            if error.errno == errno.ECANCELED:
                self.log.info(f"exiting: {error.strerror}")
                self.stop()
                return
        super()._acquire_continuation(future)

    def _handle_resource_status(self, message: Any) -> None:
        self.handle.respond(message, resource_status(self._core.graph, self._core.expiration))

    def _sched_hello(self) -> None:
        """No waiting job may have an R, and until we are ready, none can be given one."""
        waiting = list(waiting_jobs(self.handle.rpc))
        self._store.remove(_name(job.id) for job in waiting)
        self._spoiled = {job.id for job in waiting if job.is_spoiled}
        for jobid in sorted(self._spoiled):
            self.log.warning(f"job {_name(jobid)} can't start: {_SPOILED}")
        super()._sched_hello()

    def hello(self, jobid: int, priority: int, userid: int, t_submit: float, pool: _Pool) -> None:
        """The job's stored R lacks any change to its time limit. An exception would kill it."""
        stored, current = pool.to_dict(), None
        with suppress(OSError):
            current = flux.job.job_kvs_lookup(self.handle, jobid, keys=["R"])
        r = current["R"] if current else stored
        self._core.replay(_name(jobid), r, stored.get(_RELEASED, ""), user=userid)

    def _sched_ready(self) -> None:
        """Flux never sends a free that falls between hello and ready, so say hello once more."""
        super()._sched_ready()
        topic, payload = "job-manager.sched-hello", {"partial-ok": True}
        self.handle.rpc(topic, payload, flags=FLUX_RPC_STREAMING).then(self._catch_up, {})

    def _catch_up(self, stream: Any, released: dict[str, str]) -> None:
        try:
            holder = stream.get()
        except OSError as error:
            if error.errno != errno.ENODATA:
                raise
            self._core.catch_up(released)
            self._request_schedule()
        else:
            released[_name(holder["id"])] = holder.get("free", "")
            stream.reset()

    def feasibility_check(self, message: Any, jobspec: Mapping[str, Any]) -> None:
        def check(_: object) -> None:
            self._core.vet(jobspec)

        self._answer(message, check)

    def alloc(
        self, ask: Any, jobid: int, priority: int, userid: int, t_submit: float, jobspec: Any
    ) -> None:
        job = _name(jobid)
        self._asks[job] = ask
        try:
            if jobid in self._spoiled:
                raise Refusal(_SPOILED)
            self._core.submit(job, jobspec, number=jobid, priority=priority, user=userid)
        except RGraphError as error:
            self._deny({job: str(error)})

    def prioritize(self, jobs: list[tuple[int, int]]) -> None:
        for jobid, priority in jobs:
            self._core.prioritize(_name(jobid), priority)

    def cancel(self, jobid: int) -> None:
        """Flux also cancels its request when a job is held or updated, or its queue is stopped.

        An offer that has been made stands, as RFC 27 allows and as under Flux's own schedulers.
        """
        job = _name(jobid)
        if job in self._core.queue:
            self._withdraw(job)
        elif job in self._core:
            self._crossed.add(job)

    def _withdraw(self, job: str) -> None:
        self._core.cancel(job)
        self._crossed.discard(job)
        self._once_clear(job, self._asks.pop(job).cancel)

    def free(self, jobid: int, pool: Any, final: bool = False) -> None:
        job = _name(jobid)
        self._core.free(job, None if final else pool.to_dict())
        if final and job in self._crossed:
            self._crossed.remove(job)
            ask_for(self.handle.rpc, jobid, "eventlog").then(self._clear_if_declined, job)

    def _clear_if_declined(self, eventlog: Future, job: str) -> None:
        """Flux takes an offer for a job that was just held, but frees it if the job is over."""
        if never_had_resources(eventlog):
            self._store.remove([job])

    def expiration(self, message: Any, jobid: int, expiration: float) -> None:
        self._answer(message, lambda _: self._core.set_expiration(_name(jobid), expiration))

    def schedule(self) -> None:
        """Store the R of every offer in one commit."""
        try:
            offers = self._core.schedule()
        except TooLarge as error:
            self._deny(error.reasons)
            return
        if offers:
            rs = {str(offer.job): r_of(offer) for offer in offers}
            self._store.put(rs, partial(self._confirm, offers, rs))

    def _commit(self, changes: Changes) -> Any:
        for job, r in changes.items():
            key = f"{flux.job.JobID(job).kvs}.R"
            if r is None:
                flux.kvs.put_unlink(self.handle, key)
            else:
                flux.kvs.put(self.handle, key, r)
        return flux.kvs.commit_async(self.handle)

    def _confirm(self, offers: list[Allocation], rs: Mapping[str, Mapping[str, Any]]) -> None:
        for offer in offers:
            job = str(offer.job)
            try:
                if self._core.confirm(offer):
                    self._store.hand_over(job)
                    summary = {"resource_summary": resource_summary(rs[job])}
                    self._asks.pop(job).success(rs[job], {"sched": summary})
                elif job in self._crossed:
                    self._withdraw(job)
                    self._request_schedule()
                else:
                    self._store.remove([job])
                    self._request_schedule()
            except Refusal as refusal:
                self._deny({job: str(refusal)})

    def _once_clear(self, job: str, answer: Callable[[], None]) -> None:
        """Answer when the job has no R in the KVS. Flux waits for answers before it shuts down."""
        if job in self._store:
            self._store.remove([job], answer)
        else:
            answer()

    def alloc_success(self, message: Any, r: Any, annotations: object = None) -> None:
        """As the framework's, less storing R, which `schedule` has done."""
        answer = {"id": message.payload["id"], "type": 0, "R": r}
        self.handle.respond(message, answer | ({"annotations": annotations} if annotations else {}))

    def forecast(self) -> None:
        if not self._annotating:
            self._annotating = True
            self._annotator.reset(after=self._pause)

    def _annotate(self, *_: object) -> None:
        began = time.monotonic()
        self._send_notes()
        self._annotating, self._pause = False, max(_QUIET, (time.monotonic() - began) / _SHARE)

    def _send_notes(self) -> None:
        for job, note in self._core.annotate(self._privacy.may_restrict).items():
            self._asks[job].annotate({"sched": note})

    def _deny(self, refused: Mapping[str, str]) -> None:
        for job, reason in refused.items():
            self._crossed.discard(job)
            self._once_clear(job, partial(self._asks.pop(job).deny, reason))
        if refused:
            self._request_schedule()

    def stats_get(self) -> dict[str, Any]:
        return {**super().stats_get(), **self._options._asdict()}

    @request_handler("explain", allow_guest=True)
    def _on_explain(self, message: Any) -> None:
        guest = message.userid if self._privacy.restricts(message.rolemask) else None
        self._answer(message, lambda fields: self._core.explain(_name(fields.get("id")), guest))

    @request_handler("dump")
    def _on_dump(self, message: Any) -> None:
        def dump(fields: Mapping[str, Any]) -> dict[str, str]:
            format = as_text(fields.get("format", "snapshot"), "format")
            return {"text": encode(self._core.picture(), format).decode()}

        self._answer(message, dump)

    @request_handler("down")
    def _on_down(self, message: Any) -> None:
        def down(fields: Mapping[str, Any]) -> dict[str, Any]:
            count = self._marks.down(fields.get("where"), fields.get("reason", ""))
            self._keep_marks()
            return {"count": count}

        self._answer(message, down)

    @request_handler("up")
    def _on_up(self, message: Any) -> None:
        def up(fields: Mapping[str, Any]) -> dict[str, Any]:
            count, still_down = self._marks.up(fields.get("where"))
            self._keep_marks()
            return {"count": count, "still_down": still_down}

        self._answer(message, up)

    def _keep_marks(self) -> None:
        flux.kvs.put(self.handle, _MARKS_KEY, self._marks.record)
        flux.kvs.commit(self.handle)
        self._request_schedule()

    def _answer(self, message: Any, work: Callable[[Mapping[str, Any]], object]) -> None:
        """A bad request gets an error. Any other exception would stop the module."""
        try:
            fields = {} if message.payload_str is None else message.payload
            answer = work(as_mapping(fields, "the request"))
        except (RGraphError, ValueError, RecursionError) as error:
            code = errno.EOVERFLOW if isinstance(error, Refusal) else errno.EINVAL
            self.handle.respond_error(message, code, str(error))
        else:
            self.handle.respond(message, answer)


def _name(jobid: object) -> str:
    """A job's id, given as an integer or in any of Flux's encodings, in F58."""
    try:
        if isinstance(jobid, int | str) and not isinstance(jobid, bool):
            return str(flux.job.JobID(jobid).f58plain)
    except (ValueError, OverflowError):
        pass
    raise mismatch("id", "a Flux job id", jobid)
