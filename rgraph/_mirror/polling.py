"""What the pollers share."""

from __future__ import annotations

from rgraph._documents.fields import mismatch

_LONGEST_TIMEOUT = 86_400


def as_timeout(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise mismatch("timeout", "a number of seconds", value)
    if not 0 < value <= _LONGEST_TIMEOUT:
        raise mismatch("timeout", f"over 0 and at most {_LONGEST_TIMEOUT} seconds", value)
    return value
