"""Follows an HTCondor pool's slots, masters and queue."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rgraph._base.sealing import sealed
from rgraph._core import Vertex
from rgraph._documents.fields import as_host, as_seconds
from rgraph._graph import Graph
from rgraph._mirror.nodes import Jobs
from rgraph._mirror.reports import Machine, Mirror
from rgraph._mirror.steps import Steps
from rgraph._mirror.undo import save_attribute
from rgraph.adapters.htcondor._ads import Job, Master, Report, Slot, read_report, unit_of
from rgraph.adapters.htcondor._demand import demand_of
from rgraph.adapters.htcondor._hosts import UNLISTED, Host, gather
from rgraph.adapters.htcondor._polling import poll
from rgraph.elastic import Demand
from rgraph.elastic._values import COMPARTMENT

__all__ = ["HTCondorAdapter", "poll"]

# What must outlast a restart is kept in the graph: one reason for an outage, and two properties.
_RETIRED = "retired"
_STARTED = "htcondor:master-started"
_MISSED = "htcondor:missing-since"


@sealed
class HTCondorAdapter:
    """Keeps a graph in step with a pool. Each running job is `htcondor/GLOBAL_JOB_ID`.

    Args:
        stale_after: How many seconds an ad is believed for. Allow a few `UPDATE_INTERVAL`s.
        graph: A graph to carry on with, such as a loaded snapshot. By default, a new one.

    Raises:
        FormatError: An argument is malformed.
    """

    def __init__(self, stale_after: float = 900, *, graph: Graph | None = None) -> None:
        self._stale_after = as_seconds(stale_after, "stale_after")
        self._mirror = Mirror(graph, "htcondor", unit_of, COMPARTMENT)
        self._steps = Steps(self.graph)
        # As last polled with success. They stand in when a poll fails, but prove nothing.
        self._masters: list[Master] = []
        self._jobs: list[Job] | None = None
        self._open_slots: dict[str, list[Slot]] = {}
        self._started: set[str] = set()
        self._demand: list[Demand] = []
        self._empty_as_of: dict[str, float] = {}

    @property
    def graph(self) -> Graph:
        """The graph that it keeps in step, which is the same object for life."""
        return self._mirror.graph

    @property
    def demand(self) -> list[Demand]:
        """A Demand for each idle job, whose `id` is its GlobalJobId."""
        return list(self._demand)

    @property
    def terminable(self) -> set[str]:
        """The retired hosts that the last message, if it was whole, showed closed and empty."""
        return {
            host
            for host, heard in self._empty_as_of.items()
            if self.graph.now - heard <= self._stale_after
            and self._is_retired(host)
            and not self.graph.jobs_on(self._mirror.node(host))
        }

    def retire(self, host: str | Vertex) -> None:
        """Record that you have told a machine to drain, and hold it down. It sends nothing.

        Args:
            host: Its name or its node. One that has not been seen yet is added.

        Raises:
            FormatError: That is neither a host's name nor a node.
        """
        name = host.name if isinstance(host, Vertex) and host.type == "node" else host
        with self.graph.transaction():
            self._mirror.add_fault(as_host(name, "host"), _RETIRED)

    def apply(self, message: Mapping[str, Any], *, now: float | None = None) -> list[int | str]:
        """Apply a poll of the pool, wholly or not at all.

        It is safe to repeat. If a transaction around it is rolled back, so is the adapter.

        Args:
            message: Lists of ads under `startd`, `master` and `queue`, such as `poll` returns.
                A part is None if its query failed.
            now: The time to set `graph.now` to.

        Returns:
            The ids of the jobs, HTCondor's included, with resources that it took down or removed.
            If Ctrl-C came just as the last call had finished, that call's come first.

        Raises:
            FormatError: The message or the time is malformed, or over a limit. One ad that can't
                be read is only logged.
        """
        if now is not None:
            now = as_seconds(now, "now")
        report = read_report(message)
        return self._steps.take(lambda: self._apply(report, now))

    def _apply(self, report: Report, now: float | None) -> Jobs:
        masters = self._masters if report.masters is None else report.masters
        jobs = self._jobs if report.jobs is None else report.jobs
        hit, hosts = [], {}
        clock, open_slots = self._clock(report, now), self._open_slots
        if report.slots is not None:
            known, horizon = self._mirror.nodes, clock - self._stale_after
            hosts = gather(report.slots, masters, jobs or (), known, report.unread, horizon)
            open_slots = {name: s for name, host in hosts.items() if (s := host.open_slots())}
            machines = self._machines(hosts, clock, report.is_whole, jobs is not None)
            hit = self._mirror.apply(machines, now)
        elif now is not None:
            self.graph.now = now

        for name in ("_masters", "_jobs", "_open_slots", "_started", "_demand", "_empty_as_of"):
            save_attribute(self.graph, self, name)
        self._masters, self._jobs, self._open_slots = masters, jobs, open_slots
        started = self._started if report.jobs is None else set()
        self._started = started.union(*(host.started() for host in hosts.values()))
        unstarted = [job for job in jobs or () if not (job.waits and job.id in self._started)]
        self._demand = demand_of(unstarted, open_slots, clock)
        self._empty_as_of = {
            name: heard
            for name, host in hosts.items()
            if report.is_whole
            and self._is_retired(name)
            and (heard := host.empty_as_of()) is not None
        }
        # A startd that is retiring exits just after its last job, which has lost nothing.
        queued = {self._mirror.job_id(job.id) for job in jobs or () if job.id}
        return [job for job in hit if job in queued or job in self.graph.jobs]

    def _clock(self, report: Report, now: float | None) -> float:
        """It is at least as late as the newest ad."""
        times = [ad.heard for ads in (report.slots, report.masters) for ad in ads or ()]
        times += [job.heard for job in report.jobs or ()] if now is None else [now]
        return max([self.graph.now, *times])

    def _machines(
        self, hosts: Mapping[str, Host], clock: float, is_whole: bool, knows_queue: bool
    ) -> dict[str, Machine]:
        machines, nodes = {}, self._mirror.nodes
        for name, host in hosts.items():
            before = nodes[name].properties if name in nodes else {}
            faults, is_retired = host.faults(), self._is_retired(name)
            # A collector that restarts lists nothing for a while, so an absence has to last.
            missed = before.get(_MISSED, repr(clock)) if UNLISTED in faults else None
            if missed and float(missed) < host.horizon and is_whole and not host.running:
                continue
            properties = {_MISSED: missed}
            if host.master is not None:
                properties[_STARTED] = started = str(host.master.started)
                # A new machine under an old name has no startd yet, and must not look finished.
                is_retired &= before.get(_STARTED, started) == started
            sizes, slots, usage = host.layout(name, clock)
            machines[name] = Machine(
                sizes,
                usage if host.slots or knows_queue else None,
                [_RETIRED, *faults] if is_retired else faults,
                properties,
                slots,
            )
        return machines

    def _is_retired(self, host: str) -> bool:
        return _RETIRED in self._mirror.faults(host)
