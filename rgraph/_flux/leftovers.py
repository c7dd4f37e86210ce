"""Finds the jobs that may have an R in the KVS though Flux never gave them resources.

A scheduler that is killed between storing an R and offering it leaves one, whichever scheduler it
is. So does an offer that reaches Flux just after its job was cancelled.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from rgraph._flux.store import Future

_WAITING = 4 | 8  # the states PRIORITY and SCHED
# Each answer that has been waited for holds an epoll descriptor, and Flux aborts at 500 of those.
_AT_ONCE = 32

Rpc = Callable[[str, Mapping[str, Any]], Future]


class Waiting(NamedTuple):
    id: int
    is_spoiled: bool
    """Whether Flux read a leftover R when it started. It then takes no offer for the job until
    it next starts, whatever becomes of the KVS, and drops the scheduler that makes one."""


def waiting_jobs(rpc: Rpc) -> Iterator[Waiting]:
    """The jobs that wait for a scheduler, held ones and those in stopped queues included."""
    jobs = rpc("job-manager.list", {"max_entries": 0}).get()["jobs"]
    ids = [job["id"] for job in jobs if job["state"] & _WAITING]
    for first in range(0, len(ids), _AT_ONCE):
        some = ids[first : first + _AT_ONCE]
        asked = [(id, ask_for(rpc, id, "eventlog"), ask_for(rpc, id, "R")) for id in some]
        for id, eventlog, r in asked:
            is_spoiled = _answer(r) is not None
            if never_had_resources(eventlog):
                yield Waiting(id, is_spoiled)


def ask_for(rpc: Rpc, id: int, attribute: str) -> Future:
    """What the job manager has in memory, which may be ahead of the KVS."""
    return rpc("job-manager.getattr", {"id": id, "attrs": [attribute]})


def never_had_resources(eventlog: Future) -> bool:
    """A job that bypasses the scheduler stores its own R, which is not ours to remove."""
    answer = _answer(eventlog)
    return answer is not None and not any(
        event["name"] == "alloc"
        or (event["name"] == "set-flags" and "alloc-bypass" in event["context"]["flags"])
        for event in answer["eventlog"]
    )


def _answer(future: Future) -> Any:
    """None if the job lacks the attribute, or has been purged."""
    with suppress(OSError):
        return future.get()
    return None
