"""What both pollers need: a check on their timeout, and the error for a missing package."""

from __future__ import annotations

from rgraph._errors import RGraphError
from rgraph._requests.fields import mismatch

_LONGEST_TIMEOUT = 86_400


def as_timeout(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise mismatch("timeout", "a number of seconds", value)
    if not 0 < value <= _LONGEST_TIMEOUT:
        raise mismatch("timeout", f"over 0 and at most {_LONGEST_TIMEOUT} seconds", value)
    return value


def missing_extra(extra: str, package: str) -> RGraphError:
    return RGraphError(
        f'reading a live cluster needs {package}: in rgraph\'s folder, run pip install ".[{extra}]"'
    )
