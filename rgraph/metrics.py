"""Metrics of a graph and its queue, for Prometheus. It needs the extra `metrics`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rgraph._base.extras import missing_extra
from rgraph._core import Entry
from rgraph._documents.fields import as_instance
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph.queue import Queue
from rgraph.queue._accounts import key_text
from rgraph.queue._reasons import in_units

try:
    from prometheus_client.core import GaugeMetricFamily, Metric
except ImportError as error:
    raise missing_extra("metrics", "prometheus_client", "rgraph.metrics") from error

__all__ = ["Collector"]


class Collector:
    """Reports a graph, and its queue, to a registry of `prometheus_client`.

    Any thread may scrape it. Each scrape sees one moment, and no part of an open transaction.

    Args:
        graph: The graph whose resources, jobs and outages are counted.
        queue: A Queue on that graph, for its waiting jobs, preemptions and accounts.

    Raises:
        FormatError: An argument is not one of those.
    """

    __slots__ = ("_graph", "_queue")

    def __init__(self, graph: Graph, queue: Queue | None = None) -> None:
        self._graph = as_instance(graph, Graph, "graph")
        if queue is not None and as_instance(queue, Queue, "queue").graph is not graph:
            raise FormatError("queue: it is a queue for another graph")
        self._queue = queue

    def collect(self) -> list[Metric]:
        """Read the figures, as a registry does at each scrape. It changes nothing.

        Returns:
            A family of gauges for each metric.
        """
        graph, queue = self._graph, self._queue
        # The scheduler waits for this block, so it only reads. The sums come after.
        with graph._lock:
            units = {type: _units(graph, type) for type in graph._types(parents_only=False)}
            states = list(map(graph._job_state, graph.jobs))
            sources, now = [outage.source for outage in graph.outages], graph.now
            if queue is not None:
                waiting, accounts = queue._line.entries(), queue._line.accounts()
                preemptions = queue.preemptions()
        families = [*_of_graph(units, states, sources)]
        if queue is not None:
            families += _of_queue(queue, waiting, now, preemptions.values())
            if queue._accounts is not None:
                families += _of_accounts(accounts)
        return families


def _units(graph: Graph, type: str) -> dict[str, float]:
    """By states that don't overlap, so that their sum is the total."""
    free = graph.count(type, "free", fractional=True)
    busy = round(graph.count(type, "up") - free, 4)  # a fraction is in ten-thousandths
    return {"free": free, "busy": busy, "down": graph.count(type, "down")}


def _of_graph(
    units: Mapping[str, Mapping[str, float]], states: list[str], sources: list[str]
) -> Iterator[Metric]:
    yield _gauge(
        "resources",
        "Units of each type that are free, busy or down.",
        [({"type": type, "state": s}, n) for type in units for s, n in units[type].items()],
    )
    yield _gauge("running_jobs", "Jobs that hold resources.", [({}, states.count("running"))])
    yield _gauge(
        "reservations",
        "Reservations, with those that a queue keeps for waiting jobs.",
        [({}, states.count("reserved"))],
    )
    yield _gauge(
        "outages",
        "Vertices that each source has marked down.",
        [({"source": source}, count) for source, count in Counter(sources).items()],
    )


def _of_queue(
    queue: Queue, waiting: list[Entry], now: float, victims: Iterable[list[int | str]]
) -> Iterator[Metric]:
    leaves = [each.name for each in queue._accounts or () if each.name not in queue._parents]
    submitted: dict[str | None, list[float]] = {name: [] for name in leaves} or {None: []}
    for entry in waiting:
        submitted[entry.account].append(entry.submitted)
    lines = [({} if name is None else {"account": name}, at) for name, at in submitted.items()]
    yield _gauge("waiting_jobs", "Jobs that wait.", [(labels, len(at)) for labels, at in lines])
    yield _gauge(
        "oldest_wait_seconds",
        "The longest that a job which still waits has waited, by the graph's clock.",
        [(labels, now - min(at, default=now)) for labels, at in lines],
    )
    yield _gauge(
        "pending_preemptions",
        "Running jobs that the queue has named to be ended.",
        [({}, len(set().union(*victims)))],
    )


def _of_accounts(accounts: list[Any]) -> Iterator[Metric]:
    """From what `Line.accounts` gives."""
    quotas = [
        ({"account": name, "resource": key_text(*key)}, total, used)
        for name, _, by_key in accounts
        for key, (total, used, _) in by_key.items()
    ]
    yield _gauge(
        "account_guaranteed_resources",
        "Units that an account is guaranteed, with those that its children lend.",
        [(labels, in_units(total)) for labels, total, _ in quotas],
    )
    yield _gauge(
        "account_used_resources",
        "Units that count against that guarantee. Any more are borrowed.",
        [(labels, in_units(used)) for labels, _, used in quotas],
    )
    yield _gauge(
        "account_share",
        "The largest part that an account borrows of any resource, over its weight.",
        [({"account": name}, share) for name, share, _ in accounts],
    )


def _gauge(name: str, help: str, samples: Iterable[tuple[dict[str, str], float]]) -> Metric:
    family = GaugeMetricFamily(f"rgraph_{name}", help)
    for labels, value in samples:
        family.add_sample(family.name, labels, value)
    return family
