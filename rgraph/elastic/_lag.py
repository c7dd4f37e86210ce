"""What started lately, and so may still be in a count of waiting tasks.

A count that is `lag` seconds old is compared with the last look that is at least as old, and with
every look since. Only the differences between looks are kept.
"""

from __future__ import annotations

from rgraph.elastic._state import Change, State, Usage


def recent_changes(state: State, usage: Usage, now: float, lag: float) -> list[Change]:
    """A host that has just come up was empty before, unless this is the first look of all."""
    changes = list(state.changes)
    if state.usage is not None:
        before = {}
        for host, used in usage.items():
            earlier = state.usage.get(host)
            if earlier != used:
                before[host] = earlier or {}
        if before:
            changes.append(Change(now, before))
    return [change for change in changes if change.seen > now - lag]


def started(changes: list[Change], usage: Usage) -> Usage:
    """How much more each host uses than the least that it did. What it lacked, it didn't use."""
    rises: Usage = {}
    for change in changes:
        for host, before in change.before.items():
            for type, used in usage.get(host, {}).items():
                if (rise := used - before.get(type, 0)) > 0:
                    most = rises.setdefault(host, {})
                    most[type] = max(rise, most.get(type, 0))
    return rises
