"""A queue of jobs for one graph, with priorities and backfill."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf, isfinite
from numbers import Integral, Real
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

from rgraph._base.quoting import quote
from rgraph._base.sealing import sealed
from rgraph._base.spelling import suggestion
from rgraph._core import Allocation, Entry, Line
from rgraph._documents.fields import as_flag, as_instance, as_positive, mismatch
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph._requests.fragmentation import LeastFragmentation
from rgraph._requests.gang import Gang, refuse_misspelt_wishes
from rgraph._requests.group import Group
from rgraph._requests.repair import Repair
from rgraph._requests.request import Request
from rgraph.queue._accounts import (
    NO_QUOTAS,
    Account,
    as_accounts,
    flatten,
    name_of,
    refuse_misspelt_keys,
)
from rgraph.queue._data import json_copy

if TYPE_CHECKING:
    from rgraph._graph.explanation import Explanation

__all__ = ["Account", "Entry", "Queue"]

POLICIES = ("fcfs", "easy", "conservative")
DEPTH = 100
FAIR_RULES: tuple[Literal["final", "initial"], ...] = ("final", "initial")
_BY_AGE = attrgetter("_serial")


class _Settings(TypedDict, total=False):
    """The arguments of a Queue that a journal keeps."""

    policy: Literal["fcfs", "easy", "conservative"]
    depth: int | None
    accounts: Iterable[Account] | None
    preempt: bool
    fair_rules: Sequence[Literal["final", "initial"]]


@sealed
class Queue:
    """The jobs that wait for a graph, highest priority first and then oldest first.

    `len`, `in` and iteration go by their ids. Each call is done or not begun, whatever interrupts
    it, and is undone with the graph if a transaction around it is rolled back.

    Args:
        graph: The graph that the jobs are to run on.
        policy: When a job may pass one ahead of it: never (`fcfs`), if the first isn't delayed
            (`easy`), or if none is (`conservative`).
        depth: How many waiting jobs get an estimate, and under `conservative`, how many a pass
            plans for before it stops. None is all of them.
        order: In place of priority and age, a function of a job's Entry and the time that returns
            a sort key. The lowest goes first, and among equals the oldest.
        accounts: The quotas that its running jobs are charged to, in any order.
        preempt: Whether a pass names running jobs to end for waiting ones; see `preemptions`.
        fair_rules: When one borrower may end the job of another: if its share is no higher than
            the other's would be afterwards (`final`), or is lower than it is before (`initial`).

    Raises:
        FormatError: An argument is not one of those, or the accounts don't form trees.
    """

    def __init__(
        self,
        graph: Graph,
        policy: Literal["fcfs", "easy", "conservative"] = "easy",
        *,
        depth: int | None = DEPTH,
        order: Callable[[Entry, float], Any] | None = None,
        accounts: Iterable[Account] | None = None,
        preempt: bool = False,
        fair_rules: Sequence[Literal["final", "initial"]] = FAIR_RULES,
    ) -> None:
        self._graph = as_instance(graph, Graph, "graph")
        if not isinstance(policy, str) or policy not in POLICIES:
            raise mismatch("policy", f"one of {', '.join(POLICIES)}", policy)
        if not (order is None or callable(order)):
            raise mismatch("order", "a function of an entry and the time", order)
        self._policy, self._order = str(policy), order
        self._depth = inf if depth is None else min(as_positive(depth, "depth"), 2**62)
        self._preempt, self._fair_rules = as_flag(preempt, "preempt"), _as_rules(fair_rules)
        self._make_line(None if accounts is None else as_accounts(accounts))
        refuse_misspelt_keys(self._accounts or (), graph)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        order: Callable[[Entry, float], Any] | None = None,
        **settings: Unpack[_Settings],
    ) -> Self:
        """Read the queue in a journal, as of its last commit.

        Args:
            path: The file of a `rgraph.Journal` that was given a queue.
            order: As for a Queue, since a function can't be saved.
            **settings: Any other arguments of a Queue, in place of the saved ones. If one differs,
                the jobs keep their places and charges, and the next pass plans them afresh.

        Returns:
            The queue, with the journal's graph as its `graph`.

        Raises:
            FormatError: The file can't be read, is damaged, or has no queue; or a setting is
                malformed, or leaves a job without its account.
        """
        from rgraph.queue._journaling import load_queue  # which imports SQLite

        return load_queue(cls, path, order, dict(settings))

    def _make_line(self, accounts: tuple[Account, ...] | None) -> None:
        self._accounts = accounts
        self._parents = {account.parent for account in accounts or ()}
        self._names = {account.name for account in accounts or ()}
        quotas = NO_QUOTAS if self._preempt else None
        if accounts is not None:
            quotas = flatten(accounts)
        self._line = Line(
            self._graph,
            self._policy,
            self._depth,
            self._order is not None,
            quotas,
            self._preempt,
            self._fair_rules,
        )

    @property
    def graph(self) -> Graph:
        """The graph that its jobs run on."""
        return self._graph

    def submit(
        self,
        request: Request | Gang | Group | str | Mapping[str, Any],
        *,
        job: int | str,
        priority: float = 0,
        policy: str | LeastFragmentation | None = None,
        data: Any = None,
        account: str | Account | None = None,
        preemptible: bool = True,
    ) -> None:
        """Add a job. Only `schedule` starts it.

        Args:
            request: A Request, a Gang, a Group, a shape, or a jobspec as a dict.
            job: The id that it will have in the graph.
            priority: Any finite number. The highest goes first.
            policy: The match policy for this job, in place of the graph's own.
            data: JSON data of your own, of which its Entry keeps a read-only copy.
            account: The leaf that it is charged to while it runs, if the queue has accounts.
            preemptible: Whether it may be named to make way for another job. If not, and the queue
                preempts, it never borrows what another account is guaranteed.

        Raises:
            FormatError: An argument is malformed.
            ConflictError: The id is waiting already, or is in `graph.jobs`.
        """
        checked = self._checked(
            request,
            priority=priority,
            policy=policy,
            data=data,
            account=account,
            preemptible=preemptible,
        )
        self._line.add(job, *checked)

    def requeue(self, job: int | str) -> None:
        """Release a running job, and have it wait again with its age and all that it was given.

        Args:
            job: The id of a job that has started from this queue.

        Raises:
            UnknownJobError: It is not running.
        """
        self._line.requeue(job)

    def cancel(self, job: int | str) -> None:
        """Take out a waiting job, with its promise. One that has started is for `release`.

        Args:
            job: Its id.

        Raises:
            UnknownJobError: It is not waiting.
        """
        self._line.cancel(job)

    def set_priority(self, job: int | str, priority: float) -> None:
        """Move a waiting job. Among equals, it keeps its place by the order of submission.

        Args:
            job: Its id.
            priority: Any finite number. The highest goes first.

        Raises:
            UnknownJobError: It is not waiting.
            FormatError: The priority is not a finite number.
        """
        self._line.set_priority(job, _as_priority(priority))

    def entry(self, job: int | str) -> Entry:
        """What a job was submitted with.

        Args:
            job: The id of a job that waits, or that has started from this queue and still runs.

        Returns:
            Its Entry.

        Raises:
            UnknownJobError: There is no such job.
        """
        return self._line.entry(job)

    def schedule(self) -> list[Allocation]:
        """Start what may start at `graph.now`, and plan again for what waits.

        Returns:
            The Allocations of the jobs that it started. If Ctrl-C came just as the last pass had
            finished, those that that pass started come first.

        Raises:
            FormatError: The matcher refuses the request of the waiting jobs in the error's `jobs`,
                as for being too large. Nothing has started. Later passes skip them.
        """
        line = self._line
        self._pass(is_watched=True)
        # Python handles no signal from here to the caller, since nothing is called.
        started, line.untold = line.untold, []
        return started

    def preemptions(self) -> dict[int | str, list[int | str]]:
        """The jobs that the last pass chose to end. It changes nothing.

        Release or requeue a waiting job's victims, and the next pass starts it. Until then, the
        room that they will leave is kept for it.

        Returns:
            For each waiting job that has any, the ids of its victims that still run.
        """
        return self._line.preemptions()

    def estimates(self) -> dict[int | str, float]:
        """When the waiting jobs should start. It changes nothing.

        Returns:
            Job id to start time, for the first `depth` jobs that have one.
        """
        if self._order is None:
            return self._line.estimates(self._depth)
        with self._graph.transaction() as trial:
            self._line.reorder(self._entries())
            starts = self._line.estimates(self._depth)
            trial.rollback()
        return starts

    def explain(self, job: int | str) -> Explanation:
        """Why a job waits. It changes nothing.

        Args:
            job: Its id.

        Returns:
            What the graph says of its request; or the account that holds it back, the victims
            that it waits for, or if there is room, whom it may not pass.

        Raises:
            UnknownJobError: It is not waiting.
            FormatError: The matcher refuses its request, as for being too large.
        """
        # Its imports take 15 ms.
        from rgraph.queue._reasons import held_up, over_quota, waiting_for_victims

        line = self._line
        with self._graph.transaction() as trial:
            if not line.lift(job):
                return held_up([line.entry(job).job], "a job in the graph already has its id")
            entry = line.entry(job)
            why = self._graph.explain(entry.request, policy=entry._policy)
            if victims := line.preemptions().get(entry.job):
                why = waiting_for_victims(victims)
            elif why.verdict in ("fits", "busy") and (shortfall := line.shortfall(job)):
                why = over_quota(entry.account, *shortfall)
            elif why.verdict == "fits" and (ahead := line.barrier(job)) is not None:
                why = held_up([ahead], f"there is room, but it may not pass job {ahead}")
            trial.rollback()
        return why

    def __len__(self) -> int:
        return len(self._line)

    def __iter__(self) -> Iterator[int | str]:
        return iter([entry.job for entry in self._entries()])

    def __contains__(self, job: object) -> bool:
        try:
            return job in self._line
        except FormatError:
            return False

    def __repr__(self) -> str:
        return f"<Queue ({self._policy}) with {len(self)} waiting>"

    def _checked(
        self,
        request: Any,
        *,
        priority: Any = 0,
        policy: Any = None,
        data: Any = None,
        account: Any = None,
        preemptible: Any = True,
    ) -> tuple[Request | Gang | Group, float, Any, Any, str | None, bool]:
        """The arguments of `submit` as `Line.add` takes them."""
        if isinstance(request, Repair):
            raise FormatError("request: a Repair starts no job, so can't wait; call Graph.repair")
        if not isinstance(request, Request | Gang | Group):
            request = Request(request)
        refuse_misspelt_wishes(self._graph, request)
        return (
            request,
            _as_priority(priority),
            self._line.check_policy(policy),
            json_copy(data),
            self._leaf(account),
            as_flag(preemptible, "preemptible"),
        )

    def _leaf(self, account: object) -> str | None:
        if account is None:
            if self._accounts is not None:
                raise FormatError("account: the queue has accounts, so each job must name one")
            return None
        name = name_of(account, "account")
        if name not in self._names:
            hint = suggestion(name, sorted(self._names))
            raise FormatError(f"account: the queue has no account {quote(name)}{hint}")
        if name in self._parents:
            raise FormatError(f"account: {quote(name)} has accounts under it, so can't have jobs")
        return name

    def _pass(self, is_watched: bool = False) -> list[int | str]:
        """The ids that a pass starts. Unless it is watched, call `Line.pin` before anyone looks."""
        if self._order is None:
            return self._line.run(is_watched)
        with self._graph.transaction():
            self._line.reorder(self._entries())
            return self._line.run(is_watched)

    def _entries(self) -> list[Entry]:
        """The waiting jobs, in the order in which a pass would serve them now."""
        entries, order, now = self._line.entries(), self._order, self._graph.now
        if order is not None:
            entries.sort(key=_BY_AGE)
            entries.sort(key=lambda entry: _as_key(order(entry, now), entry))
        return entries


def _as_key(key: Any, entry: Entry) -> Any:
    """One NaN would put the other jobs out of order too."""
    for part in key if isinstance(key, tuple | list) else (key,):
        if part != part:
            raise FormatError(f"order: the key of job {quote(entry.job)} is or has a NaN")
    return key


def _as_rules(rules: Any) -> tuple[str, ...]:
    given = tuple(rules) if isinstance(rules, tuple | list) else ()
    if given not in (FAIR_RULES, FAIR_RULES[:1], FAIR_RULES[1:]):
        raise mismatch("fair_rules", "a list of final, initial or both, in that order", rules)
    return tuple(map(str, given))


def _as_priority(priority: Any) -> float:
    """An integer stays one, so that it is exact at any size."""
    if isinstance(priority, int | float | Real) and not isinstance(priority, bool):
        if isinstance(priority, int | Integral):
            return int(priority)
        with suppress(OverflowError):
            if isfinite(priority):
                return float(priority)
    raise mismatch("priority", "a finite number", priority)
