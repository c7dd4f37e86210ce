"""Keeps the R of each offer in Flux's KVS for as long as the offer stands, and no longer.

Flux needs a job's R in the KVS before it hears of the offer. But when it restarts, it takes any R
there for an allocation, and if it is then offered resources for that job, it stops listening to the
scheduler. So an R that is not handed over must be removed.

One commit is in flight at a time, and what is asked meanwhile goes into the next. A removal can
therefore never overtake the R that it removes, nor fall behind the R of the job's next offer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

Changes = Mapping[str, Mapping[str, Any] | None]
"""Each job's R, or None to remove it."""


class Future(Protocol):
    def get(self) -> Any: ...
    def then(self, callback: Callable[..., None], *arguments: Any) -> object: ...


class Store:
    """`job in store` says whether the job may have an R in the KVS that Flux has not been given."""

    def __init__(self, commit: Callable[[Changes], Future]) -> None:
        self._commit = commit
        self._unsettled: set[str] = set()
        self._staged: dict[str, Mapping[str, Any] | None] = {}
        self._callbacks: list[Callable[[], None]] = []  # for when what is staged is committed
        self._in_flight: Future | None = None

    def __contains__(self, job: str) -> bool:
        return job in self._unsettled

    def put(self, rs: Changes, then: Callable[[], None] | None = None) -> None:
        self._unsettled.update(rs)
        self._staged.update(rs)
        if then is not None:
            self._callbacks.append(then)
        self._send()

    def remove(self, jobs: Iterable[str], then: Callable[[], None] | None = None) -> None:
        self.put(dict.fromkeys(jobs), then)

    def hand_over(self, job: str) -> None:
        """The job's R is Flux's from now on."""
        self._unsettled.remove(job)

    def close(self) -> None:
        """Remove every R that has not been handed over, and wait. No callback is made."""
        try:
            if self._in_flight is not None:
                self._in_flight.get()
        finally:
            if self._unsettled:
                self._commit(dict.fromkeys(self._unsettled)).get()

    def _send(self) -> None:
        if self._staged and self._in_flight is None:
            changes, callbacks = self._staged, self._callbacks
            self._staged, self._callbacks = {}, []
            self._in_flight = self._commit(changes)
            self._in_flight.then(self._committed, changes, callbacks)

    def _committed(
        self, commit: Future, changes: Changes, callbacks: list[Callable[[], None]]
    ) -> None:
        try:
            commit.get()
            self._unsettled -= {job for job, r in changes.items() if r is None} - set(self._staged)
            for callback in callbacks:
                callback()
        finally:
            self._in_flight = None
        self._send()
