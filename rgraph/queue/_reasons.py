"""Why a job waits, where that is the queue's doing and not the graph's."""

from __future__ import annotations

from rgraph._base.quoting import quote
from rgraph._graph.explanation import Explanation
from rgraph._graph.wording import agreeing, listing
from rgraph._terms import WHOLE_DEVICE
from rgraph.queue._accounts import key_text


def held_up(by: list[int | str], reason: str) -> Explanation:
    return Explanation(verdict="busy", _reason=reason, jobs=by)


def waiting_for_victims(victims: list[int | str]) -> Explanation:
    jobs = f"{agreeing(len(victims), 'job', 'jobs')} {listing([*map(str, victims)])}"
    return held_up(
        victims, f"it starts once {jobs} {agreeing(len(victims), 'is', 'are')} preempted"
    )


def over_quota(
    account: str | None,
    limited: str,
    key: tuple[str, str | None],
    needed: float,
    room: float,
    most: float | None,
    is_unpreemptible: bool,
) -> Explanation:
    """`most` is None unless the job needs more than its account could ever have."""
    needed, room = in_units(needed), in_units(room)
    has = f"has room for {room}" if most is None else f"can never have more than {in_units(most)}"
    reason = f"needs {needed} of {key_text(*key)}, and account {quote(account)} {has}"
    if is_unpreemptible:
        reason += " in jobs that are not preemptible"
    elif limited != account:
        reason += f" within the limit of {quote(limited)}"
    return Explanation(
        verdict="quota", _reason=reason, type=key[0], needed=needed, available=room, account=limited
    )


def in_units(parts: float) -> float:
    """An amount as the engine's quotas count it, in units. A whole one is an integer."""
    return parts / WHOLE_DEVICE if parts % WHOLE_DEVICE else int(parts) // WHOLE_DEVICE
